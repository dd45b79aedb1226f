"""What a query can call, beyond SQLite's own functions."""

import re
import sqlite3
import statistics
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from mini_agent.errors import UserError
from mini_agent.tables import display, doubts, values

NUMERIC = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
LEGAL_FORM = re.compile(
    r"\b(inc(orporated)?|corp(oration)?|co(mpany)?|ltd|limited|llc|llp|plc|gmbh|ag|sa|bv|pty|the)\b"
    r"|(股份)?有限(责任)?公司|公司|株式会社"
)
UNDERSTOOD = re.compile(r"(?i)\d{4}-\d\d-\d\d|\d\d:\d\d|now$|$")
NO_PADDING = re.compile(r'("[^"]*"|\\.)|[_*;\[]')  # in a query, yyyy_mm means 2026_01


def register(db: sqlite3.Connection) -> list[str]:
    """Returns a list that will hold the reason if one fails, since SQLite drops it."""
    failures = []

    def checked(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (UserError, re.error, IndexError) as error:
            failures.append(str(error).rstrip("."))
            raise

    functions: list[tuple[str, list[int], Callable[..., Any]]] = [
        ("text", [2], lambda value, format: text(value, str(format))),
        ("_a_number", [1], _a_number),
        ("_a_text", [1], _a_text),
        ("_a_date", [1], _a_date),
        ("number", [1], _number),
        ("regexp_replace", [3], _on_text(lambda value, old, new: re.sub(old, new, value))),
        ("regexp_extract", [2, 3], _on_text(_extract)),
        ("similarity", [2], _on_text(similarity)),
        ("regexp", [2], _on_text(lambda pattern, value: bool(re.search(pattern, value)))),
        ("like", [2, 3], _on_text(_like)),
        ("lower", [1], _on_text(str.lower)),
        ("upper", [1], _on_text(str.upper)),
    ]
    for name, counts, function in functions:
        for count in counts:
            db.create_function(name, count, partial(checked, function), deterministic=True)
    for name, work in [("median", statistics.median), ("stddev", _deviation)]:
        db.create_window_function(name, 1, partial(_Gathering, work))  # type: ignore[arg-type]
    db.create_collation("NOCASE", _compare_folded)
    return failures


def _on_text(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: None if None in values else function(*map(_a_text, values))


class _Gathering:
    """An aggregate that needs all of its values at once. It also works over a window."""

    def __init__(self, work: Callable[[list[float]], float | None]) -> None:
        self.work, self.numbers = work, list[float]()

    def step(self, value: float | None) -> None:
        if value is not None:
            self.numbers.append(value)

    def inverse(self, value: float | None) -> None:
        if value is not None:
            self.numbers.remove(value)

    def value(self) -> float | None:
        return self.work(self.numbers) if self.numbers else None

    finalize = value


def _deviation(numbers: list[float]) -> float | None:
    """Of a sample, as Excel's STDEV."""
    return statistics.stdev(numbers) if len(numbers) > 1 else None


def _extract(value: str, pattern: str, group: str = "") -> str | None:
    """The first match; or its first group, if the pattern has one."""
    found = re.search(pattern, value)
    return found[int(group) if group else min(found.re.groups, 1)] if found else None


def _compare_folded(a: str, b: str) -> int:
    a, b = a.casefold(), b.casefold()
    return (a > b) - (a < b)


def _like(pattern: str, value: str, escape: str = "") -> bool:
    return bool(_like_pattern(pattern, escape).fullmatch(value))


@lru_cache(maxsize=1024)
def _like_pattern(pattern: str, escape: str) -> re.Pattern[str]:
    """Each stretch between two % takes its first match and keeps it, so nothing backtracks."""
    stretches = [""]
    for token in re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL):
        if token == "%":
            stretches.append("")
        else:
            stretches[-1] += "." if token == "_" else re.escape(token[-1])
    first, *rest = stretches
    middle = "".join(f"(?>.*?{each})" for each in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.IGNORECASE | re.DOTALL)


def _a_number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.strip() and not NUMERIC.fullmatch(value):
        advice = "number(x) reads an amount out of text, and julianday(x) counts a date in days"
        raise UserError(f"{value[:60]!r} is text, and cannot be reckoned with. {advice}.")
    return int(value) if value.isdecimal() and len(value) < 19 else _number(value)


def _a_text(value: Any) -> Any:
    return (
        f"{value:.15g}" if isinstance(value, float) else str(value) if type(value) is int else value
    )


@lru_cache(maxsize=10_000)
def _a_date(value: Any) -> Any:
    """What SQLite's date functions understand, where they would give NULL or a wrong day."""
    if isinstance(value, int | float):
        found = value if 1e6 < value < 6e6 else values.date_of_number(value)  # a Julian day stays
    elif value is None or UNDERSTOOD.match(value):
        return value
    else:
        readings = {values.date(value, True), values.date(value, False)} - {None}
        if value.isdecimal():
            readings = {values.date_of_number(int(value))}
        found = readings.pop() if len(readings) == 1 else None
    if found is None:
        raise UserError(f"{value!r} is no sure date. Make it like '2026-01-31', or leave it out.")
    return found


def _number(value: Any) -> float | None:
    """As a column of amounts would be read. Whatever is no amount is NULL."""
    found = doubts.read(value, "number", [])
    return None if found is None else float(found)


def similarity(a: str, b: str) -> float:
    """From 0 to 1: the share of their letter pairs that two names have in common."""
    first, second = _pairs(a), _pairs(b)
    return round(2 * len(first & second) / (len(first) + len(second) or 1), 3)


@lru_cache(maxsize=100_000)
def _pairs(name: str) -> frozenset[str]:
    """Case, accents, punctuation, word order and endings such as Ltd make no difference."""
    plain = re.sub(r"[\u0300-\u036f.'’]", "", unicodedata.normalize("NFKD", name.casefold()))
    words = re.findall(r"[^\W_]+", LEGAL_FORM.sub(" ", plain)) or re.findall(r"[^\W_]+", plain)
    padded = (f" {word} " if word.isascii() or len(word) < 2 else word for word in words)
    return frozenset(word[at : at + 2] for word in padded for at in range(len(word) - 1))


def text(value: Any, format: str) -> str | None:
    """Excel's TEXT. Other text stays as it is, and NULL stays NULL."""
    if date := display.as_date(value):
        if not re.search("(?i)[ymdhs]", format):
            raise UserError(f"{format!r} is no format for a date. Use one like 'yyyy-mm-dd'.")
        return display.excel_date(date, NO_PADDING.sub(lambda m: m[1] or "\\" + m[0], format))
    if isinstance(value, int | float):
        return display.plain_number(float(value), format)
    return None if value is None else str(value)
