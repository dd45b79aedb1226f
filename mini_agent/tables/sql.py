"""Load a file's tables into SQLite, and run one read-only query over several files."""

import re
import sqlite3
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mini_agent.errors import UserError
from mini_agent.readers import formats
from mini_agent.readers.sheets import some
from mini_agent.tables.layout import Table, find_tables

MAX_ROWS = 200_000  # in one result
MAX_VALUE = 1_000_000  # bytes in one value
ALLOWED = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
TOKENS = re.compile(r"""'[^']*'|--[^\n]*|/\*.*?\*/|`[^`]*`|\[[^\]]*\]|"((?:[^"]|"")*)\"""", re.S)


class Loaded(NamedTuple):
    """One file's tables, named t0, t1... so that the same bytes under any path can share them."""

    database: bytes
    tables: list[tuple[str, str]]  # each table's name after the file's stem, and a description
    notes: list[str]


class Result(NamedTuple):
    rows: list[list[Any]]  # the header first
    about: str  # the tables that were there to query, and what to beware of in them


def load(name: str, data: bytes) -> Loaded:
    db = sqlite3.connect(":memory:")
    db.execute("PRAGMA user_version = 1")  # an untouched database cannot be serialised
    tables: list[tuple[str, str]] = []
    notes = []
    for grid in formats.grids(name, data):
        notes += [f"Sheet {grid.name}: {note}" if grid.name else note for note in grid.notes]
        for count, table in enumerate(find_tables(grid), 1):
            suffix = f"_{grid.name}" * bool(grid.name) + f"_{count}" * (count > 1)
            _create(db, f"t{len(tables)}", table)
            tables.append((suffix, _describe(table)))
    db.commit()
    return Loaded(db.serialize(), tables, notes)


def run(files: dict[str, Loaded], sql: str) -> Result:
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute("PRAGMA temp_store = MEMORY")
    taken: set[str] = set()
    about = "\n".join(line for item in files.items() for line in _attach(db, *item, taken, sql))
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE)
    db.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in ALLOWED else sqlite3.SQLITE_DENY
    )
    try:
        cursor = db.execute(TOKENS.sub(_strictly_quoted, sql))
        rows = [list(row) for row in cursor.fetchmany(MAX_ROWS + 1)]
    except (sqlite3.Error, ValueError) as error:
        advice = "Use one SELECT. Quote names with \"...\" and text with '...'"
        raise UserError(f"SQL error: {error}. {advice}.\n{about}") from error
    if not cursor.description:
        raise UserError(f"The SQL is empty. Use one SELECT.\n{about}")
    if len(rows) > MAX_ROWS:
        raise UserError(f"The result has over {MAX_ROWS:,} rows. Filter or group them.")
    if any(isinstance(cell, bytes) for row in rows for cell in row):
        raise UserError("The result holds binary values. Select text and numbers only.")
    return Result([[column[0].replace("`", "") for column in cursor.description], *rows], about)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _strictly_quoted(token: re.Match[str]) -> str:
    """SQLite takes a misspelt "name" for text, and SUM of that is a silent 0. `name` fails."""
    if token[1] is None:
        return token[0]
    return "`" + token[1].replace('""', '"').replace("`", "``") + "`"


def _create(db: sqlite3.Connection, name: str, table: Table) -> None:
    # Every number is REAL, because SQLite divides integers as integers: 1 / 2 would be 0.
    kinds = ["REAL" if column.kind == "number" else "TEXT" for column in table.columns.values()]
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


def _describe(table: Table) -> str:
    columns = ", ".join(f"{quote(name)} {column.kind}" for name, column in table.columns.items())
    notes = list(table.notes)
    if table.totals:
        numbers = some(list(map(str, sorted(table.totals))))
        notes.append(f"Totals (row {numbers}) are left out; add __totals to the name for them.")
    gaps = []
    for name, column in table.columns.items():
        notes += [f"{quote(name)} {note}." for note in column.notes]
        if column.kind == "number" and (count := column.cells.count(None)):
            gaps.append(f"{count:,} in {quote(name)}")
    if gaps:
        notes.append(f"NULL cells, which are not zeros: {some(gaps)}.")
    size = len(table.rows) - len(table.totals)
    return "\n  ".join([f"({size:,} rows): {columns}", *notes])


def _attach(
    db: sqlite3.Connection, path: str, file: Loaded, taken: set[str], sql: str
) -> list[str]:
    """Copy a file's tables in under their names, and describe them."""
    pure = PurePosixPath(path)
    db.execute("ATTACH ':memory:' AS source")
    db.deserialize(file.database, name="source")
    stored = dict(db.execute("SELECT name, sql FROM source.sqlite_master"))
    lines = []
    for index, (suffix, description) in enumerate(file.tables):
        endings = ["", suffix] if len(file.tables) == 1 else [suffix]
        names = [pure.stem + ending for ending in dict.fromkeys(endings)]
        if any(name.lower() in taken or name.lower().startswith("sqlite_") for name in names):
            names = [f"./{path}{suffix}"]  # two files with one stem
        taken.update(name.lower() for name in names)
        lines.append(f"Table {' or '.join(map(quote, names))} {description}")
        plain = {re.sub(r"\W", "_", name) for name in names}  # "sales 2026" is also sales_2026
        for name in names + [each for each in plain if each.lower() not in taken and each in sql]:
            for ending in ("", "__totals"):
                if (source := f"t{index}{ending}") in stored:
                    _copy(db, source, stored[source], quote(name + ending))
    db.execute("DETACH source")
    empty = [] if file.tables else ["It holds no table."]
    return lines + [f"{path}: {note}" for note in file.notes + empty]


def _copy(db: sqlite3.Connection, source: str, definition: str, target: str) -> None:
    """Each row keeps its rowid, which is its number in the sheet."""
    names = ", ".join(quote(row[1]) for row in db.execute(f"PRAGMA source.table_info({source})"))
    db.execute(f"DROP TABLE IF EXISTS main.{target}")
    db.execute(definition.replace(source, f"main.{target}", 1))
    db.execute(f"INSERT INTO main.{target} (rowid, {names}) SELECT rowid, * FROM source.{source}")
