"""What a table means, whichever file it goes into: its columns, formats, totals and look."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from mini_agent.errors import UserError
from mini_agent.tables import display, headers
from mini_agent.tables.display import as_date
from mini_agent.writers import number_formats
from mini_agent.writers.content import Cell, Formula, Table

PALETTE = ["2F5D9B", "E08A2E", "3E9C8F", "B8504B", "7C68AE", "8A96A3"]
DARK, LIGHT, RULE, MUTED = "1F3A5F", "EAF0F8", "D0D7E2", "5F6B7A"
FONT, EAST_ASIAN_FONT = "Calibri", "Microsoft YaHei"

NOT_IN_XML = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
EXACT_DECIMALS, MAX_DECIMALS = 4, 10
YEARS = range(1900, 2101)
EXACT_BELOW = 1e15  # Excel keeps 15 digits
TOTAL_LABEL = re.compile(r"(?i)\s*((grand |sub)?total|[合总小]\s*计|[合總小]\s*計)[\s:：]*")
WRAP_WIDTH = 12  # text may be wrapped into a column as narrow as this
SLACK = 1.2  # for bold, and for a wider font on a machine that lacks ours

Kind = Literal["text", "date", "id", "rate", "level", "amount"]


@dataclass
class Column:
    name: str
    cells: list[Cell]
    kind: Kind
    format: str
    in_sum: bool | None = None  # whether the table names it; None if the table names none
    in_plot: bool | None = None

    @property
    def is_summed(self) -> bool:
        return self.kind == "amount" if self.in_sum is None else self.in_sum

    @property
    def numbers(self) -> list[float]:
        return [cell for cell in self.cells if isinstance(cell, float)]

    @property
    def numeric(self) -> bool:
        return self.kind in ("amount", "rate", "level")

    @property
    def has_formula(self) -> bool:
        return any(isinstance(cell, Formula) for cell in self.cells)


def columns_of(table: Table) -> list[Column]:
    if not table.rows or not table.rows[0]:
        raise UserError("The table has no rows. Give `rows`, the header first, or `sql`.")
    header, *body = table.rows
    for number, row in enumerate(body, 2):
        if len(row) != len(header):
            raise UserError(
                f"Row {number} has {len(row)} cells but the header has {len(header)}. "
                "Give every row one cell for each column, and null for an empty one."
            )
    formats = table.formats or [""] * len(header)
    if len(formats) != len(header):
        raise UserError(
            f"There are {len(formats)} formats for {len(header)} columns. "
            'Give one for each column; "" is automatic.'
        )
    for format in filter(None, formats):
        number_formats.check(format)
    columns = [
        _column(show(name), [row[index] for row in body], clean(formats[index]))
        for index, name in enumerate(header)
    ]
    usable = [column.name for column in columns[1:] if column.numbers or column.has_formula]
    if wrong := [name for name in [*(table.sum or []), *(table.plot or [])] if name not in usable]:
        raise UserError(f"`sum` and `plot` take columns of numbers: {usable}, and not {wrong}.")
    for column in columns:
        column.in_sum = column.name in table.sum if table.sum else None
        column.in_plot = column.name in table.plot if table.plot else None
    return columns


def account(table: Table) -> list[str]:
    """For the model: which columns were added up or drawn."""
    if not table.rows:
        return []
    notes = []
    columns = columns_of(table) if table.total or table.chart else []
    uses = {}
    if table.total:
        uses["Summed", "sum"] = [column for column in columns[1:] if column.is_summed]
    if table.chart:
        uses["Plotted", "plot"] = list(chart_series(columns, table.chart).values())
    for (verb, field), used in uses.items():
        names = [column.name for column in used]
        left = [each.name for each in columns[1:] if each.numbers and each.name not in names]
        advice = f" Left out: {', '.join(left)}. To choose, name the columns in `{field}`."
        notes.append(f"{verb}: {', '.join(names)}." + (advice if left else ""))
    return notes


def _column(name: str, cells: list[Cell], format: str) -> Column:
    column = Column(name, cells, "text", format)
    column.kind = _kind(column)
    if column.kind == "id" and max(column.numbers) >= EXACT_BELOW:
        raise UserError(f"The ids in {name!r} are too long to be exact numbers. Give them as text.")
    if not format and column.kind == "id":
        column.format = "0"
    elif not format and column.numeric:
        column.format = _automatic_format(column.numbers, column.has_formula)
    return column


def _kind(column: Column) -> Kind:
    numbers = column.numbers
    if column.format == "@":
        return "text"
    if not numbers and not column.has_formula:
        return "date" if any(map(as_date, column.cells)) else "text"
    if "%" in display.FORMAT_TOKEN.findall(column.format) or headers.RATE.search(column.name):
        return "rate"
    if numbers and "," not in column.format and all(n.is_integer() for n in numbers):
        years = headers.YEAR.search(column.name) and all(int(n) in YEARS for n in numbers)
        if years or headers.ID.search(column.name) or headers.ORDINAL.search(column.name):
            return "id"
    return "level" if headers.LEVEL.search(column.name) else "amount"


def _automatic_format(numbers: list[float], has_formula: bool) -> str:
    """Every decimal of typed figures; of quotients, two, or more if small ones need them."""
    exact = [Decimal(f"{round(n, MAX_DECIMALS):.15g}") for n in set(numbers)]
    decimals = max((len(f"{n:f}".partition(".")[2]) for n in exact), default=0)
    if decimals > EXACT_DECIMALS:
        decimals = min(decimals, max(2, *(2 - n.adjusted() for n in exact if n)))
    if has_formula:  # its result is unknown
        decimals = max(decimals, 2)
    return "#,##0." + "0" * decimals if decimals else "#,##0"


def date_format(date: datetime) -> str:
    return "yyyy-mm-dd hh:mm:ss" if date.hour or date.minute or date.second else "yyyy-mm-dd"


def show(cell: Cell, format: str = "") -> str:
    """A cell as text, for the places that hold neither number formats nor formulas."""
    if isinstance(cell, Formula):
        raise UserError(
            f"The formula {cell.formula!r} works only in a workbook, below the header. "
            "Give the value itself, or compute it with `sql`."
        )
    return display.plain_number(cell, format) if isinstance(cell, float) else clean(cell or "")


def total_row(columns: list[Column], label: str) -> list[Cell]:
    """The label, then the sum under each column of amounts and None under the others."""
    for cell in columns[0].cells:
        if isinstance(cell, str) and (cell == label or TOTAL_LABEL.fullmatch(cell)):
            raise UserError(
                f"The row {cell!r} is already a total, so `total` would count it twice. "
                "Leave out that row, or `total`."
            )
    if not any(column.is_summed for column in columns[1:]):
        raise UserError(
            "`total` needs a column of amounts after the first column, which holds its label. "
            "Give amounts as numbers, not text, name them in `sum`, or leave out `total`."
        )
    return [label, *(_sum(column) if column.is_summed else None for column in columns[1:])]


def _sum(column: Column) -> float:
    _refuse_numbers_in_text(column)
    return float(sum(Decimal(repr(number)) for number in column.numbers))  # 0.1 + 0.2 is 0.3


def _refuse_numbers_in_text(column: Column) -> None:
    """A total or a chart may skip "n/a", but skipping "1,200" would make it wrong."""
    for cell in column.cells:
        if isinstance(cell, str) and re.search(r"\d", cell):
            raise UserError(
                f"{cell!r} in column {column.name!r} is text, so it would not be counted. "
                'Give it as a number, or give the column the format "@" if it holds no amounts.'
            )


def chart_series(columns: list[Column], chart: str) -> dict[int, Column]:
    """The columns to draw, by position. Beside amounts, rates would lie flat on the axis."""
    numeric = {index: column for index, column in enumerate(columns) if index and column.numeric}
    series = {i: column for i, column in numeric.items() if column.kind == "amount"} or numeric
    series = {i: column for i, column in enumerate(columns) if i and column.in_plot} or series
    if not series:
        raise UserError("A chart needs labels in the first column and numbers (not text) after it.")
    for column in series.values():
        _refuse_numbers_in_text(column)
        if chart == "pie" and (len(series) > 1 or min(column.numbers, default=0) < 0):
            raise UserError(
                "A pie shows one column of numbers, none of them negative. "
                'Give one such column, or use the chart "column".'
            )
    return series


def axis_format(series: list[Column]) -> str:
    """Large amounts get round ticks, which need no decimals."""
    large = any(abs(number) >= 100 for column in series for number in column.numbers)
    return re.sub(r"0\.0+(?!0*,)", "0", series[0].format) if large else series[0].format


def text_rows(columns: list[Column], total: str | None) -> list[list[str]]:
    """The header, the rows and the total row, as they are shown on a slide or a page."""
    for column in columns:
        if column.kind == "date" and column.format.lower() not in ("", "general", "yyyy-mm-dd"):
            raise UserError(
                f"Here a date is text, so {column.name!r} cannot take the format "
                f"{column.format!r}. Give the dates as they should be shown."
            )
    rows = list(zip(*(column.cells for column in columns), strict=True))
    if total:
        rows.append(tuple(total_row(columns, total)))
    shown = [[show(cell, c.format) for cell, c in zip(row, columns, strict=True)] for row in rows]
    return [[column.name for column in columns], *shown]


def share_width(rows: list[list[str]], unbreakable: list[bool], room: float) -> list[float] | None:
    """Share `room` characters among the columns. None if a number would break across lines."""
    least, most = [], []
    for (name, *cells), whole in zip(zip(*rows, strict=True), unbreakable, strict=True):
        # A comma is half as wide as a digit, which counts in a table full of large amounts.
        widest = max((width(cell) - cell.count(",") / 2 for cell in cells), default=0)
        word = max(map(width, name.split()), default=1)
        unbroken = max(min(word, WRAP_WIDTH), widest if whole else min(widest, WRAP_WIDTH))
        least.append(unbroken * SLACK + 1)
        most.append(max(least[-1], widest, width(name)))
    if sum(least) > room:
        return None
    if sum(most) <= room:
        return [wanted + (room - sum(most)) / len(most) for wanted in most]
    share = (room - sum(least)) / (sum(most) - sum(least))
    return [low + (high - low) * share for low, high in zip(least, most, strict=True)]


def width(text: str) -> int:
    """The width of the longest line, a Chinese character counting as two."""
    return max(
        len(line) + sum(unicodedata.east_asian_width(character) in "WF" for character in line)
        for line in text.split("\n")
    )


def count_lines(text: str, room: float) -> int:
    """How many lines the text takes when wrapped at `room` characters."""
    lines = 0
    for line in text.split("\n"):
        lines, used = lines + 1, 0.0
        for word in re.findall(r"[!-~]+|.", line):  # Chinese may break anywhere
            if used and used + width(word) > room:
                lines, used = lines + 1, 0
            used += width(word)
            while used > room:
                lines, used = lines + 1, used - room
    return lines


def clean(text: str) -> str:
    """Text that XML can hold. A control character leaves a visible mark, not a gap."""
    return NOT_IN_XML.sub("\ufffd", re.sub(r"\r\n|[\r\v\f]", "\n", text))


def restyle(theme: bytes) -> bytes:
    """Put our colours and fonts in an Office theme, so that what the user adds matches too."""
    xml = theme.decode()
    for number, colour in enumerate(PALETTE, 1):
        xml = re.sub(rf'(<a:accent{number}>\s*<a:srgbClr val=")\w+', rf"\g<1>{colour}", xml)
    xml = re.sub(r'(<a:latin typeface=")[^"]*', rf"\1{FONT}", xml)
    xml = re.sub(r'((?:<a:ea|script="Hans") typeface=")[^"]*', rf"\1{EAST_ASIAN_FONT}", xml)
    return re.sub(r"(?s)<a:effectLst>.*?</a:effectLst>", "<a:effectLst/>", xml).encode()
