"""The rows of a mail merge: a query's values, each as its source shows it.

SQL keeps only the value. So each is looked up again, in the column that it was selected from.
"""

import datetime
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.readers.document import Document
from mini_agent.readers.sheets import Measured, Percent, show
from mini_agent.tables import display, headers, sources, terms
from mini_agent.tables.habits import Habits
from mini_agent.tables.layout import find_tables
from mini_agent.tables.markdown_tables import grids_in
from mini_agent.tables.stored import key
from mini_agent.writers import table

BARE = re.compile(r"-?(0|[1-9]\d*)(\.\d\d?)?")  # as a program writes a number, with no format
MONEY = re.compile(
    r"(?i)amount|total|price|cost|fee|salary|pay|owe|due|debt|balance|bonus|rent|sum|betrag"
    r"|[额款费价薪]|工资|奖金"
)
POSTCODE = re.compile(r"(?i)plz|postal|postleitzahl")
ENDLESS = 14  # digits, from which a number is a quotient that was cut off


class Shown(str):
    """A value's text. A field's own format, or a condition, needs the value behind it."""

    value: Any

    @classmethod
    def of(cls, value: Any, text: str) -> Self:
        shown = cls(text)
        shown.value = value
        return shown


def records(
    files: Mapping[str, bytes | Document], sql: str, rows: list[list[Any]]
) -> list[dict[str, str]]:
    header, *body = rows
    aliases = _aliases(sql)
    names = [key(aliases.get(name.lower(), name)) for name in header]
    # In the source's columns of each name: each value's texts, with a row that has each.
    origins: dict[str, dict[Any, list[tuple[str, tuple[Any, ...]]]]] = {name: {} for name in names}
    wanted = {cell for row in body for cell in row}
    for name, value, text, others in _cells(files, set(origins)):
        found = origins[name].setdefault(value, [])
        if value in wanted:
            found.append((text, others))
    made: list[dict[str, str]] = [{} for _ in body]
    for place, name in enumerate(header):
        origin, cells = origins[names[place]], {row[place] for row in body} - {None}
        if not cells <= origin.keys():  # it was calculated, though it has a column's name
            origin = {cell: origin[cell] for cell in cells & origin.keys()}
        code = _usual_format(name, [float(n) for n in {*origin, *cells} if type(n) in (int, float)])
        for record, row in zip(made, body, strict=True):
            found = origin.get(value := row[place], [("", ())])
            text, _ = max(found, key=lambda each: len(set(row) & set(each[1])))
            record[name] = Shown.of(value, table.clean(text or _unformatted(value, code)))
    return made


def _aliases(sql: str) -> dict[str, str]:
    """Of each column that is only renamed, as in `amount AS owed`, the name in its table."""
    found: dict[str, str] = {}
    for term in reversed(terms.parse(sql)):  # a subquery's come first
        alias = term.beside(2) if term.beside(1).word == "as" else term.beside(1)
        is_whole = term.beside(-1).word in ("select", "distinct", ",")
        if (
            term.name
            and term.clause == "select"
            and is_whole
            and (alias.name or alias.word[:1] == "'")
        ):
            name = sources.split(term.name)[0]
            found[sources.table_name(alias)] = found.get(name, name)
    return found


def _cells(
    files: Mapping[str, bytes | Document], names: set[str]
) -> Iterator[tuple[str, Any, str, tuple[Any, ...]]]:
    """In the columns of these names: the name, a cell's value, its text, and its row's values."""
    for path, file in files.items():
        grids = formats.grids(path, file) if isinstance(file, bytes) else grids_in(file)
        habits = Habits(grids)
        for grid in grids:
            codes = grid.number_formats()
            for found in find_tables(grid, habits):
                rows = list(zip(*(each.cells for each in found.columns.values()), strict=True))
                for index, name in enumerate(found.columns):
                    if key(name) not in names or (place := found.places.get(name)) is None:
                        continue
                    for number, row in zip(found.rows, rows, strict=True):
                        cell, code = grid.rows[number - 1][place], codes.get((number - 1, place))
                        yield key(name), row[index], _as_shown(cell, code or ""), row


def _as_shown(cell: Any, code: str) -> str:
    """Nothing, if it has no format of its own."""
    if isinstance(cell, str):
        return "" if BARE.fullmatch(cell.strip()) else cell.strip()
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell)
    with suppress(UserError):  # a format that only Excel can show, such as a fraction
        if isinstance(cell, datetime.date):
            return display.excel_date(datetime.datetime.fromisoformat(cell.isoformat()), code)
        if type(cell) in (int, float, Percent, Measured) and code.lower() not in ("", "general"):
            return display.excel_number(float(cell), code)
    if isinstance(cell, Measured):
        return f"{_unformatted(cell, '#,##0.00')} {cell.unit}"
    return show(cell) if isinstance(cell, Percent | datetime.timedelta) else ""


def _usual_format(name: str, numbers: list[float]) -> str:
    """For a column's numbers that have none. Nothing, if they are to be printed as stored."""
    if not numbers or headers.SURE_ID.search(name):
        return ""
    is_money, sizes = MONEY.search(name), [abs(number) for number in numbers]
    if any(_decimals(n) > 2 and not _is_endless(n) for n in numbers):
        return "#,##0.00" if is_money or max(sizes) >= 1000 else ""
    if any(map(_decimals, numbers)):
        return "#,##0.00"
    # Whole numbers may be codes, and a comma harms a code more than its lack harms an amount.
    if headers.is_id(name) or POSTCODE.search(name):
        return ""
    if is_money or min(numbers) < 0:
        return "#,##0"
    if all(int(n) in table.YEARS for n in numbers):
        return ""
    are_round = all(n % 100 == 0 for n in numbers)
    are_of_one_length = len({len(str(int(n))) for n in numbers}) == 1
    are_a_series = max(sizes) - min(sizes) < 10 * len(sizes)
    return "#,##0" if are_round or not (are_of_one_length or are_a_series) else ""


def _decimals(number: float) -> int:
    return len(table.show(round(number, 10)).partition(".")[2])


def _is_endless(number: float) -> bool:
    return abs(number) >= 1 and _decimals(number) > 2 and len(f"{abs(number):.15g}") > ENDLESS


def _unformatted(value: Any, code: str) -> str:
    if not isinstance(value, float | int):
        return show(value)
    if not code or _decimals(float(value)) > 2 and not _is_endless(value):
        return str(value) if isinstance(value, int) else table.show(value)
    return table.show(float(value), code)
