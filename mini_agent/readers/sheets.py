"""A spreadsheet as a grid of values, whatever file it came from, and that grid as Markdown."""

import datetime
import re
from dataclasses import dataclass, field
from typing import Any

from mini_agent.readers.document import PAGE_SIZE, Document, Page, table_line

MAX_CELLS = 10_000_000  # from A1 to the last cell of a sheet that holds a value
Span = tuple[tuple[int, int], tuple[int, int]]  # first and last (row, column), counted from 0


@dataclass
class Grid:
    name: str  # "" for a CSV file
    rows: list[list[Any]]  # from A1, all of one length; an empty cell is ""
    merged: list[Span] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    decimal_comma: bool = False  # how to read "1,234" when nothing else tells


class Percent(float):
    """A fraction that its sheet shows as a percentage."""

    places = 0


class Unknown(str):
    """A cell with no value to use: an error such as #DIV/0!, or a formula never calculated."""


def formatted(value: Any, number_format: str) -> Any:
    """Keep the two number formats that change a value's meaning: 30%, and ids such as 007."""
    if type(value) not in (int, float):
        return value
    code = re.sub(r'"[^"]*"|\\.|\[[^\]]*\]', "", number_format).split(";")[0]
    if "%" in code:
        percent = Percent(value)
        percent.places = len(re.findall("[0#]", code.partition(".")[2]))
        return percent
    if re.fullmatch("00+", code) and value >= 0 and value == int(value):
        return f"{int(value):0{len(code)}}"
    return value


def show(value: Any) -> str:
    if isinstance(value, Percent):
        # As Excel shows it, and again more exactly where that would hide a fraction of a percent.
        shown, exact = f"{value * (1 + 1e-12):.{value.places}%}", round(value * 100, 2)
        return shown if value.places or exact.is_integer() else f"{shown} ({exact:g}%)"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel's own precision: 0.1 + 0.2 shows as 0.3
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value)


def letters(column: int) -> str:
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def address(row: int, column: int) -> str:
    return f"{letters(column)}{row + 1}"


def some(items: list[str], most: int = 8) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def to_document(grids: list[Grid]) -> Document:
    document = Document([])
    for grid in grids:
        document.pages += _pages(grid)
        notes = list(grid.notes)
        if spans := [f"{address(*first)}:{address(*last)}" for first, last in grid.merged]:
            notes.append(f"Merged cells show their value once, at the top left: {some(spans)}.")
        document.notes += [f"Sheet {grid.name}: {note}" if grid.name else note for note in notes]
    return document


def _pages(grid: Grid) -> list[Page]:
    """Column letters and row numbers frame each page, so that any cell can be cited."""
    used = [place for place, cells in enumerate(zip(*grid.rows, strict=True)) if set(cells) != {""}]
    header = table_line(["row", *map(letters, used)]) + "\n|" + "---|" * (len(used) + 1)
    batches: list[dict[int, str]] = []
    size = PAGE_SIZE
    for number, row in enumerate(grid.rows, 1):
        cells = [show(row[place]) for place in used]
        if "".join(cells).strip():
            line = table_line([str(number), *cells])
            if (size := size + len(line)) > PAGE_SIZE:
                batches.append({})
                size = len(line)
            batches[-1][number] = line
    where = f"Sheet {grid.name}, rows" if grid.name else "Rows"
    pages = [
        Page(f"{where} {min(batch)}-{max(batch)}", "\n".join([header, *batch.values()]))
        for batch in batches
    ]
    return pages or [Page(f"Sheet {grid.name}", "(This sheet has no values.)")]
