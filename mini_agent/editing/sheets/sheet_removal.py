"""Take a sheet out of a workbook, with every copy of what it held."""

import re
from collections.abc import Iterator

from lxml import etree

from mini_agent.editing.sheets import charts, pivots, reach, recalculation
from mini_agent.editing.sheets.book import Book, Page, store
from mini_agent.editing.sheets.moved_references import FORMULAS, POINTERS
from mini_agent.editing.sheets.reach import Formula
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, name_of, remove
from mini_agent.readers.sheets import letters, show, some

IN_EXCEL = "Ask the user to remove it in Excel, or write what stays to a new workbook"


class Doomed:
    """The sheet, and what leads to it."""

    def __init__(self, book: Book, name: str) -> None:
        self.book, self.entry, self.names = book, book.entry(name), reach.Names(book)
        self.page, self.name = book.pages.get(name.lower()), self.entry.get("name")
        spellings = (re.escape(each) for each in (self.name, reach.quoted(self.name)))
        self.mention = re.compile(rf"(?i)(?<![\w.'\]])(?:{'|'.join(spellings)})!")

    def is_read_by(self, text: str | None, sheet: str = "") -> bool:
        in_full = self.names.written_out(text or "", sheet, 0, 0)
        is_reached = any(page is self.page for page, _ in reach.ranges_in(in_full, self.book, None))
        return is_reached or bool(self.mention.search(f"{text} {in_full}"))

    def may_be_named_by(self, formula: Formula) -> bool:
        """INDIRECT is given a sheet, a name or a table as text."""
        if "INDIRECT(" not in formula.text:
            return False
        names = [*(name for _, name in self.names.defined), *self.names.tables]
        words = [self.name.lower(), *filter(self.is_read_by, names)]
        given = [show(p.value(cell)) for p, box in formula.reads for _, _, cell in p.within(box)]
        return any(word in text.lower() for text in [formula.text, *given] for word in words)


def remove_sheet(book: Book, name: str, keep_values: bool) -> list[str]:
    doomed, package = Doomed(book, name), book.package
    entries = list(doomed.entry.getparent())
    place, kept = entries.index(doomed.entry), [e for e in entries if e is not doomed.entry]
    if not (shown := [n for n, e in enumerate(kept) if e.get("state", "visible") == "visible"]):
        raise UserError(f"{doomed.name!r} is the only visible sheet, and a workbook needs one.")
    _refuse_slicers(doomed)
    notes = _settle_formulas(doomed, keep_values)
    if doomed.page:  # or else it is a tab with only a chart
        for cell in doomed.page.data.iter("{*}c"):
            doomed.page.discard(cell)
    for page in (page for page in book.pages.values() if page is not doomed.page):
        _settle_rules(doomed, page)
    caches = pivots.caches_of(book, doomed.page)
    names = [n for n in book.root.iter("{*}definedName") if doomed.is_read_by(n.text)]
    before = package.reached()
    package.unlink(book.part, [doomed.entry.get(f"{{{book.relations}}}id")])
    package.delete(before - package.reached())
    for chart in charts.every(book):
        if any(doomed.is_read_by((f.text or "").removeprefix("[0]!")) for f in chart.iter("{*}f")):
            title = charts.title_of(chart)
            raise UserError(f"The chart {title!r} draws on {doomed.name!r}. remove_chart it first.")
    remove(doomed.entry)
    book.pages.pop(name.lower(), None)
    pivots.drop_unused(book, caches)
    for each in list(book.root.iter("{*}definedName")):
        if each in names or (scope := int(each.get("localSheetId", -1))) == place:
            remove(each)
        elif scope > place:
            each.set("localSheetId", str(scope - 1))
    for view in book.root.iterfind("{*}bookViews/*"):
        active = int(view.get("activeTab", 0))
        active = active - 1 if active > place else active
        view.attrib.update({"activeTab": str(active if active in shown else shown[0])})
        view.attrib.pop("firstSheet", None)
    for view in book.root.findall("{*}customWorkbookViews/*"):
        if view.get("activeSheetId") == doomed.entry.get("sheetId"):
            view.set("activeSheetId", kept[shown[0]].get("sheetId"))
    for summary in package.linked("", "/extended-properties"):
        etree.strip_elements(summary, "{*}HeadingPairs", "{*}TitlesOfParts")
    _forget_people(book)
    book.changed = [each for each in book.changed if each[0] is not doomed.page]
    book.has_lost = True
    book.forget_order()
    return [f"Removed {doomed.name!r}. Left: {some([e.get('name') for e in kept], 20)}.", *notes]


