"""A table as a query sees it: one of a file's, or all_files, which joins them by column name."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from mini_agent.readers.sheets import some
from mini_agent.tables import headers, units
from mini_agent.tables.catalogue import Entry, quote
from mini_agent.tables.doubts import ROW_WAYS, Doubt
from mini_agent.tables.stored import Field, Loaded

UNION = "all_files"
SUMMARY = re.compile(r"(?i)summary|\btotals?\b|overview|consolidated|\bytd\b|汇总|合计|总表|总计")


@dataclass(eq=False)
class Part:
    """One stored table in a view, with its own doubts and those that come of its company."""

    entry: Entry
    doubts: list[Doubt]
    labels: list[str] = field(default_factory=list)  # for the columns that say where a row is from
    stand_ins: dict[str, Field] = field(default_factory=dict)  # for the columns that it lacks

    @classmethod
    def of(cls, entry: Entry) -> "Part":
        fields = entry.table.by_key.items()
        own = [replace(doubt, column=name) for name, each in fields for doubt in each.doubts]
        return cls(entry, entry.table.doubts + own)

    @property
    def fields(self) -> dict[str, Field]:
        return self.entry.table.by_key

    def unit(self, name: str) -> units.Unit:
        column = self.fields.get(name) or self.stand_ins.get(name)
        return column.unit if column else units.Unit()


@dataclass(eq=False)
class View:
    name: str
    parts: list[Part]
    fields: dict[str, Field]  # by key
    labels: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)  # of the whole


def single(entry: Entry, tables: list[Entry]) -> View:
    view = View(entry.names[0], [Part.of(entry)], entry.table.by_key)
    sheet = [
        each for each in tables if each.path == entry.path and each.table.sheet == entry.table.sheet
    ]
    twins = [each for each in sheet if each.table.by_key.keys() == view.fields.keys()]
    if len(twins) > 1 and entry is twins[0]:
        names = [each.names[0] for each in twins[1:]]
        cause = f"has the same header again further down, as {some(list(map(quote, names)))}"
        cause += f". If they are one table, query {UNION}"
        view.parts[0].doubts.append(Doubt(cause, ["all_rows"], is_firm=True, unless=names))
    return view


def union(files: dict[str, Loaded], tables: list[Entry]) -> View:
    """Each file's tables that are like those of most files. A file with none stops the query."""
    shapes: dict[frozenset[str], list[Entry]] = {}
    for entry in tables:
        shapes.setdefault(frozenset(entry.table.by_key), []).append(entry)
    lead = max(shapes, key=lambda shape: _weight(shape, shapes[shape]), default=frozenset())
    by_path: dict[str, list[Entry]] = {path: [] for path in files}
    for entry in tables:
        by_path[entry.path].append(entry)
    found = {path: _parts(own, lead) for path, own in by_path.items()}
    view = View(UNION, [part for parts in found.values() for part in parts], {})
    if strangers := [path for path, parts in found.items() if not parts]:
        cause = f"lacks {some(strangers)}, where no table has its columns. If that is right, add"
        cause += f' "!{strangers[0]}" to paths'
        view.doubts.append(Doubt(cause, ["all_rows"], is_firm=True))
    for part in sorted(view.parts, key=lambda part: part.fields.keys() != lead):
        view.fields |= {name: each for name, each in part.fields.items() if name not in view.fields}
    wanted = ["file", "sheet"] if any(parts[1:] for parts in found.values()) else ["file"]
    view.labels = [f"_{name}" if name in view.fields else name for name in wanted]
    for part in view.parts:
        part.labels = [part.entry.path, part.entry.table.suffix[1:] or "1"][: len(wanted)]
    _doubt_overlap(view)
    for name in view.fields:
        _join(view, name)
    for name in view.fields:
        _doubt_lack(view, name)
    for name in view.fields:
        doubt_units([(part, name) for part in view.parts])
    return view


def _weight(shape: frozenset[str], group: list[Entry]) -> tuple[int, bool, int]:
    return len({each.path for each in group}), len(shape) > 1, sum(e.table.size for e in group)


