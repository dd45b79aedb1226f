"""A table on a slide: its measures and its look. All lengths are in points."""

from typing import Any, NamedTuple

from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Pt

from mini_agent.errors import UserError
from mini_agent.writers import inks, table
from mini_agent.writers.table import Column
from mini_agent.writers.text_sizes import CHARACTER, ENDS, SIDES, Box, Type

SIZES, LONG_TABLE_SIZE, ROOMY_ROW = (20, 18, 16, 14, 12, 10), 12, 60
NO_STYLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
ACCENT = inks.themed("accent1")
FAINT = '<a:schemeClr val="accent1"><a:alpha val="{}000"/></a:schemeClr>'


class Look(NamedTuple):
    style: str | None  # the template's own table style, which then does all the colouring
    ink: str
    header_ink: str


class Grid:
    """The rows as text, measured for a box. They may be drawn over several slides."""

    def __init__(self, columns: list[Column], total: str | None, box: Box) -> None:
        self.columns, self.has_total = columns, bool(total)
        self.rows = table.text_rows(columns, total)
        self.size, self.widths, self.heights = self._measure(box)

    def _measure(self, box: Box) -> tuple[int, list[float], list[float]]:
        whole = [column.kind != "text" for column in self.columns]
        for size in SIZES:
            room = (box.width - SIDES * len(whole)) / (size * CHARACTER)
            if shares := table.share_width(self.rows, whole, room):
                widths = [share * size * CHARACTER + SIDES for share in shares]
                height, sizes = Type(size).height, [size] * len(whole)
                heights = [max(map(height, row, widths, sizes)) + ENDS for row in self.rows]
                if sum(heights) <= box.height or size <= LONG_TABLE_SIZE:
                    return size, widths, heights
        raise UserError(
            f"These {len(whole)} columns are too wide to read on a slide. "
            "Split them over two slides, shorten the numbers, or swap rows and columns."
        )

    def draw(self, page: Any, shown: list[int], box: Box, look: Look) -> None:
        spare = max(0, box.height - sum(self.heights)) / len(self.heights)
        last = len(self.rows) - 1 if self.has_total else None
        grid = page.shapes.add_table(len(shown), len(self.columns), *map(Pt, box)).table
        grid._tbl.tblPr[0].text = look.style or NO_STYLE
        grid.last_row = last in shown
        for column, width in zip(grid.columns, self.widths, strict=True):
            column.width = Pt(width)
        for line, index in zip(grid.rows, shown, strict=True):
            height = self.heights[index]
            line.height = Pt(max(height, min(height + spare, ROOMY_ROW)))
            for cell, text, column in zip(line.cells, self.rows[index], self.columns, strict=True):
                cell.vertical_anchor = MSO_ANCHOR.MIDDLE
                paragraph = cell.text_frame.paragraphs[0]
                is_right = column.numeric and column is not self.columns[0]
                paragraph.alignment = PP_ALIGN.RIGHT if is_right else PP_ALIGN.LEFT
                if look.style:
                    inks.add_runs(paragraph, text, self.size)
                else:
                    ink = look.ink if index else look.header_ink
                    inks.add_runs(paragraph, text, self.size, ink, bold=index in (0, last))
                    _paint(cell, is_header=index == 0, is_total=index == last)
                if not text:  # an empty cell would keep the default size, and stretch its row
                    paragraph._p.get_or_add_endParaRPr().sz = Pt(self.size).centipoints


def _paint(cell: Any, is_header: bool, is_total: bool) -> None:
    properties = cell._tc.get_or_add_tcPr()
    for side in "LRTB":
        properties.append(edge := inks.element(f"a:ln{side}", w="9525"))
        edge.append(inks.fill(FAINT.format(35) if side in "TB" else None))
    properties.append(inks.fill(ACCENT if is_header else FAINT.format(12) if is_total else None))
