"""Raised and lowered words on a page: powers, footnote marks, and the 2 of CO₂."""

import re
from bisect import bisect
from collections.abc import Iterator

from mini_agent.readers.boxes import TOUCHING, Box
from mini_agent.readers.document import script

# Distances in ems of the word that the script belongs to.
REACH = 0.35  # a space
EXACT = 0.01
RAISED = (0.18, 0.75)
LOWERED = (0.08, 0.6)
SMALLER = (0.4, 0.9)
MARK = re.compile(r"[-−–+\d(),.*†‡\[\]]{1,9}|\w{1,4}|\(?\w[),]\w?")


def with_scripts(words: list[Box]) -> list[Box]:
    """Join each script to its word, whenever it was drawn, as characters that are no digits."""
    order: dict[Box, float] = {word: n for n, word in enumerate(words)}
    marks = {}
    for mark, base in _pairs(words):
        text = script(mark.text, is_raised=_rise(mark, base) > 0)
        left, right = min(mark.left, base.right), max(mark.right, base.left)
        marks[mark] = Box(left, base.top, right, base.bottom, text)
        order[mark] = order[base] + (0.25 if base.x < mark.x else -0.25)
    joined: list[Box] = []
    follows_mark = False
    for drawn in sorted(order, key=order.__getitem__):
        word = marks.get(drawn, drawn)
        is_tied = follows_mark or drawn in marks
        if joined and (is_tied or _is_broken(joined[-1], word)) and _touch(joined[-1], word):
            joined[-1] = joined[-1]._replace(right=word.right, text=joined[-1].text + word.text)
        else:
            joined.append(word)
        follows_mark = drawn in marks
    return joined


def _pairs(words: list[Box]) -> Iterator[tuple[Box, Box]]:
    """Each script, with the word before it or else the word after it."""
    by_height = sorted(words, key=_baseline)
    baselines = list(map(_baseline, by_height))
    for mark in words:
        if not MARK.fullmatch(mark.text):
            continue
        y, least = _baseline(mark), LOWERED[0] * mark.height
        above = by_height[bisect(baselines, y - mark.height) : bisect(baselines, y - least)]
        below = by_height[bisect(baselines, y + least) : bisect(baselines, y + mark.height)]
        if bases := [base for base in above + below if _is_script(mark, base)]:
            yield mark, min(bases)


def _is_script(mark: Box, base: Box) -> bool:
    gap = max(mark.left - base.right, base.left - mark.right) / base.height
    if not -REACH < gap < REACH:
        return False
    rise, size = _rise(mark, base), mark.height / base.height
    is_smaller = SMALLER[0] < size < SMALLER[1]
    is_attached = gap < TOUCHING and base.x < mark.x
    if LOWERED[0] < -rise < LOWERED[1]:
        return is_smaller and is_attached
    if not RAISED[0] < rise < RAISED[1]:
        return False
    if is_attached:
        return is_smaller or SMALLER[1] <= size < 1.01 and not mark.text.isalpha()
    return is_smaller and not any(map(str.isalpha, mark.text))


def _baseline(word: Box) -> float:
    return word.bottom - 0.2 * word.height


def _rise(mark: Box, base: Box) -> float:
    return (_baseline(base) - _baseline(mark)) / base.height


def _is_broken(a: Box, b: Box) -> bool:
    """PDFium may see a new line in the middle of a figure, where its font changes."""
    offsets = a.right - b.left, a.top - b.top, a.bottom - b.bottom
    is_figure = re.fullmatch(r"[\d.,]{2}", a.text[-1] + b.text[0])
    return bool(is_figure) and max(map(abs, offsets)) < EXACT * a.height


def _touch(a: Box, b: Box) -> bool:
    return abs(b.left - a.right) < TOUCHING * a.height and abs(a.y - b.y) < a.height / 2
