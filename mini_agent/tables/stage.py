"""The database that a query runs in. It can be set up again with a doubt read in another way."""

import sqlite3
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from mini_agent.tables import doubts, units, values
from mini_agent.tables.catalogue import literal, quote
from mini_agent.tables.doubts import RAW, UNIT, Doubt
from mini_agent.tables.sources import SIDE_TABLES, Slot, Source
from mini_agent.tables.views import Part

# No ways to read a cell, but ways to see if it matters: as an extreme value, as empty unless it
# has one unit, and in the last of its spellings.
HIGH, LOW, ONLY, LAST = "high", "low", "only", "last"
EXTREMES = {"date": ("'9999-12-31'", "'0001-01-01'"), "text": ("char(1114111) || rowid", "''")}


@dataclass
class Trial:
    way: str = ""
    doubts: set[tuple[Slot | None, int]] = field(default_factory=set)  # by id, with their column
    unit: str = ""  # for ONLY

    def has(self, slot: Slot | None, doubt: Doubt) -> bool:
        return (slot, id(doubt)) in self.doubts


class Stage:
    def __init__(
        self, db: sqlite3.Connection, sources: list[Source], spelt: dict[str, list[str]]
    ) -> None:
        self.db, self.sources = db, list(sources)
        self.built: dict[Source, list[str]] = {}
        db.create_function("_read", 3, _read)
        db.create_function("_unit", 1, _unit)
        db.create_function("_merged", 2, lambda label, place: spelt.get(label, [label])[place])
        db.execute("ATTACH ':memory:' AS source")
        if plain := [each for each in sources if _is_as_stored(each)]:
            self._in_place(max(plain, key=lambda each: len(each.view.parts[0].entry.file.database)))

    def _in_place(self, source: Source) -> None:
        """The largest table is not copied."""
        entry = source.view.parts[0].entry
        self.db.deserialize(entry.file.database)
        for (name,) in self.db.execute("SELECT name FROM main.sqlite_master").fetchall():
            if name != f"t{entry.index}":
                self.db.execute(f"DROP TABLE main.{name}")
        if source.name != f"t{entry.index}":
            self.db.execute(f"ALTER TABLE main.t{entry.index} RENAME TO {quote(source.name)}")
        self.sources.remove(source)

    def set_up(self, trial: Trial) -> None:
        for source in self.sources:
            if source.ending == "cells":
                self._copy_cells(source)
            else:
                self._fill(source, trial)

    def _copy_cells(self, source: Source) -> None:
        entry, target = source.view.parts[0].entry, f"main.{quote(source.name)}"
        self.db.deserialize(entry.file.database, name="source")
        cells = f"SELECT * FROM source.t{entry.index}__cells"
        self.db.execute(f"CREATE TABLE IF NOT EXISTS {target} AS {cells}")

    def _fill(self, source: Source, trial: Trial) -> None:
        view, target = source.view, f"main.{quote(source.name)}"
        side = f"__{source.ending}" if source.ending in SIDE_TABLES else ""
        types = [f"{quote(slot.name)} {_type(source, slot, trial)}" for slot in source.slots]
        steps = [f"CREATE TABLE {target} ({', '.join([*map(quote, view.labels), *types])})"]
        names = [*map(quote, view.labels or ["rowid"]), *(quote(s.name) for s in source.slots)]
        for part in view.parts:
            cells = [*map(literal, part.labels)] or ["rowid"]
            cells += [_value(part, slot, trial) for slot in source.slots]
            rows = f"source.t{part.entry.index}{side} AS own WHERE {_wanted(source, part, trial)}"
            steps.append(
                f"INSERT INTO {target} ({', '.join(names)}) SELECT {', '.join(cells)} FROM {rows}"
            )
        if self.built.get(source) == steps:
            return
        self.db.execute(f"DROP TABLE IF EXISTS {target}")
        self.db.execute(steps[0])
        for part, step in zip(view.parts, steps[1:], strict=True):
            self.db.deserialize(part.entry.file.database, name="source")
            self.db.execute(step)
        self.built[source] = steps


def _is_as_stored(source: Source) -> bool:
    if source.view.labels or source.ending:
        return False
    is_whole = not any(each.is_hidden for each in source.view.fields.values())
    return is_whole and not source.view.parts[0].doubts and not any(s.ways for s in source.slots)


def _among(doubt: Doubt) -> str:
    return f"rowid IN ({', '.join(map(str, doubt.rows))})" if doubt.rows else "1"


