"""Path patterns, for the `glob` tool and for `.gitignore`."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

MAX_BRACES = 3  # each pair multiplies the number of patterns


def glob(pattern: str, paths: Iterable[str]) -> list[str]:
    """The paths that match, whatever their letter case. Knows `*`, `?`, `**` and `{a,b}`."""
    patterns = [pattern.replace("\\", "/").removeprefix("./").lower()]
    for _ in range(MAX_BRACES):
        patterns = [choice for each in patterns for choice in _expand(each)]
    matchers = [_matcher(each) for each in patterns]
    return [path for path in paths if any(match(path.lower()) for match in matchers)]


class Rule(NamedTuple):
    """One line of a `.gitignore` that lies in the folder `base` ("" or ending in a slash)."""

    base: str
    matches: Callable[[str], object]
    negated: bool
    folders_only: bool


def ignore_rules(text: str, base: str) -> list[Rule]:
    rules = []
    for line in text.splitlines():
        line = re.sub(r"(?<!\\) +$", "", line)
        if not line or line.startswith("#"):
            continue
        pattern = line.removeprefix("!").removesuffix("/").replace("[^", "[!")
        pattern = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], pattern)
        matches = _matcher(pattern.lstrip("/")) if "/" in pattern else _name_matcher(pattern)
        rules.append(Rule(base, matches, line.startswith("!"), line.endswith("/")))
    return rules


def is_ignored(rules: list[Rule], path: str, is_folder: bool) -> bool:
    for rule in reversed(rules):  # the last rule that matches decides
        if (is_folder or not rule.folders_only) and rule.matches(path[len(rule.base) :]):
            return not rule.negated
    return False


def _expand(pattern: str) -> list[str]:
    if not (found := re.search(r"\{([^{}]*,[^{}]*)\}", pattern)):
        return [pattern]
    return [pattern.replace(found[0], choice, 1) for choice in found[1].split(",")]


def _name_matcher(pattern: str) -> Callable[[str], object]:
    match = re.compile(fnmatch.translate(pattern)).match
    return lambda path: match(path.rpartition("/")[2])


def _matcher(pattern: str) -> Callable[[str], bool]:
    """Match a name at a time: one regular expression for the whole path could backtrack."""
    parts = pattern.split("/")
    if parts[-1] == "**":
        parts.append("*")

    def matches(path: str) -> bool:
        names = path.split("/")
        reached = {0}  # how many names the pattern so far can have used up
        for part in parts:
            if part == "**":
                reached = set(range(min(reached), len(names)))
            else:
                left = (place for place in reached if place < len(names))
                reached = {place + 1 for place in left if fnmatch.fnmatchcase(names[place], part)}
            if not reached:
                return False
        return len(names) in reached

    return matches
