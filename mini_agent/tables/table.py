"""Make a table of the rows under a header: its typed columns, its totals and its doubts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from mini_agent.readers.sheets import letters, show, some
from mini_agent.tables import headers, outlines, totals, units
from mini_agent.tables.columns import Cells, Column, typed
from mini_agent.tables.doubts import ROW_WAYS, Doubt
from mini_agent.tables.habits import Habits
from mini_agent.tables.header_rows import Header
from mini_agent.tables.rows import Row, is_amount, is_filled, is_word

DITTO = {'"', "〃", "同上", "ditto", "''"}
YEARS = range(1990, 2041)
EXCHANGE = re.compile(r"(?i)rate|fx|kurs|汇率")
AT_HOME = re.compile(r"(?i)base|local|reporting|home|converted|本位|本币|折")


@dataclass
class Table:
    rows: list[int]  # the sheet's number for each row
    columns: dict[str, Column]
    notes: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)  # of each column in the sheet
    totals: dict[int, dict[str, Any]] = field(default_factory=dict)  # rows that add up others
    doubts: list[Doubt] = field(default_factory=list)  # about its rows


def made(header: Header, body: list[Row], habits: Habits) -> Table:
    numbers = [number for number, _ in body]
    raw = list(zip(*(cells for _, cells in body), strict=True)) or [()] * len(header.names)
    places = column_places(header, [any(map(is_filled, column)) for column in raw])
    sources = {
        name: Cells(name, raw[place], numbers, habits, unit_of(header, name, place))
        for name, place in places.items()
    }
    table = Table(numbers, {n: typed(each) for n, each in sources.items()}, header.notes, places)
    _take_out_totals(table, sources, body)
    for name, column in table.columns.items():
        column.doubts += _left_blank(table, name) + _shifted(table, header, name, habits)
    doubt_neighbours(table)
    return table


def column_places(header: Header, used: list[bool]) -> dict[str, int]:
    """The name of each column that has a name or values, and its place in the sheet."""
    places, seen = {}, Counter({"rowid": 1})
    for place, name in enumerate(" ".join(name.split()) for name in header.names):
        if not name and used[place] and any(header.names):
            header.notes.append(f"Column {letters(place)} has values but no name.")
        if name or used[place]:
            places[unique(name or letters(place), seen)] = place
    return places


def unique(name: str, seen: Counter[str]) -> str:
    while seen[name.lower()]:
        seen[name.lower()] += 1
        name += f"_{seen[name.lower()]}"
    seen[name.lower()] = 1
    return name


def unit_of(header: Header, name: str, place: int) -> units.Unit:
    own, shared = units.in_heading(header.headings[place]), units.in_titles(header.titles)
    is_own = own.power or own.name == "CNY" or own.name and own.name != shared.name
    return own if is_own or not headers.is_amount(name) else shared


def _amounts(table: Table) -> list[list[Any]]:
    columns = table.columns.items()
    found = {n: c.numbers() for n, c in columns if c.kind == "number" or _may_be_numbers(c)}
    return [cells for n, cells in found.items() if not headers.is_id(n)] or list(found.values())


def _may_be_numbers(column: Column) -> bool:
    return any(doubt.are_labels for doubt in column.doubts) and not totals.has_words(
        column.cells[:1]
    )


def _take_out_totals(table: Table, sources: dict[str, Cells], body: list[Row]) -> None:
    amounts = _amounts(table)
    details = [
        sources[name].cells
        for name, column in table.columns.items()
        if column.kind != "number" or headers.is_id(name)
    ]

    def count_details(place: int) -> int:
        return sum(map(is_filled, {cells[place] for cells in details}))

    worded = [each.cells for each in sources.values() if str in map(type, each.cells)]
    found = totals.find(totals.labels_in(worded), amounts, count_details)
    rest = [place for place in range(len(body)) if place not in found.totals]
    labels = [show(next(filter(is_filled, cells))) for _, cells in body[: outlines.MAX_ROWS]]
    parents = outlines.parents(amounts, labels, rest) if len(labels) == len(body) else []
    doubtful = {*found.doubtful, *parents, *_without_keys(body, rest)}
    for cause, places in [
        ("may be totals or results of other rows", sorted(doubtful)),
        ("may belong to the header", [0] if _is_years(amounts, body) else []),
    ]:
        if places:
            cited = some([_cited(body[place]) for place in places], 5)
            rows = [body[place][0] for place in places]
            table.doubts.append(Doubt(f"has rows that {cause}: {cited}", [*ROW_WAYS], rows=rows))
    table.totals = {
        body[place][0]: {name: column.cells[place] for name, column in table.columns.items()}
        for place in found.totals
    }
    if found.totals:  # and what stands in a total's row casts no doubt on the others
        table.rows = [table.rows[place] for place in rest]
        for name, source in sources.items():
            source.cells, source.rows = [source.cells[place] for place in rest], table.rows
            table.columns[name] = typed(source)
    last = [place for place, label in found.totals.items() if totals.is_own_total(label)][-1:]
    sure = [place for place in rest if place not in doubtful]
    if last and not any(totals.is_borne_out(last[0], amounts, kept) for kept in (rest, sure)):
        _doubt_sums(table, body[last[0]])


def _doubt_sums(table: Table, total: Row) -> None:
    """The file's own total is the one sign of a row that counts twice, or of one that was lost."""
    for name, column in table.columns.items():
        has_total = is_amount(total[1][table.places[name]])
        if column.kind == "number" and has_total and not column.doubts:
            cause = f"does not add up to its total, {_cited(total)}"
            column.doubts.append(Doubt(cause, ["as_read"], is_firm=True))


