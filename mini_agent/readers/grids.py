"""The rows and cells of tables on a page, with ruling lines or without."""

from bisect import bisect
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

from mini_agent.readers.boxes import (
    FIGURE,
    MIN_COLUMN_LINES,
    PARAGRAPH_GAP,
    SNAP,
    Box,
    Line,
    contains,
    group_lines,
    is_figure,
    is_prose,
    join_phrases,
    merge,
    overlap,
    union,
    unwrap,
)
from mini_agent.readers.document import markdown_table
from mini_agent.readers.spans import tall_cells

# Distances in ems, that is, in heights of the text beside them.
TABLE_GAP = 2.5  # between two rows of one table
TIGHTER = 0.25  # how much closer than rows the lines of one cell stand

MAX_RULES = 2_000  # more than this is a drawing
MAX_CELL_TEXT = 1_500  # characters; more than this is a frame around the page
COLUMN_TEXT = 250  # characters; this much in every cell of a row may be columns of prose
MAX_LABEL_LINES = 4  # between two rows; more is a paragraph
MIN_WRAPPED = 12  # characters; a shorter cell had no need to wrap

Row = dict[int, Box]  # column number -> cell


def carried_down(text: str) -> str:
    """What a merged cell shows in its later rows: a label again, but no figure to count twice."""
    return "(merged with above)" if FIGURE.fullmatch(text) else text


# Tables without ruling lines


def table_length(lines: list[Line]) -> int:
    """How many of the first lines form a table."""
    if len(lines[0]) < 2:
        return 0
    length, last_row = 0, lines[0]
    for count, (above, line) in enumerate(pairwise(lines), 2):
        first = line[0]
        gap = (first.top - union(above).bottom) / first.height
        spans = first.left < last_row[0].right and first.right > last_row[1].left
        goes_on = first.left < last_row[0].right and count - length > MAX_LABEL_LINES
        is_paragraph = len(line) == 1 and is_prose(first) and (spans or goes_on)
        if first.is_table or gap > TABLE_GAP or is_paragraph:
            break
        reads_on = first.text[0].islower() or first.left > last_row[0].right
        if len(line) > 1:
            length, last_row = count, line
        elif length == count - 1 and gap < PARAGRAPH_GAP and reads_on:
            length = count  # the end of a wrapped cell
    return length


def unruled_rows(lines: list[Line]) -> list[Row]:
    """Find the columns from the fullest lines first, so that a wide heading cannot fuse two."""
    columns: list[Box] = []
    for line in sorted(lines, key=len, reverse=True):
        for box in line:
            hits = [column for column in columns if overlap(column, box) > 0]
            if len(hits) < 2:
                columns = [column for column in columns if column not in hits]
                columns.append(union([box, *hits]))
    columns.sort()

    def column_of(box: Box) -> int:
        """A long figure may reach back under a heading that stands to the left of the others."""
        hits = [n for n, column in enumerate(columns) if overlap(column, box) > 0] or [0]
        ends_there = is_figure(box) and abs(columns[hits[-1]].right - box.right) < SNAP
        return hits[-1] if ends_there else hits[0]

    rows = [_row(line, list(map(column_of, line))) for line in lines]
    _align_headings(rows)
    return _join_wrapped(rows)


def _align_headings(rows: list[Row]) -> None:
    """A heading set to the left of its figures looks like a column of its own. Move it over."""
    for n in sorted({n for row in rows for n in row}, reverse=True):
        cells = [row[n] for row in rows[1:] if n in row]
        are_measures = bool(cells) and all(cell.text[0].isdigit() for cell in cells)  # as in 12 kg
        holds_figures = are_measures or any(map(is_figure, cells))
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
    return {column: merge(cell) for column, cell in cells.items()}


