"""What one unfinished step has done so far, kept beside the files so that it can be run again."""

import json
from contextlib import suppress
from typing import Any

from mini_agent.agentfs import digest
from mini_agent.database import DatabaseDown
from mini_agent.durable.engine import Job
from mini_agent.errors import UserError
from mini_agent.history import History
from mini_agent.model import Completion

KEY = "unfinished_step"


class Journal:
    """A workspace runs one task at a time, so it needs only one entry."""

    def __init__(self, job: Job) -> None:
        self.job, agent = job, job.agent
        self.sandbox, self.store = agent.workspace, agent.workspace.store
        self.history = History(agent.workspace)
        self.plain_write, self.plain_send = agent.workspace.write, agent.model.send
        self.entry: dict[str, Any] = {}

    def begin(self, step: int) -> bool:
        """Take back whatever an earlier try at this step wrote, and say whether there was one."""
        if hasattr(self.store.db, "has_failed"):
            self.store.db.has_failed = False
        replies = self.entry["replies"] if self.entry.get("step") == step else {}
        with self.store.transaction():
            old = self.store.get(KEY, {})
            if is_repeat := (old.get("task"), old.get("step")) == (self.job.id, step):
                replies = old["replies"] | replies
                for path, (before, after) in old["files"].items():
                    self._put_back(path, before, after)
            place = {"task": self.job.id, "turn": self.job.turn, "step": step}
            self.entry = place | {"files": {}, "replies": replies}
            self._save(is_first=True)
        return bool(is_repeat)

    def write(self, path: str, data: bytes) -> None:
        """Stands in for the sandbox's. The note and the write are one transaction."""
        path = self.sandbox.check(path)
        with self.store.transaction():
            before = self.entry["files"].get(path) or [self.history.keep(self.store.read(path))]
            self.plain_write(path, data)
            self.entry["files"][path] = [before[0], digest(data)]
            self._save()

    async def send(self, messages: list[Any], response_format: Any = None) -> Completion:
        """Stands in for the model's. A step may make several calls, and none is paid for twice."""
        key = digest(json.dumps(messages).encode())
        if key not in self.entry["replies"]:
            self.entry["replies"][key] = await self.plain_send(messages, response_format)
            with suppress(DatabaseDown), self.store.transaction():  # it is still in memory
                self._save()
        return Completion(*self.entry["replies"][key])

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

    def _put_back(self, path: str, before: str | None, after: str) -> None:
        if (now := self.store.read(path)) is None or digest(now) != after:
            return  # the user has changed it since
        if (data := self.history.blob(before)) is not None:
            self.store.write(path, data)
        elif before is None:
            self.store.remove(path)
