"""A PDF form's calculated fields. Acrobat's stock calculations are worked out; no script is run."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal

from mini_agent.editing.text.fields import Entry, Field, inherited

STOCK = re.compile(r'\s*AFSimple_Calculate\(\s*"(\w+)"\s*,([^;]*)\)\s*;?\s*')
FORMAT = re.compile(r'AFNumber_Format\(\s*(\d+)\s*,\s*([0-3])\s*,[^"]*"([^"]*)"\s*,\s*(\w+)')
SEPARATORS = ((",", "."), ("", "."), (".", ","), ("", ","))  # of thousands, and of decimals
NUMBER = re.compile(r"-?(\d+|\d{1,3}(,\d{3})+(?=\.))(\.\d+)?")  # 1,200 may be 1.2 to a viewer
WAYS: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "SUM": lambda numbers: Decimal(sum(numbers)),
    "PRD": lambda numbers: Decimal(math.prod(numbers)),
    "AVG": lambda numbers: Decimal(sum(numbers)) / len(numbers),
    "MIN": min,
    "MAX": max,
}


def in_order(fields: list[Field], settings: Entry) -> list[Field]:
    order = [each.get_object() for each in inherited(settings, "/CO", [])]
    found = (field for entry in order for field in fields if field.entry is entry)
    return [field for field in found if field.kind == "text" and _script(field, "/C")]


def reads(field: Field, names: set[str]) -> bool:
    """Whether it may. A script that makes up its fields' names may read any."""
    script = _script(field, "/C")
    if re.search(r"getField\((?!\s*(\"[^\"]*\"|'[^']*')\s*\))", script):
        return bool(names)
    named = _names(script)
    return not named or any(_is_among(name, named) for name in names)


def value(field: Field, fields: list[Field]) -> tuple[str, str]:
    """As it is stored and as it is shown. Both are empty if it is not known."""
    stock = STOCK.fullmatch(_script(field, "/C"))
    if not stock or stock[1] not in WAYS:
        return "", ""
    inputs = [each for each in fields if _is_among(each.name, _names(stock[2]))]
    texts = [str(inherited(each.entry, "/V", "")).strip() for each in inputs]
    is_unknown = any(_script(e, "/C") and not text for e, text in zip(inputs, texts, strict=True))
    if is_unknown or not texts or not all(NUMBER.fullmatch(text or "0") for text in texts):
        return "", ""
    result = WAYS[stock[1]]([Decimal(text.replace(",", "") or 0) for text in texts])
    stored = f"{round(result, 10).normalize():f}"
    if not (format := FORMAT.search(_script(field, "/F"))):
        return stored, stored
    thousands, point = SEPARATORS[int(format[2])]
    rounded = result.quantize(Decimal(10) ** -int(format[1]), ROUND_HALF_UP)
    shown = f"{rounded:,f}".translate({ord(","): thousands, ord("."): point})
    currency = re.sub(r"\\u(\w{4})", lambda found: chr(int(found[1], 16)), format[3])
    return stored, currency + shown if format[4] == "true" else shown + currency


def _names(script: str) -> list[str]:
    quoted = re.findall(r"[\"']([^\"']*)[\"']", script)
    return [name.strip() for each in quoted for name in (each, *each.split(","))]


def _is_among(name: str, named: list[str]) -> bool:
    """A parent's name stands for all its fields."""
    return any(name == each or name.startswith(f"{each}.") for each in named)


def _script(field: Field, event: str) -> str:
    holders = (inherited(inherited(e, "/AA", {}), event, {}) for e in (field.entry, *field.widgets))
    script = next((each["/JS"] for each in holders if "/JS" in each), "")
    return script.get_data().decode("latin-1") if hasattr(script, "get_data") else str(script)
