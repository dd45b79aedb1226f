"""Put values and formulas in cells, and give cells the look of others."""

import re
from collections.abc import Container

from openpyxl.styles.numbers import is_date_format

from mini_agent.editing.sheets import boxes, reach
from mini_agent.editing.sheets.book import SHEET_ORDER, Page, Value, serial, store
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.styles import Styles
from mini_agent.errors import UserError
from mini_agent.readers import references
from mini_agent.readers.package import Node, add, only, remove
from mini_agent.readers.sheets import address, show
from mini_agent.tables import display
from mini_agent.writers import formulas, table, xlsx
from mini_agent.writers.content import Cell, Formula


def target(box: Box, rows: list[list[Cell]]) -> Box:
    """Rows go from the box's corner. They repeat to fill a larger box, as when Excel pastes."""
    height, width = len(rows), max(map(len, rows))
    if box.height * box.width > 1 and (box.height < height or box.width < width):
        raise UserError(
            f"{height} row(s) of {width} do not fit in {box}. Name only its first cell."
        )
    if box.height % height == 0 and box.width % width == 0:
        return box
    return boxes.on_sheet(Box(*box[:2], box.top + height - 1, box.left + width - 1))


def fill(
    page: Page,
    styles: Styles,
    box: Box,
    rows: list[list[Cell]],
    skip: bool = False,
    chosen: Container[int] | None = None,
) -> Box:
    """With `skip`, a None leaves its cell alone. With `chosen`, other rows are left alone."""
    height, width, box = len(rows), max(map(len, rows)), target(box, rows)
    links = _links(page, box)
    _make_way(page, box)
    texts = {cell.formula: "" for row in rows for cell in row if isinstance(cell, Formula)}
    texts = {text: checked(page, text, box) for text in texts}
    for row, column in box.places():
        if chosen is not None and row not in chosen:
            continue
        down, across = row - box.top, column - box.left
        value = (rows[down % height][across % width :] or [None])[0]
        if isinstance(value, Formula):
            far = down - down % height, across - across % width
            set_formula(page, page.cell(row, column), references.filled(texts[value.formula], *far))
        elif value is not None or not skip and column in page.in_row(row):
            _set_value(page, styles, page.cell(row, column), value)
    _drop_links(page, links)
    _rename_columns(page, box)
    page.book.touch(page, box)
    return box


def _links(page: Page, box: Box) -> dict[Node, Value]:
    """The links in these cells, each with the text that it shows."""
    links = page.root.iterfind("{*}hyperlinks/*")
    return {each: _shown(page, each) for each in links if box.meets(boxes.of(each.get("ref")))}


def _shown(page: Page, link: Node) -> Value:
    row, column = boxes.of(link.get("ref"))[:2]
    return page.value(page.in_row(row).get(column))


def _drop_links(page: Page, links: dict[Node, Value]) -> None:
    """A link goes when its cell is emptied, or when it spells out the text that was replaced."""
    for link, old in links.items():
        if (new := _shown(page, link)) != old:
            link.attrib.pop("display", None)
            key = link.get(f"{{{page.book.relations}}}id")
            leads_to = page.book.package.address_of(page.part, key) + link.get("tooltip", "")
            if new is None or show(old).lower() in leads_to.lower() and old is not None:
                remove(link)


def _rename_columns(page: Page, box: Box) -> None:
    """An Excel table repeats its headers, and is damaged if they differ from the cells."""
    for each in page.linked("/table"):
        whole, columns = boxes.of(each.get("ref")), reach.columns_of(each)
        header = whole._replace(bottom=whole.top)
        if reach.body_of(each).top == whole.top or not box.meets(header):
            continue
        for place, column in enumerate(columns, whole.left):
            old, new = column.get("name"), page.value(cell := page.cell(whole.top, place))
            if new == old or not box.holds(whole.top, place):
                continue
            others = [other.get("name").lower() for other in columns if other is not column]
            is_text = isinstance(new, str) and new.isprintable() and cell.find("{*}f") is None
            what = f"{address(whole.top, place)} is a header of the Excel table {whole}"
            if not is_text or str(new).lower() in others:
                raise UserError(f"{what}, so it must be a line of text unlike the others.")
            if _is_used(page, old):
                raise UserError(
                    f"{what}, which is used by name. Ask the user to rename it in Excel."
                )
            column.set("name", new)


def _is_used(page: Page, name: str) -> bool:
    """By a formula, a pivot table, a slicer or a connection."""
    package = page.book.package
    parts = re.compile(
        r"xl/(worksheets/|tables/|workbook|pivotCache/\w+Definition|slicer|query).*xml"
    )
    test = "//text()[contains(., $used)] | //*[local-name() != 'tableColumn'][@name = $name]"
    used = "[" + re.sub(r"([][#'])", r"'\1", name) + "]"
    trees = (package.tree(each) for each in package.names if parts.fullmatch(each))
    return any(tree.xpath(test, used=used, name=name) for tree in trees)


