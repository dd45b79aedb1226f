"""A workbook's sheets and cells, and a record of what an edit has touched."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from lxml import etree
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from mini_agent.editing.sheets import boxes
from mini_agent.editing.sheets.boxes import Box, place_of
from mini_agent.errors import UserError
from mini_agent.readers.package import TRUE, Node, Package, add, name_of
from mini_agent.readers.references import filled
from mini_agent.readers.sheets import address, show

SHEET_ORDER = """sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr
    sheetProtection protectedRanges scenarios autoFilter sortState dataConsolidate customSheetViews
    mergeCells phoneticPr conditionalFormatting dataValidations hyperlinks printOptions pageMargins
    pageSetup headerFooter rowBreaks colBreaks customProperties cellWatches ignoredErrors smartTags
    drawing"""


class Error(str):
    """A value such as #N/A."""


Value = str | float | bool | None


class Book:
    def __init__(self, data: bytes) -> None:
        self.original = data
        self.package = package = Package(data)
        (self.part,) = package.links("", "/officeDocument").values()
        self.root, parts = package.tree(self.part), package.links(self.part, "/worksheet")
        self.pages: dict[str, Page] = {}  # by name, in lower case
        for entry in self.root.iterfind("{*}sheets/{*}sheet"):
            key = next((value for name, value in entry.items() if name.endswith("}id")), "")
            if key in parts:
                self.pages[entry.get("name").lower()] = Page(self, entry, parts[key])
        link = next(name for name in entry.attrib if name.endswith("}id"))
        self.relations = link[1:-3]  # the namespace of links, which the Strict format changes
        self.touched: list[tuple[Page, Box]] = []  # whose readers are not yet in `stale`
        self.changed: list[tuple[Page, Box]] = []
        self.stale: set[Node] = set()  # cells whose formula must be calculated
        self.typed: set[Node] = set()  # cells whose formula is new, and may work on arrays
        self.redrawn: set[Node] = set()  # cells with a new value or look, which must fit
        self.removed: set[str] = set()  # what cells held that were overwritten or deleted
        self.has_lost = False  # whether anything was, a picture or a comment included

    @cached_property
    def strings(self) -> list[Node]:
        tables = self.package.linked(self.part, "/sharedStrings")
        return [each for table in tables for each in table.iterfind("{*}si")]

    @property
    def is_1904(self) -> bool:
        return any(each.get("date1904") in TRUE for each in self.root.iterfind("{*}workbookPr"))

    def page(self, name: str | None) -> "Page":
        pages = list(self.pages.values())
        visible = [page for page in pages if page.entry.get("state", "visible") == "visible"]
        if not name and len(visible) == 1:
            return visible[0]
        if name and name.lower() in self.pages:
            return self.pages[name.lower()]
        problem = f"There is no sheet {name!r}" if name else "There are several sheets"
        raise UserError(f"{problem}. Give `sheet` as one of {[page.name for page in pages]}.")

    def entry(self, name: str) -> Node:
        """A sheet in the workbook's list, which also has the tabs that are only a chart."""
        entries = self.root.findall("{*}sheets/{*}sheet")
        for each in entries:
            if each.get("name").lower() == name.lower():
                return each
        names = [each.get("name") for each in entries]
        raise UserError(f"There is no sheet {name!r}. Give `sheet` as one of {names}.")

    def add_page(self, name: str, rows: str = "") -> "Page":
        """A new last sheet. `rows` is their XML."""
        entries, namespace = self.root.find("{*}sheets"), etree.QName(self.root).namespace
        xml = f'<worksheet xmlns="{namespace}"><sheetData>{rows}</sheetData></worksheet>'.encode()
        part = self.package.create("xl/worksheets/sheet{}.xml", xml, "spreadsheetml.worksheet")
        number = max(int(each.get("sheetId")) for each in entries) + 1
        entry = add(entries, "sheet", name=name, sheetId=number)
        key = self.package.link(self.part, part, f"{self.relations}/worksheet")
        entry.set(f"{{{self.relations}}}id", key)
        self.pages[name.lower()] = page = Page(self, entry, part)
        return page

    def ensure(self, kind: str, name: str, empty: str) -> Node:
        """Its part of this kind. `empty` is a new one's XML, with {} for the namespace."""
        xml, link = empty.format(etree.QName(self.root).namespace), f"{self.relations}/{kind}"
        return self.package.ensure(self.part, link, name, xml, f"spreadsheetml.{kind}")

    def touch(self, page: "Page", box: Box) -> None:
        self.touched.append((page, box))
        self.changed.append((page, box))

    def forget_order(self) -> None:
        """Excel's list of formulas is only a cache, but one with a wrong entry is damage."""
        self.package.drop(self.part, "/calcChain")


