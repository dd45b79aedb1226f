"""Columns of running text on a page, in the order in which they are read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from mini_agent.readers.bidi import RIGHT_TO_LEFT
from mini_agent.readers.boxes import (
    MIN_COLUMN_LINES,
    SNAP,
    Box,
    Line,
    group_lines,
    is_figure,
    is_prose,
)

NARROW_LINES = 6  # a narrow column needs this many to show that it is running text
NARROW_SHARE = 0.85  # of the phrases; with more beside them, they are a table's wrapped cells
WALL_LINES = 4  # a rule between columns is at least this many lines tall
SENTENCE_END = re.compile(r"\w[.?!] ")


def cut_at_walls(line: Line, rules: list[Box]) -> Iterator[Line]:
    """A rule down the page parts two columns, however close they stand."""
    first = line[0]
    walls = [
        r.x for r in rules if r.top < first.y < r.bottom if r.height > WALL_LINES * first.height
    ]
    start = 0
    for n, (before, word) in enumerate(pairwise(line), 1):
        if any(before.right < x < word.left for x in walls):
            yield line[start:n]
            start = n
    yield line[start:]


def in_columns(boxes: list[Box], rules: list[Box]) -> Iterator[list[Line]]:
    """Cut at the tallest gutter: what is above it, on each side of it, then below it."""
    lines = group_lines(boxes)
    prose = set(filter(is_prose, boxes)) | _narrow_prose(boxes)
    edges = Counter(round(box.left) for box in boxes if box in prose)
    gutters = [
        (run, x)
        for x in edges
        if edges[x] > 1
        for run in _runs(lines, x - SNAP, rules)
        if _is_gutter(run, x - SNAP, prose)
    ]
    if not gutters:
        yield lines
        return
    run, edge = max(gutters, key=lambda gutter: len(gutter[0]))
    beside = [box for line in run for box in line]
    sides = [
        [box for box in beside if box.left < edge - SNAP],
        [box for box in beside if box.left >= edge - SNAP],
    ]
    if all(sum(map(_runs_leftwards, side)) > len(side) / 2 for side in sides):
        sides.reverse()
    above = [box for line in lines[: lines.index(run[0])] for box in line]
    below = [box for line in lines[lines.index(run[-1]) + 1 :] for box in line]
    for part in (above, *sides, below):
        yield from in_columns(part, rules)


def _runs_leftwards(box: Box) -> bool:
    return bool(RIGHT_TO_LEFT.search(box.text))


def _narrow_prose(boxes: list[Box]) -> set[Box]:
    """Lines too short to look like prose alone, down which sentences run on."""
    stacks = defaultdict(list)
    for box in boxes:
        stacks[round(box.left)].append(box)
    found: set[Box] = set()
    for stack in stacks.values():
        runs_on = sum(box.text[0].islower() and " " in box.text for box in stack) > len(stack) / 2
        has_sentences = any(SENTENCE_END.search(box.text) for box in stack)
        if len(stack) >= NARROW_LINES and runs_on and has_sentences:
            found.update(stack)
    return found if len(found) > NARROW_SHARE * len(boxes) else set()


def _runs(lines: list[Line], x: float, rules: list[Box]) -> Iterator[list[Line]]:
    """The runs of lines that leave x blank, and that no rule across it divides."""
    floors = [rule.y for rule in rules if rule.left < x - 2 * SNAP and x < rule.right]
    run: list[Line] = []
    for line in lines:
        crosses = _crosses(line, x)
        if run and (crosses or any(run[-1][0].y < y < line[0].y for y in floors)):
            yield run
            run = []
        if not crosses:
            run.append(line)
    yield run


def _is_gutter(run: list[Line], x: float, prose: set[Box]) -> bool:
    """Whether there is running text on both sides of x."""
    left = [line for line in run if any(box in prose and box.x < x for box in line)]
    right = [line for line in run if any(box in prose and box.x > x for box in line)]
    both = [line for line in left if line in right]
    # Long cells on both sides, with short ones in the same rows, are a table.
    is_table = sum(not prose.issuperset(line) for line in both) > len(both) / 2
    return min(len(left), len(right)) >= MIN_COLUMN_LINES and not is_table


def _crosses(line: Line, x: float) -> bool:
    """Whether a phrase, or a row of numbers, runs across x."""
    return any(box.left < x < box.right for box in line) or any(
        a.x < x < b.x and is_figure(a) and is_figure(b) for a, b in pairwise(line)
    )
