"""A page's own header and footer. Their parts stand apart like cells, but are no table's."""

from itertools import pairwise
from statistics import median

from mini_agent.readers.boxes import SNAP, Box, Line, group_lines, is_figure, join_phrases, union
from mini_agent.readers.seams import ALIGNED

MARGIN = 64  # points from the edge of the page
SMALLER = 0.92  # than the text beside it
SAMPLE = 5  # lines, of which the others show what the body is like


def parted(words: list[Box], page: Box) -> tuple[Line, list[Box], Line]:
    """The header, the body and the footer."""
    if len(lines := group_lines(words)) < 4:
        return [], words, []
    is_high = union(lines[0]).top < page.top + MARGIN
    is_low = union(lines[-1]).bottom > page.bottom - MARGIN
    head = lines[0] if is_high and _stands_alone(lines[:-1][:SAMPLE], page) else []
    foot = lines[-1] if is_low and _stands_alone(lines[:0:-1][:SAMPLE], page) else []
    taken = {*head, *foot}
    return head, [word for word in words if word not in taken], foot


def _stands_alone(lines: list[Line], page: Box) -> bool:
    """The first line: in small print, or set apart and laid out on the page and not in columns."""
    parts, *others = map(join_phrases, lines)
    figures = [phrase for line in others for phrase in line if is_figure(phrase)]
    matches = sum(_lines_up(part, each) for part in filter(is_figure, parts) for each in figures)
    if matches > 1 or len(parts) not in (2, 3):  # one match may be chance
        return False
    own, *rest = map(union, lines)
    first, *steps = (abs(a.y - b.y) for a, b in pairwise([own, *rest]))
    is_small = parts[0].height < SMALLER * median(line[0].height for line in others)
    is_apart = first > min(steps) + own.height / 2
    is_centred = any(abs(each.x - page.x) < SNAP for each in (own, *parts))
    return is_small or is_apart and is_centred


def _lines_up(a: Box, b: Box) -> bool:
    return min(abs(a.left - b.left), abs(a.x - b.x), abs(a.right - b.right)) < ALIGNED
