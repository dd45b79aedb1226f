"""Web pages: headings, paragraphs, lists and tables."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import lxml.html
from lxml import etree

from mini_agent.errors import UserError
from mini_agent.readers import symbols
from mini_agent.readers.document import Document, markdown_table, paginate, script, struck
from mini_agent.readers.grids import carried_down
from mini_agent.readers.package import Node
from mini_agent.text import decode

MAX_SPAN = 1_000  # HTML's own limit
SKIPPED = {"script", "style", "template", "svg"}
HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
BLOCKS = {"p", "div", "section", "article", "header", "footer", "nav", "main", "aside", "title"}
BLOCKS |= {"ul", "ol", "dl", "dt", "dd", "blockquote", "figure", "figcaption", "form", "option"}
BLOCKS |= {"table", "caption", "tr", "td", "th", "hr", "address", "summary", "center", *HEADINGS}
INLINE = ("span", "font", "a", "small", "i", "b", "em", "strong")
RAISED = re.compile(r"vertical-align: *super|font-variant-position: *super")
LOWERED = re.compile(r"vertical-align: *sub")
NUDGED = re.compile(r"vertical-align: *(top|text-top|[\d.]*[1-9])|(?<![\w-])top: *-[\d.]*[1-9]")


def read(data: bytes) -> Document:
    return from_text(_decode(data))


def without_hidden(data: bytes) -> bytes:
    """The page without what a browser would not show."""
    root = _parsed(_decode(data))
    for node in [node for node in root.iterdescendants(etree.Element) if _is_hidden(node)]:
        node.drop_tree()
    return bytes(lxml.html.tostring(root, encoding="ascii"))


def _parsed(text: str) -> Node:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    try:
        return lxml.html.document_fromstring(text.encode(errors="replace"), parser)
    except etree.ParserError:
        raise UserError("This web page is empty. Save it again from the browser.") from None


def from_text(text: str) -> Document:
    root, notes = _parsed(text), []
    if root.xpath("//img | //svg | //canvas | //iframe | //object"):
        notes.append("Pictures and embedded content were not read.")
    if any(map(_is_hidden, root.iter("tr", "table"))):
        notes.append("Some tables or rows are hidden in a browser, but included here.")
    if root.xpath("//script"):
        notes.append("Scripts were not run, so any text that they would add is missing.")
    _apply_styles(root)
    blocks = (block.strip() for block in re.split(r"\n\s*\n", _render(root)))
    return Document(paginate(filter(None, blocks)), notes)


def _apply_styles(root: Node) -> None:
    """Where a style changes what characters mean, put that into the elements themselves."""
    sheet = "".join(root.xpath("//style/text()")).lower()
    classes: dict[str, str] = defaultdict(str)
    for rule in sheet.split("}"):
        selectors, _, style = rule.rpartition("{")
        for name in re.findall(r"\.([\w-]+)\s*(?:,|$)", selectors):
            classes[name] += style + ";"
    for node in list(root.iter("td", *INLINE)):
        styles = [classes[name] for name in node.get("class", "").lower().split()]
        style = ";".join([node.get("style", "").lower(), *styles])
        family = re.search(r"font-family:([^;,]*)", style)
        if node.text and (font := family[1] if family else node.get("face")):
            with suppress(ValueError):  # lxml will not store text that has control characters
                node.text = symbols.shown(node.text, font)
        if not style or node.tag == "td":
            continue
        if RAISED.search(style) or (NUDGED.search(style) and _is_mark(node)):
            node.tag = "sup"
        elif LOWERED.search(style):
            node.tag = "sub"


def _is_mark(node: Node) -> bool:
    """Whether this is a digit or two, straight after other text."""
    before = node.xpath("string(preceding-sibling::node()[1])")
    is_short = re.fullmatch(r"\(?\d\d?\)?", node.text_content())
    return bool(is_short and re.search(r"[\w)%]$", before))


def _decode(data: bytes) -> str:
    """Valid UTF-8 is never an accident, so it outranks the declaration; a guess comes last."""
    declared = re.search(rb"(?:charset|encoding)\s*=\s*[\"']?([\w-]+)", data[:4096], re.IGNORECASE)
    is_utf8 = data.decode(errors="ignore").encode() == data
    return decode(data, "" if not declared else "utf-8" if is_utf8 else declared[1].decode()).text


def _render(node: Node, depth: int = 0) -> str:
    """An element as Markdown. `depth` counts the list items around it."""
    if node.tag in SKIPPED or not isinstance(node.tag, str):
        return ""
    if node.tag == "br":
        return "\n"
    if node.tag in ("input", "select"):
        return f" {_control(node)} "
    if node.tag == "pre":
        return f"\n\n```\n{node.text_content().strip()}\n```\n\n"
    if node.tag == "table" and not _is_frame(node) and (rows := _rows(node)):
        caption = "".join(map(_render, node.findall("caption")))
        return f"{caption}\n\n{markdown_table(rows)}\n\n"
    text = "".join(_contents(node, depth + (node.tag == "li")))
    if node.tag == "li":
        return f"\n{'  ' * depth}{_marker(node)} " + re.sub(r"\n\s*\n", "\n", text.strip())
    if node.tag in ("sup", "sub"):
        return script(text, is_raised=node.tag == "sup")
    if node.tag in ("del", "s", "strike") or "line-through" in node.get("style", ""):
        text = struck(text)
    if text.strip() and _is_hidden(node) and "\n|---" not in text:
        text = f"[hidden: {text.strip()}]"
    if node.tag in BLOCKS:
        return "\n\n" + HEADINGS.get(node.tag, "") + text.strip(" ") + "\n\n"
    return text


def _is_frame(table: Node) -> bool:
    """A table that holds tables only arranges the page, unless many of its own rows hold none."""
    plain = [row for row in _own_rows(table) if len(row) > 1 and row.find(".//table") is None]
    return table.find(".//table") is not None and (len(plain) < 3 or _holds_data(table))


def _holds_data(table: Node) -> bool:
    return any(len(_own_rows(inner)) > 2 for inner in table.iterfind(".//table"))


def _own_rows(table: Node) -> list[Node]:
    return [row for row in table.iter("tr") if next(row.iterancestors("table")) is table]


def _is_hidden(node: Node) -> bool:
    return "hidden" in node.attrib or bool(re.search(r"display: *none", node.get("style", "")))


def _control(node: Node) -> str:
    """What a form shows: the choice that was made, and not all that it offers."""
    if node.tag == "select":
        chosen = node.xpath(".//option[@selected]") or node.xpath(".//option")[:1]
        return ", ".join(option.text_content().strip() for option in chosen)
    if (kind := node.get("type", "").lower()) in ("checkbox", "radio"):
        return "☒" if "checked" in node.attrib else "☐"
    return "" if kind in ("hidden", "password") else str(node.get("value", ""))


def _contents(node: Node, depth: int) -> Iterator[str]:
    yield re.sub(r"\s+", " ", node.text or "")
    for child in node:
        yield _render(child, depth)
        yield re.sub(r"\s+", " ", child.tail or "")


def _marker(item: Node) -> str:
    parent = item.getparent()
    if parent.tag != "ol":
        return "-"
    position = len(list(item.itersiblings("li", preceding=True)))
    return f"{_integer(item, 'value', _integer(parent, 'start', 1) + position)}."


def _rows(table: Node) -> list[list[str]]:
    """The cells on a grid, where those that span rows or columns keep the others in place."""
    lines = _own_rows(table)
    grid: list[dict[int, str]] = [{} for _ in lines]
    for y, line in enumerate(lines):
        x = 0
        for cell in line.iter("td", "th"):
            if next(cell.iterancestors("tr")) is not line:
                continue
            while x in grid[y]:
                x += 1
            text = re.sub(r"\s*\n\s*", "\n", _render(cell).strip())
            width = min(_integer(cell, "colspan", 1) or 1, MAX_SPAN)
            for row in grid[y : y + (_integer(cell, "rowspan", 1) or len(grid))]:
                row.update(dict.fromkeys(range(x, x + width), ""))
                row[x] = text if row is grid[y] else carried_down(text)
    return [[row.get(x, "") for x in range(max(row) + 1)] for row in grid if any(row.values())]


def _integer(node: Node, attribute: str, default: int) -> int:
    value = node.get(attribute, "").strip()
    return int(value) if value.isdecimal() else default
