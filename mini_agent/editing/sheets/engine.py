"""Have the calculating library work out some formulas.

It is given a scratch workbook with only those formulas, and the values that they read. So it never
sees or saves the user's file, and what it cannot parse elsewhere does no harm.
"""

import io
import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from unittest.mock import patch
from xml.sax.saxutils import escape

from openpyxl.utils.datetime import from_ISO8601
from xlsxwriter import Workbook

from mini_agent.editing.sheets import boxes, reach, spills, totals
from mini_agent.editing.sheets.book import Book, Error, Page, Value, serial
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.reach import Formula
from mini_agent.readers.package import Node
from mini_agent.readers.references import LIMITS
from mini_agent.readers.sheets import address
from mini_agent.writers import calls
from mini_agent.writers.formulas import TOKEN

UNSET = -7.654321e-277  # the library leaves a formula's old value if it cannot calculate it
UNUSED_SHEET = "A workbook must have a sheet"
# What the scratch workbook lacks: other files, pivot tables, and the formulas of its inputs.
UNSEEN = re.compile(
    r"\[\d+\]|\b(?:ANCHORARRAY|GETPIVOTDATA|ISFORMULA|FORMULATEXT|PHONETIC|SHEETS?)\("
)
HIDES_ERRORS = re.compile(r"\b(?:IFERROR|IS[A-Z]+|COUNT[A-Z]*|AGGREGATE|TYPE)\(")
MAX_WORK = 200_000_000  # rows that all the formulas read, which takes about half a minute
ARRAY_WORK = 5  # a row that is calculated on, against one that is only searched
Cells = dict[tuple[int, int], str]  # the XML of each


class Result(NamedTuple):
    box: Box
    values: list[Value]  # row by row


def calculate(book: Book, wanted: list[Formula]) -> dict[Node, Result]:
    """By cell. A formula that the library cannot do is left out, and its readers are worthless."""
    if not wanted:
        return {}
    sheets, shared = _inputs(book, wanted), totals.Totals()
    for formula in wanted:
        for place in formula.fills.places():
            sheets[formula.page].pop(place, None)
    names = reach.Names(book)
    possible = (each for each in wanted if _is_within_reach(each, names))
    texts = _affordable({each: shared.shared(each) for each in possible})
    for formula, text in texts.items():
        sheets[formula.page][formula.fills[:2]] = _formula(formula, text)
    with Workbook(data := io.BytesIO(), {"in_memory": True, "date_1904": book.is_1904}) as blank:
        blank.add_worksheet(UNUSED_SHEET)
    scratch = Book(data.getvalue())
    for page in book.pages.values():
        scratch.add_page(page.name, _rows(sheets[page], _hidden(page, sheets)))
    extra = {(row, 0): f"><f>{escape(text)}</f>" for row, text in shared.formulas().items()}
    scratch.add_page(totals.SHEET_NAME, _rows(extra, set()))
    spills.metadata(scratch)
    try:
        with _library().Workbook.load(scratch.package.saved()) as workbook:
            workbook.set_pinned_now(*datetime.now().timetuple()[:6])  # its own clock is UTC
            workbook.recalc()
            done = Book(workbook.save())
    except _library().FormulonError:
        return {}
    results = {each.cell: _result(done.page(each.page.name), each) for each in texts}
    return {cell: result for cell, result in results.items() if result}


@cache
def _library() -> Any:
    """It is WebAssembly that takes seconds to compile, and has no setting for wasmtime's cache."""
    import formulon
    import wasmtime

    config = wasmtime.Config()
    with suppress(wasmtime.WasmtimeError):  # there is no folder that can be written
        config.cache = True
    with patch.object(wasmtime, "Engine", return_value=wasmtime.Engine(config)):
        formulon.Workbook.function_count()
    return formulon


def _is_within_reach(formula: Formula, names: reach.Names) -> bool:
    """Under IFERROR, a function or name that the library lacks would give a wrong value."""
    may_name = "INDIRECT(" in formula.text and (names.defined or names.tables)
    if may_name and HIDES_ERRORS.search(formula.text):  # its INDIRECT knows only addresses
        return False
    for token in TOKEN.finditer(formula.text):
        if token[0].startswith("_xlpm."):  # defined by LET or LAMBDA
            continue
        if token["function"] and not _is_known(token["function"]):
            return False
        if token["name"] and token[0].upper() not in ("TRUE", "FALSE"):
            return False
    return bool(formula.text) and not UNSEEN.search(formula.text)


