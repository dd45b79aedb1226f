"""Bring stale formulas up to date. One that cannot be calculated loses its value, and is named."""

from dataclasses import dataclass, field

from mini_agent.editing.sheets import dependencies, reach, spills, trust
from mini_agent.editing.sheets.book import Book, Error, Value, store
from mini_agent.editing.sheets.engine import Result
from mini_agent.editing.sheets.reach import Formula
from mini_agent.readers.package import TRUE, Node, only
from mini_agent.readers.sheets import show, some

BOOK_ORDER = """fileVersion fileSharing workbookPr AlternateContent revisionPtr workbookProtection
    bookViews sheets functionGroups externalReferences definedNames calcPr"""
MAX_ROUNDS = 10  # a spill that changes its size makes other formulas stale


@dataclass
class Report:
    done: dict[Node, tuple[str, Value]] = field(default_factory=dict)
    lost: list[Formula] = field(default_factory=list)
    circle: list[Formula] = field(default_factory=list)
    blocked: list[Formula] = field(default_factory=list)


def calculate(book: Book) -> list[str]:
    """Returns notes for the model."""
    every, report = reach.formulas_of(book), Report()
    spills.mark(book, every)
    _forget_placeholders(book, every)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        book.stale |= {each.cell for each in every if each.page.value(each.cell) is None}
        dependencies.mark_stale(book, every)
        wanted = [each for each in every if each.cell in book.stale]
        book.stale.clear()
        if not wanted:
            break
        _keep(wanted, _results(book, wanted, report) if rounds_left else {}, report)
        only(book.root, "calcPr", BOOK_ORDER).set("fullCalcOnLoad", "1")
        if not book.touched:
            break
        every = reach.formulas_of(book)
    return _notes(report)


def _forget_placeholders(book: Book, every: list[Formula]) -> None:
    """Some libraries store 0 for every formula, and ask Excel to calculate them all."""
    if any(each.get("fullCalcOnLoad") in TRUE for each in book.root.iterfind("{*}calcPr")):
        calculated = {each.page for each in every if each.page.value(each.cell) not in (0, None)}
        for formula in every:
            if formula.page not in calculated and formula.page.value(formula.cell) is not None:
                formula.page.forget(formula.fills)


def _results(book: Book, wanted: list[Formula], report: Report) -> dict[Node, Result]:
    report.circle, report.blocked = dependencies.in_a_circle(wanted), []
    circling = {each.cell for each in report.circle}
    results = trust.results(book, [each for each in wanted if each.cell not in circling])
    for formula in wanted:
        result = results.get(formula.cell)
        if result and (result.values == ["#SPILL!"] or not spills.has_room(formula, result.box)):
            report.blocked.append(formula)
            del results[formula.cell]
    failed = [each.place for each in wanted if each.cell not in results]
    for formula in dependencies.readers(wanted, failed):
        results.pop(formula.cell, None)
    return results


def _keep(wanted: list[Formula], results: dict[Node, Result], report: Report) -> None:
    report.lost = [each for each in wanted if each.cell not in results]
    for formula in report.lost:
        formula.page.forget(formula.fills)
        report.done.pop(formula.cell, None)
    for formula in wanted:
        if (result := results.get(formula.cell)) and _store(formula, result):
            report.done[formula.cell] = f"{formula.page.name}!{result.box}", result.values[0]


def _store(formula: Formula, result: Result) -> bool:
    """Says whether anything changed."""
    page, is_new = formula.page, False
    if result.box != formula.fills:
        page.forget(formula.fills)
        formula.node.set("ref", str(result.box))
        page.book.touch(page, formula.fills)
        page.book.touch(page, result.box)
    for place, value in zip(result.box.places(), result.values, strict=True):
        cell = formula.cell if place == result.box[:2] else page.cell(*place)
        if (old := page.value(cell)) != value or type(old) is not type(value):
            store(cell, value)
            page.book.redrawn.add(cell)
            is_new = True
    if is_new:
        page.book.changed.append((page, result.box))
    return is_new


def _notes(report: Report) -> list[str]:
    notes, done = [], list(report.done.values())
    if done:
        values = ", ".join(f"{place} = {show(value)[:40]}" for place, value in done[-6:])
        notes.append(f"Calculated {len(done):,} formula(s), ending with {values}.")
    if errors := [f"{place} {value}" for place, value in done if isinstance(value, Error)]:
        notes.append(f"These formulas give errors: {some(errors)}.")
    if report.circle:
        notes.append(f"A circular reference: {_listed(report.circle)}.")
    if report.blocked:
        notes.append(
            f"No room to spill: {_listed(report.blocked)}. Excel will show #SPILL!. "
            "Empty the cells below and beside, or give a formula with one value."
        )
    if report.lost:
        fix = "They have no value until the file is opened and saved in Excel"
        notes.append(f"Could not calculate {_listed(report.lost)}. {fix}.")
    return notes


def _listed(formulas: list[Formula]) -> str:
    return some(list(map(str, formulas)))
