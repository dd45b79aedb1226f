"""Long totals, worked out once. The library would add up SUM(B$2:B9) afresh in every row."""

import re
from collections import Counter

from mini_agent.editing.sheets import reach
from mini_agent.editing.sheets.book import Page
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.reach import Formula
from mini_agent.readers.references import AREA, SHEET

TOTAL = re.compile(
    r""""[^"]*"|'[^']*'|(?<![\w.])(?P<function>SUM|COUNTA?|AVERAGE|MAX|MIN)"""
    rf"\((?P<range>(?:(?:{SHEET})!)?(?:{AREA}))\)"
)
LONG = 50  # rows
SHEET_NAME = "Totals that formulas share"
Total = tuple[str, Page, Box]


class Totals:
    """The formulas of an extra sheet, in whose column A each total builds on a shorter one."""

    def __init__(self) -> None:
        self.rows: dict[Total, int] = {}

    def shared(self, formula: Formula) -> str:
        """The formula's text, with its long totals read from that sheet."""

        def replace(found: re.Match[str]) -> str:
            ranges = reach.ranges_in(found["range"] or "", formula.page.book, formula.page)
            if len(ranges) != 1 or ranges[0][1].height < LONG:
                return found[0]
            function, (page, box) = found["function"], ranges[0]
            if function == "AVERAGE":
                return f"({self._cell('SUM', page, box)}/{self._cell('COUNT', page, box)})"
            if function in ("MAX", "MIN"):
                self._cell("COUNT", page, box)
            return f"({self._cell(function, page, box)}+0)"  # a value, and not a reference

        return TOTAL.sub(replace, formula.text)

    def _cell(self, function: str, page: Page, box: Box) -> str:
        row = self.rows.setdefault((function, page, box), len(self.rows))
        return f"'{SHEET_NAME}'!A{row + 1}"

    def formulas(self) -> dict[int, str]:
        """Ranges with the same first row build on each other, or else those with the same last."""
        tops = Counter((f, page, box._replace(bottom=0)) for f, page, box in self.rows)
        texts, shorter = {}, dict[Total, Box]()
        for total in sorted(self.rows, key=lambda each: each[2].height):
            function, page, box = total
            family = function, page, box._replace(bottom=0)
            if tops[family] == 1:
                family = function, page, box._replace(top=-1)
            texts[self.rows[total]] = self._built_on(total, shorter.get(family))
            shorter[family] = box
        return texts

    def _built_on(self, total: Total, part: Box | None) -> str:
        function, page, box = total
        if part is None:
            return f"{function}({reach.quoted(page.name)}!{box})"
        if part.top == box.top:
            box = box._replace(top=part.bottom + 1)
        else:
            box = box._replace(bottom=part.top - 1)
        known, rest = self._cell(function, page, part), f"{reach.quoted(page.name)}!{box}"
        if function in ("MAX", "MIN"):  # of no numbers, these are 0
            count = self._cell("COUNT", page, part)
            return f"IF({count},{function}({known},{rest}),{known}+{function}({rest}))"
        if function == "SUM":
            return f"SUM({known},{rest})"
        return f"{known}+{function}({rest})"
