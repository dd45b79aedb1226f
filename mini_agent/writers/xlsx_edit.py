"""Change cells of an existing workbook, and find out what saving it would lose."""

import io
import re
import warnings
from collections import Counter
from copy import copy
from datetime import datetime
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl.cell.cell import MergedCell
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.workbook.properties import CalcProperties
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula
from openpyxl.writer.excel import ExcelWriter

from mini_agent.errors import UserError
from mini_agent.readers.sniffing import sniff
from mini_agent.writers import table, xlsx
from mini_agent.writers.content import Cell, CellEdit, Formula

ADDRESS = re.compile(r"\$?([A-Z]{1,3})\$?([1-9][0-9]{0,6})")
SUM = re.compile(r"(?i)=(?:SUM\(|SUBTOTAL\(\d+,)(?:[$A-Z]+\d+:)?[$A-Z]+(\d+)\)")  # its last row

# A workbook is a zip of parts. Each rule is a pattern for "part name:element name", and the
# plain name of what it finds. The first match wins; None is for what is safe to lose.
FEATURES = {
    r"xl/vba.*:$": "macro",
    r"xl/(slicer|timeline)": "slicer or timeline",
    r"xl/pivot": "pivot table",
    r"xl/threadedComments": "threaded comment",
    r"xl/comments.*:(comment|b|i|u)$": "comment or its formatting",
    r"xl/charts/": "chart or its formatting",
    r"xl/(media|richData|cellimages)|xl/drawings/.*:(pic|srcRect)$|.*:picture$": "picture",
    r"xl/drawings/.*:(sp|cxnSp|grpSp)$": "shape or text box",
    r"xl/(ctrlProps|activeX)|xl/worksheets/.*:control$": "button or form control",
    r"xl/embeddings|xl/worksheets/.*:oleObject$": "embedded file",
    r"xl/(connections|queryTables|model)": "data connection",
    r"xl/externalLinks/.*:(externalBook|cell)$": "link to another workbook",
    r"xl/metadata": "dynamic array formula",
    r"xl/worksheets/.*:sparkline$": "sparkline",
    r"xl/worksheets/.*:cfRule$": "conditional format",
    r"xl/worksheets/.*:dataValidation$": "data validation",
    r"xl/worksheets/.*:(protectedRange|customSheetView)$": "protected range or custom view",
    r"xl/worksheets/.*:legacyDrawingHF$": "picture in a header or footer",
    r"xl/workbook.xml:definedName$": "named range",
    r"customXml/": "custom data, such as a query or SharePoint properties",
    r"_xmlsignatures/": "digital signature",
    r"docProps/|xl/(calcChain|sharedStrings|printerSettings|comments|drawings|persons)": None,
    r"xl/(worksheets|theme|tables)/": None,
    r".*:$": "a part that only Excel knows",
}


class Edited(NamedTuple):
    data: bytes
    lost: list[str]  # what saving dropped or may have altered
    notes: list[str]


def edit(data: bytes, sheet: str | None, cells: list[CellEdit], append: list[list[Cell]]) -> Edited:
    if not cells and not any(append):
        raise UserError("There is nothing to change. Give `cells` to set, or rows to `append`.")
    if sniff(data) != "xlsx":  # which also refuses an archive too large to unpack
        raise UserError(
            "This is damaged, or no xlsx or xlsm file. Write a new one with write_xlsx."
        )
    book = _load(data)
    page = _find_sheet(book, sheet)
    # Append first: a cell set far below the table must not move the table's end.
    notes = _append(page, append) if any(append) else []
    spilled = _clear_spilled_results(book)
    for change in cells:
        cell = _find_cell(page, change.cell)
        if cell in spilled:
            raise UserError(f"{change.cell} is filled by the formula in {spilled[cell]}. Set that.")
        _set(cell, change.value)
    if cells:
        notes.append(f"Set {', '.join(change.cell for change in cells)} in {page.title!r}.")
    if any(cell.data_type == "f" for each in book.worksheets for cell in each._cells.values()):
        notes.append("Formulas have no value until the file is opened and saved in Excel.")
    book.calculation = book.calculation or CalcProperties()
    book.calculation.fullCalcOnLoad = True
    output = io.BytesIO()
    _MemoryWriter(book, ZipFile(output, "w", ZIP_DEFLATED)).save()
    return Edited(output.getvalue(), _lost(data, output.getvalue()), notes)


