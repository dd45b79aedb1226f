"""Copies of a workbook that print only the sheets that they should."""

import io
import struct

from olefile import MAGIC, OleFileIO

from mini_agent.documents import formats
from mini_agent.editing.sheets.book import Book
from mini_agent.errors import UserError
from mini_agent.readers.package import Package, remove

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
SHEET, NAME, END = 0x85, 0x18, 0x0A  # records of an xls file
BUILT_IN, PRINT_AREA, IDLE_AREA = 0x20, 6, 0  # a name's flag, and two such names


def alone(name: str, data: bytes, sheet: str) -> bytes:
    """The others are hidden and not removed, so that formulas and charts can still read them."""
    if formats.identify(name, data)[0] != "xlsx":
        raise UserError("`sheet` is for xlsx and xlsm files. For this one, give `pages`.")
    book = Book(data)
    entry = book.entry(sheet)
    if entry.get("state", "visible") != "visible":
        raise UserError(f"The sheet {sheet!r} is hidden, and hidden sheets are not printed.")
    for other in entry.getparent():
        if other is not entry:
            other.set("state", "hidden")
    for view in book.root.iterfind("{*}bookViews/*"):
        view.set("activeTab", str(entry.getparent().index(entry)))
    return book.package.saved()


def only_visible(kind: str, data: bytes) -> bytes:
    """LibreOffice prints a hidden sheet if it has a print area."""
    change = {"xlsx": _xlsx, "ods": _ods, "xls": _xls}.get(kind)
    return change(data) if change else data


def _ods(data: bytes) -> bytes:
    package = Package(data)
    if not package.has("content.xml") or b"print-ranges" not in package.read("content.xml"):
        return data
    root = package.tree("content.xml")
    hiding = root.iterfind(f"*/*/{STYLE}table-properties[@{TABLE}display='false']")
    styles = {each.getparent().get(f"{STYLE}name") for each in hiding}
    for table in root.iter(f"{TABLE}table"):
        if table.get(f"{TABLE}style-name") in styles:
            table.attrib.pop(f"{TABLE}print-ranges", None)
    return package.saved()


def _xls(data: bytes) -> bytes:
    """The area gets another built-in name, since no record may change its length."""
    if not data.startswith(MAGIC):
        return data
    file = OleFileIO(copy := io.BytesIO(data))
    if not file.exists("Workbook"):
        return data
    stream, at, kind = bytearray(file.openstream("Workbook").read()), 0, 0
    hidden: set[int] = set()
    count, is_changed = 0, False
    while kind != END and at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        record = stream[at + 4 : at + 4 + size]
        if kind == SHEET:
            count += 1
            if record[4] & 3:
                hidden.add(count)
        elif kind == NAME and record[0] & BUILT_IN and record[15] == PRINT_AREA:
            sheet = int.from_bytes(record[8:10], "little")
            if sheet in hidden:
                stream[at + 4 + 15], is_changed = IDLE_AREA, True
        at += 4 + size
    if is_changed:
        file.write_stream("Workbook", bytes(stream))
    return copy.getvalue()


def _xlsx(data: bytes) -> bytes:
    book = Book(data)
    entries = enumerate(book.root.iterfind("{*}sheets/{*}sheet"))
    hidden = {str(place) for place, each in entries if each.get("state", "visible") != "visible"}
    areas = book.root.iterfind("{*}definedNames/*[@name='_xlnm.Print_Area']")
    unwanted = [each for each in areas if each.get("localSheetId") in hidden]
    for each in unwanted:
        remove(each)
    return book.package.saved() if unwanted else data
