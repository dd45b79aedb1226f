"""Cut a text into sentences and table cells, each with what is needed to understand it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mini_agent.readers.document import markdown_table, table_line
from mini_agent.readers.sheets import letters
from mini_agent.tables import values
from mini_agent.tables.rows import is_year

SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!vs\.) +(?=[A-Z])|(?<=[。！？])")
FRAME = re.compile(r"\| row \| [A-Z]+\b")  # the letters and numbers around a sheet
RULE = re.compile(r"\s*\|[:| ]*-[-:| ]*")
FORMULA = re.compile(r" \(=.*\)$|^=.*\(no stored value\)$")


class Passage(NamedTuple):
    text: str
    where: str = ""
    line: str = ""  # the sentence, or the row under its header
    column: str | None = None  # a cell's heading
    is_formula: bool = False
    label: str = ""  # the first cell of its row


def split(text: str) -> Iterator[Passage]:
    header: list[str] = []
    lines, where, is_framed = text.splitlines(), "", False
    for line, following in zip(map(str.strip, lines), [*lines[1:], ""], strict=False):
        if page := re.fullmatch(r"## ((?:Page|Slide|Part|Sheet|Rows) .*)", line):
            place = re.sub(r"(, r|^R)ows \d+-\d+$|^Part 1$", "", page[1])
            where, header = place, header if place == where else []
        elif line.startswith("|") and not RULE.fullmatch(line):
            cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.removesuffix("|")[1:])]
            if (is_ruled := RULE.fullmatch(following)) and (is_framed := bool(FRAME.match(line))):
                continue
            row, filled = cells.pop(0) if is_framed else "", list(filter(None, cells))
            is_words = all(not values.number(cell) or is_year(cell) for cell in filled)
            if is_words and (is_ruled or len(filled) > max(1, sum(map(bool, header)))):
                header = cells
                yield from (Passage(cell, where, table_line(cells)) for cell in filled)
            else:
                yield from _cells(cells, header, where, row)
        elif line and not RULE.fullmatch(line):
            header = header if is_framed else []
            yield from (Passage(each, where, each) for each in SENTENCE_END.split(line) if each)


def _cells(cells: list[str], header: list[str], where: str, row: str) -> Iterator[Passage]:
    line = markdown_table([header, cells]) if header else table_line(cells)
    for place, (cell, column) in enumerate(zip(cells, [*header, *[""] * len(cells)], strict=False)):
        address = f"{where}, cell {letters(place)}{row}".removeprefix(", ") if row else where
        if text := FORMULA.sub("", cell).strip("* "):
            yield Passage(text, address, line, column, bool(FORMULA.search(cell)), cells[0])
