"""Insert and delete whole rows and columns."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mini_agent.editing.sheets import (
    boxes,
    cell_values,
    dependencies,
    moved_references,
    pictures,
    reach,
)
from mini_agent.editing.sheets.book import Page, store
from mini_agent.editing.sheets.boxes import Box, place_of
from mini_agent.errors import UserError
from mini_agent.readers import references
from mini_agent.readers.package import Node, add, name_of, remove
from mini_agent.readers.references import LIMITS, Area, Edge
from mini_agent.readers.sheets import address

ROWS, COLUMNS = 0, 1
BY_PLACE = re.compile(r"\b(?:ROW|COLUMN)\(|#REF!")
MOST_FROZEN = 20  # rows or columns, beyond which nothing else would be seen


@dataclass(frozen=True)
class Shift:
    axis: int
    at: int
    by: int  # negative to delete
    grows: bool = False  # a range that ends just before the new rows takes them in
    opens: bool = False  # so does one that begins just after them
    only: Sequence[int] = ()  # the rows to delete, in order, if they are not one run
    chained: frozenset[tuple[int, int]] = frozenset()  # cells that go on reading the row above

    @property
    def lines(self) -> Sequence[int]:
        """The rows or columns that come or go."""
        return self.only or range(self.at, self.at + abs(self.by))

    def strip(self, first: int, last: int) -> Box:
        if self.axis == ROWS:
            return Box(first, 0, last, LIMITS[COLUMNS] - 1)
        return Box(0, first, LIMITS[ROWS] - 1, last)

    @property
    def strips(self) -> list[Box]:
        if self.only and not isinstance(self.only, range):
            return [self.strip(each, each) for each in self.only]
        return [self.strip(self.lines[0], self.lines[-1])]

    def nearest(self, place: int) -> int:
        """Where that row is afterwards, or else the next one that stays."""
        if self.by < 0:
            return place - bisect_left(self.lines, place)
        return place + self.by if place >= self.at else place

    def span(self, first: int, last: int) -> tuple[int, int] | None:
        end = LIMITS[self.axis] - 1
        new_first = self.nearest(first)
        new_last = self.nearest(last + 1) - 1 if self.by < 0 else self.nearest(last)
        new_last = end if last == end != first else min(new_last, end)
        return (new_first, new_last) if new_first <= new_last else None

    def place(self, place: int) -> int | None:
        return span[0] if (span := self.span(place, place)) else None

    def removes(self, box: Box) -> bool:
        return not self.span(box[self.axis], box[self.axis + 2])

    def __call__(self, area: Area, at: tuple[int, int] | None) -> Area | None:
        if not (edges := sorted(area[self.axis], key=lambda edge: edge.place)):
            return area
        first, last = edges[0].place, edges[-1].place
        if at and at in self.chained and edges == [Edge(at[ROWS] - 1, False)]:
            return [Edge(self.nearest(at[ROWS]) - 1, False)], area[COLUMNS]
        if not (span := self.span(first, last)):
            return None
        is_lengthwise = first < last or len(edges) == 2 and len(set(area[1 - self.axis])) == 1
        is_running = at and at[self.axis] == last  # SUM(B$2:B6) in row 6 must end there
        if is_lengthwise and self.grows and last == self.at - 1 and not is_running:
            span = first, last + self.by
        is_sliding = is_running and not edges[0].is_fixed  # as AVERAGE(B2:B4) is in row 4
        if is_lengthwise and self.opens and first == self.at and not is_sliding:
            span = first, span[1]
        new = [Edge(place, edge.is_fixed) for edge, place in zip(edges, span, strict=False)]
        return (new, area[COLUMNS]) if self.axis == ROWS else (area[ROWS], new)


def shift(page: Page, move: Shift) -> None:
    book = page.book
    _refuse_tearing(page, move)
    if move.by < 0:
        for strip in move.strips:
            book.touch(page, strip)
            for _, _, cell in page.within(strip):
                page.discard(cell)
        book.has_lost = True
        pictures.delete(page, move.axis, set(move.lines))
        _reanchor_rules(page, move)
    dependencies.mark_stale(book)
    tables = [(each, boxes.of(each.get("ref"))) for each in page.linked("/table")]
    if move.axis == COLUMNS:
        for owner in [page.root, *(each for each, _ in tables)]:
            _shift_filters(owner, move)
    spreading = replace(move, grows=move.by > 0, opens=False)  # rules spread, as a look does
    moved_references.follow(page, move, spreading)
    _shift_cells(page, move)
    _shift_layout(page, move)
    if move.by > 0:
        book.touch(page, *move.strips)
        _look_like_the_one_before(page, move)
    for table, old in tables:
        _fit_table(page, table, old, move)
    book.changed.append((page, Box(0, 0, *LIMITS)))
    for other in book.pages.values():
        book.stale |= {n.getparent() for n, text in other.formulas() if BY_PLACE.search(text)}
    book.forget_order()


def _refuse_tearing(page: Page, move: Shift) -> None:
    blocks = {f"the array formula in {r}": r for r in page.data.xpath("*/*/*[@t!='shared']/@ref")}
    for pivot in page.linked("/pivotTable"):
        blocks[f"the pivot table {pivot.get('name')!r}"] = pivot.find("{*}location").get("ref")
    for name, text in blocks.items():
        first, last = (box := boxes.of(text))[move.axis], box[move.axis + 2]
        span = move.span(first, last)
        if span[1] - span[0] != last - first if span else "pivot" in name:
            raise UserError(f"That would cut through {name}. Choose a place outside {box}.")
    for table in page.linked("/table") if move.by < 0 else []:
        whole, body = boxes.of(table.get("ref")), reach.body_of(table)
        if move.removes(body) or move.removes(whole._replace(bottom=whole.top)):
            raise UserError(
                f"The Excel table {table.get('displayName')!r} in {whole} must keep its header "
                "and one row. Delete less, or empty the cells."
            )
    if move.by > 0 and page.extent()[move.axis + 2] + move.by >= LIMITS[move.axis]:
        raise UserError("That would push cells past the end of the sheet.")


def _reanchor_rules(page: Page, move: Shift) -> None:
    """A rule's formula is written for its first cell. If that goes, write it for the next."""
    for rule in page.root.xpath("*[@sqref] | */*[@sqref]"):
        box = boxes.of(rule.get("sqref").split()[0])
        if move.place(first := box[move.axis]) is None and not move.removes(box):
            far = next(n for n in range(LIMITS[ROWS]) if move.place(first + n) is not None)
            offsets = (far, 0) if move.axis == ROWS else (0, far)
            for node in rule.iter("{*}formula", "{*}formula1", "{*}formula2"):
                node.text = references.filled(node.text or "", *offsets)


