"""Tell what a file really is from its bytes, and refuse what is unsafe to open."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from mini_agent.errors import UserError
from mini_agent.text import decode

MAX_UNPACKED = 400 * 1024**2
MAX_RATIO = 100  # real documents shrink about tenfold; one built to exhaust memory, a thousandfold
ZIP_PARTS = {"xl/workbook.xml": "xlsx", "word/document": "docx", "ppt/presentation.xml": "pptx"}
IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}|GIF8[79]a", re.S)
HTML = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|table|meta)", re.IGNORECASE)
PASSWORD = "This file has a password. Ask for a copy saved without it."
DAMAGED = "This file is damaged or incomplete. Ask for a fresh copy."


def sniff(data: bytes, claimed: str | None = None, as_table: bool = False) -> str | None:
    """The kind of file. `claimed` is what its name says, and `as_table` that this holds tables."""
    if not data.removeprefix(b"\xef\xbb\xbf").strip():
        raise UserError("This file is empty. Ask for it to be saved or sent again.")
    with damage_reported():
        return _sniff(data, claimed, as_table)


def _sniff(data: bytes, claimed: str | None, as_table: bool) -> str | None:
    if data.startswith(b"PK\x03\x04"):
        return _sniff_zip(zipfile.ZipFile(io.BytesIO(data)))
    if data.startswith(b"\xd0\xcf\x11\xe0"):  # the old Office container, which lists its streams
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UserError(PASSWORD)
        for stream, modern in (("WordDocument", "docx"), ("PowerPoint Document", "pptx")):
            if claimed != "xls" and stream.encode("utf-16-le") in data:
                raise UserError(f"This is an Office 97-2003 file. Save it as .{modern} first.")
        return "xls"
    if data.startswith(b"%PDF-") or claimed == "pdf" and b"%PDF-" in data[:1024]:
        return "pdf"
    if IMAGE.match(data):
        return "image"
    try:
        text = decode(data).text
    except UserError:
        if claimed == "csv":
            raise
        return None
    if claimed == "html" or claimed not in (None, "csv") and HTML.match(text):
        return "html"
    if as_table and claimed != "csv" and text.lstrip().startswith("<?xml"):
        raise UserError("The extension is wrong: this is XML. Save it from Excel as .xlsx.")
    if claimed == "csv" or as_table and re.search("[,;\t].*\n", text[:4000]):
        return "csv"
    if claimed:
        raise UserError(
            f"This is plain text, not {claimed}: it is damaged or has the wrong extension."
        )
    return "text"


def _sniff_zip(archive: zipfile.ZipFile) -> str | None:
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    packed = sum(member.compress_size for member in members)
    if unpacked > min(MAX_UNPACKED, max(packed * MAX_RATIO, 30 * 1024**2)):
        raise UserError(
            f"This file unpacks to {unpacked // 1024**2:,} MB. The limit is 400 MB, or "
            f"{MAX_RATIO} times its own size. Split it, or save it again from its program."
        )
    names = archive.namelist()
    if any(member.flag_bits & 1 for member in members) or "encrypted-package" in names:
        raise UserError(PASSWORD)
    for member in members:  # zipfile stops at the size a member declares; calamine would not
        with archive.open(member) as content:
            while content.read(1024**2):
                pass
    if "mimetype" in names and b"spreadsheet" in archive.read("mimetype"):
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise UserError(PASSWORD)
        return "ods"
    for part, kind in ZIP_PARTS.items():
        if any(name.startswith(part) for name in names):
            return kind
    raise UserError("This archive is no xlsx, ods, docx or pptx file. Unpack or convert it first.")


@contextmanager
def damage_reported() -> Iterator[None]:
    """Libraries report a broken file with any exception at all."""
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise UserError(f"{DAMAGED} ({type(error).__name__}: {str(error)[:100]})") from error
