"""OpenDocument spreadsheets. Their XML says what each cell is, so it is read directly."""

import datetime
import io
import re
import zipfile
from typing import Any

from lxml import etree

from mini_agent.errors import UserError
from mini_agent.readers.sheets import MAX_CELLS, Grid, Unknown, formatted
from mini_agent.readers.superscripts import raise_digits


def read(data: bytes) -> list[Grid]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    parser = etree.XMLParser(resolve_entities=False)
    root = etree.fromstring(archive.read("content.xml"), parser)
    raise_digits(root)
    hidden = {
        _attributes(style.getparent())["name"]
        for style in root.iter("{*}table-properties")
        if _attributes(style).get("display") == "false"
    }
    grids = []
    for table in root.iterfind(".//{*}spreadsheet/{*}table"):
        about = _attributes(table)
        grid = Grid(about.get("name", ""), [])
        if about.get("style-name") in hidden:
            grid.notes.append("This sheet is hidden.")
        if any(table.find(f".//{{*}}{tag}") is not None for tag in ("frame", "annotation")):
            grid.notes.append("Its pictures, charts and comments were not read.")
        grid.hidden_rows, grid.hidden_columns = _hidden(table, "row"), _hidden(table, "column")
        _fill(grid, table)
        grids.append(grid)
    return grids


def _hidden(table: Any, kind: str) -> set[int]:
    hidden, place = set[int](), 0
    for about in map(_attributes, table.iter(f"{{*}}table-{kind}")):
        count = min(int(about.get(f"number-{kind}s-repeated", 1)), 2**20)
        if about.get("visibility", "visible") != "visible" and place < 2**20:
            hidden |= set(range(place, place + count))
        place += count
    return hidden


def _fill(grid: Grid, table: Any) -> None:
    """Runs of equal rows and cells are stored once, and empty runs can be a million long."""
    top = width = 0
    formulas: dict[tuple[int, int], str] = {}
    grid.formulas = formulas.copy
    for row in table.iter("{*}table-row"):
        cells: list[Any] = []
        left, height = 0, int(_attributes(row).get("number-rows-repeated", 1))
        for cell in row.iterchildren("{*}table-cell", "{*}covered-table-cell"):
            about = _attributes(cell)
            count = int(about.get("number-columns-repeated", 1))
            if (value := _value(cell, about)) != "":
                width = max(width, left + count)
                if width * (top + height) > MAX_CELLS:
                    raise UserError(f"Sheet {grid.name} spans over {MAX_CELLS:,} cells. Split it.")
                if "formula" in about and not isinstance(value, Unknown):
                    formulas[top, left] = re.sub(
                        r"[\[\]]|(?<=[\[:])\.", "", about["formula"].partition("=")[2]
                    )
                cells += [""] * (left - len(cells)) + [value] * count
                down = int(about.get("number-rows-spanned", 1)) - 1
                across = int(about.get("number-columns-spanned", 1)) - 1
                if down or across:
                    grid.merged.append(((top, left), (top + down, left + across)))
            left += count
        if cells:
            grid.rows += [[]] * (top - len(grid.rows)) + [cells] * height
        top += height
    grid.rows = [cells + [""] * (width - len(cells)) for cells in grid.rows]


def _value(cell: Any, about: dict[str, str]) -> Any:
    for space in cell.iter("{*}s", "{*}tab", "{*}line-break"):
        space.text = " "
    text = "\n".join("".join(paragraph.itertext()) for paragraph in cell.iterfind("{*}p"))
    kind = about.get("value-type")  # LibreOffice's own attribute comes last, and knows errors
    if kind == "error":
        return Unknown(text)
    if kind == "percentage":
        return formatted(float(about["value"]), re.sub(r"\d", "0", text).replace(",", ".") + "%")
    if kind == "currency":
        return formatted(float(about["value"]), f'0 "{about.get("currency", "")}"')
    if kind == "float":
        is_padded = text.isdigit() and text.startswith("0") and len(text) > 1
        return text if is_padded else float(about["value"])
    if kind == "date":
        return datetime.datetime.fromisoformat(about["date-value"])
    if "formula" in about and not kind and cell.find("{*}p") is None:
        return Unknown(f"={about['formula'].partition('=')[2]} (no stored value)")
    return text


def _attributes(element: Any) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