class Page:
    def __init__(self, book: Book, entry: Node, part: str) -> None:
        self.book, self.entry, self.part, self.name = book, entry, part, str(entry.get("name"))
        self.origins: dict[Node, str] = {}  # where each formula's cell was before the edit

    @cached_property
    def root(self) -> Node:
        return self.book.package.tree(self.part)

    @cached_property
    def data(self) -> Node:
        data = self.root.find("{*}sheetData")
        if data.xpath("boolean(*[not(@r)] | */*[not(@r)])"):  # addresses may be left out
            number = 0
            for row in data.iterfind("{*}row"):
                number, column = int(row.get("r", number + 1)), -1
                row.set("r", str(number))
                for cell in row.iterfind("{*}c"):
                    column = place_of(cell.get("r"))[1] if cell.get("r") else column + 1
                    cell.set("r", address(number - 1, column))
        self.origins = {f.getparent(): f.getparent().get("r") for f in data.iter("{*}f")}
        return data

    @cached_property
    def rows(self) -> dict[int, Node]:
        return {int(row.get("r")) - 1: row for row in self.data.iterfind("{*}row")}

    @cached_property
    def is_filtered(self) -> bool:
        owners = [self.root, *self.linked("/table")]
        return any(each.find("{*}autoFilter/{*}filterColumn/*") is not None for each in owners)

    def linked(self, kind: str) -> list[Node]:
        return self.book.package.linked(self.part, kind)

    def merged(self) -> list[Box]:
        return [boxes.of(each.get("ref")) for each in self.root.iterfind("{*}mergeCells/*")]

    def in_row(self, row: int) -> dict[int, Node]:
        cells = self.rows[row].iterfind("{*}c") if row in self.rows else []
        return {place_of(cell.get("r"))[1]: cell for cell in cells}

    def within(self, box: Box) -> Iterator[tuple[int, int, Node]]:
        """The cells that exist there."""
        span = range(box.top, box.bottom + 1)
        for row in span if len(span) < len(self.rows) else sorted(self.rows):
            if row in span:
                cells = self.in_row(row).items()
                yield from ((row, n, cell) for n, cell in cells if box.left <= n <= box.right)

    def forget(self, box: Box) -> None:
        """Take the values out of these cells, and leave any formulas."""
        for _, _, cell in self.within(box):
            store(cell, None)
        self.book.changed.append((self, box))

    def discard(self, cell: Node) -> None:
        """Call it before a cell is overwritten or deleted."""
        if cell.get("vm") and cell.find("{*}f") is None:
            raise UserError(
                f"{cell.get('r')} holds a picture or linked data, which would stay in the file. "
                "Ask the user to remove it in Excel."
            )
        if len(cell):
            self.book.removed.add(show(self.value(cell)))
            self.book.has_lost = True

    def row(self, row: int) -> Node:
        if row not in self.rows:
            above = self.rows.get(row - 1)
            if above is None and (earlier := [each for each in self.rows if each < row]):
                above = self.rows[max(earlier)]
            self.rows[row] = add(self.data, "row", 0 if above is None else None, r=row + 1)
            if above is not None:
                above.addnext(self.rows[row])
        return self.rows[row]

    def cell(self, row: int, column: int) -> Node:
        """A new one has the look that its row or column gives."""
        parent, at = self.row(row), 0
        for other in parent.iterchildren("{*}c", reversed=True):
            if (place := place_of(other.get("r"))[1]) == column:
                return other
            if place < column:
                at = parent.index(other) + 1
                break
        parent.attrib.pop("spans", None)
        cell = add(parent, "c", at, r=address(row, column))
        style = parent.get("s") if parent.get("customFormat") in TRUE else None
        if style := style or self.column(column).get("style"):
            cell.set("s", style)
        return cell

    def column(self, column: int) -> dict[str, str]:
        for each in self.root.iterfind("{*}cols/{*}col"):
            if int(each.get("min")) <= column + 1 <= int(each.get("max")):
                return dict(each.attrib)
        return {}

    def extent(self) -> Box:
        """From A1 to the last row and column that hold something."""
        ends = self.data.xpath("*/*[*][last()]/@r")
        rows, columns = zip(*map(place_of, ends or ["A1"]), strict=True)
        return Box(0, 0, max(rows), max(columns))

    def formulas(self) -> Iterator[tuple[Node, str]]:
        """Each formula's element and text. One that was filled is stored only in its first cell."""
        is_parsed = "root" in vars(self)
        if not is_parsed and not re.search(rb"[<:]f[ >/]", self.book.package.read(self.part)):
            return
        shared: dict[str, tuple[str, int, int]] = {}
        for node in self.data.iter("{*}f"):
            text = node.text or ""
            if node.get("t") == "shared":
                row, column = place_of(node.getparent().get("r"))
                first, top, left = shared.setdefault(node.get("si"), (text, row, column))
                text = text or filled(first, row - top, column - left)
            yield node, text

    def unshare(self, groups: set[str] | None = None) -> None:
        for node, text in list(self.formulas()):
            if node.get("t") == "shared" and (groups is None or node.get("si") in groups):
                node.text = text
                for name in ("t", "si", "ref"):
                    node.attrib.pop(name, None)

    def value(self, cell: Node | None) -> Value:
        if cell is None:
            return None
        kind, text = cell.get("t", "n"), cell.findtext("{*}v")
        if kind == "inlineStr" or kind == "s" and text:
            holder = self.book.strings[int(text)] if kind == "s" else cell
            parts = (t for t in holder.iter("{*}t") if name_of(t.getparent()) != "rPh")
            return "".join(each.text or "" for each in parts)
        if not text or kind in ("str", "d"):
            return str(text) if text is not None and kind in ("str", "d") else None
        return Error(text) if kind == "e" else text in TRUE if kind == "b" else float(text)


def serial(date: datetime, is_1904: bool) -> float:
    return float(to_excel(date, MAC_EPOCH if is_1904 else WINDOWS_EPOCH))


def store(cell: Node, value: Value) -> None:
    """Set a cell's value, beside any formula that it has."""
    for old in list(cell.iterchildren("{*}v", "{*}is")):
        cell.remove(old)
    for name in ("t", "vm"):
        cell.attrib.pop(name, None)
    if value is None:
        return
    at = int(cell.find("{*}f") is not None)
    if type(value) is str and not at:
        cell.set("t", "inlineStr")
        text = add(add(cell, "is", 0), "t")
        text.text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", value)  # _x000D_ is an escape
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    elif isinstance(value, str):
        cell.set("t", "e" if isinstance(value, Error) else "str")
        add(cell, "v", at).text = value
    else:
        if isinstance(value, bool):
            cell.set("t", "b")
        add(cell, "v", at).text = repr(float(value) + 0.0).removesuffix(".0")