def checked(page: Page, formula: str, box: Box) -> str:
    text = formulas.stored(formula)
    for token in references.TOKEN.finditer(text):
        for name in filter(None, references.sheet_name(token).split(":")):
            if "[" not in name:
                page.book.page(name)
    own = [each for each in page.linked("/table") if boxes.of(each.get("ref")).meets(box)]

    def in_full(token: re.Match[str]) -> str:
        """A file has [@Cost] as Table1[[#This Row],[Cost]]."""
        name, bracket, inside = (token["name"] or "").partition("[")
        if not bracket:
            return token[0]
        if not name and not own:
            raise UserError(f"{token[0]} works only inside an Excel table. Use an address.")
        if inside.startswith("@"):
            column = inside[1:-1] if inside[1] == "[" else f"[{inside[1:-1]}]"
            inside = f"[#This Row],{column}]"
        return f"{name or own[0].get('displayName')}[{inside}"

    return formulas.TOKEN.sub(in_full, text)


def set_formula(page: Page, cell: Node, text: str, may_be_array: bool = True) -> None:
    _clear(page, cell, is_for_good=False)
    add(cell, "f", 0).text = text
    page.origins.pop(cell, None)
    page.book.stale.add(cell)
    if may_be_array:
        page.book.typed.add(cell)


def _clear(page: Page, cell: Node, is_for_good: bool = True) -> None:
    page.discard(cell)
    page.book.redrawn.add(cell)
    if (old := cell.find("{*}f")) is not None:
        cell.remove(old)
        cell.attrib.pop("cm", None)
        if is_for_good:
            page.book.forget_order()
    store(cell, None)


def _set_value(page: Page, styles: Styles, cell: Node, value: str | float | None) -> None:
    _clear(page, cell)
    if (date := display.as_date(value)) and (format := styles.format_of(cell)) != "@":
        if not is_date_format(format):
            styles.apply(cell, format=table.date_format(date))
        value = serial(date, page.book.is_1904)
    store(cell, xlsx.cell_text(value) or None if isinstance(value, str) else value)


def _make_way(page: Page, box: Box) -> None:
    for merged in page.merged():
        if merged.meets(box) and not box.holds(*merged[:2]):
            raise UserError(f"{box} is inside the merged range {merged}. Set its first cell.")
    groups = set()
    for node in page.data.xpath("*/*/*[@ref]"):
        block = boxes.of(node.get("ref"))
        if node.get("t") == "shared":
            if box.holds(*boxes.place_of(node.getparent().get("r"))):
                groups.add(node.get("si"))
        elif box.holds(*block[:2]):
            page.forget(block)
            page.book.touch(page, block)
        elif block.meets(box):
            raise UserError(f"{box} is filled by the formula in {address(*block[:2])}. Set that.")
    if groups:
        page.unshare(groups)


def copy_look(page: Page, box: Box, source: Page, like: Box) -> None:
    """The look repeats to fill the box. A column that has no width of its own takes that too."""
    looks = {(row, n): cell.get("s", "0") for row, n, cell in source.within(like)}
    for row, column in box.places():
        at = like.top + (row - box.top) % like.height, like.left + (column - box.left) % like.width
        if at in looks or column in page.in_row(row):
            (cell := page.cell(row, column)).set("s", looks.get(at, "0"))
            page.book.redrawn.add(cell)
    for column in range(box.left, box.right + 1):
        width = source.column(like.left + (column - box.left) % like.width).get("width")
        if width and not page.column(column):
            set_width(page, column, width)


def copy_row_look(page: Page, source: int, rows: range) -> None:
    if source not in page.rows:
        return
    kept = ("ht", "customHeight", "s", "customFormat", "outlineLevel")
    looks = {n: cell.get("s") for n, cell in page.in_row(source).items() if cell.get("s")}
    for row in rows:
        page.row(row).attrib.update({k: v for k, v in page.rows[source].items() if k in kept})
        for column, look in looks.items():
            page.cell(row, column).set("s", look)


def set_width(page: Page, column: int, width: str) -> None:
    """One entry may cover several columns, and is then split."""
    entries, number = only(page.root, "cols", SHEET_ORDER), column + 1
    old = page.column(column) or {"min": str(number), "max": str(number)}
    others = [dict(each.attrib) for each in entries if dict(each.attrib) != old]
    parts = [old | {"max": str(number - 1)}, old | {"min": str(number + 1)}]
    parts.append(old | {"width": width, "customWidth": "1", "min": str(number), "max": str(number)})
    entries.clear()
    for each in sorted(others + parts, key=lambda each: int(each["min"])):
        if int(each["min"]) <= int(each["max"]):
            add(entries, "col", **each)
