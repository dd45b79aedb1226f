"""Write a new Excel workbook."""

import io
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range

from mini_agent.errors import UserError, prefixed
from mini_agent.tables import display
from mini_agent.writers import calls, formulas, table
from mini_agent.writers.content import Cell, Formula, Sheet
from mini_agent.writers.table import Column

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 1_048_576, 16_384, 32_767  # Excel's own limits
MIN_WIDTH, MAX_WIDTH, PADDING, PORTRAIT_WIDTH = 10, 60, 3, 95  # in characters
ROW_HEIGHT, MAX_ROW_HEIGHT = 18, 409  # in points
CHART_SIZE = {"width": 720, "height": 380}  # in pixels
CHART_BELOW_ROWS = 25  # beside a longer table, the chart is seen without scrolling
A4 = 9
NO_VALUE = ""  # for a formula that is yet to be calculated; the library's default is a false 0

TITLE = {"bold": True, "font_size": 14, "font_color": f"#{table.DARK}"}
HEADER = {"bold": True, "font_color": "white", "bg_color": f"#{table.DARK}", "text_wrap": True}
BODY = {"bottom": 1, "bottom_color": f"#{table.RULE}"}
TOTAL = {"bold": True, "top": 1, "bg_color": f"#{table.LIGHT}"}
NOTE = {"font_size": 10, "font_color": f"#{table.MUTED}"}

Style = Callable[..., Any]  # format properties in, the workbook's format out
Area = tuple[int, int, int, int]  # top, left, bottom, right


def write(sheets: list[Sheet]) -> bytes:
    if not sheets:
        raise UserError("A workbook needs at least one sheet.")
    output = io.BytesIO()
    book = Workbook(output, {"in_memory": True, "use_future_functions": True})
    style = cache(lambda **properties: book.add_format({"valign": "vcenter", **properties}))
    for sheet in sheets:
        with prefixed(f"Sheet {sheet.name!r}:"):
            _write_sheet(book, sheet, style)
    book.close()
    return output.getvalue()


def _write_sheet(book: Any, sheet: Sheet, style: Style) -> None:
    check_name(sheet.name, list(book.sheetnames))
    page = book.add_worksheet(sheet.name)
    columns = table.columns_of(sheet)
    totals = table.total_row(columns, sheet.total) if sheet.total else []
    top = 1 if sheet.title else 0
    end = top + len(columns[0].cells) + bool(totals)  # the last row of the table
    if end + (2 if sheet.note else 0) >= MAX_ROWS or len(columns) > MAX_COLUMNS:
        raise UserError(f"A sheet ends at {MAX_ROWS} rows and {MAX_COLUMNS} columns. Split it.")
    widths = [
        _write_column(page, top, index, column, totals[index : index + 1], style)
        for index, column in enumerate(columns)
    ]
    _size_rows(page, top, columns)
    if sheet.title:
        _write_banner(page, 0, sheet.title, widths, style(**TITLE, text_wrap=True))
    if sheet.note:
        end += 2
        _write_banner(page, end, sheet.note, widths, style(**NOTE, text_wrap=True))
    below = end < CHART_BELOW_ROWS
    if sheet.chart:
        corner = (end + 2, 0) if below else (top + 2, len(columns) + 1)
        series = table.chart_series(columns, sheet.chart)
        drawn = [(top, index, top + len(columns[0].cells), index) for index in (0, *series)]
        format = table.axis_format(list(series.values()))
        title = [sheet.name, 0, 0] if sheet.title else None
        chart = add_chart(book, sheet.chart, sheet.name, drawn, format, title)
        chart.set_size(CHART_SIZE)
        page.insert_chart(*corner, chart)
    page.freeze_panes(top + 1, 0)
    page.repeat_rows(top)
    page.hide_gridlines(2)
    page.set_paper(A4)
    page.fit_to_pages(1, 1 if sheet.chart and below else 0)
    if sum(widths) > PORTRAIT_WIDTH or (sheet.chart and not below):
        page.set_landscape()


def check_name(name: str, taken: list[str]) -> None:
    if name.lower() in map(str.lower, taken):
        raise UserError("Another sheet has this name (letter case aside). Rename one.")
    is_plain = name.strip() and name.isprintable() and not re.search(r"[][:*?/\\]|^'|'$", name)
    if not is_plain or _length(name) > 31 or name.lower() == "history":
        raise UserError(
            "Excel refuses this name. Use 1 to 31 characters, none of []:*?/\\, "
            'no apostrophe at either end, and not "History".'
        )


def width_of(column: Column, total: Sequence[Cell] = ()) -> int:
    texts = (_shown(cell, column.format) for cell in [column.name, *column.cells, *total])
    return min(max(MIN_WIDTH, max(map(table.width, texts)) + PADDING), MAX_WIDTH)


