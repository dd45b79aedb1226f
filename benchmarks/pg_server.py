"""A throwaway Postgres on loopback, for the tests and the benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Postgres:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs, self.folder, self.password = programs, folder, secrets.token_hex(12)
        is_root = sys.platform != "win32" and os.geteuid() == 0  # Postgres will not run as root
        self.owner: Any = {"user": "nobody"} if is_root else {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(self.password)
        if is_root:
            shutil.chown(folder, "nobody")
        self.run("initdb", "-N", "-EUTF8", "--no-locale", "-Uagent", "-Amd5", "--pwfile=password")

    def run(self, program: str, *args: str) -> None:
        command = [str(self.programs / program), "-D", "data", *args]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self.owner)

    def control(self, action: str) -> None:
        """start, stop or restart."""
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -N 200"
        self.run("pg_ctl", action, "-w", "-m", "fast", "-l", "log", "-o", options)

    def new_database(self) -> str:
        import psycopg

        root, name = (
            f"postgresql://agent:{self.password}@127.0.0.1:{self.port}",
            secrets.token_hex(6),
        )
        with psycopg.connect(f"{root}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE d{name}".encode())
        return f"{root}/d{name}"


@contextmanager
def started() -> Iterator[Postgres | None]:
    """None if Postgres is not installed."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found).resolve().parent, Path(folder))
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop")
