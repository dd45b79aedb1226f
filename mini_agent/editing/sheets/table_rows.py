"""Add and delete the rows of a table, so that its totals and running balances stay right."""

import math
import re
from dataclasses import replace

from mini_agent.editing.sheets import (
    boxes,
    cell_values,
    dependencies,
    moved_references,
    reach,
    rows_and_columns,
)
from mini_agent.editing.sheets.book import Page
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.outline import Outline
from mini_agent.editing.sheets.rows_and_columns import ROWS, Shift
from mini_agent.errors import UserError
from mini_agent.readers.references import CELL, Area
from mini_agent.readers.sheets import address

ONE_BY_ONE = re.compile(rf"(?i)\+?{CELL}(?:\+{CELL})+|SUM\({CELL}(?:,{CELL})*\)")
NEAR_THE_END = 50  # rows in which `append` looks for totals


def insert(
    page: Page, at: int, count: int, extends: bool, has_figures: bool
) -> tuple[int, list[str]]:
    """Make room for rows. Returns where, since those that extend a table go above its totals."""
    outline = Outline(page)
    is_under = outline.is_total(at - 1) and (not outline.filled(at) or outline.is_total(at))
    is_adrift = not outline.filled(at - 1) and outline.total_from(at) is not None
    if extends and is_under or is_adrift and (extends or has_figures):
        above = (row for row in reversed(range(at)) if outline.filled(row))
        at = next((row + 1 for row in above if not outline.is_total(row)), at)
    notes = _sum_by_range(page, [at], set()) if extends or has_figures else []
    outline = Outline(page)
    is_last = outline.total_from(at) is not None and bool(outline.filled(at - 1))
    is_first = not is_last and bool(outline.filled(at)) and _begins_a_table(outline, at)
    running = outline.running(at) if extends or has_figures else []
    if is_first and has_figures and (broken := set(outline.running(at + 1)) - set(running)):
        raise UserError(
            f"The running figure in {address(at, min(broken))} starts there. Add the rows lower."
        )
    shared = [column for column in outline.filled(at) if outline.repeats(at, column, at - 1)]
    chained = frozenset((at, column) for column in running)
    grows = (extends or is_last) and not is_first
    rows_and_columns.shift(page, move := Shift(ROWS, at, count, grows, is_first, chained=chained))
    if extends or has_figures and (is_first or is_last):
        rows_and_columns.fill_formulas(page, move, at + count if is_first else at - 1)
    elif has_figures and shared:
        rows_and_columns.fill_formulas(page, move, at - 1, shared)
    if running:
        rows_and_columns.fill_formulas(page, move, at + count, running)
    return at, notes


def _begins_a_table(outline: Outline, row: int) -> bool:
    if outline.is_header(row):
        return False
    sums = (box for place in outline.formulas for box in outline.summed(*place))
    return outline.is_header(row - 1) or any(box.top == row < box.bottom for box in sums)


def delete(page: Page, rows: list[int] | range) -> list[str]:
    notes, gone = _sum_by_range(page, rows, set(rows)), set(rows)
    outline, chained, first = Outline(page), set[tuple[int, int]](), rows[0]
    for row in rows:
        if row - 1 not in gone:
            first = row
        if row + 1 not in gone:
            columns = outline.running(row + 1)
            chained |= {(row + 1, n) for n in columns if outline.repeats(row + 1, n, first)}
    rows_and_columns.shift(
        page, Shift(ROWS, rows[0], -len(rows), only=rows, chained=frozenset(chained))
    )
    return notes


def _sum_by_range(page: Page, rows: list[int] | range, gone: set[int]) -> list[str]:
    """A total that is typed, or is B2+B3+B4, cannot follow its rows. So it becomes a SUM."""
    outline, notes, end = Outline(page), [], -1
    for row in rows:
        if row < end:
            continue
        top = end = row
        while outline.filled(top - 1) and not outline.is_total(top - 1):
            top -= 1
        while outline.filled(end) and not outline.is_total(end):
            end += 1
        if (total := outline.total_from(end)) is None or total in gone:
            continue
        top = next((each + 1 for each in range(top, end)[:5] if outline.is_header(each)), top)
        for column, cell in outline.filled(total).items():
            box = _added(outline, Box(top, column, end - 1, column), total)
            if box and box.top <= row:
                cell_values.set_formula(page, cell, f"SUM({address(*box[:2])}:{address(*box[2:])})")
                notes.append(f"The total in {cell.get('r')} is now a SUM, which follows its rows.")
    return notes


def _added(outline: Outline, above: Box, row: int) -> Box | None:
    """The cells above that the one in this row adds up, if it does so without a range."""
    page, text = outline.page, outline.formulas.get((row, above.left))
    if text and ONE_BY_ONE.fullmatch(text):
        cells = sorted(box[:2] for _, box in reach.ranges_in(text, page.book, page))
        box = above._replace(top=cells[0][0])
        return box if cells == list(box.places()) else None
    total, values = page.value(page.in_row(row)[above.left]), page.within(above)
    numbers = [value for *_, cell in values if isinstance(value := page.value(cell), float)]
    if text or not numbers or not isinstance(total, float):
        return None
    return above if math.isclose(sum(numbers), total, abs_tol=0.005) else None


def append(page: Page, count: int) -> tuple[Box, list[str]]:
    """Make room after the last row of the lowest table. Returns the first new cell."""
    outline = Outline(page)
    filled = {row: list(cells) for row in sorted(page.rows) if (cells := outline.filled(row))}
    if not filled:
        return Box(0, 0, 0, 0), []
    block = _last_table(filled)
    if outline.is_total(block[0]) and (above := {r: filled[r] for r in filled if r < block[0]}):
        block = range(_last_table(above).start, block.stop)
    if (at := outline.foot(block[1:][-NEAR_THE_END:])) is None:
        raise UserError(
            "The table has totals among its rows, so it is not clear where new ones belong. "
            'Add them with an "extend" step, just above the total that should count them.'
        )
    at = max(row for row in filled if row < at) + 1
    left = min(filled[row][0] for row in block if row in filled)
    added, notes = boxes.on_sheet(Box(at, left, at + count - 1, left)), list[str]()
    if at <= max(filled):
        _, notes = insert(page, at, count, extends=True, has_figures=True)
    else:
        if at - 1 > block.start:
            cell_values.copy_row_look(page, at - 1, range(at, at + count))
            rows_and_columns.fill_formulas(page, Shift(ROWS, at, count), at - 1)
        _grow(page, added)
    return added._replace(bottom=at), notes


def _last_table(filled: dict[int, list[int]]) -> range:
    """The rows of the lowest table, header first. Lone cells beneath it are notes."""
    end = max((row for row in filled if len(filled[row]) > 1), default=max(filled))
    while end + 1 in filled:
        end += 1
    start = end
    while start - 1 in filled:
        start -= 1
    header = next((row for row in range(start, end + 1) if len(filled[row]) > 1), start)
    return range(header, end + 1)


def _grow(page: Page, added: Box) -> None:
    """No cell moves, but each range that ends just above the new rows, or among them, grows."""
    extension = Shift(ROWS, added.top, added.height, grows=True)

    def move(area: Area, at: tuple[int, int] | None) -> Area | None:
        box = boxes.of_area(area)
        if not box.top < added.top <= box.bottom + 1 <= added.bottom or at and at[0] >= added.top:
            return area
        return replace(extension, at=box.bottom + 1, by=added.bottom - box.bottom)(area, at)

    dependencies.mark_stale(page.book)
    moved_references.follow(page, move)
