"""`mini-agent files move`: a whole workspace, from SQLite to Postgres or back."""

import time
from contextlib import closing
from dataclasses import replace

from mini_agent.errors import UserError
from mini_agent.settings import Schema, Settings
from mini_agent.workspace import notes
from mini_agent.workspace.agentfs import AgentFS
from mini_agent.workspace.database import tables

COUNTERS = {"fs_inode": "ino", "fs_dentry": "id", "tool_calls": "id", "tasks": "id"}
BATCH = 200  # rows; a row of the history is a whole file


def move(settings: Settings, destination: str) -> str:
    if destination not in ("postgres", "sqlite") or not settings.database_url:
        raise UserError("Set AGENT_DATABASE_URL, and say `move postgres` or `move sqlite`.")
    old, new = replace(settings, env=settings.without_postgres()), settings
    if destination == "sqlite":
        old, new = new, old
    with closing(AgentFS(old.workspace)) as source, closing(AgentFS(new.workspace)) as target:
        if not _is_used(source, old):
            raise UserError(f"There is nothing in {source.path}. Check --workdir or --user.")
        if _is_used(target, new):
            raise UserError(f"There is already work in {target.path}, so nothing was moved.")
        with source.transaction(), target.transaction():
            for table in sorted(set(tables(target.db)) - {"readings"}):  # which is only a cache
                _copy(source, target, table)
            if any(source.read(path) != target.read(path) for path in source.files()):
                raise UserError("The copy differs from the original, so nothing was moved.")
            target.sql("DELETE FROM kv_store WHERE key = 'notes'")
            for table, column in COUNTERS.items() if destination == "postgres" else []:
                counter = f"pg_get_serial_sequence('{table}', '{column}')"
                target.sql(f"SELECT setval({counter}, max({column})) FROM {table}")
        notes.write(new, notes.read(old))
        count, suffix = len(target.files()), f"_moved_{int(time.time())}"
        if isinstance(place := source.path, Schema):
            source.sql(f"ALTER SCHEMA {place.name} RENAME TO {place.name}{suffix}")
    for path in [] if isinstance(place, Schema) else (place, notes.file_of(old)):
        if path.exists():
            path.rename(path.with_stem(path.stem + suffix))
    kept = f"The original is kept, with {suffix} added to its name"
    return f"Moved {count} file(s), with the history and notes, to {target.path}. {kept}."


def _is_used(store: AgentFS, settings: Settings) -> bool:
    return bool(store.files() or store.sql("SELECT 1 FROM tasks LIMIT 1") or notes.read(settings))


def _copy(source: AgentFS, target: AgentFS, table: str) -> None:
    target.sql(f"DELETE FROM {table}")
    size, done = 1 if table == "blobs" else BATCH, 0
    order = "1, 2" if table in ("fs_data", "changes") else "1"
    while rows := source.sql(
        f"SELECT * FROM {table} ORDER BY {order} LIMIT ? OFFSET ?", size, done
    ):
        marks = ", ".join("?" * len(rows[0]))
        target.db.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        done += len(rows)
