"""Put a file's tables into a SQLite database, with what is known of each."""

import sqlite3
from collections import Counter
from contextlib import closing
from hashlib import blake2b

from mini_agent.readers.document import Document
from mini_agent.readers.sheets import Grid, hidden_notes, letters, show, some
from mini_agent.tables import headers
from mini_agent.tables.catalogue import quote
from mini_agent.tables.columns import Column, are_whole
from mini_agent.tables.habits import Habits
from mini_agent.tables.layout import find_tables
from mini_agent.tables.markdown_tables import grids_in
from mini_agent.tables.stored import Field, Loaded, Stored
from mini_agent.tables.table import Table, unique

MAX_RECORDS = 20_000  # rows of a table, to be compared with those of other files


def database_of(grids: list[Grid], with_cells: bool = False) -> Loaded:
    """`with_cells` adds each table's whole grid, with nothing guessed."""
    db, habits, tables, seen = new_database(), Habits(grids), list[Stored](), Counter[str]()
    notes, wide = [], []
    for grid in grids:
        own = grid.notes + hidden_notes(grid)
        notes += [f"Sheet {grid.name}: {note}" if grid.name else note for note in own]
        for count, table in enumerate(_added(db, grid, habits, len(tables), with_cells), 1):
            table.is_hidden = "This sheet is hidden." in grid.notes
            if count == 1 and len(table.fields) > 1 and not table.is_hidden:  # and not of notes
                wide.append(len(tables))
            table.suffix = unique(f"_{grid.name}" if grid.name else "", seen)
            tables.append(table)
    main = (
        wide[0] if len(wide) == 1 else 0 if len(tables) == 1 and not tables[0].is_hidden else None
    )
    return finished(db, tables, notes, main)


def of_document(document: Document, with_cells: bool = False) -> Loaded:
    db, tables, habits = new_database(), list[Stored](), Habits(grids := grids_in(document))
    for number, grid in enumerate(grids, 1):
        for table in _added(db, grid, habits, len(tables), with_cells):
            table.suffix, table.sheet = f"_{len(tables) + 1}" if tables else "", str(number)
            table.notes += grid.notes[:5]
            for each in table.fields:
                each.letter = ""
            tables.append(table)
    return finished(db, tables, document.notes, 0 if tables else None)


def new_database() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.execute("PRAGMA user_version = 1")  # an untouched database cannot be serialised
    db.deserialize(db.serialize())  # now it is one block of memory, which saves a copy at the end
    return db


def finished(
    db: sqlite3.Connection, tables: list[Stored], notes: list[str], main: int | None
) -> Loaded:
    db.commit()
    with closing(db):
        return Loaded(db.serialize(), tables, notes, main)


def _added(
    db: sqlite3.Connection, grid: Grid, habits: Habits, first: int, with_cells: bool
) -> list[Stored]:
    cells = [list(row) for row in grid.rows] if with_cells else []  # before merged cells spread
    found = []
    for number, table in enumerate(find_tables(grid, habits), first):
        name = f"t{number}"
        if grid.pages:
            page = "_page" if "page" in map(str.lower, table.columns) else "page"
            table.columns[page] = Column("page", [grid.pages[row - 1] for row in table.rows])
        rows = list(zip(table.rows, *(each.cells for each in table.columns.values()), strict=True))
        db.executemany(define(db, name, table.columns), rows)
        hidden = [row for row in rows if row[0] - 1 in grid.hidden_rows]
        db.executemany(define(db, f"{name}__hidden", table.columns), hidden)
        if hidden:
            count = f"{len(hidden):,} of these rows are hidden"
            table.notes.append(f"{count}; add __hidden to the name for their rowids.")
        if names := [n for n, place in table.places.items() if place in grid.hidden_columns]:
            listed = some(list(map(quote, names)))
            table.notes.append(f"Hidden columns: {listed}. A file gets them only by name.")
        if cells:
            _create_cells(db, f"{name}__cells", cells)
        found.append(completed(db, name, table, table.columns, grid.name))
        found[-1].records = _records(table)
        for each in found[-1].fields:
            each.is_hidden = each.name in names
    return found


