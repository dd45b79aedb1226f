"""A table's cells have no number formats, so a new figure is written as its column's old ones."""

import math
import re

from mini_agent.tables import values
from mini_agent.writers.content import Cell
from mini_agent.writers.table import show

FIGURE = re.compile(r"(?P<before>\D*?)(?P<digits>\d(?:[\d,.' \xa0\u202f]*\d)?)(?P<after>\D*)")
SCALES = {"k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9, "万": 1e4, "亿": 1e8}
LARGEST_FRACTION = 2  # a column of percentages with more than this is already multiplied by 100


def written(cells: list[Cell], old: list[str]) -> list[str]:
    numbers = [abs(float(cell)) for cell in cells if isinstance(cell, int | float)]
    samples = [found for text in old if (found := FIGURE.fullmatch(text)) and _is_figure(text)]
    style = Style(samples, numbers)
    return [style.show(cell) if isinstance(cell, int | float) else show(cell) for cell in cells]


def _is_figure(text: str) -> bool:
    return bool(values.number(text) or re.fullmatch(r"[\d.,]+ ?[KMBkx×]", text))


def amount(text: str) -> float | None:
    found = values.number(text)
    return found and (found.comma if found.point is None else found.point)


class Style:
    def __init__(self, samples: list[re.Match[str]], numbers: list[float]) -> None:
        digits = [sample["digits"] for sample in samples]
        has_comma = any(not values.WITH_POINT.fullmatch(" ".join(d.split())) for d in digits)
        self.point = "," if has_comma else "."
        wholes = [each.partition(self.point)[0] for each in digits]
        marks = re.findall(r"\D", "".join(wholes))
        is_ungrouped = any(len(each) > 3 for each in wholes) or not samples
        self.group = marks[0] if marks else "" if is_ungrouped else ".,"[not has_comma]
        self.before, self.after = (
            re.sub(r"[-−+()]", "", samples[0][side]) if samples else ""
            for side in ("before", "after")
        )
        self.has_brackets = any("(" in sample["before"] for sample in samples)
        self.has_plus = any("+" in sample["before"] for sample in samples)
        sizes = [float(re.sub(r"\D", "", each) or 0) + 1 for each in wholes]
        self.scale = self._scale(max(numbers, default=0), max(sizes, default=1))
        decimals = max((len(each.partition(self.point)[2]) for each in digits), default=0)
        self.format = "#,##0." + "0" * decimals
        if not samples or not decimals and max(numbers, default=0) / self.scale < 10:
            self.format += "####" if not samples else "##"  # 0.4 must not become 0

    def _scale(self, largest: float, old_size: float) -> float:
        if "%" in self.after:
            return 0.01 if largest <= LARGEST_FRACTION else 1
        scale = SCALES.get(self.after.strip().lower().removesuffix("元"), 1)
        return scale if largest > old_size * math.sqrt(scale) else 1

    def show(self, number: float) -> str:
        digits = show(abs(number) / self.scale, self.format.rstrip("."))
        text = (
            self.before
            + digits.translate({ord(","): self.group, ord("."): self.point})
            + self.after
        )
        if number < 0 and digits.strip("0."):
            return f"({text})" if self.has_brackets else f"-{text}"
        return ("+" if self.has_plus and number > 0 else "") + text
