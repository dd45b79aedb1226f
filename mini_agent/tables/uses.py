"""What a query does with its columns: only look at them, or depend on them, and how."""

from collections.abc import Iterator

from mini_agent.tables.guards import ADDING, EQUATING, OPERATORS, RANKING
from mini_agent.tables.terms import Term

RECKONED = "reckoned"  # calculated with, or ranked: it matters whether it is a number
TESTED = "tested"  # in a condition, where no trial with a few values could stand for them all
OTHER = "other"
AGGREGATES = {"sum", "total", "avg", "count", "min", "max", "median", "stddev", "group_concat"}
PASSING = AGGREGATES | {"(", "case", "round", "abs", "coalesce", "ifnull", "text", "printf", "cast"}
CONDITIONS = {"where", "on", "using", "having", "when"}
COMPOUND = {"union", "intersect", "except"}


def of(name: str, terms: list[Term]) -> set[str]:
    """Nothing, if the column is not named, or only to be shown."""
    names, found = [name], set[str]()
    for each in names:  # it grows by the aliases that are met
        for term in occurrences(each, terms):
            if not _is_bare(term):
                found |= _in_expression(term)
                continue
            found |= _by_position(term)
            alias = term.beside(2 if term.beside(1).word == "as" else 1).name
            if alias and alias not in names:
                names.append(alias)
    if any(term.word == "natural" for term in terms):
        found.add(OTHER)
    return found


def occurrences(name: str, terms: list[Term]) -> Iterator[Term]:
    for term in terms:
        before = term.beside(-1)
        is_star = (
            term.name == "*" or term.word == "*" and before.word in ("select", "distinct", ",")
        )
        is_alias = before.word == "as" or before.is_value
        if is_star or term.name == name and not is_alias and not term.is_table:
            yield term


def is_listing(terms: list[Term]) -> bool:
    """Whether it only shows rows, so that one more or less is there for all to see."""
    if any(t.is_call and (t.word in AGGREGATES or t.window) or t.word == "group" for t in terms):
        return False
    is_ranked = any(t.clause == "order" and t.is_value and t.name != "rowid" for t in terms)
    return not (is_ranked and any(term.word == "limit" for term in terms))


def _is_bare(term: Term) -> bool:
    after = term.beside(1)
    starts = term.beside(-1).word in ("select", "distinct", "all", ",")
    ends = after.word in (",", "from", "as", "") or bool(after.name)
    return term.clause == "select" and starts and ends and not any(term.ancestors())


def _in_expression(term: Term) -> set[str]:
    found, around = {OTHER}, [term, *term.ancestors()]
    beside = {word for each in around for word in each.neighbours}
    if any(each.clause in CONDITIONS for each in around) or beside & (RANKING | EQUATING):
        found.add(TESTED)
    if any(each.word not in PASSING for each in around[1:]):
        found.add(TESTED)
    call = next((each.word for each in around[1:] if each.word not in ("(", "case")), "")
    is_calculated = call in ADDING | {"min", "max"} and term.clause != "when"
    is_equated = term.neighbours & (EQUATING | {"like", "is"})
    if term.neighbours & (OPERATORS | RANKING) or is_calculated and not is_equated:
        found.add(RECKONED)
    if term.clause == "order" and not call and "limit" in _words(term):
        found.add(RECKONED)
    return found


def _by_position(term: Term) -> set[str]:
    """What can be done with a bare column without naming it again."""
    query, words = term.parent, _words(term)
    if query:
        is_renamed = query.clause == "with" and query.beside(-2).is_call  # WITH a(x, y) AS (...)
        if query.clause not in ("from", "with") or is_renamed or words & COMPOUND:
            return {OTHER, TESTED} if query.clause in CONDITIONS else {OTHER}
        if "distinct" in words:
            return {OTHER}
    elif words & {"intersect", "except"}:
        return {OTHER, TESTED}
    listed = [each.word for each in term.siblings[: term.place] if each.clause == "select"]
    has_star = any(t.word[-1] == "*" and _is_bare(t) for t in term.siblings)
    for each in term.siblings:
        is_ordinal = each.clause in ("group", "order") and each.beside(-1).word in ("by", ",")
        if (
            is_ordinal
            and each.word.isdigit()
            and (has_star or int(each.word) == listed.count(",") + 1)
        ):
            return {OTHER, RECKONED} if each.clause == "order" and "limit" in words else {OTHER}
    return set()


def _words(term: Term) -> set[str]:
    return {each.word for each in term.siblings}
