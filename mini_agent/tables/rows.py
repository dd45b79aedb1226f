"""What a row looks like: how full it is, and whether it holds words or amounts."""

import re
from typing import Any

from mini_agent.readers.sheets import Unknown, show
from mini_agent.tables import values
from mini_agent.tables.columns import MISSING

Row = tuple[int, list[Any]]  # a row's number in the sheet, and its cells


def is_filled(cell: Any) -> bool:
    return cell != "" and not (type(cell) is str and cell.isspace())


def is_word(cell: Any) -> bool:
    if type(cell) is not str or not (text := cell.strip()) or text.lower() in MISSING:
        return False
    return not (values.number(text) or values.date(text, True) or values.date(text, False))


def is_amount(cell: Any) -> bool:
    """A number that could not be a column's name, as a year could."""
    if isinstance(cell, str) and not isinstance(cell, Unknown):
        found = values.number(cell)
        cell = found and (found.comma if found.point is None else found.point)
    return isinstance(cell, float | int) and not (1900 <= cell <= 2100 and cell == int(cell))


def is_year(cell: Any) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", show(cell).strip()))


def breadth(cells: list[Any]) -> int:
    """How many cells are filled. A title that is merged across the table counts once."""
    filled = list(filter(is_filled, cells))
    return 1 if len(set(filled)) == 1 and type(filled[0]) is str else len(filled)


def numeric_columns(rows: list[Row]) -> list[int]:
    columns = zip(*(cells for _, cells in rows[:6]), strict=True)
    return [place for place, cells in enumerate(columns) if any(map(is_amount, cells))]
