"""Saved jobs: what each asks for, and running one with no model."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mini_agent.checking.figure_tracer import Tracer
from mini_agent.checking.report import Report
from mini_agent.errors import UserError
from mini_agent.readers.sheets import some
from mini_agent.scripting import literals
from mini_agent.workspace import evidence, rules
from mini_agent.workspace.history import History
from v02_structured import Agent, Completion, Event, Observation, Step, Stop

NO_MODEL = "This job needs a model. Ask the agent to run it."
IGNORED = "You added %s, but the job did not read it. Name it in the job's form, or ask the agent."
VALUE = re.compile(r"""\bargs(?:(\[)|\.get\()["']([^"'=]+)["']""")


def form(code: str, paths: Iterable[str]) -> dict[str, Any]:
    """What a job says of itself, whether each of its values is required, and the files it names."""
    about, values, texts = "", dict[str, bool](), set(literals.strings(code))
    with suppress(SyntaxError, ValueError):  # running it will say what is wrong
        about = ast.get_docstring(ast.parse(code)) or ""
    for bracket, name in VALUE.findall(code):
        values[name] = values.get(name, True) and bool(bracket)
    return {"about": about, "values": values, "files": [path for path in paths if path in texts]}


def without_model(agent: Agent, path: str, words: list[str], added: Iterable[str] = ()) -> None:
    """Make the agent's next task that one job. What a job that fails has written is dropped. It
    fails if it ignores a file that was `added` for it: its figures would be last month's."""
    if "run_job" not in (tool.tool_name() for tool in agent.tools):
        raise UserError("This agent runs no saved jobs. Use `mini-agent run`.")
    replies = [{"thought": "", "action": {"tool": "run_job", "path": path, "args": words}}]
    before = agent.workspace.versions()

    async def complete(messages: list[Any], shape: Any) -> Completion:
        if not replies:
            raise UserError(NO_MODEL)
        return Completion(
            {"role": "assistant", "content": json.dumps(replies.pop())}, False, "", 0, 0
        )

    async def end(step: Step, agent: Agent, event: Observation) -> Event:
        now, seen = agent.workspace.versions(), agent.workspace.claims.seen
        written = {name: now[name] for name in now if now[name] != before.get(name)}
        ignored = [name for name in added if name not in seen]
        if event.is_error or ignored:
            agent.workspace.discard(written)
            why = event.text if event.is_error else IGNORED % some(ignored)
            agent.tell(f"Error: {why}\nWhat it wrote was discarded.")  # if the user asks for a fix
            return Stop("error", _why(why))
        if read := sorted(rules.offered(dict.fromkeys(seen, 0)).keys() - {path, *written}):
            agent.notify(f"The job read {some(read, 12)}.")
        if written:
            await _trace(agent, sorted(written))
        agent.tell(f"Result: {event.text}")
        return Stop("done", event.text)

    agent.complete = complete  # type: ignore[method-assign]
    agent.wrap(Observation, end)


async def _trace(agent: Agent, paths: list[str]) -> None:
    """As v09 does at `finish`, but there is no model to send anything back to."""
    tracer, report = Tracer(agent.workspace), Report()
    for path in paths:
        report.add(await tracer.in_written(path))
    for problem in report.problems():
        agent.notify(f"Unverified: {problem}")
    task, language = History(agent.workspace).last_to_write(paths[0]), agent.settings.lang
    evidence.add_checks(agent.workspace.store, task, report.checks, language)


def _why(error: str) -> str:
    """For someone who reads no Python, where that can be done."""
    error = error.partition("\nIt had already written")[0]
    if own := re.search(r"(?m)^AssertionError: (?!assert )(.+)", error):  # the job's own words
        return own[1]
    if missing := re.search(r"""(?m)\bargs\[["'](.+?)["']\].*\nKeyError: \1$""", error):
        return f"Add {missing[1]}=VALUE to the command."
    if refused := re.search(r"(?m)^RuntimeError: (There is no file .+)", error):
        return refused[1]
    return error
