"""Paragraphs and tables that flow from page to page."""

import re
from typing import Any, NamedTuple

from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, LongTable, Paragraph

from mini_agent.writers.fonts import Lettering

BODY, SMALL = 10.5, 8.5  # points
PADDING = 4
MAX_COLUMNS = 14  # side by side; the rest follow in a table of their own
UNSPACED = re.compile(r"[\u2e80-\u9fff\uff00-\uffef]")
NUMBER = re.compile(r"[-+−(]?[$€£¥￥]?\d[\d,. ]*[%)]?")
LINES = [
    ("GRID", (0, 0), (-1, -1), 0.4, "#B0B7BF"),
    ("BACKGROUND", (0, 0), (-1, 0), "#E8EDF3"),
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("LEFTPADDING", (0, 0), (-1, -1), PADDING),
    ("RIGHTPADDING", (0, 0), (-1, -1), PADDING),
]


class Text(NamedTuple):
    plain: str
    markup: str


def paragraph(text: Text, size: float = BODY, bullet: str | None = None, **style: Any) -> Flowable:
    wrap = "CJK" if UNSPACED.search(text.plain) else None
    look = ParagraphStyle("", fontSize=size, leading=size * 1.4, wordWrap=wrap, **style)
    return Paragraph(text.markup or "&nbsp;", look, bulletText=bullet)


def tables(rows: list[list[Text]], room: float, lettering: Lettering) -> list[Flowable]:
    """The first row is the header. A wide table comes in bands, each with the first column."""
    starts = range(1, max(len(rows[0]), 2), MAX_COLUMNS - 1)
    bands = ([[row[0], *row[n : n + MAX_COLUMNS - 1]] for row in rows] for n in starts)
    return [_table(band, room, lettering) for band in bands]


def _table(rows: list[list[Text]], room: float, lettering: Lettering) -> Flowable:
    wanted = [
        max(lettering.width(cell.plain[:200], SMALL, is_bold=True) for cell in column)
        for column in zip(*rows, strict=True)
    ]
    widths = _shared([width + 2 * PADDING + 2 for width in wanted], room)
    cells = [
        [paragraph(cell, SMALL, alignment=2 if NUMBER.fullmatch(cell.plain) else 0) for cell in row]
        for row in rows
    ]
    heights = [
        max(cell.wrap(width - 2 * PADDING, 0)[1] for cell, width in zip(row, widths, strict=True))
        for row in cells
    ]
    return LongTable(
        cells,
        widths,
        style=LINES,
        repeatRows=int(heights[0] < 150),
        splitInRow=int(max(heights) > 300),  # such a row may not fit on any page
        hAlign="LEFT",
        spaceAfter=10,
    )


def _shared(wanted: list[float], room: float) -> list[float]:
    """Narrow columns get what they want, and the others share what is left."""
    widths = list(wanted)
    for done, place in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[place] = min(wanted[place], room / (len(wanted) - done))
        room -= widths[place]
    return widths
