"""What changed in a file, in its own terms: lines of text, cells, or a document's words."""

import difflib
from collections.abc import Iterator

from mini_agent.documents import cell_diffs, formats, word_diffs
from mini_agent.errors import UserError
from mini_agent.workspace.textfiles import lines_of

MAX_LINES = 500  # for one file


def describe(path: str, before: bytes | None, after: bytes | None, only_edits: bool = True) -> str:
    """Without `only_edits`, cells are named by their headings, and results that moved show too."""
    verb = "created" if before is None else "removed" if after is None else "changed"
    try:
        lines = list(_differences(path, before or b"", after or b"", only_edits))
    except UserError as error:
        lines = [f"It cannot be compared: {error}"]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"[Cut: {len(lines) - MAX_LINES:,} more lines.]"]
    return "\n".join([f"{path}: {verb}", *(lines or ["Its text and values are the same."])])


def _differences(path: str, before: bytes, after: bytes, only_edits: bool) -> Iterator[str]:
    """As `compare` finds them. Plain text goes by lines, and a new file is listed whole."""
    way, versions = formats.by_name(path).diff, (before, after)
    if way == "lines" or not all(versions):
        old, new = (_lines(path, data, is_text=way == "lines") for data in versions)
        yield from list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]
    elif way == "cells":
        books = [formats.grids(path, data) for data in versions]
        yield from cell_diffs.differences(books[0], books[1], only_edits=only_edits)
        yield from (note for grid in books[1] for note in grid.notes if "Not read:" in note)
    else:
        kinds = [formats.identify(path, data)[0] for data in versions]
        texts = (word_diffs.read(path, *each, False) for each in zip(kinds, versions, strict=True))
        yield from word_diffs.differences(*texts)


def _lines(path: str, data: bytes, is_text: bool) -> list[str]:
    if is_text or not data:
        return lines_of(data)
    pages = formats.read(path, data).pages
    texts = (page.text if "Part" in page.label else f"{page.label}\n{page.text}" for page in pages)
    return [line for text in texts for line in text.splitlines() if line]