def _shift_filters(owner: Node, move: Shift) -> None:
    for column in owner.findall("{*}autoFilter/{*}filterColumn"):
        box = boxes.of(column.getparent().get("ref"))
        place = move.place(box.left + int(column.get("colId")))
        span = move.span(box.left, box.right)
        if place is None or not span:
            remove(column)
        else:
            column.set("colId", str(place - span[0]))


def _shift_cells(page: Page, move: Shift) -> None:
    for number, row in page.rows.items():
        if move.axis == ROWS and number < move.at:
            continue
        if (new := move.place(number) if move.axis == ROWS else number) is None:
            page.data.remove(row)
            continue
        row.set("r", str(new + 1))
        row.attrib.pop("spans", None)
        for column, cell in page.in_row(number).items():
            if (place := move.place(column) if move.axis == COLUMNS else column) is None:
                row.remove(cell)
            else:
                cell.set("r", address(new, place))
    del page.rows
    rigid = replace(move, grows=False, opens=False)
    for node in page.data.xpath("*/*/*[@ref]"):
        for name in (each for each in ("ref", "r1", "r2") if node.get(each)):
            node.set(name, moved_references.moved_ranges(node.get(name), rigid))


def _shift_layout(page: Page, move: Shift) -> None:
    """Columns' widths, page breaks, frozen panes, and where pictures and charts stand."""
    for entry in page.root.findall("{*}cols/{*}col") if move.axis == COLUMNS else []:
        if span := move.span(int(entry.get("min")) - 1, int(entry.get("max")) - 1):
            entry.attrib.update({"min": str(span[0] + 1), "max": str(span[1] + 1)})
        else:
            remove(entry)

    for each in page.root.iterfind(f"{{*}}{('rowBreaks', 'colBreaks')[move.axis]}/*"):
        each.set("id", str(_line_after(int(each.get("id", 0)), move)))
    for pane in page.root.findall("{*}sheetViews/*/{*}pane"):
        if pane.get("state") in ("frozen", "frozenSplit"):
            _shift_pane(pane, move)
    holders = [each for each in page.root if name_of(each) != "sheetData"]
    for start in (n for each in holders + page.linked("/drawing") for n in each.iter("{*}from")):
        _shift_anchor(start.getparent(), move)


def _line_after(count: int, move: Shift) -> int:
    """How many rows now come before a line that had this many before it."""
    return move.nearest(count) if move.by < 0 or count > move.at else count


