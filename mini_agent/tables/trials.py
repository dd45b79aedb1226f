"""Whether a result depends on a doubt: the query is run in each way, and must come out the same."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from mini_agent.readers.sheets import some
from mini_agent.tables import spellings, uses
from mini_agent.tables.catalogue import quote
from mini_agent.tables.doubts import RAW, ROW_WAYS, UNIT, WAYS, Doubt
from mini_agent.tables.sources import SIDE_TABLES, Purpose, Slot, Source, table_name
from mini_agent.tables.stage import HIGH, LAST, LOW, ONLY, Trial
from mini_agent.tables.terms import Term, edited

Outcome = list[list[Any]] | str  # the rows, or why there are none
MAX_OFFERED = 2_000  # characters of SQL in a refusal, after the first query


@dataclass
class Raised:
    source: Source
    slot: Slot | None
    place: str
    doubt: Doubt


@dataclass
class Question:
    """Doubts that have the same ways, and are tried together."""

    ways: list[str]
    raised: list[Raised] = field(default_factory=list)

    def trial(self, way: str, unit: str = "") -> Trial:
        return Trial(way, {(each.slot, id(each.doubt)) for each in self.raised}, unit)


def questions(sources: list[Source], terms: list[Term], purpose: Purpose) -> list[Question]:
    """The doubts that the query touches and has not settled."""
    raised: list[Raised] = []
    is_look = uses.is_listing(terms) and purpose != "reckon"
    for source in (each for each in sources if each.ending not in SIDE_TABLES):
        rows = [(p.entry.place, d) for p in source.view.parts for d in p.doubts if not d.column]
        for place, doubt in rows + [(source.view.name, doubt) for doubt in source.view.doubts]:
            matters = not is_look or doubt.is_firm and purpose != "look"
            if matters and source.ending not in doubt.ways:
                raised.append(Raised(source, None, place, doubt))
        for slot in (slot for slot in source.slots if slot.is_read):
            for part, doubt in source.doubts(slot):
                matters = uses.RECKONED in slot.uses or not doubt.are_labels
                if matters and not set(slot.ways) & set(doubt.ways):
                    raised.append(Raised(source, slot, part.entry.place, doubt))
    found: dict[tuple[Any, ...], Question] = {}
    for each in raised:
        alike = (*each.doubt.ways, each.doubt.is_unknown, each.doubt.is_firm)
        found.setdefault(alike, Question(each.doubt.ways)).raised.append(each)
    return list(found.values())


def matters(question: Question, first: Outcome, run: Callable[[Trial], Outcome]) -> bool:
    """`first` is the outcome with every doubt read in its first way."""
    doubt = question.raised[0].doubt
    is_tested = any(each.slot and uses.TESTED in each.slot.uses for each in question.raised)
    if doubt.is_firm or doubt.is_unknown and is_tested:
        return True
    if doubt.units:
        names = sorted({name for each in question.raised for name in each.doubt.units})
        return not _keeps_apart(first, [run(question.trial(ONLY, name)) for name in names])
    if question.ways == spellings.WAYS:
        # A query that replaces one spelling with another agrees with only one of the choices.
        return all(_folded(run(question.trial(way))) != _folded(first) for way in ("merged", LAST))
    ways = question.ways[1:] + ([HIGH, LOW] if doubt.is_unknown else [])
    return any(run(question.trial(way)) != first for way in ways)


def _keeps_apart(whole: Outcome, by_unit: list[Outcome]) -> bool:
    """Whether each value is what the cells of one unit would give alone."""
    if isinstance(whole, str):
        return True
    alike = [rows for rows in by_unit if not isinstance(rows, str) and len(rows) == len(whole)]
    return all(
        any(rows[row][place] == cell for rows in alike)
        for row, cells in enumerate(whole)
        for place, cell in enumerate(cells)
    )


def _folded(outcome: Outcome) -> list[str]:
    return sorted(spellings.folded(str(row)) for row in outcome)


def refusal(found: list[Question], sql: str, terms: list[Term], has_failed: bool) -> str:
    lines = ["Not run, as the result depends on what the files leave open."]
    for question in found:
        if has_failed:  # words cannot be added up, so that is no way
            question.ways = [way for way in question.ways if way != "as_text"]
        causes = dict.fromkeys(map(_cause, question.raised))
        lines += [f"- {cause}." for cause in islice(causes, 5)]
        if len(causes) > 5:
            lines.append(f"- Likewise in {len(causes) - 5:,} more places.")
        first = question.raised[0]
        name = first.slot.field.name if first.slot else first.source.view.name
        meanings = WAYS | ROW_WAYS
        lines += [f"  {quote(f'{name}__{way}')}: {meanings[way]}." for way in question.ways]
        if first.doubt.units:
            units = quote(first.doubt.units_in or f"{name}__{UNIT}")
            lines.append(f"  To keep the units apart, also GROUP BY {units}.")
    lines.append(
        "Decide from the file, or ask the user. Then use that name, and say so at the end."
    )
    choices = product(*(question.ways for question in found))
    queries = [_settled(found, ways, sql, terms) for ways in islice(choices, 4)]
    count = max(1, MAX_OFFERED // len(sql))
    lines += [query for query in dict.fromkeys(queries[:count]) if query != sql]
    columns = [each.slot.field.name for q in found for each in q.raised if each.slot]
    if raw := [quote(f"{name}__{RAW}") for name in dict.fromkeys(columns)]:
        lines.append(f"For a rule of your own, {some(raw)} has each cell as it stands.")
    return "\n".join(lines)


def _cause(raised: Raised) -> str:
    subject = f"{raised.place}: {quote(raised.slot.field.name)}" if raised.slot else raised.place
    return f"{subject} {raised.doubt.cause}"


def _settled(found: list[Question], ways: tuple[str, ...], sql: str, terms: list[Term]) -> str:
    """The query, with a way for each question. An alias that has a column's name follows it."""
    columns: dict[str, list[str]] = {}
    tables: dict[str, str] = {}
    for question, way in zip(found, ways, strict=True):
        for each in question.raised:
            if each.slot:
                columns.setdefault(each.slot.name.lower(), [each.slot.name]).append(way)
            else:
                tables[each.source.name] = f"{each.source.view.name}__{way}"
    changes = []
    for term in terms:
        if term.is_table and table_name(term) in tables:
            has_alias = term.beside(1).word == "as" or term.beside(1).name
            is_cited = any(each.word.startswith(f"{term.word}.") for each in terms)
            alias = f" AS {sql[term.start : term.end]}" if is_cited and not has_alias else ""
            changes.append((term.start, term.end, quote(tables[table_name(term)]) + alias))
        elif term.name in columns and not term.is_table:
            name = "__".join(dict.fromkeys(columns[term.name]))
            changes.append((term.name_start, term.end, quote(name)))
    return edited(sql, changes)
