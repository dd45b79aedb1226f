"""Carry out one step of an edit, and say what it did."""

from mini_agent.editing.sheets import (
    boxes,
    cell_values,
    charts,
    conditions,
    drop_downs,
    reach,
    row_order,
    rows_and_columns,
    sheet_removal,
    styles,
    table_rows,
)
from mini_agent.editing.sheets.book import SHEET_ORDER, Book, Page
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.content import (
    Change,
    Chart,
    ChartRemoval,
    Choices,
    Delete,
    SheetRemoval,
    Sort,
    Step,
    Write,
)
from mini_agent.editing.sheets.outline import ADDS_UP, Outline
from mini_agent.editing.sheets.rows_and_columns import COLUMNS, ROWS, Shift
from mini_agent.editing.sheets.styles import Styles
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, add, add_in_order
from mini_agent.readers.references import LIMITS
from mini_agent.readers.sheets import some
from mini_agent.writers import number_formats, table, xlsx
from mini_agent.writers.content import Cell, Formula, Table

HEADER = f"bold white fill=#{table.DARK}"


class Editor:
    def __init__(self, book: Book, sheet: str | None) -> None:
        self.book, self.sheet, self.styles = book, sheet, Styles(book)
        self.written: list[reach.Range] = []

    def located(self, text: str) -> reach.Range:
        name, _, area = text.rpartition("!")
        name = name[1:-1].replace("''", "'") if name.startswith("'") else name
        return self.book.page(name or self.sheet), boxes.typed(area)

    def run(self, step: Step | Change) -> list[str]:
        if isinstance(step, SheetRemoval):
            return sheet_removal.remove_sheet(self.book, step.name, step.keep_values)
        if isinstance(step, ChartRemoval):
            page = self.book.page(self.sheet)
            return [f"Removed the chart {charts.delete(page, step.which)!r} from {page.name!r}."]
        if isinstance(step, Choices):
            return self._drop_down(step)
        if isinstance(step, Chart):
            return self._chart(step)
        if isinstance(step, Delete):
            return self._delete(step)
        if isinstance(step, Sort):
            page, box = self.located(step.range)
            box = row_order.sort(page, _used(page, box), step.by, box.height == LIMITS[ROWS])
            return [f"Sorted {box} in {page.name!r}."]
        if step.when and not (step.style or step.format or step.do == "set"):
            raise UserError(f'On "{step.do}", `when` needs a `style` or `format` to apply.')
        if step.do == "sheet":
            return self._new_sheet(step)
        return self._insert(step) if step.do in ("insert", "extend") else self._set(step)

    def fill(self, page: Page, box: Box, rows: list[list[Cell]], skip: bool = False) -> Box:
        if not skip:
            _refuse_overrun(page, box, rows)
        self.written.append((page, box := cell_values.fill(page, self.styles, box, rows, skip)))
        return box

    def append(self, rows: list[list[Cell]]) -> list[str]:
        page = self.book.page(self.sheet)
        corner, notes = table_rows.append(page, len(rows))
        return [f"Appended {self.fill(page, corner, rows, skip=True)} in {page.name!r}.", *notes]

    def _chart(self, step: Chart) -> list[str]:
        first, *others = step.range.split(",")
        page = self.located(first)[0]
        if any(self.located(each)[0] is not page for each in others if "!" in each):
            raise UserError("A chart's columns must be on one sheet. Name it before the first.")
        if step.format:
            number_formats.check(step.format)
            if step.chart == "pie":
                raise UserError("A pie shows percentages, so it takes no `format`.")
        areas = [_used(page, boxes.typed(each.rpartition("!")[2])) for each in (first, *others)]
        cell = page.in_row(areas[-1].top + 1).get(areas[-1].right)
        format = step.format or ("" if cell is None else self.styles.format_of(cell))
        place = charts.create(page, areas, step.chart or "column", step.title or "", format)
        return [f"Added a chart at {place} in {page.name!r}."]

    def _drop_down(self, step: Choices) -> list[str]:
        page, box = self.located(step.range)
        if self.sheet and self.book.page(self.sheet) is not page:
            raise UserError(f"`range` is on {page.name!r}, but `sheet` is {self.sheet!r}.")
        self.sheet = page.name
        self.written.append((page, box))
        choices = self.located(step.choices) if isinstance(step.choices, str) else step.choices
        return drop_downs.create(page, box, choices)

    def _set(self, step: Write) -> list[str]:
        page, box = self.located(step.range)
        box, notes = _used(page, box), []
        if step.rows and any(step.rows):
            if step.when and not (step.style or step.format):
                return self._set_where(page, box, step.rows, step)
            notes = _replaced(page, box, step.rows)
            box = self.fill(page, box, step.rows)
        elif step.do == "set" or not (step.like or step.style or step.format):
            raise UserError("Give `rows` or `sql` to set, or `like`, `style` or `format`.")
        self._dress(page, box, step)
        return [f"{'Set' if step.rows else 'Formatted'} {box} in {page.name!r}.", *notes]

    def _set_where(self, page: Page, box: Box, rows: list[list[Cell]], step: Write) -> list[str]:
        whole = cell_values.target(box, rows)
        if len(rows) not in (1, whole.height) or not whole.covers(box):
            raise UserError(f"With `when`, give one row as wide as {box}, or all its rows.")
        outline = Outline(page)
        chosen = conditions.rows_where(page, whole, step.when or "")
        chosen = [row for row in chosen if outline.filled(row) and not outline.is_total(row)]
        cell_values.fill(page, self.styles, whole, rows, chosen=set(chosen))
        self.written.append((page, whole))
        for row in chosen if step.like else ():
            self._copy_look(page, whole._replace(top=row, bottom=row), step.like or "")
        return [f"Set {_counted(chosen)} of {whole} in {page.name!r}."]

    def _delete(self, step: Delete) -> list[str]:
        page, box = self.located(step.range)
        axis, notes = _axis(box, step.do), []
        lines: list[int] | range = range(box[axis], box[axis + 2] + 1)
        what = f"{len(lines)} {('row', 'column')[axis]}(s) at {step.range}"
        if step.when and axis == COLUMNS:
            raise UserError('With `when`, "delete" takes the rows to choose from, as in "2:90".')
        if step.when:
            what = _counted(lines := conditions.rows_where(page, box, step.when))
        self.written.clear()
        if axis == COLUMNS:
            rows_and_columns.shift(page, Shift(COLUMNS, box.left, -box.width))
        elif lines:
            notes = table_rows.delete(page, lines)
        charts.drop_lost_series(self.book)
        return [f"Deleted {what} in {page.name!r}.", *notes]

    def _insert(self, step: Write) -> list[str]:
        page, box = self.located(step.range)
        axis, extends, notes = _axis(box, step.do), step.do == "extend", list[str]()
        rows = step.rows if step.rows and any(step.rows) else []
        given = (len(rows), max(map(len, rows), default=0))[axis]
        at, count = box[axis], max((box.height, box.width)[axis], given)
        self.written.clear()
        if axis == ROWS:
            has_figures = any(isinstance(cell, int | float) for row in rows for cell in row)
            at, notes = table_rows.insert(page, at, count, extends, has_figures)
        move = Shift(axis, at, count, extends)
        if axis == COLUMNS:
            rows_and_columns.shift(page, move)
            if extends:
                rows_and_columns.fill_formulas(page, move, at - 1)
        if not extends and (short := self._ending_before(page, move)):
            notes.append(
                f'These ranges end just before, and did not grow: {some(short)}. "extend" does.'
            )
        if rows:
            corner = (at, min(Outline(page).filled(at - 1), default=0)) if axis == ROWS else (0, at)
            self.fill(page, Box(*corner, *corner), rows, skip=True)
        self._dress(page, _used(page, *move.strips), step)
        where = step.range if at == box[axis] else f"{at + 1}:{at + count}, above the totals,"
        what = f"{count} {('row', 'column')[axis]}(s) at {where} in {page.name!r}"
        return [f"Inserted {what}.", *notes]

    def _ending_before(self, page: Page, move: Shift) -> list[str]:
        ranges = (each for formula in reach.formulas_of(self.book) for each in formula.reads)
        own = {box for other, box in ranges if other is page and box[move.axis] < move.at - 1}
        return [str(box) for box in sorted(own) if box[move.axis + 2] == move.at - 1]

    def _copy_look(self, page: Page, box: Box, like: str) -> None:
        source, area = self.located(like if "!" in like else f"{reach.quoted(page.name)}!{like}")
        cell_values.copy_look(page, box, source, _used(source, area))

    def _dress(self, page: Page, box: Box, step: Write) -> None:
        style, format = step.style or "", step.format or ""
        if step.like:
            self._copy_look(page, box, step.like)
        if step.when:
            rules = add_in_order(page.root, "conditionalFormatting", SHEET_ORDER)
            rules.set("sqref", str(box))
            last = max(map(int, page.root.xpath("*/*/@priority")), default=0)
            look = self.styles.for_a_rule(style, format)
            rule = add(rules, "cfRule", type="expression", dxfId=look, priority=last + 1)
            add(rule, "formula").text = cell_values.checked(page, step.when, box)
        elif style or format:
            for place in box.places():
                self.styles.apply(page.cell(*place), style, format)
        if width := styles.parsed(style).get("width"):
            for column in range(box.left, box.right + 1):
                cell_values.set_width(page, column, width)

    def _new_sheet(self, step: Write) -> list[str]:
        name = step.range
        xlsx.check_name(name, [each.get("name") for each in self.book.root.find("{*}sheets")])
        page = self.book.add_page(name)
        add(add_in_order(page.root, "sheetPr", SHEET_ORDER), "pageSetUpPr", fitToPage=1)
        add_in_order(page.root, "pageSetup", SHEET_ORDER).set("fitToHeight", "0")  # one page wide
        self.sheet = name
        if step.rows and any(step.rows):
            self._lay_out(page, self.fill(page, Box(0, 0, 0, 0), step.rows), step)
        elif step.like or step.style or step.format:
            raise UserError("An empty sheet has no cells to format. Give `rows` or `sql`.")
        return [f"Added the sheet {name!r}. Later steps are on it, unless they name another."]

    def _lay_out(self, page: Page, box: Box, step: Write) -> None:
        """As `write_xlsx` would: a header, formats for the figures, and room for each column."""
        rows = [[*row, *[None] * (box.width - len(row))] for row in step.rows or []]
        columns, format = table.columns_of(Table(rows=rows)), None if step.when else step.format
        for place, column in enumerate(columns):
            self.styles.apply(page.cell(0, place), HEADER + (" right" if column.numeric else ""))
            for row in range(1, box.height) if column.numeric else ():
                self.styles.apply(page.cell(row, place), format=format or column.format)
            cell_values.set_width(page, place, str(xlsx.width_of(column)))
        if format and any(column.numeric for column in columns):  # it was meant for those
            step = step.model_copy(update={"format": None})
        self._dress(page, box, step)


