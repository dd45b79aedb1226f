"""Excel 2003's XML, which banks and other programs save under the name .xls."""

import datetime
from typing import Any

from lxml import etree

from mini_agent.errors import UserError
from mini_agent.readers.sheets import MAX_CELLS, Grid, Unknown, formatted
from mini_agent.readers.superscripts import raise_digits
from mini_agent.text import decode

SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
NAMED_FORMATS = {"Percent": "0.00%", "Euro Currency": "€0.00"}


def read(data: bytes) -> list[Grid]:
    parser = etree.XMLParser(resolve_entities=False, encoding="utf-8")
    root = etree.fromstring(decode(data).text.lstrip().encode(), parser)
    raise_digits(root)
    formats = {
        each.getparent().get(f"{SS}ID"): each.get(f"{SS}Format", "")
        for each in root.iter("{*}NumberFormat")
    }
    return [_grid(sheet, formats) for sheet in root.iterfind("{*}Worksheet")]


def _grid(sheet: Any, formats: dict[str, str]) -> Grid:
    """A row or a cell states its place only when it does not follow the one before."""
    grid, cells = Grid(sheet.get(f"{SS}Name", ""), []), {}
    if "Hidden" in sheet.findtext("{*}WorksheetOptions/{*}Visible", ""):
        grid.notes.append("This sheet is hidden.")
    for across, column in _placed(sheet.iter("{*}Column"), "Span"):
        if column.get(f"{SS}Hidden") == "1":
            grid.hidden_columns |= set(range(across, across + _count(column, "Span") + 1))
    for down, row in _placed(sheet.iter("{*}Row"), "Span"):
        if row.get(f"{SS}Hidden") == "1":
            grid.hidden_rows.add(down)
        for across, cell in _placed(row.iterfind("{*}Cell"), "MergeAcross"):
            code = formats.get(cell.get(f"{SS}StyleID"), "")
            if (value := _value(cell.find("{*}Data"))) != "":
                cells[down, across] = formatted(value, NAMED_FORMATS.get(code, code))
            last = down + _count(cell, "MergeDown"), across + _count(cell, "MergeAcross")
            if last != (down, across):
                grid.merged.append(((down, across), last))
    height, width = (max((place[n] + 1 for place in cells), default=0) for n in (0, 1))
    if height * width > MAX_CELLS:
        raise UserError(f"Sheet {grid.name} spans over {MAX_CELLS:,} cells. Split it.")
    grid.rows = [[cells.get((y, x), "") for x in range(width)] for y in range(height)]
    return grid


def _placed(nodes: Any, span: str) -> list[tuple[int, Any]]:
    found, place = [], 0
    for node in nodes:
        place = int(node.get(f"{SS}Index", place + 1)) - 1
        found.append((place, node))
        place += 1 + _count(node, span)
    return found


def _count(node: Any, name: str) -> int:
    return min(int(node.get(SS + name, 0)), 2**20)


def _value(data: Any) -> Any:
    text = "" if data is None else "".join(data.itertext())
    try:
        match text and data.get(f"{SS}Type"):
            case "Number":
                return float(text)
            case "DateTime":
                return datetime.datetime.fromisoformat(text)
            case "Boolean":
                return text == "1"
            case "Error":
                return Unknown(text)
    except ValueError:  # exports call "1,200.00" a number too
        return text
    return text
