"""Find the figures in a text, each with its value, kind, currency and direction."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from mini_agent.checking import meanings, numerals, passages
from mini_agent.checking.meanings import CURRENCY, FRACTIONS, MONTH
from mini_agent.checking.passages import Passage
from mini_agent.tables import values
from mini_agent.writers.table import YEARS

MAX_COUNT = 12  # "3 files" and "the last 6 months" are counted by eye, and no source says them
MAX_MATCHES, VAGUE = 5, 0.05
UNITS = numerals.SCALES | FRACTIONS | meanings.PARTS
UNIT = "|".join(map(re.escape, sorted(UNITS, key=len, reverse=True)))
ENDS = rf"(?!\d|[.,]\d| ?(?:{UNIT})(?![a-z])|元)"  # "May 15" is a date, and "May 15%" is not
NOT_FIGURES = [
    r"https?://[!-~]+|(?<![\w./-])[\w./-]+(?:@[\w.-]+|\.[a-z]{2,4}\b)",  # addresses, file names
    r"\b(?:19|20)\d\d[-/](?:\d\d?|20\d\d)(?:[-/]\d\d?)?" + ENDS,
    r"\b\d\d?[-/]\d\d?[-/]\d{2,4}\b|\b\d+(?:\.\d\d?){2,}\d*|\b\d\d?:\d\d(?::\d\d)?",
    rf"(?-i:{MONTH})\.? \d\d?(?:[-–]\d\d?)?{ENDS}(?! [a-z]+s\b)|(?<![\d.,])[0-3]?\d (?-i:{MONTH})",
    r"(?<![\d.,前])(?:\d\d?[-–至到、])?\d\d?(?:月|日(?![内元]))",
    r"\d+号|第 ?[\d、至-]+|(?:号|编码|电话):? ?\d+",
    r"第[一二三四五六七八九十]+|[一二三四五六七八九十]+(?:月(?:[一二三四五六七八九十]+日)?|季度)|(?:周|星期)[一二三四五六]",
    r"[之统唯万这每上下另同]一|十分(?!钟)",
    r"(?:\b(?:pages?|pp?\.|slides?|rows?|lines?|section|clause|chapter|table|figure|step|week|version"
    rf"|id:?|no\.|invoice|order|room|iso|top)|#) ?\d+(?:\.\d\d?)?(?:(?:[-–]| to | and )\d+)*{ENDS}",
    r"^[ >*-]*\(?\d{1,3}(?:[.)](?!\d)|、)|^#+ \d\d?(?:\.\d\d?)+ (?!" + UNIT + ")",  # list numbers
    rf"\b(?!(?:{CURRENCY})\d)[a-z]+[-_]?\d[\w-]*(?:\.\d+)?|\b\d+(?:st|nd|rd|th)\b",  # Q1, INV-20
    rf"(?<![\d.,$¥€£])(?<!\d )(?:0\d+|1[3-9]\d{{9}}|\d{{16,}}|\d{{3}}-\d{{3,4}}-\d{{4}})\b{ENDS}",
]
NOT_FIGURE = re.compile("|".join(NOT_FIGURES), re.IGNORECASE | re.ASCII)
FIGURE = re.compile(
    rf"(?:(?<![a-z])(?:(?P<about>{meanings.ABOUT})|(?P<under>{meanings.UNDER})"
    rf"|(?P<over>{meanings.OVER})) ?)?(?P<minus>(?<![a-z\d%万元)])[-−负])?"
    rf"(?P<money>(?<![a-z])(?![元圆円])(?:{CURRENCY}) ?|[百千万]分之)?(?P<inner>[-−])?"
    rf"(?P<digits>{numerals.SPELLED}|{numerals.DIGITS})"
    rf"(?=(?P<range>(?:[-–~至到]| to )[\d.,]+)?(?P<more>[多余+])?"
    rf"(?P<unit> ?(?:{UNIT})(?![a-z克米瓦本交员功立]))?(?P<rest>[多余])?"
    rf"(?P<after> ?(?:{CURRENCY})(?![a-z]| ?\d))?(?P<tail>.{{0,20}}))",
    re.IGNORECASE,
)
# A unit that a heading gives to a whole table: "单位：万元", "in thousands", "($m)".
HEADING_UNIT = re.compile(
    r"(?:[(:_]|\bin) ?(?:(?:[$€£]|USD|EUR|RMB|人民币) ?)?"
    r"(thousand|million|billion|百万|[千万亿]|(?:k|m|bn)(?=\)|$))",
    re.IGNORECASE,
)
AMOUNT = re.compile(r"(?i)(?:\b(?:is|was|came to|stood at|reached|about|totals?):? |[为到计约])$")
SPAN = re.compile(
    r"(?i)(?:\b(?:first|last|past|next|these|those|the|all|over|in|across) |[前后这近])$"
)
LEVEL = re.compile(r"(?i)(?:\b(?:to|from|at|reach\w*) |[至到从由]|达到?)\W*$")  # "fell to 80"
LASTING = re.compile(r" (?:the|a|an|this|that|\w+ \w+s)\b")  # "over the year" is no direction
CLAUSE_END = re.compile(r"[,;:] |[;、]| (?:while|whereas|but|although) ")


class Figure(NamedTuple):
    text: str
    readings: tuple[tuple[float, float], ...]  # the ranges of values that would be written so
    where: str = ""
    values: tuple[float, ...] = ()  # as written: 18% is 0.18. A heading's unit adds another
    kind: str = ""  # money, percent, count, times or one of the durations, if its words say
    currency: str = ""  # the codes that its sign may stand for
    sign: int = 0  # -1 for a minus or "fell", 1 for "rose"
    is_bound: bool = False  # "more than"
    start: int = 0  # its place in the passage
    passage: Passage = Passage("")


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("，", "， ").replace("：", "： "))


def find(text: str, where: str = "", every: bool = False) -> list[Figure]:
    """The figures that a text claims. With `every`, for a source, also small counts and years."""
    text = normal(text)
    is_european = bool(numerals.DECIMAL_COMMA.search(text))
    prose = "\n".join(line for line in text.split("\n") if line.count("|") < 3 or "单位" in line)
    scales = heading_scales(prose)
    return [
        figure
        for passage in passages.split(text, where)
        if every or not passage.is_formula
        for figure in _in_passage(passage, scales, is_european, every)
    ]


def numbers(text: str) -> set[float]:
    """Every value that a text states."""
    found = {value for figure in find(text, every=True) for value in figure.values}
    has_rates = meanings.MAYBE_PERCENT.search(text) or meanings.column_kind(text) == "percent"
    return found | {value / 100 for value in found if has_rates}


def is_vague(matches: int, low: float, high: float) -> bool:
    """ "4k" fits many cells of a large sheet, so it has not been traced to any of them."""
    return matches > MAX_MATCHES and high - low > VAGUE * high


def heading_scales(text: str) -> set[float]:
    return {UNITS[unit.lower()] for unit in HEADING_UNIT.findall(text)}


def _in_passage(
    passage: Passage, scales: set[float], is_european: bool, every: bool
) -> Iterator[Figure]:
    is_cell = passage.text != passage.line
    is_whole = is_cell and bool(values.number(passage.text))
    text = passage.text
    if not is_whole or values.IDENTIFIER.fullmatch(text):
        text = NOT_FIGURE.sub(lambda label: "_" * len(label[0]), text)
    scales = heading_scales(passage.column) or scales
    if numerals.DECIMAL_POINT.search(text):  # one contract may quote amounts in both ways
        is_european = bool(numerals.DECIMAL_COMMA.search(text))
    for match in FIGURE.finditer(text):
        figure = _figure(match, passage, scales, is_european)
        if is_whole and (text[0] == "(" or text[-1] == "-"):  # as accountants write a minus
            figure = figure._replace(sign=-1)
        is_header = passage.text == passage.column
        is_spelled = not match["digits"][0].isdigit()
        if every and not is_spelled or is_whole and not is_header or _is_claim(match, figure):
            yield figure


def _is_claim(match: re.Match[str], figure: Figure) -> bool:
    digits, value = match["digits"], figure.values[0]
    before, after = match.string[: match.start("digits")][-14:], match["tail"].lstrip()
    if figure.kind in ("money", "percent", "times") or match["unit"]:
        return digits.lower() not in ("one", "一") or figure.kind != "times"
    if not digits[0].isdigit():  # in words, small numbers are mostly grammar
        is_counted = (
            figure.kind == "count" and after[:1] not in "个张份家" and not SPAN.search(before)
        )
        is_term = figure.kind in meanings.DURATIONS and after[:2] != "年级"
        is_period = (figure.kind == "days" or is_counted or is_term) and value > 1
        return is_period or value > MAX_COUNT and bool(figure.kind or re.search("[万亿]", digits))
    is_amount = bool(AMOUNT.search(before)) and not after[:1].isalpha()  # "The total is 7."
    if digits.isdigit() and int(digits) in YEARS:
        return figure.kind == "count" and not SPAN.search(before)
    if digits.isdigit() and int(digits) <= MAX_COUNT:
        is_thing = figure.kind not in ("", "count") or figure.kind and after[:1] not in "个张份"
        is_span = SPAN.search(before) and figure.kind != "days"
        return is_amount or bool(is_thing and not is_span)
    return True


def _figure(match: re.Match[str], passage: Passage, units: set[float], is_european: bool) -> Figure:
    value, step = numerals.read(match["digits"], is_european)
    money = (match["money"] or match["after"] or "").strip().upper()
    unit = money if money in meanings.PARTS else (match["unit"] or "").lower()
    if unit == "折" and value > 10:  # 八五折 is 85%, as is 8.5折
        unit = "%"
    is_metres = unit in (" m", " b") and not money
    scale = 1 if is_metres else UNITS.get(unit.strip(), 1)
    currency = meanings.CURRENCIES.get(money, "")
    tail = re.sub(r"^[ -]", "", match["tail"])
    word = next((kind for kind, each in meanings.KINDS.items() if each.match(tail)), "")
    kind = "percent" if scale < 1 else "money" if currency else word
    low, high = _span(match, value, step)
    if re.match(r"(?:p| pence| cents?)\b", match["tail"]) and not kind:
        scale, kind = 0.01, "money"
    scales = [scale] if scale != 1 else [1, *sorted(units)]
    text = "".join(filter(None, match.group("money", "digits", "unit")))
    return Figure(
        text,
        tuple((low * each, high * each) for each in scales),
        passage.where,
        tuple(value * each for each in scales),
        kind,
        currency,
        -1 if match["minus"] or match["inner"] else _direction(match),
        bool(match["over"] or match["under"]) or tail.startswith(("以", "or more", "or less")),
        match.start(),
        passage,
    )


def _span(match: re.Match[str], value: float, step: float) -> tuple[float, float]:
    """Zeros at the end may be rounding, but only "about 2,000" may stand for 1,850."""
    under, tiny = (match["under"] or "").lower(), value * 1e-12
    over = match["over"] or match["more"] or match["rest"] or match["tail"].startswith("以上")
    is_about = match["about"] or match["tail"].startswith(("左右", "上下"))
    whole = f"{value / step:.0f}"
    zeros = min(len(whole) - len(whole.rstrip("0")), len(whole) - 1)
    rough = step * 10**zeros
    if over or under:
        reach = rough / 2 if under in meanings.NEAR else rough
        reach = max(min(reach, value / 4), step)
        return (value - tiny, value + reach) if over else (value - reach, value + tiny)
    step = rough if is_about else step * 10 ** max(min(zeros, len(whole) - 3), 0)
    return value - step / 2 - tiny, value + step / 2 + tiny


def _direction(match: re.Match[str]) -> int:
    """From the last such word since the clause or the figure before it: or the next word."""
    before = CLAUSE_END.split(match.string[: match.start()])[-1]
    before = re.split(r"\d%|\d(?:\.\d+)?[万元]| and ", before)[-1]
    for pattern, sign in ((meanings.ABOVE, 1), (meanings.BELOW, -1)):
        if (word := pattern.match(tail := match["tail"].lstrip())) and not LASTING.match(
            tail[word.end() :]
        ):
            return sign
    if LEVEL.search(before):
        return 0
    ways = ((meanings.UP, 1), (meanings.DOWN, -1))
    for pattern, sign in ways:  # "a 5% fall"
        if (word := pattern.match(match["tail"].lstrip(" 的"))) and word[0] not in ("up", "down"):
            return sign
    found = [
        (word.end(), -len(word[0]) * (sign > 0), sign)
        for each, sign in ways
        for word in each.finditer(before)
    ]
    return max(found)[2] if found else 0
