"""Numbers and their units as languages write them: 84.500,00, 2,93,814, forty-five, 贰佰万."""

import re

from mini_agent.tables import values

# The scales that a table's cell may have, and more that only prose uses.
SCALES = {word: 10.0**n for word, n in (values.SCALES | values.MONEY_SCALES).items()}
SCALES |= {"lakhs": 1e5, "mn": 1e6, "mio.": 1e6, "millions": 1e6, "millionen": 1e6}
SCALES |= {"mrd.": 1e9, "trillion": 1e12, "万亿": 1e12, "成": 0.1, "折": 0.1, "个百分点": 0.01}
SCALES |= dict.fromkeys(["percent", "per cent", "percentage points", "pp"], 0.01)
SCALES |= dict.fromkeys(["basis points", "bp", "bps", "个基点"], 1e-4)
SCALES |= {"百分之": 0.01, "千分之": 0.001, "万分之": 1e-4, "个点": 0.01}
CURRENCY = rf"(?-i:{values.MONEY})|[美欧港日]?元|人民币|英镑|圆|円|yuan|yen"
CURRENCY += "|(?:dollar|euro|pound|rupee)s?"
SHARED_SIGNS = {"$": "USD AUD CAD NZD HKD SGD TWD MXN", "¥": "CNY JPY", "rs": "INR PKR"}
MEASURES = {  # each in the smallest unit that measures it exactly
    r"minutes?\b|mins\b|分钟": ("minutes", 1),
    r"(?:hours?|hrs?)\b|个?小时": ("minutes", 60),
    r"(?:business |working |calendar )?days?\b|个?(?:工作日|自然日|天)|日(?!元)": ("minutes", 1440),
    r"weeks?\b|周(?![一二三四五六日转年岁])|个?星期": ("minutes", 10_080),
    r"months?\b|个月": ("months", 1),
    r"years?\b|年(?![度初末底份级])": ("months", 12),
    r"(?:kg|kilograms?)\b|公斤|千克": ("kilograms", 1),
    r"(?:tonnes?|tons?)\b|吨": ("kilograms", 1000),
    r"(?-i:p|pence|cents?)\b": ("amount", 0.01),  # but money is in its main unit
}
SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: n for n, word in enumerate(SMALL.split())}
WORDS |= {word: 10 * n for n, word in enumerate(TENS.split(), 2)}
HANZI = {each: n % 10 for n, each in enumerate("零一二三四五六七八九〇壹贰叁肆伍陆柒捌玖")}
HANZI["两"] = 2
PLACES = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000, "hundred": 100}
GROUPS = {word: SCALES[word] for word in ("万", "萬", "亿", "億", "thousand", "million")}

DIGITS = (
    r"[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d\d?)?(?![\d%]|[.,]\d)"  # 293 814
    r"|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+|(?:\.\d{3})+)(?!\d)"  # 84.500,00
    r"|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d{1,30})?(?!\d)"  # 2,93,814.50
    r"|(?<![\d],)\d{1,6},\d\d?(?![.,]?\d)"  # 1,5
    r"|\d{1,18}(?:\.\d{1,16})?(?:e[-+]\d\d)?"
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


def read(text: str, is_european: bool = False) -> tuple[float, float]:
    """Its value, and what its last written digit is worth."""
    if not (found := values.number(text)) or not re.fullmatch(r"[\d., 'e+-]+", text, re.I):
        return _spelled(text.lower())
    uses_comma = found.point is None or is_european and found.comma is not None
    digits, _, power = text.lower().partition("e")
    decimals = digits.partition("," if uses_comma else ".")[2]
    value = found.comma if uses_comma else found.point
    return value or 0.0, 10.0 ** (int(power or 0) - len(decimals))


def _spelled(text: str) -> tuple[float, float]:
    text, _, tail = text.partition("点")
    total = group = digit = 0.0
    last = 0.0  # the place that was named just before the final digit
    parts = re.findall(r"[a-z]+|\d+|.", text)
    for part in parts:
        if part in GROUPS:
            size = GROUPS[part]
            total = (total if total > size else total * size) + (group + digit) * size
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
        return ((value + float(f".{decimals}")) * size, size / 10 ** len(decimals))
    return (value, last / 10 if last and digit else GROUPS.get(parts[-1], 1))
