"""Tables beside a sandbox's files: tasks, the versions they replaced, and their tool calls.

No tool can reach them, because tools reach only files.
"""

import json
import time
from typing import Any, NamedTuple, Protocol

from mini_agent.workspace import evidence
from mini_agent.workspace.agentfs import AgentFS, digest

VERSIONS = "SELECT before, after FROM changes WHERE path = ? ORDER BY task"
# The prompts of what the user did, which is on record like any task.
ACCEPTED, DISCARDED, UNDID = "accept what was reviewed", "discard what was declined", "undo task "
REMOVED = "remove what was uploaded"


class Change(NamedTuple):
    path: str
    before: bytes | None  # None: there was no such file
    after: bytes | None


class Stored(Protocol):
    store: AgentFS


class History:
    def __init__(self, sandbox: Stored) -> None:
        self.store = sandbox.store

    def begin(self, who: str, prompt: str) -> int:
        return self._insert("tasks (who, prompt, at)", who, prompt, time.time())

    def record(self, task: int, change: Change) -> None:
        """Of several writes to a file in one task, the first's before and the last's after stay."""
        where = ("WHERE task = ? AND path = ?", task, change.path)
        earlier = self.store.sql(f"SELECT after FROM changes {where[0]}", *where[1:])
        if earlier:
            update = f"UPDATE changes SET after = ? {where[0]}"
            self.store.sql(update, self.keep(change.after), *where[1:])
            self.release(earlier[0][0])
        else:
            keys = self.keep(change.before), self.keep(change.after)
            self.store.sql("INSERT INTO changes VALUES (?, ?, ?, ?)", task, change.path, *keys)

    def record_all(self, decision: str, changes: list[Change]) -> None:
        task = self.begin("the owner", decision) if changes else 0
        for change in changes:
            self.record(task, change)

    def paths(self, task: int) -> list[str]:
        query = "SELECT path FROM changes WHERE task = ? ORDER BY path"
        return [path for (path,) in self.store.sql(query, task)]

    def changes(self, task: int) -> list[Change]:
        query = "SELECT path, before, after FROM changes WHERE task = ? ORDER BY path"
        rows = self.store.sql(query, task)
        return [Change(path, self.blob(before), self.blob(after)) for path, before, after in rows]

    def prompt(self, task: int) -> str:
        return "".join(row[2] for row in self.store.sql("SELECT * FROM tasks WHERE id = ?", task))

    def last_task_with_changes(self) -> int:
        return int(self.store.sql("SELECT coalesce(max(task), 0) FROM changes")[0][0])

    def last_to_write(self, path: str) -> int:
        return int(self.store.sql("SELECT max(task) FROM changes WHERE path = ?", path)[0][0])

    def has_written(self, path: str, data: bytes | None) -> bool:
        query = "SELECT 1 FROM changes WHERE path = ? AND after = ?"
        return bool(self.store.sql(query, path, digest(data or b"")))

    def is_agents(self, path: str) -> bool:
        """Whether the file, as it is now, is one that a task wrote and no user supplied."""
        data = self.store.read(path)
        rows = self.store.sql(VERSIONS, path)
        first_seen = [pair.index(key) for pair in rows if (key := digest(data or b"")) in pair]
        return data is not None and first_seen[:1] == [1]

    def original(self, path: str) -> bytes | None:
        """The user's latest version of a file that a task has changed."""
        rows = self.store.sql(VERSIONS, path)
        latest, written = None, set()
        for before, after in rows:
            latest = latest if before in written else before
            written |= {after} - {latest}
        return self.blob(latest)

    def start_call(self, task: int, name: str, arguments: str) -> int:
        parameters = f'{{"task": {task}, "arguments": {arguments}}}'
        return self._insert(
            "tool_calls (name, parameters, started_at)", name, parameters, int(time.time())
        )

    def end_call(self, call: int, text: str, is_error: bool, seconds: float) -> None:
        status, column = ("error", "error") if is_error else ("success", "result")
        self.store.sql(
            f"UPDATE tool_calls SET status = ?, {column} = ?, completed_at = ?, duration_ms = ?"
            " WHERE id = ?",
            *(status, text if is_error else json.dumps(text), int(time.time())),
            *(round(seconds * 1000), call),
        )

    def arguments(self) -> list[Any]:
        """What the model typed in each tool call on record."""
        rows = self.store.sql("SELECT parameters FROM tool_calls")
        return [json.loads(parameters or "{}").get("arguments") for (parameters,) in rows]

    def log(self, task: int | None) -> str:
        """Every task in brief, or one with its arguments and results in full."""
        width, lines = None if task else 100, []
        calls: dict[int, list[str]] = {}
        query = "SELECT name, parameters, result, error, status, started_at FROM tool_calls"
        for name, parameters, result, error, status, at in self.store.sql(f"{query} ORDER BY id"):
            about = json.loads(parameters or "{}")
            arguments = json.dumps(about.get("arguments"), ensure_ascii=False)[:width]
            outcome = json.dumps(error or json.loads(result or '""'), ensure_ascii=False)[:width]
            line = f"  {_when(at)[11:]} {name} {arguments} -> {status} {outcome}"
            calls.setdefault(about.get("task", 0), []).append(line)
        for number, who, prompt, at in self.store.sql("SELECT * FROM tasks ORDER BY id"):
            if task in (None, number):
                said = json.dumps(prompt, ensure_ascii=False)[:width]
                lines += [f"Task {number}, {_when(at)}, {who}: {said}", *calls.get(number, [])]
                lines += [f"  changed {path}" for path in self.paths(number)]
        return "\n".join(lines) or "There is nothing in the log."

    def prune(self, keep: int) -> int:
        """Forget all but the latest tasks, and return how many went. Current files stay."""
        with self.store.transaction():
            old = self.store.sql("SELECT id FROM tasks ORDER BY id DESC")[keep:]
            newest = old[0][0] if old else 0
            paths = {path for (path,) in self.store.sql("SELECT path FROM changes")}
            ours = (digest(self.store.read(path) or b"") for path in paths if self.is_agents(path))
            evidence.prune(self.store, newest, ours)
            self.store.sql("DELETE FROM tasks WHERE id <= ?", newest)
            self.store.sql("DELETE FROM changes WHERE task <= ?", newest)
            for call, about in self.store.sql("SELECT id, parameters FROM tool_calls"):
                if 0 < json.loads(about or "{}").get("task", 0) <= newest:
                    self.store.sql("DELETE FROM tool_calls WHERE id = ?", call)
            self.store.sql("DELETE FROM kv_store WHERE key LIKE 'llamacloud:%'")  # only a cache
            self.store.sql("DELETE FROM readings")
            used = "SELECT before FROM changes WHERE before IS NOT NULL"
            used += " UNION SELECT after FROM changes WHERE after IS NOT NULL"
            self.store.sql(f"DELETE FROM blobs WHERE digest NOT IN ({used})")
        self.store.sql("VACUUM")
        return len(old)

    def _insert(self, table: str, *values: Any) -> int:
        marks = ", ".join("?" * len(values))
        return int(
            self.store.sql(f"INSERT INTO {table} VALUES ({marks}) RETURNING id", *values)[0][0]
        )

    def keep(self, data: bytes | None) -> str | None:
        if data is None:
            return None
        self.store.insert_bytes("blobs", key := digest(data), data=data)
        return key

    def release(self, key: str | None) -> None:
        """Drop these bytes, unless a change on record needs them."""
        if not self.store.sql("SELECT 1 FROM changes WHERE before = ? OR after = ?", key, key):
            self.store.sql("DELETE FROM blobs WHERE digest = ?", key)

    def blob(self, key: str | None) -> bytes | None:
        rows = self.store.sql("SELECT data FROM blobs WHERE digest = ?", key)
        return bytes(rows[0][0]) if rows else None


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
