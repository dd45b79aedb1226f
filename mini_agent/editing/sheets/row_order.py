"""Sort rows. A reference to one of their cells follows it, so that a formula keeps its value."""

import re
from itertools import groupby
from typing import Any

from mini_agent.editing.sheets import boxes, moved_references, pictures, reach, recalculation
from mini_agent.editing.sheets.book import Page, Value
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.outline import Outline
from mini_agent.editing.sheets.rows_and_columns import BY_PLACE
from mini_agent.errors import UserError
from mini_agent.readers import references
from mini_agent.readers.package import TRUE
from mini_agent.readers.references import Area, Edge
from mini_agent.readers.sheets import address

KEY = re.compile(r"(?i)\s*([A-Z]{1,3})(?: +(asc|desc)\w*)?\s*")
OF_A_ROW = ("hidden", "ht", "customHeight", "s", "customFormat")


def sort(page: Page, box: Box, by: str, is_whole_columns: bool) -> Box:
    """Returns the rows that were sorted, which are those between the header and the totals."""
    keys = [KEY.fullmatch(each) for each in by.split(",")]
    columns = [(boxes.column_number(key[1]), (key[2] or "").lower()) for key in keys if key]
    if not all(keys) or not all(box.left <= column <= box.right for column, _ in columns):
        raise UserError(f'`by` names columns of {box} by their letters, as in "C desc, A".')
    recalculation.calculate(page.book)
    outline = Outline(page)
    box = _body(outline, box, is_whole_columns)
    _refuse_blocks(page, box)
    is_alone = _is_alone(outline, box)
    running = _running(outline, box)
    cells = {(row, n): cell for row, n, cell in page.within(box) if n not in running}
    order = list(range(box.top, box.bottom + 1))
    for column, way in reversed(columns):
        values = {row: page.value(cells.get((row, column))) for row in order}
        for row in order:
            if values[row] is None and (row, column) in outline.formulas:
                raise UserError(f"{address(row, column)} has no fixed value to sort by.")
        order.sort(key=lambda row: _rank(values[row]), reverse=way == "desc")
        order.sort(key=lambda row: values[row] is None)  # empty cells go last either way
    places = {old: new for new, old in enumerate(order, box.top)}
    _refuse_parts(page, box, places, running)

    def move(area: Area, at: tuple[int, int] | None) -> Area:
        own, is_inside = boxes.of_area(area), at is not None and box.holds(*at)
        if at and is_inside and at[1] in running or own.height > 1 or not own.meets(box):
            return area
        is_own_row = at is not None and is_inside and at[0] == own.top
        if is_own_row or (is_alone or box.covers(own)) and not {own.left, own.right} <= running:
            return [Edge(places[edge.place], edge.is_fixed) for edge in area[0]], area[1]
        return area

    moved_references.follow(page, move)
    for cell in cells.values():
        cell.getparent().remove(cell)
    for (row, column), cell in cells.items():
        cell.set("r", address(places[row], column))
        for array in cell.iterfind("{*}f[@ref]"):
            array.set("ref", cell.get("r"))
        stand_in = page.cell(places[row], column)
        stand_in.getparent().replace(stand_in, cell)
        if BY_PLACE.search(outline.formulas.get((row, column), "")):
            page.book.stale.add(cell)
    if is_alone:
        _move_rows(page, places)
    pictures.move(page, box, places)
    page.book.touch(page, box)
    page.book.forget_order()
    return box


def _rank(value: Value) -> tuple[int, Any]:
    return (1, value.casefold()) if isinstance(value, str) else (0, value or 0)


def _body(outline: Outline, box: Box, is_whole_columns: bool) -> Box:
    """Without any title, header, totals and notes."""
    rows = [row for row in sorted(outline.page.rows) if box.top <= row <= box.bottom]
    widths = {row: width for row in rows if (width := len(outline.filled(row, box)))}
    if not widths:
        raise UserError(f"There is nothing to sort in {box}.")
    first = next((row for row in widths if widths[row] > 1), min(widths))
    top, bottom = min(widths), max(widths)
    if outline.is_header(first, box):
        top = first + 1
    elif (is_whole_columns or first == 0 < box.width - 1) and outline.may_be_header(first, box):
        raise UserError(
            f"Row {first + 1} may be a header. If so, start the range under it. If not, insert a "
            "row above it, and name the rows to sort."
        )
    rows = [row for row in widths if row >= top]
    later = [row for row in rows[1:] if row - 1 not in widths and outline.is_header(row, box)]
    foot = outline.foot(range(top, bottom + 1), box)
    if foot is None or later and later[0] < foot:
        row = later[0] if later else next(row for row in rows if outline.is_total(row, box))
        raise UserError(f"Row {row + 1} is a header or a Total. Sort each group of rows by itself.")
    rows = [row for row in rows if row < foot]
    last = max((row for row in rows if widths[row] > 1), default=max(rows, default=top))
    while last + 1 in widths and last + 1 < foot:
        last += 1
    return box._replace(top=top, bottom=last)


