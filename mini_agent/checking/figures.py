"""Find the figures in a text, and tell whether a source's numbers account for them."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mini_agent.tables import headers, values
from mini_agent.writers.table import YEARS

MAX_COUNT = 12  # "3 files" and "6 months" are counted by eye, and no source says them
MAX_MATCHES, VAGUE = 5, 0.05
UNITS = {"%": 0.01, "percent": 0.01, "per cent": 0.01, "个百分点": 0.01, "‰": 0.001}
UNITS |= {"k": 1e3, "thousand": 1e3, "千": 1e3, "万": 1e4, "萬": 1e4, "千万": 1e7}
UNITS |= {"m": 1e6, "mn": 1e6, "million": 1e6, "百万": 1e6, "亿": 1e8, "億": 1e8}
UNITS |= {"b": 1e9, "bn": 1e9, "billion": 1e9, "trillion": 1e12, "万亿": 1e12}
UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
MONEY = "[$¥€£₹₩]|USD|EUR|GBP|CNY|RMB|JPY|CHF"
MONTH = rf"\b(?:{'|'.join(values.MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
ENDS = rf"(?!\d|[.,]\d| ?(?:{UNIT})(?![a-z])|元)"  # "May 15" is a date, and "May 15%" is not
NOT_FIGURES = [
    r"https?://[!-~]+|(?<![\w./-])[\w./-]+(?:@[\w.-]+|\.[a-z]{2,4}\b)",  # addresses, file names
    r"\b(?:19|20)\d\d[-/](?:\d\d?|20\d\d)(?:[-/]\d\d?)?" + ENDS,
    r"\b\d\d?[-/]\d\d?[-/]\d{2,4}\b|\b\d+(?:\.\d+){2,}|\b\d\d?:\d\d(?::\d\d)?",
    rf"{MONTH}\.? \d\d?(?:[-–]\d\d?)?{ENDS}|(?<![\d.,])[0-3]?\d {MONTH}",
    r"(?<![\d.,])\d\d?[月日]|\d+号|第 ?[\d、至-]+|(?:号|编码|电话):? ?\d+",
    r"(?:\b(?:pages?|pp?\.|slides?|rows?|lines?|section|chapter|table|figure|step|week|version"
    rf"|id:?|no\.|invoice|order|room|iso|top)|#) ?\d+(?:(?:[-–]| to | and )\d+)*{ENDS}",
    r"^[ >*-]*\(?\d{1,3}(?:[.)](?!\d)|、)|^#+ \d\d?(?:\.\d\d?)+ (?!" + UNIT + ")",  # list numbers
    rf"\b(?!{MONEY})[a-z]+[-_]?\d[\w-]*(?:\.\d+)?|\b\d+(?:st|nd|rd|th)\b",  # Q1, INV-2041, 21st
    rf"(?<![\d.,$¥€£])(?:0\d+|1[3-9]\d{{9}}|\d{{16,}}|\d{{3}}-\d{{3,4}}-\d{{4}})\b{ENDS}",  # codes
]
NOT_FIGURE = re.compile("|".join(NOT_FIGURES), re.IGNORECASE | re.ASCII)
FIGURE = re.compile(
    r"(?P<hedge>(?:about|around|roughly|approximately|nearly|almost|~|约|近) ?)?"
    rf"(?P<money>(?:{MONEY}) ?)?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30})(?:\.\d{1,30})?)(?P<power>e[-+]\d\d)?"
    rf"(?=(?:[-–~至][\d.,]+)?(?P<unit> ?(?:{UNIT})(?![a-z克米瓦]))?(?P<yuan> ?[美欧]?元)?)",
    re.IGNORECASE,
)
# A unit that a heading gives to a whole table: "单位：万元", "in thousands", "($m)".
HEADING_UNIT = re.compile(
    r"(?:[(:]|\bin) ?(?:(?:[$€£]|USD|EUR|RMB|人民币) ?)?"
    r"(thousand|million|billion|百万|[千万亿]|(?:k|m|bn)(?=\)))",
    re.IGNORECASE,
)
AMOUNT = re.compile(
    r"(?:\b(?:is|was|came to|stood at|reached|about|totals?):? |[为到计约])$", re.IGNORECASE
)
# Where these occur, a plain 12 may mean 12%. Elsewhere it is twelve of something.
PERCENTS = re.compile(r"%|per ?cent|pct|rate|share|growth|margin|[率比]", re.IGNORECASE)
PLAIN = re.compile(r"-?\d{1,15}(\.\d+)?")


class Figure(NamedTuple):
    text: str
    readings: tuple[tuple[float, float], ...]  # the ranges of values that would be written so
    where: str = ""


def find(text: str, where: str = "") -> list[Figure]:
    """The figures that a text claims. Signs are dropped, since "fell 3%" is how -3% is said."""
    text = unicodedata.normalize("NFKC", text.replace("，", "， "))
    scales, found = _heading_scales(text), []
    for piece in _pieces(text, skip_ids=True):
        for match in FIGURE.finditer(_without_labels(piece)):
            if not _is_count_or_year(match):
                found.append(_figure(match, scales, where))
    return found


def numbers(text: str) -> set[float]:
    """Every value that a source states. Here 5 and 2050 count, since "$5" may come from them."""
    text = unicodedata.normalize("NFKC", text.replace("，", "， "))
    found: set[float] = set()
    for piece in _pieces(text, skip_ids=False):
        if PLAIN.fullmatch(piece):  # most cells of a large sheet
            found.add(abs(float(piece)))
        elif cell := values.number(piece):
            reading = cell.comma if cell.point is None else cell.point
            found.add(abs(reading or 0))
        else:
            found |= {_value(m) * _scale(m) for m in FIGURE.finditer(_without_labels(piece))}
    scales = _heading_scales(text) | ({0.01} if PERCENTS.search(text) else set())
    return found | {value * scale for scale in scales for value in found}


def untraced(figures: Iterable[Figure], known: Iterable[float]) -> list[Figure]:
    ordered = sorted(known)

    def is_known(low: float, high: float) -> bool:
        matches = bisect_right(ordered, high) - bisect_left(ordered, low)
        # "4k" fits many cells of a large sheet, so it has not been traced to any of them.
        is_vague = matches > MAX_MATCHES and high - low > VAGUE * high
        return matches > 0 and not is_vague

    return [each for each in figures if not any(is_known(*span) for span in each.readings)]


def _pieces(text: str, skip_ids: bool) -> Iterator[str]:
    """Lines, and the cells of tables, without the row numbers that frame a sheet."""
    first, ids = 0, set[int]()
    for line in text.splitlines():
        if not line.startswith("|"):
            first, ids = 0, set()
            yield line
            continue
        cells = [cell.strip() for cell in line[1:].split("|")]
        first = 1 if re.match(r"\| row \| [A-Z]+ \|", line) else first
        for column, cell in enumerate(cells[first:]):
            if skip_ids and not cell[-1:].isdigit() and _is_label(cell):
                ids.add(column)
            if cell and not (column in ids and cell.isdigit()):
                is_claim = skip_ids and column and re.fullmatch(r"\d\d?", cell)  # | North | 7 |
                yield f"is {cell}" if is_claim else cell


def _without_labels(piece: str) -> str:
    return piece if PLAIN.fullmatch(piece) and piece[0] != "0" else NOT_FIGURE.sub(" ; ", piece)


def _heading_scales(text: str) -> set[float]:
    return {UNITS[unit.lower()] for unit in HEADING_UNIT.findall(text)}


def _is_count_or_year(match: re.Match[str]) -> bool:
    if any(match.group("money", "unit", "yuan", "power")) or not match["digits"].isdigit():
        return False
    before, after = match.string[: match.start("digits")], match.string[match.end() :].lstrip()
    is_amount = AMOUNT.search(before[-12:]) and not after[:1].isalpha()  # "The total is 7."
    return int(match["digits"]) <= MAX_COUNT and not is_amount or int(match["digits"]) in YEARS


def _value(match: re.Match[str]) -> float:
    return float(match["digits"].replace(",", "") + (match["power"] or ""))


def _scale(match: re.Match[str]) -> float:
    unit = match["unit"] or ""
    is_metres = unit in (" m", " b", " B") and not match["money"]
    return 1 if is_metres else UNITS.get(unit.strip().lower(), 1)


def _figure(match: re.Match[str], heading_scales: set[float], where: str) -> Figure:
    whole, _, decimals = match["digits"].replace(",", "").partition(".")
    # Zeros at the end may be rounding, but only "about 2,000" may stand for 1,850.
    zeros = min(len(whole) - len(whole.rstrip("0")), len(whole) - (1 if match["hedge"] else 3))
    step = 10.0 ** (-len(decimals) or max(zeros, 0)) * float("1" + (match["power"] or ""))
    value, scale = _value(match), _scale(match)
    slack = step / 2 + value * 1e-12
    scales = {scale} if scale != 1 else {1, *heading_scales}
    readings = tuple(((value - slack) * each, (value + slack) * each) for each in sorted(scales))
    text = "".join(filter(None, match.group("money", "digits", "power", "unit")))
    return Figure(text, readings, where)


def _is_label(header: str) -> bool:
    return bool(headers.SURE_ID.search(header) or headers.ORDINAL.search(header))
