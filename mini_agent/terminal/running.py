"""Running an agent in a terminal: flags in, a task or a conversation, an exit status out."""

from __future__ import annotations

import argparse
import asyncio
import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NoReturn
from weakref import WeakKeyDictionary

from mini_agent.errors import DatabaseDown, UserError
from mini_agent.model.scripted import recorded_model
from mini_agent.person import flags, keyboard
from mini_agent.person.language import voice
from mini_agent.protocols import Attachment, Build, Unfinished
from mini_agent.settings import Settings, add_flags, chosen_language, load
from mini_agent.terminal.sync_prompt import declined, hand_over, sync
from mini_agent.terminal.transcript import Transcript

if TYPE_CHECKING:
    from v02_structured import Agent

STATUS = {"done": 0, "cancelled": 130}
_transcripts: WeakKeyDictionary[Agent, Transcript] = WeakKeyDictionary()


def new_parser(description: str | None, name: str | None = None) -> argparse.ArgumentParser:
    return flags.Parser(name, description=description, formatter_class=flags.Help)


def main(build: Build, description: str | None) -> NoReturn:
    parser = new_parser(description)
    parser.add_argument("task", nargs="?", help="leave it out for a conversation")
    add_flags(parser)

    def run() -> int:
        args = parser.parse_args()
        return converse(build(settings_for(args)), args.task)

    exit_with(run)


def settings_for(args: argparse.Namespace) -> Settings:
    """Load the settings, and speak the person's language from the first error on."""
    voice.hear(getattr(args, "task", None) or "")
    settings = load(args)
    voice.chosen = settings.lang
    return settings


def exit_with(run: Callable[[], int]) -> NoReturn:
    """Run a command, and turn each expected failure into a line and a status."""
    keyboard.prepare()
    try:
        voice.chosen = chosen_language(sys.argv[1:])
        status = run()
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except (UserError, OSError, sqlite3.Error) as error:
        keyboard.say(f"Error: {error}")
        status = 2 if isinstance(error, UserError | DatabaseDown) else 1
    sys.exit(status)


def converse(agent: Agent, task: str | None) -> int:
    """Run one task, or with none, one task after another in the same conversation."""
    announce(agent.settings)
    for unfinished in (each.prompt for each in agent.state if isinstance(each, Unfinished)):
        if agent.settings.resume and not task:
            task = unfinished
        else:
            keyboard.say(f"Unfinished: {unfinished[:80]}\n--continue with no task resumes it.")
    with asyncio.Runner() as runner:  # it turns Ctrl-C into cancelling the running task
        if task:
            return offer_work(agent, _run(runner, agent, task))
        keyboard.say("Type a task. Ctrl-C stops it; /help lists commands; exit or Ctrl-D leaves.")
        status = 0
        while (task := keyboard.read_line("you> ")) not in (None, "exit", "quit"):
            if re.match(r"/\w+(\s|$)", task):  # but "/tmp/a.csv is missing" is a task
                before = agent.workspace.versions()
                run_command(runner, agent, task)
                changed = agent.workspace.versions().items() - before.items()
                if changed and has_sandbox(agent):
                    status = _offer_sync(agent, status, [path for path, _ in changed])
            elif task:
                status = offer_work(agent, _run(runner, agent, task))
        return status


def has_sandbox(agent: Agent) -> bool:
    from v02_structured import Folder

    return not isinstance(agent.workspace, Folder)


def run_command(runner: asyncio.Runner, agent: Agent, line: str) -> None:
    name, _, argument = line.removeprefix("/").partition(" ")
    if name == "new":
        agent.messages.clear()
    elif name not in agent.commands:
        keyboard.say("The commands of this stage are: /" + ", /".join(["new", *agent.commands]))
    else:
        try:
            reply = runner.run(agent.commands[name](argument.strip()))
            if isinstance(reply, Attachment):
                return hand_over(reply, agent.settings.workdir)
            keyboard.show(voice(reply, "commands"))
        except UserError as error:
            keyboard.say(str(error))


def announce(settings: Settings) -> None:
    if model := recorded_model(settings.model):
        keyboard.say(f"This plays a recording of {model}, a reply at a time. The tools are real.")
    elif settings.model.startswith("script:"):
        keyboard.say("The model is scripted: its replies come from a file. The tools are real.")


def run_task(runner: asyncio.Runner, agent: Agent, task: str) -> int:
    return STATUS.get(_run(runner, agent, task)["reason"], 1)


def _run(runner: asyncio.Runner, agent: Agent, task: str) -> dict[str, Any]:
    """Returns the stop event."""
    voice.hear(task)
    stop: dict[str, Any] = {"reason": "cancelled"}

    async def follow() -> None:
        with _view(agent) as show:
            async for event in agent.run(task):
                show(shown := event.to_dict())
                if agent.settings.step and shown["type"] == "observation":
                    keyboard.pause()
        stop.update(shown)

    try:
        runner.run(follow())
    except (KeyboardInterrupt, asyncio.CancelledError):  # a second Ctrl-C, or one between steps
        keyboard.say("Stopped.")
    return stop


def offer_work(agent: Agent, stop: dict[str, Any]) -> int:
    """After a task: its own files, and no other task's. Returns the exit status."""
    status = STATUS.get(stop["reason"], 1)
    if not has_sandbox(agent):
        return status
    claims = agent.workspace.claims
    files = agent.workspace.versions() if claims.task else stop.get("files", [])
    return _offer_sync(agent, status, [path for path in files if claims.is_ours(path)])


def _offer_sync(agent: Agent, status: int, paths: list[str]) -> int:
    finished = status != STATUS["cancelled"]
    may_ask = finished and (sys.stdin.isatty() or not agent.settings.json)
    sandbox = agent.workspace
    offered = {path: sandbox.store.version(path) for path in paths}
    is_synced = sync(sandbox, agent.settings.sync and finished, may_ask, paths)
    sandbox.claims.end()
    if gone := [path for path in offered if sandbox.store.version(path) != offered[path]]:
        agent.messages.append(declined(gone))
    return status if is_synced else status or 1


@contextmanager
def _view(agent: Agent) -> Iterator[Callable[[dict[str, Any]], None]]:
    if not agent.settings.json:
        from mini_agent.terminal.console import Screen

        yield Screen(agent.settings).show
        return
    if agent not in _transcripts:  # a conversation's calls go on from one task to the next
        _transcripts[agent] = Transcript(agent.settings, agent.model.endpoint.model)

    def show(event: dict[str, Any]) -> None:
        usage = {"usage": asdict(agent.usage)} if event["type"] == "thought" else {}
        _transcripts[agent].print(event | usage)

    with agent.model.wrap(_transcripts[agent].watch):
        yield show
