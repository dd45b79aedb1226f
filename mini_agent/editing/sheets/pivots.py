"""Pivot tables whose source an edit has changed or removed."""

from mini_agent.editing.sheets import boxes, reach
from mini_agent.editing.sheets.book import Book, Error, Page, store
from mini_agent.editing.sheets.leftovers import gone_from
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, remove
from mini_agent.readers.sheets import some


def outdate(book: Book) -> list[str]:
    """A pivot table holds every row of its source. That copy goes, and Excel makes it anew."""
    package, notes = book.package, []
    for part in package.links(book.part, "/pivotCacheDefinition").values():
        cache = package.tree(part)
        source = _source(book, cache)
        if not any(a is b and x.meets(y) for a, x in source for b, y in book.changed):
            continue
        listed = {*cache.xpath("//*[local-name()='sharedItems']/*/@v | */*/@name")}
        if kept := sorted(listed & gone_from(book, source)):
            raise UserError(
                f"Nothing was changed. A pivot table would still hold {some(kept)}. Ask the user "
                "to make this change in Excel, or write the rows that stay to a new workbook."
            )
        package.drop(part, "/pivotCacheRecords")
        for name in (f"{{{book.relations}}}id", "recordCount"):
            cache.attrib.pop(name, None)
        cache.attrib.update({"saveData": "0", "refreshOnLoad": "1"})
        _void_figures(book, part)
        notes = ["Pivot tables show #N/A for their figures until Excel opens the file."]
    return notes


def caches_of(book: Book, page: Page | None) -> set[str]:
    """The pivot caches that hold this sheet's rows."""
    parts = book.package.links(book.part, "/pivotCacheDefinition").values()
    sources = {part: _source(book, book.package.tree(part)) for part in parts}
    return {part for part in parts if any(other is page for other, _ in sources[part])}


def drop_unused(book: Book, orphans: set[str]) -> None:
    """After a sheet is removed. `orphans` are the caches whose source it was."""
    package, used = book.package, set[str]()
    for page in book.pages.values():
        for part in package.links(page.part, "/pivotTable").values():
            used.update(package.links(part, "/pivotCacheDefinition").values())
            if used & orphans:
                raise UserError(
                    f"A pivot table in {page.name!r} holds its rows. Remove that sheet first, "
                    "or write what stays to a new workbook."
                )
    parts = package.links(book.part, "/pivotCacheDefinition")
    for entry in book.root.findall("{*}pivotCaches/*"):
        if parts.get(entry.get(f"{{{book.relations}}}id")) not in used:
            remove(entry)
    package.prune(book.part, "/pivotCacheDefinition")


def _void_figures(book: Book, cache: str) -> None:
    """An error, and not an empty cell, so that no formula or query takes a figure for 0."""
    for page in book.pages.values():
        for part in book.package.links(page.part, "/pivotTable").values():
            if cache in book.package.links(part, "/pivotCacheDefinition").values():
                place = book.package.tree(part).find("{*}location")
                box = boxes.of(place.get("ref"))
                top, left = (int(place.get(name, 0)) for name in ("firstDataRow", "firstDataCol"))
                box = box._replace(top=box.top + top, left=box.left + left)
                for _, _, cell in page.within(box):
                    if isinstance(page.value(cell), float):
                        store(cell, Error("#N/A"))
                book.touch(page, box)


def _source(book: Book, cache: Node) -> list[reach.Range]:
    source = cache.find("{*}cacheSource/{*}worksheetSource")
    if source is None or source.get(f"{{{book.relations}}}id"):
        return []
    sheet = source.get("sheet", "")
    text = source.get("ref") or reach.Names(book).written_out(source.get("name", ""), sheet, 0, 0)
    ranges = reach.ranges_in(text, book, book.pages.get(sheet.lower()))
    if source.get("ref"):
        return ranges
    return [(page, page.extent() if "(" in text else box._replace(top=0)) for page, box in ranges]
