"""A few short bullets as cards, with their figures brought out. For the house style only."""

import re
from typing import Any, NamedTuple

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import MSO_ANCHOR
from pptx.util import Pt

from mini_agent.writers import house_style, inks, layouts, table
from mini_agent.writers.text_sizes import LINE, SIZES, Box, Type

_DIGITS = r"\d+(?:,\d{3})*(?:\.\d+)?"
_UNIT = r"(?:%| ?[万亿]?元| ?[万亿]|(?:[kKMB]|bn| million| billion)\b)"
_AMOUNT = rf"[$¥￥€£]{_DIGITS}{_UNIT}?|{_DIGITS}{_UNIT}|\d+(?:,\d{{3}})+(?:\.\d+)?"
_COUNT = r"\d{1,3}(?= (?!Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|[年月日号]))"
FIGURE = re.compile(rf"(?<![0-9A-Za-z.,_-])([-+−]?(?:{_AMOUNT}))(?![0-9A-Za-z_]|[.,]\d)")
LEADING = re.compile(rf"([-+−]?(?:{_AMOUNT}|{_COUNT}))(?: |(?=[一-鿿]))(?![-–~]|to |[至到])(.+)")
TEXT = Type(22, sides=2 * house_style.PADDING, stretch=1.08)
LARGE_CHARACTER = 0.7  # a bold digit, in the widest font that may stand in for ours
MAX_COLUMNS, LEAST_FIGURE, LEAST_TEXT, HEADROOM = 4, 24, 18, 64


class Cards(NamedTuple):
    boxes: list[Box]
    size: float
    figure_size: float = 0  # if each bullet starts with a figure


def plan(bullets: list[str], area: Box) -> Cards | None:
    """None if they are better left as a list."""
    if len(bullets) > house_style.MAX_CARDS or not all(map(str.strip, bullets)):
        return None
    return _side_by_side(bullets, area) or _stacked(bullets, area)


def draw(page: Any, bullets: list[str], cards: Cards) -> None:
    shapes = layouts.placeholders(page, "obj")
    for shape, bullet, box in zip(shapes, bullets, cards.boxes, strict=False):
        layouts.place(shape, box)
        paragraph = shape.text_frame.paragraphs[0]
        if cards.figure_size and (lead := LEADING.fullmatch(bullet)):
            shape.fill.solid()
            shape.fill.fore_color.theme_color = MSO_THEME_COLOR.TEXT_2
            shape.text_frame.vertical_anchor = MSO_ANCHOR.TOP
            shape.text_frame.margin_top = Pt(HEADROOM)
            inks.add_runs(paragraph, lead[1], cards.figure_size, inks.themed("accent2"), bold=True)
            inks.add_runs(paragraph, "\n" + lead[2], cards.size, inks.themed("bg1"), bold=False)
        else:
            for index, part in enumerate(FIGURE.split(bullet)):
                if index % 2:
                    inks.add_runs(paragraph, part, cards.size, inks.themed("accent1"), bold=True)
                else:
                    inks.add_runs(paragraph, part, cards.size, inks.TEXT, bold=False)


def _side_by_side(bullets: list[str], area: Box) -> Cards | None:
    """For bullets that each start with a figure, which is then set large."""
    leads = [found for bullet in bullets if (found := LEADING.fullmatch(bullet))]
    if not len(leads) == len(bullets) <= MAX_COLUMNS:
        return None
    boxes = house_style.columns(len(bullets), area)
    most = (boxes[0].width - TEXT.sides) / max(_breadth(lead[1]) for lead in leads)
    figure_size = next((size for size in SIZES if size <= most), 0)
    figure_height = figure_size * LINE
    below = boxes[0]._replace(height=boxes[0].height - HEADROOM - figure_height)
    size = _common_size([lead[2] for lead in leads], below)
    return Cards(boxes, size, figure_size) if size and figure_size >= LEAST_FIGURE else None


def _stacked(bullets: list[str], area: Box) -> Cards | None:
    boxes = house_style.rows(len(bullets), area)
    size = _common_size(bullets, boxes[0])
    return Cards(boxes, size) if size and len(bullets) > 1 else None


def _breadth(figure: str) -> float:
    """Its width in font sizes."""
    narrow = sum(character in ",. " for character in figure)
    wide = table.width(figure) - len(figure)
    return (len(figure) - 0.45 * narrow + 0.5 * wide) * LARGE_CHARACTER


def _common_size(texts: list[str], box: Box) -> float:
    return min(TEXT.fit(text, box, LEAST_TEXT) or 0 for text in texts)
