"""Tell what a query or a formula took from its tables from what was typed into it."""

import re
from collections.abc import Iterable, Iterator

from mini_agent.checking import figures
from mini_agent.readers.sheets import some
from mini_agent.tables import terms
from mini_agent.tables.terms import Term

NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|0x[\da-f]+")
CHOOSING = {"where", "having", "on", "when", "group", "order", "partition", "limit"}
# Of any other function only the first argument is an amount, as in round(x, 1) and VLOOKUP.
OF_AMOUNTS = """coalesce ifnull iif if ifs iferror ifna switch choose min max sum product average
    sumproduct printf format concat pow power pmt ipmt ppmt fv pv npv"""
POWERS = {10.0**power for power in range(-8, 10)}
PERIODS = {4, 7, 12, 13, 24, 26, 28, 30, 31, 52, 60, 90, 360, 365, 366, 1024, 1440, 3600, 86400}
IN_PERCENT = re.compile(r"\b100(\.0*)? ?\*|\* ?100\b")  # as in 100 * a / b - 100


def is_sql(text: str) -> bool:
    """And no script."""
    start = r"(?is)(\s|\(|--[^\n]*\n|/\*.*?\*/)*+"
    return bool(re.match(rf"{start}(select\b(?! *[=.,])|values *\(|with\b.*?\bselect\b)", text))


def cited(names: Iterable[str], sql: str) -> str:
    return ": ".join(dict.fromkeys([some(list(names)), sql if is_sql(sql) else "a script"]))


def typed(sql: str) -> Iterator[tuple[Term, float]]:
    """The constants that can reach the result, apart from ordinary ones: a unit, the weeks in a
    quarter, the edges of a band."""
    for term in terms.parse(sql):
        earlier, before, after, later = (term.beside(n).word for n in (-2, -1, 1, 2))
        if term.word.startswith("'") and _reaches_result(term):
            if found := [each for each in figures.find(term.word[1:-1]) if not each.is_edge]:
                yield term, max(each.number * each.factor for each in found)
        elif NUMBER.fullmatch(term.word) and _reaches_result(term):
            value = float.fromhex(term.word) if "x" in term.word else float(term.word)
            scales_left = before in ("*", "/") and not NUMBER.match(earlier)
            scales_right = after == "*" and not NUMBER.match(later)
            is_unit = value in POWERS | PERIODS and (scales_left or scales_right)
            is_unit = is_unit or before == "/" and value in range(2, 12)  # an average
            is_unit = is_unit or value == 100 and bool(IN_PERCENT.search(sql))
            is_quarter = value == 2 and re.match(r"\s*\)\s*/\s*3", sql[term.end :])
            if value not in (0, 1) and not is_unit and not is_quarter:
                yield term, value


def _reaches_result(term: Term) -> bool:
    before, parent = term.beside(-1).word, term.parent
    is_tested = before in ("in", "between", "like") or before[:1] in ("<", ">", "=", "!")
    if term.clause in CHOOSING or is_tested or before == "as" and not term.parts:
        return False
    if not parent:
        return True
    is_later = any(each.word == "," for each in term.siblings[: term.place])
    is_option = parent.is_call and parent.word not in OF_AMOUNTS.split() and is_later
    is_option = is_option or parent.word in ("date", "ntile") or term in parent.window
    return not is_option and _reaches_result(parent)


def disturbed(sql: str, constants: list[float]) -> str:
    """The query with others in their place. A cell that stays the same does not depend on them."""
    found = [(term, value) for term, value in typed(sql) if value in constants]
    return terms.edited(sql, [(t.start, t.end, f"({value * 1.37 + 7})") for t, value in found])


def in_formula(formula: str) -> str:
    """A spreadsheet's formula without its addresses, so that its constants can be judged too."""
    address = r"""(?i)"[^"]*"|'[^']*'!|\$?[A-Z]{1,3}\$?\d+(?![\d(])|\$?\d+:\$?\d+"""
    formula = re.sub(r"(?i)\b(subtotal|aggregate)\(\d+", "f(x", re.sub(address, "x", formula))
    return re.sub(r"([\d.]+)%", r"\1e-2", re.sub(r"(?i)\bleft\(", "f(", formula.lstrip("=")))
