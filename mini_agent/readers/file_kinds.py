"""Tell what a file really is from its bytes, and refuse what is unsafe to open."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from mini_agent.errors import UserError
from mini_agent.text import opened

MAX_UNPACKED = 400 * 1024**2
MAX_RATIO = 100  # real documents shrink about tenfold; one built to exhaust memory, a thousandfold
MAX_ENTRIES = 20_000  # in a zip file
ZIP_PARTS = {"xl/workbook.xml": "xlsx", "word/document": "docx", "ppt/presentation.xml": "pptx"}
ZIP_PARTS |= {"xl/workbook.bin": "xlsb"}
MIME_TYPES = {b"spreadsheet": "ods", b".text": "odt", b"presentation": "odp", b"epub": "epub"}
STREAMS = {"Workbook": "xls", "Book": "xls", "WordDocument": "doc", "PowerPoint Document": "ppt"}
STREAMS |= {"__properties_version1.0": "msg"}
IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}|GIF8[79]a", re.S)
PROLOGUE = r"\s*+(?:<\?[^>]*>\s*+|<!--.*?-->\s*+)*+"
HTML = re.compile(
    PROLOGUE + r"<(!doctype html|html|head|body|table|meta|style|div)\b", re.IGNORECASE | re.DOTALL
)
ROOT = re.compile(PROLOGUE + r"(?:<!DOCTYPE[^>]*>\s*)?<([\w:]+)", re.DOTALL)
HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*+)+")
MAIL = re.compile(r"(?im)^(?:MIME-Version|Received|Message-ID):")
# Healthy files that we do not read, by a part, a stream or a root element that only they have.
UNREAD = {
    "Index/Document.iwa": "an Apple Pages, Numbers or Keynote",
    "FixedDocumentSequence.fdseq": "an XPS",
    "FixedDocSeq.fdseq": "an XPS",
    "visio/document.xml": "a Visio",
    "VisioDocument": "a Visio",
    "Quill": "a Publisher",
    "office:document": "a flat OpenDocument",
    "w:wordDocument": "a Word 2003 XML",
    "pkg:package": "a Word XML",
    "svg": "an SVG",
}
OFD = (
    "This is an OFD file, a kind that is not read. Ask the seller for the PDF of the same invoice, "
    "or download it from your account at the e-tax bureau. "
    "Or open the file in an OFD reader, and export or print it to PDF."
)
PASSWORD = "This file has a password. Ask for a copy saved without it."
DAMAGED = "This file is damaged or incomplete. Ask for a fresh copy."


def sniff(data: bytes, claimed: str | None = None, as_table: bool = False) -> str | None:
    """The kind of file. `claimed` is what its name says, and `as_table` that this holds tables."""
    if re.fullmatch(rb"(\xef\xbb\xbf)?\s*+", data):
        raise UserError("This file is empty. Ask for it to be saved or sent again.")
    with damage_reported():
        return _sniff(data, claimed, as_table)


def _sniff(data: bytes, claimed: str | None, as_table: bool) -> str | None:
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _sniff_zip(checked_zip(data))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _sniff_container(data)
    if data.startswith(b"%PDF-") or claimed == "pdf" and b"%PDF-" in data[:1024]:
        return "pdf"
    if IMAGE.match(data):
        return "image"
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if claimed == "eml":  # each of its parts has an encoding of its own
        return "eml"
    try:
        with opened(data) as file:
            start = file.read(20_000)
    except UserError:
        import filetype

        if known := filetype.guess(data):
            raise _not_read(f"a .{known.extension} ({known.mime})") from None
        if claimed == "csv":
            raise
        return None
    return _sniff_text(start, claimed, as_table)


def _not_read(kind: str) -> UserError:
    fix = "Ask for it as PDF, xlsx, docx, pptx, JPEG or zip"
    return UserError(f"This is {kind} file, a kind that is not read. {fix}.")


def _sniff_text(start: str, claimed: str | None, as_table: bool) -> str:
    root = found[1] if (found := ROOT.match(start)) else ""
    if root.endswith("Workbook") and "office:spreadsheet" in start:
        return "xmlss"
    if claimed == "html" or claimed and HTML.match(start):
        return "html"
    if (headers := HEADERS.match(start)) and MAIL.search(headers[0]):
        return "eml"
    if root in UNREAD:
        raise _not_read(UNREAD[root])
    if as_table and start.lstrip().startswith("<?xml"):
        raise UserError("The extension is wrong: this is XML. Save it from Excel as .xlsx.")
    if claimed == "csv" or as_table and re.search("[,;\t].*\n", start[:4000]):
        return "csv"
    if claimed:
        raise UserError(
            f"This is plain text, not {claimed}: it is damaged or has the wrong extension."
        )
    return "text"


def _sniff_container(data: bytes) -> str:
    """The old Office format is a small filesystem. Only its top level says what the file is."""
    import olefile

    names = {path[0].lower() for path in olefile.OleFileIO(io.BytesIO(data)).listdir()}
    if "encryptedpackage" in names:
        raise UserError(PASSWORD)
    if kind := next((STREAMS[name] for name in STREAMS if name.lower() in names), None):
        return kind
    if not names:
        raise UserError(DAMAGED)
    raise _not_read(next((UNREAD[n] for n in UNREAD if n.lower() in names), "an OLE compound"))


def checked_zip(data: bytes) -> zipfile.ZipFile:
    """Opened, if unpacking it is safe."""
    if data.count(b"PK\x01\x02") > MAX_ENTRIES:  # even listing a million would take long
        raise UserError(f"This archive has over {MAX_ENTRIES:,} entries, the limit. Split it.")
    archive = zipfile.ZipFile(io.BytesIO(data))
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(MAX_UNPACKED, max(len(data) * MAX_RATIO, 30 * 1024**2)):
        raise UserError(
            f"This file unpacks to {unpacked // 1024**2:,} MB. The limit is 400 MB, or "
            f"{MAX_RATIO} times its own size. Split it, or save it again from its program."
        )
    for member in archive.infolist():
        if member.flag_bits & 1 or member.filename == "encrypted-package":
            raise UserError(PASSWORD)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python unpacks the other methods with no bound on memory, or not at all.
            raise UserError("This zip file uses an unusual method. Zip it again, with Deflate.")
    return archive


def _sniff_zip(archive: zipfile.ZipFile) -> str:
    names = archive.namelist()
    kinds = (kind for part, kind in ZIP_PARTS.items() if any(n.startswith(part) for n in names))
    if not (kind := next(kinds, "")) and "mimetype" in names:
        mime_type = archive.open("mimetype").read(100)
        kind = next((kind for mark, kind in MIME_TYPES.items() if mark in mime_type), "")
        if not kind:
            raise _not_read(f"an {mime_type.decode(errors='replace')}")
    if not kind:
        if "OFD.xml" in names:
            raise UserError(OFD)
        if other := next((UNREAD[name] for name in names if "." in name and name in UNREAD), None):
            raise _not_read(other)
        return "zip"
    for member in archive.infolist():  # zipfile stops at the declared size; calamine would not
        with archive.open(member) as content:
            while content.read(1024**2):
                pass
    if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read(
        "META-INF/manifest.xml"
    ):
        raise UserError(PASSWORD)
    return kind


@contextmanager
def damage_reported() -> Iterator[None]:
    """Libraries report a broken file with any exception at all."""
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise UserError(f"{DAMAGED} ({type(error).__name__}: {str(error)[:100]})") from error
