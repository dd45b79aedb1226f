"""What each row of a sheet is: a header, a total, or one of the rows between them."""

import re
from functools import cached_property

from mini_agent.editing.sheets import boxes, reach
from mini_agent.editing.sheets.book import Page
from mini_agent.editing.sheets.boxes import Box, place_of
from mini_agent.readers import references
from mini_agent.readers.package import Node
from mini_agent.writers.table import TOTAL_LABEL, YEARS

ADDS_UP = re.compile(
    r"(?i)\b(?:SUM(?:IFS?|PRODUCT)?|SUBTOTAL|AGGREGATE|AVERAGE|COUNTA?|MEDIAN|MIN|MAX)\("
)


class Outline:
    """It is true until the sheet next changes."""

    def __init__(self, page: Page) -> None:
        self.page = page

    @cached_property
    def formulas(self) -> dict[tuple[int, int], str]:
        return {place_of(node.getparent().get("r")): text for node, text in self.page.formulas()}

    @cached_property
    def names(self) -> reach.Names:
        return reach.Names(self.page.book)

    @cached_property
    def tables(self) -> list[tuple[Box, Box]]:
        """Each Excel table, and its body."""
        return [(boxes.of(t.get("ref")), reach.body_of(t)) for t in self.page.linked("/table")]

    def filled(self, row: int, box: Box | None = None) -> dict[int, Node]:
        cells = {n: cell for n, cell in self.page.in_row(row).items() if len(cell)}
        return {n: cell for n, cell in cells.items() if not box or box.left <= n <= box.right}

    def repeats(self, row: int, column: int, other: int) -> bool:
        """Whether the other row has this cell's formula, as filling would give it."""
        text, theirs = self.formulas.get((row, column)), self.formulas.get((other, column))
        return bool(text and theirs) and references.filled(text or "", other - row, 0) == theirs

    def summed(self, row: int, column: int) -> list[Box]:
        """The ranges above it that this cell adds up. A running sum is not a total."""
        text = self.formulas.get((row, column), "")
        if not ADDS_UP.search(text):
            return []
        if self.repeats(row, column, row - 1) or self.repeats(row, column, row + 1):
            return []
        text = self.names.written_out(text, self.page.name, row, column)
        ranges = reach.ranges_in(text, self.page.book, self.page)
        above = [box for page, box in ranges if page is self.page and box.bottom < row]
        return above if any(box.left <= column <= box.right for box in above) else []

    def is_figure(self, row: int, column: int, cell: Node) -> bool:
        return (row, column) in self.formulas or isinstance(self.page.value(cell), float)

    def is_total(self, row: int, box: Box | None = None) -> bool:
        cells = self.filled(row, box)
        for whole, body in self.tables:
            if row > body.bottom and any(whole.holds(row, column) for column in cells):
                return True
        figures = [n for n, cell in cells.items() if self.is_figure(row, n, cell)]
        labels = (self.page.value(cells[n]) for n in cells if figures and n < figures[-1])
        if any(TOTAL_LABEL.fullmatch(str(label)) for label in labels):
            return True
        return any(self.summed(row, column) for column in cells)

    def is_header(self, row: int, box: Box | None = None) -> bool:
        """It is marked as one, or it begins a table and is unlike the row beneath."""
        page, cells, beneath = self.page, self.filled(row, box), self.filled(row + 1, box)
        marked = [whole for whole, body in self.tables if body.top > whole.top]
        marked += [boxes.of(each.get("ref")) for each in page.root.iterfind("{*}autoFilter[@ref]")]
        if any(each.top == row and each.holds(row, n) for each in marked for n in cells):
            return True
        if not cells or len(self.filled(row - 1, box)) >= min(len(cells), 2):
            return False
        if page.root.find(f"{{*}}sheetViews/*/{{*}}pane[@ySplit='{row + 1}']") is not None:
            return True
        shared = cells.keys() & beneath.keys()
        if all(isinstance(page.value(cell), str) for cell in cells.values()):
            below = [self.filled(each, box) for each in range(row + 1, row + 6)]
            for column in cells:
                texts = [isinstance(page.value(r[column]), str) for r in below if column in r]
                if texts.count(False) > texts.count(True):
                    return True
        is_plain_below = bool(shared) and not any(self._is_bold(beneath[n]) for n in shared)
        return is_plain_below and all(map(self._is_bold, cells.values()))

    def may_be_header(self, row: int, box: Box | None = None) -> bool:
        """It begins a table, and has only words and years."""
        values = list(map(self.page.value, self.filled(row, box).values()))
        is_first = len(self.filled(row - 1, box)) < min(len(values), 2)
        return is_first and all(isinstance(each, str) or each in YEARS for each in values)

    def _is_bold(self, cell: Node) -> bool:
        book = self.page.book
        font = f"*[local-name()='cellXfs']/*[{int(cell.get('s', 0)) + 1}]/@fontId + 1"
        test = f"*[local-name()='fonts']/*[number(/*/{font})]/*[local-name()='b']"
        marks = [b for root in book.package.linked(book.part, "/styles") for b in root.xpath(test)]
        return any(mark.get("val") not in ("0", "false") for mark in marks)

    def total_from(self, row: int) -> int | None:
        """The total that stands in this row, or after only a little blank space."""
        first = next((each for each in range(row, row + 3) if self.filled(each)), None)
        return first if first is not None and self.is_total(first) else None

    def foot(self, rows: range, box: Box | None = None) -> int | None:
        """Where the totals of these rows begin, or None if there are totals among the data."""
        totals = [row for row in rows if self.is_total(row, box)]
        if not totals:
            return rows.stop
        for row in range(totals[0] + 1, rows.stop):
            cells = self.filled(row, box)
            sums = [each for column in cells for each in self.summed(row, column)]
            if sums and all(each.top > totals[0] for each in sums):
                return None
            is_typed = len(cells) > 1 and not any((row, n) in self.formulas for n in cells)
            if is_typed and row > totals[-1]:
                return None
        return totals[0]

    def running(self, row: int) -> list[int]:
        """The columns in which this row builds on the one above, as a balance does."""
        found = []
        for column in self.filled(row):
            for token in references.TOKEN.finditer(self.formulas.get((row, column), "")):
                edges = references.parsed(token["area"] or "")[0]
                if token["sheet"] or edges != [references.Edge(row - 1, False)]:
                    continue
                is_filled = self.repeats(row, column, row - 1) or self.repeats(row, column, row + 1)
                is_own = boxes.of(token["area"]).left == column
                if is_filled or is_own and not self.is_total(row):
                    found.append(column)
        return found
