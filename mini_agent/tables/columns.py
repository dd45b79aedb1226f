"""Give a column one type. A cell that does not plainly fit keeps its text, and raises a doubt."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from mini_agent.readers.sheets import Measured, Percent, Unknown, show, some
from mini_agent.tables import doubts, headers, units, values
from mini_agent.tables.doubts import Doubt
from mini_agent.tables.habits import Habits
from mini_agent.tables.units import Unit

BLANKS = {"-", "--", "---", "—", "——", "–", "/", "n/a", "n.a.", "na", "nan", "null", "none", "无"}
NO_VALUE = {"nil", "tbd", "tba", "tbc", "pending", "absent", "unknown", "待定", "暂无", "缺考"}
MISSING = BLANKS | NO_VALUE
ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")
DASH = re.compile(rf"({values.MONEY}) *[-–—]|[-–—] *({values.MONEY})")  # zero, to an accountant
CODE = re.compile(r"(?=.*\d)[A-Za-z\d][\w/-]*", re.ASCII)
PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.(?:\d{1,2}|\d{4,}))?", re.ASCII)
FILLERS = {-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0}
NUMERIC = (float, int, Percent, Measured)
MAX_LABELS = 5_000  # of one column, to be searched for one label in several spellings


@dataclass
class Column:
    kind: str  # "number", "date" or "text"
    cells: list[Any]  # None where a cell is empty
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unit: Unit = Unit()
    labels: list[str] = field(default_factory=list)  # its distinct texts, unless they are many

    def numbers(self) -> list[Any]:
        """At a first reading."""
        if not self.doubts:
            return self.cells
        ways = {"all_amounts"} | {each.ways[0] for each in self.doubts} - {"as_text"}
        return [doubts.read(cell, "number", ways) for cell in self.cells]


@dataclass
class Cells:
    """A column as it stands in the file."""

    name: str
    cells: Sequence[Any]
    rows: Sequence[int]  # the sheet's number for each cell's row
    habits: Habits
    unit: Unit = Unit()  # by its heading

    def cite(self, wanted: Collection[Any]) -> str:
        pairs = zip(self.rows, self.cells, strict=True)
        return some([f"row {row} {_kept(cell)[:40]!r}" for row, cell in pairs if cell in wanted], 4)

    def rows_of(self, wanted: Collection[Any]) -> list[int]:
        return [row for row, cell in zip(self.rows, self.cells, strict=True) if cell in wanted]

    def unusable(self, wanted: Collection[Any], kind: str) -> Doubt:
        ways = ["known_only"]
        if kind == "number" and any(values.number_inside(show(cell)) for cell in wanted):
            ways.append("all_amounts")
        cause = f"has no plain {kind} in {self.cite(wanted)}"
        if any(show(cell).startswith("=") for cell in wanted):
            cause += ". Saving the file in Excel gives a formula its value"
        return Doubt(cause, ways, rows=self.rows_of(wanted), is_unknown=True)


def typed(source: Cells) -> Column:
    kinds = set(map(type, source.cells))
    # Each distinct text is interpreted once, which is what keeps a long column fast.
    distinct = dict.fromkeys(source.cells) if kinds & {str, Unknown} else {}
    texts = {cell: _clean(cell) for cell in distinct if isinstance(cell, str)}
    present = {raw: text for raw, text in texts.items() if text and not _is_blank(text)}
    column = None
    if kinds == {float}:
        column = Column("number", list(source.cells), unit=source.unit)
    elif kinds & {datetime.date, datetime.datetime} or _mostly_dates(present):
        column = _dates(source, present)
    elif datetime.timedelta in kinds:
        column = _durations(source, present)
    elif not _are_codes(present, kinds):
        column = _numbers(source, present)
    if column and column.kind == "number":
        _doubt_fillers(source, column)
    return column or _text(source, texts, present)


def _doubt_fillers(source: Cells, column: Column) -> None:
    """Instruments and surveys write -999 where they have no value. It lies far from the rest."""
    for filler in FILLERS.intersection(column.cells):
        others = [abs(cell) for cell in column.cells if type(cell) is float and cell != filler]
        if max(others, default=0) * 3 < -filler:
            rows = [n for n, cell in zip(source.rows, column.cells, strict=True) if cell == filler]
            cause = f"has {show(filler)}, which may mean no value, in row {some([*map(str, rows)])}"
            column.doubts.append(Doubt(cause, ["as_read", "known_only"], rows=rows))


def are_whole(column: Column) -> bool:
    numbers = (cell for cell in column.cells if isinstance(cell, float))
    return column.kind == "number" and all(0 <= n < 1e15 and n.is_integer() for n in numbers)


def _clean(text: str) -> str:
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text).strip()


def _is_blank(text: str) -> bool:
    return text.lower() in BLANKS or bool(DASH.fullmatch(text))


def _kept(cell: Any) -> str:
    """A cell's text, with all that its format added."""
    if type(cell) is Percent:
        return f"{show(cell * 100)}%"
    return f"{show(cell)} {cell.unit}" if type(cell) is Measured else _clean(show(cell))


