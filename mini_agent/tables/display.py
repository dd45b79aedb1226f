"""A number or a date as text, by a cell's format in Excel or by a field's switch in Word."""

import calendar
import re
from datetime import datetime

from mini_agent.errors import UserError
from mini_agent.writers import table

EXCEL_DATE = re.compile(r'(?i)"[^"]*"|\[[^]]*]|[\\_*].|AM/PM|上午/下午|a{3,}|y+|m+|d+|h+|s+|.')
WORD_DATE = re.compile(r"'[^']*'|(?i:AM/PM|y+|d+|s+)|M+|m+|h+|H+|.")
WORD_NUMBER = re.compile(r"'[^']*'|[.,]?[#0](?:[#0.,]|[ \xa0’](?=[#0]{3}))*|.")
# Month names that are not English, and other calendars and numerals.
FOREIGN = re.compile(
    r"(?i)\[DBNum|\[\$-(?!F[48]00|x-sys|en|\w{0,2}09])[^]]+].*(mmm|ddd)|\[\$-\w{5,}]"
)


def excel_number(number: float, code: str) -> str:
    tokens = table.FORMAT_TOKEN.findall(code.rpartition(";")[2])
    if sum(token[0] in "#0" for token in tokens) > 1 and not re.search(r"(?i)e[-+]|\?|0\.0", code):
        return _masked(number, [_literal(t) if t[0] not in "#0" else t for t in tokens], tokens)
    return table.show(number, code).strip()


def _literal(token: str) -> str:
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")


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
    sections: list[list[str]] = [[]]  # for positive numbers; negative ones; zero
    for token in WORD_NUMBER.findall(picture):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    wanted = 0 if number > 0 else 1 if number < 0 else 2
    has_own = wanted < len(sections)
    tokens = sections[wanted if has_own else 0]
    figures = [token for token in tokens if re.match("[.,]?[#0]", token)]
    if "x" in tokens or "`" in tokens or not re.search("[#0]", picture):
        raise UserError(f'The switch \\# "{picture}" is not supported. Use one like "#,##0.00".')
    if len(figures) > 1:
        return _masked(number, [token.strip("'") for token in tokens], tokens)
    signs = {"-": "-" if number < 0 else "", "+": "-" if number < 0 else "+" if number else ""}
    if has_own and wanted:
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
    figure = table.show(size, code.rstrip("."))
    return figure.translate({ord(","): group, ord("."): point}) + pattern[len(bare) :]


def excel_date(moment: datetime, code: str) -> str:
    tokens = EXCEL_DATE.findall(code.partition(";")[0])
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