def _refuse_blocks(page: Page, box: Box) -> None:
    blocks = [each for each in page.merged() if each.height > 1 or not box.covers(each)]
    arrays = map(boxes.of, page.data.xpath("*/*/*[@t!='shared']/@ref"))
    blocks += [each for each in arrays if each.height * each.width > 1]
    for table in page.linked("/table"):
        whole = boxes.of(table.get("ref"))
        if reach.body_of(table).top > whole.top:
            blocks.append(whole._replace(bottom=whole.top))
    if met := [each for each in blocks if each.meets(box)]:
        raise UserError(f"{met[0]} is a header, merged or one formula. Sort rows without it.")


def _is_alone(outline: Outline, box: Box) -> bool:
    """Whether these rows hold nothing else. What else they hold must be a thing of its own."""
    page, rows = outline.page, range(box.top, box.bottom + 1)
    beside = sorted(
        {n for row in rows for n in outline.filled(row)} - {*range(box.left, box.right + 1)}
    )
    for _, group in groupby(enumerate(beside), lambda pair: pair[1] - pair[0]):
        columns = [column for _, column in group]
        side = box._replace(left=columns[0], right=columns[-1])
        is_hidden = any(page.rows[row].get("hidden") in TRUE for row in rows if row in page.rows)
        touches = side.right == box.left - 1 or side.left == box.right + 1
        if touches or is_hidden or not _stands_apart(outline, box, side):
            raise UserError(
                f"That would part {box} from the cells beside it, in {side}. "
                f"Sort {box.top + 1}:{box.bottom + 1}."
            )
    return not beside


def _stands_apart(outline: Outline, box: Box, side: Box) -> bool:
    """It is another table, a merged note, a summary of the rows, or settings that they read."""
    page = outline.page
    blocks = [whole for whole, _ in outline.tables] + [m for m in page.merged() if m.height > 1]
    blocks += [boxes.of(each.find("{*}location").get("ref")) for each in page.linked("/pivotTable")]
    if any(each.meets(side) != each.meets(box) for each in blocks if each.meets(side)):
        return True
    links = []
    for (row, column), text in outline.formulas.items():
        if box.holds(row, column) or side.holds(row, column):
            other = side if box.holds(row, column) else box
            read = [b for p, b in reach.ranges_in(text, page.book, page) if p is page]
            links += [(each.top, each.bottom) == (row, row) for each in read if each.meets(other)]
    return links.count(False) > links.count(True) or links.count(True) == 1 < len(links)


def _running(outline: Outline, box: Box) -> set[int]:
    """The columns whose formulas build on other rows. They stay, and the rows move past them."""
    rows, found = range(box.top, box.bottom + 1), set()
    for column in range(box.left, box.right + 1):
        reading = [row for row in rows if _reads_other_rows(outline, box, row, column)]
        is_filled = all(outline.repeats(row, column, row + 1) for row in rows[1:-1])
        if reading and is_filled and all((row, column) in outline.formulas for row in rows[:2]):
            found.add(column)
        elif any(outline.repeats(row, column, row + 1) for row in reading):
            raise UserError(
                f"{address(reading[0], column)} is a running figure, but not every row of {box} "
                "has its formula. Leave out an opening row, or fill the formula down first."
            )
    return found


def _reads_other_rows(outline: Outline, box: Box, row: int, column: int) -> bool:
    for token in references.TOKEN.finditer(outline.formulas.get((row, column), "")):
        if token["area"] and references.sheet_name(token) in ("", outline.page.name):
            read, edges = boxes.of(token["area"]), references.parsed(token["area"])[0]
            is_relative = not all(edge.is_fixed for edge in edges)
            is_elsewhere = (read.top, read.bottom) != (row, row)
            is_all = read.top <= box.top and read.bottom >= box.bottom
            is_fixed_total = is_all and not outline.repeats(row, column, row - 1)
            if is_relative and is_elsewhere and read.meets(box) and not is_fixed_total:
                return True
    return False


def _refuse_parts(page: Page, box: Box, places: dict[int, int], running: set[int]) -> None:
    """A range over only some of the rows would hold other rows afterwards."""
    fine = set[Box]()
    for formula in reach.formulas_of(page.book):
        if formula.page is page and box.meets(formula.fills) and formula.fills.left in running:
            continue
        for other, read in formula.reads:
            if other is page and read.height > 1 and read.meets(box) and read not in fine:
                rows = range(max(read.top, box.top), min(read.bottom, box.bottom) + 1)
                if any(places[row] not in rows for row in rows):
                    raise UserError(
                        f"{formula} reads {read}, which is only some of these rows, so sorting "
                        "would change its result. Sort those rows by themselves, or change it."
                    )
                fine.add(read)


def _move_rows(page: Page, places: dict[int, int]) -> None:
    """A hidden row stays hidden, and a tall one tall."""
    taken = {}
    for old in places:
        attributes = page.row(old).attrib
        taken[old] = {name: attributes.pop(name) for name in OF_A_ROW if name in attributes}
    for old, new in places.items():
        page.row(new).attrib.update(taken[old])
