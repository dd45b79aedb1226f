"""Find the tables in a grid: the header under its titles, the data, and the rows of totals."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mini_agent.readers.sheets import Grid, Unknown, letters, show, some
from mini_agent.tables import values
from mini_agent.tables.columns import MISSING, Column, typed
from mini_agent.tables.totals import find_totals

HEADER_SEARCH = 30  # rows
Row = tuple[int, list[Any]]  # a row's number in the sheet, and its cells


@dataclass
class Table:
    rows: list[int]  # the sheet's number for each row
    columns: dict[str, Column]
    totals: dict[int, str] = field(default_factory=dict)  # rows that add up others, and labels
    notes: list[str] = field(default_factory=list)


def find_tables(grid: Grid) -> list[Table]:
    _spread_merged(grid)
    rows = [row for row in enumerate(grid.rows, 1) if any(map(_is_filled, row[1]))]
    tables, blocks = [], [rows]
    for rest in blocks:
        while rest:
            at = _header_place(rest)
            if start := [i for i in range(at - 1) if _is_small_table(rest[i], rest[i + 1])]:
                blocks.append(rest[start[0] : at])  # narrower tables, above the main one
            names, notes, rest = _header(rest, at)
            end = _next_table(rest)
            tables.append(_table(names, rest[:end], notes, grid.decimal_comma))
            if rest := rest[end:]:
                advice = "if its rows belong to this one, use both"
                notes.append(f"Row {rest[0][0]} was taken to start the next table; {advice}.")
    return tables


def _is_filled(cell: Any) -> bool:
    return cell != "" and not (type(cell) is str and cell.isspace())


def _is_word(cell: Any) -> bool:
    if type(cell) is not str or not (text := cell.strip()) or text.lower() in MISSING:
        return False
    return not (values.number(text) or values.date(text, True) or values.date(text, False))


def _is_amount(cell: Any) -> bool:
    """A number that could not be a column's name, as a year could."""
    if isinstance(cell, str) and not isinstance(cell, Unknown):
        found = values.number(cell)
        cell = found and (found.comma if found.point is None else found.point)
    return isinstance(cell, float | int) and not (1900 <= cell <= 2100 and cell == int(cell))


def _breadth(cells: list[Any]) -> int:
    """How many cells are filled. A title that is merged across the table counts once."""
    filled = list(filter(_is_filled, cells))
    return 1 if len(set(filled)) == 1 and type(filled[0]) is str else len(filled)


def _spread_merged(grid: Grid) -> None:
    """A merged label belongs to every cell it covers. A merged amount must still count once."""
    for (top, left), (bottom, right) in grid.merged:
        if top < len(grid.rows) and left < len(grid.rows[top]):
            value = grid.rows[top][left]
            is_number = isinstance(value, float | int) or values.number(show(value))
            # Only its place tells the year 2000 from an amount of 2000.
            if not is_number or not _is_amount(value) and (left == 0 or right > left):
                for cells in grid.rows[top : bottom + 1]:
                    cells[left : right + 1] = [value] * len(cells[left : right + 1])


def _header_place(rows: list[Row]) -> int:
    breadths = [_breadth(cells) for _, cells in rows[:HEADER_SEARCH]]
    widest = max(breadths)
    at = next(i for i, n in enumerate(breadths) if n * 2 > widest or n > 2 or n == widest)
    while at + 1 < len(breadths) and _is_preamble(rows[at], rows[at + 1]):
        at += 1
    return at


def _is_small_table(header: Row, row: Row) -> bool:
    is_names = _breadth(header[1]) > 1 and all(map(_is_word, filter(_is_filled, header[1])))
    return is_names and row[0] == header[0] + 1 and any(map(_is_amount, row[1]))


def _header(rows: list[Row], at: int) -> tuple[list[str], list[str], list[Row]]:
    """The column names, notes on what was passed over, and the rows below."""
    titles = [" ".join(dict.fromkeys(map(show, cells))).strip()[:80] for _, cells in rows[:at]]
    notes = [f"Above the table: {some(titles, 4)}"] if titles else []
    number, cells = rows[at]
    amounts = [cell for cell in cells if _is_amount(cell)]
    counts_up = len(amounts) > 2 and list(map(show, amounts)) == list(
        map(str, range(1, len(amounts) + 1))
    )
    numeric = _numeric_columns(rows[at + 1 :])
    is_data = (
        len(amounts) * 2 >= _breadth(cells)
        or numeric
        and all(_is_amount(cells[i]) for i in numeric)
    )
    if is_data and not counts_up:
        return [""] * len(cells), [*notes, "It has no header: columns go by letter."], rows[at:]
    names, body = [show(cell) for cell in cells], rows[at + 1 :]
    levels = [names]
    while len(levels) < 3 and len(body) > 1 and _continues_header(cells, body):
        levels.append([show(cell) for cell in body[0][1]])
        names, last, body = _joined(names, levels[-1]), body[0][0], body[1:]
    if len(levels) > 1:
        said = " over ".join(some(list(filter(None, dict.fromkeys(row)))) for row in levels)
        return names, [*notes, f"The header is rows {number} to {last}: {said}."], body
    if at and _is_grouping(rows[at - 1], number, names):
        names = _joined([show(cell) for cell in rows[at - 1][1]], names)
    return names, [*notes, f"The header is row {number}."], body