def _join_wrapped(lines: list[Row]) -> list[Row]:
    """Join the lines that belong to one row, judging by their spacing and their wording."""
    bounds = [union(list(line.values())) for line in lines]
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
        has_figure = any(is_figure(above) or is_figure(below) for above, below in pairs)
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
            row[n] = cell._replace(text=unwrap(row[n].text, cell.text)) if n in row else cell
    return row


def render_table(rows: list[Row], guides: "Guides") -> str:
    used = guides.follow(rows)
    return markdown_table([[row[n].text if n in row else "" for n in used] for row in rows])


class Guides:
    """Where the columns were on the page before. A table may go on with some of them empty."""

    def __init__(self) -> None:
        self.before: list[list[Box]] = []
        self.here: list[list[Box]] = []
        self.seams: set[float] = set()  # where two cells touch
        self.line_height = 0.0

    def turn_page(self) -> None:
        self.before, self.here = self.here[::-1], []

    def scale(self, line_height: float) -> float:
        self.line_height = self.line_height or line_height
        return self.line_height

    def fit(self, columns: list[Box]) -> tuple[list[Box], list[int]] | None:
        """An earlier table that has a column of its own for each of these, and which they are."""
        for guide in self.before:
            places = [max(range(len(guide)), key=lambda n: overlap(guide[n], c)) for c in columns]
            meets = (overlap(guide[n], c) > -SNAP for n, c in zip(places, columns, strict=True))
            if all(meets) and places == sorted(set(places)):
                return guide, places
        return None

    def is_last_row(self, line: Line) -> bool:
        """One row by itself looks like no table, but it may be all that was left of one."""
        fit = self.fit(line) if len(line) > 1 and any(map(is_figure, line)) else None
        return bool(fit and not self.here and len(line) * 2 >= len(fit[0]))

    def follow(self, rows: list[Row]) -> list[int]:
        """The columns to show, where -1 is an empty one."""
        used = sorted({n for row in rows for n in row})
        full = [row for row in rows if len(row) * 2 > max(map(len, rows))]
        columns = [
            union([row[n] for row in full if n in row] or [row[n] for row in rows if n in row])
            for n in used
        ]
        if (fit := self.fit(columns)) and any(map(is_figure, rows[0].values())):
            guide, places = fit
            used = [used[places.index(n)] if n in places else -1 for n in range(len(guide))]
            columns = guide
        self.here.append(columns)
        return used


# Tables with ruling lines


def find_grids(rules: list[Box]) -> list[list[Box]]:
    """Groups of ruling lines that touch, smallest first so that a frame cannot swallow a table."""
    grids: list[list[Box]] = []
    for rule in sorted(rules) if len(rules) <= MAX_RULES else []:
        touching = [grid for grid in grids if any(_touch(rule, other) for other in reversed(grid))]
        grids = [grid for grid in grids if grid not in touching]
        grids.append([other for grid in touching for other in grid] + [rule])
    return sorted((grid for grid in grids if len(grid) > 2), key=lambda grid: union(grid).height)


def _touch(a: Box, b: Box) -> bool:
    return a.top - SNAP < b.bottom and b.top - SNAP < a.bottom and overlap(a, b) > -SNAP


