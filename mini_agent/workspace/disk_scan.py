"""The disk's side of `Sandbox.pull`: what is there to import, and what is left out."""

from pathlib import Path

from mini_agent.errors import UserError
from mini_agent.text import decode
from mini_agent.workspace import disk, rules

MAX_NAMED = 5


def scan(folder: Path, home: Path, skipped: dict[str, str], mcp: str = "") -> dict[str, str]:
    """Each file's stamp. Nothing is read yet, so that too large a folder is refused at once."""
    stamps, total = {}, 0
    servers = Path(mcp).expanduser()
    size = servers.stat().st_size if servers.is_file() else -1
    for path, status in disk.walk(folder, rules.is_hidden, skipped, home):
        if status.st_size == size and (folder / path).samefile(servers):
            continue  # a credential, like those that are known by name
        if status.st_size > disk.MAX_FILE:
            skipped[path] = "it is over the limit of 100 MB a file"
            continue
        stamps[path] = disk.stamp(status)
        total += status.st_size
        rules.check_limits(len(stamps), total)
    return stamps


def read_unless_key(path: Path) -> bytes:
    data = path.read_bytes()
    if secret := rules.secret_in(data):
        raise UserError(f"it holds {secret}")
    return data


def not_imported(skipped: dict[str, str]) -> list[str]:
    lines = [f"Not imported: {path}: {why}." for path, why in skipped.items()]
    if (more := len(lines) - MAX_NAMED) > 0:
        lines[MAX_NAMED:] = [f"{more} more were not imported; `mini-agent files ls` has all."]
    return lines


def owner_instructions(folder: Path) -> list[str]:
    """Read from the disk, never the sandbox, so that no upload can pose as the owner."""
    try:
        data = disk.read(folder, "AGENTS.md")
        return [f"The owner's instructions:\n{decode(data).text}"] if data else []
    except (OSError, UserError) as error:
        raise UserError(f"Cannot read AGENTS.md: {error}. Make it a plain text file.") from error
