"""Zip files, and what they share with mail: members, each of which is a file of its own."""

import posixpath
import zipfile
from collections.abc import Iterable
from functools import partial
from itertools import chain, count

from mini_agent.errors import UserError
from mini_agent.readers.document import Document, Member, paginate
from mini_agent.readers.file_kinds import checked_zip
from mini_agent.text import decode, printable
from mini_agent.workspace import disk, rules

UTF8_NAME = 0x800  # a flag of a zip entry


def named(members: Iterable[tuple[str, Member]]) -> dict[str, Member]:
    """Each under a name of its own that stays inside the archive. Credentials are left out."""
    found: dict[str, Member] = {}
    for name, member in members:
        name = printable(" ".join(name.replace("\\", "/").splitlines()))
        name = posixpath.normpath(f"/{name}").lstrip("/") or "unnamed"
        stem, ending = posixpath.splitext(name)
        if not rules.is_hidden(name):
            others = (f"{stem} ({n}){ending}" for n in count(2))
            found[next(each for each in chain([name], others) if each not in found)] = member
    return found


def listing(members: dict[str, Member]) -> str:
    lines = [f"- {name} ({member.size:,} bytes)" for name, member in members.items()]
    return "\n".join(["Files inside. To read one, add /NAME to this file's path:", *lines])


def members(data: bytes) -> dict[str, Member]:
    archive = checked_zip(data)
    entries = [each for each in archive.infolist() if not each.is_dir()]
    entries = [each for each in entries if not each.filename.startswith("__MACOSX/")]
    # Windows writes names in its local encoding, and does not say which.
    raw = [each.filename.encode("cp437") for each in entries if not each.flag_bits & UTF8_NAME]
    local = iter(decode(b"\n".join(raw)).text.split("\n") if raw else [])
    return named(
        (
            each.filename if each.flag_bits & UTF8_NAME else next(local),
            Member(each.file_size, partial(_unpacked, archive, each)),
        )
        for each in entries
    )


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.file_size > disk.MAX_FILE:
        raise UserError("It is over the limit of 100 MB a file. Split it.")
    with archive.open(entry) as content:
        return content.read(entry.file_size + 1)  # with no size, a false one would not bound it


def read(data: bytes) -> Document:
    inside = members(data)
    return Document(paginate([listing(inside) if inside else "This zip file holds no files."]))
