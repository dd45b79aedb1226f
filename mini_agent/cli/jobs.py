"""`mini-agent run`: a saved job, through the agent's own sandbox and history, with no model."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Any

from mini_agent.cli.stages import stage
from mini_agent.person import keyboard
from mini_agent.scripting.jobs import without_model
from mini_agent.settings import Settings
from mini_agent.terminal import running
from mini_agent.text import printable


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
        keyboard.say(f"The job stopped, and nothing was written.\n{stop['answer']}")
    return running.offer_work(agent, stop)
