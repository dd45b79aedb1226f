"""What a file leaves open, and the ways to read it. A query takes a way by naming it: `x__WAY`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from mini_agent.tables import values

# Each ends the name of a column...
WAYS = {
    "decimal_point": "1,234 is over a thousand, and 1.234 is not",
    "decimal_comma": "1.234 is over a thousand, and 1,234 is not",
    "known_only": "those cells are left out",
    "all_amounts": "the amount inside each counts",
    "as_text": "they are labels",
    "as_number": "they are numbers",
    "cr_negative": "CR is negative",
    "dr_negative": "DR is negative",
    "any_unit": "the units make no difference",
    "as_percent": "a plain 15 is 15%",
    "converted": "every scale is multiplied out",
    "as_printed": "the numbers stay as they are printed",
    "renamed": "that is the same column under another name",
    "day_first": "the day comes first",
    "month_first": "the month comes first",
    "as_stored": "the dates are right",
    "swapped": "day and month are swapped back",
    "as_spelt": "they are different things",
    "merged": "they are one",
    "as_blank": "they are really empty",
    "filled_down": "each repeats the cell above",
    "as_read": "it is right as it was read",
}
# ...or of a table.
ROW_WAYS = {"all_rows": "it is right as it was read", "sure_rows": "those rows are left out"}
RAW, UNIT = "raw", "unit"  # two more endings: a cell's own text, and its unit


@dataclass
class Doubt:
    """With one way it only says how to read cells that keep their text, and refuses nothing."""

    cause: str
    ways: list[str]
    column: str = ""  # with none, it is about the table's rows
    rows: list[int] = field(default_factory=list)  # with none, all of them
    is_unknown: bool = False  # no way need be right: the cells could hold anything
    is_firm: bool = False  # no trial could show that a result is free of it
    is_local: bool = False  # it would not show in a copy of the cells
    are_labels: bool = False  # it matters only to calculating and ranking
    units: list[str] = field(default_factory=list)  # a result must keep to one of these
    units_in: str = ""  # the column that says which
    unless: list[str] = field(default_factory=list)  # a query that names one of these has chosen


def read(cell: Any, kind: str, ways: Collection[str]) -> Any:
    """The number or date that a cell is, if it is read in these ways."""
    if cell is None or "as_text" in ways:
        return cell
    if kind == "date":
        return _date(cell, ways)
    if not isinstance(cell, str):
        return cell / 100 if "as_percent" in ways else cell
    found = values.number(cell)
    if not found and "all_amounts" in ways:
        found = values.number_inside(cell)
    if not found:
        return None
    uses_comma = found.point is None or "decimal_comma" in ways and found.comma is not None
    value = (found.comma if uses_comma else found.point) or 0.0
    if "as_percent" in ways and found.unit != "%":
        return value / 100
    return -value if found.side and "cr_negative" in ways else value


def _date(cell: Any, ways: Collection[str]) -> str | None:
    if not isinstance(cell, str):
        return values.date_of_number(cell)
    day_first = "month_first" not in ways
    iso = values.date(cell, day_first) or values.date(cell, not day_first)
    if iso == cell and "swapped" in ways:
        return f"{cell[:4]}-{cell[8:10]}-{cell[5:7]}{cell[10:]}"
    return iso
