"""A long CSV file, a piece at a time, and only the columns that a query names.

The usual rules are run on a sample of its rows, and every piece must then agree with the sample.
A file that does not, or that raises a doubt, is left to the usual way, which is slower.
"""

import csv
import math
import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from mini_agent.readers import csv as reader
from mini_agent.readers.sheets import Grid
from mini_agent.tables import columns, doubts, headers, layout, loader, table, totals, units
from mini_agent.tables.columns import Cells, Column
from mini_agent.tables.habits import Habits
from mini_agent.tables.pieces import Irregular, Pieces
from mini_agent.tables.stored import Loaded, key
from mini_agent.tables.terms import parse
from mini_agent.tables.uses import occurrences
from mini_agent.text import opened

LONG = 1024**2  # bytes
TOP = 200  # rows that are searched for what only shows in rows that follow one another
LETTER = re.compile(r"[^\0-9]")
NUMERALS = b"0123456789.-\0"
PADDED, THREE_PLACES = re.compile(r"\0-?0\d"), re.compile(r"\.\d{3}\0")
FILLER = re.compile(r"-99+(\.9+|\.0+)?\0")
DATES = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?: (?!00:00:00)\d\d:\d\d:\d\d)?)?\0)*+", re.ASCII)


def needed(sql: str) -> list[str] | None:
    """The names in a query, or None if it takes every column."""
    terms = parse(sql)
    if any(occurrences("*", terms)) or "__" in sql or "natural" in sql.lower():
        return None
    return sorted({key(term.name or term.word) for term in terms})


def load(data: bytes, names: list[str] | None = None) -> Loaded | None:
    if len(data) < LONG or b"\0" in data or b"`" in data or b'="' in data:
        return None
    try:
        with opened(data) as file:
            notes = reader.encoding_notes(file.encoding)
            start = file.tell()
            separator, skipped = reader.dialect(file.read(reader.SAMPLE))
            file.seek(start)
            file.read(skipped)
            return _load(Pieces(file, separator), names, notes)
    except (Irregular, csv.Error):
        return None


class _Reading:
    """One column: what its sample says that it is, and what its pieces add to that."""

    def __init__(self, sample: Cells) -> None:
        self.sample, self.guide = sample, columns.typed(sample)
        self.labels, self.sum, self.last = dict.fromkeys(self.guide.labels), 0.0, None
        self.is_whole = headers.is_id(sample.name) and columns.are_whole(self.guide)
        # 1.125 could be a thousand and more, unless the sample has shown what a point means.
        self.has_point = any("." in c and columns.PLAIN.fullmatch(c) for c in sample.cells)
        self.is_worded = self.guide.kind != "number"
        self.is_currency = any(map(units.is_money, self.guide.labels))

    def convert(self, cells: list[str]) -> list[Any]:
        if self.guide.kind == "text" and self.labels.keys() >= (own := set(cells)):
            return _or_null(cells) if "" in own else cells  # nothing that has not been seen
        packed = "\0".join(cells) + "\0"  # one text is far quicker to examine than many
        found = self._plainly(packed, cells) if self.guide.unit.name != "%" else None
        if found is None:
            found = self._typed(cells)
        if self.guide.kind == "number":
            self.sum, self.last = self.sum + (more := sum(filter(None, found))), found[-1]
            if abs(more) >= 1e15:  # perhaps ids, with more digits than a number holds
                raise Irregular
            may_differ = self.is_whole and not packed.replace("\0", "").isdigit()
            if may_differ and not columns.are_whole(Column("number", found)):
                raise Irregular
        return found

    def _typed(self, cells: Sequence[str]) -> list[Any]:
        both, count = [*self.sample.cells, *cells], len(self.sample.cells)
        part = columns.typed(replace(self.sample, cells=both, rows=range(len(both))))
        if replace(part, cells=part.cells[:count], labels=self.guide.labels) != self.guide:
            raise Irregular
        return part.cells[count:]

    def _plainly(self, packed: str, cells: list[str]) -> list[Any] | None:
        """The cells, if there is nothing in them to interpret."""
        if self.guide.kind == "text":
            if not any(self.sample.cells) and packed.strip("\0"):
                raise Irregular
            if not unicodedata.is_normalized("NFC", packed):
                cells = unicodedata.normalize("NFC", packed).split("\0")[:-1]
            cells = list(map(str.strip, cells))
            if len(self.labels) <= columns.MAX_LABELS:
                self.labels |= dict.fromkeys(cells)
            return _or_null(cells)
        if self.guide.kind == "number" and not packed.encode().translate(None, NUMERALS):
            if PADDED.search(f"\0{packed}") or not self.has_point and THREE_PLACES.search(packed):
                return None
            if "-99" in packed and FILLER.search(packed):
                return None
            with suppress(ValueError):
                if "\0\0" in packed or not cells[0]:
                    return [float(cell) if cell else None for cell in cells]
                return list(map(float, cells))
        if self.guide.kind == "date" and DATES.fullmatch("\0".join(days := set(cells)) + "\0"):
            try:
                list(map(datetime.fromisoformat, days - {""}))
            except ValueError:
                return None
            return _or_null(cells)
        return None

    def column(self) -> Column:
        labels = list(filter(None, self.labels))
        return replace(self.guide, labels=labels if len(labels) <= columns.MAX_LABELS else [])


