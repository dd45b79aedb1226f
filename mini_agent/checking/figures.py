"""Find the figures in a text: how much each is, and how precisely it says so."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from mini_agent.checking import numerals, passages
from mini_agent.checking.numerals import CURRENCY, MEASURES, SCALES, SHARED_SIGNS
from mini_agent.checking.passages import Passage
from mini_agent.tables import headers, units, values

MAX_COUNT = 12  # "3 files" is counted by eye, and no source says it
YEARS = range(1950, 2041)
SEAL = {code: 0x100000 + code for code in range(32, 127)}  # what a query filled in is written so
UNSEAL = {hidden: plain for plain, hidden in SEAL.items()}
UNIT = "|".join(map(re.escape, sorted(SCALES, key=len, reverse=True)))
MONTH = rf"(?-i:\b(?:{'|'.join(values.MONTHS).title()})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\b)"
ENDS = rf"(?!\d|[.,]\d| ?(?:{UNIT})(?![a-z])|元)"  # "May 15" is a date, and "May 15%" is not
CLAUSE = r"(?m)^[ #>*-]*(\d\d?(?:\.\d\d?)+)\.?\** (?=(?-i:[A-Z])|[^\0-\x7f万亿元个天倍])"
CODE = rf"\b(?!(?:{CURRENCY})\d)(?:[a-z]+[-_]?|(?-i:[A-Z])\.)(\d[\w-]*(?:\.\d+)?)"  # Q1, v14.2
NOT_FIGURES = [
    r"https?://[!-~]+|(?<![\w./-])[\w./-]+(?:@[\w.-]+|\.[a-z]{2,4}\b)",  # links, file names
    rf"\b(?:19|20)\d\d[-/](?:\d\d?|20\d\d)(?:[-/]\d\d?)?{ENDS}|\b\d+(?:\.\d\d?){{2,}}\d*",
    r"\b\d\d?(?:-\d\d?-|/\d\d?/)\d{2,4}\b|\b\d\d?:\d\d(?::\d\d)?|\b\d\d?(?:\.\d\d)? ?[ap]\.?m\b",
    rf"{MONTH}\.? \d\d?(?:[-–]\d\d?)?{ENDS}(?! [a-z]+s\b)|(?<![\d.,])[0-3]?\d {MONTH}",
    r"(?<![\d.,前])(?:\d\d?[-–至到、])?\d\d? ?(?:月|日(?![内元])|[点时](?:\d\d分)?)",
    r"\d+号|第 ?[\d、至.-]+|(?:号|编码|电话|邮编|版本):? ?[\d.-]+",
    r"(?:第|周|星期)[一二三四五六七八九十]+|[一二三四五六七八九十]+(?:月(?:[一-龥]{1,3}日)?|季度)",
    r"(?:\b(?:pages?|pp?\.|slides?|rows?|lines?|sections?|clauses?|articles?|chapter|table"
    r"|figure|step|week|version|id:?|no\.|room|iso|top)|[#§]) ?"
    rf"\d+(?:\.\d\d?)?(?:(?:[-–]| to | and )\d+)*{ENDS}",
    rf"^[ #>*-]*\(?\d{{1,3}}(?:[.)](?!\d)|、)|{CODE}|\b\d+(?:st|nd|rd|th)\b",
    r"\b(?:90|180|270) ?(?:°(?![CF])|度|degrees)",  # a page is turned so
    r"(?:\+\d{1,3}|\(\d{2,5}\)|\b0\d+)(?:[ -]\d{2,8}){2,}|\b\d{3}-\d{3,4}-\d{4}\b",  # telephones
    rf"(?<![\d.,$¥€£])(?<!\d )(?:0\d+|1[3-9]\d{{9}}|\d{{16,}})\b{ENDS}",
]
NOT_FIGURE = re.compile("|".join(NOT_FIGURES), re.IGNORECASE | re.ASCII)
ABOUT = r"about|around|roughly|approximately|approx\.|some|circa|~|≈|约为?|大概"
OVER = (
    "more than|over|above|at least|exceed(?:s|ed|ing)?|>|超过了?|超|逾|突破了?|高于|至少|不[低少]于"
)
UNDER = "(?:less|fewer|no more) than|under|below|at most|up to|<|不[到足满]|[低少]于|不超过"
FIGURE = re.compile(
    rf"(?:(?<![a-z])(?:(?P<about>{ABOUT})|(?P<near>nearly|almost|short of|[接将]?近)"
    rf"|(?P<under>{UNDER})|(?P<over>{OVER})) ?)?[-−负]?"
    rf"(?P<money>(?<![a-z])(?![元圆円])(?:{CURRENCY}) ?|[百千万]分之)?[-−]?"
    rf"(?P<digits>{numerals.SPELLED}|{numerals.DIGITS})"
    r"(?=(?P<range>(?:[-–~至到]| to )[\d.,]+)?(?P<more>[多余+])?"
    rf"(?P<unit> ?(?:{UNIT})(?![a-z克米瓦本交员功立]))?(?P<rest>[多余])?"
    rf"(?P<after> ?(?:{CURRENCY})(?![a-z]| ?\d))?[ -]?(?P<tail>.{{0,20}}))",
    re.IGNORECASE,
)
SPAN = re.compile(r"(?i)(?:\b(?:first|last|past|next|these|those|the|all|across) |[前后这近])$")
Scales = tuple[float, ...]


class Figure(NamedTuple):
    text: str
    number: float  # as it is written: the 18 of 18%
    span: tuple[float, float]  # the numbers that would be written so
    kind: str  # "amount" with a currency or scale; "percent"; that of a measure; or ""
    factor: float  # what its unit multiplies it by
    currency: str  # the codes that its sign may stand for
    scales: Scales  # those that a heading or a note gives to plain numbers
    is_edge: bool  # of a band or a range
    is_computed: bool
    passage: Passage


def find(text: str, every: bool = False) -> list[Figure]:
    """The figures that a text claims. With `every`, for a source, also small counts and years."""
    text = unicodedata.normalize("NFKC", text.replace("，", "， ").replace("：", "： "))
    if every:
        text = re.sub(r"(?i)一半|半数|\bhalf\b", " 50% ", text).replace("年半", "点五年")
        text = re.sub(r"\b(rows|lines|pages) (?=\d+(?:\s|$))", r"\1: ", text)  # a printed count
    for number in [] if every else set(re.findall(CLAUSE, text)):  # also where they are cited
        text = re.sub(rf"(?<![\d.,$¥€£]){re.escape(number)}{ENDS}", rf"§{number}", text)
    is_european = bool(numerals.DECIMAL_COMMA.search(text))
    notes = [line for line in text.split("\n") if line.count("|") < 3 or "单位" in line]
    scales = tuple(sorted({scale for line in set(notes) for scale in scale_in(line)}))
    found = [each for each in passages.split(text) if every or not each.is_formula]
    return [figure for each in found for figure in _within(each, scales, is_european, every)]


def numbers(text: str) -> list[float]:
    """All that were typed in it, in order. In a CSV file, 12,345 is two."""
    found = {each.number for each in find(text, every=True) if not each.is_computed}
    digits = re.findall(r"\d+(?:\.\d+)?", text + "\n" + text.replace(",", ""))
    return sorted(found.union(map(float, digits)))


def scale_in(heading: str | None) -> Scales:
    power = units.in_heading(heading or "").power
    return (10.0**power,) if power else ()


def currency_in(text: str | None) -> str:
    """The codes that a sign in it may stand for."""
    sign = "".join(re.findall(rf"(?i)(?<![a-z])(?:{CURRENCY})(?![a-z])", text or "")[:1])
    return SHARED_SIGNS.get(sign.lower()) or units.name_of(sign)


def _within(passage: Passage, scales: Scales, is_european: bool, every: bool) -> Iterator[Figure]:
    text, column = passage.text.translate(UNSEAL), passage.column
    is_whole = column is not None and bool(values.number(text))
    if not is_whole or values.IDENTIFIER.fullmatch(text):
        text = NOT_FIGURE.sub(lambda label: "_" * len(label[0]), text)
    if numerals.DECIMAL_POINT.search(text):  # one contract may quote amounts in both ways
        is_european = bool(numerals.DECIMAL_COMMA.search(text))
    is_key = column and (headers.SURE_ID.search(column) or headers.ORDINAL.search(column))
    for match in FIGURE.finditer(text):
        figure = _figure(match, passage, scale_in(column) or scales, is_european)
        is_source = every and (match["digits"][0].isdigit() or figure.kind)
        is_year = match["digits"].isdigit() and figure.number in YEARS and figure.kind != "amount"
        is_label = is_key or is_year or not figure.number  # nor is 0, or the heading £000, a figure
        if is_source or not is_label and (is_whole or _is_claim(match, figure)):
            yield figure


def _is_claim(match: re.Match[str], figure: Figure) -> bool:
    is_spelled = not match["digits"][0].isdigit()
    if figure.kind in ("amount", "percent"):
        return True
    if figure.number > MAX_COUNT or not figure.number.is_integer():
        return not is_spelled or bool(figure.kind or re.search("[万亿]", match["digits"]))
    if figure.kind:  # "within 7 days" is a term, and "the last 6 months" a period
        is_term = not is_spelled or figure.factor == 1440 and figure.number > 1
        return is_term and not SPAN.search(match.string[: match.start("digits")])
    return not is_spelled and bool(re.match(r"[x×]\b|倍", match["tail"]))


def _figure(match: re.Match[str], passage: Passage, scales: Scales, is_european: bool) -> Figure:
    number, step = numerals.read(match["digits"], is_european)
    money = (match["money"] or match["after"] or "").strip()
    unit = money if money in SCALES else (match["unit"] or "").lower()
    if unit == "折" and number > 10:  # 八五折 is 85%, as is 8.5折
        unit = "%"
    is_metres = unit in (" m", " b") and not money
    factor = 1 if is_metres else SCALES.get(unit.strip(), 1)
    kind = "percent" if factor < 1 else "amount" if money or factor > 1 else ""
    if not kind:
        named = (MEASURES[each] for each in MEASURES if re.match(each, match["tail"], re.I))
        kind, factor = next(named, ("", 1))
    before = match.string[: match.start("digits")]
    is_edge = any(match.group("over", "under", "range", "more")) or match["tail"].startswith("以")
    return Figure(
        "".join(filter(None, match.group("money", "digits", "unit"))),
        number,
        _span(match, number, step),
        kind,
        factor,
        currency_in(money or passage.column),
        scales if factor == 1 and kind in ("", "amount") else (),
        is_edge or bool(re.search(r"\d\D?(?:[-–~至到]| to | and )\D?$", before)),
        ord(passage.text[match.start("digits")]) in UNSEAL,
        passage,
    )


def _span(match: re.Match[str], value: float, step: float) -> tuple[float, float]:
    """Zeros at the end may be rounding, but only "about 2,000" may stand for 1,850."""
    tiny, whole = value * 1e-12, f"{value / step:.0f}"
    over = match["over"] or match["more"] or match["rest"] or match["tail"].startswith("以上")
    zeros = min(len(whole) - len(whole.rstrip("0")), len(whole) - 1)
    rough = step * 10**zeros
    if over or match["under"] or match["near"]:
        reach = max(min(rough / 2 if match["near"] else rough, value / 4), step)
        tiny += step / 2 if len(whole) - zeros > 2 else 0  # "at most 19.6%" may round 19.64
        return (value - tiny, value + reach) if over else (value - reach, value + tiny)
    is_about = match["about"] or match["tail"].startswith(("左右", "上下"))
    step = rough if is_about else step * 10 ** max(min(zeros, len(whole) - 3), 0)
    return value - step / 2 - tiny, value + step / 2 + tiny
