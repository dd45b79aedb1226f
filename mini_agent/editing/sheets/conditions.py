"""The rows for which a step's `when` holds."""

import re

from mini_agent.editing.sheets import cell_values, recalculation
from mini_agent.editing.sheets.book import Book, Page, store
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.outline import Outline
from mini_agent.errors import UserError
from mini_agent.readers import references


def rows_where(page: Page, box: Box, when: str) -> list[int]:
    """`when` is written for the first row. A header or a total is not swept up with the data."""
    text, extent = cell_values.checked(page, when, box), page.extent()
    if box.top not in _rows_named(text) and not re.search(r"\[|ROW\(\)", text):
        raise UserError(
            f"Write `when` for the range's first row, as in B{box.top + 1}>0, or start the range "
            "at the row that it names."
        )
    recalculation.calculate(page.book)
    scratch = Book(page.book.package.saved()).page(page.name)
    rows = range(box.top, min(box.bottom, extent.bottom) + 1)
    for _, _, cell in scratch.within(Box(box.top, 0, rows.stop - 1, extent.right)):
        if type(held := scratch.value(cell)) is str and held != held.strip():
            store(cell, held.strip())  # as `parse` showed it to whoever wrote `when`
    cells = {row: scratch.cell(row, references.LIMITS[1] - 1) for row in rows}
    for row, cell in cells.items():
        cell_values.set_formula(scratch, cell, references.filled(text, row - box.top, 0))
    recalculation.calculate(scratch.book)
    outline, found, totals = Outline(page), [], []
    for row, cell in cells.items():
        value = scratch.value(cell)
        if value in (False, 0) or outline.is_header(row):
            continue
        if row == 0 and len(outline.filled(0)) > 1 and outline.may_be_header(0):
            raise UserError("`when` holds for row 1, which may be a header. Start at row 2.")
        if outline.is_total(row):
            if value is True:
                totals.append(row)
        elif isinstance(value, bool | float):
            found.append(row)
        else:
            raise UserError(
                f"`when` gives {value or 'no value'} for row {row + 1}. It must be true or false "
                'in every row, as B2>0 or IFERROR(C2="x",FALSE) is.'
            )
    names_totals = '"' in text and not re.search("[<>]|NOT", text)  # as in A2="Subtotal"
    return sorted(found + totals) if names_totals else found


def _rows_named(text: str) -> set[int]:
    areas = (references.parsed(token["area"] or "") for token in references.TOKEN.finditer(text))
    return {edge.place for rows, _ in areas for edge in rows if not edge.is_fixed}
