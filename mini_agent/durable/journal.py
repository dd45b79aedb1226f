"""What one unfinished step has done so far, kept beside the files so that it can be run again."""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from mini_agent.durable.engine import Job
from mini_agent.errors import DatabaseDown, UserError
from mini_agent.protocols import Write
from mini_agent.workspace.agentfs import digest
from mini_agent.workspace.history import History
from v02_structured import Completion

KEY = "unfinished_step"
Send = Callable[[list[Any], Any], Awaitable[Completion]]


class Written(NamedTuple):
    """A file that an earlier try wrote, and that nobody has changed since."""

    path: str
    before: bytes | None  # None: it made the file


class Journal:
    """A workspace runs one task at a time, so it needs only one entry."""

    def __init__(self, job: Job) -> None:
        self.job, agent = job, job.agent
        self.sandbox, self.store = agent.workspace, agent.workspace.store
        self.history = History(agent.workspace)
        self.entry: dict[str, Any] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self.sandbox.wrap(self.write), self.job.agent.model.wrap(self.send):
            yield

    @contextmanager
    def starting(self, step: int) -> Iterator[list[Written] | None]:
        """Open a step's entry, in one transaction with the block. It is given what an earlier try
        at this step wrote, or None if there was no such try."""
        if hasattr(self.store.db, "has_failed"):
            self.store.db.has_failed = False
        replies = self.entry["replies"] if self.entry.get("step") == step else {}
        with self.store.transaction():
            old = self.store.get(KEY, {})
            if is_repeat := (old.get("task"), old.get("step")) == (self.job.id, step):
                replies = old["replies"] | replies
            yield list(self._written(old["files"])) if is_repeat else None
            for before, _ in old.get("files", {}).values():
                self.history.release(before)
            place = {"task": self.job.id, "turn": self.job.turn, "step": step}
            self.entry = place | {"files": {}, "replies": replies}
            self._save(is_first=True)

    def write(self, write: Write, path: str, data: bytes) -> None:
        """Make a write and note it, in one transaction."""
        with self.store.transaction():
            earlier = self.entry["files"].get(path)
            before = self.history.blob(earlier[0]) if earlier else self.store.read(path)
            write(path, data)  # first, as v08 may release those bytes
            self.entry["files"][path] = [self.history.keep(before), digest(data)]
            self._save()

    async def send(self, send: Send, messages: list[Any], response_format: Any) -> Completion:
        """A step may call the model several times, and no call is paid for twice."""
        key = digest(json.dumps(messages).encode())
        if key in self.entry["replies"]:
            return Completion(*self.entry["replies"][key])
        reply = await send(messages, response_format)
        self.entry["replies"][key] = reply
        with suppress(DatabaseDown), self.store.transaction():  # it is still in memory
            self._save()
        return reply

    def check(self) -> None:
        """A step that met an outage must run again, even if a tool swallowed the error."""
        if getattr(self.store.db, "has_failed", False):
            raise DatabaseDown("The database was away during this step.")

    def _save(self, is_first: bool = False) -> None:
        """A worker that was taken for dead may wake up. This refusal undoes its transaction."""
        old = self.store.get(KEY, {})
        is_ours = old["turn"] <= self.job.turn if old.get("task") == self.job.id else is_first
        if not is_ours:
            raise UserError("Another worker has taken this task over.")
        self.store.put(KEY, self.entry)

    def _written(self, files: dict[str, list[str]]) -> Iterator[Written]:
        for path, (before, after) in files.items():
            now, earlier = self.store.read(path), self.history.blob(before)
            is_pruned = before is not None and earlier is None
            if now is not None and digest(now) == after and not is_pruned:
                yield Written(path, earlier)
