"""A number or a date as text, by a cell's format in Excel or by a field's switch in Word."""

import calendar
import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext

from mini_agent.errors import UserError

ISO_DATE = re.compile(r"(19|[2-9]\d)\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")
FORMAT_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|[#0][#0,]*(?:\.[#0]+,*)?|.')
EXCEL_DATE = re.compile(r'(?i)"[^"]*"|\[[^]]*]|[\\_*].|AM/PM|上午/下午|a{3,}|y+|m+|d+|h+|s+|.')
WORD_DATE = re.compile(r"'[^']*'|(?i:AM/PM|y+|d+|s+)|M+|m+|h+|H+|.")
WORD_NUMBER = re.compile(r"'[^']*'|[.,]?[#0](?:[#0.,]|[ \xa0’](?=[#0]{3}))*|.")
# Month names that are not English, and other calendars and numerals.
FOREIGN = re.compile(
    r"(?i)\[DBNum|\[\$-(?!F[48]00|x-sys|en|\w{0,2}09])[^]]+].*(mmm|ddd)|\[\$-\w{5,}]"
)


def as_date(cell: object) -> datetime | None:
    if not isinstance(cell, str) or not ISO_DATE.fullmatch(cell):
        return None
    try:
        return datetime.fromisoformat(cell)
    except ValueError:  # such as 2025-02-30
        return None


def plain_number(figure: float, format: str) -> str:
    """Under a format with one run of digits. Any other is refused."""
    value = Decimal(f"{figure:.15g}")  # as Excel sees it: 2.675, not 2.67499...
    if format.lower() in ("", "general", "@"):
        return f"{value:f}"
    tokens, own_section = _section(FORMAT_TOKEN.findall(format), figure)
    digits = [token for token in tokens if token[0] in "#0"]
    if len(digits) > 1 or any(re.match(r"(?i)[ymdhse/.]|\[[<>=]", token) for token in tokens):
        raise UserError(
            f"The format {format!r} cannot be shown here. "
            'Use one like #,##0.00 or 0.0% or $#,##0, with any words in quotes: 0" days".'
        )
    size = abs(value) * 100 ** tokens.count("%")
    shown = _digits(size, digits[0]) if digits else ""
    sign = "-" if value < 0 and not own_section and shown.strip("0.,") else ""
    return sign + "".join(shown if token in digits else _literal(token) for token in tokens)


def _section(tokens: list[str], figure: float) -> tuple[list[str], bool]:
    """The part of a format that is for this number, and whether it is for its sign alone."""
    sections: list[list[str]] = [[]]  # for positive numbers; negative ones; zero
    for token in tokens:
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    wanted = 0 if figure > 0 else 1 if figure < 0 else 2
    return (sections[wanted], True) if wanted < len(sections) else (sections[0], False)


def _digits(value: Decimal, pattern: str) -> str:
    bare = pattern.rstrip(",")
    value /= 1000 ** (len(pattern) - len(bare))  # each comma at the end means thousands
    whole, _, fraction = bare.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        text = f"{value:{',' if ',' in whole else ''}.{len(fraction)}f}"
    before, _, after = text.partition(".")
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    return before.zfill(whole.count("0")) + ("." + after if after else "")


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale: [$€-407]
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*?":  # colour and padding
        return ""
    return token.strip('"').removeprefix("\\")


def excel_number(number: float, code: str) -> str:
    tokens = FORMAT_TOKEN.findall(code.rpartition(";")[2])
    if sum(token[0] in "#0" for token in tokens) > 1 and not re.search(r"(?i)e[-+]|\?|0\.0", code):
        return _masked(number, [_literal(t) if t[0] not in "#0" else t for t in tokens], tokens)
    return plain_number(number, code).strip()


def _masked(number: float, texts: list[str], tokens: list[str]) -> str:
    """Digits that are dealt out from the right, as in (000) 000-0000."""
    if number < 0 or not number.is_integer():
        raise UserError(f"{number:.15g} does not fit the format {''.join(tokens)}.")
    digits, parts = f"{number:.0f}", list(texts)
    places = [place for place, token in enumerate(tokens) if token[0] in "#0"]
    for place in reversed(places):
        size = len(digits) if place == places[0] else len(tokens[place])
        cut = max(len(digits) - size, 0)
        parts[place], digits = digits[cut:].zfill(tokens[place].count("0")), digits[:cut]
    return "".join(parts)


def word_number(number: float, picture: str) -> str:
    """Word's `\\#`: text is in single quotes, and the marks are those of the template's country."""
    tokens, has_own = _section(WORD_NUMBER.findall(picture), number)
    figures = [token for token in tokens if re.match("[.,]?[#0]", token)]
    if "x" in tokens or "`" in tokens or not re.search("[#0]", picture):
        raise UserError(f'The switch \\# "{picture}" is not supported. Use one like "#,##0.00".')
    if len(figures) > 1:
        return _masked(number, [token.strip("'") for token in tokens], tokens)
    signs = {"-": "-" if number < 0 else "", "+": "-" if number < 0 else "+" if number else ""}
    if has_own and number <= 0:
        signs = {}
    parts = [
        _figure(abs(number), t) if t in figures else signs.get(t, t.strip("'")) for t in tokens
    ]
    needs_sign = number < 0 and not has_own and not signs.keys() & set(tokens)
    return ("-" if needs_sign else "") + "".join(parts).strip()


def _figure(size: float, pattern: str) -> str:
    bare = pattern.rstrip(".,")
    point = "," if re.search(r"\..*,|[#0],[#0]{1,2}$|^#\.##0$", bare) else "."
    whole, _, fraction = bare.partition(point)
    group = re.sub("[#0]", "", whole)[:1]
    code = ("#," if group else "#") + "0" * whole.count("0") + "." + fraction
    figure = plain_number(size, code.rstrip("."))
    return figure.translate({ord(","): group, ord("."): point}) + pattern[len(bare) :]


def excel_date(moment: datetime, code: str) -> str:
    tokens = _section(EXCEL_DATE.findall(code), 1)[0]
    letters = [t[0].lower() for t in tokens if t[0] in "ymdhsYMDHS"]
    if not letters or FOREIGN.search(code) or re.search(r"(?i)\[[hms]+]|s\.0", code):
        raise UserError(f"The date format {code!r} cannot be shown here.")
    has_noon = any(token.upper() in ("AM/PM", "上午/下午") for token in tokens)
    parts, place = [], 0
    for token in tokens:
        letter = token[0].lower()
        if letter in "ymdhs":
            is_minutes = letters[:place][-1:] == ["h"] or letters[place + 1 :][:1] == ["s"]
            if letter == "m" and not is_minutes or letter == "h" and not has_noon:
                letter = letter.upper()
            token, place = letter * len(token), place + 1
        parts.append(_part(moment, token) or _literal(token))
    return "".join(parts)


def word_date(moment: datetime, picture: str) -> str:
    """Word's `\\@`: M is the month and m the minute; H counts to 24 and h to 12."""
    tokens = (t.lower() if t[0] in "YDS" else t for t in WORD_DATE.findall(picture))
    return "".join(_part(moment, token) or token.strip("'") for token in tokens)


def _part(moment: datetime, token: str) -> str:
    """What a token in Word's spelling stands for. Nothing, if it is text."""
    letter, width = token[0], len(token)
    if token.upper() in ("AM/PM", "上午/下午"):
        return token.upper().split("/")[moment.hour >= 12]
    if token.startswith("aaa"):
        return ("星期" if width > 3 else "") + "一二三四五六日"[moment.weekday()]
    if letter == "y":
        return str(moment.year)[-2 if width < 3 else 0 :]
    if letter in "Md" and width > 2:
        name = calendar.month_name[moment.month] if letter == "M" else f"{moment:%A}"
        return name[:3] if width == 3 else name
    numbers = {"M": moment.month, "d": moment.day, "H": moment.hour, "h": moment.hour % 12 or 12}
    numbers |= {"m": moment.minute, "s": moment.second}
    return f"{numbers[letter]:0{min(width, 2)}}" if letter in numbers else ""
