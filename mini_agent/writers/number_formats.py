"""An Excel number format, checked. A malformed one damages the file, or shows nonsense."""

import re

from mini_agent.errors import UserError

MAX_LENGTH, MAX_SECTIONS = 250, 4
COLOURS = r"black|blue|cyan|green|magenta|red|white|yellow|color ?\d\d?"
LITERAL = re.compile(
    rf'(?i)"[^"]*"|[\\_*].|\[(?:{COLOURS}|[<>=]{{1,2}}-?[\d.]+|\$[^]]*|dbnum\d)]|general'
)
DATE = re.compile(r"(?i)\[(?:h+|m+|s+)](?:\.0+)?|am/pm|a/p|s+\.0+|a{3,4}|(?<=d)t(?=h)|[ymdhs]")


def check(format: str) -> None:
    sections = LITERAL.sub(" ", format).split(";")
    is_sound = len(format) <= MAX_LENGTH and len(sections) <= MAX_SECTIONS
    shows_value = len(sections) > 1 or re.search(r'(?i)[0#?@"ymdhs]|general|aaa', format)
    if not is_sound or not shows_value or not all(map(_is_section, sections)):
        raise UserError(
            f"{format!r} is no Excel number format. Use one like #,##0.00 or 0.0% or yyyy-mm-dd, "
            'with any words in quotes: 0" days".'
        )


def _is_section(section: str) -> bool:
    rest, dates = DATE.subn("", section)
    if re.search(r'[]["\\_*{}]', rest):
        return False
    if dates:
        return not re.search(r"[A-Za-z0#?@%]", rest)
    if re.search("[0#?]", rest):
        return not re.search(r"(?i)[bgn@]|e(?![-+][0#])", rest)
    return not re.search("[A-Za-z]", rest)
