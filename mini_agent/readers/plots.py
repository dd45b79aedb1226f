"""Charts drawn on a page. Their labels may line up as a table's cells do, and are no table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from mini_agent.readers.boxes import SNAP, Box, Line, is_figure, overlap, union
from mini_agent.readers.grids import find_grids

SIZE = 8  # points that a bar or a slanting stroke goes both across and down
REACH = 20  # points from a chart's drawing to its labels
YEAR = re.compile(r"(19|20)\d\d")


def find(sides: Iterable[Box], shapes: Iterable[Box], rules: list[Box]) -> list[Box]:
    """Where the charts are. Lines and wedges have slanting sides. Bars are as thick as each other
    and start level, but end in three places or more."""
    level: dict[tuple[str, int, int], dict[int, Box]] = defaultdict(dict)
    for box in filter(_is_large, shapes):
        width = box.right - box.left
        level["upright", round(box.bottom), round(width)][round(box.height)] = box
        level["lying", round(box.left), round(box.height)][round(width)] = box
    marks = {bar for lengths in level.values() if len(lengths) > 2 for bar in lengths.values()}
    marks.update(filter(_is_large, sides))
    groups = find_grids([*rules, *marks]) if marks else []
    return [union(group) for group in groups if len(marks.intersection(group)) > 2]


def without_labels(table: list[Line], charts: Sequence[Box]) -> list[Line]:
    """A table may have bars in it, or a chart under it. Then it has a header, and even rows."""
    inside = [any(_is_near(chart, union(line)) for chart in charts) for line in table]
    if not any(inside):
        return table
    if any(is_figure(box) and not YEAR.fullmatch(box.text) for box in table[0]):
        return table[: inside.index(True)]
    steps = [below[0].y - above[0].y for above, below in pairwise(table)]
    for count, (step, line) in enumerate(zip(steps, table[1:], strict=True), 1):
        if any(inside[count:]) and (len(line) < 2 or step > steps[0] * 1.5 + SNAP):
            return table[:count] if count > 1 else []
    return table


def _is_large(box: Box) -> bool:
    return min(box.height, box.right - box.left) > SIZE


def _is_near(chart: Box, line: Box) -> bool:
    return overlap(chart, line) > -REACH and chart.top - REACH < line.y < chart.bottom + REACH