def _without_keys(body: list[Row], places: list[int]) -> list[int]:
    """Last rows that lack the first cell, which every record has: Highest, Lowest, Tax."""
    lacking = [place for place in places if not is_filled(body[place][1][0])]
    is_foot = (
        1 < len(lacking) <= min(totals.FOOT, len(places) / 2) and lacking == places[-len(lacking) :]
    )
    return [place for place in lacking if is_foot and sum(map(is_word, body[place][1])) == 1]


def _cited(row: Row) -> str:
    return f"row {row[0]} {' '.join(map(show, filter(is_filled, row[1]))).strip()[:50]!r}"


def _is_years(amounts: list[list[Any]], body: list[Row]) -> bool:
    """A first row of years, over columns that hold no others."""
    if len(body) < 2 or not amounts or not all(cells[0] in YEARS for cells in amounts):
        return False
    is_named = any(headers.YEAR.search(show(cell).strip()) for cell in body[0][1])
    return (len(amounts) > 1 or is_named) and not any(cells[1] in YEARS for cells in amounts)


def _left_blank(table: Table, name: str) -> list[Doubt]:
    """A label that is written once for its group, as a pivot table does, or repeated by a mark."""
    column = table.columns[name]
    if column.kind == "number" or not column.cells or column.cells[0] in (None, *DITTO):
        return []
    cells = zip(table.rows, column.cells, strict=True)
    if marked := [row for row, cell in cells if cell in DITTO]:
        column.doubts.clear()
        return [Doubt(f"repeats the cell above in row {marked[0]}", ["filled_down"], rows=marked)]
    names = list(table.columns)
    if names.index(name) > 1 or column.cells.count(None) < max(2, len(column.cells) / 5):
        return []
    later = (table.columns[each] for each in names[names.index(name) + 1 :])
    is_grouping = name == names[0] or any(c.kind == "text" and all(c.cells) for c in later)
    if not is_grouping or any(a and a == b for a, b in pairwise(column.cells)):
        return []
    rows = [row for row, cell in zip(table.rows, column.cells, strict=True) if cell is None]
    cause = f"may give each label once for the rows below it: row {some(list(map(str, rows)), 4)}"
    return [Doubt(f"{cause} have none", ["as_blank", "filled_down"], rows=rows)]


def _shifted(table: Table, header: Header, name: str, habits: Habits) -> list[Doubt]:
    """A comma without quotation marks, as in 1,200, pushes a row's cells past its header."""
    *_, (last, beyond) = table.columns.items()
    is_unnamed = habits.separator and any(header.names) and not header.names[table.places[last]]
    if not is_unnamed or table.columns[name].kind != "number" or name == last:
        return []
    pairs = zip(table.rows, beyond.cells, strict=True)
    rows = [row for row, cell in pairs if cell is not None and not is_word(cell)]
    if not rows or len(rows) == len(table.rows) and not _are_thousands(beyond.cells):
        return []
    cause = f"may be cut or shifted in row {some(list(map(str, rows)), 4)}, which has more cells"
    return [Doubt(f"{cause} than the header", ["as_read"], rows=rows, is_unknown=True)]


def _are_thousands(cells: Sequence[Any]) -> bool:
    return all(is_amount(cell) and re.fullmatch(r"\d{3}(\.\d+)?", show(cell)) for cell in cells)


def doubt_neighbours(table: Table) -> None:
    """What other columns say of a column of amounts: that it has a twin, or several currencies."""
    columns = table.columns
    amounts = [n for n, column in columns.items() if column.kind == "number"]
    for name in amounts:
        if f"{name}_2" in amounts and not any(each.is_firm for each in columns[name].doubts):
            cause = f'has a second column of that name beside it, here called "{name}_2"'
            twin = Doubt(cause, ["as_read"], is_firm=True, unless=[f"{name}_2"])
            columns[name].doubts.append(twin)
    rates = [name for name in amounts if EXCHANGE.search(name)]
    for by, column in columns.items():
        if not column.labels or not all(map(units.is_money, column.labels)):
            continue
        found = sorted(set(map(units.name_of, column.labels)))
        for name in amounts:
            is_open = not (columns[name].unit.name or name in rates or AT_HOME.search(name))
            if not is_open or not headers.is_amount(name):
                continue
            if len(found) == 1:
                columns[name].unit = units.in_heading(column.labels[0])
            elif not any(each.units for each in columns[name].doubts):
                cause = f'is in the currency that "{by}" gives each row: {some(found)}'
                mixed = Doubt(cause, ["any_unit"], units=found, units_in=by, unless=[by, *rates])
                columns[name].doubts.append(mixed)
