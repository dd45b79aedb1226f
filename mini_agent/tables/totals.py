"""Rows that add up other rows, and would be counted twice by SUM."""

import math
import re
from collections.abc import Sequence
from typing import Any

from mini_agent.readers.sheets import some

WORDS = r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt|[合总小總]\s*[计計]|汇总|总和"
EXACTLY = re.compile(rf"(?:{WORDS})\s*[:：]?", re.IGNORECASE)
HINT = re.compile(r"\b(?:sub)?total|^all\b|^sum(me)?\b|^gesamt|[合总小總]\s*[计計]|汇总|总和", re.I)


def find_totals(
    columns: Sequence[Sequence[Any]], amounts: list[list[Any]], rows: list[int], notes: list[str]
) -> set[int]:
    """Name a row only on good evidence, since "Total Energies" is a customer. Note the doubts."""
    labels = _labels(columns)
    totals: set[int] = set()
    doubtful = []
    # Running sums of each column: since the last total, and since the top.
    section, whole = [0.0] * len(amounts), [0.0] * len(amounts)
    done = 0
    for place in sorted(labels.keys() | {len(rows) - 1} if rows else []):
        for index, cells in enumerate(amounts):
            more = math.fsum(filter(None, cells[done:place]))
            section[index] += more
            whole[index] += more
        done, label = place, labels.get(place, "")
        own = [cells[place] for cells in amounts]
        adds_up = _equal(own, section) or _equal(own, whole)
        is_plain = bool(EXACTLY.fullmatch(label)) and place > 0
        if adds_up and label and (is_plain or place > 1) or is_plain and place == len(rows) - 1:
            totals.add(rows[place])
            section, done = [0.0] * len(amounts), place + 1
            if not adds_up and any(own):
                notes.append(f"Row {rows[place]} {label!r} is not the sum of the rows above it.")
        elif label or adds_up and place > 1:
            doubtful.append(f"row {rows[place]} {label!r}" if label else f"row {rows[place]}")
    if doubtful:
        advice = "They are still in the table; if they are totals, leave them out by rowid"
        notes.append(f"These may be totals: {some(doubtful)}. {advice}.")
    return totals


def _labels(columns: Sequence[Sequence[Any]]) -> dict[int, str]:
    """The places of the rows with a cell that speaks of a total."""
    found: dict[int, str] = {}
    for cells in columns:
        texts = [cell for cell in set(cells) if type(cell) is str and not cell.isdigit()]
        if labels := {text for text in filter(HINT.search, texts) if len(text) < 40}:
            found |= {place: cell.strip() for place, cell in enumerate(cells) if cell in labels}
    return found


def _equal(own: list[float | None], sums: list[float]) -> bool:
    """Half is enough: a totals row also holds averages and rates."""
    pairs = zip(own, sums, strict=True)
    verdicts = [math.isclose(value, total, abs_tol=0.011) for value, total in pairs if value]
    return bool(verdicts) and sum(verdicts) * 2 >= len(verdicts)
