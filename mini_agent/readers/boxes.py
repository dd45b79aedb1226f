"""Positioned words, and how they join into lines, phrases and unwrapped text."""

import math
import re
from collections.abc import Container, Iterable
from itertools import pairwise
from typing import NamedTuple

from mini_agent.readers.bidi import RIGHT_TO_LEFT, in_reading_order

# Distances in ems, that is, in heights of the text beside them.
SAME_LINE = 0.45  # between the middles of two words on one line
TOUCHING = 0.12  # narrower than any space
TAB_GAP = 3  # between a check box and its label
CELL_GAP = 0.8  # wider than a space
FIGURE_GAP = 0.4  # numbers may stand closer than words and still be two cells
JUSTIFIED_GAP = 3  # the widest that a space is stretched
PROSE_WIDTH = 11  # a phrase this long looks like running text
PARAGRAPH_GAP = 0.8

SNAP = 3  # points within which ruling lines count as touching
EVEN = 0.15  # the share by which equal gaps may differ
MIN_COLUMN_LINES = 3

CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
FIGURE = re.compile(r"[-+−–(<>$€£¥￥₹ ]*\.?\d[\d.,/: -]*[%)*€ ⁰¹²³⁴-⁹⁽⁾]*(?:CR|DR)?")
MARKER = re.compile(r"[•●○◦▪■□·$€£¥\ue000-\uf8ff]")  # belongs to the word after it
TICKS = tuple("☐☑☒✓✗")
LINE_END_HYPHEN = "\x02"


class Box(NamedTuple):
    """A word, a phrase, a finished table or (without text) a ruling line. y grows downwards."""

    left: float
    top: float
    right: float
    bottom: float
    text: str = ""

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def is_table(self) -> bool:
        return "\n" in self.text


Line = list[Box]


def group_lines(boxes: Iterable[Box]) -> list[Line]:
    lines: list[Line] = []
    for box in sorted(boxes, key=lambda box: box.y):
        if lines and _same_line(lines[-1][len(lines[-1]) // 2], box):
            lines[-1].append(box)
        else:
            lines.append([box])
    return [sorted(line) for line in lines]


def _same_line(a: Box, b: Box) -> bool:
    reach = SAME_LINE * min(a.height + b.height, 3 * a.height, 3 * b.height) / 2
    return abs(a.y - b.y) < reach and not (a.is_table or b.is_table)


def join_phrases(line: Line, stretched: Container[Box] = (), apart: Container[Box] = ()) -> Line:
    """Join the words that only a space divides, unless they are known to stand `apart`."""
    groups = [[line[0]]]
    for before, word in pairwise(line):
        limit = FIGURE_GAP if is_figure(before) and is_figure(word) else CELL_GAP
        limit = JUSTIFIED_GAP if word in stretched else limit
        if before.text in TICKS and word.text[0].isalpha() and len(groups[-1]) == 1:
            limit = TAB_GAP
        is_marker = len(groups[-1]) == 1 and MARKER.fullmatch(before.text)
        is_close = word.left - before.right < limit * max(before.height, word.height)
        if is_marker or is_close and word not in apart:
            groups[-1].append(word)
        else:
            groups.append([word])
    return [merge(group) for group in groups]


def stretched_spaces(words: list[Box]) -> set[Box]:
    """The words after a justified space: wide, but equal to the next, and amid lower case."""
    found = set()
    for a, b, c in zip(words, words[1:], words[2:], strict=False):
        is_even = math.isclose(b.left - a.right, c.left - b.right, rel_tol=EVEN)
        if is_even and sum(word.text[0].islower() for word in (a, b, c)) > 1:
            found |= {b, c}
    return found


def union(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms, _ = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def merge(line: Line) -> Box:
    texts = [box.text for box in line]
    text = " ".join(texts)
    if len(line) > 1 and RIGHT_TO_LEFT.search(text):
        spaces = ["" if b.left - a.right < TOUCHING * a.height else " " for a, b in pairwise(line)]
        text = in_reading_order(texts, spaces)
    return union(line)._replace(text=text)


def unwrap(above: str, below: str) -> str:
    """Undo a line wrap. Chinese and Japanese wrap anywhere, without a space."""
    if re.search(r"[^\W\d]-$", above):
        return above[:-1] + LINE_END_HYPHEN + below
    return above + ("" if re.search(f"[{CJK}]", above[-1] + below[0]) else " ") + below


def mend_hyphens(text: str) -> str:
    """Make "eco-nomic" whole, but keep the hyphen where both halves look like words."""
    known = set(re.findall(rf"[\w{LINE_END_HYPHEN}]+", text.lower()))

    def mend(match: re.Match[str]) -> str:
        head, tail = match.groups()
        are_words = (len(head) > 3 and head.lower() in known) or min(len(head), len(tail)) > 4
        is_compound = are_words or "-" in head + tail or not tail.islower()
        return head + ("-" if is_compound and (head + tail).lower() not in known else "") + tail

    mended = re.sub(rf"(?<![\w-])([\w-]+){LINE_END_HYPHEN}([\w-]*)", mend, text)
    return mended.replace(LINE_END_HYPHEN, "-")


def contains(frame: Box, box: Box) -> bool:
    return frame.left <= box.x <= frame.right and frame.top <= box.y <= frame.bottom


def overlap(a: Box, b: Box) -> float:
    return min(a.right, b.right) - max(a.left, b.left)


def is_figure(box: Box) -> bool:
    return bool(FIGURE.fullmatch(box.text))


def is_prose(box: Box) -> bool:
    return box.right - box.left > PROSE_WIDTH * box.height
