"""CSV and TSV, with any common separator and encoding."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from mini_agent.errors import UserError
from mini_agent.readers.sheets import MAX_CELLS, Grid, some
from mini_agent.text import decode

SEPARATORS = "\t;,|"  # on a tie the earlier wins: a comma may be a decimal mark, a tab never is
SAMPLE = 200_000  # characters
# Excel's way to keep 00417 from becoming 417, and that of WeChat's bills.
GUARDED = re.compile(r'^="([^"]*)"$|^`([^`]*)$')


def read(data: bytes) -> list[Grid]:
    text, encoding, _ = decode(data)
    notes = encoding_notes(encoding)
    text = text.replace("\0", "").removesuffix("\x1a")
    text = re.sub(r"(?m)^```\w*(?=\r?$)", "", text) if text.startswith("```") else text
    separator, start = dialect(text[:SAMPLE])
    rows = list(records(text[start:], separator))
    doubts = run_on(enumerate(rows, 1), separator) if '"' in text else []
    if '="' in text or "`" in text:
        rows = [[GUARDED.sub(r"\1\2", cell) for cell in row] for row in rows]
    width = max(map(len, rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise UserError(f"This table has over {MAX_CELLS:,} cells, which is the limit. Split it.")
    for row in rows:
        row += [""] * (width - len(row))
    return [Grid("", rows, notes=notes, separator=separator, doubts=doubts)]


def encoding_notes(encoding: str) -> list[str]:
    return [] if encoding.startswith("utf") else [f"The encoding was guessed to be {encoding}."]


def dialect(sample: str) -> tuple[str, int]:
    """The separator, and where the rows start."""
    if declared := re.match(r'"?sep=(.)"?[ \t]*(\r\n|\r|\n)', sample):  # Excel hides this line too
        return declared[1], declared.end()
    return max(SEPARATORS, key=lambda each: _evenness(sample, each)), 0


def run_on(rows: Iterable[tuple[int, list[str]]], separator: str) -> list[str]:
    """A stray quotation mark swallows the rows after it. An address on two lines is no such row."""
    amount = re.compile(rf"(?m)(^|{re.escape(separator)})-?[\d.]+({re.escape(separator)}|\r?$)")
    found = [
        f"row {number}"
        for number, row in rows
        for cell in row
        if "\n" in cell
        and cell.count(separator) >= max(len(row) - 1, 1) * cell.count("\n")
        and amount.search(cell)
    ]
    cause = f"has a quoted cell that runs over several lines in {some(found)}"
    return [f"{cause}, and may have swallowed whole rows"] if found else []


def records(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    """Spaces before a cell are kept, as they may be an indent, unless they hide its quotes."""
    csv.field_size_limit(2**31 - 1)
    lines, is_spaced = io.StringIO(text, newline=""), ' "' in text
    return csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=strict)


def _evenness(sample: str, separator: str) -> int:
    """The right separator cuts the most rows into the same number of cells."""
    widths = Counter(len(row) for row in islice(records(sample, separator), 200) if row)
    best = max((count for width, count in widths.items() if width > 1), default=0)
    first = next((row for row in records(sample, separator) if row), [])
    # One column of amounts such as 1,234.50 is not two columns under a title.
    if separator == "," and len(first) == 1 and re.fullmatch(r"[^\n]*\n[-\d,.\s]*", sample):
        return 0
    # Decimal commas cut every row but the header, even one that has a semicolon too many.
    return best + (sum(widths.values()) // 2 if widths[len(first)] == best and first[2:] else 0)