class _Reader(ExcelReader):  # type: ignore[misc]
    def read_worksheets(self) -> None:
        # Leave dates as the numbers they are stored as: one out of range would become #VALUE!.
        self.wb._date_formats = set()
        super().read_worksheets()


class _MemoryWriter(ExcelWriter):  # type: ignore[misc]
    def write_worksheet(self, ws: Any) -> None:
        """The same as openpyxl's, without its temporary file."""
        ws._drawing = SpreadsheetDrawing()
        ws._drawing.charts, ws._drawing.images = ws._charts, ws._images
        writer = WorksheetWriter(ws, io.BytesIO())
        writer.write()
        ws._rels = writer._rels
        self._archive.writestr(ws.path[1:], writer.read())
        self.manifest.append(ws)


def _load(data: bytes) -> Any:
    try:
        # Keeping macros marks the file as xlsm, and Excel refuses an xlsx that is so marked.
        macros = b"macroEnabled" in ZipFile(io.BytesIO(data)).read("[Content_Types].xml")
        reader = _Reader(io.BytesIO(data), keep_vba=macros, rich_text=True)
        with warnings.catch_warnings(action="ignore"):  # `lost` says it better
            reader.read()
    except Exception as error:  # a damaged file can raise anything
        raise UserError(
            "This is not an xlsx or xlsm workbook that can be edited: it is damaged, has a "
            "password, or is in another format. Ask for a plain xlsx, or write a new workbook."
        ) from error
    return reader.wb


def _find_sheet(book: Any, name: str | None) -> Any:
    pages = {page.title.lower(): page for page in book.worksheets}
    visible = [page for page in book.worksheets if page.sheet_state == "visible"]
    if name is None and len(visible) == 1:
        return visible[0]
    if name is not None and name.lower() in pages:
        return pages[name.lower()]
    problem = "There are several sheets" if name is None else f"There is no sheet {name!r}"
    raise UserError(f"{problem}. Give `sheet` as one of {[p.title for p in book.worksheets]}.")


def _find_cell(page: Any, address: str) -> Any:
    found = ADDRESS.fullmatch(address.strip().upper())
    if not found:
        raise UserError(f"{address!r} is not the address of one cell. Write it like B7.")
    return page.cell(*_on_sheet(int(found[2]), column_index_from_string(found[1])))


def _on_sheet(row: int, column: int) -> tuple[int, int]:
    if row > xlsx.MAX_ROWS or column > xlsx.MAX_COLUMNS:
        raise UserError(f"Row {row}, column {column} is past the end of a sheet, XFD1048576.")
    return row, column


def _set(cell: Any, value: Cell) -> None:
    _check_writable(cell)
    if isinstance(value, Formula):
        cell.value = xlsx.formula_text(value)
    elif cell.number_format != "@" and (date := table.as_date(value)):
        _set_date(cell, date)
    elif isinstance(value, str):
        cell.value = xlsx.cell_text(value)
        cell.data_type = "s"  # or openpyxl takes =A1 for a formula, and #N/A for an error
    else:
        cell.value = value


def _set_date(cell: Any, date: datetime) -> None:
    if not is_date_format(cell.number_format):
        cell.number_format = table.date_format(date)
    cell.value = date


def _check_writable(cell: Any) -> None:
    page, address = cell.parent, cell.coordinate
    if isinstance(cell, MergedCell):
        merged = next(area.coord for area in page.merged_cells.ranges if address in area)
        raise UserError(f"{address} is inside the merged range {merged}. Set its first cell.")
    for excel_table in page.tables.values():
        area = CellRange(excel_table.ref)
        if excel_table.headerRowCount and cell.row == area.min_row and address in area:
            raise UserError(
                f"{address} is a header of the Excel table {excel_table.name!r}, and formulas "
                "refer to it by name. Ask the user to rename it in Excel."
            )


