"""The tables in a document's Markdown, whoever read it. One that runs over pages is one table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mini_agent.readers.document import UNSURE, Document
from mini_agent.readers.sheets import Grid, some
from mini_agent.tables import values

TABLE = re.compile(r"(?m)^(\|.*)\n\|(?: *:?-+:? *\|)+ *((?:\n\|.*)*)")
MARKUP = re.compile(r"~~.*?~~|\[\^\w+\]|\*\*|^\(merged with above\)$")
CAPTION = re.compile(r"(?i)#|(table|exhibit|schedule|appendix|chart)\b|附?表\s*[\d一二三四五]")
GOES_ON = re.compile(r"(?i)\bcont(inued|'d|\.)|续|\bpage \d|第 ?\d+ ?页")
UNREAD = re.compile(r"(?i)\[(this page is [^]]*)?not read")
MAX_BETWEEN = 400  # characters of a page's own header and footer


@dataclass
class _Piece:
    page: int
    rows: list[list[str]]
    before: list[str]  # the lines of text since the last table


def grids_in(document: Document) -> list[Grid]:
    has_pages = not document.pages or not document.pages[0].label.startswith("Part")
    seen = Counter(
        line for page in document.pages for line in set(map(_shape, page.text.split("\n")))
    )
    grids: list[Grid] = []
    ends: dict[int, tuple[int, list[str]]] = {}  # of each grid: its last page, and the text since
    for piece in _pieces(document):
        # What stands on several pages is their header or footer, and separates nothing.
        own = [line for line in piece.before if seen[_shape(line)] < 2 and not GOES_ON.search(line)]
        for _, since in ends.values():
            since += own if has_pages else piece.before
        recent = (n for n in reversed(ends) if piece.page - ends[n][0] <= 1)
        joins = (
            n for n in recent if _goes_on(grids[n], piece, *ends[n], has_pages, n == len(grids) - 1)
        )
        if (place := next(joins, None)) is None:
            place = len(grids)
            title = [f"Before it: {piece.before[-1][:120]!r}"] if piece.before else []
            grids.append(Grid("", [], notes=title, captions=piece.before[::-1][:5]))
        elif ends[place][1]:
            between = some([repr(line[:60]) for line in ends[place][1]], 3)
            grids[place].notes.append(
                f"It was taken to go on, on page {piece.page}, after {between}."
            )
        _extend(grids[place], piece, has_pages)
        ends[place] = piece.page, []
    unread = [n for n, page in enumerate(document.pages, 1) if UNREAD.match(page.text)]
    for grid in (grid for grid in grids if grid.pages):
        if near := [str(n) for n in unread if grid.pages[0] - 1 <= n <= grid.pages[-1] + 1]:
            grid.doubts.append(f"may have rows on page {some(near)}, which could not be read")
        if poor := [str(n) for n in sorted({*grid.pages}) if UNSURE in document.pages[n - 1].text]:
            grid.doubts.append(f"may be misread: the print on page {some(poor)} is poor")
    return grids


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line.strip())


def _pieces(document: Document) -> Iterator[_Piece]:
    before: list[str] = []
    for number, page in enumerate(document.pages, 1):
        end = 0
        for table in TABLE.finditer(page.text):
            before += filter(str.strip, page.text[end : table.start()].split("\n"))
            rows = [_cells(line) for line in (table[1] + table[2]).split("\n")]
            width = max(map(len, rows))
            rows = [row + [""] * (width - len(row)) for row in rows if any(row)]
            if rows:
                yield _Piece(number, rows, before)
            before, end = [], table.end()
        before += filter(str.strip, page.text[end:].split("\n"))


def _cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip())[1:-1]
    plain = (MARKUP.sub("", re.sub(r"<br */?>", " ", cell).strip()) for cell in cells)
    return [re.sub(r"\\([|*_#\[\]])", r"\1", cell).strip() for cell in plain]


def _goes_on(
    grid: Grid, piece: _Piece, page: int, between: list[str], has_pages: bool, is_last: bool
) -> bool:
    first, is_new_page = piece.rows[0], piece.page > page
    if len(first) != len(grid.rows[0]) or any(map(CAPTION.match, between)):
        return False
    if not has_pages:  # only we cut such a table in two
        return is_last and is_new_page and not between and first == grid.rows[0]
    if sum(map(len, between)) > MAX_BETWEEN:
        return False
    if first in grid.rows[:3]:
        return is_new_page
    known = [{_kind(row[n]) for row in grid.rows[1:][-50:]} - {""} for n in range(len(first))]
    fits = all(
        not cell or not kinds or _kind(cell) in kinds
        for cell, kinds in zip(first, known, strict=True)
    )
    if any(_kind(cell) == "figure" for cell in first):
        return fits and (is_new_page or is_last and len(between) < 2)
    return fits and is_new_page and is_last and not between


def _kind(cell: str) -> str:
    is_figure = values.number(cell) or values.date(cell, True) or values.date(cell, False)
    return "figure" if is_figure else "word" if cell.strip("-–—") else ""


def _extend(grid: Grid, piece: _Piece, has_pages: bool) -> None:
    repeated = 0
    for row, above in zip(piece.rows, grid.rows[:3], strict=False):
        if row != above or repeated and "figure" in map(_kind, row):
            break
        repeated += 1
    if not repeated and piece.rows[0] in grid.rows[1:3]:
        repeated = int("figure" not in map(_kind, piece.rows[0]))
    rows = piece.rows[repeated:]
    grid.rows += rows
    grid.pages += [piece.page] * len(rows) if has_pages else []
