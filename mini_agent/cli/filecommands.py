"""`mini-agent files`: the owner's way into a sandbox."""

import asyncio
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mini_agent.checking import page
from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.person.language import voice
from mini_agent.protocols import Workspace
from mini_agent.settings import Settings
from mini_agent.terminal import sync_prompt
from mini_agent.text import decode, printable
from mini_agent.workspace import disk, disk_scan, rules
from mini_agent.workspace.history import History

UNDOING = "undoing:1"  # an undo that has not reached the disk yet; 1 is the format


def run(sandbox: Workspace, action: str, names: list[str]) -> int:
    try:
        inspect.signature(ACTIONS[action]).bind(sandbox, *names)
    except TypeError as error:
        raise UserError(f"files {action}: {error}. See `mini-agent files --help`.") from error
    return ACTIONS[action](sandbox, *names) or 0


def on_history(sandbox: Workspace, command: Any, argument: str, settings: Settings) -> int:
    """Run one of v08's commands. What an undo restores reaches the disk like any other change."""
    _refresh(sandbox)
    if settings.user or command.__name__ != "undo":
        _print(asyncio.run(command(argument)))
        return 0
    store, latest = sandbox.store, History(sandbox).last_task_with_changes
    with store.transaction():
        unfinished = store.get(UNDOING) or {}
        if (unfinished.get("task"), unfinished.get("argument")) == (latest(), argument):
            said, paths = "That undo was interrupted, so this finishes it.", unfinished["paths"]
        else:
            before, said = sandbox.versions(), asyncio.run(command(argument))
            paths = [path for path, _ in sandbox.versions().items() - before.items()]
            store.put(UNDOING, {"task": latest(), "argument": argument, "paths": paths})
    _print(said)
    is_synced = sync_prompt.sync(sandbox, settings.sync, may_ask=True, only=paths)
    if is_synced or any(map(sandbox.claims.needs_a_yes, paths)):
        store.put(UNDOING, None)
    return int(not is_synced)


def _print(reply: str) -> None:
    print(printable(voice(reply, "commands")), flush=True)


def ls(sandbox: Workspace) -> None:
    _refresh(sandbox)
    unsynced = sandbox.versions()
    for path, size in sandbox.sizes().items():
        print(printable(f"{'*' if path in unsynced else ' '} {size:>12,}  {path}"))
    for path, why in sandbox.skipped.items():
        print(printable(f"! {'not imported':>12}  {path}: {why}"))


def cat(sandbox: Workspace, path: str) -> None:
    _refresh(sandbox)
    data = sandbox.read(path)
    if sys.stdout.isatty():
        print(printable(decode(data).text))
    else:
        sys.stdout.buffer.write(data)


def put(sandbox: Workspace, file: str, path: str = "") -> None:
    _refresh(sandbox)
    path, data = path or Path(file).name, disk.read_given(Path(file))
    sandbox.check(Path(file).name)  # a credential stays one under any other name
    if sandbox.check(path) in sandbox.versions() and sandbox.read(path) != data:
        raise UserError(f"{path} holds work that is not on disk yet. Export it, or use a new name.")
    sandbox.write(path, data)
    keyboard.say(f"Put {path} in the sandbox.")


def export(sandbox: Workspace, folder: str = "") -> int:
    if not folder:
        if sandbox.user:
            raise UserError("A served user has no work folder. Name a folder to export to.")
        disk.remove_stale_drafts(sandbox.folder)
        if not sandbox.versions():
            keyboard.say("Nothing to write: the folder has everything that the sandbox has.")
        return 0 if sync_prompt.sync(sandbox, confirmed=True) else 1
    target, status = Path(folder).resolve(), 0
    paths = rules.offered(sandbox.sizes())
    for each in {(target / path).parent for path in paths}:
        disk.remove_stale_drafts(each)
    for path in paths:
        try:
            if sandbox.claims.is_in_progress(path):
                raise UserError(sync_prompt.BUSY)
            data = sandbox.read(path)
            if disk.read(target, path) not in (None, data):
                raise UserError("a different file of that name is there")
            disk.replace(target, path, data)
            keyboard.say(f"Wrote {target / path}")
        except (OSError, UserError) as error:
            keyboard.say(f"Not written: {path}: {disk.reason(error)}.")
            status = 1
    return status


def sources(sandbox: Workspace, task: str = "") -> None:
    sync_prompt.hand_over(page.write(sandbox, task), Path.cwd() if sandbox.user else sandbox.folder)


def _refresh(sandbox: Workspace) -> None:
    for notice in [] if sandbox.user else sandbox.pull():
        if notice not in disk_scan.not_imported(sandbox.skipped):
            keyboard.say(notice)


ACTIONS: dict[str, Callable[..., int | None]] = {
    action.__name__: action for action in (ls, cat, put, export, sources)
}
