"""When cells move, everything that points at them follows: formulas, names, charts, rules."""

import re
from collections.abc import Callable
from functools import partial

from mini_agent.editing.sheets import boxes, charts
from mini_agent.editing.sheets.book import Page
from mini_agent.editing.sheets.boxes import place_of
from mini_agent.readers import references
from mini_agent.readers.package import Node, name_of, remove
from mini_agent.readers.references import Area

# An area's new place, or None if it is gone. It is also told the cell whose formula has the area.
Move = Callable[[Area, tuple[int, int] | None], Area | None]
FORMULAS = ("f", "formula", "formula1", "formula2", "calculatedColumnFormula", "totalsRowFormula")
POINTERS = ("location", "fmlaLink", "fmlaRange")  # attributes that hold a reference
VML_PLACE = re.compile(rb"(<(\w+:)Row>)(\d+)(</\2Row>\s*<\2Column>)(\d+)")


def follow(page: Page, move: Move, for_rules: Move | None = None) -> None:
    book, package = page.book, page.book.package

    def moved(text: str, home: Page | None, at: tuple[int, int] | None = None) -> str:
        def change(sheet: str, area: Area) -> Area | None:
            is_here = sheet.lower() == page.name.lower() if sheet else home is page
            return move(area, at if home is page else None) if is_here else area

        return references.changed(text, change)

    for other in book.pages.values():
        texts = [
            (node, text, moved(text, other, place_of(node.getparent().get("r"))))
            for node, text in other.formulas()
        ]
        other.unshare(None if other is page else {n.get("si") for n, a, b in texts if a != b})
        for node, _, new in (each for each in texts if each[1] != each[2]):
            node.text = new
        parts = [each for each in other.root if name_of(each) != "sheetData"]
        for part in [*parts, *other.linked("/table"), *other.linked("/ctrlProp")]:
            _in_formulas(part, partial(moved, home=other))
    for chart in charts.every(book):
        _in_formulas(chart, lambda text: moved(text, None))
    for name in book.root.iter("{*}definedName"):
        name.text = name.text and moved(name.text, None)
    for cache in package.linked(book.part, "/pivotCacheDefinition"):
        for source in cache.iter("{*}worksheetSource"):
            if source.get("sheet") == page.name and source.get("ref"):
                source.set("ref", moved_ranges(source.get("ref"), move) or source.get("ref"))
    _on_the_sheet(page, move, for_rules or move)


def _in_formulas(root: Node, moved: Callable[[str], str]) -> None:
    for node in root.iter("{*}*"):
        if name_of(node) in FORMULAS and node.text:
            node.text = moved(node.text)
        for name in (each for each in POINTERS if node.get(each)):
            node.set(name, moved(node.get(name)))
        if name_of(node) == "cfvo" and node.get("val"):
            node.set("val", moved(node.get("val")))


def moved_ranges(text: str, move: Move, at: tuple[int, int] | None = None) -> str:
    areas = (move(references.parsed(each), at) for each in text.split())
    return " ".join(references.written(each) for each in areas if each)


def _on_the_sheet(page: Page, move: Move, for_rules: Move) -> None:
    """Merged cells, rules, links, filters, tables and comments each name their own range."""
    parts = [each for each in page.root if name_of(each) not in ("sheetData", "sheetViews")]
    kinds = ("/table", "/comments", "/threadedComment", "/pivotTable")
    parts += [each for kind in kinds for each in page.linked(kind)]
    for node in [each for part in parts for each in part.iter("{*}*")]:
        name = next((each for each in ("ref", "sqref") if node.get(each)), "")
        if name_of(node) == "dimension" or not (name or name_of(node) == "sqref"):
            continue
        old = node.get(name) if name else node.text
        is_rigid = name_of(node) in ("mergeCell", "hyperlink", "location")
        end = boxes.of(old)[2:] if is_rigid else None  # seen from there, it never grows
        new = moved_ranges(old, move if name == "ref" else for_rules, end)
        is_undone = len(set(new.split(":"))) == 1 or not moved_ranges(old.split(":")[0], move)
        if not new or name_of(node) == "mergeCell" and is_undone:
            remove(node if name else node.getparent())
        elif name:
            node.set(name, new)
        else:
            node.text = new
    for part in page.book.package.links(page.part, "/vmlDrawing").values():
        shapes = re.split(rb"(?s)(<(?:\w+:)shape\s.*?</\w+:shape>)", page.book.package.read(part))
        page.book.package.write(part, b"".join(_moved_note(each, move) for each in shapes))


def _moved_note(shape: bytes, move: Move) -> bytes:
    """A comment's box is in an older format, which is often not well-formed XML."""
    if not (found := VML_PLACE.search(shape)):
        return shape
    rows, columns = ([references.Edge(int(found[n]), False)] for n in (3, 5))
    if not (new := move((rows, columns), None)):
        return b""
    place = b"%s%d%s%d" % (found[1], new[0][0].place, found[4], new[1][0].place)
    return shape.replace(found[0], place)
