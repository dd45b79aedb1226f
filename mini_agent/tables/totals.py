"""Rows that add up other rows, and would be counted twice by SUM."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

from mini_agent.tables.values import number

CARRIED = r"(?:balance |total )?(?:(?:brought|carried) (?:forward|over)|[bc]/f)"
CARRIED += "|page total|承[前上]页|过次页|übertrag"
CERTAIN = re.compile(  # nobody's name
    rf"((本[日月期年页])?総?[合总小總総累]\s*[计計]|(grand |sub-? ?)totals?|{CARRIED})\s*[:：]?",
    re.I,
)
SUMS = "sum|(?:zwischen|gesamt)?summe|gesamt|insgesamt|totale|(?:eind|sub)?totaal"
SUMS += "|somme|suma|razem|итого"
PLAIN = re.compile(rf"((grand |sub-? ?)?totals?|{SUMS}|汇总|总和|共计|总额)\s*[:：]?", re.I)
TOTAL = re.compile(
    rf"\b(?:sub)?totals?\b|^(?:{SUMS})\b|[合总小總累共]\s*[计計]|汇总|总和|总额", re.I
)
MEAN = re.compile(r"(average|avg\.?|mean|平均[值数分]?|均值|durchschnitt|moyenne)\s*[:：]?", re.I)
DERIVED = re.compile(
    rf"{MEAN.pattern}$|(median|m(in|ax)(imum)?|count|最[大小高低][值分]?|ebit(da)?)$"
    r"|((opening|closing|beginning|ending|starting|previous) )?balance( due| as (of|at) .*)?$"
    r"|(\w+ )?(solde|saldo|kontostand)\b|(anfangs|end)(bestand|saldo)|前?[期月]?繰越|残高$"
    r"|(net|gross|operating) (profit|income|loss|margin|sales|revenue|result|cash)\b"
    r"|(of which|thereof|davon|dont)\b|其中"
    r"|净利润|毛利|营业利润|利润总额|(期初|期末|上期|上月)?(余额|结余|结转)$",
    re.I,
)
HINT = re.compile(rf"{TOTAL.pattern}|^all\b|^(?:{DERIVED.pattern})|{CARRIED}", re.I)
STEMS = """tota all sum som gesamt razem итого av mean moy schnitt median min max count ebit net
    balance gross operating of davon dont forward over /f trag 计 計 总 均 最 利 余 转 页 其中
    sold sald stand 繰 残"""
GRAND = re.compile(rf"((grand )?totals?|总\s*计|{MEAN.pattern})\s*[:：]?", re.I)
FOOT = 8  # rows
Amounts = Sequence[Sequence[Any]]  # column by column


@dataclass
class Found:
    totals: dict[int, str] = field(default_factory=dict)  # by place among the rows, with labels
    doubtful: list[int] = field(default_factory=list)


def find(labels: dict[int, str], amounts: Amounts, details: Callable[[int], int]) -> Found:
    """A row is a total only on good evidence, since Total is also a supplier. `details` counts a
    row's cells that are no amounts: a record has a date or a code, which a total lacks."""
    found, count = Found(), len(amounts[0]) if amounts else max(labels, default=-1) + 1
    usual = median_low(map(details, range(min(count, 50)))) if count else 0
    # Running sums of each column: since the last total, and since the top.
    section, whole = [0.0] * len(amounts), [0.0] * len(amounts)
    done = start = 0
    for place in sorted({*labels, *range(max(count - FOOT, 0), count)}):
        for index, cells in enumerate(amounts):
            more = math.fsum(filter(None, cells[done:place]))
            section[index] += more
            whole[index] += more
        done, label, size = place, labels.get(place, ""), place - start
        own, is_named = [cells[place] for cells in amounts], bool(TOTAL.search(label))
        slack = size if is_named else 0  # rounded figures miss their total a little
        adds_up = _equal(own, section, slack) and (size > 1 or is_named)
        adds_up = adds_up or _equal(own, whole, slack) and place > 1
        if MEAN.fullmatch(label):
            adds_up = _equal(own, [total / max(place - len(found.totals), 1) for total in whole], 1)
        elif is_named and place == 0:
            adds_up = _equal(own, [math.fsum(filter(None, cells[1:])) for cells in amounts])
        is_thin, is_last = details(place) < min(usual, 2), place == count - 1
        is_bare = PLAIN.fullmatch(label) and (is_thin or not any(own))
        is_no_chance = is_last and size > 4 and any(digits(value) > 3 for value in own if value)
        if CERTAIN.fullmatch(label) or is_bare or adds_up and (place in labels or is_no_chance):
            found.totals[place] = label
            if place not in labels and not is_thin:
                found.doubtful.append(0)  # it is like a closing balance, which has an opening one
            section, done, start = [0.0] * len(amounts), place + 1, place + 1
        elif any(own):
            is_record = details(place) > 1
            is_below = _is_below_total(found, count, is_thin)
            if (
                DERIVED.match(label)
                or is_last and (adds_up and size > 2 or is_thin and not details(place))
                or not is_record and (is_below or _may_be_total(place, labels, amounts, is_thin))
            ):  # fmt: skip
                found.doubtful.append(place)
    return found