@cache
def _is_known(function: str) -> bool:
    about = _library().Workbook.function_metadata(calls.bare(function))
    return about is not None and about.availability == 0  # it needs no host or service


def _affordable(texts: dict[Formula, str]) -> dict[Formula, str]:
    """Thousands of searches of a long table would outlast the edit. They are left to Excel."""

    def work(formula: Formula, text: str) -> int:
        if ":" not in text:
            return 0
        ranges = reach.ranges_in(text, formula.page.book, formula.page)
        rows = sum(min(box.height, len(page.rows)) for page, box in ranges)
        return rows * ARRAY_WORK if calls.array_uses(text) else rows

    costs = {formula: work(formula, text) for formula, text in texts.items()}
    if sum(costs.values()) <= MAX_WORK:
        return texts
    return {each: text for each, text in texts.items() if costs[each] * len(texts) <= MAX_WORK}


def _formula(formula: Formula, text: str) -> str:
    """The library reads LOOKUP(2,1/(A:A=x),B:B) and its like rightly only as an array formula."""
    start, array = ">", f' t="array" ref="{formula.fills}"'
    if formula.may_spill:
        start, array = ' cm="1">', f' t="array" ref="{address(*formula.fills[:2])}"'
    elif formula.node.get("t") != "array":
        uses = calls.array_uses(text)
        if not uses or any(map(calls.is_intersected, uses)):
            array = ""
    return f"{start}<f{array}>{escape(text)}</f><v>{UNSET}</v>"


def _inputs(book: Book, wanted: list[Formula]) -> dict[Page, Cells]:
    ranges = {each for formula in wanted for each in formula.reads}
    is_anywhere = any(reach.ANYWHERE.search(each.text) for each in wanted)
    sheets = defaultdict[Page, Cells](dict)
    for page in book.pages.values():
        own = [Box(0, 0, *LIMITS)] if is_anywhere else [box for p, box in ranges if p is page]
        if len(own) > 20:  # one pass over all that they span is quicker
            tops, lefts, bottoms, rights = zip(*own, strict=True)
            own = [Box(min(tops), min(lefts), max(bottoms), max(rights))]
        for row, column, cell in (each for box in own for each in page.within(box)):
            if (value := page.value(cell)) is not None:
                if cell.get("t") == "d" and value:
                    value = serial(from_ISO8601(value), book.is_1904)
                is_subtotal = re.search("SUBTOTAL|AGGREGATE", cell.findtext("{*}f") or "")
                sheets[page][row, column] = _constant(value, bool(is_subtotal))
    return sheets


def _constant(value: Value, is_subtotal: bool) -> str:
    if isinstance(value, str):
        kind = "e" if isinstance(value, Error) else "str"
        return f' t="{kind}"><v xml:space="preserve">{escape(value)}</v>'
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v>'
    if is_subtotal:  # other subtotals skip it
        return f"><f>SUBTOTAL(9,{value})</f><v>{value}</v>"
    return f"><v>{value}</v>"


def _hidden(page: Page, sheets: dict[Page, Cells]) -> set[int]:
    numbers = page.data.xpath("*[@hidden='1' or @hidden='true']/@r") if sheets[page] else []
    return {int(number) - 1 for number in numbers}


def _rows(cells: Cells, hidden: set[int]) -> str:
    rows = defaultdict[int, list[str]](list)
    for row, column in sorted(cells):
        rows[row].append(f'<c r="{address(row, column)}"{cells[row, column]}</c>')
    return "".join(
        f'<row r="{row + 1}" hidden="{row in hidden:d}">{"".join(each)}</row>'
        for row, each in rows.items()
    )


def _result(page: Page, formula: Formula) -> Result | None:
    box = formula.fills
    if formula.may_spill:
        node = page.cell(*box[:2]).find("{*}f")
        box = boxes.of(node.get("ref") or address(*box[:2]))
        if box.height * box.width > boxes.MAX_CELLS // 2:  # as from =A:A*2
            return None
    cells = {(row, column): cell for row, column, cell in page.within(box)}
    values = [page.value(cells.get(place)) for place in box.places()]
    plain = {"#DIV/0!", "#N/A", "#NUM!", "#SPILL!"}  # other errors may be the library's own
    if ":" not in formula.text:
        plain.add("#VALUE!")
    if not reach.ANYWHERE.search(formula.text):
        plain.add("#REF!")
    if any(each == UNSET or isinstance(each, Error) and each not in plain for each in values):
        return None
    return Result(box, [0.0 if each is None else each for each in values])
