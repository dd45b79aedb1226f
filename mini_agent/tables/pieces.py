"""A long CSV file cut into pieces of whole rows, with its header and footer taken off."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice

from mini_agent.readers import csv as reader
from mini_agent.readers.sheets import MAX_CELLS
from mini_agent.tables import layout, totals
from mini_agent.tables.header_rows import header_place, split_header
from mini_agent.tables.rows import Row

PIECE = 100_000  # characters
SAMPLE = 500  # rows


class Irregular(Exception):
    """It has a gap, a second header, or a column that changes its kind on the way down."""


class Pieces:
    def __init__(self, file: io.TextIOWrapper, separator: str) -> None:
        self.file, self.separator = file, separator
        head = self._rows(next(_cut(file)))
        self.start, self.width = file.tell(), max(map(len, head))
        filled = _filled(self._padded(head), 1)
        if len(filled) < max(50, len(head) / 2):
            raise Irregular
        if (place := header_place(filled)) > 1 and layout.has_small_table(filled, place):
            raise Irregular
        self.header, body = split_header(filled, place)
        self.first = body[0][0]  # the number of the first row under the header
        self.head = self._padded(head[self.first - 1 :])
        last, starts = ["", ""], []
        for text in _cut(file):
            starts.append(list(reader.records(text[:1_000], separator))[:-1][:20])
            last = [last[1], text]
        self.count = len(starts) - 2  # of the pieces between the head and the tail
        if self.count < 0:
            raise Irregular
        tail = _filled(self._padded(self._rows("".join(last))), 1)
        self.tail, self.foot = layout.without_footer(tail, replace(self.header, notes=[])), []
        self.below = tail
        if any(totals.PLAIN.fullmatch(c) or totals.CERTAIN.fullmatch(c) for c in self.tail[-1][1]):
            self.foot = self.tail.pop()[1]
        if not self.tail or self.tail[-1][0] != len(self.tail):
            raise Irregular
        rows = self._padded(list(chain(self.head[:20], *starts[:-1])))
        self.sample = rows[:: len(rows) // SAMPLE + 1]

    def __iter__(self) -> Iterator[tuple[range, Callable[[int], list[str]]]]:
        """Each piece's row numbers, and what gives one of its columns."""
        end = self.first
        self.file.seek(self.start)
        middle = (self._cells(text) for text in islice(_cut(self.file), self.count))
        tail = [cell for _, row in self.tail for cell in row]
        for cells in chain([list(chain(*self.head))], middle, [tail]):
            column = cache(lambda place, cells=cells: cells[place :: self.width])
            self._check(cells, column(0))
            yield range(end, end := end + len(column(0))), column
            if end * self.width > MAX_CELLS:
                raise Irregular
        shift = end - len(self.tail) - 1  # only now is it known which rows the footer is in
        layout.without_footer([(n + shift, row) for n, row in self.below], self.header)

    def _cells(self, text: str) -> list[str]:
        """Row after row. Without quotation marks, splitting does the same in half the time."""
        mark, plain = self.separator, text.replace("\r\n", "\n") if "\r" in text else text
        if '"' not in plain and "\r" not in plain:
            # Each row ends in a cell that is a line break, which shows that all are of one width.
            cells = plain.replace("\n", f"{mark}\n{mark}").split(mark)
            count, ends = plain.count("\n"), cells[self.width :: self.width + 1]
            if len(cells) == count * (self.width + 1) + 1 and ends.count("\n") == count:
                del cells[-1], cells[self.width :: self.width + 1]
                return cells
        return list(chain(*self._padded(self._rows(text))))

    def _rows(self, text: str) -> list[list[str]]:
        rows = list(reader.records(text, self.separator, strict=True))
        if len(rows) < text.count("\n") and reader.run_on(enumerate(rows), self.separator):
            raise Irregular
        return rows

    def _check(self, cells: list[str], first: list[str]) -> None:
        if not all(map(str.strip, first)) or self.header.names[0] in first:
            rows = [cells[at : at + self.width] for at in range(0, len(cells), self.width)]
            if len(_filled(rows, 1)) < len(rows) or self.header.names in rows:
                raise Irregular

    def _padded(self, rows: list[list[str]]) -> list[list[str]]:
        if (widths := set(map(len, rows))) == {self.width}:
            return rows
        if max(widths) > self.width:
            raise Irregular
        return [row + [""] * (self.width - len(row)) for row in rows]


def _cut(file: io.TextIOWrapper) -> Iterator[str]:
    while text := file.read(PIECE) + file.readline():
        more: list[str] = []
        marks = text.count('"') if '"' in text else 0
        while marks % 2 and len(more) < 100:  # a quoted cell goes on, unless the mark is stray
            more.append(line := file.readline())
            marks += line.count('"')
        yield "".join([text, *more])


def _filled(rows: list[list[str]], first: int) -> list[Row]:
    return [row for row in enumerate(rows, first) if "".join(row[1]).strip()]
