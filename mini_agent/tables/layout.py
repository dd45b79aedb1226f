"""Find the tables in a grid: where each begins and ends, beside, above and below the others."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Any

from mini_agent.readers.sheets import Grid, show, some
from mini_agent.tables import values
from mini_agent.tables.doubts import ROW_WAYS, Doubt
from mini_agent.tables.habits import Habits
from mini_agent.tables.header_rows import HEADER_SEARCH, Header, header_place, split_header
from mini_agent.tables.rows import (
    Row,
    breadth,
    is_amount,
    is_filled,
    is_word,
    is_year,
    numeric_columns,
)
from mini_agent.tables.table import Table, doubt_neighbours, made, unique
from mini_agent.tables.totals import CERTAIN, HINT, PLAIN

RULE = re.compile(r" *[-=_─]{3,} *")
PAGE = re.compile(r"(?i)(\b(page|seite|p[aá]gina) |第 ?(?=\d+ ?页))\d+")
REMARK = re.compile(  # a rule, a footnote, or a label with a colon
    r"(?i)[-=_]{4}|\*|(notes?|sources?|注|备注|说明|数据来源|来源|制表人?)\s*[:：]|[^\d]{1,30}[:：]$"
)


def find_tables(grid: Grid, habits: Habits) -> list[Table]:
    _spread_merged(grid)
    rows = [row for row in enumerate(grid.rows, 1) if _has_content(row[1])]
    if len(sides := _sides(rows)) < 2:
        tables = _stacked(rows, grid, habits)
    else:
        found = [_stacked(_only(rows, side), grid, habits) for side in sides]
        tables = [_abreast([each[0] for each in found]), *(t for each in found for t in each[1:])]
    for table in tables:
        table.doubts += [Doubt(cause, ["all_rows"], is_firm=True) for cause in grid.doubts]
        if struck := [row for row in table.rows if row - 1 in grid.struck_rows]:
            cause = f"has rows that are struck out: row {some(list(map(str, struck)))}"
            table.doubts.append(Doubt(cause, [*ROW_WAYS], rows=struck))
    return tables


def _has_content(cells: list[Any]) -> bool:
    """A row of dashes is only a line."""
    return any(is_filled(c) and not (type(c) is str and RULE.fullmatch(c)) for c in cells)


def has_sides(grid: Grid) -> bool:
    return len(_sides(list(enumerate(grid.rows)))) > 1


def has_small_table(rows: list[Row], header: int) -> bool:
    return any(map(_is_small_table, rows[: header - 1], rows[1:header]))


def _sides(rows: list[Row]) -> list[range]:
    """An empty column parts two tables if each has labels and amounts of its own."""
    sample = [cells for _, cells in rows[:200] if breadth(cells) > 1]
    columns = [list(filter(is_filled, cells)) for cells in zip(*sample, strict=True)]

    def is_table(start: int, stop: int) -> bool:
        first, *rest = [cells for cells in columns[start:stop] if cells] or [list[Any]()]
        has_amounts = any(is_amount(cell) for cells in rest for cell in cells)
        return has_amounts and sum(map(is_amount, first)) * 2 < len(first)

    starts = [0]
    for gap in (n for n, cells in enumerate(columns[:-1]) if not cells and columns[n + 1]):
        if is_table(starts[-1], gap) and is_table(gap, len(columns)):
            starts.append(gap)
    return [range(*ends) for ends in pairwise([*starts, len(columns)])]


def _only(rows: list[Row], side: range) -> list[Row]:
    kept = ((n, [c if i in side else "" for i, c in enumerate(cells)]) for n, cells in rows)
    return [row for row in kept if any(map(is_filled, row[1]))]


def _abreast(sides: list[Table]) -> Table:
    """One table, so that every column goes by the sheet's name. Each side keeps its own totals."""
    rows = sorted({row for side in sides for row in side.rows})
    table, seen, parts = Table(rows, {}), Counter[str](), []
    for side in sides:
        names = {unique(name, seen): name for name in side.columns}
        for name, old in names.items():
            cells = dict(zip(side.rows, side.columns[old].cells, strict=True))
            table.columns[name] = replace(side.columns[old], cells=list(map(cells.get, rows)))
            table.places[name] = side.places[old]
            for row, total in side.totals.items():
                table.totals.setdefault(row, {})[name] = total[old]
        parts.append(", ".join(names))
        table.notes += [note for note in side.notes if note not in table.notes]
        for doubt in side.doubts:  # the rest of such a row is another table's
            own = Doubt(doubt.cause, ["as_read", "known_only"], rows=doubt.rows)
            for name in names:
                table.columns[name].doubts.append(own)
    table.notes.append(f"These stand side by side, and may be unrelated: {' | '.join(parts)}.")
    doubt_neighbours(table)
    return table


def _stacked(rows: list[Row], grid: Grid, habits: Habits) -> list[Table]:
    tables, blocks = [], [rows]
    said = [grid.name, *grid.captions]  # what is said at the top holds for the tables below, too
    for rest in blocks:
        while rest:
            at = header_place(rest)
            if start := [i for i in range(at - 1) if _is_small_table(rest[i], rest[i + 1])]:
                blocks.append(rest[start[0] : at])  # narrower tables, above the main one
            header, body = split_header(rest, at)
            rest = _without_repeats(rest[: len(rest) - len(body)], body, header)
            said = header.titles = header.titles + said
            end = _next_table(rest)
            tables.append(made(header, without_footer(rest[:end], header), habits))
            if rest := rest[end:]:
                header.notes.append(f"The next table starts at row {rest[0][0]}.")
                if sum(number >= rest[0][0] for number, _ in body) > len(rest):
                    cause = f"may go on after row {rest[0][0]}, where its header stands again"
                    tables[-1].doubts.append(Doubt(cause, ["all_rows"], is_firm=True))
    return tables