def _parts(own: list[Entry], lead: frozenset[str]) -> list[Part]:
    shared = {entry: len(lead & entry.table.by_key.keys()) for entry in own}
    alike = [entry for entry in own if shared[entry] * 2 >= len(lead)]
    parts = list(map(Part.of, alike))
    for part in parts:
        if part.entry.table.is_hidden:
            part.doubts.append(Doubt("is a hidden sheet", [*ROW_WAYS][::-1], is_firm=True))
        elif shared[part.entry] < max(shared[each] for each in alike):
            cause = "has other columns than the file's main table, and may not belong with it"
            part.doubts.append(Doubt(cause, [*ROW_WAYS]))
        elif len(parts) > 1 and SUMMARY.search(part.entry.table.sheet):
            part.doubts.append(Doubt("may sum up the other sheets", [*ROW_WAYS]))
    return parts


def _doubt_overlap(view: View) -> None:
    seen: dict[str, Entry] = {}
    for part in view.parts:
        records = part.entry.table.records
        if again := [digest for digest in records if digest in seen]:
            rows = [records[digest] for digest in again]
            cause = f"has rows that {seen[again[0]].place} has too: row {some([*map(str, rows)])}"
            part.doubts.append(Doubt(cause, [*ROW_WAYS], rows=rows))
        seen |= dict.fromkeys(records, part.entry)


def _join(view: View, name: str) -> None:
    """One type for a column that several files have."""
    having = {part: part.fields[name] for part in view.parts if name in part.fields}
    filled = [each for each in having.values() if each.kind] or list(having.values())
    kinds = Counter(each.kind for each in filled)
    kind = "date" if "date" in kinds else "number" if "number" in kinds else filled[0].kind
    if len(kinds) > 1 and (headers.ID.search(filled[0].name) or kinds["text"] > len(filled) / 2):
        kind = "text"
    types = {each.type for each in filled if each.kind == kind}
    type = types.pop() if len(types) == 1 else "REAL" if kind == "number" else "TEXT"
    view.fields[name] = replace(view.fields[name], kind=kind, type=type)
    for part, each in having.items():
        if kind != "text" and each.kind not in (kind, ""):
            cause = f"holds {each.kind}, where other files have a {kind}"
            part.doubts.append(Doubt(cause, ["known_only"], name, is_unknown=True))


def _doubt_lack(view: View, name: str) -> None:
    others = {key for part in view.parts if name in part.fields for key in part.fields}
    kind = view.fields[name].kind
    for part in (part for part in view.parts if name not in part.fields):
        spare = [
            each for key, each in part.fields.items() if key not in others and each.kind == kind
        ]
        names = [each.name for each in spare]
        cause = (
            f"is missing; the file has {some(list(map(quote, names)))}" if names else "is missing"
        )
        doubt = Doubt(cause, ["known_only"], name, is_unknown=True, unless=names)
        doubt.is_local = kind == "number" and bool(spare)
        if len(spare) == 1:
            doubt.ways.insert(0, "renamed")
            part.stand_ins[name] = spare[0]
        part.doubts.append(doubt)


def doubt_units(columns: list[tuple[Part, str]], is_stacked: bool = True) -> None:
    """For columns that are reckoned together. One that gives no unit is taken to be in ones, of
    whatever the others are in."""
    fields = {(p, name): p.fields.get(name) or p.stand_ins.get(name) for p, name in columns}
    found = {place: each.unit for place, each in fields.items() if each and each.kind == "number"}
    names = sorted({unit.name for unit in found.values()} - {""})
    is_scaled = len({unit.power for unit in found.values()}) > 1
    for (part, name), unit in found.items():
        cause = f"is in {unit.label()}, unlike other files" if unit.said else "gives no unit"
        if is_scaled and unit.power:
            part.doubts.append(Doubt(cause, ["converted", "as_printed"], name, is_local=True))
        if len(names) > 1 and is_stacked:
            part.doubts.append(Doubt(cause, ["any_unit"], name, units=[*names, ""]))


def described(view: View) -> list[str]:
    if len(view.parts) < 2:
        return []
    added = " and ".join(map(quote, view.labels))
    columns = ", ".join(quote(each.name) for each in view.fields.values())
    lines = [
        f"Table {quote(UNION)}: {len(view.parts)} tables as one, with {added} added: {columns}"
    ]
    return lines + [f"  It {doubt.cause}." for doubt in view.doubts]
