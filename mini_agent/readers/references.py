"""The cell references in an Excel formula."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mini_agent.readers.sheets import letters

LIMITS = (1_048_576, 16_384)  # rows and columns
CELL = r"\$?[A-Za-z]{1,3}\$?\d{1,7}"
AREA = rf"{CELL}(?::{CELL})?|\$?[A-Za-z]{{1,3}}:\$?[A-Za-z]{{1,3}}|\$?\d+:\$?\d+"
SHEET = r"'(?:[^']|'')+'|(?:\[\d+\])?[\w.]+(?::[\w.]+)?"
# Text and a table's [columns] are matched too, so that nothing in them is taken for a reference.
TOKEN = re.compile(
    rf'"(?:[^"]|"")*"|(?<![\w.$])(?:(?P<sheet>{SHEET})!)?(?P<area>{AREA})(?![\w.(\[!])'
    r"|'(?:[^']|'')*'|\[(?:'.|[^]\[']|\[(?:'.|[^]'])*\])*\]"
)


class Edge(NamedTuple):
    place: int  # counted from 0
    is_fixed: bool  # it has a $


# The first and last row, then the first and last column. A:A has no rows, and A1 only firsts.
Area = tuple[list[Edge], list[Edge]]


def column_number(name: str) -> int:
    number = 0
    for letter in name.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def parsed(area: str) -> Area:
    rows = [Edge(int(n) - 1, bool(mark)) for mark, n in re.findall(r"(\$?)(\d+)", area)]
    names = re.findall(r"(\$?)([A-Za-z]+)", area)
    return rows, [Edge(column_number(name), bool(mark)) for mark, name in names]


def is_on_sheet(area: Area) -> bool:
    pairs = zip(area, LIMITS, strict=True)
    return all(0 <= edge.place < limit for edges, limit in pairs for edge in edges)


def written(area: Area | None) -> str:
    if area is None or not is_on_sheet(area):
        return "#REF!"
    rows = [f"{'$' if edge.is_fixed else ''}{edge.place + 1}" for edge in area[0]]
    columns = [("$" if edge.is_fixed else "") + letters(edge.place) for edge in area[1]]
    return ":".join(map(str.__add__, columns, rows) if rows and columns else rows or columns)


def sheet_name(token: re.Match[str]) -> str:
    """The sheet that a reference names, or "" if it is the formula's own."""
    name = token["sheet"] or ""
    return name[1:-1].replace("''", "'") if name.startswith("'") else name


def changed(formula: str, change: Callable[[str, Area], Area | None]) -> str:
    """`change(sheet, area)` gives each reference's new area, or None if its cells are gone."""

    def replace(token: re.Match[str]) -> str:
        if not token["area"] or not is_on_sheet(old := parsed(token["area"])):  # it is a name
            return token[0]
        new = change(sheet_name(token), old)
        return token[0] if new == old else token[0].removesuffix(token["area"]) + written(new)

    return TOKEN.sub(replace, formula)


def filled(formula: str, down: int, across: int) -> str:
    """The formula as Excel would copy it that far."""

    def moved(edges: list[Edge], by: int) -> list[Edge]:
        return [edge if edge.is_fixed else Edge(edge.place + by, False) for edge in edges]

    return changed(formula, lambda _, area: (moved(area[0], down), moved(area[1], across)))