def _is_preamble(row: Row, following: Row) -> bool:
    """Details such as "Exported by, Finance" stand above a fuller row that is all names."""
    names = list(filter(_is_filled, following[1]))
    if not all(map(_is_word, names)) or len(set(names)) < len(names):
        return False
    cells, after_gap = list(filter(_is_filled, row[1])), following[0] > row[0] + 1
    if len(names) > len(cells):
        return after_gap or len(names) > len(cells) + 1 or not all(map(_is_word, cells))
    return len(names) == len(cells) and after_gap and not all(map(_is_word, cells))


def _is_grouping(above: Row, number: int, names: list[str]) -> bool:
    """Group names matter when the names under them repeat or are missing."""
    filled = [name for name in names if name]
    unnamed = any(_is_filled(top) and not name for top, name in zip(above[1], names, strict=True))
    return (
        above[0] == number - 1
        and _breadth(above[1]) > 1
        and (unnamed or len(set(filled)) < len(filled))
    )


def _numeric_columns(rows: list[Row]) -> list[int]:
    columns = zip(*(cells for _, cells in rows[:6]), strict=True)
    return [place for place, cells in enumerate(columns) if any(map(_is_amount, cells))]


def _continues_header(header: list[Any], body: list[Row]) -> bool:
    """Units, years or sub-headings: no amounts, over columns of amounts, and not a record."""
    cells, numeric = body[0][1], _numeric_columns(body[1:])
    if any(map(_is_amount, cells)) or not any(_is_filled(cells[i]) for i in numeric):
        return False
    if any(isinstance(cell, Unknown) for cell in cells):
        return False
    has_own_label = _is_filled(header[0]) and _is_filled(cells[0]) and cells[0] != header[0]
    above = [name for i, name in enumerate(header) if i in numeric or _is_filled(name)]
    has_groups = "" in above or len(set(above)) < len(above)  # a record would need no more names
    if all(_is_word(cell) or cell == "-" for cell in filter(_is_filled, cells)):
        return has_groups or not has_own_label
    return not has_own_label and (has_groups or 0 not in numeric and len(numeric) > 1)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """ "2025" over "Q1" is "2025 Q1". A group's name carries on over the empty cells after it."""
    for row in (upper, lower):
        used = [name for name, *pair in zip(row, upper, lower, strict=True) if any(pair)]
        if all(used) and len(set(used)) == len(used):
            return row  # one row is enough to tell the columns apart
    names, group = [], ""
    for top, bottom in zip(upper, lower, strict=True):
        group = top or (group if bottom else "")
        names.append(" ".join(dict.fromkeys([group, bottom])))
    return names


def _next_table(rows: list[Row]) -> int:
    """Another table starts after an empty row, with words where this one has amounts."""
    numeric = _numeric_columns(rows)
    for start in range(1, len(rows) - 1):
        if rows[start][0] == rows[start - 1][0] + 1:
            continue
        at = start + (_breadth(rows[start][1]) == 1)  # it may have a title
        cells, following = rows[at][1], rows[at + 1 : at + 2]
        is_names = _breadth(cells) > 1 and not any(map(_is_amount, cells))
        has_data = following and any(map(_is_amount, following[0][1]))
        if is_names and has_data and any(_is_word(cells[i]) for i in numeric):
            return start
    return len(rows)


def _table(names: list[str], body: list[Row], notes: list[str], decimal_comma: bool) -> Table:
    if repeats := [str(number) for number, cells in body if cells == names]:
        notes.append(f"Left out, as repeats of the header: row {some(repeats)}.")
        body = [row for row in body if row[1] != names]
    footer = []
    while len(body) > 1 and _is_footnote(body[-1], body[-2], names):
        number, cells = body.pop()
        footer.append(f"row {number} {next(filter(_is_filled, cells))[:200]!r}")
    if footer:
        notes.append(f"Below the table: {some(footer[::-1], 4)}")
    numbers = [number for number, _ in body]
    raw = list(zip(*(cells for _, cells in body), strict=True)) or [()] * len(names)
    table, seen = Table(numbers, {}, notes=notes), Counter({"rowid": 1})
    for place, (name, column) in enumerate(zip(names, raw, strict=True)):
        name = " ".join(name.split())
        if not name and not any(map(_is_filled, column)):
            continue
        if not name and any(names):
            notes.append(f"Column {letters(place)} has values but no name; rows may be shifted.")
        name = name or letters(place)
        seen[name.lower()] += 1
        name += f"_{seen[name.lower()]}" if seen[name.lower()] > 1 else ""
        table.columns[name] = typed(name, column, numbers, decimal_comma)
    worded = [column for column in raw if str in map(type, column)]
    amounts = [column.cells for column in table.columns.values() if column.kind == "number"]
    table.totals = find_totals(worded, amounts, numbers, notes)
    return table


def _is_footnote(row: Row, above: Row, names: list[str]) -> bool:
    first = next(filter(_is_filled, row[1]))
    if _breadth(row[1]) > 1 or not _is_word(first) or sum(map(bool, names)) < 2:
        return False
    is_note = re.match(
        r"\*|(notes?|sources?|注|备注|说明|数据来源|来源|制表人?)\s*[:：]", first, re.I
    )
    return row[0] > above[0] + 1 or bool(is_note)
