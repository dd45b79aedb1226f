"""Where SQLite would quietly give a wrong answer, the query gets a conversion or a check.

It reckons a word as 0, a day's number as a date in 4587 BC, and writes 2657 in a text as 2657.0.
"""

import re
from collections.abc import Iterator

from mini_agent.errors import UserError
from mini_agent.tables.terms import Term, edited, parse

NUMBER, TEXT, DATE, CLOSE = "_a_number(", "_a_text(", "_a_date(", "/**/)"
ADDING = {"sum", "total", "avg", "round", "abs", "median", "stddev"}
OPERATORS = {"+", "-", "*", "/", "%"}
RANKING = {"<", ">", "<=", ">=", "between"}
EQUATING = {"=", "==", "<>", "!=", "in"}
ON_TEXT = {"substr", "substring", "length", "replace", "instr", "trim", "ltrim", "rtrim"}
ON_TEXT |= {"group_concat", "concat"}
DATE_AT = {"date": 0, "datetime": 0, "julianday": 0, "unixepoch": 0, "strftime": 1}
Wrap = tuple[str, Term, Term]  # what goes around the terms from the first to the last


def guarded(sql: str, kinds: dict[str, set[str]], plain: set[str]) -> str:
    """`kinds` has what each name is in the query's tables. `plain` names hold only numbers."""
    terms = parse(sql)
    for term in terms:
        _check_quoted(term, terms, kinds)
    wraps = [wrap for term in terms for wrap in _wraps(term, kinds, plain)]
    wraps.sort(key=lambda wrap: wrap[2].end)  # of two that open together, the inner goes in first
    changes = [(first.start, first.start, opening) for opening, first, _ in wraps]
    return edited(sql, changes + [(last.end, last.end, CLOSE) for _, _, last in wraps])


def unguarded(name: str) -> str:
    """A result's column is named after its SQL."""
    return re.sub("|".join(map(re.escape, [NUMBER, TEXT, DATE, CLOSE, "`"])), "", name)


def _wraps(term: Term, kinds: dict[str, set[str]], plain: set[str]) -> Iterator[Wrap]:
    if term.is_call and term.clause != "with":
        yield from _in_call(term, plain)
    if not term.is_value:
        return
    if "||" in term.neighbours and term.word[0] != "'" and term.beside(-1).word != "collate":
        yield TEXT, term, term
    own, other = kinds.get(term.name, set()), _compared_with(term)
    is_ranked = bool(term.neighbours & RANKING)
    is_calculated = own & {"text", "date"} and term.neighbours & OPERATORS
    if is_calculated or own == {"text"} and is_ranked and other[:1].isdigit():
        yield NUMBER, term, term
    is_text_date = own == {"text"} and is_ranked and re.match(r"'\d{4}-\d\d-\d\d", other)
    if is_text_date or own == {"number"} and re.match(r"'\d{4}-\d", other):
        yield DATE, term, term


def _in_call(call: Term, plain: set[str]) -> Iterator[Wrap]:
    arguments = call.arguments()
    if not arguments:
        return
    first = arguments[0]
    if call.word in ADDING and not (len(first) == 1 and first[0].name in plain):
        yield NUMBER, first[0], first[-1]
    elif call.word in ON_TEXT:
        yield TEXT, first[0], first[-1]
    elif call.word == "cast" and len(first) > 2 and first[-1].word in ("text", "varchar", "char"):
        yield TEXT, first[0], first[-3]
    elif call.word in DATE_AT and len(arguments) > DATE_AT[call.word]:
        moment, *modifiers = arguments[DATE_AT[call.word] :]
        if not any(each[0].word in ("'unixepoch'", "'auto'") for each in modifiers):
            yield DATE, moment[0], moment[-1]


def _compared_with(term: Term) -> str:
    for side in (1, -1):
        if term.beside(side).word in RANKING | EQUATING | {"like"}:
            return term.beside(2 * side).word
    return ""


def _check_quoted(term: Term, terms: list[Term], kinds: dict[str, set[str]]) -> None:
    """sum(2023) adds up the number, where a column of that name is surely meant."""
    if not term.word.isdigit() or term.word not in kinds or term.word in {t.name for t in terms}:
        return
    is_alone = term.parent and len(term.siblings) == 1 and term.parent.word != "count"
    is_selected = term.clause == "select" and not term.neighbours & (RANKING | EQUATING)
    if is_selected and (len(term.word) == 4 or is_alone and term.beside(-1).word != "in"):
        raise UserError(f'{term.word} is a number. For the column, quote its name: "{term.word}"')
