"""What has been worked out from a file, kept by its content in the workspace's own database."""

import functools
import json
import sqlite3
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mini_agent.workspace.agentfs import AgentFS, digest

FORMAT = 1
MAX_BYTES = 256 * 1024**2  # for one workspace; what was used longest ago goes first
FRESH_SECONDS = 600  # a use is noted only this often, since noting it is a write


@functools.cache
def _readers() -> str:
    """Changes with the code that reads, so that an upgrade never serves an old misreading."""
    package = Path(__file__).parent.parent
    rooms = (sorted((package / room).glob("*.py")) for room in ("readers", "tables", "documents"))
    source = b"".join(path.read_bytes() for paths in rooms for path in paths)
    return digest(source + (b"ocr" if find_spec("rapidocr") else b""))


def key_of(*parts: Any) -> str:
    return f"{FORMAT}:{digest(json.dumps([_readers(), parts]).encode())}"


def get(store: AgentFS, key: str) -> tuple[Any, bytes] | None:
    for about, data, used in store.sql("SELECT about, data, used FROM readings WHERE key = ?", key):
        if time.time() - used > FRESH_SECONDS:
            with suppress(sqlite3.OperationalError):
                store.sql("UPDATE readings SET used = ? WHERE key = ?", int(time.time()), key)
        return json.loads(about), bytes(data)
    return None


def put(store: AgentFS, key: str, about: Any, data: bytes = b"") -> None:
    """`about` is kept as JSON. A full disk costs only the saving."""
    size = len(text := json.dumps(about)) + len(data)
    if size > MAX_BYTES / 2:
        return
    with suppress(sqlite3.OperationalError), store.transaction():
        over = store.sql("SELECT coalesce(sum(size), 0) FROM readings")[0][0] + size - MAX_BYTES
        oldest = store.sql("SELECT key, size FROM readings ORDER BY used") if over > 0 else []
        for old, freed in oldest:
            store.sql("DELETE FROM readings WHERE key = ?", old)
            if (over := over - freed) <= 0:
                break
        store.insert_bytes("readings", key, size, int(time.time()), text, data=data)
