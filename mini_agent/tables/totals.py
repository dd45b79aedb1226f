"""Rows that add up other rows, and would be counted twice by SUM."""

import math
import re
from collections.abc import Sequence
from typing import Any

from mini_agent.readers.sheets import some
from mini_agent.tables.values import number

CERTAIN = re.compile(r"(本[日月期年])?([合总小總累]\s*[计計])\s*[:：]?")  # nobody's name
PLAIN = re.compile(r"((grand |sub-? ?)?totals?|sum|summe|gesamt|汇总|总和)\s*[:：]?", re.IGNORECASE)
TOTAL = r"\b(?:sub)?total|^all\b|^sum(?:me)?\b|^gesamt|[合总小總累]\s*[计計]|汇总|总和"
DERIVED = r"^(?:average|mean|balance|(?:net|gross) (?:profit|income))\b|^(?:平均|净利润|毛利|余额)"
HINT = re.compile(f"{TOTAL}|{DERIVED}", re.IGNORECASE)


def find_totals(
    columns: Sequence[Sequence[Any]], amounts: list[list[Any]], rows: list[int], notes: list[str]
) -> dict[int, str]:
    """Name a row only on good evidence, since "Total Energies" is a customer. Note the doubts."""
    labels = _labels(columns)
    totals, doubtful = {}, []
    # Running sums of each column: since the last total, and since the top.
    section, whole = [0.0] * len(amounts), [0.0] * len(amounts)
    done = start = 0
    for place in sorted(labels.keys() | {len(rows) - 1} if rows else []):
        for index, cells in enumerate(amounts):
            more = math.fsum(filter(None, cells[done:place]))
            section[index] += more
            whole[index] += more
        done, label = place, labels.get(place, "")
        own = [cells[place] for cells in amounts]
        adds_up = _equal(own, section) and place - start > 1 or _equal(own, whole) and place > 1
        if PLAIN.fullmatch(label):
            is_total = _equal(own, section) or adds_up or 0 < place == len(rows) - 1
        else:
            is_total = bool(CERTAIN.fullmatch(label)) or adds_up and place in labels
        if is_total:
            totals[rows[place]] = label
            if any(own) and not (_equal(own, section) or _equal(own, whole)):
                notes.append(f"Row {rows[place]} {label!r} is not the sum of the rows above it.")
            section, done, start = [0.0] * len(amounts), place + 1, place + 1
        elif label or adds_up:
            doubtful.append(f"row {rows[place]} {label}".strip())
    if doubtful:
        advice = "They are still in the table; if so, leave them out by rowid"
        notes.append(f"These may be totals or results of other rows: {some(doubtful)}. {advice}.")
    return totals


def _labels(columns: Sequence[Sequence[Any]]) -> dict[int, str]:
    """The rows with a cell that speaks of a total, and those with no label at all."""
    found: dict[int, str] = {}
    worded = [cells for cells in columns if _has_words(cells)]
    if worded and "" in worded[0]:
        found = {place: "" for place, row in enumerate(zip(*worded, strict=True)) if not any(row)}
    for cells in columns:
        texts = [cell for cell in set(cells) if type(cell) is str and not cell.isdigit()]
        if labels := {text for text in filter(HINT.search, texts) if len(text) < 40}:
            found |= {place: cell.strip() for place, cell in enumerate(cells) if cell in labels}
    return found


def _has_words(cells: Sequence[Any]) -> bool:
    return any(type(cell) is str and cell.strip() and not number(cell) for cell in cells[:20])


def _equal(own: list[float | None], sums: list[float]) -> bool:
    """Half is enough: a totals row also holds averages and rates."""
    pairs = zip(own, sums, strict=True)
    verdicts = [math.isclose(value, total, abs_tol=0.011) for value, total in pairs if value]
    return bool(verdicts) and sum(verdicts) * 2 >= len(verdicts)
