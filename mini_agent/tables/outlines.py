"""Rows that hold the sum of a group, though no label says so: North over its shops."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from mini_agent.tables.rows import is_word
from mini_agent.tables.totals import digits

MAX_ROWS = 20_000
ODDS = 1_000  # to one, against such a sum anywhere in a table


def parents(
    amounts: Sequence[Sequence[Any]], labels: Sequence[str], places: list[int]
) -> list[int]:
    """Among the rows at `places`. One such sum can be chance, so it takes more: nearly all rows
    fall into groups, the labels of a group are indented or numbered under their parent's, or the
    sum has too many digits for chance."""
    if not amounts or len(places) > MAX_ROWS:
        return []
    found: set[int] = set()
    for order in (places[::-1], places):  # a parent stands above its group, or below it
        by_column = [_groups(cells, order) for cells in amounts]
        for cells, groups in zip(amounts, by_column, strict=True):
            agreed = {p: g for p, g in groups.items() if _most_agree(p, g, by_column, amounts)}
            found |= {p for p, group in agreed.items() if _is_nested(labels, p, group)}
            rare = (p for p in agreed if 10 ** digits(cells[p]) > ODDS * len(places))
            found |= {p for p in rare if is_word(labels[p])}
            covered = {*agreed, *(row for group in agreed.values() for row in group)}
            has_enough = len(agreed) > 1 or len(covered) == len(places) > 3
            if has_enough and len(covered) >= 0.7 * len(places):
                found |= agreed.keys()
    if not found:
        return []
    for row, below in pairwise(places):  # in an outline, a parent may have only one child
        if all(cells[row] == cells[below] for cells in amounts) and _is_nested(
            labels, row, [below]
        ):
            found.add(row)
    for end in (places[0], places[-1]):  # and the whole may have a total
        for cells in amounts:
            rest = sum(cells[row] or 0 for row in places if row != end and row not in found)
            if cells[end] and abs(cells[end] - rest) < 0.011:
                found.add(end)
    return sorted(found)


def _groups(cells: Sequence[Any], order: list[int]) -> dict[int, list[int]]:
    """Each row that equals the sum of two or more of those before it, which it then stands for."""
    groups, waiting, sums = {}, list[int](), [0.0]
    depths = {0.0: 0}  # how many rows were waiting when their sum was this
    for place in order:
        if not (value := cells[place]):
            continue
        depth = depths.get(start := round(sums[-1] - value, 2), len(waiting))
        if len(waiting) - depth > 1 and sums[depth] == start:
            groups[place] = waiting[depth:]
            del waiting[depth:], sums[depth + 1 :]
        waiting.append(place)
        sums.append(round(sums[-1] + value, 2))
        depths[sums[-1]] = len(waiting)
    return groups


def _most_agree(
    place: int,
    group: list[int],
    by_column: list[dict[int, list[int]]],
    amounts: Sequence[Sequence[Any]],
) -> bool:
    filled = sum(bool(cells[place]) for cells in amounts)
    return sum(groups.get(place, [-1])[0] == group[0] for groups in by_column) * 2 >= filled


def _is_nested(labels: Sequence[str], parent: int, group: list[int]) -> bool:
    def indent(label: str) -> int:
        return len(label) - len(label.lstrip(" \t\xa0\u3000-•·"))

    name = labels[parent]
    return bool(name) and all(
        indent(labels[row]) > indent(name) or labels[row].startswith(name) and labels[row] != name
        for row in group
    )
