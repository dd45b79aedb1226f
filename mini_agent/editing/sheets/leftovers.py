"""A workbook keeps copies of what its cells hold. What an edit removed must go from those too."""

from mini_agent.editing.sheets import boxes, charts, reach
from mini_agent.editing.sheets.book import Book, Page
from mini_agent.errors import UserError
from mini_agent.readers import references
from mini_agent.readers.package import Node, add, remove
from mini_agent.readers.sheets import show, some


def clear(book: Book) -> list[str]:
    notes = _pivots(book)
    if not book.has_lost:
        return notes
    empty_unused_strings(book)
    _other_files(book)
    book.package.drop("", "/thumbnail")
    for page in {page for page, _ in book.changed}:
        _filters(page)
        _authors(page)
        book.package.prune(page.part, "/hyperlink")
        for drawing in book.package.links(page.part, "/drawing").values():
            book.package.prune(drawing, "/image", "/hyperlink", "/hdphoto")
    return notes


def empty_unused_strings(book: Book) -> None:
    """An unused string is emptied and keeps its number, so that no other sheet is rewritten."""
    used = set[int]()
    for kind in ("/worksheet", "/xlMacrosheet", "/xlIntlMacrosheet", "/dialogsheet"):
        for part in book.package.links(book.part, kind).values():
            cells = book.package.glance(part).iter("{*}c")
            numbers = (cell.findtext("{*}v") for cell in cells if cell.get("t") == "s")
            used.update(int(number) for number in numbers if number)
    for number, entry in enumerate(book.strings):
        if number not in used:
            entry.clear()
            add(entry, "t")


def _gone(book: Book, ranges: list[reach.Range]) -> set[str]:
    """What was removed, and is in none of these cells."""
    left = {show(page.value(cell)) for page, box in ranges for _, _, cell in page.within(box)}
    return book.removed - left


def _filters(page: Page) -> None:
    """A filter lists the values that it lets through, and a table repeats its total's label."""
    tables = page.linked("/table")
    filters = [
        each
        for part in [*page.root.xpath("*[local-name() != 'sheetData']"), *tables]
        for each in part.iter("{*}filter", "{*}customFilter")
    ]
    labels = [each for table in tables for each in table.iterfind("*/*[@totalsRowLabel]")]
    gone = _gone(page.book, [(page, page.extent())]) if filters or labels else set()
    for each in filters:
        if each.get("val") in gone and each.get("operator", "equal") in ("equal", "notEqual"):
            remove(each)
    for each in labels:
        if each.get("totalsRowLabel") in gone:
            del each.attrib["totalsRowLabel"]


def _authors(page: Page) -> None:
    for comments in page.linked("/comments"):
        used = {int(each.get("authorId", 0)) for each in comments.iter("{*}comment")}
        for number, author in enumerate(comments.iter("{*}author")):
            if number not in used:
                author.text = None


def _other_files(book: Book) -> None:
    """A link to another workbook holds the cells that formulas read from it."""
    parts = book.package.links(book.part, "/externalLink")
    if not parts:
        return
    roots = [book.root, *charts.every(book), *(page.root for page in book.pages.values())]
    texts = [text for root in roots for text in root.xpath("//text()[contains(., '[')]")]
    texts += [text for page in book.pages.values() for _, text in page.formulas()]
    for number, entry in enumerate(book.root.iter("{*}externalReference"), 1):
        own = [text for text in texts if f"[{number}]" in text]
        key = entry.get(f"{{{book.relations}}}id")
        if key not in parts or any(f"[{number}]!" in text for text in own):  # by a name of its own
            continue
        tokens = (token for text in own for token in references.TOKEN.finditer(text))
        read = {boxes.of(t["area"]) for t in tokens if f"[{number}]" in (t["sheet"] or "")}
        for cell in list(book.package.tree(parts[key]).iter("{*}cell")):
            if not any(box.holds(*boxes.place_of(cell.get("r", "A1"))) for box in read):
                cell.getparent().remove(cell)


def _pivots(book: Book) -> list[str]:
    """A pivot table holds every row of its source. That copy goes, and Excel makes it anew."""
    package, notes = book.package, []
    for part in package.links(book.part, "/pivotCacheDefinition").values():
        cache = package.tree(part)
        source = _source(book, cache)
        if not any(a is b and x.meets(y) for a, x in source for b, y in book.changed):
            continue
        listed = {*cache.xpath("//*[local-name()='sharedItems']/*/@v | */*/@name")}
        if kept := sorted(listed & _gone(book, source)):
            raise UserError(
                f"Nothing was changed. A pivot table would still hold {some(kept)}. Ask the user "
                "to make this change in Excel, or write the rows that stay to a new workbook."
            )
        package.drop(part, "/pivotCacheRecords")
        for name in (f"{{{book.relations}}}id", "recordCount"):
            cache.attrib.pop(name, None)
        cache.attrib.update({"saveData": "0", "refreshOnLoad": "1"})
        notes = ["Pivot tables show their old figures until Excel opens the file."]
    return notes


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
