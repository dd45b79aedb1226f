"""Tasks, their events and incoming messages in SQLite, so that a restart loses none of them."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mini_agent.errors import UserError
from mini_agent.settings import Location
from mini_agent.terminal import plans
from mini_agent.workspace import database

FORMAT = 2
REMEMBER_MESSAGES = 2 * 86_400  # seconds; Telegram repeats an update for a day at most
SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS tasks (
    place INTEGER PRIMARY KEY, id TEXT UNIQUE, user TEXT, prompt TEXT,
    state TEXT DEFAULT 'waiting', stop TEXT, receipt INTEGER, delivered INTEGER DEFAULT 0,
    is_durable INTEGER DEFAULT 0, is_cancelled INTEGER DEFAULT 0, question INTEGER,
    turns INTEGER DEFAULT 0);
CREATE INDEX IF NOT EXISTS tasks_by_user ON tasks (user, state);
CREATE INDEX IF NOT EXISTS tasks_by_state ON tasks (state);
CREATE TABLE IF NOT EXISTS events (
    task TEXT, number INTEGER, event TEXT, key TEXT, tool TEXT,
    PRIMARY KEY (task, number), UNIQUE (task, key));
CREATE TABLE IF NOT EXISTS uploads (
    place INTEGER PRIMARY KEY, user TEXT, path TEXT, UNIQUE (user, path));
CREATE TABLE IF NOT EXISTS inbox (id INTEGER PRIMARY KEY, user TEXT, message TEXT, received REAL);
CREATE TABLE IF NOT EXISTS outbox (
    place INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT, topic TEXT, message TEXT);
CREATE TABLE IF NOT EXISTS requests (caller TEXT, at REAL);
CREATE INDEX IF NOT EXISTS requests_by_caller ON requests (caller, at);
CREATE TABLE IF NOT EXISTS format (version INTEGER UNIQUE);
INSERT INTO format VALUES ({FORMAT}) ON CONFLICT DO NOTHING;
COMMIT;
"""


class Task(NamedTuple):
    id: str
    user: str
    prompt: str
    state: str  # waiting, running or ended
    stop: dict[str, Any]  # its last event, once it has ended
    receipt: int | None  # the chat message that shows its progress
    place: int  # its turn
    is_cancelled: int  # these two are for v12, where another process may run it
    question: int | None  # the number of the event that waits for an answer


