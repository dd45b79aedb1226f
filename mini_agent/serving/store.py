"""Tasks, their events and incoming messages in SQLite, so that a restart loses none of them."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mini_agent import plans
from mini_agent.agentfs import open_database
from mini_agent.errors import UserError

FORMAT = 1
REMEMBER_MESSAGES = 2 * 86_400  # seconds; Telegram repeats an update for a day at most
SCHEMA = f"""
BEGIN;
CREATE TABLE tasks (
    place INTEGER PRIMARY KEY, id TEXT UNIQUE, user TEXT, prompt TEXT,
    state TEXT DEFAULT 'waiting', stop TEXT, receipt INTEGER, delivered INTEGER DEFAULT 0);
CREATE INDEX tasks_by_user ON tasks (user, state);
CREATE TABLE events (task TEXT, number INTEGER, event TEXT, PRIMARY KEY (task, number));
CREATE TABLE uploads (user TEXT, path TEXT, PRIMARY KEY (user, path));
CREATE TABLE inbox (id INTEGER PRIMARY KEY, user TEXT, message TEXT, received REAL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Task(NamedTuple):
    id: str
    user: str
    prompt: str
    state: str  # waiting, running or ended
    stop: dict[str, Any]  # its last event, once it has ended
    receipt: int | None  # the chat message that shows its progress


class Store:
    """For one event loop in one process: a second process would run the same tasks."""

    def __init__(self, path: Path) -> None:
        # A lock that the system releases however the process ends.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.lock = sqlite3.connect(path.with_suffix(".lock"), timeout=1)
        try:
            self.lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            fix = "Stop it, or give this one another AGENT_HOME"
            raise UserError(f"Another mini-agent is already serving {path}. {fix}.") from error
        self.db = open_database(path)
        [(version,)] = self.db.execute("PRAGMA user_version")
        if version > FORMAT:
            raise UserError(f"{path} was written by a newer mini-agent. Upgrade to open it.")
        if not version:
            self.db.executescript(SCHEMA)
        self.db.execute("PRAGMA synchronous = NORMAL")  # safe from kill -9, and quick

    @contextmanager
    def promise(self) -> Iterator[None]:
        """A transaction that is about to be acknowledged, so it must survive a power cut too."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("PRAGMA synchronous = FULL")
        try:
            self.db.execute("BEGIN")
            with self.db:
                yield
        finally:
            self.db.execute("PRAGMA synchronous = NORMAL")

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
        return self._select("NOT delivered ORDER BY place")

    def update(self, task_id: str, **columns: Any) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.db.execute(
            f"UPDATE tasks SET {assignments} WHERE id = ?", (*columns.values(), task_id)
        )

    def record(self, task_id: str, event: str) -> int:
        """Append an event, given as JSON, and return its number."""
        last = "SELECT coalesce(max(number), 0) FROM events WHERE task = ?"
        number: int = self.db.execute(last, (task_id,)).fetchone()[0] + 1
        self.db.execute("INSERT INTO events VALUES (?, ?, ?)", (task_id, number, event))
        return number

    def events(self, task_id: str, after: int = 0) -> dict[int, dict[str, Any]]:
        query = "SELECT number, event FROM events WHERE task = ? AND number > ? ORDER BY number"
        return {
            number: json.loads(text) for number, text in self.db.execute(query, (task_id, after))
        }

    def plan(self, task_id: str) -> list[dict[str, Any]]:
        """The task's latest plan, found without loading its other events."""
        query = "SELECT event FROM events WHERE task = ? AND event LIKE ? ORDER BY number"
        rows = self.db.execute(query, (task_id, '{"type": "action", "tool": "plan"%'))
        return plans.latest(json.loads(event) for (event,) in rows)

    def uploads(self, user: str) -> list[str]:
        """The user's files that no task has been told of yet."""
        rows = self.db.execute("SELECT path FROM uploads WHERE user = ? ORDER BY rowid", (user,))
        return [path for (path,) in rows]

    def add_upload(self, user: str, path: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO uploads VALUES (?, ?)", (user, path))

    def clear_uploads(self, user: str) -> None:
        self.db.execute("DELETE FROM uploads WHERE user = ?", (user,))

    def receive(self, message_id: int, user: str, message: str) -> None:
        """Store an incoming message, unless it has been here before."""
        with self.promise():
            old = time.time() - REMEMBER_MESSAGES
            self.db.execute("DELETE FROM inbox WHERE message IS NULL AND received < ?", (old,))
            row = (message_id, user, message, time.time())
            self.db.execute("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?, ?)", row)

    def inbox(self) -> list[tuple[str, dict[str, Any]]]:
        """Each message that is not handled yet, with its user."""
        rows = self.db.execute("SELECT user, message FROM inbox WHERE message NOT NULL ORDER BY id")
        return [(user, json.loads(message)) for user, message in rows]

    def handled(self, message_ids: list[int]) -> None:
        self.db.executemany("UPDATE inbox SET message = NULL WHERE id = ?", zip(message_ids))

    def close(self) -> None:
        self.db.close()
        self.lock.close()

    def _select(self, condition: str, *values: Any) -> list[Task]:
        query = f"SELECT {', '.join(Task._fields)} FROM tasks WHERE {condition}"
        tasks = map(Task._make, self.db.execute(query, values))
        return [task._replace(stop=json.loads(str(task.stop or {}))) for task in tasks]
