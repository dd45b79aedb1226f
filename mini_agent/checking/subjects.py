"""Whether a sentence speaks of the same thing as a fact does: the same row, and the same measure.

A figure is described by the words near it, and a cell by its column's name. A fact will not do if
another of its kind fits the sentence's words clearly better.
"""

import functools
import re

from mini_agent.checking import figures, meanings
from mini_agent.checking.facts import Fact
from mini_agent.checking.figures import Figure
from mini_agent.checking.row_names import PERIODS, Context

Words = dict[str, float]  # each with its weight
COMMON = re.compile(
    r"(?i)\b(the|and|for|was|are|were|with|per|will|from|that|this|our|has|had|its|sum|round|total"
    r"|about|over|than|more|must|within|pct|gbp|usd|eur|not|any|each|all|may|which|change|point|quarter|year|month)s?\b"
    r"|[万亿元的为是了约共和与及在]|[合总]计|季度|个月|百分[点比]|变化|公司|人民币"
)
NUMBER = re.compile(r"(?i)\d[\d,.]*(?: ?(?:million|billion)|[a-z]{1,2}\b)?")
JOINT = " (?:and|or|against|versus|but|of which|followed) |[和与及]"
AGGREGATE = re.compile(r"(?i)\b(sum|count|avg)\(")
SELECTIVE = re.compile(r"(?i)\b(where|case|group|iif|max|min)\b")
NEXT_TO, SAME_CLAUSE, SAME_SENTENCE = 1.0, 0.5, 0.25
CLEARLY = 0.75
USER = "your words"


def doubt(context: Context, fact: Fact, rivals: list[Fact]) -> str:
    passage = fact.figure.passage
    for label in sorted(fact.labels - {passage.column.casefold()}):
        if (named := context.named(context.names.rivals[label])) and not named & fact.labels:
            return f"the source has that for {label}"
    if better := outdone(context, fact, rivals):
        place = better.passage.column or _clause(better).strip(" .。")
        return f"this reads more like: {place}"
    if _is_other_rate(context, fact) or passage.header and _is_other_column(context, fact):
        under = f"the source has that under {passage.column}"
        return under if passage.header else "the source says that of something else"
    return _other_scope(context, fact) if passage.header else ""


def outdone(context: Context, fact: Fact | None, rivals: list[Fact]) -> Figure | None:
    """Another figure of the same kind, which the sentence's words fit clearly better."""
    claim = context.figure
    said = dict.fromkeys(_words(" ".join(context.row)), SAME_CLAUSE) | _described(claim)
    for row in context.mentions:  # a row's name says nothing of what is measured
        if row.label in _subjects(context) or fact and row.label in fact.labels:
            spelling = claim.passage.text[row.start : row.end]
            said |= dict.fromkeys(_words(f"{row.label} {spelling}"), 0)
    own = _fit(said, fact.figure) if fact else 0
    for each in rivals:
        is_beside = fact and each.shown is fact.shown
        is_alike = each.kind == claim.kind != "" or is_beside and fact and each.kind == fact.kind
        is_equal = any(low <= each.value <= high for low, high in claim.readings)
        if not is_alike or is_equal or own >= NEXT_TO and not is_beside:
            continue
        if fact and not is_beside and _is_a_change(context, fact, each):
            continue
        if claim.sign and fact and fact.sign and not each.sign:  # a change, and that is a level
            continue
        fit = _fit(said, each.figure)
        if fit and each.figure.passage.header:
            fit *= _covered(set(_described(each.figure)), {word for word in said if said[word]})
        is_known = fact and context.mentions_any(fact.labels)
        if fit - own >= CLEARLY * (2 if is_known and not is_beside else 1):
            return each.figure
    return None


def _is_a_change(context: Context, fact: Fact, rival: Fact) -> bool:
    """The user's new value beats a file's old one. The old one may stand beside it."""
    if USER in rival.shown.names:
        return rival.value in context.values
    return USER in fact.shown.names


def _covered(column: set[str], said: set[str]) -> float:
    """A column's name counts as far as the sentence has it: in Chinese, by characters."""
    ours, theirs = (
        {part for word in words for part in ([word] if word.isascii() else word)}
        for words in (column, said)
    )
    return len(ours & theirs) / len(ours)


def _fit(said: Words, figure: Figure) -> float:
    return sum(said.get(word, 0) * weight for word, weight in _described(figure).items())


