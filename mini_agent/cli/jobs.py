"""`mini-agent run`: a saved job, through the agent's own sandbox and history, with no model."""

import asyncio
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from mini_agent.cli.stages import stage
from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.settings import Settings
from mini_agent.terminal import running
from mini_agent.text import printable
from v02_structured import Agent, Completion, Event, Observation, Step, Stop

NO_MODEL = "This job needs a model. Ask the agent to run it."


def without_model(agent: Agent, path: str, words: list[str]) -> None:
    """Make the agent's next task that one job. What a job that fails has written is dropped."""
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
            return Stop("done", event.text)
        now = agent.workspace.versions()
        agent.workspace.discard({name: now[name] for name in now if now[name] != before.get(name)})
        return Stop("error", event.text.partition("\nIt had already written")[0])

    agent.complete = complete  # type: ignore[method-assign]
    agent.wrap(Observation, end)


def _why(error: str) -> str:
    """For someone who reads no Python, where that can be done."""
    if own := re.search(r"(?m)^AssertionError: (?!assert )(.+)", error):  # the job's own words
        return own[1]
    if missing := re.search(r"""(?m)\bargs\[["'](.+?)["']\].*\nKeyError: \1$""", error):
        return f"Add {missing[1]}=VALUE to the command."
    return error


def run(settings: Settings, file: str, words: list[str]) -> int:
    agent = stage("v15").build(replace(settings, model="you", base_url=""))
    if Path(file).is_file() and Path(file).resolve().is_relative_to(settings.workdir):
        file = Path(file).resolve().relative_to(settings.workdir).as_posix()
    without_model(agent, file, words)

    async def last() -> Any:
        return [event async for event in agent.run(" ".join(["run", file, *words]))][-1]

    stop = asyncio.run(last()).to_dict()
    if stop["reason"] == "done":
        print(printable(stop["answer"]))
    else:
        keyboard.say(f"The job stopped, and nothing was written.\n{_why(stop['answer'])}")
    return running.offer_work(agent, stop)
