"""Many files in one call: which are read, where copies go, and writing all of them or none."""

import unicodedata
from pathlib import PurePosixPath
from typing import Any

from mini_agent.documents import formats, paths
from mini_agent.errors import UserError
from mini_agent.processes import in_thread
from mini_agent.protocols import Workspace
from mini_agent.readers.sheets import some


async def gather(workspace: Workspace, wanted: list[str], but: str) -> dict[str, bytes]:
    """A pattern leaves out the file being made, or a second try would join it to itself."""
    named, but = set(map(workspace.check, wanted)), workspace.check(but)
    names = [name for name in await paths.expand(workspace, wanted) if name != but or name in named]
    return {name: await paths.fetch(workspace, name) for name in names}


def planned(workspace: Workspace, pairs: list[list[Any]]) -> dict[str, str]:
    """Each target, with its source. A target that ends in a slash is a folder."""
    if not pairs:
        raise UserError("There is nothing to copy. Give `files`, or `sql` that gives some rows.")
    if len(pairs) > paths.MAX_FILES:
        raise UserError(f"One call copies up to {paths.MAX_FILES:,} files. Copy them in parts.")
    copies: dict[str, str] = {}
    spellings: dict[str, str] = {}  # Windows and macOS take Same.txt and same.txt for one file
    for pair in pairs:
        if len(pair) != 2 or not all(isinstance(each, str) and each.strip() for each in pair):
            fix = "In SQL, one empty part makes all of a || b empty: use coalesce"
            raise UserError(f"Each row needs a source and a target, and one has {pair}. {fix}.")
        source, target = pair
        if target.endswith(("/", "\\")):
            target += PurePosixPath(workspace.check(source)).name
        check_kind(source, target := workspace.check(target))
        if (first := spellings.setdefault(_folded(target), target)) != target:
            raise UserError(clash("one file on Windows and macOS", f"{first} and {target}"))
        if copies.setdefault(target, source) != source:
            raise UserError(clash(target, f"{copies[target]} and {source}"))
    return copies


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def clash(target: str, both: str) -> str:
    return f"Nothing was written: {both} would both be {target}. Add what tells them apart."


def check_kind(source: str, target: str) -> None:
    """Under another format's ending, a file would not open."""
    if formats.claimed(source) not in (None, formats.claimed(target)):
        ending = PurePosixPath(source).suffix
        raise UserError(f"{target} must end in {ending}. To change the format, use convert.")


async def save(workspace: Workspace, files: dict[str, bytes], may_replace: bool = True) -> str:
    return await in_thread(_save, workspace, files, may_replace)


def _save(workspace: Workspace, files: dict[str, bytes], may_replace: bool) -> str:
    with workspace.store.transaction():
        old = {name: workspace.store.read(workspace.check(name)) for name in files}
        changed = [name for name in files if old[name] != files[name]]
        present = {_folded(name) for name in [*workspace.sizes(), *workspace.skipped]}
        taken = [name for name in changed if _folded(name) in present]  # as Windows sees it
        if taken and not may_replace:
            fix = "Choose other names, or leave those out"
            raise UserError(f"Nothing was copied: another file is already at {some(taken)}. {fix}.")
        for name in changed:
            workspace.write(name, files[name])
    count = f"{len(changed):,} files: " if len(changed) > 1 else ""
    said = [f"Wrote {count}{some(changed)}."] if changed else []
    if same := [name for name in files if name not in changed]:
        said.append(f"Already there, and the same: {some(same)}.")
    return " ".join(said)