def _axis(box: Box, verb: str) -> int:
    if box.width < LIMITS[COLUMNS] and box.height < LIMITS[ROWS]:
        raise UserError(f'"{verb}" takes whole rows, as in "7:8", or columns, as in "D:D".')
    return ROWS if box.width == LIMITS[COLUMNS] else COLUMNS


def _counted(rows: list[int]) -> str:
    listed = some([str(row + 1) for row in rows]) or "`when` holds for none"
    return f"{len(rows):,} row(s) ({listed})"


def _used(page: Page, box: Box) -> Box:
    """Whole rows or columns, cut to the part of the sheet that is in use."""
    if box.height == LIMITS[ROWS]:
        box = box._replace(bottom=page.extent().bottom)
    return box._replace(right=page.extent().right) if box.width == LIMITS[COLUMNS] else box


def _refuse_overrun(page: Page, named: Box, rows: list[list[Cell]]) -> None:
    """Nobody knows beforehand how far a query's rows will reach. A total, or whatever stands
    after the table, is replaced only by aiming at it."""
    box, outline, has_ended = cell_values.target(named, rows), Outline(page), False
    if box.height == 1 and named.covers(box):
        return
    for row in range(box.top, min(box.bottom, max(page.rows, default=0)) + 1):
        cells, given = outline.filled(row, box), rows[(row - box.top) % len(rows)]
        if cells and outline.is_total(row):
            is_own = len(rows) == box.height  # and not a row that is repeated
            for column, cell in cells.items():
                new = (given[(column - box.left) % max(map(len, rows)) :] or [None])[0]
                if (row, column) in outline.formulas:
                    read = reach.ranges_in(outline.formulas[row, column], page.book, page)
                    is_across = bool(read) and all(each.top == row for _, each in read)  # as C6-B6
                    is_kept = isinstance(new, Formula) and (
                        is_across or bool(ADDS_UP.search(new.formula))
                    )
                else:
                    is_kept = any(_is_label(each, page, cells) for each in given)
                if not (is_kept and (is_own or isinstance(new, Formula))):
                    raise UserError(
                        f"That would run over the Total in {cell.get('r')}. Make room with "
                        f'"extend" at {row + 1}:{row + 1}, or stop above it.'
                    )
        elif cells and has_ended and row > named.bottom:
            raise UserError(
                f"That would run past the table, over {cells[min(cells)].get('r')}. "
                'Make room with "extend", or name the whole range to replace.'
            )
        has_ended = has_ended or not outline.filled(row)


def _is_label(new: Cell, page: Page, cells: dict[int, Node]) -> bool:
    is_same = any(new == page.value(cell) for cell in cells.values())
    return isinstance(new, str) and (is_same or bool(table.TOTAL_LABEL.fullmatch(new)))


def _replaced(page: Page, named: Box, rows: list[list[Cell]]) -> list[str]:
    cells = page.within(cell_values.target(named, rows))
    lost = [cell.get("r") for *at, cell in cells if len(cell) and not named.holds(*at)]
    return [f"That replaced what was in {some(lost)}."] if lost else []
