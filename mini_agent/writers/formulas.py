"""A typed formula, checked and spelled as Excel stores it. A malformed one damages the file."""

import re
from functools import cache

from xlsxwriter.worksheet import Worksheet

from mini_agent.errors import UserError
from mini_agent.readers.references import AREA, SHEET
from mini_agent.writers.table import clean

BRACKETS = r"\[(?:'.|[^]\[']|\[(?:'.|[^]'])*\])*\]"
TOKEN = re.compile(
    r'(?P<text>"(?:[^"]|"")*")|(?P<function>[^\W\d][\w.]*)\('
    rf"|(?P<reference>(?:(?:{SHEET})!)?(?:{AREA})#?(?![\w.(\[!]))"
    r"|(?P<constant>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\{(?:\"[^\"]*\"|[^{}\"])+\}"
    rf"|(?:(?:{SHEET})!)?#(?:N/A|[A-Z/0]+[!?]))"
    rf"|(?P<name>(?:(?:{SHEET})!)?[^\W\d][\w.]*(?:{BRACKETS})?|{BRACKETS})"
    r"|(?P<operator><>|<=|>=|[-+*/^&=<>:])|(?P<space>\s+)|(?P<mark>.)",
    re.DOTALL,
)
MAX_LENGTH = 8192
NO_ARGUMENTS = "COLUMN FALSE NA NOW PI RAND RANDARRAY ROW SHEET SHEETS TODAY TRUE"
LEAST = dict.fromkeys(["IF", "IFERROR", "ROUND", "SUMIF", "COUNTIF", "MATCH", "INDEX", "TEXT"], 2)
LEAST |= dict.fromkeys(["VLOOKUP", "HLOOKUP", "XLOOKUP", "SUMIFS", "DATE", "MID", "LET"], 3)


def stored(formula: str) -> str:
    """Without its =, and with the prefixes that newer functions have in the file."""
    text = clean(formula).strip().removeprefix("=").strip()
    tokens = [(str(each.lastgroup), each[0]) for each in TOKEN.finditer(text)]
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"is over {MAX_LENGTH} characters")
        variables = _checked([each for each in tokens if each[0] != "space"])
    except ValueError as error:
        raise UserError(f"The formula {formula[:200]!r} {error}.") from None
    return "".join(_spelled(kind, word, variables) for kind, word in tokens)


def _checked(tokens: list[tuple[str, str]]) -> set[str]:
    """Values and operators must take turns. Returns the names that LET and LAMBDA define."""
    calls: list[tuple[str, int]] = []  # the open brackets, each with its count of commas
    variables, wants_value, last = set(), True, ("", "")
    for kind, word in tokens:
        function, commas = calls[-1] if calls else ("", 0)
        is_gap = bool(function) and (last[0] == "function" or last[1] == ",")  # as in IF(A1,,2)
        if word in (",", ")") and calls and (not wants_value or is_gap):
            if word == "," and last[0] == "name" and function in ("LET", "LAMBDA"):
                variables |= {last[1].lower()} if function == "LAMBDA" or commas % 2 == 0 else set()
            calls[-1:] = [(function, commas + 1)] if word == "," else []
            given, least = commas + (last[0] != "function"), _least(function)
            if word == ")" and given < least:
                raise ValueError(f"gives {function} too few arguments: it needs {least}")
            wants_value = word == ","
        elif wants_value and (kind == "function" or word == "("):
            calls.append((word[:-1].upper().rpartition("_XLFN.")[2], 0))
        elif wants_value and kind in ("text", "reference", "constant", "name"):
            wants_value = False
        elif kind == "operator" and (not wants_value or word in "+-"):
            wants_value = True
        elif word in (";", "，", "；"):
            raise ValueError(f"has {word!r}. Put a plain comma between arguments")
        elif word in ('"', ")") and not (calls and word == ")"):
            raise ValueError("is incomplete. Check brackets and quotes")
        elif wants_value or word != "%":
            raise ValueError(f"is malformed at {word!r}")
        last = kind, word
    if calls or wants_value:
        raise ValueError("is incomplete. Check brackets and quotes, and how it ends")
    return variables


def _least(function: str) -> int:
    return LEAST.get(function, int(bool(function) and function not in NO_ARGUMENTS.split()))


def _spelled(kind: str, word: str, variables: set[str]) -> str:
    if kind in ("name", "function") and word.lower().rstrip("(") in variables:
        return word if word.startswith("_xlpm.") else f"_xlpm.{word}"
    if kind == "reference":
        sheet, mark, area = word.rpartition("!")
        if area.endswith("#"):  # all that the cell spills
            return f"_xlfn.ANCHORARRAY({sheet}{mark}{area[:-1].upper()})"
        return sheet + mark + area.upper()
    return _prefixed(word.upper()) if kind == "function" and word[0] != "_" else word


@cache
def _prefixed(call: str) -> str:
    """XlsxWriter has the list of the functions that need a prefix."""
    return str(Worksheet()._prepare_formula(call, True))