def _refuse_slicers(doomed: Doomed) -> None:
    """Their caches belong to the workbook, and name the sheet's tables and pivot tables."""
    book, page = doomed.book, doomed.page
    tables = {table.get("id") for table in page.linked("/table")} if page else set()
    caches = book.package.links(book.part, ("/slicerCache", "/timelineCache")).values()
    trees = list(map(book.package.glance, caches))
    if (
        (page and book.package.links(page.part, ("/slicer", "/timeline")))
        or any(doomed.entry.get("sheetId") in tree.xpath("//@tabId") for tree in trees)
        or any(tables.intersection(tree.xpath("//@tableId")) for tree in trees)
    ):
        raise UserError(f"A slicer or timeline is tied to {doomed.name!r}. {IN_EXCEL}.")


def _settle_formulas(doomed: Doomed, keep_values: bool) -> list[str]:
    if keep_values:
        recalculation.calculate(doomed.book)
    others = [each for each in reach.formulas_of(doomed.book) if each.page is not doomed.page]
    texts = {node: text for page in doomed.book.pages.values() for node, text in page.formulas()}
    readers = [
        each
        for each in others
        if doomed.is_read_by(texts[each.node], each.page.name) or doomed.may_be_named_by(each)
    ]
    spills = {each.place for each in readers if each.may_spill}  # C1# needs a formula in C1
    readers += [
        each
        for each in others
        if "ANCHORARRAY(" in texts[each.node] and spills & {*each.reads} and each not in readers
    ]
    if readers and not keep_values:
        raise UserError(
            f"Formulas in {_columns(readers)} read {doomed.name!r}, and would break. "
            "Give keep_values=True to make them plain values, or change or delete them first."
        )
    if unknown := [str(each) for each in readers if each.page.value(each.cell) is None]:
        raise UserError(f"There is no value to keep in {some(unknown)}. Set those cells first.")
    for page in {each.page for each in readers}:
        page.unshare()
    for formula in readers:
        formula.cell.remove(formula.node)
        formula.cell.attrib.pop("cm", None)
        for _, _, cell in formula.page.within(formula.fills):
            store(cell, formula.page.value(cell))
    return [f"Now plain values: the formulas in {_columns(readers)}."] if readers else []


def _columns(formulas: list[Formula]) -> str:
    """Each column once, from its first such cell to its last."""
    rows: dict[tuple[Page, int], list[int]] = {}
    for each in formulas:
        rows.setdefault((each.page, each.fills.left), []).append(each.fills.top + 1)
    places = []
    for (page, column), own in rows.items():
        ends = dict.fromkeys(f"{letters(column)}{row}" for row in (min(own), max(own)))
        mark = " (a hidden column)" if page.column(column).get("hidden") in ("1", "true") else ""
        places.append(f"{page.name}!{':'.join(ends)}{mark}")
    return some(places, 20)


def _settle_rules(doomed: Doomed, page: Page) -> None:
    """A link to the sheet goes, as does a table's formula for new rows. The rest cannot."""
    for node, text in list(_references(page)):
        if not doomed.is_read_by(text, page.name):
            continue
        if name_of(node) == "hyperlink":
            if not node.get(f"{{{page.book.relations}}}id"):  # or it is another file's sheet
                remove(node)
        elif name_of(node) in ("calculatedColumnFormula", "totalsRowFormula"):
            node.getparent().attrib.pop("totalsRowFunction", None)
            node.getparent().remove(node)
        elif rules := list(node.iterancestors("{*}dataValidation")):
            cells = rules[0].get("sqref") or rules[0].findtext("{*}sqref")
            raise UserError(
                f"The validation of {page.name}!{cells} reads {text}. "
                "Replace it first: call drop_down on those cells, with `choices`."
            )
        else:
            what = "A conditional format, sparkline or control"
            raise UserError(f"{what} in {page.name!r} reads {text}. {IN_EXCEL}.")


def _references(page: Page) -> Iterator[tuple[Node, str]]:
    parts = [each for each in page.root if name_of(each) != "sheetData"]
    parts += [each for kind in ("/table", "/ctrlProp", "/drawing") for each in page.linked(kind)]
    for node in (each for part in parts for each in part.iter("{*}*")):
        if name_of(node) in FORMULAS and node.text:
            yield node, node.text
        yield from ((node, node.get(name)) for name in (*POINTERS, "textlink") if node.get(name))
        if name_of(node) == "cfvo" and node.get("val"):
            yield node, node.get("val")


def _forget_people(book: Book) -> None:
    """The authors of threaded comments are listed for the whole workbook."""
    threads = [each for page in book.pages.values() for each in page.linked("/threadedComment")]
    used = {key for each in threads for key in each.xpath("//@personId | //@mentionpersonId")}
    for people in book.package.linked(book.part, "/person"):
        people[:] = [each for each in people if each.get("id") in used]