def _or_null(cells: list[str]) -> list[Any]:
    return cells if all(cells) else [cell or None for cell in cells]


def _load(pieces: Pieces, names: list[str] | None, notes: list[str]) -> Loaded:
    header, grid = pieces.header, Grid("", pieces.sample, separator=pieces.separator)
    used = [any(row[place].strip() for row in pieces.sample) for place in range(pieces.width)]
    places, habits, readings = table.column_places(header, used), Habits([grid]), {}
    for name, place in places.items():
        cells, unit = [row[place] for row in pieces.sample], table.unit_of(header, name, place)
        readings[place] = _Reading(Cells(name, cells, range(len(cells)), habits, unit))
    wanted = _wanted(readings, None if pieces.foot else names)  # a total needs all its figures
    loaded = {each.sample.name: each.guide for each in wanted.values()}
    top = table.made(replace(header, notes=[]), list(enumerate(pieces.head[:TOP], 1)), habits)
    is_doubted = top.doubts or any(c.doubts for name, c in top.columns.items() if name in loaded)
    if is_doubted or layout.has_sides(grid) or not all(header.names[n] for n in readings):
        raise Irregular
    db = loader.new_database()
    for name in ("t0", "t0__hidden"):
        loader.define(db, name, loaded)
    end = _fill(db, pieces, readings, wanted)
    found = {each.sample.name: each.column() for each in readings.values()}
    made = table.Table([], found, header.notes, places)
    _add_foot(made, pieces.foot, wanted, end)
    table.doubt_neighbours(made)
    if any(made.columns[name].doubts for name in loaded):
        raise Irregular
    return loader.finished(db, [loader.completed(db, "t0", made, loaded)], notes, 0)


def _wanted(readings: dict[int, _Reading], names: list[str] | None) -> dict[int, _Reading]:
    """Those that are named, and a column of currencies, which bears on the others. At least one."""
    wanted = {
        place: each
        for place, each in readings.items()
        if names is None or key(each.sample.name) in names or each.is_currency
    }
    return wanted or dict(list(readings.items())[:1])


def _fill(
    db: sqlite3.Connection,
    pieces: Pieces,
    readings: dict[int, _Reading],
    wanted: dict[int, _Reading],
) -> int:
    """Returns the number of the row after the last."""
    seen = {place: set[str]() for place, each in readings.items() if each.is_worded}
    for rows, piece in pieces:
        if any("".join(piece(n)).strip() for n in range(pieces.width) if n not in readings):
            raise Irregular
        if 0 not in seen and LETTER.search("".join(piece(0))):  # a label among its numbers
            seen[0] = set()
        is_new = [not texts.issuperset(piece(place)) for place, texts in seen.items()]
        if any(is_new) and totals.labels_in(list(map(piece, seen))):
            raise Irregular
        for (place, texts), has_more in zip(seen.items(), is_new, strict=True):
            if has_more and len(texts) < columns.MAX_LABELS:
                texts.update(filter(None, piece(place)))
        _insert(db, rows.start, [each.convert(piece(n)) for n, each in wanted.items()])
    return rows.stop


def _add_foot(made: table.Table, foot: list[str], wanted: dict[int, _Reading], row: int) -> None:
    """The last row is a total only if it is named so and adds up."""
    amounts = {place: each for place, each in wanted.items() if each.guide.kind == "number"}
    if any(each.last and math.isclose(each.last * 2, each.sum) for each in amounts.values()):
        raise Irregular
    if not foot:
        return
    given = {place: doubts.read(foot[place], "number", []) for place in amounts}
    sums = [math.isclose(given[n], amounts[n].sum, abs_tol=0.011) for n in given if given[n]]
    if not sums or not all(sums):
        raise Irregular
    cells = {each.sample.name: given.get(n) or foot[n] or None for n, each in wanted.items()}
    made.totals[row] = cells


def _insert(db: sqlite3.Connection, first: int, cells: list[list[Any]]) -> None:
    """Many rows to a statement, which takes half the time of one to each. The rowids count on
    from a row that is put in for the purpose."""
    width, is_start = len(cells), not db.execute("SELECT 1 FROM t0").fetchone()
    flat: list[Any] = [None] * (width * len(cells[0]))
    for place, column in enumerate(cells):
        flat[place::width] = column
    if is_start:
        db.execute("INSERT INTO t0 (rowid) VALUES (?)", [first - 1])
    one, count = f"({', '.join('?' * width)})", max(1, 200 // width)
    whole = len(flat) - len(flat) % (count * width)
    for size, starts in (
        (count, range(0, whole, count * width)),
        (1, range(whole, len(flat), width)),
    ):
        statement = f"INSERT INTO t0 VALUES {', '.join([one] * size)}"
        db.executemany(statement, (flat[start : start + size * width] for start in starts))
    if is_start:
        db.execute("DELETE FROM t0 WHERE rowid = ?", [first - 1])
