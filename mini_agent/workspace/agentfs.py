"""Files as rows in SQLite, in the AgentFS schema (version 0.4), so its tools can open them too."""

import hashlib
import itertools
import json
import sqlite3
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mini_agent.errors import DatabaseDown, UserError
from mini_agent.settings import Location
from mini_agent.workspace.database import open_database, tables

FORMAT = 1  # of what we keep beside the AgentFS tables
ROOT = 1
BULKY = 8 * 1024**2  # bytes
ZEROED = ("nlink", "uid", "gid", "size", "rdev", "atime_nsec", "mtime_nsec", "ctime_nsec")
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS fs_config (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS fs_inode (
    ino INTEGER PRIMARY KEY AUTOINCREMENT, mode INTEGER NOT NULL,
    atime INTEGER NOT NULL, mtime INTEGER NOT NULL, ctime INTEGER NOT NULL,
    {", ".join(f"{column} INTEGER NOT NULL DEFAULT 0" for column in ZEROED)});
CREATE TABLE IF NOT EXISTS fs_dentry (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL,
    parent_ino INTEGER NOT NULL, ino INTEGER NOT NULL, UNIQUE(parent_ino, name));
CREATE TABLE IF NOT EXISTS fs_data (
    ino INTEGER NOT NULL, chunk_index INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (ino, chunk_index));
CREATE TABLE IF NOT EXISTS fs_symlink (ino INTEGER PRIMARY KEY, target TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS kv_store (
    key TEXT PRIMARY KEY, value TEXT NOT NULL, created_at INTEGER, updated_at INTEGER);
CREATE TABLE IF NOT EXISTS tool_calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, parameters TEXT, result TEXT,
    error TEXT, status TEXT NOT NULL DEFAULT 'pending', started_at INTEGER NOT NULL,
    completed_at INTEGER, duration_ms INTEGER);
CREATE TABLE IF NOT EXISTS origins (
    path TEXT PRIMARY KEY, version INTEGER NOT NULL, stamp TEXT NOT NULL, digest TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, who TEXT, prompt TEXT, at REAL);
CREATE TABLE IF NOT EXISTS changes (
    task INTEGER, path TEXT, before TEXT, after TEXT, PRIMARY KEY (task, path));
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS readings (
    key TEXT PRIMARY KEY, size INTEGER, used INTEGER, about TEXT, data BLOB);
INSERT INTO fs_config VALUES
    ('chunk_size', '4096'), ('schema_version', '0.4'), ('mini_agent_format', '{FORMAT}')
    ON CONFLICT DO NOTHING;
INSERT INTO fs_inode (mode, nlink, atime, mtime, ctime)
    SELECT {stat.S_IFDIR | 0o755}, 1, 0, 0, 0 WHERE NOT EXISTS (SELECT 1 FROM fs_inode);
COMMIT;
"""
FILES = f"""
WITH RECURSIVE tree (ino, path) AS (
    SELECT ino, name FROM fs_dentry WHERE parent_ino = {ROOT}
    UNION ALL
    SELECT child.ino, path || '/' || name FROM tree JOIN fs_dentry child ON parent_ino = tree.ino)
SELECT path, size, mtime * 1000000000 + mtime_nsec FROM tree JOIN fs_inode USING (ino)
WHERE mode & {0o170000} = {stat.S_IFREG} ORDER BY path
"""


class File(NamedTuple):
    size: int
    version: int  # grows with every write


class Origin(NamedTuple):
    """A file as it was when the sandbox and the outside last agreed on it."""

    version: int
    stamp: str  # of the file on disk
    digest: str

    @property
    def is_upload(self) -> bool:
        """The user sent it, and no disk has it."""
        return bool(self.digest) and not self.stamp


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class AgentFS:
    """Paths are relative, with forward slashes. Deciding which are allowed is the caller's job."""

    def __init__(self, path: Location) -> None:
        self.path = path
        self.lock = threading.RLock()  # large files are read and written from other threads
        self.paths_read: set[str] = set()  # v09 clears this, to see what a tool has opened
        self._is_bulky = False
        try:
            self.db = open_database(path)
            if "readings" not in tables(self.db):
                self.db.executescript(SCHEMA)
            config = dict(self.sql("SELECT key, value FROM fs_config"))
        except DatabaseDown:
            raise
        except (OSError, sqlite3.Error) as error:
            fix = "Move it aside, or set AGENT_HOME to another folder"
            raise UserError(f"Cannot open {path} ({error}). {fix}.") from error
        if int(config["mini_agent_format"]) > FORMAT:
            raise UserError(f"{path} was written by a newer mini-agent. Upgrade to open it.")
        self.chunk_size = int(config["chunk_size"])

    def sql(self, statement: str, *values: Any) -> list[Any]:
        with self.lock:
            return list(self.db.execute(statement, values))

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        """All of the block happens or none of it, even under `kill -9`. Blocks may nest."""
        with self.lock:
            if self.db.in_transaction:
                yield
                return
            self.db.execute(f"BEGIN {kind}")
            with self.db:
                yield
            if self._is_bulky:  # now, in the writer's thread, or the next small write pays for it
                self._is_bulky = False
                self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                self._start_log()

    def defer_flushes(self) -> None:
        """Commits stay atomic, and no longer wait for the disk. The caller flushes at its end."""
        if isinstance(self.db, sqlite3.Connection):
            self.sql("PRAGMA synchronous = NORMAL")
            self._start_log()

    def _start_log(self) -> None:
        """The first write to an empty log waits for the disk whatever the setting. Make it now."""
        self.put("opened:1", time.time())

    def files(self) -> dict[str, File]:
        return {path: File(size, version) for path, size, version in self.sql(FILES)}

    def version(self, path: str) -> int:
        """0 if there is no such file."""
        ino, mode = self._find(path)
        query = "SELECT mtime * 1000000000 + mtime_nsec FROM fs_inode WHERE ino = ?"
        return int(self.sql(query, ino)[0][0]) if stat.S_ISREG(mode) else 0

    def read(self, path: str) -> bytes | None:
        self.paths_read.add(path)
        with self.transaction("DEFERRED"):
            ino, mode = self._find(path)
            if not stat.S_ISREG(mode):
                return None
            chunks = self.sql("SELECT data FROM fs_data WHERE ino = ? ORDER BY chunk_index", ino)
        return b"".join(chunk for (chunk,) in chunks)

    def write(self, path: str, data: bytes) -> int:
        """Create or replace a file, and return its new version."""
        *folders, name = path.split("/")
        with self.transaction():
            self._is_bulky |= len(data) > BULKY
            ino = ROOT
            for folder in folders:
                ino = self._make(ino, folder, stat.S_IFDIR | 0o755)
            ino = self._make(ino, name, stat.S_IFREG | 0o644)
            starts = enumerate(range(0, len(data), self.chunk_size))
            chunks = ((ino, index, data[at : at + self.chunk_size]) for index, at in starts)
            self.sql("DELETE FROM fs_data WHERE ino = ?", ino)
            self.db.executemany("INSERT INTO fs_data VALUES (?, ?, ?)", chunks)
            [(seconds, nanos)] = self.sql(
                "SELECT mtime, mtime_nsec FROM fs_inode WHERE ino = ?", ino
            )
            version: int = max(time.time_ns(), seconds * 10**9 + nanos + 1)
            update = "UPDATE fs_inode SET size = ?, mtime = ?, mtime_nsec = ? WHERE ino = ?"
            self.sql(update, len(data), *divmod(version, 10**9), ino)
        return version

    def remove(self, path: str) -> None:
        """Remove a file, and the folders that this leaves empty."""
        with self.transaction():
            self.sql("DELETE FROM origins WHERE path = ?", path)
            while path:
                ino, _ = self._find(path)
                if self.sql("SELECT 1 FROM fs_dentry WHERE parent_ino = ? LIMIT 1", ino):
                    break
                path, _, name = path.rpartition("/")
                parent = self._find(path)[0] if path else ROOT
                self.sql("DELETE FROM fs_dentry WHERE parent_ino = ? AND name = ?", parent, name)
                self.sql("DELETE FROM fs_data WHERE ino = ?", ino)
                self.sql("DELETE FROM fs_inode WHERE ino = ?", ino)

    def origins(self) -> dict[str, Origin]:
        return {path: Origin(*rest) for path, *rest in self.sql("SELECT * FROM origins")}

    def origin(self, path: str) -> Origin | None:
        rows = self.sql("SELECT version, stamp, digest FROM origins WHERE path = ?", path)
        return Origin(*rows[0]) if rows else None

    def unsynced(self) -> dict[str, int]:
        """The version of each file that was written since it came in or went out."""
        synced = {path: origin.version for path, origin in self.origins().items()}
        files = self.files().items()
        return {path: file.version for path, file in files if file.version != synced.get(path)}

    def free_name(self, path: str, label: str) -> str:
        """`report (label).xlsx`, or `report (label 2).xlsx` when that is taken, and so on."""
        pure, taken = PurePosixPath(path), self.files()
        labels = (f"{label} {number}".removesuffix(" 1") for number in itertools.count(1))
        names = (str(pure.with_stem(f"{pure.stem} ({each})")) for each in labels)
        return next(name for name in names if name not in taken)

    def set_origin(self, path: str, origin: Origin) -> None:
        upsert = "INSERT INTO origins VALUES (?, ?, ?, ?) ON CONFLICT (path) DO UPDATE"
        self.sql(f"{upsert} SET version = ?, stamp = ?, digest = ?", path, *origin, *origin)

    def get(self, key: str, default: Any = None) -> Any:
        rows = self.sql("SELECT value FROM kv_store WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else default

    def put(self, key: str, value: Any) -> None:
        insert = "INSERT INTO kv_store VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE"
        insert += " SET value = excluded.value, updated_at = excluded.updated_at"
        self.sql(insert, key, json.dumps(value), int(time.time()), int(time.time()))

    def insert_bytes(self, table: str, *values: Any, data: bytes) -> None:
        """Many bytes are written in place. A parameter would be copied under Python's lock."""
        insert = f"INSERT INTO {table} VALUES ({'?, ' * len(values)}{{}}) ON CONFLICT DO NOTHING"
        if len(data) <= BULKY or not isinstance(self.db, sqlite3.Connection):
            self.sql(insert.format("?"), *values, data)
            return
        with self.transaction():
            self._is_bulky = True
            insert = insert.format("zeroblob(?)") + " RETURNING rowid"
            for (row,) in self.sql(insert, *values, len(data)):
                with self.db.blobopen(table, "data", row) as blob:
                    blob.write(data)

    def close(self) -> None:
        with self.lock:
            self.db.close()

    def _child(self, parent: int, name: str) -> tuple[int, int]:
        """The inode and mode of a name in a folder; zeros when there is none."""
        found = self.sql(
            "SELECT ino, mode FROM fs_dentry JOIN fs_inode USING (ino)"
            " WHERE parent_ino = ? AND name = ?",
            parent,
            name,
        )
        return found[0] if found else (0, 0)

    def _find(self, path: str) -> tuple[int, int]:
        ino, mode = ROOT, 0
        for name in path.split("/"):
            ino, mode = self._child(ino, name)
        return ino, mode

    def _make(self, parent: int, name: str, mode: int) -> int:
        ino, found = self._child(parent, name)
        if ino and stat.S_IFMT(found) != stat.S_IFMT(mode):
            kind = "a folder" if stat.S_ISDIR(found) else "a file"
            raise UserError(f"{name} is already {kind}. Choose another name.")
        if not ino:
            insert = (
                "INSERT INTO fs_inode (mode, nlink, atime, mtime, ctime) VALUES (?, 1, ?, ?, ?)"
            )
            [(ino,)] = self.sql(f"{insert} RETURNING ino", mode, *[int(time.time())] * 3)
            link = "INSERT INTO fs_dentry (name, parent_ino, ino) VALUES (?, ?, ?)"
            self.sql(link, name, parent, ino)
        return ino
