"""Numbers as languages write them: 84.500,00, 293 814, 2,93,814, forty-five, 贰佰伍拾万."""

import re
from typing import NamedTuple

from mini_agent.tables import values

# Those that a table's cell may have, and more that only prose uses.
SCALES = {word: 10.0**n for word, n in (values.SCALES | values.MONEY_SCALES).items() if n > 0}
SCALES |= {"lakhs": 1e5, "mn": 1e6, "mio.": 1e6, "millions": 1e6, "millionen": 1e6}
SCALES |= {"mrd.": 1e9, "trillion": 1e12, "万亿": 1e12}
SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: n for n, word in enumerate(SMALL.split())}
WORDS |= {word: 10 * n for n, word in enumerate(TENS.split(), 2)}
HANZI = {each: n % 10 for n, each in enumerate("零一二三四五六七八九〇壹贰叁肆伍陆柒捌玖")} | {
    "两": 2
}
PLACES = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000, "hundred": 100}
GROUPS = {word: SCALES[word] for word in ("万", "萬", "亿", "億", "thousand", "million")}

DIGITS = (
    r"[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d\d?)?(?![\d%]|[.,]\d)"  # 293 814
    r"|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+|(?:\.\d{3})+)(?!\d)"  # 84.500,00
    r"|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d{1,30})?(?!\d)"  # 2,93,814.50
    r"|(?<![\d],)\d{1,6},\d\d?(?![.,]?\d)"  # 1,5
    r"|\d{1,30}(?:\.\d{1,30})?(?:e[-+]\d\d)?"
)
_WORD, _HANZI, _MARK = "|".join(WORDS), "".join(HANZI), "十拾百佰千仟万萬亿億"
SPELLED = (
    rf"(?<![a-z])(?:{_WORD})(?:(?:[ -]| and )(?:{_WORD}|hundred|thousand|million))*(?![a-z])"
    rf"|\d+[万亿]\d+(?:[千百万]\d*)*(?![\d.,%])"  # 3万5千
    rf"|[{_HANZI}十拾][{_HANZI}{_MARK}]*(?:点[{_HANZI}]+[万亿]?)?"
)
DECIMAL_COMMA = re.compile(
    r"(?i)\d\.\d{3},\d|(?<![\d,])\d+,\d\d? ?(?:%|€|EUR)"
    r"|\b(der|und|betrug|beträgt|les|est|del|los|het)\b"
)
DECIMAL_POINT = re.compile(r"(?i)[$£¥\u4e00-\u9fff]|\b(the|was|is|of|were)\b")


class Numeral(NamedTuple):
    value: float
    step: float  # what its last written digit is worth


def read(text: str, has_decimal_comma: bool = False) -> Numeral:
    """Only 1,234 and 1.234 can be read in two ways, and the text around them decides."""
    if not re.fullmatch(r"[\d., ']+(e[-+]\d\d)?", text, re.IGNORECASE):
        return _spelled(text.lower())
    text, _, power = re.sub("[ ']", "", text.lower()).partition("e")
    marks = re.findall("[.,]", text)
    point = marks[-1] if marks and marks.count(marks[-1]) == 1 else ""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and point != ".,"[has_decimal_comma]:
        point = ""
    whole, _, decimals = text.partition(point or "!")
    value = float(f"{re.sub('[.,]', '', whole)}.{decimals}e{power or 0}")
    return Numeral(value, 10.0 ** (int(power or 0) - len(decimals)))


def _spelled(text: str) -> Numeral:
    text, _, tail = text.partition("点")
    total = group = digit = 0.0
    last = 0.0  # the place that was named just before the final digit
    parts = re.findall(r"[a-z]+|\d+|.", text)
    for part in parts:
        if part in GROUPS:
            size = GROUPS[part]
            total = (
                total + (group + digit) * size if total > size else (total + group + digit) * size
            )
            group, digit, last = 0, 0, size
        elif part in PLACES:
            group, digit, last = group + (digit or 1) * PLACES[part], 0, PLACES[part]
        else:
            digit *= 10 if part in HANZI else 1  # the 八五 of 八五折
            digit += float(part) if part.isdigit() else (WORDS | HANZI).get(part, 0)
            last *= part in HANZI and part != "零" or part.isdigit() and len(part) == 1
    value = total + group + digit * (last / 10 or 1)  # 三万五 is 35,000
    if tail:  # 二十九点四万
        decimals, size = "".join(str(HANZI[c]) for c in tail if c in HANZI), GROUPS.get(tail[-1], 1)
        return Numeral((value + float(f".{decimals}")) * size, size / 10 ** len(decimals))
    return Numeral(value, last / 10 if last and digit else GROUPS.get(parts[-1], 1))
