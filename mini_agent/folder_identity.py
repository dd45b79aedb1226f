"""Knowing a folder again after it is renamed, and telling it from a new one of the same name."""

import ctypes
import json
import os
import struct
import sys
from pathlib import Path

STATX_BTIME, BTIME_OFFSET = 0x800, 80


def of(folder: Path) -> str:
    """Its inode, which is soon used again, and its time of birth. "" if the disk keeps none."""
    try:
        status = folder.stat()
    except OSError:
        return ""
    born = _linux_birth(folder) if sys.platform == "linux" else _birth(status)
    return f"{status.st_ino}-{born}" if status.st_ino and born else ""


def pointer(home: Path, identity: str) -> Path:
    """The file that says which workspace is this folder's."""
    return home / "folders" / f"{identity}.json"


def workspace_id(home: Path, folder: Path) -> str:
    """ "" for a folder that we have not met."""
    try:
        return str(json.loads(pointer(home, of(folder)).read_bytes())["workspace"])
    except (OSError, ValueError, KeyError):
        return ""


def _birth(status: os.stat_result) -> int:
    on_windows = status.st_ctime if sys.platform == "win32" else 0
    return int(getattr(status, "st_birthtime", on_windows) * 1e6)


def _linux_birth(folder: Path) -> int:
    """Python has no call for it there."""
    statx, result = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(256)
    if not statx or statx(0, os.fsencode(folder.absolute()), 0, STATX_BTIME, result):
        return 0
    seconds, nanos = struct.unpack_from("qI", result.raw, BTIME_OFFSET)
    return (
        int(seconds * 10**9 + nanos) if struct.unpack_from("I", result.raw)[0] & STATX_BTIME else 0
    )