def _append(page: Any, rows: list[list[Cell]]) -> list[str]:
    filled: dict[int, list[Any]] = {}
    for (row, _), cell in sorted(page._cells.items()):  # iter_rows would create every empty cell
        if cell.value not in (None, ""):
            filled.setdefault(row, []).append(cell)
    last = max(filled, default=0)
    block = _last_table(filled)
    totals = [row for row in block[1:] if _is_total(filled[row])]
    data = [row for row in block[1:] if row not in totals]
    left = min((filled[row][0].column for row in block), default=1)
    span = max(map(len, rows))
    styled = range(left, page.max_column + 1)
    for row, values in enumerate(rows, last + 1):
        _on_sheet(row, left + span - 1)
        if data:
            _copy_style(page, data[-1], row, styled)
        for column, value in enumerate(values, left):
            if value is not None:
                _set(page.cell(row, column), value)
    added = CellRange(None, left, last + 1, left + span - 1, last + len(rows))
    notes = [f"Appended {added.coord} in {page.title!r}."]
    if totals:
        notes.append(f"The new rows are under the totals in row {totals[-1]}, which may omit them.")
    if block and block[-1] != last:
        notes.append(f"The new rows are under the note in row {last}, apart from the table.")
    if last not in totals:
        _extend_ranges(page, added)
    return notes


def _last_table(filled: dict[int, list[Any]]) -> list[int]:
    """The rows of the lowest table, header first. Lone cells beneath it are notes."""
    end = max((row for row in filled if len(filled[row]) > 1), default=max(filled, default=0))
    while end + 1 in filled:
        end += 1
    start = end
    while start - 1 in filled:
        start -= 1
    rows = list(range(start, end + 1)) if filled else []
    header = next((row for row in rows if len(filled[row]) > 1), start)  # skip a title
    return [row for row in rows if row >= header]


def _is_total(cells: list[Any]) -> bool:
    texts = [cell.value for cell in cells if isinstance(cell.value, str)]
    sums_above = (int(found[1]) < cells[0].row for found in map(SUM.match, texts) if found)
    return any(map(table.TOTAL_LABEL.fullmatch, texts)) or any(sums_above)


def _copy_style(page: Any, source: int, row: int, columns: range) -> None:
    page.row_dimensions[row].height = page.row_dimensions[source].height
    for column in columns:
        if (source, column) in page._cells:
            page.cell(row, column)._style = copy(page.cell(source, column)._style)


def _extend_ranges(page: Any, added: CellRange) -> None:
    """Grow each Excel table or filter that ends just above the new rows, or among them."""
    tables = [each for each in page.tables.values() if not each.totalsRowCount]
    for owner in [page.auto_filter, *tables, *(each.autoFilter for each in tables)]:
        if owner is None or not owner.ref or not re.search(r"\d", owner.ref):  # A:D has no end
            continue
        area = CellRange(owner.ref)
        beside = area.max_col < added.min_col or area.min_col > added.max_col
        if not beside and added.min_row - 1 <= area.max_row < added.max_row:
            area.max_row = added.max_row
            owner.ref = area.coord


def _clear_spilled_results(book: Any) -> dict[Any, str]:
    """openpyxl keeps no formula's result, except where an array formula filled other cells.

    Those would go stale. Return each of them, with the address of its formula.
    """
    spilled = {}
    for cell in [cell for page in book.worksheets for cell in page._cells.values()]:
        if isinstance(cell.value, ArrayFormula | DataTableFormula):
            for row, column in list(CellRange(cell.value.ref).cells)[1:]:
                result = cell.parent.cell(row, column)
                result.value, spilled[result] = None, cell.coordinate
    return spilled


def _lost(before: bytes, after: bytes) -> list[str]:
    missing = _inventory(before) - _inventory(after)
    names = (
        next((name for pattern, name in FEATURES.items() if re.match(pattern, item)), None)
        for item in missing
    )
    return sorted({name for name in names if name})


def _inventory(data: bytes) -> Counter[str]:
    """Count the parts and the elements in them. Saving renumbers parts, so numbers are ignored."""
    found: Counter[str] = Counter()
    archive = ZipFile(io.BytesIO(data))
    for entry in archive.infolist():
        part = re.sub(r"\d+", "", entry.filename)
        if part.startswith("xl/media/"):  # by content: one picture may be saved once or often
            found[f"xl/media/{entry.CRC}:"] = 1
        elif not entry.is_dir() and not part.endswith(".rels"):
            part = re.sub(r"^xl/comments.*", "xl/comments.xml", part)
            found[f"{part}:"] += 1
            if part.startswith("xl/") and part.endswith(".xml"):
                root = etree.fromstring(archive.read(entry), etree.XMLParser(recover=True))
                tags = [] if root is None else root.iter(etree.Element)
                found.update(f"{part}:{element.tag.rpartition('}')[2]}" for element in tags)
    return found
