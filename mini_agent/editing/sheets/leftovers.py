"""A workbook keeps copies of what its cells hold. What an edit removed must go from those too."""

from mini_agent.editing.sheets import boxes, charts, reach
from mini_agent.editing.sheets.book import Book, Page
from mini_agent.readers import references
from mini_agent.readers.package import add, remove
from mini_agent.readers.sheets import show


def clear(book: Book) -> None:
    if not book.has_lost:
        return
    empty_unused_strings(book)
    _other_files(book)
    book.package.drop("", "/thumbnail")
    for page in {page for page, _ in book.changed}:
        _filters(page)
        _authors(page)
        book.package.prune(page.part, "/hyperlink")
        for drawing in book.package.links(page.part, "/drawing").values():
            book.package.prune(drawing, "/image", "/hyperlink", "/hdphoto")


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


def gone_from(book: Book, ranges: list[reach.Range]) -> set[str]:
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
    gone = gone_from(page.book, [(page, page.extent())]) if filters or labels else set()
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
