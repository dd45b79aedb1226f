"""What a tool's path may stand for: a file, a folder, a pattern, or a file inside another."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.processes import aside, in_thread, isolated
from mini_agent.protocols import Workspace
from mini_agent.readers.file_kinds import damage_reported
from mini_agent.readers.sheets import some
from mini_agent.workspace import disk, patterns, rules

MAX_DEPTH = 2  # a zip file in a mail is opened, and a zip file in that is not
MAX_FILES = 2_000  # for one call
MAX_BYTES = 500 * 1024**2
SECONDS = 60
WILD = re.compile(r"[*?\[{]")


def is_archive(path: str) -> bool:
    return bool(formats.by_name(path).members)


def is_pattern(workspace: Workspace, path: str) -> bool:
    """Whether it may stand for several files. A real name wins, whatever marks it has."""
    path, files = workspace.check(path), workspace.sizes()
    is_folder = path == "." or any(name.startswith(f"{path}/") for name in files)
    marks = r"[*?{]" if outermost(path, files) != path else WILD
    return path not in files and (is_folder or bool(re.search(marks, path)))


def outermost(path: str, files: Iterable[str]) -> str:
    """The file in the workspace that this path is, or is inside."""
    known = set(files)
    return next((str(each) for each in PurePosixPath(path).parents if str(each) in known), path)


async def expand(workspace: Workspace, paths: list[str]) -> list[str]:
    """In order, and each once. "!NAME" leaves out what NAME stands for."""
    found: dict[str, None] = {}
    files = workspace.sizes()
    unwanted = [path for path in paths if path.startswith("!") and path not in files]
    for path in (workspace.check(path) for path in paths if path not in unwanted):
        if not is_pattern(workspace, path):
            found[path] = None
        elif matches := await _matching(workspace, path, [*files, *workspace.skipped]):
            found |= dict.fromkeys(sorted(matches, key=natural))
        else:
            raise UserError(f"No file matches {path}. {workspace.suggest(path)}")
    for path in unwanted:
        for name in patterns.matching(workspace.check(path[1:]), list(found)):
            del found[name]
    if len(found) > MAX_FILES or sum(files.get(name, 0) for name in found) > MAX_BYTES:
        raise UserError(f"One call takes {MAX_FILES:,} files and 500 MB. Narrow the pattern.")
    return list(found)


def natural(name: str) -> list[str | int]:
    """2 before 10, and a before B, as a file manager lists them."""
    parts = re.split(r"(\d{1,100})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


async def ignored(workspace: Workspace, paths: list[str]) -> list[str]:
    """The documents on disk that a pattern matches, and that git's rules kept from the sandbox."""
    wanted = [workspace.check(path) for path in paths if not path.startswith("!")]
    wanted = [path for path in wanted if is_pattern(workspace, path)]
    if workspace.user or not wanted:
        return []
    known = {*workspace.sizes(), *workspace.skipped}
    absent = await in_thread(disk.ignored, workspace.folder, rules.is_hidden)
    absent = [name for name in absent if formats.claimed(name) and name not in known]
    unwanted = {
        name for path in paths if path[:1] == "!" for name in patterns.matching(path[1:], absent)
    }
    return sorted({name for path in wanted for name in patterns.matching(path, absent)} - unwanted)


async def _matching(workspace: Workspace, pattern: str, names: list[str]) -> list[str]:
    """An archive is opened only where the pattern names it: *.eml/*.pdf, but not **/*.pdf."""
    parts = pattern.split("/")
    for end in range(1, len(parts)):
        if is_archive(head := "/".join(parts[:end])):
            for archive in [head] if head in names else patterns.glob(head, names):
                _check_depth(workspace, f"{archive}/")
                inside = await _opened(archive, await fetch(workspace, archive), None)
                names = names + [f"{archive}/{name}" for name in inside]
    return patterns.matching(pattern, names)


async def fetch(workspace: Workspace, path: str) -> bytes:
    """A file's bytes, where mail.eml/invoice.pdf is an attachment."""
    path = workspace.check(path)
    if not any(map(is_archive, path.split("/")[:-1])):
        return await aside(workspace.read, path)
    name = outermost(path, workspace.sizes())
    _check_depth(workspace, path)
    data = await aside(workspace.read, name)
    while name != path:
        inner, data = await _opened(name, data, path.removeprefix(f"{name}/"))
        name += f"/{inner}"
    return data


def _check_depth(workspace: Workspace, path: str) -> None:
    inside = path.removeprefix(outermost(path, workspace.sizes()))
    if sum(map(is_archive, inside.split("/")[:-1])) >= MAX_DEPTH:
        raise UserError(
            f"{path}: archives are opened only {MAX_DEPTH} deep. Unpack it first.", path
        )


async def _opened(path: str, data: bytes, wanted: str | None) -> Any:
    try:
        return await isolated(_unpack, path, data, wanted, seconds=SECONDS)
    except UserError as error:
        raise UserError(f"{path}: {error}", path) from error


def _unpack(path: str, data: bytes, wanted: str | None) -> list[str] | tuple[str, bytes]:
    """The members' names; or the member that `wanted` is or is inside, with its bytes."""
    inside = formats.members(path, data)
    if wanted is None:
        return list(inside)
    if (name := outermost(wanted, inside)) not in inside:
        raise UserError(f"It holds no {wanted}. It has: {some(list(inside), 20) or 'no files'}.")
    return name, content_of(name, inside[name].read)


def content_of(name: str, read: Callable[[], bytes]) -> bytes:
    with damage_reported():
        content = read()
    if secret := rules.secret_in(content):
        raise UserError(f"{name} is off limits: it holds {secret}.")
    return content
