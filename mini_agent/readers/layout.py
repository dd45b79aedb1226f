"""Positioned words and ruling lines -> Markdown. Shared by the PDF reader and OCR.

Words become phrases, phrases become lines, and lines become columns, tables and paragraphs.
These steps only arrange words: a wrong guess can misplace a word, but never drops it.
"""

import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from mini_agent.readers.document import markdown_table

# Distances in ems, that is, in heights of the text beside them.
SAME_LINE = 0.45  # between the middles of two words on one line
CELL_GAP = 0.8  # wider than a space
FIGURE_GAP = 0.4  # numbers may stand closer than words and still be two cells
JUSTIFIED_GAP = 3  # the widest that a space is stretched
PROSE_WIDTH = 11  # a phrase this long looks like running text
PARAGRAPH_GAP = 0.8
TABLE_GAP = 2.5  # between two rows of one table
TIGHTER = 0.25  # how much closer than rows the lines of one cell stand
HEADING = 1.15  # the height of a line that is larger than the next
RAGGED = 4  # how far short of the margin a wrapped line may end

SNAP = 3  # points within which ruling lines count as touching
EVEN = 0.15  # the share by which equal gaps may differ
MAX_RULES = 2_000  # more than this is a drawing
MAX_CELL_TEXT = 1_500  # characters; more than this is a frame around the page
MIN_COLUMN_LINES = 3
MAX_LABEL_LINES = 4  # between two rows; more is a paragraph
MIN_WRAPPED = 12  # characters; a shorter cell had no need to wrap

CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u06ff]")  # Hebrew and Arabic
FIGURE = re.compile(r"[-+−–(<>$€£¥ ]*\.?\d[\d.,/: -]*[%)*€ ]*")
MARKER = re.compile(r"[•●○◦▪■□·$€£¥\ue000-\uf8ff]")  # belongs to the word after it
LIST_ITEM = re.compile(r"[•●○◦▪■□·\ue000-\uf8ff]|[-–*] |\(?\w{1,2}[.)] ")
LINE_END_HYPHEN = "\x02"
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")  # or 10² would read as 102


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
Row = dict[int, Box]  # column number -> cell


def to_markdown(words: list[Box], rules: list[Box]) -> str:
    """The text of one page in reading order, from its words in the order they were drawn."""
    tables = []
    for grid in _grids(rules):
        frame = _union(grid)
        inside = [word for word in words if _contains(frame, word)]
        if rows := _ruled_rows(inside, grid):
            tables.append(frame._replace(text=_table(rows)))
            words = [word for word in words if not _contains(frame, word)]
    stretched = _stretched_spaces(words)
    phrases = [phrase for line in _lines(words) for phrase in _phrases(line, stretched)]
    blocks = (block for column in _columns(phrases + tables) for block in _blocks(column))
    return _mend_hyphens("\n\n".join(blocks))


def carried_down(text: str) -> str:
    """What a merged cell shows in its later rows: a label again, but no figure to count twice."""
    return "(merged with above)" if FIGURE.fullmatch(text) else text


# Words, phrases and lines


def _lines(boxes: Iterable[Box]) -> list[Line]:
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


def _phrases(line: Line, stretched: Container[Box] = ()) -> Line:
    """Join the words that only a space divides."""
    groups = [[line[0]]]
    for before, word in pairwise(line):
        limit = FIGURE_GAP if _is_figure(before) and _is_figure(word) else CELL_GAP
        limit = JUSTIFIED_GAP if word in stretched else limit
        is_marker = len(groups[-1]) == 1 and MARKER.fullmatch(before.text)
        if is_marker or word.left - before.right < limit * max(before.height, word.height):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [_merge(group) for group in groups]


def _stretched_spaces(words: list[Box]) -> set[Box]:
    """The words after a justified space: wide, but equal to the next, and amid lower case."""
    found = set()
    for a, b, c in zip(words, words[1:], words[2:], strict=False):
        is_even = math.isclose(b.left - a.right, c.left - b.right, rel_tol=EVEN)
        if is_even and sum(word.text[0].islower() for word in (a, b, c)) > 1:
            found |= {b, c}
    return found


