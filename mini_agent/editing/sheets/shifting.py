"""Insert and delete whole rows and columns."""

import re
from dataclasses import dataclass, replace

from mini_agent.editing.sheets import boxes, dependencies, following, reach, setting
from mini_agent.editing.sheets.book import Page, store
from mini_agent.editing.sheets.boxes import Box, place_of
from mini_agent.editing.sheets.package import Node, add, name_of, remove
from mini_agent.errors import UserError
from mini_agent.readers import references
from mini_agent.readers.references import LIMITS, Area, Edge
from mini_agent.readers.sheets import address

ROWS, COLUMNS = 0, 1
BY_PLACE = re.compile(r"\b(?:ROW|COLUMN)\(|#REF!")


@dataclass(frozen=True)
class Shift:
    axis: int
    at: int
    by: int  # negative to delete
    grows: bool = False  # a range that ends just before the new rows takes them in

    @property
    def strip(self) -> Box:
        last = self.at + abs(self.by) - 1
        if self.axis == ROWS:
            return Box(self.at, 0, last, LIMITS[COLUMNS] - 1)
        return Box(0, self.at, LIMITS[ROWS] - 1, last)

    def span(self, first: int, last: int, may_grow: bool = False) -> tuple[int, int] | None:
        end = LIMITS[self.axis] - 1
        grows = self.grows and may_grow and last == self.at - 1
        new_first = max(first + self.by, self.at) if first >= self.at else first
        new_last = max(last + self.by, self.at - 1) if last >= self.at or grows else last
        new_last = end if last == end != first else min(new_last, end)
        return (new_first, new_last) if new_first <= new_last else None

    def place(self, place: int) -> int | None:
        return span[0] if (span := self.span(place, place)) else None

    def __call__(self, area: Area, at: tuple[int, int] | None) -> Area | None:
        if not (edges := sorted(area[self.axis])):
            return area
        first, last = edges[0].place, edges[-1].place
        is_running = at and at[self.axis] == last  # SUM(B$2:B6) in row 6 must end there
        if not (span := self.span(first, last, first < last and not is_running)):
            return None
        new = [Edge(place, edge.is_fixed) for edge, place in zip(edges, span, strict=False)]
        return (new, area[COLUMNS]) if self.axis == ROWS else (area[ROWS], new)


def shift(page: Page, move: Shift) -> None:
    book = page.book
    _refuse_tearing(page, move)
    if move.by < 0:
        book.touch(page, move.strip)
        _reanchor_rules(page, move)
    dependencies.mark_stale(book)
    tables = [(each, boxes.of(each.get("ref"))) for each in page.linked("/table")]
    for owner in [page.root, *(each for each, _ in tables)] * (move.axis == COLUMNS):
        _shift_filters(owner, move)
    following.follow(page, move, replace(move, grows=True))  # rules spread, as a look does
    _shift_cells(page, move)
    _shift_layout(page, move)
    if move.by > 0:
        book.touch(page, move.strip)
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
    for table in page.linked("/table") * (move.by < 0):
        whole, body = boxes.of(table.get("ref")), reach.body_of(table)
        if move.strip.covers(body) or move.strip.covers(whole._replace(bottom=whole.top)):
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
        if move.strip.holds(*box[:2]) and not move.strip.covers(box):
            far = move.at - move.by - box[move.axis]
            offsets = (far, 0) if move.axis == ROWS else (0, far)
            for node in rule.iter("{*}formula", "{*}formula1", "{*}formula2"):
                node.text = references.filled(node.text or "", *offsets)


def _shift_filters(owner: Node, move: Shift) -> None:
    for column in owner.findall("{*}autoFilter/{*}filterColumn"):
        box = boxes.of(column.getparent().get("ref"))
        place, span = (
            move.place(box.left + int(column.get("colId"))),
            move.span(box.left, box.right),
        )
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
    for node in page.data.xpath("*/*/*[@ref]"):
        for name in (each for each in ("ref", "r1", "r2") if node.get(each)):
            node.set(name, following.moved_ranges(node.get(name), replace(move, grows=False)))