@functools.lru_cache(maxsize=4096)
def _described(figure: Figure) -> Words:
    passage = figure.passage
    if passage.header and passage.line != passage.text and len(passage.text) < 25:
        return dict.fromkeys(_words(passage.column), NEXT_TO)
    before = figures.CLAUSE_END.split(passage.text[: figure.start])
    clause, beside = _clause(figure), _clause(figure, JOINT)
    if not _words(beside) and before[1:]:  # "...作为预付款，计374万元"
        beside = NUMBER.split(before[-2])[-1]
    reaches = ((passage.text, SAME_SENTENCE), (clause, SAME_CLAUSE), (beside, NEXT_TO))
    return {word: weight for text, weight in reaches for word in _words(text)}


def _words(text: str) -> set[str]:
    """The stems of English words, and each pair of Chinese characters."""
    text = COMMON.sub(" ", NUMBER.sub(" ", text.replace("_", " ")))
    words = re.findall(r"[a-z]{3,}", text.lower())
    stems = {re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", word)[:5] for word in words}
    return stems | set(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text))


def _is_other_rate(context: Context, fact: Fact) -> bool:
    """A fee for the year is not one for the month, and one for the whole term is neither."""
    claim = context.figure
    column = fact.figure.passage.column.replace("_", " ")
    ours, theirs = meanings.per(_clause(claim)), meanings.per(column or _clause(fact.figure))
    if ours and theirs or column:
        return bool(ours and theirs) and not ours & theirs
    is_by_time = ours & {"year", "month", "week", "quarter"} and claim.kind == "money"
    return bool(is_by_time and not meanings.per(fact.figure.passage.text))


def _clause(figure: Figure, joint: str = " and ") -> str:
    """Up to the punctuation on each side, or to a joint that has another figure beyond it."""
    text = figure.passage.text
    before = figures.CLAUSE_END.split(text[: figure.start])[-1]
    after = figures.CLAUSE_END.split(text[figure.start :])[0]
    return re.split(rf"\d\D*?(?:{joint})", before)[-1] + re.split(rf"(?:{joint})(?=.*\d)", after)[0]


def _is_other_column(context: Context, fact: Fact) -> bool:
    """The sentence names another measure, such as costs for revenue, or another column."""
    passage, is_rate = fact.figure.passage, fact.kind == "percent"
    column = passage.column
    own = " ".join([column, *(label for _, label in passage.labels)])
    groups = meanings.RATES if is_rate else meanings.AMOUNTS
    said = meanings.named(groups, context.clause) or meanings.named(groups, context.lead)
    is_derived = not is_rate and (meanings.DERIVED.search(column) or "-" in column)
    if said & meanings.named(groups, own) or is_derived:
        return False
    if said and meanings.named(groups, column):
        return True
    named = context.named(context.names.rivals[column.casefold()])  # such as "Line A", or 2025
    kind = meanings.column_kind(column)
    is_alike = all(meanings.column_kind(each) == kind for each in named)
    is_shared = _words(column) & _words(context.figure.passage.text + context.about)
    return (
        bool(named) and column.casefold() not in named and is_alike and not (is_rate or is_shared)
    )


def _other_scope(context: Context, fact: Fact) -> str:
    """One row's figure is no total, and a total is not one row's."""
    passage, sql = fact.figure.passage, fact.shown.sql
    periods = fact.labels & (PERIODS[0] | PERIODS[1])
    is_longer = meanings.WHOLE_PERIOD.search(context.clause) and not context.mentions_any(periods)
    if periods and is_longer and meanings.named(meanings.AMOUNTS, context.clause):
        return f"the source has that for {min(periods)}"
    if context.mentions_any(fact.labels - {passage.column.casefold()}):
        return ""
    is_total = bool(meanings.TOTAL.search(context.clause))
    subjects = [each for each in _subjects(context) if each not in sql.casefold()]
    if passage.labels and not any(meanings.TOTAL.search(label) for _, label in passage.labels):
        is_count = context.figure.kind == "count"
        says_what = is_count or meanings.named(meanings.AMOUNTS, context.clause)
        is_named = any(each not in PERIODS[0] for each in subjects) and len(context.alike) == 1
        if is_named or meanings.WHOLE.search(context.clause) or is_total and says_what:
            return f"the source has that for {passage.labels[0][1]}"
    elif AGGREGATE.search(sql) and not SELECTIVE.search(sql) and not is_total:
        return "that is the figure for all rows" if len(subjects) == len(context.alike) == 1 else ""
    return ""


def _subjects(context: Context) -> list[str]:
    """The rows that the figure's own clause is about."""
    own = [each for each in context.mentions if each.start in context.scopes[0]]
    rows = [each for each in own if each.label in context.names.rows]
    return [each.label for each in rows] if all(each.is_firm for each in rows) else []