def _are_codes(texts: dict[str, str], kinds: set[type]) -> bool:
    if any(map(values.IDENTIFIER.fullmatch, texts.values())):
        return True
    return kinds == {str} and all(map(values.YEAR_MONTH.fullmatch, texts.values()))


def _strays(source: Cells, texts: dict[Any, str], kind: str) -> list[Doubt]:
    """Cells that are no number or date. A word that means "no value" is only kept to be seen."""
    if words := {raw for raw, text in texts.items() if text.lower() not in NO_VALUE}:
        return [source.unusable(words, kind)]
    return [Doubt(f"has no value in {source.cite(texts)}", ["known_only"])] if texts else []


def _numbers(source: Cells, texts: dict[str, str]) -> Column | None:
    plain = {raw: float(text) for raw, text in texts.items() if PLAIN.fullmatch(text)}
    parsed = {raw: n for raw in texts if raw not in plain and (n := values.number(texts[raw]))}
    strays = {raw: text for raw, text in texts.items() if raw not in plain and raw not in parsed}
    strays |= {cell: show(cell) for cell in source.cells if type(cell) in (bool, datetime.time)}
    words = {raw for raw, text in strays.items() if _is_word(raw, text)}
    numbers = [c for c in source.cells if type(c) in NUMERIC or c in plain or c in parsed]
    count = len(numbers)
    if not count or words and sum(cell in words for cell in source.cells) > count:
        return None
    mark = source.habits.decimal_mark(plain, parsed, source.unit.name)
    meanings: dict[Any, Any] = plain | {raw: doubts.read(raw, "number", mark[:1]) for raw in parsed}
    unit, mixed = _unit(source.unit, parsed, numbers)
    found = _strays(source, strays, "number") + _sides(source, parsed, count) + mixed
    kept = strays.keys() | {raw for raw, number in parsed.items() if number.side}
    unsure = {raw for raw, n in parsed.items() if len({n.point, n.comma} - {None}) == 2}
    if unsure and (len(mark) > 1 or found):
        cause = f"could have a decimal point or a decimal comma: {source.cite(unsure)}"
        found.insert(0, Doubt(cause, mark, is_local=True))
        kept |= unsure
    cells = [
        _kept(cell)
        if type(cell) is not float and cell in kept or mixed and _has_unit(cell, parsed)
        else meanings.get(cell)
        if isinstance(cell, str) or cell is None
        else float(cell)
        for cell in source.cells
    ]
    column = Column("number", cells, doubts=found, unit=unit)
    if unit.name == "%":
        column.notes.append("holds percentages as fractions: 12% is 0.12")
    if not words or parsed or not are_whole(column):
        return column
    if headers.ID.search(source.name) or any(CODE.fullmatch(strays[raw]) for raw in words):
        return None  # ids, of which some have letters
    if all(strays[raw].isalpha() for raw in words):
        found[0].are_labels = True  # 101, 102 and WALKIN can be counted, though not added up
        found[0].ways.insert(0, "as_text")
    return column


def _is_word(raw: Any, text: str) -> bool:
    return type(raw) is not Unknown and text.lower() not in NO_VALUE and not ERROR.fullmatch(text)


def _has_unit(cell: Any, parsed: dict[str, values.Number]) -> bool:
    return type(cell) in (Percent, Measured) or cell in parsed


def _sides(source: Cells, parsed: dict[str, values.Number], count: int) -> list[Doubt]:
    """Where only some amounts are marked CR, or only some DR, those have the other sign."""
    marked = {raw for raw, number in parsed.items() if number.side}
    sides = {parsed[raw].side for raw in marked}
    if not sides:
        return []
    ways = ["dr_negative", "cr_negative"]
    if len(sides) == 1:
        is_other_sign = len(source.rows_of(marked)) < count
        ways = ["cr_negative" if is_other_sign == ("CR" in sides) else "dr_negative"]
    return [Doubt(f"marks amounts as CR or DR: {source.cite(marked)}", ways)]


def _unit(
    heading: Unit, parsed: dict[str, values.Number], numbers: list[Any]
) -> tuple[Unit, list[Doubt]]:
    """The column's one unit, or else the doubt that its several raise."""
    examples: dict[str, Any] = {}  # a cell for each unit
    for cell in numbers:
        own = cell.unit if type(cell) is Measured else parsed[cell].unit if cell in parsed else ""
        own = "%" if type(cell) is Percent else own
        is_fraction = type(cell) is float and abs(cell) <= 1 or cell in ("0", 0)
        if own or not is_fraction:
            examples.setdefault(own, cell)
    named = {units.name_of(own): cell for own, cell in examples.items()}
    stated = (named.keys() | {heading.name}) - {""}
    scales = {n.power for n in parsed.values() if n.power > 0 or n.unit == "元"}
    has_own_scale = heading.power and scales
    if len(stated) > 1 or "%" in named and "" in named or has_own_scale:
        cited = some([repr(_kept(cell)) for cell in named.values()])
        under = f", under {heading.said!r}" if heading.said else ""
        ways = ["any_unit", "as_percent"] if named.keys() == {"%", ""} else ["any_unit"]
        doubt = Doubt(f"mixes units: {cited}{under}", ways, units=sorted({*named, ""}))
        doubt.is_firm = bool(has_own_scale)
        return Unit(), [doubt]
    name = stated.pop() if stated else ""
    return Unit(heading.power, name, heading.said or next(filter(None, examples), "")), []


