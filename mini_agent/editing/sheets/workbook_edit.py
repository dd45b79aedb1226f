"""Change an existing workbook, keep all else, and calculate what the change affects."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lxml import etree

from mini_agent.editing.sheets import boxes, charts, leftovers, pivots, reach, recalculation, widths
from mini_agent.editing.sheets.book import Book
from mini_agent.editing.sheets.content import Change, Delete, Step
from mini_agent.editing.sheets.steps import Editor
from mini_agent.errors import UserError, prefixed
from mini_agent.readers import sheets
from mini_agent.readers.file_kinds import damage_reported, sniff
from mini_agent.readers.package import Node, remove
from mini_agent.readers.sheets import show, some
from mini_agent.writers.content import Cell, CellEdit


class Edited(NamedTuple):
    data: bytes
    lost: list[str]  # what saving dropped or may have altered
    notes: list[str]


def edit(
    data: bytes,
    sheet: str | None,
    cells: list[CellEdit],
    append: list[list[Cell]],
    steps: Sequence[Step | Change] = (),
) -> Edited:
    if not cells and not any(append) and not steps:
        raise UserError("There is nothing to change. Give `cells` to set, or rows to `append`.")
    if (kind := sniff(data)) != "xlsx":  # which also refuses an archive too large to unpack
        cause = f"in the {kind} format" if kind in ("xls", "xlsb", "ods") else "damaged"
        raise UserError(
            f"This is {cause}, or no xlsx or xlsm file. Ask for it as xlsx, or write a new one."
        )
    with damage_reported():
        book = Book(data)
        editor, notes = Editor(book, sheet), []
        deletes = any(isinstance(step, Delete) for step in steps)
        was_broken = _broken(book) if deletes else {}
        for number, step in enumerate(steps, 1):
            place = "" if isinstance(step, Change) else f" Step {number}:"
            with prefixed(f"Nothing was changed.{place}"):
                notes += editor.run(step)
        is_bare = any(append) or any("!" not in change.cell for change in cells)
        if sheet and book.page(sheet) is not book.page(editor.sheet) and is_bare:
            raise UserError(
                f"Nothing was changed. `cells` and `append` could mean {sheet!r} or the new "
                f"sheet {editor.sheet!r}. Give them in a call of their own."
            )
        if any(append):  # before `cells`: one set far below the table must not move its end
            notes += editor.append(append)
        for change in cells:
            _refuse_label(editor, change.cell)
        replaced = [each for change in cells[:5] if (each := _held(editor, change.cell))]
        for change in cells:
            editor.fill(*editor.located(change.cell), [[change.value]])
        if cells:
            name = editor.located(cells[0].cell)[0].name
            notes.append(f"Set {some([change.cell for change in cells], 20)} in {name!r}.")
        if replaced:
            notes.append(f"That replaced {'; '.join(replaced)}.")
        if deletes:
            _settle_references(book, was_broken)
        notes += _warnings(editor) + recalculation.calculate(book)
        if outdated := pivots.outdate(book):
            notes += outdated + recalculation.calculate(book)
        _tidy(book)
        leftovers.clear(book)
        is_signed = any(name.startswith("_xmlsignatures/") for name in book.package.names)
        return Edited(book.package.saved(), ["digital signature"] if is_signed else [], notes)


def _broken(book: Book) -> dict[Node, str]:
    """The formulas and names whose cells are gone."""
    found = {each.cell: str(each) for each in reach.formulas_of(book) if "#REF!" in each.text}
    return found | {n: "" for n in book.root.iter("{*}definedName") if "#REF!" in (n.text or "")}


def _settle_references(book: Book, before: dict[Node, str]) -> None:
    """A name goes with its cells. A formula cannot."""
    broken = {node: place for node, place in _broken(book).items() if node not in before}
    if places := list(filter(None, broken.values())):
        raise UserError(
            f"Nothing was changed. {some(places)} would show #REF!, for reading what is deleted. "
            "In the same call, set them to values or other formulas, or delete them too."
        )
    for name in broken:
        if name.text.endswith("#REF!") and "," not in name.text:
            remove(name)
            for summary in book.package.linked("", "/extended-properties"):  # it lists the names
                etree.strip_elements(summary, "{*}HeadingPairs", "{*}TitlesOfParts")


def _held(editor: Editor, address: str) -> str:
    """What a cell has now, and its row's name, so that a wrong address shows at once."""
    page, box = editor.located(address)
    row = {column: page.value(cell) for column, cell in sorted(page.in_row(box.top).items())}
    if box.height * box.width > 1 or (old := row.get(box.left)) in (None, ""):
        return ""
    names = [text for column, text in row.items() if column < box.left and isinstance(text, str)]
    return f"{show(old)[:60]} in {address}" + "".join(f", in the row {n[:60]!r}" for n in names[:1])


def _refuse_label(editor: Editor, text: str) -> None:
    """A model that has not read the sheet gives a row's label. "Tax" would be a whole column."""
    if re.search(r"(?i)(^|!)\s*\$?[a-z]{1,3}\$?\d+\s*$|:", text):
        return
    page, advice = editor.book.page(editor.sheet), "Parse the file, to see which cell you need."
    for row, column, cell in page.within(page.extent()):
        if page.value(cell) == text:
            beside = show(page.value(page.in_row(row).get(column + 1)))[:60] or "nothing"
            advice = (
                f'The cell beside it is "{sheets.address(row, column + 1)}", and holds {beside}.'
            )
            break
    raise UserError(f"Nothing was changed. {text!r} is not the address of cells. {advice}")


def _warnings(editor: Editor) -> list[str]:
    notes = []
    for page, box in editor.written:
        if covers := [each for each in charts.occupied(page) if each.meets(box)]:
            notes.append(
                f"A chart or picture at {covers[0]} hides some of the cells that were set."
            )
        if page.root.find("{*}sheetProtection[@sheet='1']") is not None:
            notes.append(f"The sheet {page.name!r} is protected, and stays so. Tell the user.")
    return list(dict.fromkeys(notes))


def _tidy(book: Book) -> None:
    """Charts hold a copy of their figures, and a sheet a note of its size."""
    charts.refresh(book)
    widths.fit(book)
    for page in {page for page, _ in book.changed}:
        for size in page.root.iterfind("{*}dimension"):
            old, new = boxes.of(size.get("ref") or "A1"), page.extent()
            is_inside = old.holds(*new[2:]) and all(
                old.holds(*box[:2]) for other, box in book.changed if other is page
            )
            if not is_inside:
                size.set("ref", str(new))


def calculated(data: bytes) -> tuple[bytes, list[str]]:
    """The workbook, with a value for each formula that had none and can be calculated."""
    notes = recalculation.calculate(book := Book(data))
    _tidy(book)
    return book.package.saved(), notes