def _spread_merged(grid: Grid) -> None:
    """A merged label belongs to every cell it covers. A merged amount must still count once."""
    for (top, left), (bottom, right) in grid.merged:
        if top < len(grid.rows) and left < len(grid.rows[top]):
            value = grid.rows[top][left]
            is_number = isinstance(value, float | int) or values.number(show(value))
            # Only its place tells the year 2000 from an amount of 2000.
            if not is_number or not is_amount(value) and (left == 0 or right > left):
                for cells in grid.rows[top : bottom + 1]:
                    cells[left : right + 1] = [value] * len(cells[left : right + 1])


def _is_small_table(header: Row, row: Row) -> bool:
    is_names = breadth(header[1]) > 1 and all(map(is_word, filter(is_filled, header[1])))
    return is_names and row[0] == header[0] + 1 and any(map(is_amount, row[1]))


def _next_table(rows: list[Row]) -> int:
    """Where a row of names stands over amounts again."""
    numeric = numeric_columns(rows[:2]) or numeric_columns(rows)
    for start in range(1, len(rows) - 1):
        above, is_apart = rows[start - 1][1][0], rows[start][0] > rows[start - 1][0] + 1
        if not is_apart and any(type(rows[start][1][i]) is float for i in numeric):
            continue  # the quick way past nearly every row
        is_after_total = type(above) is str and (PLAIN.fullmatch(above) or CERTAIN.fullmatch(above))
        if not is_apart and not is_after_total and numeric:
            first = rows[start][1][numeric[0]]
            if type(first) is str and first[-1:].isdigit():
                continue
        at = start
        while at < min(start + 3, len(rows) - 2) and breadth(rows[at][1]) == 1:  # its titles
            at += 1
        cells, below = rows[at][1], rows[at + 1][1]
        if breadth(cells) < 2 or any(map(is_amount, cells)):
            continue
        over = [cell for cell, under in zip(cells, below, strict=True) if is_amount(under)]
        words = {cell for cell in over if is_word(cell)}
        is_names = all(is_word(c) or not is_filled(c) or is_year(c) for c in cells)
        if is_apart or is_after_total:
            if words and (is_names or any(is_word(cells[i]) for i in numeric)):
                return start
            if is_names and len(over) > 1 and all(map(is_year, over)):
                return start
        elif numeric and is_names and len(words) == len(over) >= (1 if at > start else 2):
            return start
    return len(rows)


def _without_repeats(top: list[Row], body: list[Row], header: Header) -> list[Row]:
    """A printed report has its heading on every page. The header alone, after a gap or under a
    title of its own, starts another table instead."""

    def shape(cells: list[Any]) -> str:
        return PAGE.sub("", "|".join(map(show, cells)))

    firsts, shapes = {cells[0] for _, cells in top}, {shape(cells) for _, cells in top}
    repeats: dict[int, None] = {}
    for (above, cells_above), (number, cells) in pairwise([*top[-1:], *body]):
        if cells[0] in firsts and shape(cells) in shapes:
            if PAGE.search(" ".join(map(show, cells_above))) and not any(
                map(is_amount, cells_above)
            ):
                repeats[above] = None
            is_own_start = number > above + 1 or breadth(cells_above) == 1
            if cells != header.names or above in repeats or not is_own_start:
                repeats[number] = None
    if repeats:
        header.notes.append(
            f"Left out, as repeats of the header: row {some([*map(str, repeats)])}."
        )
    return [row for row in body if row[0] not in repeats]


def without_footer(body: list[Row], header: Header) -> list[Row]:
    """A footer is the last rows that hold no record, from one that is set apart or is a remark."""
    names = header.names
    records = list(takewhile(lambda row: breadth(row[1]) > 1, body))
    numeric, width = numeric_columns(records or body), sum(map(bool, names))
    lead = next((i for i, name in enumerate(names) if name), 0)
    has_keys = not any(is_word(cells[lead]) for _, cells in body[:2])  # dates, or numbers
    end = len(body)
    for place in range(len(body) - 1, max(0, len(body) - HEADER_SEARCH), -1) if width > 1 else []:
        number, cells = body[place]
        first = next(filter(is_filled, cells))
        is_remark = type(first) is str and bool(REMARK.match(first.strip()))
        is_detail = is_remark and width > 2 and not HINT.search(first)  # "Exported rows:, 500"
        has_amounts = any(is_amount(cells[i]) for i in numeric)
        is_full = breadth(cells) > max(1, width / 2 if numeric else 0) and not (
            is_remark and numeric
        )
        if not is_word(first) or is_full or has_amounts and not (is_detail and has_keys):
            break
        if is_remark or number > body[place - 1][0] + 1 or has_keys and first is cells[lead]:
            end = place
    said = [(n, " ".join(map(show, filter(is_filled, cells)))) for n, cells in body[end:]]
    if said:
        cited = some([f"row {n} {text[:200]!r}" for n, text in said], 4)
        header.notes.append(f"Below the table: {cited}")
        header.titles = header.titles + [text for _, text in said]
    return body[:end]
