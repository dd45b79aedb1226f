"""One read-only query over the tables of several files."""

import re
import sqlite3
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mini_agent.errors import UserError
from mini_agent.tables import functions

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
    main: int | None  # the table that also goes by the stem alone


class Result(NamedTuple):
    rows: list[list[Any]]  # the header first
    about: str  # the tables that were there to query, and what to beware of in them


def run(files: dict[str, Loaded], sql: str) -> Result:
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute("PRAGMA temp_store = MEMORY")
    failures, taken = functions.register(db), set[str]()
    sql = _with_table_names(sql, files)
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
        look = "".join(re.findall(r'^Table (".*?") ', about)[:1])
        look = f"\nLook at the data first: SELECT * FROM {look} LIMIT 20" * bool(look)
        raise UserError(
            f"SQL error: {failures[0] if failures else error}. {advice}.\n{about}{look}"
        ) from error
    if not cursor.description:
        raise UserError(f"The SQL is empty. Use one SELECT.\n{about}")
    if len(rows) > MAX_ROWS:
        raise UserError(f"The result has over {MAX_ROWS:,} rows. Filter or group them.")
    if any(isinstance(cell, bytes) for row in rows for cell in row):
        raise UserError("The result holds binary values. Select text and numbers only.")
    return Result([[column[0].replace("`", "") for column in cursor.description], *rows], about)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _with_table_names(sql: str, files: dict[str, Loaded]) -> str:
    """FROM sales.csv can only mean the table "sales", and models often write it."""
    stems = [PurePosixPath(path).stem.lower() for path in files]
    for path in files:
        pure = PurePosixPath(path)
        if stems.count(pure.stem.lower()) == 1 and files[path].main is not None:
            names = f"(?:{re.escape(path)}|{re.escape(pure.name)})"
            pattern = rf"""(?i)\b((?:from|join)\s+)(["'`]?){names}\2(?!\w)"""
            sql = re.sub(pattern, r"\1" + quote(pure.stem).replace("\\", r"\\"), sql)
    return sql


def _strictly_quoted(token: re.Match[str]) -> str:
    """SQLite takes a misspelt "name" for text, and SUM of that is a silent 0. `name` fails."""
    if token[1] is None:
        return token[0]
    return "`" + token[1].replace('""', '"').replace("`", "``") + "`"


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
        endings = ["", suffix] if index == file.main else [suffix]
        names = [pure.stem + ending for ending in dict.fromkeys(endings)]
        if any(name.lower() in taken or name.lower().startswith("sqlite_") for name in names):
            names = [f"./{path}{suffix}"]  # two files with one stem
        taken.update(name.lower() for name in names)
        lines.append(f"Table {' or '.join(map(quote, names))} {description}")
        plain = {re.sub(r"\W", "_", name) for name in names}  # "sales 2026" is also sales_2026
        for name in names + [each for each in plain if each.lower() not in taken]:
            for ending in ("", "__totals"):
                is_used = name.replace('"', '""').lower() in sql.lower()  # copying takes time
                if is_used and (source := f"t{index}{ending}") in stored:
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
