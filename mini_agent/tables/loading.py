"""Put a file's tables into a SQLite database, with a description of each for the model."""

import sqlite3
from bisect import bisect_left

from mini_agent.readers.sheets import Grid, some
from mini_agent.tables import headers
from mini_agent.tables.columns import Column, are_whole
from mini_agent.tables.layout import Table, find_tables
from mini_agent.tables.sql import Loaded, quote


def database_of(grids: list[Grid]) -> Loaded:
    db = sqlite3.connect(":memory:")
    db.execute("PRAGMA user_version = 1")  # an untouched database cannot be serialised
    tables: list[tuple[str, str]] = []
    notes, wide = [], []
    for grid in grids:
        notes += [f"Sheet {grid.name}: {note}" if grid.name else note for note in grid.notes]
        for count, table in enumerate(find_tables(grid), 1):
            suffix = f"_{grid.name}" * bool(grid.name) + f"_{count}" * (count > 1)
            if count == 1 and len(table.columns) > 1:  # a sheet of notes does not count
                wide.append(len(tables))
            _create(db, f"t{len(tables)}", table)
            tables.append((suffix, _describe(table)))
    db.commit()
    main = wide[0] if len(wide) == 1 else 0 if len(tables) == 1 else None
    return Loaded(db.serialize(), tables, notes, main)


def _create(db: sqlite3.Connection, name: str, table: Table) -> None:
    kinds = [_sql_type(*each) for each in table.columns.items()]
    names = list(map(quote, table.columns))
    definition = ", ".join(map(" ".join, zip(names, kinds, strict=True)))
    rows = list(zip(table.rows, *(column.cells for column in table.columns.values()), strict=True))
    parts = {name: rows}
    if table.totals:
        parts[name] = [row for row in rows if row[0] not in table.totals]
        parts[f"{name}__totals"] = [row for row in rows if row[0] in table.totals]
    for part, content in parts.items():
        db.execute(f"CREATE TABLE {part} ({definition})")
        insert = f"INSERT INTO {part} (rowid, {', '.join(names)}) VALUES (?{', ?' * len(names)})"
        db.executemany(insert, content)


def _sql_type(name: str, column: Column) -> str:
    """Amounts are REAL, or 1 / 2 would be 0. Ids are not, or 'INV-' || 8100 would end in .0."""
    if (headers.ID.search(name) or headers.YEAR.search(name)) and are_whole(column):
        return "INTEGER"
    return "REAL" if column.kind == "number" else "TEXT"


def _describe(table: Table) -> str:
    columns = ", ".join(f"{quote(name)} {column.kind}" for name, column in table.columns.items())
    notes = list(table.notes)
    if table.totals:
        numbers = some([f"row {row} {label}".strip() for row, label in table.totals.items()])
        notes.append(f"Totals ({numbers}) are left out; add __totals to the name for them.")
    gaps, places = [], [bisect_left(table.rows, row) for row in table.totals]
    for name, column in table.columns.items():
        notes += [f"{quote(name)} {note}." for note in column.notes]
        in_totals = sum(column.cells[place] is None for place in places)
        if count := column.cells.count(None) - in_totals:
            gaps.append(f"{count:,} in {quote(name)}")
    if gaps:
        notes.append(f"NULL cells, which are not zeros: {some(gaps)}.")
    size = len(table.rows) - len(table.totals)
    return "\n  ".join([f"({size:,} rows): {columns}", *notes])
