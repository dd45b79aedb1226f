"""Monty, with the limits that it lacks unless they are set."""

import datetime
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

import pydantic_monty as monty

from mini_agent.errors import UserError
from mini_agent.readers.sheets import some
from mini_agent.scripting.script import Script

LIMITS: monty.ResourceLimits = {
    "max_feed_duration_secs": 60,  # of its own, without the time that its calls take
    "max_total_sleep_secs": 1,
    "max_memory": 512 * 1024**2,
    "max_suspensions": 20_000,  # calls
}
SHOWN = 6_000  # characters of what a script that failed had printed
_running: ContextVar[tuple[Script, ...]] = ContextVar("running", default=())


@asynccontextmanager
async def started(script: Script) -> AsyncIterator[monty.AsyncMontySession]:
    """A process of its own for one script. If that fails, the error says how far it had got."""
    if len(callers := _running.get()) > 1:
        raise UserError("A job cannot run another.")
    token = _running.set((*callers, script))
    offset = datetime.datetime.now().astimezone().utcoffset()
    here: monty.OSPolicy = {
        "timezone": {"offset_seconds": int(offset.total_seconds() if offset else 0)}
    }
    try:
        async with (
            monty.AsyncMonty(max_processes=1) as pool,
            pool.checkout(limits=LIMITS, os_policy=here) as session,
        ):
            yield session
    except monty.MontyError as error:
        lines = [_cause(error)]
        if printed := await script.seen():
            lines.append(f"Before that it printed:\n{printed[-SHOWN:]}")
        if written := list(script.written):
            lines.append(f"It had already written {some(written, 20)}.")
        raise UserError("\n".join(lines)) from None
    finally:
        _running.reset(token)
        for caller in callers:
            caller.adopt(script)


def _cause(error: monty.MontyError) -> str:
    if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
        return f"The script crashed: {error}"
    places = [
        f"At line {each.line}: {(each.source_line or '').strip()[:200]}"
        for each in error.traceback()
    ]
    return "\n".join([*places[-3:], error.display("type-msg")[:SHOWN]])


def named(words: list[str]) -> dict[str, str]:
    """A job's `args`."""
    if odd := [word for word in words if "=" not in word]:
        raise UserError(f"A job takes NAME=VALUE, and not {odd[0]!r}.")
    return {name: value for name, _, value in (word.partition("=") for word in words)}
