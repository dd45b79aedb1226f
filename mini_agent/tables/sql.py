"""One read-only query over the tables of several files."""

import re
import sqlite3
from contextlib import closing
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mini_agent.errors import UserError
from mini_agent.tables import (
    catalogue,
    functions,
    guards,
    origins,
    sources,
    spellings,
    trials,
    views,
)
from mini_agent.tables.catalogue import quote
from mini_agent.tables.doubts import RAW, WAYS
from mini_agent.tables.sources import Purpose, Source
from mini_agent.tables.stage import Stage, Trial
from mini_agent.tables.stored import Loaded
from mini_agent.tables.terms import parse

MAX_ROWS = 200_000  # in one result
MAX_VALUE = 1_000_000  # bytes in one value
ALLOWED = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
TOKENS = re.compile(r"""'[^']*'|--[^\n]*|/\*.*?\*/|`[^`]*`|\[[^\]]*\]|"((?:[^"]|"")*)\"""", re.S)
KEYWORDS = "SELECT|DISTINCT|FROM|JOIN|ON|WHERE|AND|OR|BY|AS"
JOINED = re.compile(rf"{TOKENS.pattern}|\b({KEYWORDS})([\u3400-\u9fff]\w*)", re.S)
ENDING = re.compile(rf"__({'|'.join([*WAYS, RAW])})(?![a-z])")  # no part of a heading in a report


class Result(NamedTuple):
    rows: list[list[Any]]  # the header first
    about: str  # the tables that were there to query, and what to beware of in them
    origins: dict[str, str] = {}  # for each file that it read, which cells. Only if asked for


def run(
    files: dict[str, Loaded], sql: str, purpose: Purpose = "look", traces: bool = False
) -> Result:
    tables, sql = catalogue.entries(files), _with_table_names(_spaced(sql, files), files)
    about = catalogue.described(files, tables)
    if len(tables) > 1:
        about[:0] = views.described(views.union(files, tables))
    try:
        named = sources.named(files, tables, parse(sql))
        sql = sources.with_own_text(sql, parse(sql), named)
        sources.add_slots(named, terms := parse(sql), purpose)
        query = _Query(sql, named, spellings.doubt(named, sql, terms))
    except (UserError, sqlite3.Error) as error:
        raise _mistake(str(error), about, tables) from error
    rows = query.outcome(Trial())
    asked = trials.questions(named, terms, purpose)
    if unsettled := [each for each in asked if trials.matters(each, rows, query.outcome)]:
        raise UserError(trials.refusal(unsettled, sql, terms, isinstance(rows, str)))
    if isinstance(rows, str):
        raise _mistake(rows, about, tables)
    if len(rows) > MAX_ROWS:
        raise UserError(f"The result has over {MAX_ROWS:,} rows. Filter or group them.")
    if any(isinstance(cell, bytes) for row in rows for cell in row):
        raise UserError("The result holds binary values. Select text and numbers only.")
    result = Result([query.header, *rows], "\n".join(about))
    if not traces:
        return result
    query.stage.set_up(Trial())
    return result._replace(origins=origins.of(named, sql, terms, query.rows))


class _Query:
    def __init__(self, sql: str, named: list[Source], spelt: dict[str, list[str]]) -> None:
        # A kept statement would not notice that one file has been swapped for the next.
        self.db = sqlite3.connect(":memory:", isolation_level=None, cached_statements=0)
        self.db.execute("PRAGMA temp_store = MEMORY")
        self.failures, self.header = functions.register(self.db), list[str]()
        self.stage = Stage(self.db, named, spelt)
        self.kinds = kinds = dict[str, set[str]]()
        unsure = set()
        for source in named:
            for slot in source.slots:
                doubts = [doubt for _, doubt in source.doubts(slot)]
                kind = "" if any(each.are_labels for each in doubts) else slot.field.kind
                kinds.setdefault(slot.name.lower(), set()).add(kind)
                if doubts or kind != "number":
                    unsure.add(slot.name.lower())
        is_simple = sql.lower().count("select") == 1 and "__" not in sql
        plain = kinds.keys() - unsure if is_simple else set()
        self.sql = guards.guarded(TOKENS.sub(_strictly_quoted, sql), kinds, plain)
        self.stage.set_up(Trial())
        if not parse(sql):
            raise UserError("there is no query")
        self._execute(f"EXPLAIN {self.sql}")  # a mistake in it comes before any doubt

    def outcome(self, trial: Trial) -> trials.Outcome:
        self.stage.set_up(trial)
        self.failures.clear()
        try:
            return self._execute(self.sql)
        except sqlite3.Error as error:
            return str(self.failures[0] if self.failures else error)

    def rows(self, sql: str) -> list[list[Any]]:
        """Of another query over the same tables."""
        return self._execute(guards.guarded(TOKENS.sub(_strictly_quoted, sql), self.kinds, set()))

    def _execute(self, sql: str) -> list[list[Any]]:
        limit = self.db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE)
        self.db.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in ALLOWED else sqlite3.SQLITE_DENY
        )
        try:
            with closing(self.db.execute(sql)) as cursor:
                names = [guards.unguarded(column[0]) for column in cursor.description or []]
                plain = [ENDING.sub("", name) for name in names]
                self.header = plain if len(set(plain)) == len(set(names)) else names
                return [list(row) for row in cursor.fetchmany(MAX_ROWS + 1)]
        finally:
            self.db.set_authorizer(None)
            self.db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limit)


def _mistake(cause: str, about: list[str], tables: list[catalogue.Entry]) -> UserError:
    advice = "Use one SELECT. Quote names with \"...\" and text with '...'"
    lines = [f"SQL error: {cause.removesuffix('.')}. {advice}.", *about]
    if tables:
        lines.append(f"Look at the data first: SELECT * FROM {quote(tables[0].names[0])} LIMIT 20")
    _, _, missing = cause.partition("no such table: ")  # SQLite has no code for it
    return UserError("\n".join(lines), table=missing)


def _spaced(sql: str, files: dict[str, Loaded]) -> str:
    """Chinese has no spaces, and so a model writes FROM库存, which SQLite takes for one name."""
    names = {name for file in files.values() for table in file.tables for name in table.by_key}
    names |= {PurePosixPath(path).stem.lower() for path in files}

    def apart(found: re.Match[str]) -> str:
        return f"{found[2]} {found[3]}" if found[2] and found[0].lower() not in names else found[0]

    return JOINED.sub(apart, sql)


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
