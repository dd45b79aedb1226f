"""LibreOffice, run in a private folder, with a profile that allows no macro and no link."""

import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mini_agent.worker import PATIENCE

SECONDS = 180  # for one call, however many files it has
BATCH = 200  # files in one run: LibreOffice ignores those past about 250
PROGRAMS = {"writer": "docx doc odt rtf", "calc": "xlsx xls xlsb ods", "impress": "pptx ppt odp"}
KINDS = {kind: program for program, kinds in PROGRAMS.items() for kind in kinds.split()}
PLACES = (
    "soffice",
    "libreoffice",
    "/Applications/LibreOffice.app/Contents/MacOS/soffice",
    r"C:\Program Files\LibreOffice\program\soffice.exe",
    r"C:\Program Files (x86)\LibreOffice\program\soffice.exe",
)
INHERITED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SYSTEMROOT", "WINDIR")
SETTINGS: dict[str, dict[str, object]] = {
    "Office.Common/Security/Scripting": {
        "DisableMacrosExecution": True,
        "MacroSecurityLevel": 3,
        "DisableActiveContent": True,
        "BlockUntrustedRefererLinks": True,
    },
    "Office.Writer/Content/Update": {"Link": 2},  # never
    "Office.Calc/Content/Update": {"Link": 1},  # never, too
}
STAMPS = re.compile(
    rb"/CreationDate ?\(D:[^)]*\)|/ID \[ <\w+>\s<\w+> \]|/DocChecksum /\w+"
    rb"|<(xmp:\w+Date)>[^<]*</\1>"
)
Options = dict[str, bool | str]  # of the PDF export


def find() -> str | None:
    return next(filter(None, map(shutil.which, PLACES)), None)


@contextmanager
def private_folder() -> Iterator[Path]:
    """For the caller of `isolated`: a worker that is killed cannot clear up after itself."""
    folder = Path(tempfile.mkdtemp(prefix="mini-agent-")).resolve()
    try:
        yield folder
    finally:
        _clear(folder)


def to_pdf(
    program: str, folder: Path, files: list[tuple[str, bytes]], options: Options
) -> list[bytes | None]:
    """A PDF for each kind and content, or None where it failed. Call it only through `isolated`,
    which stops LibreOffice together with the worker."""
    deadline = time.monotonic() + SECONDS * PATIENCE
    paths = [folder / f"document{number}.{kind}" for number, (kind, _) in enumerate(files, 1)]
    try:
        for path, (_, data) in zip(paths, files, strict=True):
            path.write_bytes(data)
        with socket.socket() as dead_end:  # the proxy: a port of ours that takes no connection
            dead_end.bind(("127.0.0.1", 0))
            _write_profile(folder, dead_end.getsockname()[1])
            command = [program, f"-env:UserInstallation={_profile(folder).as_uri()}", "--headless"]
            command += ["--norestore", "--convert-to", _format(files[0][0], options)]
            for start in range(0, len(paths), BATCH):
                names = [path.name for path in paths[start : start + BATCH]]
                _run([*command, "--outdir", str(folder), *names], folder, deadline)
        made = (path.with_suffix(".pdf") for path in paths)
        return [_timeless(path.read_bytes()) if path.exists() else None for path in made]
    finally:
        _clear(folder)


def _timeless(pdf: bytes) -> bytes:
    """So that a repeated step writes the same bytes. Spaces keep every offset right."""
    return STAMPS.sub(lambda stamp: b" " * len(stamp[0]), pdf)


def _format(kind: str, options: Options) -> str:
    typed = {
        name: {"type": "boolean" if value is True else "string", "value": str(value).lower()}
        for name, value in options.items()
    }
    return f"pdf:{KINDS[kind]}_pdf_Export:{json.dumps(typed)}" if options else "pdf"


def _run(command: list[str], folder: Path, deadline: float) -> None:
    own = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(folder))
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | own
    try:
        with suppress(OSError):  # a broken installation makes no PDF, which the caller sees
            subprocess.run(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                timeout=deadline - time.monotonic(),
            )
    except subprocess.TimeoutExpired:  # the caller would have stopped us by now, were it alive
        _clear(folder)
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)


def _profile(folder: Path) -> Path:
    return folder / "profile"


def _write_profile(folder: Path, port: int) -> None:
    proxy: dict[str, object] = {"ooInetProxyType": 2, "ooInetNoProxy": ""}
    for scheme in ("HTTP", "HTTPS", "FTP"):
        proxy |= {f"ooInet{scheme}ProxyName": "127.0.0.1", f"ooInet{scheme}ProxyPort": port}
    items = "".join(
        f'<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}" oor:op="fuse">'
        f"<value>{str(value).lower()}</value></prop></item>"
        for path, values in (SETTINGS | {"Inet/Settings": proxy}).items()
        for name, value in values.items()
    )
    (user := _profile(folder) / "user").mkdir(parents=True)
    (user / "registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>', "utf-8"
    )


def _clear(folder: Path) -> None:
    """When it is killed, LibreOffice also leaves a socket that is named after its profile."""
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32":
        profile = _profile(folder).as_uri().encode("utf-16-le")
        mark = "".join(f"{byte:x}" for byte in hashlib.md5(profile, usedforsecurity=False).digest())
        with suppress(OSError):
            os.unlink(f"/tmp/OSL_PIPE_{os.getuid()}_SingleOfficeIPC_{mark}")
