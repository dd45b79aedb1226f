"""Where two cells touch. A printed sheet has figures at the right of a cell, and text at the left,
so "53.09" and the next cell's "Paid" stand as close as a figure and its unit."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mini_agent.readers.boxes import FIGURE_GAP, MARKER, SNAP, Box, Line, is_figure, join_phrases

ALIGNED = 0.5  # points
# Without these, a figure would be another amount.
UNIT = re.compile(r"(?i)[百千万亿]+.?元?|[kmb]n?|(million|billion|thousand|lakh|crore)s?|cr|dr|\W+")
DECIMALS = re.compile(r"[.,]\d\d?\)?$")


class Seam(NamedTuple):
    word: Box  # which follows a figure
    phrase: Box  # that holds both
    phrases: Line  # all that stand beside them


def cell_starts(lines: list[Line], known: set[float]) -> set[Box]:
    """The words that begin a cell. Places that are `known` from earlier pages are added to."""
    signs = {sign for line in lines for sign in _signs(line)}
    phrased = [(line, join_phrases(line, apart=signs)) for line in lines]
    seams = [seam for line, phrases in phrased for seam in _seams(line, phrases)]
    rows = [phrases for _, phrases in phrased if len(phrases) > 1]
    words = [word for line, phrases in phrased if len(phrases) > 1 for word in line]
    in_rows = [seam for seam in seams if len(seam.phrases) > 1]
    for x in {round(seam.word.left, 1) for seam in in_rows} - known:
        run = [seam for seam in in_rows if abs(seam.word.left - x) < ALIGNED]
        top, bottom = run[0].word.top, run[-1].word.bottom
        is_crossed = any(w.left + ALIGNED < x < w.right and top < w.y < bottom for w in words)
        is_edge = sum(abs(word.left - x) < ALIGNED for word in words) > 1 and not is_crossed
        if is_edge and (_is_ragged(run) or _has_two_headings(run, rows)):
            known.add(x)
    return signs | {s.word for s in seams if any(abs(s.word.left - x) < ALIGNED for x in known)}


def _seams(line: Line, phrases: Line) -> Iterator[Seam]:
    """The phrases that begin with a figure and go on with words. "1." only numbers a list."""
    for phrase in phrases:
        words = [word for word in line if phrase.left <= word.left < phrase.right]
        for figure, word in pairwise([w for w in words if not UNIT.fullmatch(w.text)][:2]):
            is_ended = not is_figure(word) or DECIMALS.search(figure.text)  # and not as in 1 200
            if is_figure(figure) and is_ended and not figure.text.endswith("."):
                yield Seam(word, phrase, phrases)


def _signs(line: Line) -> list[Box]:
    """An accountant's $ stands at the far left of its cell, beside the figure of the one before."""
    if MARKER.fullmatch(line[-1].text):  # then they follow their figures, as in 12,50 €
        return []
    return [
        sign
        for before, sign, after in zip(line, line[1:], line[2:], strict=False)
        if MARKER.fullmatch(sign.text) and (is_figure(after) or after.text == "-")
        if is_figure(before) and sign.left - before.right > FIGURE_GAP * sign.height
    ]


def _is_ragged(run: list[Seam]) -> bool:
    """Single cells would line up at their left or their right."""
    lefts, rights = [s.phrase.left for s in run], [s.phrase.right for s in run]
    return len(run) > 2 and all(max(edges) - min(edges) > SNAP for edges in (lefts, rights))


def _has_two_headings(run: list[Seam], lines: list[Line]) -> bool:
    """Whether a line with more cells than these has one for each side of the seam."""
    word, phrase, phrases = max(run, key=lambda seam: len(seam.phrases))
    start = max((each.right for each in phrases if each.right < phrase.left), default=-1e9)
    end = min((each.left for each in phrases if each.left > phrase.right), default=1e9)
    return any(
        start < a.left and a.right - SNAP < word.left < b.left + SNAP < end
        for line in lines
        if len(line) > len(phrases)
        for a, b in pairwise(line)
    )
