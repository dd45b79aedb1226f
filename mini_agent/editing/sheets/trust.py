"""Reasons not to store what the library would give. No value is better than a wrong one."""

import math
import re

from mini_agent.editing.sheets import engine, reach
from mini_agent.editing.sheets.book import Book, Error, Value
from mini_agent.editing.sheets.engine import Result
from mini_agent.editing.sheets.reach import Formula
from mini_agent.readers.package import TRUE, Node
from mini_agent.writers import calls

VOLATILE = re.compile(r"\b(?:NOW|TODAY|RAND\w*)\(")
BEYOND_SUMS = re.compile(r'["&]|(?<![\w.])(?!(?:SUM|AVERAGE|COUNTA?|MAX|MIN)\()[\w.]+\(')
COMPARISONS = {"=", "<>", "<", ">", "<=", ">="}


def results(book: Book, wanted: list[Formula]) -> dict[Node, Result]:
    """What the library gives, by cell, for the formulas on which it can be trusted."""
    if book.root.xpath("*[@fullPrecision='0' or @fullPrecision='false']"):
        return {}  # each value is rounded as it is shown
    for formula in _not_reproduced(book, wanted):
        formula.node.set("ca", "1")  # "always calculate": later edits and queries leave it too
        formula.page.forget(formula.fills)
    tried = [each for each in wanted if not _is_left_to_excel(each)]
    found = engine.calculate(book, tried)
    twins = [each._replace(text=_without_noise(each.text)) for each in tried]
    if twins == tried:
        return found
    others = engine.calculate(book, twins)
    return {
        cell: result
        for cell, result in found.items()
        if cell in others and all(map(_is_same, result.values, others[cell].values))
    }


def _is_left_to_excel(formula: Formula) -> bool:
    """With no stored value to go by, SUM(A1:A3*B1:B3) unmarked may mean one row, or all."""
    if formula.page.value(formula.cell) is not None:
        return False
    if formula.node.get("ca") in TRUE:
        return True
    is_plain = formula.node.get("t") != "array"
    return is_plain and any(map(calls.is_intersected, calls.array_uses(formula.text)))


def _not_reproduced(book: Book, wanted: list[Formula]) -> list[Formula]:
    """Those whose stored value the library does not get from the inputs as they were."""
    suspects = {}
    for each in wanted:
        origin = each.page.origins.pop(each.cell, None)
        if origin and each.page.value(each.cell) is not None and BEYOND_SUMS.search(each.text):
            suspects[each.page.name, origin] = each
    if not suspects:
        return []
    old = Book(book.original)
    pairs = [
        (before, suspects[key])
        for before in reach.formulas_of(old)
        if (key := (before.page.name, before.cell.get("r"))) in suspects
        and not VOLATILE.search(before.text)
    ]
    found = engine.calculate(old, [before for before, _ in pairs])
    return [
        now
        for before, now in pairs
        if before.cell in found
        and not _is_same(found[before.cell].values[0], before.page.value(before.cell))
    ]


def _is_same(one: Value, other: Value) -> bool:
    if isinstance(one, Error) and isinstance(other, Error):
        return True
    if isinstance(one, str) or isinstance(other, str) or one is None or other is None:
        return one == other
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)


def _without_noise(text: str) -> str:
    """Spreadsheets disagree on INT(4.35*100) and on A1+A2-A3=0, where the 16th digit decides. This
    twin rounds first, so it gives another result just when that is so."""
    if not re.search(r"INT\(|MOD\(|YEARFRAC\(|-.*[=<>]|[=<>].*-|IF\(.*-", text):
        return text
    root = calls.parsed(text)
    for call in list(root.walk()):
        for place, parts in enumerate(call.arguments):
            marks = [n for n, part in enumerate(parts) if str(part) in COMPARISONS]
            if len(marks) == 1:
                left, mark, right = parts[: marks[0]], parts[marks[0]], parts[marks[0] + 1 :]
                parts[:] = [_rounded_difference(left), mark, _rounded_difference(right)]
            elif call.name == "IF" and place == 0:
                parts[:] = [_rounded_difference(parts)]
        if call.name == "INT":
            call.arguments = [[f"ROUND({calls.joined(call.arguments[0])},9)"]]
        if call.name == "MOD" and len(call.arguments) == 2:
            number, divisor = (f"({calls.joined(each)})" for each in call.arguments)
            whole = f"INT(ROUND({number}/{divisor},11))"
            call.opening, call.arguments = "ROUND(", [[f"{number}-{divisor}*{whole}"], ["10"]]
        if call.name == "YEARFRAC" and len(call.arguments) > 1:
            start, end, basis = [*map(calls.joined, call.arguments), ""][:3]
            if basis in ("", "0"):  # the library is a day short from February's end to a 31st
                day = f'(TEXT(({start})+1,"mmdd")="0301")*(DAY({end})=31)'
                call.opening, call.arguments = "(", [[f"{call}+{day}/360"]]
    return str(root)


def _rounded_difference(parts: list[str | calls.Call]) -> str:
    text = "".join(map(str, parts))
    inner = [part for part in parts if isinstance(part, calls.Call) and part.name in ("", "ABS")]
    is_difference = "-" in parts[1:] or any("-" in call.arguments[0] for call in inner)
    if is_difference and "&" not in text and not COMPARISONS.intersection(text):
        return f"ROUND({text},6)"
    return text
