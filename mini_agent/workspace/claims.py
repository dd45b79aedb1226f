"""Whose work each unsynced file is. Several tasks, and the user, may share one sandbox.

A task may not replace what changed after it began, and only its own files are offered for sync.
"""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mini_agent.errors import UserError
from mini_agent.workspace import database
from mini_agent.workspace.agentfs import AgentFS, Origin, digest

# Keys in the store, each with its format's version.
CLAIM, DECLINED, NEWS = "claim:1:", "declined:1:", "news:1"
UNSEEN = Origin(0, "", "")  # an origin that no file on disk matches


@dataclass
class Claims:
    """v12 saves the two fields, so that a resumed task is still judged by when it began."""

    task: str = ""  # "": no task has begun
    since: int = 0  # the newest version of any file at that moment

    def __init__(self, store: AgentFS, home: Path) -> None:
        self.store, self.task, self.since = store, "", 0
        self.locks, self.held = home / "running", dict[str, sqlite3.Connection | None]()
        self.seen: set[str] = set()  # the files that this task has read

    def begin(self) -> list[str]:
        """Returns anything that the user has yet to be told."""
        self.end()
        self.task, self.seen = uuid.uuid4().hex, set()
        self.since = max((file.version for file in self.store.files().values()), default=0)
        if news := self.store.get(NEWS, []):
            self.store.put(NEWS, [])
        return list(news)

    def end(self) -> None:
        while self.held:
            task, lock = self.held.popitem()
            if lock:
                lock.close()
                (self.locks / task).unlink(missing_ok=True)

    def is_in_progress(self, path: str) -> bool:
        """Whether another task wrote it, and is still at work. Such a task holds a lock."""
        task = self.of(path).get("task")
        if not task or task == self.task or not (self.locks / task).exists():
            return False
        if lock := database.lock(self.locks / task, seconds=0):  # it was killed
            lock.close()
            (self.locks / task).unlink(missing_ok=True)
        return not lock

    @contextmanager
    def writing(self, path: str) -> Iterator[None]:
        """Goes around a write, inside its transaction."""
        if self.task and self.task not in self.held:
            self.held[self.task] = database.lock(self.locks / self.task)
        version, is_synced = self.store.version(path), self._is_synced(path)
        old = self.of(path)
        is_ours = old.get("task") == self.task
        is_news = bool(self.task) and version > self.since and not is_ours
        if is_news and not is_synced:
            raise UserError(f"Another task changed {path} after this one began. Use another name.")
        if not is_ours:
            self.displace(path)
        inherits = old["inherits"] if is_ours else bool(version) and path in self.seen
        yield
        origin = self.store.origin(path)
        if is_news and not (origin and origin.is_upload):  # `sync` and `pull` must see a conflict
            self.store.set_origin(path, UNSEEN)
        carried = {"inherits": inherits, "notes": old.get("notes", [])}
        self._put(path, {"task": self.task} | ({"inherits": False} if is_synced else carried))

    def of(self, path: str) -> dict[str, Any]:
        """The claim on the file as it is now, if there is one."""
        claim = self.store.get(CLAIM + path, {})
        return dict(claim) if claim.get("version") == self.store.version(path) else {}

    def is_ours(self, path: str) -> bool:
        return bool(self.of(path).get("task", "") == self.task)

    def note(self, path: str, text: str) -> None:
        """Something that the user must see before this file reaches their disk."""
        with self.store.transaction():
            claim = self.of(path)
            self._put(path, claim | {"notes": [*dict.fromkeys([*claim.get("notes", []), text])]})

    def copy(self, path: str, data: bytes) -> str:
        """Keep the agent's version under another name. It stays the work of whoever wrote it."""
        claim, name = self.of(path), self.store.free_name(path, "agent's copy")
        self.store.write(name, data)
        self._put(name, claim | {"notes": []})
        return name

    def displace(self, path: str) -> None:
        """This version is about to be replaced. If the user never took it, an undo that brings it
        back must not put it on their disk unasked."""
        if self.store.version(path) and not self._is_synced(path):
            self.store.put(self._declined_key(path), True)

    def accept(self, path: str) -> None:
        """The file has been synced."""
        if origin := self.store.origin(path):
            self.store.sql("DELETE FROM kv_store WHERE key = ?", DECLINED + origin.digest)

    def needs_a_yes(self, path: str) -> bool:
        """Whether it holds work that the user was offered before, and has not taken."""
        if claim := self.of(path):
            return bool(claim.get("inherits"))
        return bool(self.store.get(self._declined_key(path)))

    def _is_synced(self, path: str) -> bool:
        origin = self.store.origin(path)
        return origin is not None and origin.version == self.store.version(path)

    def _declined_key(self, path: str) -> str:
        return DECLINED + digest(self.store.read(path) or b"")

    def _put(self, path: str, claim: dict[str, Any]) -> None:
        self.store.put(CLAIM + path, claim | {"version": self.store.version(path)})
