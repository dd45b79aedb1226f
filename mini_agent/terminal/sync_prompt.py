"""Showing the user what would change on their disk, and changing it if they agree."""

import asyncio
import itertools
import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.person.language import voice
from mini_agent.processes import isolated, owner
from mini_agent.protocols import Attachment, Message, Workspace
from mini_agent.readers.sheets import some
from mini_agent.workspace import disk

EARLIER = "it holds earlier work that you have not accepted"
BUSY = "a task that is still running wrote it"
LINES, FILES = 6, 10  # of the changes that are shown unasked


def sync(
    sandbox: Workspace, confirmed: bool, may_ask: bool = False, only: list[str] | None = None
) -> bool:
    """False if any file failed. With `only`, other work is left alone, and so is any of these
    that holds work which was left pending, unless the user reads that and says yes."""
    waiting, claims = sandbox.versions(), sandbox.claims
    changed = [path for path in waiting if only is None or path in only]
    failed = {path: BUSY for path in changed if claims.is_in_progress(path)}
    changed = [path for path in changed if path not in failed]
    doubtful = [] if only is None else [path for path in changed if claims.needs_a_yes(path)]
    taken = None
    if changed and confirmed:
        _list(sandbox, changed, doubtful, {})
        failed |= dict.fromkeys(doubtful, EARLIER)
        taken = [path for path in changed if path not in failed]
    elif changed and may_ask:
        taken = _chosen(sandbox, changed, doubtful)
    elif changed:
        _list(sandbox, changed, doubtful, {})
    if taken:
        failed |= sandbox.accept({path: waiting[path] for path in taken})
    for path, why in failed.items():
        keyboard.say(f"Not written: {path}: {why}.")
    if written := [path for path in taken or [] if path not in failed]:
        keyboard.say(f"Wrote {len(written)} file(s).")
    if taken is not None and not confirmed and len(taken) < len(changed):
        left = {path: waiting[path] for path in changed if path not in taken}
        is_recorded = sandbox.discard(left)
        keyboard.say(f"Discarded {len(left)} file(s).")
        if is_recorded:
            keyboard.say(f"To bring that work back: {_command(sandbox, 'undo')}")
    if others := sorted(waiting.keys() - changed - failed.keys()):
        keyboard.say(f"From other tasks, and not on disk: {some(others)}")
    if others or failed or changed and taken is None:
        keyboard.say(f"The work is kept in the sandbox. To get it: {_command(sandbox, 'export')}")
    return not failed


def _command(sandbox: Workspace, action: str) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["mini-agent", "files", action, "--workdir", str(sandbox.folder)])


def _list(
    sandbox: Workspace, paths: list[str], doubtful: list[str], changes: dict[str, list[str]]
) -> None:
    keyboard.say(f"Changes for {sandbox.folder}:")
    for number, path in enumerate(paths, 1):
        exists = os.path.lexists(sandbox.folder / path)
        keyboard.show(f"{number:>3}." if changes and len(paths) > 1 else " ", end="")
        keyboard.say(f" replace {path}" if exists else f" create  {path}")
        notes = sandbox.claims.of(path).get("notes", []) if exists else []
        for note in [*notes, EARLIER] if path in doubtful else notes:
            keyboard.say(f"    ! {note}")
        for line in changes.get(path, []):
            keyboard.show(f"       {line}")


def _changes(sandbox: Workspace, path: str, most: int | None) -> list[str]:
    """Against the file on disk, which is what a yes would replace."""
    from mini_agent.documents import diffs

    try:
        versions = sandbox.original(path), sandbox.read(path)
        lines = asyncio.run(isolated(diffs.describe, path, *versions, seconds=60)).split("\n")[1:]
    except (OSError, UserError) as error:
        return [f"It cannot be compared: {error}"]
    lines = [line for line in lines if not line.startswith("@@")]
    if most is None:
        return lines
    rest = [voice(f"... {len(lines) - most} more lines", "labels")] if lines[most:] else []
    return [line[:120] for line in lines[:most]] + rest


def _chosen(sandbox: Workspace, paths: list[str], doubtful: list[str]) -> list[str] | None:
    """The files that the user takes. None if there is no answer, as after Ctrl-C."""
    from v02_structured import is_yes
    from v03_fs_sandbox import NO

    some_of = ", or the numbers to take" if len(paths) > 1 else ""
    prompt = f"Write them to disk? y, n to discard, d for details{some_of}: "
    numbered = {str(number): path for number, path in enumerate(paths, 1)}
    owner.set(sandbox.store.path.name)  # so that one worker compares them all
    with suppress(KeyboardInterrupt):
        _list(sandbox, paths, doubtful, {p: _changes(sandbox, p, LINES) for p in paths[:FILES]})
        while (answer := keyboard.read_line(prompt)) is not None:
            numbers = re.findall(r"[^\s,，、]+", answer)
            if is_yes(answer):
                return paths
            if answer.lower() in NO:
                return []
            if answer.lower() == "d":
                _list(sandbox, paths, doubtful, {p: _changes(sandbox, p, None) for p in paths})
            elif numbers and numbered.keys() >= set(numbers):
                return [path for number, path in numbered.items() if number in numbers]
    return None


def declined(paths: list[str]) -> Message:
    """For the model, which would go on believing in those files."""
    said = f"Your changes to {some(paths)} were not taken, and are gone."
    return {"role": "user", "content": said}


def hand_over(reply: Attachment, folder: Path) -> None:
    """Save a command's file under a name that no other file has."""
    data, wanted = reply.encode(), Path(reply.name)
    others = (f"{wanted.stem} ({n}){wanted.suffix}" for n in itertools.count(2))
    names = itertools.chain([wanted.name], others)
    try:
        name = next(name for name in names if disk.read(folder, name) in (None, data))
        disk.replace(folder, name, data)
    except OSError as error:
        raise UserError(f"Not written: {reply.name}: {disk.reason(error)}.") from error
    keyboard.say(f"Wrote {folder / name}")
