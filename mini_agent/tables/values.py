"""What the text in a cell means: a number or a date, as people and programs write them."""

import datetime
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

CODES = """USD EUR GBP CNY RMB JPY CHF AUD CAD NZD HKD SGD TWD KRW INR PKR IDR MYR THB VND PHP AED
    SAR ILS TRY RUB UAH PLN CZK HUF RON SEK NOK DKK ZAR NGN KES EGP BRL MXN ARS CLP COP"""
MONEY = r"[$¥€£₹₩₽₺₫₱฿₪₦₴]|[A-Z]{1,2}\$|Rs\.?|Rp\.?|RM(?= )|kr\.?|zł|Kč|Ft|Fr\.|" + "|".join(
    CODES.split()
)
SCALES = {"%": -2, "‰": -3, "千万": 7, "百万": 6, "万": 4, "亿": 8, "萬": 4, "億": 8, "千": 3}
SCALES |= {"thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9}
MONEY_SCALES = {"k": 3, "m": 6, "b": 9, "bn": 9}  # after a currency, m is not metres
UNITS = (
    "元|円|美元|欧元|港元|日元|人民币|件|台|个|人|吨|天|箱|套|次|小时|公斤|千克|克|分|米|公里|平方米"
    "|kg|g|mg|t|lbs?|oz|km|m|cm|mm|m2|m3|ft|l|L|ml|kWh|h|hrs?|min|pcs|units?|hours?|days?"
)
RAISED = re.compile(r"\d[⁰¹²³⁴-⁹⁻₀-₉①-⑳]")  # as plain digits, 10² would be 102
FOOTNOTE = re.compile(
    r"^[¹²³⁴-⁹]|(?<=[^a-z^]) ?"
    r"(?:⁽?[¹²³⁴-⁹][⁰¹²³⁴-⁹,]*⁾?|[①-⑳ᵃ-ᶻ]|[*†‡]{1,3}|\[\^?\w{1,2}\]|\^\([^)]{1,5}\))$"
)
POWER = re.compile(r"(?:^|[x×·] ?)10[⁰¹²³⁴-⁹]")
SPELLINGS = str.maketrans("−–’", "--'", "\u200b\u200e\u200f\u202a\u202c\ufeff")
NUMBER = re.compile(
    rf"(?P<sign>[-+])? ?(?P<before>{MONEY})? ?(?P<inner>[-+])?"
    r"(?P<digits>\d[\d,.' ]*(?<![' ])|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,2})?"
    rf" ?(?P<scale>(?!千克)(?:{'|'.join(SCALES)}))?"
    rf" ?(?P<after>{MONEY}|{UNITS}|[KMB]|k|bn)?(?P<trailing>-)?"
    r"(?: ?(?P<side>CR|DR|Cr|Dr)\.?)?"
)
WHOLE = re.compile(r"\d{1,15}", re.ASCII)
WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}(,\d\d)*([,' ]\d{3})+)(\.\d*)?")
WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?")
# Leading zeros, more digits than a float holds, a phone number, or a code such as 12E3.
IDENTIFIER = re.compile(r"0\d+|\d{16,}|\+[\d ]{9,}|\d+E\d+")
YEAR_MONTH = re.compile(r"(19|20)\d\d\.(0?[1-9]|1[0-2])")  # as numbers, 2025.10 would be 2025.1

TIME = r"(?:[ T](?P<time>\d{1,2}:\d\d(?::\d\d)?)(?:\.\d+)? ?(?P<half>[AP]M)?)?"
DATES = [
    re.compile(pattern + TIME, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)[日号]?",
        r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)[- ](?P<name>[a-z]{3,9})\.?[- ,]+(?P<year>\d{4}|\d\d)",
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


class Number(NamedTuple):
    """Both readings of a text. "1,234" is 1234 with a decimal point, 1.234 with a decimal comma."""

    point: float | None
    comma: float | None
    unit: str
    side: str = ""  # "CR", or "DR", which makes it negative
    power: int = 0  # of the scale that it names, and that both readings include


@lru_cache(maxsize=4096)
def number(text: str) -> Number | None:
    if WHOLE.fullmatch(text):
        return Number(float(text), float(text), "")
    text = text.strip().removeprefix("'")
    text = text if POWER.search(text) else FOOTNOTE.sub("", text)
    if RAISED.search(text):
        return None
    text = unicodedata.normalize("NFKC", text).translate(SPELLINGS).strip()
    text = re.sub(r"(?<=\d)(?:/|([.,]))--?$", lambda end: f"{end[1]}00" if end[1] else "", text)
    text = re.sub(r"^\(([-+])\)", r"\1", text)
    unbracketed = re.sub(rf"^((?:{MONEY})?) ?\((.*)\)$", r"\1\2", text)
    if len(text) > 40 or not (found := NUMBER.fullmatch(unbracketed)):
        return None
    if found["digits"] == "000":  # $000 heads a column of thousands
        return None
    signs = [found["sign"], found["inner"], found["trailing"], "-" if unbracketed != text else ""]
    side = (found["side"] or "").upper()
    signs.append("-" if side == "DR" else "")
    if sum(map(bool, signs)) > 1:
        return None
    sign, digits = "-" if "-" in signs else "", found["digits"]
    scale, after = SCALES.get(found["scale"], 0), found["after"] or ""
    if found["before"] and after.lower() in MONEY_SCALES or after in ("k", "bn"):
        scale, after = scale + MONEY_SCALES[after.lower()], ""
    elif after != "m" and after.lower() in MONEY_SCALES:
        return None  # 1001M may as well be a product code
    power = int((found["exponent"] or "e0")[1:]) + scale
    point = comma = None
    if WITH_POINT.fullmatch(digits):
        point = float(sign + re.sub("[,' ]", "", digits) + f"e{power}")
    if WITH_COMMA.fullmatch(digits):
        comma = float(sign + re.sub("[.' ]", "", digits).replace(",", ".") + f"e{power}")
    unit = "%" if found["scale"] == "%" else found["before"] or after
    return None if point is None and comma is None else Number(point, comma, unit, side, scale)


def number_inside(text: str) -> Number | None:
    """The only amount in a remark, such as "1000 (est.)"."""
    if text.startswith(("#", "=")):  # an error, or a formula
        return None
    found = re.findall(r"-?\d(?:[\d,.]*\d)?(?:[%万亿]|[KM]\b)?", text)
    return number(f"${found[0]}") if len(found) == 1 else None


def date(text: str, day_first: bool) -> str | None:
    """An ISO date, with its time if it has one."""
    if not (found := next(filter(None, (each.fullmatch(text) for each in DATES)), None)):
        return None
    parts = found.groupdict()
    if "first" in parts:
        day_first = day_first or "." in text[:3]  # nobody writes the month first with points
        order = ("day", "month") if day_first else ("month", "day")
        parts |= dict(zip(order, (parts["first"], parts["second"]), strict=True))
    year = int(parts["year"])
    year += 0 if year > 99 else 2000 if year < 30 else 1900  # Excel's rule for two digits
    hour, minute, second = [*map(int, (parts["time"] or "0:0").split(":")), 0][:3]
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    try:
        name = parts.get("name")
        month = MONTHS.index(name[:3].lower()) + 1 if name else int(parts["month"])
        moment = datetime.datetime(year, month, int(parts["day"]), hour, minute, second)
    except ValueError:
        return None
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def date_of_number(value: float) -> str | None:
    """Excel's count of days, or digits such as 20260105."""
    if 10_000 < value < 80_000:
        moment = datetime.datetime(1899, 12, 30) + datetime.timedelta(seconds=round(value * 86_400))
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    digits = re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", f"{value:.15g}")
    return date("-".join(digits.groups()), True) if digits else None
