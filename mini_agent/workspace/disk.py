"""The real folder: listing it, and changing a file in it without ever leaving half of one."""

import os
import re
import stat
import sys
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mini_agent.errors import UserError
from mini_agent.text import decode, printable
from mini_agent.workspace.patterns import Rule, ignore_rules, is_ignored

MAX_FILE = 100 * 1024**2
MAX_WATCHED = 20_000  # files that are searched for what git ignores
# In AGENT_HOME.
OURS = ("workspaces", "queues", "memory", "folders", "checkpoints", "running", "web-demo")
DRAFT = re.compile(r"~\$mini-agent-[0-9a-f]{32}(?:-(\d{1,9}))?")  # and the id of its process


def stamp(status: os.stat_result) -> str:
    """Changes whenever the file does, and costs no read."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def walk(
    root: Path,
    hidden: Callable[[str], bool],
    skipped: dict[str, str],
    home: Path,
    use_gitignore: bool = True,
) -> Iterator[tuple[str, os.stat_result]]:
    """Every ordinary file. What is left out against the user's expectation goes into `skipped`."""
    folders: deque[tuple[str, list[Rule]]] = deque([("", [])])
    while folders:
        base, rules = folders.popleft()
        if (root / base).parent == home and (root / base).name in OURS:
            continue  # our own databases
        try:
            entries = {entry.name: entry for entry in os.scandir(root / base)}
            if base and ("pyvenv.cfg" in entries or "conda-meta" in entries):
                continue  # a virtual environment, whatever its name
            if use_gitignore and ".gitignore" in entries and entries[".gitignore"].is_file():
                text = decode((root / base / ".gitignore").read_bytes()).text
                rules = rules + ignore_rules(text, base)
        except (OSError, UserError):
            skipped[base or "."] = "this folder, or its .gitignore, cannot be read"
            continue
        for name, entry in sorted(entries.items()):
            path = base + name
            _remove_if_stale(entry)
            if hidden(path) or is_ignored(rules, path, entry.is_dir(follow_symlinks=False)):
                continue
            with suppress(FileNotFoundError):  # it went while we looked
                status = entry.stat(follow_symlinks=False)
                if printable(name) != name or "\\" in name:
                    skipped[printable(path)] = "its name has unusual characters; rename it"
                elif _is_link(status):
                    skipped[path] = "links are not followed; copy the file in"
                elif stat.S_ISDIR(status.st_mode):
                    folders.append((path + "/", rules))
                elif stat.S_ISREG(status.st_mode):
                    yield path, status


def ignored(root: Path, hidden: Callable[[str], bool]) -> list[str]:
    """The files that only a .gitignore keeps out."""
    if not any(root.glob("**/.gitignore")):
        return []
    kept = {path for path, _ in walk(root, hidden, {}, root)}
    every = islice(walk(root, hidden, {}, root, use_gitignore=False), MAX_WATCHED + len(kept))
    return [path for path, _ in every if path not in kept]


def read(root: Path, path: str) -> bytes | None:
    """A file's bytes, or None when there is none."""
    try:
        return _inside(root, path).read_bytes()
    except FileNotFoundError:
        return None


def read_given(path: Path) -> bytes:
    """A file that the user named on the command line."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UserError(f"{path} is not a file. Name one file.")
        if path.stat().st_size > MAX_FILE:
            raise UserError(f"{path} is over the limit of 100 MB a file. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {reason(error)}. Check the path.") from error


def replace(root: Path, path: str, data: bytes) -> os.stat_result:
    """Write beside the file, then rename: at every moment it is whole, old or new."""
    target = _inside(root, path)
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    if mode is not None and not (mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise UserError("it is read-only")
    locks = [f"~${target.name}", f"~${target.name[2:]}", f".~lock.{target.name}#"]
    if mode is not None and any(os.path.exists(target.with_name(lock)) for lock in locks):
        raise UserError("it is open in an Office program; close it")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"~$mini-agent-{uuid.uuid4().hex}-{os.getpid()}")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return target.stat()


def remove_stale_drafts(folder: Path) -> None:
    with suppress(OSError):
        for entry in os.scandir(folder):
            _remove_if_stale(entry)


def _remove_if_stale(entry: os.DirEntry[str]) -> None:
    """A process that is killed in `replace` leaves its draft behind."""
    if not (draft := DRAFT.fullmatch(entry.name)):
        return
    with suppress(OSError):  # Windows refuses by itself to remove a file that is being written
        if draft[1] and sys.platform != "win32":
            with suppress(ProcessLookupError):
                return os.kill(int(draft[1]), 0)  # it is still at work
        os.unlink(entry)


def _inside(root: Path, path: str) -> Path:
    target = root / path
    if Path(os.path.realpath(target)) != target or target.is_symlink():
        raise UserError("a link on disk stands in its way")
    if target.exists() and not target.is_file():
        raise UserError("something that is not a file has its name on disk")
    return target


def _is_link(status: os.stat_result) -> bool:
    is_junction = getattr(status, "st_reparse_tag", 0) == 0xA0000003  # Windows' folder link
    return stat.S_ISLNK(status.st_mode) or is_junction
