"""Saved jobs: what each asks for, and running one with no model."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from mini_agent.errors import UserError
from v02_structured import Agent, Completion, Event, Observation, Step, Stop

NO_MODEL = "This job needs a model. Ask the agent to run it."
VALUE = re.compile(r"""\bargs(?:(\[)|\.get\()["']([^"'=]+)["']""")


def form(code: str) -> dict[str, Any]:
    """What a job says of itself, and whether each of its values is required."""
    about, values = "", dict[str, bool]()
    with suppress(SyntaxError, ValueError):  # running it will say what is wrong
        about = ast.get_docstring(ast.parse(code)) or ""
    for bracket, name in VALUE.findall(code):
        values[name] = values.get(name, True) and bool(bracket)
    return {"about": about, "values": values}


def without_model(agent: Agent, path: str, words: list[str]) -> None:
    """Make the agent's next task that one job. What a job that fails has written is dropped."""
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
        if not event.is_error:
            agent.tell(f"Result: {event.text}")  # for the model, if the user follows up
            return Stop("done", event.text)
        now = agent.workspace.versions()
        agent.workspace.discard({name: now[name] for name in now if now[name] != before.get(name)})
        return Stop("error", _why(event.text.partition("\nIt had already written")[0]))

    agent.complete = complete  # type: ignore[method-assign]
    agent.wrap(Observation, end)


def _why(error: str) -> str:
    """For someone who reads no Python, where that can be done."""
    if own := re.search(r"(?m)^AssertionError: (?!assert )(.+)", error):  # the job's own words
        return own[1]
    if missing := re.search(r"""(?m)\bargs\[["'](.+?)["']\].*\nKeyError: \1$""", error):
        return f"Add {missing[1]}=VALUE to the command."
    return error
