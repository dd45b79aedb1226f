"""One job for each of many files, several at once, where a failure costs only its own file."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mini_agent.errors import UserError
from mini_agent.model.providers import ProviderError
from mini_agent.protocols import Progress
from v02_structured import Agent

T = TypeVar("T")
AT_ONCE = 4
QUIET_SECONDS = 5  # before the first word of progress; each wait is then half as long again


async def each(
    agent: Agent, paths: list[str], work: Callable[[str], Awaitable[T]], by_name: bool = False
) -> dict[str, T | UserError]:
    """Each file's result or error, in order. Cancelling this cancels them all. With `by_name`,
    the user is told of each file as it ends."""
    # A script, a person and a model on this computer can each answer only one call at a time.
    is_serial = agent.settings.model.partition(":")[0] in ("script", "you", "local")
    count = 1 if is_serial else max(1, int(agent.settings.number("AGENT_FILES_AT_ONCE", AT_ONCE)))
    results: dict[str, T | UserError] = {}
    waiting, quiet, last = iter(paths), float(QUIET_SECONDS), time.monotonic()
    outage: list[ProviderError] = []

    async def worker() -> None:
        nonlocal quiet, last
        for path in waiting:
            try:
                if len(outage) > AT_ONCE:  # it is the provider, and not these files
                    raise UserError(f"Not tried. {outage[-1]}")
                results[path] = await work(path)
                outage.clear()
            except (UserError, ProviderError) as error:
                outage.extend([error] if isinstance(error, ProviderError) else [])
                results[path] = UserError(str(error).removeprefix(f"{path}: "))
            if by_name:
                agent.notify(Progress(f"Done {len(results)} of {len(paths)}: {path}"))
            elif time.monotonic() - last > quiet and len(results) < len(paths):
                quiet, last = quiet * 1.5, time.monotonic()
                agent.notify(f"Read {len(results)} of {len(paths)} files.")

    if len(paths) > 1:
        agent.notify(f"Reading {len(paths)} files.")
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(worker())
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return {path: results[path] for path in paths}
