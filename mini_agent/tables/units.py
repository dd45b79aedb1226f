"""The unit and the scale that a heading or a title gives its figures: 万元, "$ in millions", kg."""

import re
import unicodedata
from typing import NamedTuple

from mini_agent.tables import values

NAMES = {
    "CNY": "元 圆 ¥ rmb yuan 人民币",
    "USD": "$ us$ 美元 dollar dollars",
    "EUR": "€ 欧元 euro euros",
    "GBP": "£ 英镑 pound pounds",
    "JPY": "円 日元 yen",
    "HKD": "hk$ 港元 港币",
    "AUD": "a$ au$",
    "CAD": "c$ ca$",
    "INR": "₹ rs rs. rupee rupees",
    "kg": "公斤 千克 kg",
    "g": "克",
    "t": "吨 tonnes",
    "lb": "lbs",
    "h": "hr hrs hour hours 小时",
    "min": "minutes 分钟",
    "day": "days 天",
    "": "件 台 个 pcs unit units",
}
ALIASES = {alias: name for name, aliases in NAMES.items() for alias in aliases.split()}
CURRENCY = re.compile(
    rf"[美欧港日]元|港币|英镑|人民币|(?<![单多纪])元|円|(?<![A-Za-z])(?:{values.MONEY})(?![a-z]{{3}})"
    r"|(?i:\b(?:dollars|euros?|yen|rupees)\b)"
)
MEASURE = re.compile(r"(?i)(?:^|[(\[_ ])(kg|g|t|lbs?|tonnes|hours|minutes|公斤|千克|克|吨)[)\]]?$")
SIGN = rf"(?:{values.MONEY}|\(|\bin)\s?"
SCALES = [  # none after a digit: "sales of 5 million" says nothing about the table
    (power, re.compile(rf"(?<![\d.,])(?<!\d )(?:{pattern})"))
    for power, pattern in [
        (9, rf"(?i:\bbillions?\b|\bMrd\b)|{SIGN}(?:bn|B)\b|\bbn\b"),
        (8, r"[亿億](?:[美欧港日]?元|\)|$)"),
        (7, r"千万(?:[美欧港日]?元|\))|(?i:\bcrores?\b)"),
        (6, r"百万(?:[美欧港日]?元|円|\)|$)|(?i:\bmillions?\b|\bMio\b|\bmn\b)"),
        (6, rf"(?:{values.MONEY})\s?(?:m|M|MM)\b|\bM(?:€|EUR|USD)"),
        (6, r"(?i:\b(?:usd|eur|gbp|chf|cny) m$)"),
        (3, r"(?i:\b(?:usd|eur|gbp|chf|cny) k$)"),
        (5, r"(?i:\blakhs?\b)"),
        (4, r"[万萬](?:[美欧港日]?元|円|[件台吨人]?(?:\)|$))"),
        (3, r"千(?:[美欧港日]?元|円|\))|(?i:\bthousands?\b|\bTsd\b|\bmilliers\b)|['’]000|\b000s"),
        (3, rf"{SIGN}(?:000|k|K)\b|\b[kKT](?:€|EUR|USD|CHF)"),
    ]
]
CUE = re.compile(r"(?i)单位|單位|币种|\b(in|en|currency|units?|amounts|figures)\b|\(|\bover\b")


class Unit(NamedTuple):
    power: int = 0  # of ten
    name: str = ""  # one for all its spellings
    said: str = ""  # as the file has it

    def label(self) -> str:
        """As it would follow a number in a cell."""
        if self.name in ("", "CNY") and not self.said.isascii():
            scale = next((word for word, n in values.SCALES.items() if n == self.power), "")
            return f"{scale}元" if self.name else scale
        scale = {n: word for word, n in values.SCALES.items()}.get(self.power, "")
        return f"{scale} {self.name}".strip()


def name_of(unit: str) -> str:
    plain = unicodedata.normalize("NFKC", unit).strip()
    return ALIASES.get(plain.lower(), plain.upper() if CURRENCY.fullmatch(plain.upper()) else plain)


def in_heading(text: str) -> Unit:
    plain = unicodedata.normalize("NFKC", text).replace("_", " ").strip()
    power = next((power for power, pattern in SCALES if pattern.search(plain)), 0)
    names = {name_of(each) for each in CURRENCY.findall(plain) + MEASURE.findall(plain)}
    name = names.pop() if len(names) == 1 else ""
    return Unit(power, name, text.strip()) if power or name else Unit()


def in_titles(lines: list[str]) -> Unit:
    """A line counts if it is short, and reads as a statement of the unit."""
    stated = [in_heading(line) for line in lines if len(line) < 160 and CUE.search(line + " ")]
    stated += [unit for line in lines if len(line) < 40 and (unit := in_heading(line)).power]
    return max(stated, key=lambda unit: (unit.power > 0, bool(unit.name)), default=Unit())


def is_money(text: str) -> bool:
    """Whether a cell is nothing but a currency, as in a column that gives each row's."""
    return bool(CURRENCY.fullmatch(text.strip().lstrip("万千").upper()))
