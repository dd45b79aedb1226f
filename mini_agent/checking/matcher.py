"""Whether a typed figure agrees with something that the model was shown."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import NamedTuple

from mini_agent.checking import facts, figures, meanings, subjects
from mini_agent.checking.facts import Fact, Shown
from mini_agent.checking.figures import Figure
from mini_agent.checking.passages import Passage
from mini_agent.checking.row_names import Context, Names

A_NAME = "it is no claim"


class Match(NamedTuple):
    fact: Fact | None
    doubt: str = ""  # why the nearest fact will not do


class Known(NamedTuple):
    measures: list[Fact]  # each figure in prose, and one of each column
    currencies: set[str]  # all that were seen


def match(claims: list[Figure], shown: list[Shown]) -> list[Match]:
    """`shown` has the latest first, which is the likeliest."""
    evidence = list(map(facts.of, shown))
    names, every = Names(evidence), [fact for each in evidence for fact in each.facts]
    order = sorted(range(len(every)), key=lambda place: every[place].value)
    values = [every[place].value for place in order]
    measures = {
        (id(fact.shown), fact.figure.passage.column or fact.figure, fact.kind): fact
        for fact in every
        if fact.figure.text and (fact.figure.passage.header or not fact.shown.sql)  # not our notes
    }
    known = Known(list(measures.values()), {fact.currency for fact in every} - {""})
    neighbours = defaultdict[Passage, list[Figure]](list)
    for claim in claims:
        neighbours[claim.passage].append(claim)
    found = []
    for claim in map(_as_its_column_says, claims):
        context = Context(claim, neighbours[claim.passage], names)
        spans = (order[bisect_left(values, a) : bisect_right(values, b)] for a, b in claim.readings)
        near = [every[place] for place in sorted({place for span in spans for place in span})]
        found.append(_best(context, near, known))
    return found


def _as_its_column_says(claim: Figure) -> Figure:
    """Under "Share %", 12 may be 12%. Under "Price (EUR)", it is in euros."""
    column = claim.passage.column
    if not claim.kind and meanings.column_kind(column) == "percent":
        low, high = claim.readings[0]
        return claim._replace(readings=(*claim.readings, (low / 100, high / 100)))
    return claim._replace(currency=claim.currency or meanings.currency_in(column))


def _best(context: Context, near: list[Fact], known: Known) -> Match:
    claim = context.figure
    if any(_is_in_a_label(claim, mention.start, mention.end) for mention in context.mentions):
        return Match(None, A_NAME)
    doubts = [_doubt(context, fact, known) for fact in near]
    fitting = [fact for fact, doubt in zip(near, doubts, strict=True) if not doubt]
    if named := [fact for fact in fitting if context.mentions_any(fact.labels)]:
        return Match(named[0])
    for fact in fitting:
        rivals = {each.value for each in fitting if each.shown is fact.shown}
        if not figures.is_vague(len(rivals), *claim.readings[0]):
            return Match(fact)
    is_in_passing = claim.text.isalpha() and claim.kind in meanings.DURATIONS[1:]
    if is_in_passing and not subjects.outdone(context, None, known.measures):
        return Match(None, A_NAME)  # "over the four months", of which no source says otherwise
    return Match(None, "too rough to tell which cell" if fitting else "".join(doubts[:1]))


def _is_in_a_label(claim: Figure, start: int, end: int) -> bool:
    """As the 200 of a band that a query called "0-200"."""
    return start <= claim.start < end and end - start > len(claim.text) + 1


def _doubt(context: Context, fact: Fact, known: Known) -> str:
    claim = context.figure
    if fact.is_threshold:
        return "" if claim.is_bound and fact.value in claim.values else "it was typed into SQL"
    if not _same_kind(claim, fact.kind):
        return "the source has that as another kind of number"
    currency = fact.currency or (min(known.currencies) if len(known.currencies) == 1 else "")
    if claim.currency and currency and not {*claim.currency.split()} & {*currency.split()}:
        return f"the source has that in {currency.split()[0]}"
    has_minus = bool(re.match(r"\D{0,16}?[-−]\D{0,4}\d", claim.passage.text[claim.start :]))
    if claim.sign * fact.sign < 0 or has_minus and not (fact.sign or fact.figure.sign):
        return "the source has it going the other way"
    return subjects.doubt(context, fact, known.measures)


def _same_kind(figure: Figure, fact: str) -> bool:
    if "percent" in ((claim := figure.kind), fact):  # a cell may hold 12% as 0.12
        return claim == fact or not claim and bool(figure.passage.column)
    if fact == "rate":
        return claim in ("", "times")
    return not claim or not fact or claim == fact
