"""Where v09 keeps its records: with the files, since a served agent is new for each task."""

import json
import time
from collections.abc import Iterable
from typing import Any

from mini_agent.errors import UserError
from mini_agent.workspace.agentfs import AgentFS, digest

# Keys in the store, each with its format's version.
SHOWN = "shown:2:"  # then a digest: something that the model was shown
MADE = "made:2:"  # then a file's digest, so that the record follows the bytes under any name
CHECKS = "checks:2:"  # then a task's number
MAX_SHOWN = 1_000_000  # characters; the oldest go first


def _all(store: AgentFS, prefix: str) -> list[tuple[str, Any]]:
    rows = store.sql("SELECT key, value FROM kv_store WHERE key LIKE ?", f"{prefix}%")
    return [(key, json.loads(value)) for key, value in rows]


def _forget(store: AgentFS, key: str) -> None:
    store.sql("DELETE FROM kv_store WHERE key = ?", key)


def upgrade(store: AgentFS) -> None:
    """Version 2 only added fields, which have defaults."""
    for prefix in (SHOWN, MADE, CHECKS):
        for key, record in _all(store, old := prefix.replace("2", "1")):
            store.put(key.replace(old, prefix, 1), record)
            _forget(store, key)


def add_shown(store: AgentFS, task: int, entry: dict[str, Any]) -> None:
    if entry["text"].strip():
        key = SHOWN + digest(json.dumps(entry).encode())
        store.put(key, {"at": time.time(), "task": task, "entry": entry})


def shown(store: AgentFS) -> list[dict[str, Any]]:
    """The latest first."""
    kept, size = [], 0
    for key, record in sorted(_all(store, SHOWN), key=lambda pair: -pair[1]["at"]):
        if (size := size + len(record["entry"]["text"]) + 200) > MAX_SHOWN:
            _forget(store, key)
        else:
            kept.append(record["entry"])
    return kept


def add_checks(store: AgentFS, task: int, checks: list[Any], language: str) -> None:
    """Without what only the meaning check needed."""
    if kept := [check._replace(context="", rivals="") for check in checks]:
        store.put(f"{CHECKS}{task}", {"task": task, "language": language, "checks": kept})


def checks_of(store: AgentFS, task: str) -> Any:
    """By default, of the last task that had any."""
    upgrade(store)
    keys = store.sql("SELECT key FROM kv_store WHERE key LIKE ?", f"{CHECKS}%")
    last = max((int(key.removeprefix(CHECKS)) for (key,) in keys), default=0)
    if not (record := store.get(f"{CHECKS}{task or last}")):
        raise UserError("No figures are on record for that. The log lists the tasks.")
    return record


def prune(store: AgentFS, last_task: int, agents_files: Iterable[str]) -> None:
    """Forget what those tasks saw and typed, but never that a file was the agent's."""
    upgrade(store)
    for key in (MADE + each for each in agents_files):
        store.put(key, store.get(key) or {"level": "unverified", "task": 0})
    for key, record in [*_all(store, SHOWN), *_all(store, CHECKS), *_all(store, MADE)]:
        if record["task"] <= last_task and key.startswith(MADE):
            store.put(key, {"level": record["level"], "floor": record["level"], "task": 0})
        elif record["task"] <= last_task:
            _forget(store, key)
