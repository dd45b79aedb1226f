"""Excel's binary workbooks, of which calamine gives the values alone."""

import io

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mini_agent.readers.sheets import Grid

NOTE = "In xlsb, formats (such as %), formulas, errors and hidden rows are not seen. xlsx has them."


def read(data: bytes) -> list[Grid]:
    book, grids = CalamineWorkbook.from_filelike(io.BytesIO(data)), []
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            rows = book.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
            notes = ["This sheet is hidden."] if about.visible != SheetVisibleEnum.Visible else []
            grids.append(Grid(about.name, rows, notes=notes))
    grids[0].notes.append(NOTE)
    return grids
