"""A native chart and the workbook behind it, for a slide or a page. Lengths are in points."""

from typing import Any

from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION, XL_LEGEND_POSITION, XL_MARKER_STYLE
from pptx.enum.chart import XL_TICK_LABEL_POSITION as TICK_LABELS
from pptx.enum.chart import XL_TICK_MARK as TICKS
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.util import Pt

from mini_agent.errors import UserError
from mini_agent.writers import inks, table, xlsx
from mini_agent.writers.content import Cell, Sheet
from mini_agent.writers.table import Column
from mini_agent.writers.text_sizes import CHARACTER, Box

KINDS = {
    "column": XL_CHART_TYPE.COLUMN_CLUSTERED,
    "bar": XL_CHART_TYPE.BAR_CLUSTERED,
    "stacked column": XL_CHART_TYPE.COLUMN_STACKED,
    "stacked bar": XL_CHART_TYPE.BAR_STACKED,
    "line": XL_CHART_TYPE.LINE_MARKERS,
    "pie": XL_CHART_TYPE.PIE,
}
ACCENTS = [getattr(MSO_THEME_COLOR, f"ACCENT_{number}") for number in range(1, 7)]
LABEL_POSITION = {"line": XL_LABEL_POSITION.ABOVE}
MAX_BARS, GAP = 40, 0.6  # the gap between groups, as a part of one bar
ACROSS, DOWN = 0.92, 0.75  # the parts of a chart that are left for its bars
LEAST_SIZE = 8


def data(kind: str, columns: list[Column]) -> tuple[CategoryChartData, bytes]:
    """What to draw, and the workbook behind "Edit Data"."""
    series = table.chart_series(columns, kind).values()
    labels = [row[0] for row in table.text_rows(columns, None)]
    if kind != "line" and len(labels) - 1 > MAX_BARS:
        raise UserError(f'A {kind} chart is unreadable past {MAX_BARS} rows. Use fewer, or "line".')
    points = CategoryChartData()
    points.categories = labels[1:]
    drawn: list[list[Cell]] = [list(labels)]
    for column in series:
        values = [cell if isinstance(cell, float) else None for cell in column.cells]
        points.add_series(column.name, values)
        drawn.append([column.name, *values])
    # The library's own sheet would turn a label like =A1 into a formula.
    sheet = Sheet(name="Sheet1", rows=[list(row) for row in zip(*drawn, strict=True)])
    return points, xlsx.write([sheet])


def style(
    chart: Any, kind: str, columns: list[Column], box: Box, size: int, ink: str = inks.TEXT
) -> None:
    """Theme colours, and each value on its bar if there is room. `ink` is the text's colour."""
    series = list(table.chart_series(columns, kind).values())
    label_size = next((n for n in (size, size - 2, size - 4) if _fit(kind, series, box, n)), 0)
    if kind.startswith("stacked "):  # a thin layer has no room for its value, so the axis stays
        kind, label_size = kind.removeprefix("stacked "), 0
    _set_font(chart.font, size, ink)
    chart.has_title, chart.has_legend = False, True
    chart.legend.position, chart.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    if kind != "pie":
        _style_axes(chart, kind, table.axis_format(series), is_labelled=bool(label_size))
    if kind == "bar":  # labels that are too tall are skipped, leaving bars without a name
        room = int(box.height * DOWN / len(series[0].cells) / 1.25)
        _set_font(chart.category_axis.tick_labels.font, max(min(size, room), LEAST_SIZE), ink)
    for number, (line, column) in enumerate(zip(chart.series, series, strict=True)):
        _colour(line, kind, number)
        if label_size:
            labels = line.data_labels
            labels.show_value, labels.number_format = True, column.format
            labels.position = LABEL_POSITION.get(kind, XL_LABEL_POSITION.OUTSIDE_END)
            _set_font(labels.font, label_size, ink)


def _fit(kind: str, series: list[Column], box: Box, size: int) -> bool:
    """Whether every value can be written on the chart without covering its neighbour."""
    if size < LEAST_SIZE or kind == "line" and len(series) > 1:  # lines cross
        return False
    places = len(series[0].cells) * (len(series) + GAP if len(series) > 1 else 1.1)
    if kind in ("bar", "pie"):
        return places * size <= box.height * DOWN
    labels = [table.show(n, column.format) for column in series for n in column.numbers]
    widest = max((table.width(label) - label.count(",") / 2 for label in labels), default=0)
    return places * widest * CHARACTER * size <= box.width * ACROSS


def _style_axes(chart: Any, kind: str, format: str, is_labelled: bool) -> None:
    values, categories = chart.value_axis, chart.category_axis
    values.tick_labels.number_format = format
    values.format.line.fill.background()
    values.major_tick_mark = categories.major_tick_mark = TICKS.NONE
    if is_labelled and kind != "line":  # bars start at zero, so their labels say it all
        values.visible = values.has_major_gridlines = False
    else:
        _grey(values.major_gridlines.format.line)
    _grey(categories.format.line)
    categories.tick_label_position = TICK_LABELS.LOW  # clear of negative bars
    categories.reverse_order = kind == "bar"  # first row at the top
    if kind != "line":
        chart.plots[0].gap_width, chart.plots[0].vary_by_categories = round(100 * GAP), False


def _colour(line: Any, kind: str, number: int) -> None:
    if kind == "pie":
        fills = [(point.format.fill, index) for index, point in enumerate(line.points)]
    elif kind == "line":
        line.smooth, line.marker.style = False, XL_MARKER_STYLE.CIRCLE
        marker = line.marker.format
        fills = [(each, number) for each in (line.format.line.fill, marker.fill, marker.line.fill)]
    else:
        line.invert_if_negative = False
        fills = [(line.format.fill, number)]
    for fill, index in fills:
        turn, accent = divmod(index, len(ACCENTS))
        fill.solid()
        fill.fore_color.theme_color = ACCENTS[accent]
        fill.fore_color.brightness = (0, 0.5, -0.4)[turn % 3]


def _grey(line: Any) -> None:
    line.color.theme_color, line.color.brightness = MSO_THEME_COLOR.BACKGROUND_1, -0.15


def _set_font(font: Any, size: int, ink: str) -> None:
    font.size = Pt(size)
    font._rPr.insert(0, inks.fill(ink))