def _records(table: Table) -> dict[str, int]:
    """To tell when two downloads overlap. A row with no date may well come again next month."""
    columns = [table.columns[n] for n in sorted(table.columns) if table.columns[n].kind != "page"]
    if len(columns) < 3 or len(table.rows) > MAX_RECORDS or all(c.kind != "date" for c in columns):
        return {}
    rows = zip(table.rows, *(column.cells for column in columns), strict=True)
    return {blake2b(repr(row[1:]).encode(), digest_size=8).hexdigest(): row[0] for row in rows}


def define(db: sqlite3.Connection, name: str, columns: dict[str, Column]) -> str:
    """Create the table, and return the statement that adds a row with its rowid. A column with a
    doubt has no type, or SQLite would settle what 1.234 is."""
    types = {n: "" if each.doubts else _sql_type(n, each) for n, each in columns.items()}
    db.execute(f"CREATE TABLE {name} ({', '.join(f'{quote(n)} {types[n]}' for n in columns)})")
    names = ", ".join(map(quote, columns))
    return f"INSERT INTO {name} (rowid, {names}) VALUES (?{', ?' * len(columns)})"


def _create_cells(db: sqlite3.Connection, name: str, rows: list[list[object]]) -> None:
    names = ", ".join(quote(letters(place)) for place in range(len(rows[0])))
    db.execute(f"CREATE TABLE {name} ({names})")
    db.executemany(
        f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})",
        ([float(c) if isinstance(c, float) else show(c) or None for c in row] for row in rows),
    )


def _sql_type(name: str, column: Column) -> str:
    """Amounts are REAL, or 1 / 2 would be 0."""
    if column.kind == "page" or headers.is_id(name) and are_whole(column):
        return "INTEGER"
    return "REAL" if column.kind == "number" else "TEXT"


def completed(
    db: sqlite3.Connection, name: str, table: Table, loaded: dict[str, Column], sheet: str = ""
) -> Stored:
    """Describe a table whose rows are all in, and put its totals beside it."""
    notes = list(table.notes)
    rows = [(row, *map(cells.get, loaded)) for row, cells in table.totals.items()]
    db.executemany(define(db, f"{name}__totals", loaded), rows)
    if rows:
        labels = (next((c for c in row if isinstance(c, str)), "") for row in rows)
        cited = some(
            [f"row {n} {label}".strip() for n, label in zip(table.totals, labels, strict=True)]
        )
        notes.append(f"Totals ({cited}) are left out; add __totals to the name for them.")
    counts = "".join(f", count({quote(each)})" for each in loaded)
    size, *numbers = db.execute(f"SELECT count(*){counts} FROM {name}").fetchone()
    filled, fields = dict(zip(loaded, numbers, strict=True)), []
    for each, column in table.columns.items():
        notes += [f"{quote(each)} {note}." for note in column.notes]
        if column.kind == "number" and column.unit.said not in ("", "%", each):
            notes.append(f"{quote(each)} is in {column.unit.said.removeprefix(each).strip()}.")
        kind = "" if filled.get(each) == 0 else column.kind.replace("page", "number")
        fields.append(Field(each, kind, _sql_type(each, column), column.unit, column.doubts))
        fields[-1].labels, fields[-1].is_loaded = column.labels, each in loaded
        fields[-1].has_gaps = filled.get(each, size) < size
        fields[-1].letter = letters(table.places[each]) if each in table.places else ""
    if gaps := [f"{size - n:,} in {quote(each)}" for each, n in filled.items() if n < size]:
        notes.append(f"NULL cells, which are not zeros: {some(gaps)}.")
    ends = f"SELECT (SELECT min(rowid) FROM {name}), (SELECT max(rowid) FROM {name})"
    span = db.execute(ends).fetchone() if size else (0, 0)
    return Stored("", sheet, size, fields, notes, table.doubts, span, list(table.totals))