def _wanted(source: Source, part: Part, trial: Trial) -> str:
    unwanted = [
        f"NOT {_among(doubt)}"
        for doubt in part.doubts
        if "sure_rows" in doubt.ways
        and (trial.way if trial.has(None, doubt) else source.ending) == "sure_rows"
    ]
    return " AND ".join(unwanted) or "1"


def _way(slot: Slot, doubt: Doubt, trial: Trial) -> str:
    wanted = [trial.way] if trial.has(slot, doubt) else slot.ways
    return next((way for way in wanted if way in doubt.ways), doubt.ways[0])


def _type(source: Source, slot: Slot, trial: Trial) -> str:
    found = [doubt for _, doubt in source.doubts(slot)]
    if UNIT in slot.ways:
        return "TEXT"
    if not slot.is_read:
        is_unsure = slot.field.kind == "number" and not all(each.are_labels for each in found)
        return "" if is_unsure else slot.field.type
    is_counted = any(each.are_labels and _way(slot, each, trial) != "as_text" for each in found)
    return "REAL" if is_counted else slot.field.type


def _value(part: Part, slot: Slot, trial: Trial) -> str:
    found = [doubt for doubt in part.doubts if doubt.column == slot.key]
    ways = {_way(slot, doubt, trial): doubt for doubt in found} if slot.is_read else {}
    own = part.stand_ins[slot.key] if "renamed" in ways else part.fields.get(slot.key)
    value = cell = quote(own.name) if own else "NULL"
    if "renamed" in ways and own:
        ways |= {_way(slot, doubt, trial): doubt for doubt in own.doubts}
    unit = part.unit(slot.key)
    if UNIT in slot.ways:
        return f"coalesce(nullif(_unit({cell}), ''), {literal(unit.label())})"
    if slot.field.kind == "text" and own and own.kind == "number":
        value = f"_a_text({value})"
    if not slot.is_read:
        is_unlike = any("converted" in doubt.ways or doubt.units for doubt in found)
        if is_unlike and unit.label() and RAW not in slot.ways:
            said = f"_a_text({cell}) || {literal(f' {unit.label()}')}"
            return f"iif(typeof({cell}) = 'text', {cell}, {said})"
        return value
    value = _as_read(value, part, slot, ways)
    for doubt in (doubt for doubt in found if trial.has(slot, doubt)):
        if trial.way in (HIGH, LOW):
            far = f"(1e14 + {id(slot) % 997}e11 + rowid)"  # so that no two columns cancel out
            extreme = EXTREMES.get(
                slot.field.kind if not doubt.are_labels else "", (far, f"-{far}")
            )
            value = f"iif({_among(doubt)}, {extreme[trial.way == LOW]}, {value})"
        elif trial.way == LAST:
            value = f"_merged({value}, -1)"
        elif trial.way == ONLY:
            given = f"_unit({quote(doubt.units_in) if doubt.units_in else cell})"
            named = f"coalesce(nullif({given}, ''), {literal(unit.name)})"
            value = f"iif({named} = {literal(trial.unit)}, {value}, NULL)"
    return value


def _as_read(value: str, part: Part, slot: Slot, ways: dict[str, Doubt]) -> str:
    kind = slot.field.kind
    if "filled_down" in ways:
        above = f"rowid < own.rowid AND NOT {_among(ways['filled_down'])} ORDER BY rowid DESC"
        nearest = f"(SELECT {value} FROM source.t{part.entry.index} WHERE {above} LIMIT 1)"
        value = f"iif({_among(ways['filled_down'])}, {nearest}, {value})"
    if "merged" in ways:
        value = f"_merged({value}, 0)"
    if any(doubt.are_labels and way != "as_text" for way, doubt in ways.items()):
        kind = "number"
    if kind != "text" and ways:
        value = f"_read({value}, '{kind}', '{' '.join(ways)}')"
    if "known_only" in ways and ways["known_only"].rows:
        value = f"iif({_among(ways['known_only'])}, NULL, {value})"
    if "converted" in [*ways, *slot.ways]:
        # By way of its digits, or 0.5233 万 would be 5233.000000000001.
        value = (
            f"CAST(printf('%.15g', {value} * 1e{part.unit(slot.key).power}) AS REAL) + 0 * {value}"
        )
    return value


@lru_cache(maxsize=10_000)
def _read(cell: Any, kind: str, ways: str) -> Any:
    return doubts.read(cell, kind, ways.split())


@lru_cache(maxsize=10_000)
def _unit(cell: Any) -> str:
    if not isinstance(cell, str):
        return ""
    found = values.number(cell)
    return units.name_of(found.unit if found else cell if units.is_money(cell) else "")