def ruled_rows(words: list[Box], grid: list[Box]) -> list[Row]:
    """The rows that a grid holds, or none if it is a chart, a frame or only partly ruled."""
    walls = [rule for rule in grid if rule.height > max(SNAP, rule.right - rule.left)]
    floors = [rule for rule in grid if rule.right - rule.left > max(SNAP, rule.height)]
    frame = union(grid)
    xs = _distinct([frame.left, *(wall.x for wall in walls)])
    ys = _distinct([frame.top, *(floor.y for floor in floors)])
    bands: dict[int, list[Row]] = defaultdict(list)
    crowded = 0
    tall = list(tall_cells(words, walls, floors, [*ys, frame.bottom], frame))
    taken = {word for _, _, inside in tall for word in inside}
    lines = group_lines(word for word in words if word not in taken)
    inner = [wall for wall in walls if frame.left + SNAP < wall.x < frame.right - SNAP]
    phrased = [join_phrases(line) for line in lines]
    unwalled = _unwalled_rows(phrased, inner)
    for line, phrases in zip(lines, phrased, strict=True):
        y = union(line).y
        own = [wall.x for wall in walls if wall.top <= y <= wall.bottom]
        if y in unwalled:
            own += [x for x in xs for a, b in pairwise(phrases) if a.right < x < b.left]
        starts = sorted([frame.left, *own])
        row = _row(line, [bisect(xs, starts[bisect(starts, word.x) - 1]) for word in line])
        figures = list(filter(is_figure, phrases))
        crowded += any(_is_crowded(cell, phrases, figures) for cell in row.values())
        bands[bisect(ys, y)].append(row)
    banded = {band: _band_rows(lines) for band, lines in bands.items()}
    for left, spanned, inside in tall:
        n = bisect(xs, left)
        cell = _stack([{n: merge(line)} for line in group_lines(inside)])[n]
        beside = [row for band in spanned for row in banded.get(band, [])]
        if not beside:
            beside = banded[spanned[0]] = [{}]
        beside[0].update(_stack([beside[0], {n: cell}]))
        for row in beside[1:]:
            row.setdefault(n, cell._replace(text=carried_down(cell.text)))
    rows = [row for band in sorted(banded) for row in banded[band]]
    is_table = sum(len(row) > 1 for row in rows) > 1 and crowded <= len(rows) / 3
    edges = [frame.left, *xs, frame.right]  # a column reaches to its walls, wherever its text is
    rows = [
        {n: c._replace(left=edges[n], right=edges[n + 1]) for n, c in row.items()} for row in rows
    ]
    return rows if is_table and not _is_frame(rows) else []


def _unwalled_rows(lines: list[Line], walls: list[Box]) -> set[float]:
    """Some styles draw walls in every other row. If only a few lack them, they are merged cells."""
    rows = [union(line).y for line in lines if len(line) > 1]
    bare = {y for y in rows if not any(wall.top <= y <= wall.bottom for wall in walls)}
    return bare if len(bare) * 3 > len(rows) else set()


def _is_frame(rows: list[Row]) -> bool:
    """Whether these are the boxes of a page's design, which hold columns of running text."""
    lengths = [[len(cell.text) for cell in row.values()] for row in rows]
    stories = [row for row in lengths if len(row) > 1 and min(row) > COLUMN_TEXT]
    is_most = sum(map(sum, stories)) > sum(map(sum, lengths)) * 2 / 3
    has_records = len(stories) > 1 and len(lengths[0]) > 1 and lengths[0] not in stories
    return max(map(max, lengths)) > MAX_CELL_TEXT or (is_most and not has_records)


def _is_crowded(cell: Box, phrases: Line, figures: Line) -> bool:
    """Whether a wall is missing here: a figure shares the cell with another, or with a label."""
    inside = [
        box for box in phrases if contains(cell, box) and (box in figures or len(box.text) > 3)
    ]
    return len(inside) > 1 and inside[-1] in figures


def _band_rows(lines: list[Row]) -> list[Row]:
    """One row as a rule; but some tables draw a floor only under every fifth row, or the last."""
    records = [line for line in lines if len(line) > 1 and any(map(is_figure, line.values()))]
    figures = Counter(n for line in records for n, cell in line.items() if is_figure(cell))
    is_list = len(lines) >= MIN_COLUMN_LINES and all(
        len(line) > 1
        and line.keys() == lines[0].keys()
        and all(map(_is_capitalised, line.values()))
        for line in lines
    )
    if is_list or max(figures.values(), default=0) > 1:
        return _join_wrapped(lines)
    return [_stack(lines)]


def _is_capitalised(box: Box) -> bool:
    return box.text[0].isupper()


def _distinct(positions: list[float]) -> list[float]:
    ordered = sorted(positions)
    return ordered[:1] + [after for before, after in pairwise(ordered) if after - before > SNAP]
