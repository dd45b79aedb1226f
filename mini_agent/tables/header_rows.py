"""Find a table's header under its titles, and the names that its rows give the columns."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from mini_agent.readers.sheets import Unknown, show, some
from mini_agent.tables import doubts
from mini_agent.tables.rows import Row, breadth, is_amount, is_filled, is_word, numeric_columns

HEADER_SEARCH = 30  # rows


@dataclass
class Header:
    names: list[str]
    headings: list[str]  # all that stands over each column, such as a row of units
    titles: list[str]  # what is said of the whole table
    notes: list[str]


def header_place(rows: list[Row]) -> int:
    breadths = [breadth(cells) for _, cells in rows[:HEADER_SEARCH]]
    widest = max(breadths)
    at = next(i for i, n in enumerate(breadths) if n * 2 > widest or n > 2 or n == widest)
    while at + 1 < len(breadths) and _is_preamble(rows[at], rows[at + 1], rows[at + 2 : at + 3]):
        at += 1
    # Several rows of "label, value" may be as wide as the table. Its header is the row of words
    # under which every column keeps to one kind, as theirs do not.
    for place in range(at + 1, min(len(breadths), len(rows) - 2)):
        cells, (below, further) = (
            rows[place][1],
            (_kinds(row[1]) for row in rows[place + 1 : place + 3]),
        )
        is_names = breadths[place] == widest and set(_kinds(cells)) <= {"word", ""}
        if is_names and _starts_table(rows[at : place + 1], below, further):
            return place
    return at


def _kinds(cells: list[Any]) -> list[str]:
    kinds = {"": lambda cell: not is_filled(cell), "word": is_word, "amount": is_amount}
    return [next((kind for kind, test in kinds.items() if test(cell)), "other") for cell in cells]


def _starts_table(above: list[Row], below: list[str], further: list[str]) -> bool:
    details = [list(filter(is_filled, cells)) for _, cells in above[:-1]]
    if not all(len(cells) <= 2 and is_word(cells[0]) for cells in details):
        return False
    has_colons = all(cells[0].strip().endswith((":", "：")) for cells in details if cells[1:])
    is_mixed = len({kind for cells in details[1:] for kind in _kinds(cells[1:])}) > 1
    is_apart = above[-1][0] > above[-2][0] + 1
    is_steady = below == further and "amount" in below
    return is_steady and (has_colons or is_apart and is_mixed or below[0] != "word")


def split_header(rows: list[Row], at: int) -> tuple[Header, list[Row]]:
    """The header, and the rows below it."""
    titles = [" ".join(dict.fromkeys(map(show, cells))).strip() for _, cells in rows[:at]]
    notes = [f"Above the table: {some([title[:80] for title in titles], 4)}"] if titles else []
    (number, cells), body = rows[at], rows[at + 1 :]
    amounts, numeric = sum(map(is_amount, cells)), numeric_columns(body)
    is_data = amounts * 2 >= breadth(cells) or numeric and all(is_amount(cells[i]) for i in numeric)
    if is_data and not (_is_scale(cells) and not any(_is_scale(row[1]) for row in body[:2])):
        blank = [""] * len(cells)
        notes.append("It has no header: columns go by letter.")
        return Header(blank, blank, titles, notes), rows[at:]
    names = [show(cell) for cell in cells]
    levels = [names]
    while len(levels) < 3 and len(body) > 1 and _continues_header(cells, body):
        levels.append([show(cell) for cell in body[0][1]])
        names, last, body = _joined(names, levels[-1]), body[0][0], body[1:]
    if len(levels) > 1:
        said = " over ".join(some(list(filter(None, dict.fromkeys(row)))) for row in levels)
        notes.append(f"The header is rows {number} to {last}: {said}.")
    else:
        if at and _is_grouping(rows[at - 1], number, names):
            names = _joined([show(cell) for cell in rows[at - 1][1]], names)
            titles.pop()
        notes.append(f"The header is row {number}.")
    headings = [" ".join(dict.fromkeys(parts)) for parts in zip(names, *levels, strict=True)]
    return Header(names, headings, titles, notes), body


def _is_scale(cells: list[Any]) -> bool:
    """Numbers that rise as names would: days 1, 2, 3, or sizes 36, 38, 40."""
    numbers = [doubts.read(cell, "number", []) for cell in cells if is_amount(cell)]
    steps = [b - a for a, b in pairwise(numbers)]
    return len(steps) > 1 and min(steps) > 0 and (len(set(steps)) == 1 or len(steps) > 2)


def _is_preamble(row: Row, following: Row, below: list[Row]) -> bool:
    """Details such as "Exported by, Finance" stand above a fuller row that is all names."""
    names = list(filter(is_filled, following[1]))
    if not all(map(is_word, names)) or len(set(names)) < len(names):
        return False
    cells, after_gap = list(filter(is_filled, row[1])), following[0] > row[0] + 1
    if len(names) > len(cells):
        is_over_data = "" in row[1][: len(cells)] and bool(numeric_columns(below))
        is_over_data = is_over_data and is_filled(row[1][0]) and is_filled(following[1][0])
        is_wider = len(names) > len(cells) + 1
        return after_gap or is_wider or is_over_data or not all(map(is_word, cells))
    return len(names) == len(cells) and after_gap and not all(map(is_word, cells))


def _is_grouping(above: Row, number: int, names: list[str]) -> bool:
    """Group names matter when the names under them repeat or are missing."""
    filled = [name for name in names if name]
    unnamed = any(is_filled(top) and not name for top, name in zip(above[1], names, strict=True))
    return (
        above[0] == number - 1
        and breadth(above[1]) > 1
        and (unnamed or len(set(filled)) < len(filled))
    )


def _continues_header(header: list[Any], body: list[Row]) -> bool:
    """Units, years or sub-headings: no amounts, over columns of amounts, and not a record."""
    cells, numeric = body[0][1], numeric_columns(body[1:])
    if any(map(is_amount, cells)) or not any(is_filled(cells[i]) for i in numeric):
        return False
    if any(isinstance(cell, Unknown) for cell in cells):
        return False
    has_own_label = is_filled(header[0]) and is_filled(cells[0]) and cells[0] != header[0]
    above = [name for i, name in enumerate(header) if i in numeric or is_filled(name)]
    has_groups = "" in above or len(set(above)) < len(above)  # a record would need no more names
    if all(is_word(cell) or cell == "-" for cell in filter(is_filled, cells)):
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
