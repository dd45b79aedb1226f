"""Two workbooks' differences, cell by cell. A new row or column is one difference, not many."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import zip_longest
from typing import Any

from mini_agent.documents.alignment import Change, changes, marked
from mini_agent.readers.references import filled
from mini_agent.readers.sheets import Grid, Percent, address, letters, show

Pair = tuple[int | None, int | None]  # a row's or a column's index in each, where it has one
Rows = list[tuple[str, ...]]
REFERENCE = re.compile(r"(?<![\w.])\$?[A-Z]{1,3}\$?\d+(?![\w(])")
MAX_PAIRED = 60  # changed rows in one stretch that are paired by likeness, not by order


def differences(old: list[Grid], new: list[Grid], only_edits: bool = False) -> Iterator[str]:
    """`only_edits` is for one file's history: it leaves out what was merely calculated anew,
    and quotes all text."""
    before, after = ({grid.name: grid for grid in book} for book in (old, new))
    gone, added = [n for n in before if n not in after], [n for n in after if n not in before]
    if len(gone) == len(added) == 1:
        if gone[0] and added[0]:  # a CSV file's has no name
            yield f"Sheet renamed: {marked(gone[0], added[0])}"
        before[added.pop()] = before.pop(gone.pop())
    for name in gone:
        yield f"Sheet removed: {marked(name, '')}, {len(before[name].rows):,} row(s)"
    for name in added:
        yield f"Sheet added: {marked('', name)}, {len(after[name].rows):,} row(s)"
    sheets = [
        _Sheet(before[name], grid, only_edits) for name, grid in after.items() if name in before
    ]
    has_moved = any(sheet.has_moved for sheet in sheets)
    for sheet in sheets:
        yield from sheet.differences(has_moved)


def notes(book: list[Grid]) -> list[str]:
    return [
        note for grid in book for note in grid.notes if note.startswith(("Not read", "The ext"))
    ]


class _Sheet:
    def __init__(self, old: Grid, new: Grid, only_edits: bool) -> None:
        self.only_edits, text = only_edits, _quoted if only_edits else _text
        self.prefix = f"{new.name}!" if new.name else ""
        self.old, self.new = ([tuple(map(text, row)) for row in grid.rows] for grid in (old, new))
        self.values = (old.rows, new.rows) if old.name and new.name else None  # CSV is all text
        self.old_formulas, self.new_formulas = old.formulas(), new.formulas()
        self.header = _header(self.new)
        self.columns = _columns(_header(self.old), self.header)
        self.shared = [(a, b) for a, b in self.columns if a is not None and b is not None]
        self.rows = _rows(
            [tuple(row[a] for a, _ in self.shared) for row in self.old],
            [tuple(row[b] for _, b in self.shared) for row in self.new],
        )
        self.has_moved = any(a != b for a, b in self.rows + self.columns if None not in (a, b))

    def differences(self, has_moved: bool) -> Iterator[str]:
        for a, b in self.columns:
            if b is None and a is not None:
                yield from self._whole(f"column {letters(a)}", [row[a] for row in self.old], [])
            if a is None and b is not None:
                yield from self._whole(f"column {letters(b)}", [], [row[b] for row in self.new])
        for i, j in self.rows:
            if i is not None and j is not None:
                yield from self._cells(i, j, has_moved)
            elif i is not None:
                yield from self._whole(f"row {i + 1}", self.old[i], [])
            elif j is not None:
                yield from self._whole(f"row {j + 1}", [], self.new[j])

    def _whole(self, place: str, old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
        if any(old) or any(new):
            verb = "removed" if old else "added"
            yield f"{self.prefix}{place} {verb}: {marked(' | '.join(old), ' | '.join(new))}"

    def _cells(self, i: int, j: int, has_moved: bool) -> Iterator[str]:
        """Where cells have moved, references have followed, and that alone is no difference."""
        for a, b in self.shared:
            was, now = self.old[i][a], self.new[j][b]
            if was and was == now and self.values:  # SUM leaves out a number that has become text
                pair = self.values[0][i][a], self.values[1][j][b]
                was, now = map(_quoted, pair) if pair[0] != pair[1] else (was, now)
            formulas = self.old_formulas.get((i, a), ""), self.new_formulas.get((j, b), "")
            shapes = {REFERENCE.sub("", each) if has_moved else each for each in formulas}
            if was == now and len(shapes) == 1 and bool(formulas[0]) == bool(formulas[1]):
                continue
            is_filled = has_moved and filled(formulas[0], j - i, b - a) == formulas[1]
            if self.only_edits and all(formulas) and (is_filled or formulas[0] == formulas[1]):
                continue
            if formulas[0] != formulas[1]:
                was += f" (={formulas[0]})" if formulas[0] else ""
                now += f" (={formulas[1]})" if formulas[1] else ""
            place = self.prefix + address(j, b)
            if self.only_edits:
                yield f"{place}: {was or '(empty)'} -> {now or '(empty)'}"
                continue
            names = [next(filter(None, self.new[j][:b]), ""), self.header[b]]
            about = ", ".join(name[:40] for name in names if name and name != self.new[j][b])
            yield f"{place}{f' ({about})' if about else ''}: {marked(was, now)}"


def _quoted(value: Any) -> str:
    return repr(value) if value and type(value) is str else _text(value)


def _text(value: Any) -> str:
    return f"{value * 100:.13g}%" if isinstance(value, Percent) else show(value)


def _header(rows: Rows) -> tuple[str, ...]:
    """The first row that is mostly filled."""
    full = (row for row in rows[:20] if sum(map(bool, row)) > len(row) / 2)
    return next(full, rows[0] if rows else ())


def _columns(old: tuple[str, ...], new: tuple[str, ...]) -> list[Pair]:
    if len(set(old)) == len(old) == len(new) and set(old) == set(new):
        return [(old.index(name), place) for place, name in enumerate(new)]
    if len(old) == len(new) and sum(a != b for a, b in zip(old, new, strict=True)) < 2:
        return [(place, place) for place in range(len(new))]
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [pair for _, a, b, c, d in blocks for pair in zip_longest(range(a, b), range(c, d))]


def _rows(old: Rows, new: Rows) -> list[Pair]:
    found = changes(old, new, run=1)
    return _aligned(range(len(old)), range(len(new)), found, partial(_paired, old, new))


def _aligned(
    left: range, right: range, found: Iterable[Change], pair: Callable[..., Iterable[Pair]]
) -> list[Pair]:
    """In step between the changes, and within each as `pair` has it."""
    pairs: list[Pair] = []
    i = j = 0
    for a, b in found:
        pairs += zip(left[i : a.start], right[j : b.start], strict=True)
        pairs += pair(left[a.start : a.stop], right[b.start : b.stop])
        i, j = a.stop, b.stop
    return [*pairs, *zip(left[i:], right[j:], strict=True)]


def _paired(old: Rows, new: Rows, left: range, right: range) -> list[Pair]:
    """Which changed row became which: the most alike, or in a long stretch by the first cell."""
    if len(left) == len(right) == 1 or not left or not right:
        return list(zip_longest(left, right))
    if max(len(left), len(right)) > MAX_PAIRED:
        found = changes([old[n][:1] for n in left], [new[n][:1] for n in right], run=1)
        return _aligned(left, right, found, zip_longest)
    likeness = {
        (i, j): sum(a == b != "" for a, b in zip(old[i], new[j], strict=True))
        for i in left
        for j in right
    }
    i, j = max(likeness, key=likeness.__getitem__)
    if not likeness[i, j]:
        return list(zip_longest(left, right))
    above = _paired(old, new, range(left.start, i), range(right.start, j))
    below = _paired(old, new, range(i + 1, left.stop), range(j + 1, right.stop))
    return [*above, (i, j), *below]