def _durations(source: Cells, texts: dict[str, str]) -> Column:
    def hours(cell: Any) -> Any:
        if isinstance(cell, datetime.time):
            return cell.hour + cell.minute / 60 + cell.second / 3600
        if isinstance(cell, datetime.timedelta):
            return cell.total_seconds() / 3600
        return f"{show(cell)} (no duration)" if cell in others else texts.get(cell)

    others = {cell: show(cell) for cell in source.cells if isinstance(cell, float) and cell}
    found = _strays(source, texts | others, "number")
    return Column("number", list(map(hours, source.cells)), ["holds durations, in hours"], found)


def _mostly_dates(texts: dict[str, str]) -> bool:
    sample = list(islice(texts.values(), 200))
    found = sum(bool(values.date(text, True) or values.date(text, False)) for text in sample)
    return found > 0 and found * 2 >= len(sample)


def _dates(source: Cells, texts: dict[str, str]) -> Column | None:
    day_first, month_first = (
        {raw: iso for raw, text in texts.items() if (iso := values.date(text, order))}
        for order in (True, False)
    )
    order = source.habits.date_order(day_first.keys(), month_first.keys())
    meanings: dict[Any, Any] = month_first | day_first
    if order == ["month_first"]:
        meanings |= month_first
    others = {cell for cell in set(source.cells) if not isinstance(cell, str)}
    stored = {cell: show(cell) for cell in others if isinstance(cell, datetime.date)}
    counted: dict[Any, str] = {
        n: day for n in others if type(n) is float and (day := values.date_of_number(n))
    }
    counted |= {t: day for t in texts if t.isdecimal() and (day := values.date_of_number(int(t)))}
    meanings |= stored | counted
    if sum(cell in meanings for cell in source.cells) * 2 < sum(c != "" for c in source.cells):
        return None
    strays = {raw: show(raw) for raw in [*texts, *others] if raw not in meanings}
    found = _strays(source, strays, "date")
    unsure = {raw for raw in day_first if month_first.get(raw, day_first[raw]) != day_first[raw]}
    if unsure and len(order) > 1:
        found.append(Doubt(f"could have the day or the month first: {source.cite(unsure)}", order))
        meanings |= {raw: texts[raw] for raw in unsure}
    elif not unsure and day_first.keys() != month_first.keys() and _may_be_swapped(stored):
        left = source.cite(day_first.keys() ^ month_first.keys())
        cause = f"has dates that Excel left as text ({left}), so it may have swapped day and month"
        cause += f" in those that it took for dates ({source.cite(stored)})"
        found.append(Doubt(cause, ["as_stored", "swapped"]))
        meanings |= {raw: texts[raw] for raw in day_first.keys() ^ month_first.keys()}
    cells = [_kept(cell) if cell in strays else meanings.get(cell) for cell in source.cells]
    return Column("date", cells, doubts=found)


def _may_be_swapped(stored: dict[Any, str]) -> bool:
    return all(day.day <= 12 for day in stored) and any(day.day != day.month for day in stored)


def _text(source: Cells, texts: dict[str, str], present: dict[str, str]) -> Column:
    shown = [(texts[c] if isinstance(c, str) else _kept(c)) or None for c in source.cells]
    column = Column("text", shown)
    if unknown := {cell for cell in texts if type(cell) is Unknown}:
        column.doubts.append(source.unusable(unknown, "value"))
    if len(labels := set(shown) - {None}) <= MAX_LABELS:
        column.labels = [label for label in dict.fromkeys(shown) if label]
    sample = [text for text in shown[:1_000] if text and text.lower() not in MISSING]
    figures = [text for text in sample if values.number(text)]
    is_steady = len(figures) == len(sample) and len(set(map(len, figures))) == 1
    are_months = present and all(map(values.YEAR_MONTH.fullmatch, present.values()))
    is_id = is_steady or headers.ID.search(source.name) or are_months
    if figures and len(figures) * 5 >= len(sample) and not is_id and len(labels) > 1:
        odd = {raw for raw, text in present.items() if not PLAIN.fullmatch(text)}
        words = {raw for raw in odd if not values.number(present[raw])}
        cause = f"may hold labels or numbers: {source.cite(odd)}"
        doubt = source.unusable(words, "number") if words else Doubt(cause, ["as_number"])
        doubt.ways.insert(0, "as_text")
        doubt.are_labels = True
        column.doubts.append(doubt)
    return column