def is_own_total(label: str) -> bool:
    """One for the year to date also holds rows that the file lacks."""
    return bool(TOTAL.search(label)) and not re.search(r"(?i)累|ytd|to.date|cumul", label)


def is_borne_out(place: int, amounts: Amounts, kept: list[int]) -> bool:
    """Whether the total at `place` is the sum of the `kept` rows, or of the last few above it."""
    own, above = [cells[place] for cells in amounts], [row for row in kept if row < place]
    sums = [0.0] * len(amounts)
    for count, row in enumerate(above[::-1] or kept, 1):
        sums = [total + (cells[row] or 0) for total, cells in zip(sums, amounts, strict=True)]
        if _equal(own, sums, count):
            return True
    return not any(own)


def digits(value: float) -> int:
    return len(f"{abs(value):.15g}".replace(".", "").strip("0"))


def _is_below_total(found: Found, count: int, is_thin: bool) -> bool:
    """Such as Tax, Budget or Remaining. Under a subtotal, the next group may simply go on."""
    above = list(found.totals.items())[-1:]
    return any(
        0 < at >= count - FOOT and (is_thin or GRAND.fullmatch(label)) for at, label in above
    )


def _may_be_total(place: int, labels: dict[int, str], amounts: Amounts, is_thin: bool) -> bool:
    """One "Total Energies" among names is a name, unless it stands and counts as a total would."""
    if not TOTAL.search(label := labels.get(place, "")):
        return False
    if is_thin or PLAIN.fullmatch(label) or sum(bool(TOTAL.search(t)) for t in labels.values()) > 1:
        return True
    is_largest = any(cells[place] == max(filter(None, cells), default=0) for cells in amounts)
    return is_largest and place in (0, len(amounts[0]) - 1)


def labels_in(columns: Sequence[Sequence[Any]]) -> dict[int, str]:
    """The rows with a cell that speaks of a total, and those with no label at all."""
    found: dict[int, str] = {}
    worded = [cells for cells in columns if has_words(cells)]
    if worded and "" in worded[0]:
        found = {place: "" for place, row in enumerate(zip(*worded, strict=True)) if not any(row)}
    for cells in columns:
        texts = [cell for cell in set(cells) if type(cell) is str]
        together = "\n".join(texts).lower()
        if any(
            stem in together for stem in STEMS.split()
        ):  # far quicker than HINT, and mostly enough
            labels = {text for text in texts if len(text) < 60 and HINT.search(text.strip())}
            hints = {place: cell.strip() for place, cell in enumerate(cells) if cell in labels}
            # Where nearly every row speaks of a total, that is what the column is about.
            found |= hints if len(hints) < max(3, 0.7 * len(cells)) else {}
    return found


def has_words(cells: Sequence[Any]) -> bool:
    return any(type(cell) is str and cell.strip() and not number(cell) for cell in cells[:20])


def _equal(own: list[float | None], sums: list[float], rounded: int = 0) -> bool:
    """Half is enough: a totals row also holds averages and rates. `rounded` figures may each be
    out by half of their last digit, as long as that is little beside the total."""
    verdicts = []
    for value, total in zip(own, sums, strict=True):
        if value:
            step = 10.0 ** -len(f"{value:.15g}".partition(".")[2])
            slack = min(step * (rounded + 1) / 2, abs(value) / 100) if rounded else 0
            verdicts.append(math.isclose(value, total, abs_tol=max(slack, 0.011)))
    return bool(verdicts) and sum(verdicts) * 2 >= len(verdicts)
