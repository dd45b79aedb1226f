"""Excel's binary workbooks. Their records mirror xlsx's XML, so they are read as that."""

import io
import struct
from collections.abc import Iterator
from html import escape
from itertools import pairwise
from zipfile import ZipFile

from xlrd import error_text_from_code

from mini_agent.readers import xlsx
from mini_agent.readers.document import script
from mini_agent.readers.package import Package
from mini_agent.readers.sheets import Grid, address

NOTE = "In xlsb, formulas give only their values. Comments, pictures and charts are not read."
BOOK = "xl/workbook.bin"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
# The numbers of the records, from [MS-XLSB].
ROW, RK, ERROR, BOOLEAN, REAL, TEXT, SHARED, RICH_TEXT = 0, 2, 3, 4, 5, 6, 7, 62
STRING, FONT, FORMAT, STYLE, COLUMNS, SETTINGS, SHEET, MERGED = 19, 43, 44, 47, 60, 153, 156, 176
CELL_STYLES = 617
FORMULAS = {8: TEXT, 9: REAL, 10: BOOLEAN, 11: ERROR}
SHORT = range(12, 19)  # records 1 to 7 with no column: each follows the cell before it


def read(data: bytes) -> list[Grid]:
    package = Package(data)

    def linked(kind: str) -> bytes:
        return b"".join(map(package.read, package.links(BOOK, kind).values()))

    styles, raised = _styles(linked("/styles"))
    strings = [_rich(body, raised) for n, body in _records(linked("/sharedStrings")) if n == STRING]
    with ZipFile(output := io.BytesIO(), "w") as copy:
        copy.writestr("xl/styles.xml", styles)
        copy.writestr("xl/workbook.xml", _workbook(package.read(BOOK)))
        copy.writestr("xl/_rels/workbook.xml.rels", package.read("xl/_rels/workbook.bin.rels"))
        copy.writestr("_rels/.rels", package.read("_rels/.rels").replace(b".bin", b".xml"))
        for part in package.links(BOOK, "/worksheet").values():
            copy.writestr(part, "".join(_sheet(package.read(part), strings, raised)))
    grids = xlsx.read(output.getvalue())
    grids[0].notes.append(NOTE)
    return grids


def _workbook(data: bytes) -> str:
    sheets, is_1904 = "", 0
    for kind, body in _records(data):
        if kind == SETTINGS:
            is_1904 = body[0] & 1
        elif kind == SHEET:
            link, state = _text(body[8:]), "hidden" if body[0] else "visible"
            name = escape(_text(body[12 + 2 * len(link) :]))
            sheets += f'<sheet name="{name}" state="{state}" r:id="{link}"/>'
    settings = f'<workbookPr date1904="{is_1904}"/>'
    return f'<workbook xmlns:r="{LINKS}">{settings}<sheets>{sheets}</sheets></workbook>'


def _styles(data: bytes) -> tuple[str, list[bool]]:
    """The XML, and whether each font is raised."""
    formats, fonts, styles, raised = "", "", "", []
    for kind, body in _records(data):
        if kind == FORMAT:
            code = escape(_text(body[2:]))
            formats += f'<numFmt numFmtId="{_number(body[:2])}" formatCode="{code}"/>'
        elif kind == FONT:
            fonts += "<font><strike/></font>" if body[2] & 8 else "<font/>"
            raised.append(body[6] == 1)
        elif kind == CELL_STYLES:
            styles = ""  # those so far were named styles
        elif kind == STYLE:
            styles += f'<xf numFmtId="{_number(body[2:4])}" fontId="{_number(body[4:6])}"/>'
    lists = f"<numFmts>{formats}</numFmts><fonts>{fonts}</fonts><cellXfs>{styles}</cellXfs>"
    return f"<styleSheet>{lists}</styleSheet>", raised


def _sheet(data: bytes, strings: list[str], raised: list[bool]) -> Iterator[str]:
    row, column, columns, merged = 0, -1, "", ""
    yield "<worksheet><sheetData><row>"
    for kind, body in _records(data):
        if kind in SHORT:
            kind, body = kind - 11, struct.pack("<I", column + 1) + body
        if kind == ROW:
            row, column = _number(body[:4]), -1
            yield f'</row><row r="{row + 1}" hidden="{body[11] >> 4 & 1}">'
        elif kind < SHORT.start or kind == RICH_TEXT:
            column, style = _number(body[:4]), _number(body[4:7])
            if cell := _value(FORMULAS.get(kind, kind), body[8:], strings, raised):
                place = address(row, column)
                yield f'<c r="{place}" s="{style}" t="{cell[0]}"><v>{cell[1]}</v></c>'
        elif kind == COLUMNS:
            first, last, flags = struct.unpack_from("<II8xB", body)
            columns += f'<col min="{first + 1}" max="{last + 1}" hidden="{flags & 1}"/>'
        elif kind == MERGED:
            top, bottom, left, right = struct.unpack("<4I", body)
            merged += f'<mergeCell ref="{address(top, left)}:{address(bottom, right)}"/>'
    yield f"</row></sheetData><cols>{columns}</cols><mergeCells>{merged}</mergeCells></worksheet>"


def _value(
    kind: int, body: bytes, strings: list[str], raised: list[bool]
) -> tuple[str, object] | None:
    """A cell's type in xlsx, and its value."""
    if kind == RK:  # 30 bits of an integer or of a double, perhaps in hundredths
        (bits,) = struct.unpack_from("<i", body)
        number = bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<4xi", bits & ~3))[0]
        return "n", number / 100 if bits & 1 else number
    if kind == REAL:
        return "n", struct.unpack_from("<d", body)[0]
    if kind == ERROR:
        return "e", error_text_from_code.get(body[0], "#N/A")
    if kind == BOOLEAN:
        return "b", body[0]
    if kind == SHARED:
        return "str", strings[_number(body[:4])]
    if kind in (TEXT, RICH_TEXT):
        return "str", escape(_text(body)) if kind == TEXT else _rich(body, raised)
    return None


def _rich(body: bytes, raised: list[bool]) -> str:
    """After the text come its runs: each is the place where a font begins."""
    size, runs = _number(body[1:5]), [(0, False)]
    if body[0] & 1:
        count, listed = _number(body[5 + 2 * size :][:4]), body[9 + 2 * size :]
        runs += [(at, raised[font]) for at, font in struct.iter_unpack("<HH", listed[: 4 * count])]
    text = ""
    for (start, is_raised), (end, _) in pairwise([*runs, (size, False)]):
        piece = body[5 + 2 * start : 5 + 2 * end].decode("utf-16-le", "replace")
        text += script(piece, is_raised=True) if is_raised else piece
    return escape(text)


def _text(body: bytes) -> str:
    return body[4 : 4 + 2 * _number(body[:4])].decode("utf-16-le", "replace")


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    stream = io.BytesIO(data)

    def number() -> int:
        """Seven bits to a byte. The eighth says that more follow."""
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + (number() << 7)

    while stream.tell() < len(data):
        yield number(), stream.read(number())
