"""Reading, editing and searching text files, in whatever encoding they came."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import pairwise

from mini_agent.errors import UserError
from mini_agent.settings import Location
from mini_agent.text import decode
from mini_agent.workspace.agentfs import AgentFS

MAX_LINE = 4_000  # a longer line counts as several, so that all of it can be reached
MAX_WINDOW = 16_000  # characters in one read
MAX_MATCHES = 50
NO_MATCHES, MORE = "No matches.", "[Cut: more match. Narrow the pattern or the path.]"
PROSE = (".txt", ".md", ".markdown", ".rst", ".html", ".htm")  # elsewhere a line is a record
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u9fff\uff00-\uffef]")  # scripts that wrap anywhere

Find = Callable[[str], re.Match[str] | None]


def lines_of(data: bytes) -> list[str]:
    lines = re.split(r"\r\n|\r|\n", decode(data).text)
    if not lines[-1]:
        lines.pop()
    return [line[at : at + MAX_LINE] for line in lines for at in range(0, len(line) or 1, MAX_LINE)]


def window(data: bytes, offset: int, limit: int | None) -> str:
    """Up to `limit` lines from line `offset`, and a footer when there are more."""
    lines = lines_of(data)
    if not lines:
        return "[The file is empty.]"
    if not 1 <= offset <= len(lines) or (limit or 1) < 1:
        raise UserError(f"The file has lines 1 to {len(lines)}. Check offset and limit.")
    shown, size = [], 0
    for line in lines[offset - 1 :][: limit or None]:
        if (size := size + len(line) + 1) > MAX_WINDOW:
            break
        shown.append(line)
    last = offset + len(shown) - 1
    if last < len(lines):
        rest = f"Go on with offset={last + 1}" + (" and limit=null" if limit else "")
        shown.append(f"[Cut: lines {offset}-{last} of {len(lines)}. {rest}.]")
    return "\n".join(shown)


def replace_once(data: bytes, old: str, new: str) -> bytes:
    """Replace the only match. The bytes around it are copied, never encoded again."""
    text, encoding, bom = decode(data)
    if not old:
        raise UserError("old is empty. Give the text to replace.")
    any_newline = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"  # the model sees every line end as \n
    pattern = any_newline.join(map(re.escape, re.split(r"\r?\n", old)))
    spans = [found.span(1) for found in re.finditer(f"(?=({pattern}))", text)]
    if len(spans) != 1:
        advice = "Include more of the text around it" if spans else "Copy it from read_file"
        raise UserError(f"Found {len(spans)} matches for old, and need exactly 1. {advice}.")
    start, end = spans[0]
    ending = re.search(any_newline, text[start:]) or re.search(any_newline, text)
    try:
        middle = re.sub(r"\r?\n", ending[0] if ending else "\n", new).encode(encoding)
    except UnicodeEncodeError as error:
        char = error.object[error.start]
        raise UserError(f"The file is in {encoding}, which has no {char!r}. Avoid it.") from error
    head, tail = (len(bom) + len(text[:place].encode(encoding)) for place in (start, end))
    return data[:head] + middle + data[tail:]


def search(
    database: Location, paths: list[str], pattern: str, most: int = MAX_MATCHES
) -> tuple[str, list[str]]:
    """The matching lines as text, and the files that they are in."""
    try:
        find = re.compile(pattern).search
    except re.error as error:
        raise UserError(f"Not a regular expression: {error}. Escape it with \\.") from error
    hits: list[str] = []
    binary, matched = [], list[str]()
    with closing(AgentFS(database)) as store:
        for path in paths:
            try:
                lines = lines_of(store.read(path) or b"")
            except UserError:
                binary.append(path)
                continue
            for hit in matches(find, lines, path.lower().endswith(PROSE)):
                if len(hits) == most:
                    return "\n".join([*hits, MORE]), matched
                hits.append(f"{path}:{hit}")
                if path not in matched:
                    matched.append(path)
    unread = f"\n[Not searched: {len(binary)} binary file(s), such as {', '.join(binary[:5])}.]"
    return ("\n".join(hits) or NO_MATCHES) + (unread if binary else ""), matched


def matches(find: Find, lines: list[str], may_wrap: bool = True) -> Iterator[str]:
    """The number of each line that matches, and the text around the match."""
    for number, (line, following) in enumerate(pairwise([*lines, ""]), 1):
        if found := find(line) or may_wrap and _wrapped(find, line, following):
            start = max(found.start() - 100, 0)
            yield f"{number}: {found.string[start : start + 250]}"


def _wrapped(find: Find, line: str, following: str) -> re.Match[str] | None:
    """A match that runs on into the next line, or over a break in a table's cell."""
    if line.startswith("|") or following.startswith("|"):
        pieces = list(pairwise(line.split("<br>")))
    else:
        pieces = [(line, following)] if not find(following) else []
    for before, after in ((a.rstrip(), b.lstrip()) for a, b in pieces if a.strip() and b.strip()):
        starts = [f"{before} "]
        if before[-1] in "-\u2010\xad":  # it may belong to the word, or only to the break
            starts += [before[:-1], f"{before[:-1]}-"]
        elif UNSPACED.search(before[-1] + after[0]):
            starts.append(before)
        for start in starts:
            found = find(start + after)
            if found and found.start() < len(start) < found.end():
                return found
    return None
