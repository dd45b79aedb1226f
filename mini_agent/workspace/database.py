"""Opening a database: a SQLite file, or from v12 a schema in Postgres that behaves like one."""

import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from mini_agent.errors import UserError
from mini_agent.settings import Location, Schema

NEEDS_EXTRA = (
    'This needs the durable extra. In the mini-agent folder, run: pip install ".[durable]"'
)
_opening = threading.Lock()  # two threads must not set up one new database at once


def open_database(place: Location) -> Any:
    """Open or create a database, with explicit transactions. A file is for its owner only."""
    if isinstance(place, Schema):
        try:
            from mini_agent.workspace.postgres import Connection
        except ImportError as error:
            raise UserError(f"AGENT_DATABASE_URL is set. {NEEDS_EXTRA}") from error
        return Connection(place)
    place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _opening:
        if not place.exists():  # never reopen it: closing any handle drops this process's locks
            os.close(os.open(place, os.O_CREAT | os.O_WRONLY, 0o600))
        db = sqlite3.connect(place, timeout=30, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA journal_size_limit = 8000000")
    return db


def tables(db: Any) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
    if not isinstance(db, sqlite3.Connection):
        query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    return sorted(name for (name,) in db.execute(query))


def lock(path: Path, seconds: float = 1) -> sqlite3.Connection | None:
    """A lock that the system releases however the process ends. None if another has it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    holder = sqlite3.connect(path, timeout=seconds, check_same_thread=False)
    try:
        holder.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        holder.close()
        return None
    return holder


def flush(place: Location) -> None:
    """Make all commits outlast a power cut. The log has no locks for our handle to drop."""
    if isinstance(place, Path):
        with suppress(FileNotFoundError), open(f"{place}-wal", "rb+") as log:
            os.fsync(log.fileno())
