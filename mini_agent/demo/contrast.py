"""Two halves of a demo: the stage before fails at a task, and then this stage does it."""

import asyncio
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from mini_agent.demo.gauge import Gauge
from mini_agent.demo.scenario import Play
from mini_agent.person import keyboard
from mini_agent.protocols import Build
from mini_agent.settings import Settings
from mini_agent.terminal import running, sync_prompt


def run(
    title: str,
    build: Build,
    settings: Settings,
    play: Play,
    keep: bool,
    uploads: dict[str, bytes] | None = None,
) -> int:
    """Play one half in a sandbox of its own, so that neither half sees the other's work."""
    keyboard.say(f"\n===== {title} =====")
    with tempfile.TemporaryDirectory() as home:
        settings = replace(settings, home=Path(home), model=f"script:{play.script}")
        if play.mcp:
            config = json.dumps(play.mcp).replace('"python"', json.dumps(sys.executable))
            (path := Path(home, "mcp.json")).write_text(config)
            settings = replace(settings, mcp=str(path))
        agent = build(settings)
        agent.ask = play.answer
        for name, data in (uploads or {}).items():
            agent.workspace.write(name, data)
        running.announce(settings)
        with asyncio.Runner() as runner:
            if play.gauge and not settings.json:
                keyboard.say("Each line is one round, with the tokens that were sent in it.")
                status = runner.run(Gauge(agent, **play.gauge).run(play.task))
            else:
                status = running.run_task(runner, agent, play.task)
            for command in play.commands:
                keyboard.say(f"you (scripted)> {command}")
                running.run_command(runner, agent, command)
        if keep:
            sync_prompt.sync(agent.workspace, confirmed=True)
        if running.has_sandbox(agent):
            agent.workspace.store.close()
    return status
