"""What changed in a file, in its own terms: lines of text, cells, or a document's words."""

import difflib
import io
from typing import Any

from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.readers.sheets import show
from mini_agent.workspace.textfiles import lines_of

MAX_LINES = 500  # for one file


def describe(path: str, before: bytes | None, after: bytes | None) -> str:
    verb = "created" if before is None else "removed" if after is None else "changed"
    try:
        if formats.by_name(path).diff == "cells":
            lines = _changed_cells(_cells(path, before), _cells(path, after))
        else:
            diff = difflib.unified_diff(_lines(path, before), _lines(path, after), lineterm="", n=1)
            lines = list(diff)[2:]
    except UserError as error:
        lines = [f"It cannot be compared: {error}"]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"[Cut: {len(lines) - MAX_LINES:,} more lines.]"]
    return "\n".join([f"{path}: {verb}", *(lines or ["Its text and values are the same."])])


def _lines(path: str, data: bytes | None) -> list[str]:
    if data and formats.by_name(path).diff == "words":
        pages = formats.read(path, data).pages
        # A slide's number is an address. A Word file's parts only move when its text does.
        texts = (
            page.text if "Part" in page.label else f"{page.label}\n{page.text}" for page in pages
        )
        return [line for text in texts for line in text.splitlines() if line]
    return lines_of(data or b"")


def _cells(path: str, data: bytes | None) -> dict[str, Any]:
    """Formulas are compared as formulas: their stored values come and go with each save."""
    import openpyxl

    if not data:
        return {}
    if formats.identify(path, data)[0] != "xlsx":
        raise UserError("it is not a workbook.")
    return {
        f"{sheet.title}!{cell.coordinate}": getattr(cell.value, "text", cell.value)
        for sheet in openpyxl.load_workbook(io.BytesIO(data)).worksheets
        for cell in sheet._cells.values()  # iter_rows would create every empty cell between
        if cell.value is not None
    }


def _changed_cells(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        return (
            "(empty)" if value is None else repr(value) if isinstance(value, str) else show(value)
        )

    changed = (cell for cell in before | after if before.get(cell) != after.get(cell))
    return [f"{cell}: {shown(before.get(cell))} -> {shown(after.get(cell))}" for cell in changed]
