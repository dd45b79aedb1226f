"""The workbook inside a chart, which Office opens for "Edit Data" and then draws from."""

from collections.abc import Callable

from mini_agent.editing.sheets import boxes, cell_values, leftovers, reach, recalculation
from mini_agent.editing.sheets.book import Book, Page, store
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.styles import Styles
from mini_agent.editing.text import nodes
from mini_agent.editing.text.files import File, Story
from mini_agent.errors import UserError
from mini_agent.readers.file_kinds import sniff
from mini_agent.readers.package import Node, add, name_of
from mini_agent.readers.sheets import letters
from mini_agent.writers.content import Cell
from mini_agent.writers.table import show

Address = Callable[[int, int, int], str]  # of a column's cells, from one row to another
UNLINKED = "The chart's workbook is not in this file, so the chart now holds its own figures."
OUTSIDE = "The chart's workbook could not be reached, and has the old label. Tell the user."


def write(file: File, chart: str, sources: list[str], rows: list[list[Cell]]) -> Address:
    """Put the rows where the chart's old ones were, or if that would cover others, beside them."""
    parts = list(file.package.links(chart, "/package").values())
    if not parts or sniff(data := file.package.read(parts[0])) != "xlsx":
        if sources:
            file.warnings.append(UNLINKED)
        nodes.drop(*nodes.every(file.package.tree(chart), "externalData"))
        return lambda column, first, last: ""
    if len({str(name).lower() for name in rows[0]}) < len(rows[0]):
        raise UserError("Give each of the query's columns a name of its own, with AS.")
    styles = Styles(book := Book(data))
    ranges = [each for source in sources for each in reach.ranges_in(source, book, None)]
    page = ranges[0][0] if ranges else next(iter(book.pages.values()))
    old = [box for other, box in ranges if other is page]
    box = _room(page, old, len(rows), len(rows[0]))
    tables = [t for t in page.linked("/table") if any(map(boxes.of(t.get("ref")).meets, old))]
    for table in tables:
        table.set("headerRowCount", "0")  # so that its header's cells may be cleared
    for each in old:
        cell_values.fill(page, styles, each, [[None]])
    cell_values.fill(page, styles, box, rows)
    for table in tables[:1]:
        _fit(table, box, rows[0])
    for size in page.root.iterfind("{*}dimension"):
        size.set("ref", str(page.extent()))
    recalculation.calculate(book)
    leftovers.empty_unused_strings(book)
    file.package.write(parts[0], book.package.saved())

    def address(column: int, first: int, last: int) -> str:
        ends = (f"${letters(box.left + column)}${box.top + row + 1}" for row in (first, last))
        return f"{reach.quoted(page.name)}!{':'.join(dict.fromkeys(ends))}"

    return address


def rename(file: File, chart: Story, labels: dict[str, str]) -> None:
    """Give the cells behind these labels their new text, or Office would bring the old back."""
    parts = list(file.package.links(chart.part, "/package").values())
    if not parts or sniff(data := file.package.read(parts[0])) != "xlsx":
        if nodes.every(chart.root, "externalData"):
            file.warnings.append(OUTSIDE)
        return
    book = Book(data)
    sources = [f for each in nodes.every(chart.root, "tx", "cat") for f in nodes.every(each, "f")]
    ranges = [each for f in sources for each in reach.ranges_in(f.text or "", book, None)]
    for page in book.pages.values():
        for row, column, cell in list(page.within(page.extent())):
            value = page.value(cell)
            is_source = any(other is page and box.holds(row, column) for other, box in ranges)
            if isinstance(value, float) and is_source and show(value) in labels:
                new: str | float = float(labels[show(value)])
            elif isinstance(value, str) and value in labels:
                new = labels[value]
            else:
                continue
            if cell.find("{*}f") is not None:
                cell_values.fill(page, Styles(book), Box(row, column, row, column), [[new]])
            store(cell, new)
        for column in (c for table in page.linked("/table") for c in nodes.every(table, "*")):
            if name_of(column) == "tableColumn" and column.get("name") in labels:
                column.set("name", labels[column.get("name")])
                if not column.get("name").strip():
                    raise UserError("A series of this chart cannot be left without a name.")
    leftovers.empty_unused_strings(book)
    file.package.write(parts[0], book.package.saved())


def _room(page: Page, old: list[Box], height: int, width: int) -> Box:
    top = min((box.top for box in old), default=0)
    left = min((box.left for box in old), default=0)
    box = Box(top, left, top + height - 1, left + width - 1)
    for row, column, cell in page.within(box):
        is_ours = (row, column) == (top, left) or any(each.holds(row, column) for each in old)
        if not is_ours and page.value(cell) is not None:
            left = page.extent().right + 2
    return Box(top, left, box.bottom, left + width - 1)


def _fit(table: Node, box: Box, names: list[Cell]) -> None:
    """Excel calls a workbook damaged if a table's columns differ from its header's cells."""
    for count in ("headerRowCount", "totalsRowCount"):
        table.attrib.pop(count, None)
    table.set("ref", str(box))
    nodes.drop(*nodes.every(table, "autoFilter", "sortState"))
    columns = table.find("{*}tableColumns")
    columns.clear()
    columns.set("count", str(len(names)))
    for number, name in enumerate(names, 1):
        add(columns, "tableColumn", id=number, name=name)
