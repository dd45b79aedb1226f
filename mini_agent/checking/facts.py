"""What the model was shown, as facts: each number in every unit that it may be cited in."""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mini_agent.checking import figures, queries
from mini_agent.checking.figures import Figure
from mini_agent.checking.passages import Passage
from mini_agent.documents import formats
from mini_agent.errors import UserError


class Shown(NamedTuple):
    """A tool's result or the user's words, as the model saw them."""

    names: Sequence[str]  # the files that it is from, or else who said it
    text: str
    sql: str = ""
    echoes: Sequence[float] = ()  # numbers that the model had typed, and so are no evidence
    origin: str = ""  # in words, for the page of sources

    def __hash__(self) -> int:
        return hash(self.text)


class Fact(NamedTuple):
    value: float
    kind: str  # a Figure's, an "edge", or a "rate". A plain number ("") bears out only a plain one
    currency: str
    text: str
    passage: Passage
    shown: Shown


@functools.lru_cache(maxsize=64)
def of(shown: Shown) -> list[Fact]:
    text, found = shown.text, list[Fact]()
    is_query = queries.is_sql(shown.sql)
    if not shown.sql and shown.names[0].lower().endswith((".csv", ".tsv")) and "|---" not in text:
        with suppress(UserError):  # it was read as plain text, and not parsed
            pages = formats.read("shown.csv", text.encode(errors="replace")).pages
            text = "\n\n".join(f"## {page.label}\n\n{page.text}" for page in pages)
    for figure in (numbers := figures.find(text, every=True)):
        passage, (low, high) = figure.passage, figure.span
        is_alias = is_query and passage.column is None and passage.line.startswith("|")
        if not is_alias and not any(low <= each <= high for each in shown.echoes):
            about = figure.currency, figure.text, passage, shown
            found += [Fact(value, kind, *about) for kind, value in _readings(figure, shown.sql)]
    codes = [] if shown.sql else re.findall(figures.CODE, text, re.I)  # the 14.2 of v14.2
    rows = len(re.findall(r"(?m)^\| (?!row \|)| bytes\)$", text))  # of a table, or a list of files
    counts = [(str(n), f"It lists {n} rows.") for n in (rows, rows - 1) if n > 1]
    scales = {n for figure in numbers for n in figure.scales}  # as in "multiplied by 10,000"
    counts += [(f"{n:.0f}", f"It gives amounts in units of {n:,.0f}.") for n in scales]
    for number, line in counts + [(n, n) for n in codes if n[2:]]:
        if re.fullmatch(r"\d+(\.\d+)?", number) and float(number) not in shown.echoes:
            found.append(Fact(float(number), "", "", number, Passage(line, "", line), shown))
    # The 30 of WHERE days <= 30 says where one band ends, and that the next starts at 31.
    limits = map(float, re.findall(r"(?i)(?:[<>]=?|between|and)\s*(\d+(?:\.\d+)?)", shown.sql))
    edges = {edge for n in limits for edge in (n - 1, n, n + 1, n / 100)}
    return found + [Fact(each, "edge", "", "", Passage(""), shown) for each in edges]


def _readings(figure: Figure, sql: str) -> Iterator[tuple[str, float]]:
    number, column = figure.number, figure.passage.column
    yield "", number
    if figure.kind and not figure.scales:
        yield figure.kind, number * figure.factor
    elif column is not None or not queries.is_sql(sql):  # not our own note, as of a table's size
        # sum(x) / 10000 gives 182.4, which the report then calls 182.4万.
        scales = [*figure.scales, *map(float, re.findall(r"/\s*(10{3,9}\b|1e\d\b)", sql))]
        scales += [] if figures.scale_in(column) else [1]  # under 金额(万元), 120 is not 120元
        yield from (("amount", number * scale) for scale in scales)
    is_cell = column is not None and figure.text == figure.passage.text.lstrip("-")
    if not figure.kind and (is_cell or sql and not queries.is_sql(sql)):
        # A cell, or what a script prints, may hold 12% as 12, or as 0.12.
        yield "rate", number / 100
        if number <= 1 or number < 10 and not number.is_integer():
            yield "rate", number


def invented(shown: list[Shown], constants: list[float]) -> list[float]:
    """Those from nowhere. SQL cannot reach the user's words or a page, so their numbers have to be
    typed in: with a tax of 13% given, 0.13, 1.13, 0.87 and 113 are not invented. Nor is
    0.5, given 1.5 times."""
    given = {f.value for each in shown for f in of(each) if f.kind not in ("edge", "rate")} - {0}

    def is_given(value: float) -> bool:
        forms = [value, value - 1, 1 - value, value / 100, value / 100 - 1, 1 - value / 100]
        if value < 1:
            forms.append(1 + value)
        return any(abs(form - each) < 1e-9 * max(each, 1) for form in forms for each in given)

    return [value for value in constants if not is_given(value)]
