"""Cut a text into sentences and table cells, each with what is needed to understand it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mini_agent.checking import meanings
from mini_agent.tables import headers, values
from mini_agent.tables.rows import is_year

SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!vs\.) +(?=[A-Z])|(?<=[。！？])")
FRAME = re.compile(r"\| row \| [A-Z]+\b")  # the letters and numbers around a sheet
FORMULA = re.compile(r" \(=.*\)$|^=.*\(no stored value\)$")
MAX_LABEL = 60


class Passage(NamedTuple):
    text: str
    where: str = ""
    line: str = ""  # the sentence or the row, to show a person
    header: tuple[str, ...] = ()  # of a cell's table
    column: str = ""
    labels: tuple[tuple[str, str], ...] = ()  # the names in a cell's row, each with its column
    is_formula: bool = False


def split(text: str, where: str = "") -> Iterator[Passage]:
    header: list[str] = []
    lines, is_framed = text.splitlines(), False
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        line = line.strip()
        if page := re.fullmatch(r"## ((?:Page|Slide|Part|Sheet|Rows) .*)", line):
            is_same_sheet = page[1].partition("ows ")[0] == where.partition("ows ")[0]
            where, header = page[1], header if is_same_sheet else []
        elif line.startswith("|") and not _is_rule(line):
            cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.removesuffix("|")[1:])]
            if _is_rule(following) and (is_framed := bool(FRAME.match(line))):
                continue
            place = f"{where.partition('ows ')[0]}ow {cells.pop(0)}" if is_framed else where
            if _is_header(cells, header, is_ruled=_is_rule(following)):
                header = cells
                yield from (Passage(cell, place, line, column=cell) for cell in cells if cell)
            else:
                yield from _cells(cells, header, place)
        elif line and not _is_rule(line):
            header = header if is_framed else []
            yield from (Passage(each, where, each) for each in SENTENCE_END.split(line) if each)


def _is_rule(line: str) -> bool:
    return bool(re.fullmatch(r"\s*\|[-:| ]+", line)) and "-" in line


def _is_header(cells: list[str], known: list[str], is_ruled: bool) -> bool:
    filled = [cell for cell in cells if cell]
    is_words = all(not values.number(cell) or is_year(cell) for cell in filled)
    return is_words and (is_ruled or len(filled) > max(1, sum(map(bool, known))))


def _cells(cells: list[str], header: list[str], where: str) -> Iterator[Passage]:
    line = f"| {' | '.join(cells)} |"
    formulas = [bool(FORMULA.search(cell)) for cell in cells]
    cells = [FORMULA.sub("", cell).strip("* ") for cell in cells]
    pairs = list(zip([*header, *[""] * len(cells)], cells, strict=False))
    is_label = [_names_a_row(*pair) for pair in pairs]
    is_label[0] |= is_year(cells[0]) and len(cells) > 1 and not meanings.column_kind(pairs[0][0])
    labels = tuple(
        pair for pair, yes in zip(pairs, is_label, strict=True) if yes and len(pair[1]) <= MAX_LABEL
    )
    for (column, cell), yes, is_formula in zip(pairs, is_label, formulas, strict=True):
        if cell and not (yes and cell.isdigit()):
            yield Passage(cell, where, line, tuple(header), column, labels, is_formula)


def _names_a_row(column: str, cell: str) -> bool:
    if column == "answer":  # a sub-agent's, which makes claims
        return False
    if not cell.isdigit():
        return cell not in ("", "NULL") and not values.number(cell)
    is_dated = is_year(cell) and (not column or headers.YEAR.search(column))
    return bool(is_dated or headers.SURE_ID.search(column) or headers.ORDINAL.search(column))
