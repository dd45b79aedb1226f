"""Two halves of a demo: the stage before fails at a task, and then this stage does it."""

import asyncio
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from mini_agent import keyboard, terminal
from mini_agent.demo.scenario import Play
from mini_agent.settings import Settings


def run(title: str, build: terminal.Build, settings: Settings, play: Play, keep: bool) -> int:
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
        terminal.announce(settings)
        with asyncio.Runner() as runner:
            status = terminal.run_task(runner, agent, play.task)
            for command in play.commands:
                keyboard.say(f"you (scripted)> {command}")
                terminal.run_command(runner, agent, command)
        if keep:
            terminal.sync(agent.workspace, confirmed=True)
        if hasattr(agent.workspace, "store"):  # from v03
            agent.workspace.store.close()
    return status