def _union(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms, _ = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def _merge(line: Line) -> Box:
    texts = [box.text for box in line]
    if sum(bool(RIGHT_TO_LEFT.search(text)) for text in texts) > len(texts) / 2:
        texts.reverse()
    return _union(line)._replace(text=" ".join(texts))


def _unwrap(above: str, below: str) -> str:
    """Undo a line wrap. Chinese and Japanese wrap anywhere, without a space."""
    if re.search(r"[^\W\d]-$", above):
        return above[:-1] + LINE_END_HYPHEN + below
    return above + ("" if re.search(f"[{CJK}]", above[-1] + below[0]) else " ") + below


def _mend_hyphens(text: str) -> str:
    """Make "eco-nomic" whole, but keep the hyphen where both halves look like words."""
    known = set(re.findall(rf"[\w{LINE_END_HYPHEN}]+", text.lower()))

    def mend(match: re.Match[str]) -> str:
        head, tail = match.groups()
        are_words = (len(head) > 3 and head.lower() in known) or min(len(head), len(tail)) > 4
        is_compound = are_words or "-" in head + tail or not tail.islower()
        return head + "-" * (is_compound and (head + tail).lower() not in known) + tail

    mended = re.sub(rf"(?<![\w-])([\w-]+){LINE_END_HYPHEN}([\w-]*)", mend, text)
    return mended.replace(LINE_END_HYPHEN, "-")


def _contains(frame: Box, box: Box) -> bool:
    return frame.left <= box.x <= frame.right and frame.top <= box.y <= frame.bottom


def _is_figure(box: Box) -> bool:
    return bool(FIGURE.fullmatch(box.text))


def _is_capitalised(box: Box) -> bool:
    return box.text[0].isupper()


def _is_prose(box: Box) -> bool:
    return box.right - box.left > PROSE_WIDTH * box.height


# Columns of text


def _columns(boxes: list[Box]) -> Iterator[list[Line]]:
    """Cut at the tallest gutter: what is above it, left of it, right of it, then below it."""
    lines = _lines(boxes)
    edges = Counter(round(box.left) for box in boxes if _is_prose(box))
    gutters = [(run, x) for x in edges if edges[x] > 1 for run in _gutters(lines, x - SNAP)]
    if not gutters:
        yield lines
        return
    run, edge = max(gutters, key=lambda gutter: len(gutter[0]))
    beside = [box for line in run for box in line]
    yield from _columns([box for line in lines[: lines.index(run[0])] for box in line])
    yield from _columns([box for box in beside if box.left < edge - SNAP])
    yield from _columns([box for box in beside if box.left >= edge - SNAP])
    yield from _columns([box for line in lines[lines.index(run[-1]) + 1 :] for box in line])


def _gutters(lines: list[Line], x: float) -> Iterator[list[Line]]:
    """The runs of lines that leave x blank, with running text on both sides of it."""
    for crosses, group in groupby(lines, key=lambda line: _crosses(line, x)):
        if crosses:
            continue
        run = list(group)
        left = [line for line in run if any(_is_prose(box) and box.x < x for box in line)]
        right = [line for line in run if any(_is_prose(box) and box.x > x for box in line)]
        both = [line for line in left if line in right]
        # Long cells on both sides, with short ones in the same rows, are a table.
        is_table = sum(not all(map(_is_prose, line)) for line in both) > len(both) / 2
        if min(len(left), len(right)) >= MIN_COLUMN_LINES and not is_table:
            yield run


def _crosses(line: Line, x: float) -> bool:
    """Whether a phrase, or a row of numbers, runs across x."""
    return any(box.left < x < box.right for box in line) or any(
        a.x < x < b.x and _is_figure(a) and _is_figure(b) for a, b in pairwise(line)
    )


def _blocks(lines: list[Line]) -> Iterator[str]:
    """The paragraphs and tables of one column."""
    text: list[Box] = []
    while lines:
        length = _table_length(lines)
        if length:
            yield from _paragraphs(text)
            yield _table(_unruled_rows(lines[:length]))
            text = []
        else:
            text.append(_merge(lines[0]))
        lines = lines[length or 1 :]
    yield from _paragraphs(text)


def _paragraphs(lines: list[Box]) -> Iterator[str]:
    if not lines:
        return
    margin = max(line.right for line in lines)
    text = lines[0].text
    for above, line in pairwise(lines):
        em = min(above.height, line.height)
        is_full = above.right > margin - RAGGED * em or line.text[0].islower()
        if above.is_table or line.is_table or line.top - above.bottom > PARAGRAPH_GAP * em:
            yield text
            text = line.text
        elif is_full and _is_prose(above) and not _starts_afresh(above, line):
            text = _unwrap(text, line.text)
        else:
            text += "\n" + line.text
    yield text


def _starts_afresh(above: Box, line: Box) -> bool:
    is_heading = above.height > HEADING * line.height
    # After a number, the wrap is kept: this may be a table row whose columns went unseen.
    is_row = above.text[-1].isdigit()
    return bool(LIST_ITEM.match(line.text)) or (
        (is_heading or is_row) and not line.text[0].islower()
    )


# Tables without ruling lines


def _table_length(lines: list[Line]) -> int:
    """How many of the first lines form a table."""
    if len(lines[0]) < 2:
        return 0
    length, last_row = 0, lines[0]
    for count, (above, line) in enumerate(pairwise(lines), 2):
        first = line[0]
        gap = (first.top - _union(above).bottom) / first.height
        spans = first.left < last_row[0].right and first.right > last_row[1].left
        goes_on = first.left < last_row[0].right and count - length > MAX_LABEL_LINES
        is_paragraph = len(line) == 1 and _is_prose(first) and (spans or goes_on)
        if first.is_table or gap > TABLE_GAP or is_paragraph:
            break
        reads_on = first.text[0].islower() or first.left > last_row[0].right
        if len(line) > 1:
            length, last_row = count, line
        elif length == count - 1 and gap < PARAGRAPH_GAP and reads_on:
            length = count  # the end of a wrapped cell
    return length


def _unruled_rows(lines: list[Line]) -> list[Row]:
    """Find the columns from the fullest lines first, so that a wide heading cannot fuse two."""
    columns: list[Box] = []
    for line in sorted(lines, key=len, reverse=True):
        for box in line:
            hits = [column for column in columns if _overlap(column, box) > 0]
            if len(hits) < 2:
                columns = [column for column in columns if column not in hits]
                columns.append(_union([box, *hits]))
    columns.sort()

    def column_of(box: Box) -> int:
        return next((n for n, column in enumerate(columns) if _overlap(column, box) > 0), 0)

    rows = [_row(line, list(map(column_of, line))) for line in lines]
    _align_headings(rows)
    return _join_wrapped(rows)


def _align_headings(rows: list[Row]) -> None:
    """A heading set to the left of its figures looks like a column of its own. Move it over."""
    for n in sorted({n for row in rows for n in row}, reverse=True):
        holds_figures = any(_is_figure(row[n]) for row in rows[1:] if n in row)
        beside = [row for row in rows if n + 1 in row]
        if beside and not holds_figures and not any(n in row for row in beside):
            for row in rows:
                if n in row:
                    row[n + 1] = row.pop(n)


def _row(line: Line, columns: list[int]) -> Row:
    """Gather a line into cells, given the column of each of its boxes."""
    cells = defaultdict(list)
    for box, column in zip(line, columns, strict=True):
        cells[column].append(box)
    return {column: _merge(cell) for column, cell in cells.items()}


def _overlap(a: Box, b: Box) -> float:
    return min(a.right, b.right) - max(a.left, b.left)


def _join_wrapped(lines: list[Row]) -> list[Row]:
    """Join the lines that belong to one row, judging by their spacing and their wording."""
    bounds = [_union(list(line.values())) for line in lines]
    gaps = [(below.top - above.bottom) / below.height for above, below in pairwise(bounds)]
    rows = lines[:1]
    for line, gap in zip(lines[1:], gaps, strict=True):
        pairs = [(rows[-1][n], line[n]) for n in line if n in rows[-1]]
        is_tight = gap < min(median(gaps) - TIGHTER, PARAGRAPH_GAP) or gap < -TIGHTER
        reads_on = all(
            _may_wrap(above.text) and (below.text[0].islower() or 0 not in line)
            for above, below in pairs
        )
        is_part = bool(pairs) and len(line) != len(rows[-1]) and gap < PARAGRAPH_GAP
        has_figure = any(_is_figure(above) or _is_figure(below) for above, below in pairs)
        if not has_figure and (is_tight or (is_part and reads_on)):
            rows[-1] = _stack([rows[-1], line])
        else:
            rows.append(line)
    return rows


def _may_wrap(text: str) -> bool:
    return len(text) >= MIN_WRAPPED and not text[-1].isdigit()


def _stack(lines: list[Row]) -> Row:
    row: Row = {}
    for line in lines:
        for n, cell in line.items():
            row[n] = cell._replace(text=_unwrap(row[n].text, cell.text)) if n in row else cell
    return row


def _table(rows: list[Row]) -> str:
    used = sorted({n for row in rows for n in row})
    return markdown_table([[row[n].text if n in row else "" for n in used] for row in rows])


# Tables with ruling lines


def _grids(rules: list[Box]) -> list[list[Box]]:
    """Groups of ruling lines that touch, smallest first so that a frame cannot swallow a table."""
    grids: list[list[Box]] = []
    for rule in sorted(rules) if len(rules) <= MAX_RULES else []:
        touching = [grid for grid in grids if any(_touch(rule, other) for other in reversed(grid))]
        grids = [grid for grid in grids if grid not in touching]
        grids.append([other for grid in touching for other in grid] + [rule])
    return sorted((grid for grid in grids if len(grid) > 2), key=lambda grid: _union(grid).height)


def _touch(a: Box, b: Box) -> bool:
    return a.top - SNAP < b.bottom and b.top - SNAP < a.bottom and _overlap(a, b) > -SNAP


def _ruled_rows(words: list[Box], grid: list[Box]) -> list[Row]:
    """The rows that a grid holds, or none if it is a chart, a frame or only partly ruled."""
    walls = [rule for rule in grid if rule.height > max(SNAP, rule.right - rule.left)]
    floors = [rule for rule in grid if rule.right - rule.left > max(SNAP, rule.height)]
    frame = _union(grid)
    xs = _distinct([frame.left, *(wall.x for wall in walls)])
    ys = _distinct([frame.top, *(floor.y for floor in floors)])
    bands: dict[int, list[Row]] = defaultdict(list)
    crowded = 0
    for line in _lines(words):
        y = _union(line).y
        starts = sorted([frame.left, *(wall.x for wall in walls if wall.top <= y <= wall.bottom)])
        row = _row(line, [bisect(xs, starts[bisect(starts, word.x) - 1]) for word in line])
        figures = [phrase for phrase in _phrases(line) if _is_figure(phrase)]
        crowded += any(sum(_contains(cell, box) for box in figures) > 1 for cell in row.values())
        band = bisect(ys, y)
        for n, cell in list(row.items()):
            if not figures and _hangs_from(bands.get(band - 1, []), n, cell, floors):
                bands[band - 1].append({n: row.pop(n)})
        if row:
            bands[band].append(row)
    rows = [row for band in sorted(bands) for row in _band_rows(bands[band])]
    is_frame = any(len(cell.text) > MAX_CELL_TEXT for row in rows for cell in row.values())
    is_table = sum(len(row) > 1 for row in rows) > 1 and crowded <= len(rows) / 3
    return rows if is_table and not is_frame else []


def _hangs_from(lines: list[Row], n: int, cell: Box, floors: list[Box]) -> bool:
    """Whether this is the next line of a merged cell that began in the row above."""
    above = _stack(lines).get(n)
    if above is None or cell.top - above.bottom > TIGHTER * cell.height:
        return False
    return not any(above.y < floor.y < cell.y and _overlap(floor, cell) > 0 for floor in floors)


def _band_rows(lines: list[Row]) -> list[Row]:
    """One row as a rule; but some tables draw a floor only under every fifth row, or the last."""
    records = [line for line in lines if len(line) > 1 and any(map(_is_figure, line.values()))]
    figures = Counter(n for line in records for n, cell in line.items() if _is_figure(cell))
    is_list = len(lines) >= MIN_COLUMN_LINES and all(
        len(line) > 1
        and line.keys() == lines[0].keys()
        and all(map(_is_capitalised, line.values()))
        for line in lines
    )
    if is_list or max(figures.values(), default=0) > 1:
        return _join_wrapped(lines)
    return [_stack(lines)]


def _distinct(positions: list[float]) -> list[float]:
    ordered = sorted(positions)
    return ordered[:1] + [after for before, after in pairwise(ordered) if after - before > SNAP]
