"""Symbol fonts, whose letters are pictures: in Wingdings, "þ" is a ticked box."""

import re
from functools import cache

PRIVATE = 0xF000  # Office stores such a font's character as this plus its code
MARKS = {  # font -> what a mark means -> the codes that draw it
    "wingdings": {"☐": b"opqr\xa8", "☑": b"\xfe", "☒": b"x\xfd", "✓": b"\xfc", "✗": b"\xfb"}
    | {"○": b"m\xa1", "◉": b"\xa4\xa5", "●": b"l", "■": b"n"},
    "wingdings2": {"☐": b"*05\xa3", "☑": b"R", "☒": b"QST", "✓": b"P", "✗": b"O"}
    | {"○": b"\x99\x9a", "◉": b"\x9c\x9d", "●": b"\x98", "■": b"\xa2"},
    "webdings": {"☐": b"c", "✓": b"a", "✗": b"r", "■": b"g"},
    "zapfdingbats": {"☐": b"opqr", "✓": b"3", "✔": b"4", "✗": b"7", "✘": b"8"}
    | {"○": b"m", "●": b"l", "■": b"n"},
    "symbol": {"☐": b"\x7f\xf0\xff"},  # it lacks these, and Word draws a box in their place
}
ALIASES = {"monotypesorts": "zapfdingbats", "dingbats": "zapfdingbats"}
BOXES = ("☐", "☑", "☒")
UNNAMED = "?"  # a font that is some Wingdings, by all appearances


def shown(text: str, font: str) -> str:
    """The characters that a reader sees where `text` is set in `font`."""
    return text.translate(table) if (table := _table(font)) else text


def bullet(text: str, font: str) -> str:
    """A list's marker. In a checklist, the bullet says whether the item is done."""
    return f"- {mark}" if (mark := shown(text, font)) in BOXES else "-"


@cache
def _table(font: str) -> dict[int, str]:
    if font == UNNAMED:
        both = _table("wingdings2") | _table("wingdings")
        return {code: mark for code, mark in both.items() if code > PRIVATE}
    name = re.sub(r"^\w{6}\+|^itc|regular|std|mt|itc|[\W_]", "", font.lower())
    name = ALIASES.get(name, name)
    marks = {code: mark for mark, codes in MARKS.get(name, {}).items() for code in codes}
    if name == "symbol":
        marks = _greek() | marks
    table = {PRIVATE + code: mark for code, mark in marks.items()}
    if name == "symbol":  # a PDF has its × and ± as themselves, under this font's name
        return table | {code: marks[code] for code in range(128) if chr(code).isalpha()}
    if name == "zapfdingbats":
        table |= dict.fromkeys(map(ord, "❏❐❑❒"), "☐")
    return table | marks


def _greek() -> dict[int, str]:
    """Symbol's letters and signs, its minus among them."""
    from reportlab.pdfbase.rl_codecs import RL_Codecs

    RL_Codecs.register()
    signs = {code: bytes([code]).decode("symbol", "ignore") for code in range(32, 256)}
    return {code: sign for code, sign in signs.items() if sign}
