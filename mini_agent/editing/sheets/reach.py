"""Which cells each formula reads."""

import re
from typing import NamedTuple

from mini_agent.editing.sheets import boxes
from mini_agent.editing.sheets.book import Book, Page
from mini_agent.editing.sheets.boxes import Box, place_of
from mini_agent.readers import references
from mini_agent.readers.package import Node
from mini_agent.writers import calls, formulas

Range = tuple[Page, Box]
# What these read is known only by running them: INDIRECT, OFFSET, and ranges like B2:INDEX(...).
ANYWHERE = re.compile(r"\b(?:INDIRECT|OFFSET)\(|\):|:[\w.]+\(|[A-Z]\$?\d+:(?:'|\w+!\$)")
SPILL = re.compile(r'"[^"]*"|_xlfn\.ANCHORARRAY\(([^()]+)\)')
MAX_DEPTH = 8  # of names within names


class Formula(NamedTuple):
    page: Page
    cell: Node
    node: Node
    fills: Box  # its own cell, or all those of an array
    text: str  # with names and tables written out as plain ranges
    reads: tuple[Range, ...]

    def __str__(self) -> str:
        return f"{self.page.name}!{self.fills}"

    @property
    def place(self) -> Range:
        return self.page, self.fills

    @property
    def may_spill(self) -> bool:
        return bool(self.cell.get("cm")) and self.node.get("t") == "array"


def quoted(sheet: str) -> str:
    return "'" + sheet.replace("'", "''") + "'"


class Names:
    """What a defined name, or a table's Sales[Amount], stands for."""

    def __init__(self, book: Book) -> None:
        sheets = [each.get("name") for each in book.root.iterfind("{*}sheets/{*}sheet")]
        scopes = {str(place): name for place, name in enumerate(sheets)}
        self.defined = {
            (scopes.get(each.get("localSheetId"), ""), each.get("name").lower()): each.text or ""
            for each in book.root.iter("{*}definedName")
            if not each.get("name").startswith("_xlnm")
        }
        self.tables = {
            table.get("displayName").lower(): (page, table)
            for page in book.pages.values()
            for table in page.linked("/table")
        }

    def _table_at(self, sheet: str, row: int, column: int) -> str:
        for name, (page, table) in self.tables.items():
            if page.name == sheet and boxes.of(table.get("ref")).holds(row, column):
                return str(name)
        return ""

    def written_out(self, text: str, sheet: str, row: int, column: int, depth: int = 0) -> str:
        def replace(token: re.Match[str]) -> str:
            name, _, inside = (token["name"] or "").lower().partition("[")
            scope, _, name = name.rpartition("!")
            scope = token[0][: len(scope)].strip("'") or sheet
            if inside and not name:  # [Amount] is a column of the table that holds the formula
                name = self._table_at(sheet, row, column)
            if name in self.tables:
                return _part_of(*self.tables[name], inside[:-1], row) or token[0]
            meaning = self.defined.get((scope, name)) or self.defined.get(("", name))
            if not meaning or depth > MAX_DEPTH:
                return token[0]
            meaning = references.filled(meaning, row, column)  # it is relative to A1
            meaning = self.written_out(meaning, sheet, row, column, depth + 1)
            return meaning if references.TOKEN.fullmatch(meaning) else f"({meaning})"

        return formulas.TOKEN.sub(replace, text) if self.defined or self.tables else text


def columns_of(table: Node) -> list[Node]:
    return list(table.iterfind("{*}tableColumns/{*}tableColumn"))


def body_of(table: Node) -> Box:
    box = boxes.of(table.get("ref"))
    top, totals = int(table.get("headerRowCount", 1)), int(table.get("totalsRowCount", 0))
    return box._replace(top=box.top + top, bottom=box.bottom - totals)


