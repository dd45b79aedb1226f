"""How a file writes its numbers and dates, for a column that does not show it by itself."""

import re
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from itertools import islice

from mini_agent.readers.sheets import Grid
from mini_agent.tables import values

POINT, COMMA = "decimal_point", "decimal_comma"
ROWS = 2_000  # of each sheet
SLASHED = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d)\b")
DOTTED = re.compile(r"\d\d?\.\d\d?\.\d{4}\b")
WITH_COMMAS = {"EUR", "kr", "kr.", "zł", "Kč", "Ft", "Rp", "IDR", "VND", "₫", "R$", "BRL", "€"}


class Habits:
    def __init__(self, grids: list[Grid]) -> None:
        self.grids = grids
        self.separator = grids[0].separator if grids else ""

    @cached_property
    def _texts(self) -> set[str]:
        rows = (row for grid in self.grids for row in islice(grid.rows, ROWS))
        return {cell.strip() for row in rows for cell in row if type(cell) is str}

    @cached_property
    def _marks(self) -> list[str]:
        """Only an amount counts, since 1.2 may be a clause, and 1,2 a list."""
        amounts = (text for text in self._texts if re.search(r"[.,]\d\d\b|[.,]\d{3}[.,]", text))
        return _shown(filter(None, map(values.number, amounts)))

    def decimal_mark(
        self, plain: Iterable[str], parsed: Mapping[str, values.Number], unit: str
    ) -> list[str]:
        """The one that the column shows, or else the file does, or else that is usual. Or both."""
        own = _shown(parsed.values())
        if POINT not in own and any("." in text for text in plain):
            own.insert(0, POINT)
        unsure = [text for text, n in parsed.items() if len({n.point, n.comma} - {None}) == 2]
        if own or not unsure:
            return own or [POINT]
        if self._marks:
            return self._marks
        currencies = {unit, *(number.unit for number in parsed.values())}
        has_points = any("." in text for text in unsure)
        is_european = self.separator == ";" or any(map(DOTTED.match, self._texts))
        is_european |= has_points and bool(currencies & WITH_COMMAS)
        # Nobody measures to three decimals and always finds the third to be 0.
        is_european |= self.separator != "," and all(re.search(r"\.\d\d0", t) for t in unsure)
        return [POINT, COMMA] if is_european else [POINT]

    def date_order(self, day_first: Set[str], month_first: Set[str]) -> list[str]:
        """Given the column's texts that are dates each way."""
        if day_first > month_first:
            return ["day_first"]
        if month_first > day_first:
            return ["month_first"]
        if day_first == month_first and any(map(SLASHED.match, day_first)):
            pairs = [found.groups() for text in self._texts for found in SLASHED.finditer(text)]
            has_late = [
                any(12 < int(pair[n]) < 32 for pair in pairs if pair[2][2:]) for n in (0, 1)
            ]
            if has_late[0] != has_late[1]:
                return ["day_first" if has_late[0] else "month_first"]
        return ["day_first", "month_first"]


def _shown(numbers: Iterable[values.Number]) -> list[str]:
    marks = {POINT if n.comma is None else COMMA if n.point is None else "" for n in numbers}
    return [mark for mark in (POINT, COMMA) if mark in marks]