def _shift_layout(page: Page, move: Shift) -> None:
    """Columns' widths, page breaks, frozen panes, and where pictures and charts stand."""
    for entry in page.root.findall("{*}cols/{*}col") * (move.axis == COLUMNS):
        if span := move.span(int(entry.get("min")) - 1, int(entry.get("max")) - 1):
            entry.attrib.update({"min": str(span[0] + 1), "max": str(span[1] + 1)})
        else:
            remove(entry)

    def after(count: int) -> str:
        """How many rows now come before a line that had this many before it."""
        return str(max(count + move.by, move.at) if count > move.at else count)

    for each in page.root.iterfind(f"{{*}}{('rowBreaks', 'colBreaks')[move.axis]}/*"):
        each.set("id", after(int(each.get("id", 0))))
    for pane in page.root.iterfind("{*}sheetViews/*/{*}pane[@state='frozen']"):
        if pane.get(split := ("ySplit", "xSplit")[move.axis]):
            pane.set(split, after(int(float(pane.get(split)))))
            counts = (int(float(pane.get(name, 0))) for name in ("ySplit", "xSplit"))
            pane.set("topLeftCell", address(*counts))
    holders = [each for each in page.root if name_of(each) != "sheetData"]
    for start in (n for each in holders + page.linked("/drawing") for n in each.iter("{*}from")):
        _shift_anchor(start.getparent(), move)


def _shift_anchor(anchor: Node, move: Shift) -> None:
    ends = anchor.findall(f"*/{{*}}{('row', 'col')[move.axis]}")
    old = [int(each.text) for each in ends]
    new = [max(place + move.by, move.at) if place >= move.at else place for place in old]
    if old[1:] and (anchor.get("editAs") == "oneCell" or new[1] == new[0]):  # it keeps its size
        new[1] = old[1] + new[0] - old[0]
    for end, place in zip(ends, new, strict=True):
        if anchor.get("editAs") != "absolute":
            end.text = str(place)


def _look_like_the_one_before(page: Page, move: Shift) -> None:
    new = range(move.at, move.at + move.by)
    if move.axis == ROWS:
        is_under_header = move.at == 1 and move.at + move.by in page.rows
        setting.copy_row_look(page, new.stop if is_under_header else move.at - 1, new)
    elif move.at:
        bottom, before = max(page.rows, default=0), move.at - 1
        box = Box(0, move.at, bottom, new[-1])
        setting.copy_look(page, box, page, Box(0, before, bottom, before))


def _fit_table(page: Page, table: Node, old: Box, move: Shift) -> None:
    """An Excel table lists its columns, and fills a calculated column into new rows."""
    columns, box = reach.columns_of(table), boxes.of(table.get("ref"))
    if move.axis == ROWS:
        if int(table.get("totalsRowCount", 0)) and move.strip.holds(*old[2:]) and move.by < 0:
            table.set("totalsRowCount", "0")
        for each in table.iterfind("{*}autoFilter"):
            each.set("ref", str(box._replace(bottom=reach.body_of(table).bottom)))
        if move.by > 0 and not move.grows:
            rows = range(max(move.at, box.top), min(move.at + move.by, box.bottom + 1))
            for place, column in enumerate(columns, box.left):
                text = column.findtext("{*}calculatedColumnFormula") or ""
                for row in rows if "[" in text else ():
                    setting.set_formula(page, page.cell(row, place), text)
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


def fill_formulas(page: Page, move: Shift) -> None:
    """Give the new rows the formulas of the row before them."""
    for node, text in list(page.formulas()):
        row, column = place_of(node.getparent().get("r"))
        if (row, column)[move.axis] == move.at - 1 and ":" not in node.get("ref", ""):
            for far in range(1, move.by + 1):
                down, across = (far, 0) if move.axis == ROWS else (0, far)
                cell = page.cell(row + down, column + across)
                copied = references.filled(text, down, across)
                setting.set_formula(page, cell, copied, may_be_array=node.get("t") == "array")
