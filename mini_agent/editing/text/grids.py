"""The rows and cells of a table, in Word or on a slide."""

from mini_agent.editing.text import nodes, runs
from mini_agent.readers.package import TRUE, Node


def rows_of(table: Node) -> list[Node]:
    return [row for row in nodes.nearest(table, "tr") if row.find("{*}trPr/{*}del") is None]


def cells_of(row: Node) -> list[Node]:
    return [cell for cell in nodes.nearest(row, "tc") if cell.get("hMerge") not in TRUE]


def columns_of(row: Node) -> list[Node | None]:
    """As `parse` shows them: a merged cell is followed by a gap for each column that it covers."""
    columns: list[Node | None] = []
    for cell in cells_of(row):
        span = cell.get("gridSpan") or nodes.attribute(cell.find("{*}tcPr/{*}gridSpan"), "val")
        columns += [cell, *[None] * (int(span or 1) - 1)]
    return columns


def paragraphs_of(cell: Node) -> list[Node]:
    """Its own, and not those of a table inside it."""
    return [each for each in nodes.nearest(cell, "p", "tbl") if each.tag.endswith("}p")]


def text_of(cell: Node | None) -> str:
    lines = [] if cell is None else [runs.text_of(each).strip() for each in paragraphs_of(cell)]
    return "\n".join(filter(None, lines))


def continues(cell: Node) -> bool:
    """Whether it is merged with the cell above."""
    merge = cell.find("{*}tcPr/{*}vMerge")
    is_in_word = merge is not None and nodes.attribute(merge, "val") != "restart"
    return is_in_word or cell.get("vMerge") in TRUE
