"""Tell what a query took from its tables from what was typed into it."""

import re
from collections.abc import Iterator
from typing import Any

from mini_agent.checking import figures
from mini_agent.documents.writing import sums

TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/"""
    r"|0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\w+|[<>=!]+|\S",
    re.IGNORECASE | re.DOTALL,
)
NUMBER = re.compile(r"\.?\d")
GIVING = {"select", "values", "then", "else"}  # what follows ends up in the result
CHOOSING = {"where", "having", "on", "when", "by", "limit"}  # what follows picks rows
WITH_OPTIONS = {
    "round",
    "substr",
    "substring",
    "lag",
    "lead",
    "nullif",
    "text",
}  # as in round(x, 1)
POWERS = {10.0**power for power in range(-8, 10)}
PERIODS = {*range(2, 13), 24, 30, 52, 60, 365}  # to divide by, for an average


def typed(sql: str) -> Iterator[tuple[re.Match[str], float]]:
    """The constants that can reach the result, apart from those that only change its unit."""
    tokens = [each for each in TOKEN.finditer(sql) if not each[0].startswith(("--", "/*"))]
    words = ["", "", *(token[0].lower() for token in tokens), "", ""]
    gives, outer = True, list[tuple[bool, str]]()
    cases: list[bool] = []
    for place, token in enumerate(tokens):
        earlier, before, word, after, later = words[place : place + 5]
        if word == "(":
            outer.append((gives, before))
            gives = gives and before not in ("over", "in")
        elif word == ")" and outer:
            gives = outer.pop()[0]
        elif word == "," and outer and outer[-1][1] in WITH_OPTIONS:
            gives = False
        elif word == "case":
            cases.append(gives)
        elif word == "end" and cases:
            gives = cases.pop()
        elif word in GIVING | CHOOSING:
            gives = word in GIVING
        elif not gives or before[:1] in ("<", ">", "=", "!") or before == "as":
            continue
        elif word.startswith("'") and figures.find(word):
            yield token, max(figures.numbers(word), default=0)
        elif NUMBER.match(word) and (value := _value(word)) not in (0, 1):
            scales_left = before in ("*", "/") and not NUMBER.match(earlier)
            scales_right = after == "*" and not NUMBER.match(later)
            is_unit = value in POWERS and (scales_left or scales_right)
            if not is_unit and not (before == "/" and value in PERIODS):
                yield token, value


def disturbed(sql: str, given: set[float]) -> str:
    """The query with other constants. A cell that stays the same does not depend on them."""
    for token, value in reversed(list(typed(sql))):
        if not any(abs(value - each) < 1e-9 or abs(value - 1 - each) < 1e-9 for each in given):
            sql = f"{sql[: token.start()]}({value * 1.37 + 7}){sql[token.end() :]}"
    return sql


def numbers(sql: str, rows: list[list[Any]], others: list[list[Any]], total: bool) -> set[float]:
    """The values that a query and its disturbed twin agree on."""
    if total:
        rows, others = [*rows, sums(rows)], [*others, sums(others)]
    pairs = (zip(*both, strict=False) for both in zip(rows, others, strict=False))
    cells = {cell for pair in pairs for cell, other in pair if cell == other and cell is not None}
    found = {abs(float(cell)) for cell in cells if not isinstance(cell, str)}
    found |= figures.numbers("\n".join(f"| {cell}" for cell in cells if isinstance(cell, str)))
    # sum(x) / 10000 gives 182.4, which the report then calls 182.4万.
    divisors = {float(each) for each in re.findall(r"/\s*(10{3,9}\b|1e\d\b)", sql)}
    if figures.PERCENTS.search(sql) or re.search(r"\b100\b", sql):
        divisors.add(0.01)
    return found | {value * divisor for divisor in divisors for value in found}


def _value(word: str) -> float:
    return float.fromhex(word) if word.startswith("0x") else float(word)
