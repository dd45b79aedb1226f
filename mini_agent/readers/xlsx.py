"""xlsx and xlsm. Calamine reads values fast; what it leaves out is picked from the sheet's XML."""

import html
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mini_agent.readers.document import script
from mini_agent.readers.package import TRUE, Package, links_in, rewritten
from mini_agent.readers.references import column_number, filled, parsed
from mini_agent.readers.sheets import MAX_CELLS, Grid, Unknown, address, formatted, letters, some

BUILT_IN = {  # 14 and 22 follow each computer's settings, so they get a form that all read alike
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "9": "0%",
    "10": "0.00%",
    "14": "yyyy-mm-dd",
    "15": "d-mmm-yy",
    "16": "d-mmm",
    "17": "mmm-yy",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "22": "yyyy-mm-dd h:mm",
    "31": 'yyyy"年"m"月"d"日"',
    **dict.fromkeys(("37", "38", "41"), "#,##0;(#,##0)"),
    **dict.fromkeys(("39", "40", "43"), "#,##0.00;(#,##0.00)"),
    "49": "@",
    "57": 'yyyy"年"m"月"',
    "58": 'm"月"d"日"',
}
UNREAD = {"media/": "Pictures", "charts/chart": "Charts"}
NO_VALUE = " (no stored value)"
MAX_REMARKS = 20  # on one sheet
PROVISIONAL = rb"""fullCalcOnLoad=["'](?:1|true)"""
RAISED_RUN = re.compile(rb"""(val=["']superscript["'](?:(?!</r>).)*?<t(?: [^>]*)?>)([^<]*)""", re.S)
Places = dict[tuple[int, int], str]
REFERENCE = re.compile(rb"""\sr=["']([A-Z]+)(\d+)""")


def read(data: bytes, calculate: Callable[[bytes], tuple[bytes, Any]] | None = None) -> list[Grid]:
    """`calculate` is called only if a formula has no stored value."""
    package = Package(data)
    archive = package.archive
    book = CalamineWorkbook.from_filelike(io.BytesIO(_with_raised_digits(archive) or data))
    parts, (styles, struck) = _parts(package), _styles(package)
    is_provisional = bool(re.search(PROVISIONAL, archive.read("xl/workbook.xml")))
    grids = []
    for about in book.sheets_metadata:
        grid = Grid(about.name, [])
        grids.append(grid)
        if about.visible != SheetVisibleEnum.Visible:
            grid.notes.append("This sheet is hidden.")
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        xml = package.read(parts[about.name])
        if b"<sheetData" not in xml:  # some programs write <x:c> for <c>
            xml = re.sub(rb"<(/?)\w+:", rb"<\1", xml)
        if corner := _too_far(xml):
            grid.notes.append(
                f"Not read: its values reach as far as {corner}, past the limit of "
                f"{MAX_CELLS:,} cells. Delete any stray cell out there, or split the sheet."
            )
            continue
        missing = _uncalculated(xml, is_provisional and calculate is not None)
        if missing and calculate:
            return read(calculate(data)[0])
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
        grid.rows = sheet.to_python(skip_empty_area=False)
        grid.merged = sheet.merged_cell_ranges or []
        _annotate(grid, xml, styles, missing)
        places = sorted(
            c[:2] for n in struck for c in _cells(xml, rb"""s=["']%d["']""" % n) if b"<v" in c[2]
        )
        if places:
            grid.struck_rows = {row for row, _ in places}
            grid.notes.append(
                f"Struck out, but included here: {some([address(*p) for p in places])}."
            )
        remarks = list(_remarks(package, parts[about.name]))
        if (more := len(remarks) - MAX_REMARKS) > 0:
            remarks[MAX_REMARKS:] = [f"{more:,} more comments and text boxes were not read."]
        grid.notes += remarks
        grid.captions = [each for each in remarks if each.startswith("Text box")]
    names = archive.namelist()
    unread = [kind for part, kind in UNREAD.items() if any(f"xl/{part}" in name for name in names)]
    if unread and grids:
        grids[0].notes.append(f"Not read, on this sheet or another: {', '.join(unread).lower()}.")
    return grids


