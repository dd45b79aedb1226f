"""Excel 97-2003 workbooks, through xlrd, which unlike calamine keeps their formats and errors."""

import datetime
import io
from functools import partial
from typing import Any

import xlrd

from mini_agent.errors import UserError
from mini_agent.readers.document import script
from mini_agent.readers.sheets import Grid, Unknown, formatted
from mini_agent.readers.xlsx import BUILT_IN


def read(data: bytes) -> list[Grid]:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise UserError("This workbook has a password. Save a copy without it.") from error
        raise
    grids = []
    for sheet in book.sheets():
        rows = [[_value(book, cell) for cell in row] for row in sheet.get_rows()]
        for (row, column), runs in sheet.rich_text_runlist_map.items():
            rows[row][column] = _with_scripts(book, sheet.cell_value(row, column), runs)
        merged = [((r, c), (r_end - 1, c_end - 1)) for r, r_end, c, c_end in sheet.merged_cells]
        notes = ["This sheet is hidden."] if sheet.visibility else []
        grids.append(grid := Grid(sheet.name, rows, merged, notes))
        grid.number_formats = partial(_number_formats, book, sheet)
        grid.hidden_rows = {n for n, about in sheet.rowinfo_map.items() if about.hidden}
        grid.hidden_columns = {n for n, about in sheet.colinfo_map.items() if about.hidden}
    return grids


def _with_scripts(book: Any, text: str, runs: list[tuple[int, int]]) -> str:
    """Each run is the place in the text where a font begins."""
    ends = [start for start, _ in runs] + [len(text)]
    pieces = [text[: ends[0]]]
    for (start, font), end in zip(runs, ends[1:], strict=True):
        piece = text[start:end]
        if font < len(book.font_list) and (height := book.font_list[font].escapement):
            piece = script(piece, is_raised=height == 1)
        pieces.append(piece)
    return "".join(pieces)


def _number_formats(book: Any, sheet: Any) -> dict[tuple[int, int], str]:
    return {
        (row, column): _number_format(book, cell)
        for row, cells in enumerate(sheet.get_rows())
        for column, cell in enumerate(cells)
    }


def _number_format(book: Any, cell: Any) -> str:
    key = book.xf_list[cell.xf_index].format_key
    style = book.format_map.get(key)
    return BUILT_IN.get(str(key)) or (style.format_str if style else "") or ""


def _value(book: Any, cell: Any) -> Any:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return Unknown(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    code = _number_format(book, cell)
    if isinstance(cell.value, float) and code.lower().startswith(("[h", "[m]", "[mm]")):
        return datetime.timedelta(days=cell.value)
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:  # up to the year 9999
        moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
        return moment if cell.value >= 1 else moment.time()
    return formatted(cell.value, code)
