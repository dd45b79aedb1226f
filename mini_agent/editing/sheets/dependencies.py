"""Which formulas an edit has made stale, and which run in a circle, in about linear time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from mini_agent.editing.sheets import reach
from mini_agent.editing.sheets.book import Book, Page
from mini_agent.editing.sheets.reach import Formula, Range
from mini_agent.readers.references import AREA, SHEET

# These look at where a cell is, and not at what it holds.
PLACE_ONLY = re.compile(rf"\b(?:ROWS?|COLUMNS?|OFFSET)\((?:(?:{SHEET})!)?(?:{AREA})(?=[,)])")
Block = tuple[Page, int, int, int, int]  # the n-th run of 2**level rows: level, n, left, right


class Index:
    """Each range is cut into a few aligned blocks of rows, which overlapping ranges share. So a
    cell finds its readers by looking up one block of each size."""

    def __init__(self, reads: Iterable[Iterable[Range]]) -> None:
        self.readers = defaultdict[Block, list[int]](list)
        for number, ranges in enumerate(reads):
            for each in ranges:
                for block in _blocks(each):
                    self.readers[block].append(number)
        self.last = defaultdict[Page, dict[int, int]](dict)  # the greatest n at each level
        self.wide = defaultdict[tuple[Page, int, int], list[Block]](list)
        self.columns = defaultdict[Page, set[int]](set)  # of the blocks that are not wide
        for block in self.readers:
            page, level, n, left, right = block
            self.last[page][level] = max(n, self.last[page].get(level, 0))
            if left == right:
                self.columns[page].add(left)
            else:
                self.wide[page, level, n].append(block)

    def meeting(self, changed: Range) -> Iterator[Block]:
        page, box = changed
        span = range(box.left, box.right + 1)
        columns = self.columns[page].intersection(span)
        for level, last in self.last[page].items():
            for n in range(box.top >> level, min(box.bottom >> level, last) + 1):
                for column in columns:
                    if (block := (page, level, n, column, column)) in self.readers:
                        yield block
                for block in self.wide.get((page, level, n), ()):
                    if block[3] <= box.right and box.left <= block[4]:
                        yield block


def _blocks(whole: Range) -> Iterator[Block]:
    page, box = whole
    start, end, level = max(box.top, 0), box.bottom + 1, 0
    while start < end:
        if start % 2:
            yield page, level, start, box.left, box.right
        if end % 2:
            yield page, level, end - 1, box.left, box.right
        start, end, level = (start + 1) // 2, end // 2, level + 1


def readers(every: list[Formula], changed: list[Range]) -> list[Formula]:
    """Those that read what has changed, those that read them, and so on."""
    if not changed:
        return []
    index = Index(formula.reads for formula in every)
    found = {n for n, formula in enumerate(every) if reach.ANYWHERE.search(formula.text)}
    waiting = changed + [every[number].place for number in found]
    while waiting:
        for block in index.meeting(waiting.pop()):
            for number in index.readers.pop(block, []):
                if number not in found:
                    found.add(number)
                    waiting.append(every[number].place)
    return [every[number] for number in sorted(found)]


def in_a_circle(every: list[Formula]) -> list[Formula]:
    """Those that never come to their turn, when each waits for the formulas that it reads."""
    index = Index(map(_values_read, every))
    feeds = [list(index.meeting(formula.place)) for formula in every]
    unfinished = Counter(block for blocks in feeds for block in blocks)
    waits = Counter(number for block in unfinished for number in index.readers[block])
    ready = [number for number in range(len(every)) if not waits[number]]
    while ready:
        for block in feeds[ready.pop()]:
            unfinished[block] -= 1
            if not unfinished[block]:
                for number in index.readers[block]:
                    waits[number] -= 1
                    if not waits[number]:
                        ready.append(number)
    return [formula for number, formula in enumerate(every) if waits[number]]


def _values_read(formula: Formula) -> Iterable[Range]:
    text, count = PLACE_ONLY.subn("(", formula.text)
    return reach.ranges_in(text, formula.page.book, formula.page) if count else formula.reads


def mark_stale(book: Book, every: list[Formula] | None = None) -> None:
    """Call it before cells move, while the record of what was touched is still true."""
    if book.touched or every:
        every = every or reach.formulas_of(book)
        own = [each.place for each in every if each.cell in book.stale]
        fresh = [each for each in every if each.cell not in book.stale]
        book.stale |= {each.cell for each in readers(fresh, book.touched + own)}
        book.touched.clear()
