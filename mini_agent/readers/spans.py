"""The cells of a ruled table that span several rows."""

from collections.abc import Iterator
from itertools import pairwise

from mini_agent.readers.boxes import SNAP, Box, contains, group_lines, is_figure, merge, union

# Distances in ems.
LEADING = 0.6  # the most between two lines of one cell
TIGHT = 0.25  # lines as close as this are not rows
PADDING = 1.2  # the most between a cell's text and the edge that it is set against


def tall_cells(
    words: list[Box], walls: list[Box], floors: list[Box], ys: list[float], frame: Box
) -> Iterator[tuple[float, list[int], list[Box]]]:
    """Each one's left wall, the bands between `ys` that it spans (from 1), and its words."""
    for area, bands in _open_areas(walls, floors, ys, frame):
        inside = [word for word in words if contains(area, word)]
        if inside and _is_one_cell(inside, area, len(bands)):
            words = [word for word in words if word not in inside]
            yield area.left, bands, inside


def _open_areas(
    walls: list[Box], floors: list[Box], ys: list[float], frame: Box
) -> list[tuple[Box, list[int]]]:
    """Where a floor divides the cells alongside, and stops short of this one."""
    areas: list[tuple[Box, list[int]]] = []
    above: list[int] = []  # the areas that reach the band before
    for band, (top, bottom) in enumerate(pairwise(ys), 1):
        if bottom - top <= SNAP:
            continue
        sides = [wall.x for wall in walls if wall.top < (top + bottom) / 2 < wall.bottom]
        edges = pairwise(sorted([frame.left, *sides, frame.right]))
        cells = [Box(left, top, right, bottom) for left, right in edges if right - left > SNAP]
        level = [floor for floor in floors if abs(floor.y - top) <= SNAP]
        unfloored = [c for c in cells if not any(f.left < c.x < f.right for f in level)]
        if len(unfloored) > len(cells) * 2 / 3:  # only a line under a sum
            unfloored = []
        here = []
        for cell in cells:
            n = next((n for n in above if cell in unfloored and _is_over(areas[n][0], cell)), None)
            if n is None:
                n = len(areas)
                areas.append((cell, [band]))
            else:
                areas[n] = areas[n][0]._replace(bottom=bottom), [*areas[n][1], band]
            here.append(n)
        above = here
    return [(area, bands) for area, bands in areas if len(bands) > 1]


def _is_over(a: Box, b: Box) -> bool:
    return abs(a.left - b.left) < SNAP and abs(a.right - b.right) < SNAP


def _is_one_cell(words: list[Box], area: Box, rows: int) -> bool:
    """One passage at the top, middle or foot. Otherwise each row has its own entry there."""
    lines = [merge(line) for line in group_lines(words)]
    em, text = lines[0].height, union(lines)
    limit = TIGHT if len(lines) >= rows else LEADING
    if any(below.top - above.bottom > limit * em for above, below in pairwise(lines)):
        return False
    if len(lines) > 1 and any(map(is_figure, lines)):
        return False
    offsets = text.top - area.top, abs(text.y - area.y), area.bottom - text.bottom
    return min(offsets) < PADDING * em
