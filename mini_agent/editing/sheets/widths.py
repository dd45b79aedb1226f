"""Widen a column whose new numbers or dates would be shown as ###."""

import re
from collections import defaultdict
from contextlib import suppress

from openpyxl.styles.numbers import is_date_format

from mini_agent.editing.sheets import cell_values
from mini_agent.editing.sheets.book import Book, Page
from mini_agent.editing.sheets.boxes import place_of
from mini_agent.editing.sheets.styles import Styles
from mini_agent.errors import UserError
from mini_agent.readers.package import TRUE, Node
from mini_agent.writers import table

DEFAULT, PADDING = 9.14, 0.9  # in digits
GENERAL = 11  # digits, beyond which a number with no format is shown with an exponent


def fit(book: Book) -> None:
    styles = Styles(book)
    for page in book.pages.values():
        if "data" not in vars(page):
            continue
        groups = defaultdict[tuple[int, str], list[tuple[float, Node]]](list)
        wide = {box[:2] for box in page.merged() if box.width > 1}
        for cell in page.data.iter("{*}c") if book.redrawn else ():
            value = page.value(cell) if cell in book.redrawn else None
            if isinstance(value, float) and (place := place_of(cell.get("r"))) not in wide:
                groups[place[1], cell.get("s", "0")].append((value, cell))
        for (column, _), found in groups.items():
            values, cell = [value for value, _ in found], found[0][1]
            format = styles.format_of(cell)
            length = max(_length(value, format) for value in (min(values), max(values)))
            _widen(page, column, length * styles.scale_of(cell) + PADDING)


def _widen(page: Page, column: int, needed: float) -> None:
    own, usual = page.column(column), page.root.xpath("*/@defaultColWidth") or [DEFAULT]
    if own.get("hidden") not in TRUE and needed > float(own.get("width", usual[0])):
        cell_values.set_width(page, column, f"{needed + 1:.1f}")


def _length(value: float, format: str) -> float:
    if format.lower() in ("general", "@"):
        return min(len(f"{value:.0f}"), GENERAL + 1)
    bare = re.sub(r'\[[^]]*]|["\\]', "", format.split(";")[0])
    if is_date_format(format):
        bare = re.sub(r"(?i)m{4,}|d{4,}", "September", re.sub(r"(?i)\b[mdh]\b", "00", bare))
        return max(table.width(bare), 10 if format == "mm-dd-yy" else 0)  # the system's own form
    with suppress(UserError):
        text = table.show(value, format)
        return table.width(text) + format.split(";")[0].count("_") / 2 - text.count(",") / 2
    return table.width(bare)
