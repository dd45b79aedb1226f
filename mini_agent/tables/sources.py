"""The tables and columns that one query names, with the ways of reading that it has chosen."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from mini_agent.errors import UserError
from mini_agent.readers.sheets import some
from mini_agent.tables import headers, uses, values, views
from mini_agent.tables.catalogue import Entry, quote
from mini_agent.tables.doubts import RAW, ROW_WAYS, UNIT, WAYS, Doubt
from mini_agent.tables.guards import EQUATING
from mini_agent.tables.stored import Field, Loaded, key
from mini_agent.tables.terms import Term, edited, unquoted
from mini_agent.tables.views import Part, View

# What becomes of the result: it is shown, written to a file, or added up or drawn there.
Purpose = Literal["look", "copy", "reckon"]
SIDE_TABLES = ("totals", "hidden", "cells")


@dataclass(eq=False)
class Slot:
    """A column under one name, such as amount or amount__decimal_comma."""

    name: str
    key: str
    field: Field
    ways: list[str]
    uses: set[str]

    @property
    def is_read(self) -> bool:
        """Or else its doubtful cells are shown as the file has them."""
        return bool(self.uses or self.ways) and not {RAW, UNIT} & set(self.ways)


@dataclass(eq=False)
class Source:
    """A table under one name, such as sales or sales__sure_rows."""

    name: str
    view: View
    ending: str
    slots: list[Slot] = field(default_factory=list)

    def doubts(self, slot: Slot) -> Iterator[tuple[Part, Doubt]]:
        for part in self.view.parts:
            yield from ((part, doubt) for doubt in part.doubts if doubt.column == slot.key)


def named(files: dict[str, Loaded], tables: list[Entry], terms: list[Term]) -> list[Source]:
    defined = {t.name or t.word for t in terms if t.clause == "with" and t.beside(1).word == "as"}
    found = []
    for name in dict.fromkeys(table_name(t) for t in terms if t.is_table and t.word not in defined):
        base, _, ending = name.rpartition("__")
        if ending not in (*SIDE_TABLES, *ROW_WAYS):
            base, ending = name, ""
        meant = [entry for entry in tables if base in entry.wanted]
        if len(meant) > 1:
            names = some([quote(entry.names[0]) for entry in meant])
            raise UserError(f"{quote(base)} could be several tables. Use {names} or all_files")
        if meant:
            found.append(Source(name, views.single(meant[0], tables), ending))
        elif base == views.UNION and tables and ending not in SIDE_TABLES:
            found.append(Source(name, views.union(files, tables), ending))
    return found


def table_name(term: Term) -> str:
    return unquoted(term.word) if term.word[0] == "'" else term.name


def with_own_text(sql: str, terms: list[Term], sources: list[Source]) -> str:
    """flat = '4B' asks about a cell's text, which is in no doubt."""
    fields = [
        each for source in sources for part in source.view.parts for each in part.fields.values()
    ]
    names = {each.name.lower() for each in fields if each.doubts and each.kind != "text"}
    changes = []
    for term in (term for term in terms if term.name in names):
        step = 2 if term.beside(1).word == "not" else 1
        other = term.beside(step + 1)
        texts = [unquoted(t.word) for t in other.parts or [other] if t.word[:1] == "'"]
        is_own = any(
            not values.number(text) and not text[:4].isdigit() or " " in text[:10]
            for text in texts
            if text.strip("%_-0123456789")
        )
        if term.beside(step).word in EQUATING | {"like"} and is_own:
            changes.append((term.name_start, term.end, quote(f"{term.name}__{RAW}")))
    return edited(sql, changes)


def add_slots(sources: list[Source], terms: list[Term], purpose: Purpose) -> None:
    """Every column under its own name, and under each name with a way in it that the query has."""
    names = dict.fromkeys(term.name for term in terms if "__" in term.name)
    for source in (each for each in sources if each.ending != "cells"):
        fields = {k: each for k, each in source.view.fields.items() if each.is_loaded}
        for name, each in fields.items():
            is_hidden = any(p.fields[name].is_hidden for p in source.view.parts if name in p.fields)
            if is_hidden and purpose != "look" and each.name.lower() not in {t.name for t in terms}:
                continue  # SELECT * does not carry it into a new file
            source.slots.append(Slot(each.name, name, each, [], uses.of(each.name.lower(), terms)))
        for name in names:
            base, ways = split(name)
            if ways and key(base) in fields and key(name) not in fields:
                column = fields[key(base)]
                written = "__".join([column.name, *ways])
                source.slots.append(Slot(written, key(base), column, ways, uses.of(name, terms)))
    _doubt_scales([each for each in sources if each.ending not in SIDE_TABLES], terms)
    mentioned = {split(table_name(term))[0] for term in terms}
    for source in sources:
        _drop_chosen(source, mentioned)
        for slot in source.slots:
            is_shown = any(uses.occurrences(slot.name.lower(), terms))
            is_local = any(doubt.is_local for _, doubt in source.doubts(slot))
            if is_shown and purpose == "reckon" and slot.field.kind == "number":
                slot.uses |= {uses.OTHER} if headers.is_id(slot.field.name) else {uses.RECKONED}
            elif is_shown and purpose != "look" and is_local:
                slot.uses.add(uses.OTHER)
            if _is_multiplied_out(source, slot, terms):
                slot.ways = [*slot.ways, "as_printed"]


def _drop_chosen(source: Source, mentioned: set[str]) -> None:
    """coalesce(amount, due) has dealt with the file that lacks amount."""
    renamed = {slot.key for slot in source.slots if "renamed" in slot.ways}
    for part in source.view.parts:
        chosen = [each for each in part.doubts if mentioned & set(map(str.lower, each.unless))]
        chosen = [each for each in chosen if each.column not in renamed]
        absent = {each.column for each in chosen if each.column} - part.fields.keys()
        part.doubts = [d for d in part.doubts if d not in chosen and d.column not in absent]


def split(name: str) -> tuple[str, list[str]]:
    base, _, ending = name.rpartition("__")
    if ending not in (*WAYS, RAW, UNIT):
        return name, []
    base, ways = split(base)
    return base, [*ways, ending]


def _doubt_scales(sources: list[Source], terms: list[Term]) -> None:
    """A query may put two files' amounts together by itself, with a UNION or a JOIN."""
    is_stacked = any(term.word == "union" for term in terms)
    names = {term.name for term in terms}
    columns = {
        (source.view.parts[0], slot.key): None
        for source in sources
        for slot in source.slots
        if not source.view.labels and headers.is_amount(slot.field.name)
        if uses.RECKONED in slot.uses or is_stacked and (slot.uses or slot.name.lower() in names)
    }
    scales: dict[Entry, set[tuple[int, str]]] = {}
    for part, name in columns:
        if (each := part.fields[name]).kind == "number":
            own = each.unit.power, each.unit.name if is_stacked else ""
            scales.setdefault(part.entry, set()).add(own)
    if len(set(map(frozenset, scales.values()))) > 1:
        views.doubt_units(list(columns), is_stacked)


def _is_multiplied_out(source: Source, slot: Slot, terms: list[Term]) -> bool:
    powers = {part.unit(slot.key).power for part, d in source.doubts(slot) if "converted" in d.ways}
    factors = (
        values.number(term.beside(2 * side).word)
        for term in terms
        for side in (-1, 1)
        if term.name == slot.name.lower() and term.beside(side).word == "*"
    )
    return bool(powers) and {10.0**n for n in powers} <= {each.point for each in factors if each}
