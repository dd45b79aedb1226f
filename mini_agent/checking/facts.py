"""What the model was shown, as facts: each number with its column, its row and its origin."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mini_agent.checking import figures, meanings, passages, queries
from mini_agent.checking.figures import Figure
from mini_agent.documents import formats
from mini_agent.errors import UserError

BY_FILE = "| file | "  # how the tables of `extract` and `delegate` start


class Shown(NamedTuple):
    """A tool's result or the user's words, as the model saw them."""

    names: Sequence[str]  # the files that it is from, or else who said it
    text: str
    sql: str = ""
    echoes: Sequence[float] = ()  # numbers that the model had typed, and so are no evidence


class Fact(NamedTuple):
    value: float
    kind: str  # as a Figure's; "rate" is the bare 12 that a column holds for 12% or 12万
    currency: str
    sign: int  # 0 for an amount, which does not rise or fall
    labels: frozenset[str]
    figure: Figure
    shown: Shown
    is_threshold: bool = False  # the 5000 of WHERE amount > 5000, which is good only as a bound


class Evidence(NamedTuple):
    facts: list[Fact]
    rows: list[set[str]]  # labels that stand in one column, so that one excludes the others
    columns: list[set[str]]  # the same, of those in one header


def of(shown: Shown) -> Evidence:
    return _of(shown._replace(names=tuple(shown.names), echoes=tuple(shown.echoes)))


@functools.lru_cache(maxsize=64)
def _of(shown: Shown) -> Evidence:
    found = []
    rows, columns = defaultdict[object, set[str]](set), defaultdict[object, set[str]](set)
    chosen = {name for text in queries.filters(shown.sql) for name in names_of(text)}
    cells = _figures(
        shown.text, not shown.sql and shown.names[0].lower().endswith((".csv", ".tsv"))
    )
    if shown.sql:  # its columns are named by the model
        cells = [each for each in cells if each.passage.text != each.passage.column]
    falling = {each.passage.column for each in cells if each.sign < 0}
    for figure in cells:
        passage, labels = figure.passage, set(chosen)
        for column, label in passage.labels:
            labels |= (names := names_of(label))
            rows[passage.header, column] |= names
        labels |= set(re.findall(r"(?<!\d)20\d\d(?!\d)", passage.column))
        labels |= _periods(passage.column or ("" if passage.header else passage.text))
        if passage.header and not shown.sql or passage.column.isdigit():
            labels.add(passage.column.casefold())
            columns[passage.header].add(passage.column.casefold())
        is_change = passage.column in falling or meanings.CHANGE.search(passage.column)
        sign = figure.sign or int(bool(passage.column and is_change))
        sign = 0 if meanings.EITHER_WAY.search(passage.column) else sign
        named = " ".join(
            [passage.column, *(label for _, label in passage.labels if len(label) < 4)]
        )
        currency = figure.currency or meanings.currency_in(named)
        for value, kind in _readings(figure, shown.sql):
            found.append(Fact(value, kind, currency, sign, frozenset(labels), figure, shown))
    for passage in passages.split(shown.text) if BY_FILE in shown.text else ():
        if passage.column == "file" and passage.header:  # also a file that gave no figure
            rows[passage.header, "file"] |= names_of(passage.text)
    if echoes := shown.echoes:  # even one that comes back rounded is still the model's own
        found = [fact for fact in found if not _is_echo(fact.figure, echoes)]
    for value in queries.thresholds(shown.sql):
        for each in (value, value / 100):
            found.append(Fact(each, "", "", 0, frozenset(), Figure("", ()), shown, True))
    return Evidence(found, list(rows.values()), list(columns.values()))


def _figures(text: str, is_csv: bool) -> list[Figure]:
    if is_csv and not re.search(r"(?m)^\|---", text):  # read as plain text, not parsed
        with suppress(UserError):
            pages = formats.read("shown.csv", text.encode(errors="replace")).pages
            text = "\n\n".join(page.text for page in pages)
    return figures.find(text, every=True)


def _is_echo(figure: Figure, echoes: Sequence[float]) -> bool:
    return any(low <= each <= high for low, high in figure.readings for each in echoes)


def names_of(label: str) -> set[str]:
    """A date is known by its month, and anything else by its words."""
    periods = _periods(label)
    is_only_a_date = periods and not re.search(r"[^\W\d年日份]", meanings.PERIOD.sub("", label))
    return periods if is_only_a_date else {label.casefold()}


def _periods(text: str) -> set[str]:
    words = text.replace("_", " ")
    found = meanings.PERIOD.finditer(words.title() if len(text) < 25 else words)
    return set(map(meanings.period, found))


def _readings(figure: Figure, sql: str) -> Iterator[tuple[float, str]]:
    column, value = figure.passage.column, figure.values[0]
    if figure.kind or not figure.passage.header:
        yield from ((each, figure.kind) for each in figure.values)
        return
    kind = meanings.column_kind(column) or ("money" if meanings.currency_in(column) else "")
    own = queries.expression(sql, column) if sql else ""
    is_quotient = "/" in own and ("/" in column or not kind)
    has_hundred = bool(re.search(r"\b100\b", own if "/" in own else sql))
    if kind == "percent" or is_quotient or meanings.MAYBE_PERCENT.search(column):
        is_fraction = not has_hundred if is_quotient or "/" in sql else value <= 1
        yield (value if is_fraction else value / 100), "percent"
        if not sql and value <= 1:  # 0.5 may be half of one percent
            yield value / 100, "percent"
        is_rate = kind == "percent" or is_quotient and has_hundred and re.search(r"\b100\b", column)
        kind = "rate" if is_rate else "" if is_quotient else kind
    is_scaled = bool(figures.heading_scales(column))  # under 金额(万元), 120 is not 120元
    yield value, "rate" if is_scaled else kind
    yield from ((each, kind) for each in figure.values[1:])
    has_unit = is_scaled or kind == "count" or meanings.currency_in(column)
    for scale in () if has_unit else figures.heading_scales(sql):
        yield value * scale, kind
    # sum(x) / 10000 gives 182.4, which the report then calls 182.4万.
    for divisor in re.findall(r"/\s*(10{3,9}\b|1e\d\b)", sql):
        yield value * float(divisor), kind