def _shift_pane(pane: Node, move: Shift) -> None:
    """The frozen rows are counted from the first that the window shows."""
    view, axis = pane.getparent(), move.axis
    corner = list(place_of(view.get("topLeftCell", "A1")))
    counts = [int(float(pane.get(name, 0))) for name in ("ySplit", "xSplit")]
    if not (old := counts[axis]):
        return
    end, corner[axis] = _line_after(corner[axis] + old, move), _line_after(corner[axis], move)
    counts[axis] = end - corner[axis]
    if counts[axis] > max(old, MOST_FROZEN):
        counts[axis] = 0
    if view.get("topLeftCell"):
        view.set("topLeftCell", address(*corner))
    pane.set(("ySplit", "xSplit")[axis], str(counts[axis]))
    pane.set("topLeftCell", address(corner[0] + counts[0], corner[1] + counts[1]))
    if not counts[axis]:
        pane.set("activePane", ("topRight", "bottomLeft")[axis])
        for each in view.findall("{*}selection"):
            view.remove(each)
    if not any(counts):
        view.remove(pane)


def _shift_anchor(anchor: Node, move: Shift) -> None:
    ends = anchor.findall(f"*/{{*}}{('row', 'col')[move.axis]}")
    old = [int(each.text) for each in ends]
    new = [move.nearest(place) for place in old]
    if old[1:] and (anchor.get("editAs") == "oneCell" or new[1] == new[0]):  # it keeps its size
        new[1] = old[1] + new[0] - old[0]
    for end, place in zip(ends, new, strict=True):
        if anchor.get("editAs") != "absolute":
            end.text = str(place)


def _look_like_the_one_before(page: Page, move: Shift) -> None:
    new = range(move.at, move.at + move.by)
    if move.axis == ROWS:
        is_under_header = (move.opens or move.at == 1) and new.stop in page.rows
        cell_values.copy_row_look(page, new.stop if is_under_header else move.at - 1, new)
    elif move.at:
        bottom, before = max(page.rows, default=0), move.at - 1
        box = Box(0, move.at, bottom, new[-1])
        cell_values.copy_look(page, box, page, Box(0, before, bottom, before))


def _fit_table(page: Page, table: Node, old: Box, move: Shift) -> None:
    """An Excel table lists its columns, and fills a calculated column into new rows."""
    columns, box = reach.columns_of(table), boxes.of(table.get("ref"))
    if move.axis == ROWS:
        if int(table.get("totalsRowCount", 0)) and move.place(old.bottom) is None:
            table.set("totalsRowCount", "0")
        for each in table.iterfind("{*}autoFilter"):
            each.set("ref", str(box._replace(bottom=reach.body_of(table).bottom)))
        if move.by > 0 and not move.grows:
            rows = range(max(move.at, box.top), min(move.at + move.by, box.bottom + 1))
            for place, column in enumerate(columns, box.left):
                text = column.findtext("{*}calculatedColumnFormula") or ""
                for row in rows if "[" in text else ():
                    cell_values.set_formula(page, page.cell(row, place), text)
        return
    holder = columns[0].getparent()
    for place, column in enumerate(columns, old.left):
        if move.place(place) is None:
            holder.remove(column)
            _lose_column(page, table, column.get("name"))
    for place in range(move.at, move.at + box.width - old.width):
        key = max(int(each.get("id")) for each in holder) + 1
        names = {each.get("name") for each in holder}
        name = next(f"Column{n}" for n in range(key, 2 * key + 2) if f"Column{n}" not in names)
        add(holder, "tableColumn", place - box.left, id=key, name=name)
        if reach.body_of(table).top > box.top:
            store(page.cell(box.top, place), name)
    holder.set("count", str(len(holder)))


def _lose_column(page: Page, table: Node, name: str) -> None:
    column, owner = re.escape(f"[{name}]"), re.escape(table.get("displayName"))
    gone = re.compile(rf"(?i)\b{owner}(?:{column}|\[(?:\[[^]]*\][,:])*{column}(?::\[[^]]*\])?\])")
    nodes = [node for other in page.book.pages.values() for node, _ in other.formulas()]
    nodes += [*table.iter("{*}calculatedColumnFormula"), *page.book.root.iter("{*}definedName")]
    for node in (each for each in nodes if each.text):
        node.text = gone.sub("#REF!", node.text)


def fill_formulas(page: Page, move: Shift, source: int, columns: Sequence[int] = ()) -> None:
    """Give the new rows the formulas of that row. One like 3*4.5 is only a typed figure."""
    for node, text in list(page.formulas()):
        place = place_of(node.getparent().get("r"))
        if place[move.axis] != source or columns and place[COLUMNS] not in columns:
            continue
        if ":" not in node.get("ref", "") or node.get("t") == "shared":
            for line in move.lines if re.search("[A-Za-z]", text) else ():
                down, across = (line - source, 0) if move.axis == ROWS else (0, line - source)
                cell = page.cell(place[ROWS] + down, place[COLUMNS] + across)
                copied = references.filled(text, down, across)
                cell_values.set_formula(page, cell, copied, may_be_array=node.get("t") == "array")