def _with_raised_digits(archive: zipfile.ZipFile) -> bytes | None:
    """Calamine joins a text's runs, so 275 with footnote mark 1 would be 2751."""

    def raised(run: re.Match[bytes]) -> bytes:
        return run[1] + script(run[2].decode(), is_raised=True).encode()

    name = "xl/sharedStrings.xml"
    if name not in archive.namelist() or b"superscript" not in (strings := archive.read(name)):
        return None
    strings = RAISED_RUN.sub(raised, strings)
    return rewritten(archive, lambda each, part: strings if each == name else part)


def _parts(package: Package) -> dict[str, str]:
    """The file in the archive that holds each sheet."""
    targets = package.links("xl/workbook.xml", "")
    sheets = package.glance("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
    links = ((each.get("name"), key) for each in sheets for key in links_in(each))
    return {name: targets[key] for name, key in links if key in targets}


def _styles(package: Package) -> tuple[dict[int, str], list[int]]:
    """The number format of each style, and the styles that are struck out."""
    if not package.has("xl/styles.xml"):
        return {}, []
    root = package.glance("xl/styles.xml")
    custom, styles = root.iterfind("{*}numFmts/{*}numFmt"), root.findall("{*}cellXfs/{*}xf")
    codes = BUILT_IN | {each.attrib["numFmtId"]: each.attrib["formatCode"] for each in custom}
    marks = enumerate(font.find("{*}strike") for font in root.iterfind("{*}fonts/{*}font"))
    fonts = {str(n) for n, mark in marks if mark is not None and mark.get("val", "1") in TRUE}
    struck = [n for n, xf in enumerate(styles) if xf.get("fontId") in fonts]
    return {n: codes.get(xf.get("numFmtId", ""), "") for n, xf in enumerate(styles)}, struck


def _too_far(xml: bytes) -> str:
    """Calamine fills the whole rectangle, so one stray cell could take all the memory there is."""
    end = max(xml.rfind(b"</v>"), xml.rfind(b"</is>"))
    last = REFERENCE.search(xml, max(xml.rfind(b"<c ", 0, end), 0)) if end > 0 else None
    if not last or int(last[2]) * 16_384 <= MAX_CELLS:
        return ""
    wide = set(re.findall(rb"""r=["']([A-Z]{2,3})\d+["'][^>]*[^/>]?(?<!/)><""", xml))
    width = max((column_number(name.decode()) + 1 for name in wide), default=1)
    return f"{letters(width - 1)}{int(last[2])}" if width * int(last[2]) > MAX_CELLS else ""


def _annotate(grid: Grid, xml: bytes, styles: dict[int, str], missing: Places) -> None:
    if re.search(rb"<c>|<c [st]=[^r>]*>", xml[:20_000]):
        grid.notes.append("Its cells carry no addresses, so percent formats and errors are unread.")
    for style, code in styles.items():
        if type(formatted(1, code)) is int:
            continue
        for row, column, _ in _cells(xml, rb"""s=["']%d["']""" % style):
            if row < len(grid.rows) and column < len(grid.rows[row]):
                grid.rows[row][column] = formatted(grid.rows[row][column], code)
    for row, column, cell in _cells(xml, rb"""t=["']e["']"""):
        if error := re.search(rb"<v>(.+?)</v>", cell):
            _put(grid, row, column, Unknown(error[1].decode()))
    for (row, column), formula in missing.items():
        _put(grid, row, column, Unknown(f"={formula}{NO_VALUE}"))
    if missing:
        fix = "Open and save the file in Excel to calculate them"
        grid.notes.append(f"{len(missing):,} formula(s) have no stored value. {fix}.")
    grid.formulas = lambda: {
        (row, column): formula
        for (row, column), formula in _formulas(xml).items()
        if row < len(grid.rows)
        and column < len(grid.rows[row])
        and not str(grid.rows[row][column]).endswith(NO_VALUE)
    }
    grid.number_formats = lambda: {
        (row, column): code
        for style, code in styles.items()
        if code
        for row, column, _ in _cells(xml, rb"""s=["']%d["']""" % style)
    }
    _mark_hidden(grid, xml)


def _uncalculated(xml: bytes, zeros_too: bool) -> Places:
    """The formulas with no stored value. Some libraries store 0 for every one instead."""
    found, zeros, has_values = {}, {}, False
    for row, column, cell in _cells(xml, rb"<f[ >/]"):
        value = re.search(rb"<v[^>/]*>([^<]+)", cell)
        if value and value[1] == b"0" and zeros_too:
            zeros[row, column] = ""
        elif value or re.search(rb"""t=["']str["'].*<v""", cell, re.DOTALL):
            has_values = True
        else:
            attributes, text = re.findall(rb"<f([^>]*)>([^<]*)", cell)[0]
            for place in _filled_by(attributes.decode()) or [(row, column)]:
                found[place] = html.unescape(text.decode())
    return found if has_values else zeros | found


def _filled_by(attributes: str) -> list[tuple[int, int]]:
    """The cells of an array formula."""
    area = re.search(r"""ref=["']([A-Z]+\d+:[A-Z]+\d+)""", attributes)
    if not area or "array" not in attributes:
        return []
    rows, columns = (range(first.place, last.place + 1) for first, last in parsed(area[1]))
    return list(islice(product(rows, columns), MAX_CELLS))


def _formulas(xml: bytes) -> dict[tuple[int, int], str]:
    """A formula that was filled down is stored once, in its first cell."""
    found, shared = {}, {}
    for row, column, cell in _cells(xml, rb"<f[ >/]"):
        attributes, text = re.findall(rb"<f([^>]*)>([^<]*)", cell)[0]
        formula = re.sub(r"_xl\w+\.", "", html.unescape(text.decode())).strip()
        formula = re.sub(r"ANCHORARRAY\(([^()]+)\)", r"\1#", formula)
        if group := re.search(rb"""si=["'](\d+)""", attributes):
            if formula:
                shared[group[1]] = formula, row, column
            first, top, left = shared.get(group[1], ("", 0, 0))
            formula = filled(first, row - top, column - left)
        found[row, column] = formula
    return found


def _mark_hidden(grid: Grid, xml: bytes) -> None:
    for found in re.finditer(rb"""hidden=["'](?:1|true)""", xml):
        tag = xml[xml.rfind(b"<", 0, found.start()) : xml.find(b">", found.end())].decode()
        values = {name: int(n) for name, n in re.findall(r"""(\w+)=["'](\d+)""", tag)}
        if tag.startswith("<row") and "r" in values:
            grid.hidden_rows.add(values["r"] - 1)
        elif tag.startswith("<col "):
            grid.hidden_columns |= set(range(values["min"] - 1, min(values["max"], 16_384)))


def _remarks(package: Package, sheet: str) -> Iterator[str]:
    """Text boxes and comments. One may well say that all the figures are in thousands."""
    for path in package.links(sheet, ("/drawing", "/comments")).values():
        for node in package.glance(path).iter("{*}txBody", "{*}comment"):
            lines = node.findall("{*}p") or [node]
            texts = ("".join(t.text or "" for t in line.iterfind(".//{*}t")) for line in lines)
            if text := " ".join(" ".join(texts).split()):
                where = f"Comment on {node.get('ref')}" if node.get("ref") else "Text box"
                yield f"{where}: {text[:500]}{'…' if len(text) > 500 else ''}"


def _cells(xml: bytes, marker: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The row, column and XML of each cell that holds `marker`. Far quicker than parsing all."""
    first, last = xml.find(b"<sheetData"), xml.rfind(b"</sheetData>")
    for found in re.compile(marker).finditer(xml, first, max(last, 0)):
        start = xml.rfind(b"<c ", max(found.start() - 300, 0), found.start())
        tag_end = xml.find(b">", start)
        end = tag_end if xml[tag_end - 1] == ord("/") else xml.find(b"</c>", tag_end)
        in_markup = xml.rfind(b"<", start, found.start() + 1) > xml.rfind(
            b">", start, found.start()
        )
        reference = REFERENCE.search(xml, start, tag_end)
        if start >= 0 and found.start() < end and in_markup and reference:
            yield int(reference[2]) - 1, column_number(reference[1].decode()), xml[start:end]


def _put(grid: Grid, row: int, column: int, value: Any) -> None:
    """Set a cell that may lie outside what calamine returned, which saw no value in it."""
    width = len(grid.rows[0]) if grid.rows else 0
    if max(row + 1, len(grid.rows)) * max(column + 1, width) > MAX_CELLS:
        return
    if column >= width:
        for cells in grid.rows:
            cells += [""] * (column + 1 - width)
    grid.rows += [[""] * max(width, column + 1) for _ in range(row + 1 - len(grid.rows))]
    grid.rows[row][column] = value
