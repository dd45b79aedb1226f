"""A picture or text box that stands in a row belongs to it, and is sorted or deleted with it."""

from collections.abc import Container, Iterator

from mini_agent.editing.sheets.book import Page
from mini_agent.editing.sheets.boxes import Box
from mini_agent.readers.package import Node

POINT, CHARACTER = 12_700, 66_675  # in a drawing's units


def move(page: Page, box: Box, places: dict[int, int]) -> None:
    for anchor in _anchors(page):
        rows, columns = _span(page, anchor, 0), _span(page, anchor, 1)
        if len(rows) <= 2 and box.holds(rows[0], columns[0]):
            for end in anchor.iterfind("*/{*}row"):
                end.text = str(int(end.text) + places[rows[0]] - rows[0])


def delete(page: Page, axis: int, gone: Container[int]) -> None:
    """Those that begin in what is deleted, and lie at least half in it."""
    for anchor in list(_anchors(page)):
        span = _span(page, anchor, axis)
        if span[0] in gone and 2 * sum(each in gone for each in span) >= len(span):
            anchor.getparent().remove(anchor)


def _anchors(page: Page) -> Iterator[Node]:
    for drawing in page.linked("/drawing"):
        for anchor in drawing:
            if anchor.find("{*}from") is not None and anchor.find(".//{*}graphicFrame") is None:
                yield anchor


def _span(page: Page, anchor: Node, axis: int) -> range:
    """The rows or columns that it covers."""
    name = ("row", "col")[axis]
    first = end = int(anchor.findtext(f"{{*}}from/{{*}}{name}"))
    if last := anchor.findtext(f"{{*}}to/{{*}}{name}"):
        end = int(last) + (int(anchor.findtext(f"{{*}}to/{{*}}{name}Off")) > 0)
    else:
        left = float(anchor.find("{*}ext").get(("cy", "cx")[axis]))
        while left > 0:
            if axis:
                left -= float(page.column(end).get("width", 9)) * CHARACTER
            else:
                left -= float(page.rows.get(end, {}).get("ht", 15)) * POINT
            end += 1
    return range(first, max(end, first + 1))
