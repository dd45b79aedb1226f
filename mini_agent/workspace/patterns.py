"""Path patterns, for the `glob` tool and for `.gitignore`."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mini_agent.errors import UserError

MAX_LISTED = 200


def glob(pattern: str, paths: Iterable[str]) -> list[str]:
    """The paths that match, whatever their letter case. Knows `*`, `?`, `**` and `{a,b}`."""
    from wcmatch import glob as wc
    from wcmatch._wcparse import PatternLimitException

    flags = wc.GLOBSTAR | wc.BRACE | wc.DOTGLOB | wc.IGNORECASE | wc.FORCEUNIX
    try:
        return wc.globfilter(
            list(paths), pattern.replace("\\", "/").removeprefix("./"), flags=flags
        )
    except PatternLimitException:
        raise UserError("The pattern has too many {a,b} choices. Use fewer.") from None


def listing(pattern: str, sizes: dict[str, int], skipped: dict[str, str]) -> str:
    """A line for each file that matches, with its size or why it was left out."""
    about = {path: f"{size:,} bytes" for path, size in sizes.items()}
    about |= {path: f"not imported: {why}" for path, why in skipped.items()}
    lines = [f"{path} ({about[path]})" for path in glob(pattern, about)]
    if len(lines) > MAX_LISTED:
        lines[MAX_LISTED:] = [f"[Cut: {len(lines)} files match. Narrow the pattern.]"]
    return "\n".join(lines)


def matching(where: str, paths: list[str]) -> list[str]:
    """The paths that `where` stands for, whether it is a file, a folder or a pattern."""
    inside = [path for path in paths if where == "." or f"{path}/".startswith(f"{where}/")]
    return inside or glob(where, paths)


def under(where: str, paths: Iterable[str]) -> list[str]:
    if not (found := matching(where, list(paths))) and where != ".":
        raise UserError(f"There is no file or folder {where}. List the files with glob.")
    return found


class Rule(NamedTuple):
    """One line of a `.gitignore` that lies in the folder `base` ("" or ending in a slash)."""

    base: str
    matches: Callable[[str], object]
    negated: bool
    folders_only: bool


def ignore_rules(text: str, base: str) -> list[Rule]:
    from wcmatch import glob as wc

    rules = []
    for line in text.splitlines():
        line = re.sub(r"(?<!\\) +$", "", line)
        pattern = line.removeprefix("!").removesuffix("/")
        if not pattern or line.startswith("#") or pattern.endswith("\\"):  # git matches nothing
            continue
        pattern = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"  # a name, at any depth
        matcher = wc.compile(pattern, flags=wc.GLOBSTAR | wc.DOTGLOB | wc.FORCEUNIX)
        rules.append(Rule(base, matcher.match, line.startswith("!"), line.endswith("/")))
    return rules


def is_ignored(rules: list[Rule], path: str, is_folder: bool) -> bool:
    for rule in reversed(rules):  # the last rule that matches decides
        if (is_folder or not rule.folders_only) and rule.matches(path[len(rule.base) :]):
            return not rule.negated
    return False