class Store:
    """For one event loop. Only in Postgres may several processes share it."""

    def __init__(self, path: Location) -> None:
        self.place = path
        self.lock = None
        if isinstance(path, Path):
            self.lock = database.lock(path.with_suffix(".lock"))
            if not self.lock:
                fix = "Use that one, or stop it with Ctrl-C in its terminal"
                raise UserError(f"Another mini-agent is already serving {path}. {fix}.")
        self.db = database.open_database(path)
        if "format" not in database.tables(self.db):
            self.db.executescript(SCHEMA)
        if self._value("SELECT max(version) FROM format") > FORMAT:
            raise UserError(f"{path} was written by a newer mini-agent. Upgrade to open it.")
        self.db.execute("PRAGMA synchronous = NORMAL")  # safe from kill -9, and quick
        self._upgrade()

    def _upgrade(self) -> None:
        """Format 2 keeps each action's tool in a column."""
        with self.promise():
            if self._value("SELECT max(version) FROM format") == 1:
                self.db.execute("ALTER TABLE events ADD COLUMN tool TEXT")
                query = "SELECT task, number, event FROM events WHERE event LIKE ?"
                actions = self.db.execute(query, ('{"type": "action"%',))
                rows = [(_tool(event), task, number) for task, number, event in actions]
                update = "UPDATE events SET tool = ? WHERE task = ? AND number = ?"
                self.db.executemany(update, rows)
                self.db.execute("INSERT INTO format VALUES (2)")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN")
        with self.db:
            yield

    @contextmanager
    def promise(self) -> Iterator[None]:
        """A transaction that is about to be acknowledged, so it must survive a power cut too."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("PRAGMA synchronous = FULL")
        try:
            with self.transaction():
                yield
        finally:
            self.db.execute("PRAGMA synchronous = NORMAL")

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        """`promise`, but a thread waits for the disk, which somebody's large file may be keeping
        busy. The block itself must not await."""
        with self.transaction():
            yield
        await asyncio.to_thread(database.flush, self.place)

    def add(self, user: str, prompt: str) -> Task:
        task_id = uuid.uuid4().hex
        self.db.execute(
            "INSERT INTO tasks (id, user, prompt) VALUES (?, ?, ?)", (task_id, user, prompt)
        )
        return self.get(task_id)

    def get(self, task_id: str) -> Task:
        return self._select("id = ?", task_id)[0]

    def find(self, task_id: str) -> Task | None:
        return next(iter(self._select("id = ?", task_id)), None)

    def open_tasks(self, user: str) -> list[Task]:
        return self._select("user = ? AND state IN ('running', 'waiting') ORDER BY place", user)

    def latest(self, user: str, count: int) -> list[Task]:
        return self._select("user = ? ORDER BY place DESC LIMIT ?", user, count)

    def in_state(self, state: str) -> list[Task]:
        return self._select("state = ? ORDER BY place", state)

    def undelivered(self) -> list[Task]:
        return self._select("delivered = 0 ORDER BY place")

    def conversation(self, user: str, count: int) -> list[Task]:
        """The latest tasks that the page has not put away, newest first."""
        return self._select("user = ? AND delivered = 0 ORDER BY place DESC LIMIT ?", user, count)

    def put_away(self, user: str) -> None:
        update = "UPDATE tasks SET delivered = 1 WHERE user = ? AND state = 'ended'"
        self.db.execute(update, (user,))

    def update(self, task_id: str, **columns: Any) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.db.execute(
            f"UPDATE tasks SET {assignments} WHERE id = ?", (*columns.values(), task_id)
        )

    def record(self, task_id: str, event: str, key: str | None = None) -> int:
        """Append an event, given as JSON, and return its number; or 0 if its key is there."""
        insert = "INSERT INTO events SELECT ?, coalesce(max(number), 0) + 1, ?, ?, ? FROM events"
        insert += " WHERE task = ? ON CONFLICT DO NOTHING RETURNING number"
        return int(self._value(insert, task_id, event, key, _tool(event), task_id) or 0)

    def number_of(self, task_id: str, key: str) -> int:
        return int(
            self._value("SELECT number FROM events WHERE task = ? AND key = ?", task_id, key)
        )

    def events(self, task_id: str, after: int = 0) -> dict[int, dict[str, Any]]:
        query = "SELECT number, event FROM events WHERE task = ? AND number > ? ORDER BY number"
        return {
            number: json.loads(text) for number, text in self.db.execute(query, (task_id, after))
        }

    def plan(self, task_id: str) -> list[dict[str, Any]]:
        """The task's latest plan, found without loading its other events."""
        query = "SELECT event FROM events WHERE task = ? AND tool = 'plan' ORDER BY number"
        rows = self.db.execute(query, (task_id,))
        return plans.latest(json.loads(event) for (event,) in rows)

    def uploads(self, user: str) -> list[str]:
        """The user's files that no task has been told of yet."""
        rows = self.db.execute("SELECT path FROM uploads WHERE user = ? ORDER BY place", (user,))
        return [path for (path,) in rows]

    def add_upload(self, user: str, path: str) -> None:
        self.db.execute(
            "INSERT INTO uploads (user, path) VALUES (?, ?) ON CONFLICT DO NOTHING", (user, path)
        )

    def clear_uploads(self, user: str) -> None:
        self.db.execute("DELETE FROM uploads WHERE user = ?", (user,))

    def drop_upload(self, user: str, path: str) -> None:
        self.db.execute("DELETE FROM uploads WHERE user = ? AND path = ?", (user, path))

    def receive(self, message_id: int, user: str, message: str) -> None:
        """Store an incoming message, unless it has been here before."""
        with self.promise():
            old = time.time() - REMEMBER_MESSAGES
            self.db.execute("DELETE FROM inbox WHERE message IS NULL AND received < ?", (old,))
            row = (message_id, user, message, time.time())
            self.db.execute("INSERT INTO inbox VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", row)

    def inbox(self) -> list[tuple[str, dict[str, Any]]]:
        """Each message that is not handled yet, with its user."""
        query = "SELECT user, message FROM inbox WHERE message IS NOT NULL ORDER BY id"
        rows = self.db.execute(query)
        return [(user, json.loads(message)) for user, message in rows]

    def handled(self, message_ids: list[int]) -> None:
        self.db.executemany("UPDATE inbox SET message = NULL WHERE id = ?", zip(message_ids))

    def close(self) -> None:
        self.db.close()
        if self.lock:
            self.lock.close()

    def _value(self, query: str, *values: Any) -> Any:
        rows = list(self.db.execute(query, values))
        return rows[0][0] if rows else None

    def _select(self, condition: str, *values: Any) -> list[Task]:
        query = f"SELECT {', '.join(Task._fields)} FROM tasks WHERE {condition}"
        tasks = map(Task._make, self.db.execute(query, values))
        return [task._replace(stop=json.loads(str(task.stop or {}))) for task in tasks]


def _tool(event: str) -> str | None:
    fields = json.loads(event)
    return fields.get("tool") if fields.get("type") == "action" else None