def _write_column(
    page: Any, top: int, index: int, column: Column, total: list[Cell], style: Style
) -> int:
    """Write the header, the cells and the total, if there is one. Return the width."""
    page.set_column(index, index, width := width_of(column, total))
    look = {
        "align": "right" if column.numeric and index else "left",
        "indent": 0 if column.numeric or not index else 1,  # clear of the numbers on its left
        "num_format": column.format or "General",
    }
    _write_text(page, top, index, column.name, style(**HEADER, **look))
    for row, cell in enumerate(column.cells, top + 1):
        if column.format != "@" and (date := display.as_date(cell)):
            own = column.format if column.kind == "date" else ""
            dated = {**look, "num_format": own or table.date_format(date)}
            page.write_datetime(row, index, date, style(**BODY, **dated))
        else:
            _write_cell(page, row, index, cell, style(**BODY, **look, text_wrap=_lines(cell) > 1))
    last = top + len(column.cells)
    if total and isinstance(total[0], float):
        formula = f"=SUM({xl_range(top + 1, index, last, index)})"
        value = NO_VALUE if column.has_formula else total[0]
        page.write_formula(last + 1, index, formula, style(**TOTAL, **look), value)
    elif total:
        _write_cell(page, last + 1, index, total[0], style(**TOTAL, **look))
    return width


def _size_rows(page: Any, top: int, columns: list[Column]) -> None:
    """Not every program makes a row taller for wrapped text when it opens the file."""
    page.set_default_row(ROW_HEIGHT)
    rows = zip(*([column.name, *column.cells] for column in columns), strict=True)
    for row, cells in enumerate(rows, top):
        if (lines := max(map(_lines, cells))) > 1:
            page.set_row(row, min(lines * ROW_HEIGHT, MAX_ROW_HEIGHT))


def _lines(cell: Cell) -> int:
    room = MAX_WIDTH - PADDING
    may_wrap = isinstance(cell, str) and (2 * len(cell) > room or "\n" in cell)
    return table.count_lines(str(cell), room) if may_wrap else 1


def _shown(cell: Cell, format: str) -> str:
    try:
        return table.show(cell, format)
    except UserError:  # only Excel can show this formula or format, so leave it room
        return "#" * max(MIN_WIDTH + PADDING, len(format))


def _write_cell(page: Any, row: int, index: int, cell: Cell, format: Any) -> None:
    if isinstance(cell, Formula):
        if calls.needs_array(text := "=" + formulas.stored(cell.formula)):
            page.write_dynamic_array_formula(row, index, row, index, text, format, NO_VALUE)
        else:
            page.write_formula(row, index, text, format, NO_VALUE)
    elif isinstance(cell, float):
        page.write_number(row, index, cell, format)
    elif cell:
        _write_text(page, row, index, cell, format)
    else:
        page.write_blank(row, index, None, format)


def _write_text(page: Any, row: int, index: int, text: str, format: Any) -> None:
    page.write_string(row, index, cell_text(text), format)  # write() would guess at = and URLs


def cell_text(text: str) -> str:
    text = table.clean(text)
    if _length(text) > MAX_TEXT:
        raise UserError(f"{text[:20]!r}... is over the {MAX_TEXT} characters of a cell. Split it.")
    return text


def _length(text: str) -> int:
    """As Excel counts it: an emoji is two characters."""
    return len(text.encode("utf-16-le")) // 2


def _write_banner(page: Any, row: int, text: str, widths: list[int], format: Any) -> None:
    """A title or a note, wrapped to the table's width. Excel does not size merged rows."""
    if len(widths) > 1:
        page.merge_range(row, 0, row, len(widths) - 1, "", format)
    _write_text(page, row, 0, text, format)
    lines = table.count_lines(text, sum(widths) * 10 / format.font_size)
    page.set_row(row, min((lines * 1.4 + 0.6) * format.font_size, MAX_ROW_HEIGHT))


def add_chart(
    book: Any, kind: str, sheet: str, columns: Sequence[Area], format: str, title: object
) -> Any:
    """Each column starts with its header, and the first holds the labels."""
    subtype, _, kind = kind.rpartition(" ")
    chart = book.add_chart({"type": kind, "subtype": subtype} if subtype else {"type": kind})
    labels, *series = columns
    for position, (top, left, bottom, right) in enumerate(series):
        chart.add_series(
            {
                "name": [sheet, top, left],
                "categories": [sheet, labels[0] + 1, *labels[1:]],
                "values": [sheet, top + 1, left, bottom, right],
                **_series_look(kind, position),
            }
        )
    chart.set_title({"name": title, "name_font": {"size": 12}} if title else {"none": True})
    # Reversed, a bar chart has its first row at the top. "low" is clear of negative bars.
    names = {"text_axis": True, "reverse": kind == "bar", "label_position": "low"}
    lines = {"visible": True, "line": {"color": f"#{table.RULE}"}}
    values = {"major_gridlines": lines} | ({"num_format": format} if format else {})
    chart.set_x_axis(values if kind == "bar" else names)
    chart.set_y_axis(names if kind == "bar" else values)
    chart.set_legend({"position": "bottom"})
    return chart


def _series_look(chart: str, position: int) -> dict[str, Any]:
    colours = [{"color": f"#{colour}"} for colour in table.PALETTE]
    if chart == "pie":
        labels = {"percentage": True, "position": "outside_end", "num_format": "0.0%"}
        return {"points": [{"fill": colour} for colour in colours], "data_labels": labels}
    if position >= len(colours):  # Excel's own colours are better than one used twice
        return {}
    colour = colours[position]
    if chart == "line":  # without a marker, a point between two gaps is invisible
        return {"line": colour, "marker": {"type": "circle", "fill": colour, "border": colour}}
    return {"fill": colour, "gap": 80}