def _part_of(page: Page, table: Node, inside: str, row: int) -> str:
    whole, body = boxes.of(table.get("ref")), body_of(table)
    parts = {"#all": [whole.top, whole.bottom], "#data": [body.top, body.bottom]}
    parts |= {"#headers": [whole.top], "#totals": [whole.bottom], "#this row": [row]}
    names = [each.get("name").replace("_x000a_", "\n").lower() for each in columns_of(table)]
    rows, columns = list[int](), list[int]()
    for item in re.findall(r"\[((?:'.|[^]'])*)\]", inside) or filter(None, [inside]):
        if item in parts:
            rows += parts[item]
        elif (name := re.sub("'(.)", r"\1", item)) in names:
            columns.append(whole.left + names.index(name))
        else:
            return ""
    rows, columns = rows or [body.top, body.bottom], columns or [whole.left, whole.right]
    return f"{quoted(page.name)}!{Box(min(rows), min(columns), max(rows), max(columns))}"


def ranges_in(text: str, book: Book, own: Page | None) -> list[Range]:
    found = []
    for token in references.TOKEN.finditer(text):
        if area := token["area"]:
            is_cell = ":" not in area
            box = Box(*place_of(area.replace("$", "")) * 2) if is_cell else boxes.of(area)
            pages = _pages(book, references.sheet_name(token)) if token["sheet"] else [own]
            found += [(page, box) for page in pages if page]
    return found


def _pages(book: Book, name: str) -> list[Page | None]:
    """Jan:Mar is every sheet from one to the other."""
    order = list(book.pages)
    ends = [order.index(each) for each in name.lower().split(":") if each in book.pages]
    return [book.pages[each] for each in order[min(ends) : max(ends) + 1]] if ends else []


def _as_meant(text: str, page: Page) -> str:
    """Spell out what a formula reads without saying so."""

    def spilled(found: re.Match[str]) -> str:
        for other, box in ranges_in(found[1] or "", page.book, page):
            anchor = other.in_row(box.top).get(box.left)
            node = None if anchor is None else anchor.find("{*}f")
            if node is not None:
                area = node.get("ref") if node.get("t") == "array" else box
                return f"{quoted(other.name)}!{area}"
        return found[0]

    if re.search(r"[a-z]\(", text):  # a library stores sum( as it was typed
        text = formulas.TOKEN.sub(_in_capitals, text)
    if "ANCHORARRAY(" in text:
        text = SPILL.sub(spilled, text)
    if not re.search(r"(SUMIF|AVERAGEIF|SUBTOTAL)\(", text):
        return text
    root = calls.parsed(text)
    for call in root.walk():
        texts = list(map(calls.joined, call.arguments))
        if call.name in ("SUMIF", "AVERAGEIF") and len(texts) == 3:
            call.arguments[2] = [_sized_like(texts[2], texts[0])]
        elif call.name == "SUBTOTAL" and texts[0].isdigit() and int(texts[0]) < 100:
            pages = {other for other, _ in ranges_in(",".join(texts), page.book, page)}
            if any(other.is_filtered for other in pages):  # it skips the rows that are hidden
                call.arguments[0] = [str(int(texts[0]) + 100)]
    return str(root)


def _in_capitals(token: re.Match[str]) -> str:
    return token[0].upper() if token["function"] and token[0][0] != "_" else token[0]


def _sized_like(text: str, other: str) -> str:
    """SUMIF(A1:A9,"x",B1) adds up B1:B9."""
    own, like = references.TOKEN.fullmatch(text), references.TOKEN.fullmatch(other)
    if not (own and own["area"] and like and like["area"]):
        return text
    box, size = boxes.of(own["area"]), boxes.of(like["area"])
    if (box.height, box.width) == (size.height, size.width):
        return text
    bottom = min(box.top + size.height, references.LIMITS[0]) - 1
    sized = box._replace(bottom=bottom, right=box.left + size.width - 1)
    return text.removesuffix(own["area"]) + str(sized)


def formulas_of(book: Book) -> list[Formula]:
    names, found = Names(book), []
    for page in book.pages.values():
        for node, text in page.formulas():
            cell = node.getparent()
            row, column = place_of(cell.get("r"))
            is_block = node.get("t") in ("array", "dataTable") and node.get("ref")
            fills = boxes.of(node.get("ref")) if is_block else Box(row, column, row, column)
            text = names.written_out(text, page.name, row, column)
            text = _as_meant(text, page)
            reads = ranges_in(text, book, page)
            if node.get("t") == "dataTable":  # it reads the row above it and the column before
                reads.append((page, fills._replace(top=row - 1, left=column - 1)))
            found.append(Formula(page, cell, node, fills, text, tuple(reads)))
    return found
