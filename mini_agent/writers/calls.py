"""A formula as a tree of calls, and whether it works on arrays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mini_agent.readers import references
from mini_agent.writers.formulas import TOKEN

REDUCE = """AND AREAS AVEDEV AVERAGE AVERAGEA COLUMNS CONCAT CORREL COUNT COUNTA COUNTBLANK GEOMEAN
    INTERCEPT IRR MAX MAXA MEDIAN MIN MINA MODE MODE.SNGL OR PRODUCT ROWS RSQ SLOPE STDEV STDEV.P
    STDEV.S STDEVP SUM SUMPRODUCT SUMSQ VAR VAR.P VAR.S VARP XIRR"""
FIRST = """INDEX LARGE OFFSET PERCENTILE PERCENTILE.EXC PERCENTILE.INC PERCENTRANK QUARTILE
    QUARTILE.EXC QUARTILE.INC SMALL TRIMMEAN"""
MOST = 255  # arguments
# Which arguments take a whole range. Anywhere else, a plain formula takes one cell of it.
TAKES_RANGE = {
    name: places
    for names, places in {
        REDUCE: range(MOST),
        FIRST: [0],
        "HLOOKUP MATCH RANK RANK.AVG RANK.EQ VLOOKUP XMATCH": [1],
        "FORECAST LOOKUP XLOOKUP XNPV": [1, 2],
        "NETWORKDAYS WORKDAY": [2],
        "NETWORKDAYS.INTL WORKDAY.INTL": [3],
        "NPV SUBTOTAL": range(1, MOST),
        "AGGREGATE TEXTJOIN": range(2, MOST),
        "AVERAGEIF COUNTIF COUNTIFS SUMIF": range(0, MOST, 2),
        "AVERAGEIFS MAXIFS MINIFS SUMIFS": [0, *range(1, MOST, 2)],
    }.items()
    for name in names.split()
}
MAKE_ARRAYS = {"ANCHORARRAY", "MAKEARRAY", "MUNIT", "RANDARRAY", "SEQUENCE", "TEXTSPLIT"}
MAKE_ARRAYS |= {"HSTACK", "VSTACK"}
ALWAYS_ON_ARRAYS = {"AGGREGATE", "INDEX", "LOOKUP", "MMULT", "SUMPRODUCT", "XLOOKUP", "{"}
CHOICES = {"CHOOSE", "IF", "IFERROR", "IFNA"}  # these need the mark even inside SUMPRODUCT


@dataclass
class Call:
    """A function with its arguments, a pair of brackets, or the whole formula."""

    opening: str  # "SUM(", "(" or ""
    arguments: list[list["str | Call"]]

    def __str__(self) -> str:
        inside = ",".join(map(joined, self.arguments))
        return f"{self.opening}{inside})" if self.opening else inside

    @property
    def name(self) -> str:
        return bare(self.opening[:-1])

    def walk(self) -> Iterator["Call"]:
        """Inner calls come first."""
        for argument in self.arguments:
            for part in argument:
                if isinstance(part, Call):
                    yield from part.walk()
        yield self


def bare(function: str) -> str:
    return function.upper().removeprefix("_XLFN.").removeprefix("_XLWS.")


def joined(parts: list[str | Call]) -> str:
    return "".join(map(str, parts)).strip()


def parsed(formula: str) -> Call:
    opened = [Call("", [[]])]
    for token in TOKEN.finditer(formula):
        if token["function"] or token[0] == "(":
            opened[-1].arguments[-1].append(call := Call(token[0], [[]]))
            opened.append(call)
        elif token[0] == ")" and len(opened) > 1:
            opened.pop()
        elif token[0] == ",":
            opened[-1].arguments.append([])
        else:
            opened[-1].arguments[-1].append(token[0])
    return opened[0]


def needs_array(formula: str) -> bool:
    """In a file, SUM(A1:A3*B1:B3) takes one row of each, unless it is marked as an array's."""
    return any(around[-1:] != ["SUMPRODUCT"] for around in array_uses(formula))


def is_intersected(around: list[str]) -> bool:
    """Whether Excel takes one cell of an array that stands there, in a formula with no mark."""
    deciding = [name for name in around if name in ALWAYS_ON_ARRAYS or name in CHOICES]
    return not deciding or deciding[-1] in CHOICES


def array_uses(formula: str) -> list[list[str]]:
    """For each array that stands where one value is expected, the functions round it."""
    return list(_uses(parsed(formula), [])) if re.search("[:{(]", formula) else []


def _uses(call: Call, around: list[str]) -> Iterator[list[str]]:
    if call.name:
        around = [*around, call.name]
    for place, argument in enumerate(call.arguments):
        parts = [part for part in argument if isinstance(part, Call) or part.strip()]
        is_expected = len(parts) == 1 and place in TAKES_RANGE.get(call.name, ())
        for part in parts:
            if isinstance(part, Call):
                yield from _uses(part, around)
                if part.name in MAKE_ARRAYS or _gives_range(part) and not is_expected:
                    yield around
            elif part.startswith("{") and not is_expected:
                yield [*around, "{"]
            elif _dimensions(part) and not is_expected:
                yield around


def _gives_range(call: Call) -> bool:
    if call.name not in ("INDEX", "INDIRECT", "OFFSET", "XLOOKUP"):
        return False
    first, *rest = map(joined, call.arguments)
    if call.name == "INDEX":
        return "0" in rest or "" in rest or len(rest) == 1 and _dimensions(first) == 2
    if call.name == "OFFSET":
        return bool(_dimensions(first)) or any(size != "1" for size in rest[2:])
    if call.name == "XLOOKUP":
        return len(rest) > 1 and _dimensions(rest[1]) == 2
    return ":" in first


def _dimensions(text: str) -> int:
    """2 for a block, 1 for a row or a column, and 0 for anything else."""
    token = references.TOKEN.fullmatch(text) if ":" in text else None
    if not token or not token["area"]:
        return 0
    area = references.parsed(token["area"])
    return sum(not edges or edges[0].place != edges[-1].place for edges in area)
