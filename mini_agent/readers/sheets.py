"""A spreadsheet as a grid of values, whatever file it came from, and that grid as Markdown."""

import datetime
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mini_agent.readers.document import PAGE_SIZE, Document, Page, table_line

HIDDEN = " (hidden)"
MAX_CELLS = 10_000_000  # from A1 to the last cell of a sheet that holds a value
# In a number format: [$€-407] or [$CHF], words in quotes, escaped letters, or a bare sign.
UNIT = re.compile(r'\[\$([^]-]*)[^]]*\]|"([^"]*)"|\\([^\W\d])|\\?([$€£¥￥₹₩])|\[[^]]*\]|[_*\\].')
Span = tuple[tuple[int, int], tuple[int, int]]  # first and last (row, column), counted from 0


@dataclass
class Grid:
    name: str  # "" for a CSV file
    rows: list[list[Any]]  # from A1, all of one length; an empty cell is ""
    merged: list[Span] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    separator: str = ""  # of a CSV file
    doubts: list[str] = field(default_factory=list)  # why rows may be missing: "has a ..."
    captions: list[str] = field(default_factory=list)  # text beside it, which may give its unit
    struck_rows: set[int] = field(default_factory=set)  # counted from 0
    hidden_rows: set[int] = field(default_factory=set)  # counted from 0
    hidden_columns: set[int] = field(default_factory=set)
    formulas: Callable[[], dict[tuple[int, int], str]] = dict  # a query has no use for them
    number_formats: Callable[[], dict[tuple[int, int], str]] = dict  # of cells that have one
    pages: list[int] = field(default_factory=list)  # of each row, if the table is in a document


class Percent(float):
    """A fraction that its sheet shows as a percentage."""

    places = 0


class Measured(float):
    """A number whose format gives it a currency or a unit."""

    unit = ""


class Unknown(str):
    """A cell with no value to use: an error such as #DIV/0!, or a formula never calculated."""


def formatted(value: Any, number_format: str) -> Any:
    """Keep the number formats that change a value's meaning: 30%, 120 €, and ids such as 007."""
    if type(value) not in (int, float):
        return value
    code, unit = _code_and_unit(number_format)
    if "%" in code:
        percent = Percent(value)
        percent.places = len(re.findall("[0#]", code.partition(".")[2]))
        return percent
    if re.fullmatch("00+", code) and value >= 0 and value == int(value):
        return f"{int(value):0{len(code)}}"
    if unit:
        value = Measured(value)
        value.unit = unit
    return value


@functools.cache
def _code_and_unit(number_format: str) -> tuple[str, str]:
    code = re.sub(r'"[^"]*"|\\.|\[[^\]]*\]', "", number_format).split(";")[0]
    unit = "".join(map("".join, UNIT.findall(number_format.split(";")[0]))).strip(" -()+")
    is_scaled = re.search(r"[0#],+(?![0#,])|!", code) or re.search(r"[万亿.]", unit.rstrip("."))
    # 1,500,000 shown as 1.5M is not 1,500,000 M.
    return code, "" if is_scaled or not re.search("[0#]", code) else unit.replace("%", "per cent")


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
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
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
        units = _units(grid)
        document.pages += _pages(grid, {place for place in units if len(units[place]) > 1})
        notes = grid.notes + hidden_notes(grid) + [f"It {cause}." for cause in grid.doubts]
        if plain := [f"{letters(n)} is in {min(units[n])}" for n in units if len(units[n]) == 1]:
            notes.append(f"By its number format, column {some(plain, 20)}.")
        if spans := [f"{address(*first)}:{address(*last)}" for first, last in grid.merged]:
            notes.append(f"Merged cells show their value once, at the top left: {some(spans)}.")
        document.notes += [f"Sheet {grid.name}: {note}" if grid.name else note for note in notes]
    return document


def hidden_notes(grid: Grid) -> list[str]:
    width = len(grid.rows[0]) if grid.rows else 0
    hidden = [f"column {letters(n)}" for n in sorted(grid.hidden_columns) if n < width]
    hidden += [f"row {n + 1}" for n in sorted(grid.hidden_rows) if n < len(grid.rows)]
    note = f"Hidden or filtered out in Excel, but included here: {some(hidden)}."
    return [note] if hidden else []


def _units(grid: Grid) -> dict[int, set[str]]:
    return {
        place: {cell.unit for cell in cells if type(cell) is Measured}
        for place, cells in enumerate(zip(*grid.rows, strict=True))
        if Measured in map(type, cells)
    }


def _pages(grid: Grid, mixed: set[int]) -> list[Page]:
    """Column letters and row numbers frame each page, so that any cell can be cited."""
    used = [place for place, cells in enumerate(zip(*grid.rows, strict=True)) if set(cells) != {""}]
    names = [letters(place) + (HIDDEN if place in grid.hidden_columns else "") for place in used]
    formulas = grid.formulas()

    def shown(row: int, place: int) -> str:
        cell = grid.rows[row][place]
        unit = f" {cell.unit}" if place in mixed and type(cell) is Measured else ""
        formula = formulas.get((row, place))
        return show(cell) + unit + (f" (={formula})" if formula else "")

    header = table_line(["row", *names]) + "\n|" + "---|" * (len(used) + 1)
    batches: list[dict[int, str]] = []
    size = PAGE_SIZE
    for number in range(1, len(grid.rows) + 1):
        cells = [shown(number - 1, place) for place in used]
        if "".join(cells).strip():
            mark = HIDDEN if number - 1 in grid.hidden_rows else ""
            line = table_line([f"{number}{mark}", *cells])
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
