"""The plain rendering: what our readers find in a file, set as simple pages."""

import re
from pathlib import PurePosixPath
from typing import Any

from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.pages import hidden, markdown_pdf
from mini_agent.readers.document import continuous, markdown_table
from mini_agent.readers.sheets import Grid, show
from mini_agent.text import decode

MAX_CHARACTERS = 1_000_000
MAX_CELLS = 50_000
MARKS = re.compile(r"(?m)^\[Page (?:header|footer)\]$")  # for the model, not for a letter
MARKDOWN = ("doc", "ppt", "rtf", "odt", "odp", "epub")  # anydoc reads these as true Markdown


def to_pdf(name: str, kind: str, data: bytes) -> tuple[bytes, list[str]]:
    if kind == "text":
        _check([text := decode(data).text])
        if PurePosixPath(name).suffix.lower() not in (".md", ".markdown"):
            return markdown_pdf.text(text)
        sections = [text]
    elif formats.FORMATS[kind].tables:
        grids = formats.grids(name, data)
        _check_cells(sum(len(row) - row.count("") for grid in grids for row in grid.rows))
        sections = [_sheet(grid) for grid in grids if not hidden.is_hidden(grid)]
    else:
        pages = formats.read(name, hidden.removed(kind, data)).pages
        sections = [page.text for page in pages] if kind == "pptx" else [continuous(pages)]
        sections = [MARKS.sub("", text) for text in sections]
    _check(sections)
    return markdown_pdf.markdown(sections, kind in ("text", *MARKDOWN), is_wide=kind == "pptx")


def _sheet(grid: Grid) -> str:
    rows = [
        [cell for place, cell in enumerate(row) if place not in grid.hidden_columns]
        for number, row in enumerate(grid.rows)
        if number not in grid.hidden_rows
    ]
    rows = [row for row in rows if row.count("") < len(row)]
    columns = [column for column in zip(*rows, strict=True) if set(column) != {""}]
    cells = [[_cell(value) for value in row] for row in zip(*columns, strict=True)]
    unread = [note for note in grid.notes if note.startswith("Not read:")]
    blocks = [f"## {grid.name}", *unread] if grid.name else unread
    while len(cells) > 1 and len(columns) > 2 and sum(map(bool, cells[0])) == 1:
        blocks.append("".join(cells.pop(0)))  # a title, above the header
    return "\n\n".join([*blocks, markdown_table(cells)] if cells else blocks)


def _cell(value: Any) -> str:
    if not (unit := getattr(value, "unit", "")):
        return show(value)
    if unit in ("$", "€", "£", "¥", "￥"):
        return f"{'-' if value < 0 else ''}{unit}{abs(value):,.2f}"
    return f"{show(value)} {unit}"


def _check(sections: list[str]) -> None:
    if sum(map(len, sections)) > MAX_CHARACTERS:
        raise UserError(f"A plain rendering takes up to {MAX_CHARACTERS:,} characters. Split it.")
    _check_cells(sum(text.count(" |") for text in sections))


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise UserError(
            f"A plain rendering takes up to {MAX_CELLS:,} cells. Query it for the rows that "
            "matter, write those to a file, and use that."
        )
