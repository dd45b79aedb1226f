"""Running an agent in a terminal: flags in, a task or a conversation, an exit status out."""

import argparse
import asyncio
import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any, NoReturn

from mini_agent.errors import DatabaseDown, UserError
from mini_agent.protocols import Agent, Build, Workspace
from mini_agent.settings import Settings, add_flags, load
from mini_agent.terminal import keyboard

STATUS = {"done": 0, "cancelled": 130}
RUN_FORMAT = 1  # of the lines that --json prints


def main(build: Build, description: str | None) -> NoReturn:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", nargs="?", help="leave it out for a conversation")
    add_flags(parser)

    def run() -> int:
        args = parser.parse_args()
        return converse(build(load(args)), args.task)

    exit_with(run)


def exit_with(run: Callable[[], int]) -> NoReturn:
    """Run a command, and turn each expected failure into a line and a status."""
    keyboard.prepare()
    try:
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
    if unfinished := getattr(agent, "unfinished", None):  # from v12
        if agent.settings.resume and not task:
            task = unfinished
        else:
            keyboard.say(f"Unfinished: {unfinished[:80]}\n--continue with no task resumes it.")
    with asyncio.Runner() as runner:  # it turns Ctrl-C into cancelling the running task
        if task:
            return _offer_sync(agent, run_task(runner, agent, task))
        keyboard.say("Type a task. Ctrl-C stops it; /help lists commands; exit or Ctrl-D leaves.")
        status = 0
        while (task := keyboard.read_line("you> ")) not in (None, "exit", "quit"):
            if re.match(r"/\w+(\s|$)", task):  # but "/tmp/a.csv is missing" is a task
                before = agent.workspace.versions()
                run_command(runner, agent, task)
                if agent.workspace.versions() != before:
                    status = _offer_sync(agent, status)
            elif task:
                status = _offer_sync(agent, run_task(runner, agent, task))
        return status


def run_command(runner: asyncio.Runner, agent: Agent, line: str) -> None:
    name, _, argument = line.removeprefix("/").partition(" ")
    if name == "new":
        agent.messages.clear()
    elif name not in agent.commands:
        keyboard.say("The commands of this stage are: /" + ", /".join(["new", *agent.commands]))
    else:
        try:
            keyboard.say(runner.run(agent.commands[name](argument.strip())))
        except UserError as error:
            keyboard.say(str(error))


def announce(settings: Settings) -> None:
    if settings.model.startswith("script:"):
        keyboard.say("The model is scripted: its replies come from a file. The tools are real.")


def sync(sandbox: Workspace, confirmed: bool, may_ask: bool = False) -> bool:
    """Show what would change on disk, then change it if the user agrees. False if any failed."""
    if not (changed := sandbox.versions()):
        return True
    keyboard.say(f"Changes for {sandbox.folder}:")
    for path in changed:
        keyboard.say(
            f"  {'replace' if os.path.lexists(sandbox.folder / path) else 'create '} {path}"
        )
    if may_ask and not confirmed:
        with suppress(KeyboardInterrupt):  # it means no
            answer = "/"
            while answer.startswith("/"):  # a command typed too soon is neither yes nor no
                answer = keyboard.read_line("Write them to disk? [y/N] ") or ""
            confirmed = answer.lower() in ("y", "yes")
    failed = sandbox.sync() if confirmed else {}
    for path, why in failed.items():
        keyboard.say(f"Not written: {path}: {why}.")
    if failed or not confirmed:
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        command = join(["mini-agent", "files", "export", "--workdir", str(sandbox.folder)])
        keyboard.say(f"The work is kept in the sandbox. To get it: {command}")
    else:
        keyboard.say(f"Wrote {len(changed)} file(s).")
    return not failed


def run_task(runner: asyncio.Runner, agent: Agent, task: str) -> int:
    show = partial(_print_json, agent) if agent.settings.json else _screen(agent.settings)
    reason = "cancelled"

    async def follow() -> None:
        nonlocal reason
        async for event in agent.run(task):
            show(event.to_dict())
        reason = event.reason

    try:
        runner.run(follow())
    except KeyboardInterrupt:  # a second Ctrl-C, or one that came after the last step
        keyboard.say("Stopped.")
    return STATUS.get(reason, 1)


def _offer_sync(agent: Agent, status: int) -> int:
    if hasattr(agent.workspace, "sync"):  # from v03
        finished = status != STATUS["cancelled"]
        may_ask = finished and (sys.stdin.isatty() or not agent.settings.json)
        if not sync(agent.workspace, agent.settings.sync and finished, may_ask):
            return status or 1
    return status


def _screen(settings: Settings) -> Callable[[Any], None]:
    from mini_agent.terminal.console import Screen

    return Screen(settings).show


def _print_json(agent: Agent, event: dict[str, Any]) -> None:
    if event["type"] == "input":
        event = event | {"version": RUN_FORMAT, "model": agent.model.endpoint.model}
    if event["type"] == "thought":
        event = event | {"usage": asdict(agent.usage)}
    # ASCII, with \u escapes: it survives any locale, and holds nothing a terminal would obey.
    print(json.dumps(event), flush=True)
