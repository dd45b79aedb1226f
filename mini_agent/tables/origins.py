"""Where a query's result came from, in words: the cells that it read, and those it left out."""

import sqlite3
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from mini_agent.readers.sheets import some
from mini_agent.tables import uses
from mini_agent.tables.catalogue import literal, quote
from mini_agent.tables.doubts import WAYS
from mini_agent.tables.sources import SIDE_TABLES, Slot, Source, table_name
from mini_agent.tables.terms import Term
from mini_agent.tables.views import Part

DONE = {"sum": "Added up", "total": "Added up", "avg": "Averaged", "count": "Counted"}
DONE |= {"min": "The least of", "max": "The greatest of", "median": "The median of"}
Run = Callable[[str], list[list[Any]]]


def of(sources: list[Source], sql: str, terms: list[Term], run: Run) -> dict[str, str]:
    """Lines for each file that the query reads."""
    found: dict[str, list[str]] = {}
    for source in sources:
        named = [s for s in source.slots if any(uses.occurrences(s.name.lower(), terms))]
        conditions = [
            _condition(t, sql) for t in terms if t.is_table and table_name(t) == source.name
        ]
        for part in source.view.parts:
            lines = found.setdefault(part.entry.path, [])
            lines += [_cells(part, named), *_work(named, terms)]
            if source.ending in SIDE_TABLES:
                lines.append(f"Only its {source.ending} were read.")
                continue
            for condition in dict.fromkeys(conditions):
                lines += _rows(source, part, named, condition, run)
            lines += _set_aside(source, part)
    return {path: "\n".join(lines) for path, lines in found.items()}


def _cells(part: Part, slots: list[Slot]) -> str:
    table = part.entry.table
    keys = {slot.key for slot in slots}
    fields = [each for key, each in part.fields.items() if key in keys] or table.fields[:1]
    first, last = table.span
    if not any(each.letter for each in fields):  # in a document
        return f"Table {table.sheet}, columns {some([each.name for each in fields])}"
    cells = some([f"{f.letter}{first}:{f.letter}{last} ({f.name})" for f in fields])
    return f"Sheet {table.sheet}, cells {cells}" if table.sheet else f"Cells {cells}"


def _work(slots: list[Slot], terms: list[Term]) -> Iterator[str]:
    done: dict[str, dict[str, None]] = {}
    for slot in slots:
        for term in uses.occurrences(slot.name.lower(), terms):
            verb = next((DONE[t.word] for t in term.ancestors() if t.word in DONE), "")
            if verb and term.clause == "select" or term.clause == "group":
                done.setdefault(verb or "Separately for each", {})[slot.field.name] = None
        chosen = (way for way in WAYS if f"__{way}" in slot.name)
        yield from (f"{slot.field.name} was read so: {WAYS[way]}." for way in chosen)
    yield from (f"{verb}: {some(list(names))}" for verb, names in done.items())


def _condition(table: Term, sql: str) -> tuple[str, str] | None:
    """The FROM and the WHERE around it. None in a join, where other tables choose its rows."""
    rest = table.siblings[table.place :]
    end = next((n for n, t in enumerate(rest) if t.clause not in ("from", "where")), len(rest))
    own = [t for t in rest[:end] if t.word not in (*uses.COMPOUND, "all", ";")]
    is_joined = any(t.is_table for t in own[1:]) or table.beside(-1).word != "from"
    if is_joined:
        return None
    name, where = ([t for t in own if t.clause == clause] for clause in ("from", "where"))
    return sql[table.start : name[-1].end], sql[where[0].end : where[-1].end] if where else ""


def _rows(
    source: Source, part: Part, slots: list[Slot], condition: tuple[str, str] | None, run: Run
) -> Iterator[str]:
    """The query's own condition is run again, to see which rows it lets through."""
    if not condition:
        yield "Its rows were paired with those of another table, which may leave some out."
    table, test = condition or (quote(source.name), "")
    labels = zip(source.view.labels, part.labels, strict=True)
    own = " AND ".join(f"{quote(name)} = {literal(value)}" for name, value in labels) or "1"
    counts = "".join(f", count({quote(slot.name)})" for slot in slots)
    try:
        [[used, *filled]] = run(
            f"SELECT count(*){counts} FROM {table} WHERE {own} AND ({test or 1})"
        )
        is_listed = test and not source.view.labels
        rest = run(f"SELECT rowid FROM {table} WHERE ({test}) IS NOT TRUE") if is_listed else []
    except sqlite3.Error:  # it speaks of another part of the query
        yield f"Only the rows where {_plainly(test)} count."
        return
    if test:
        yield f"{used:,} of its {part.entry.table.size:,} rows count: those where {_plainly(test)}."
    elif condition:
        yield f"{used:,} rows were read."
    if rest:
        yield f"Rows left out: {_spans([row for (row,) in rest])}"
    blank = [
        f"{s.field.name} × {used - n:,}" for s, n in zip(slots, filled, strict=True) if n < used
    ]
    if blank:
        yield f"Blank cells, which are not counted: {some(list(dict.fromkeys(blank)))}"


def _set_aside(source: Source, part: Part) -> Iterator[str]:
    if totals := part.entry.table.totals:
        yield f"Left out, as totals: row {_spans(totals)}"
    unsure = [row for doubt in part.doubts if "sure_rows" in doubt.ways for row in doubt.rows]
    if unsure and source.ending == "sure_rows":
        yield f"Rows left out, as they may be no records: {_spans(sorted(set(unsure)))}"


def _plainly(test: str) -> str:
    marks = {"<>": "≠", "!=": "≠", ">=": "≥", "<=": "≤", '"': "", "IS NULL": "is blank"}
    marks |= {"IS NOT NULL": "is not blank", " AND ": " and ", " OR ": " or "}
    for mark, word in marks.items():
        test = test.replace(mark, word)
    return " ".join(test.split())


def _spans(rows: list[int]) -> str:
    runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda p: p[1] - p[0])]
    return some([f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs], 12)
