"""Word. Read from the XML, since python-docx skips notes, text boxes and tracked insertions."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from lxml import etree

from mini_agent.errors import UserError
from mini_agent.readers import emphasis, equations, symbols
from mini_agent.readers.document import Document, markdown_table, paginate, script, struck
from mini_agent.readers.grids import carried_down
from mini_agent.readers.package import Node, Package

MAX_COLUMNS = 63  # Word's own limit
LIFT = 4  # half-points above the text before it, from which a short run is a superscript
MAX_QUOTED = 1_000  # characters of deleted text that a note repeats
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
SKIPPED = {"pPr", "rPr", "Fallback", "del", "moveFrom", "rt"}  # formats, copies and deletions
NOTES = {"footnote": "", "endnote": "end", "comment": "comment"}  # kind -> prefix of its label
PARTS = ("styles", "numbering", "header", "footer", "footnotes", "endnotes", "comments")
UNREAD = {
    "blip": "Pictures",
    "imagedata": "Pictures",
    "chart": "Charts",
    "relIds": "SmartArt diagrams",
    "OLEObject": "Embedded objects",
    "altChunk": "Embedded documents",
}
HYPERLINK = re.compile(r'\s*HYPERLINK\s+(?:"([^"]*)"|([^\s\\]+))')
ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
CHINESE = ["", *"一二三四五六七八九"]


def read(data: bytes) -> Document:
    try:
        package = Package(data)
        main, *_ = package.links("", "/officeDocument").values()
        body = _linked(package, main)
        parts = [
            (kind, _styles(package.read(path)) if kind == "styles" else _linked(package, path))
            for kind in PARTS
            for path in package.links(main, f"/{kind}").values()
        ]
    except (zipfile.BadZipFile, ValueError, etree.XMLSyntaxError):
        raise UserError("This Word file is damaged. Open it in Word and save it again.") from None
    reader = _Reader(dict(parts))
    blocks = [*reader.margins(parts, "header"), *reader.blocks(body), *reader.notes()]
    blocks += reader.margins(parts, "footer")
    return Document([page.with_emphasis() for page in paginate(blocks)], list(reader.remarks()))


@lru_cache(maxsize=1)
def _styles(xml: bytes) -> Node:
    """They are most of a short file, and every letter of a mail merge has the same ones."""
    return _tree(xml)


def _tree(xml: bytes) -> Node:
    """Parse a part and drop its namespaces, which differ between Word's two dialects."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    root = etree.fromstring(xml, parser)
    for node in root.iter(etree.Element):
        node.tag = node.tag.rpartition("}")[2]
        node.attrib.update({key.rpartition("}")[2]: value for key, value in node.items()})
    return root


def _linked(package: Package, part: str) -> Node:
    """A part's tree, in which each run of a link has its `address`."""
    root = _tree(package.read(part))
    targets = {link.get("Id"): link.get("Target") for link in package.relationships(part)}
    codes: list[str] = []  # of the fields that are open
    for node in root.iter("hyperlink", "fldSimple", "fldChar", "instrText", "t"):
        if node.get("fldCharType") == "begin":
            codes.append("")
        elif node.get("fldCharType") == "end":
            del codes[-1:]
        elif node.tag == "instrText" and codes:
            codes[-1] += node.text or ""
        field = HYPERLINK.match(node.get("instr") or "".join(codes[-1:]))
        if address := targets.get(node.get("id")) or field and (field[1] or field[2]):
            anchor = f"#{node.get('anchor')}" if node.get("anchor") else ""
            for run in [node.getparent()] if node.tag == "t" else node.iter("r"):
                run.set("address", address + anchor)
    return root


def _value(node: Node, path: str, default: str = "") -> str:
    found = None if node is None else node.find(path)
    return default if found is None else str(found.get("val", "true"))


def _children(node: Node, *tags: str) -> Iterator[Node]:
    """The nearest descendants with these tags, looking through content controls and the like."""
    for child in node:
        if child.tag in tags:
            yield child
        elif child.tag not in SKIPPED:
            yield from _children(child, *tags)


class _Reader:
    """Walks the text in order, counting list items as it goes."""

    def __init__(self, parts: dict[str, Node]) -> None:
        self.parts = parts
        self.styles = {style.get("styleId"): style for style in parts.get("styles", [])}
        self.counts: dict[str, dict[int, int]] = {}  # list -> level -> latest number
        self.started: set[tuple[str, int]] = set()
        self.trees: list[Node] = []

    def margins(self, parts: list[tuple[str, Node]], kind: str) -> list[str]:
        texts = ("\n".join(self.blocks(part)) for name, part in parts if name == kind)
        return [f"[Page {kind}]\n{text}" for text in dict.fromkeys(texts) if text]

    def notes(self) -> Iterator[str]:
        for kind, prefix in NOTES.items():
            for note in self.parts.get(kind + "s", []):
                author = f"({note.get('author')}) " if note.get("author") else ""
                if text := "\n".join(self.blocks(note)):
                    yield f"[^{prefix}{note.get('id')}]: {author}{text}"

    def remarks(self) -> Iterator[str]:
        """What the text leaves out, or does not show."""
        roots = dict.fromkeys(tree.getroottree().getroot() for tree in self.trees)
        tags = Counter(node.tag for root in roots for node in root.iter())
        for kind in dict.fromkeys(kind for tag, kind in UNREAD.items() if tags[tag]):
            yield f"{kind} were not read."
        if any(root.find(".//r/rPr/vanish") is not None for root in roots):
            yield "Some of this text is formatted as hidden, and Word does not show it."
        if tags["ins"] or tags["del"] or tags["moveTo"]:
            cuts = (cut for root in roots for cut in root.iter("del"))
            texts = ("".join(cut.itertext("delText", with_tail=False)).strip() for cut in cuts)
            deleted = ", ".join(f'"{text}"' for text in texts if text) or "nothing"
            quoted = deleted[:MAX_QUOTED] + (" (and more)" if len(deleted) > MAX_QUOTED else "")
            yield f"There are tracked changes, shown as if accepted. Deleted: {quoted}."

    def blocks(self, container: Node) -> Iterator[str]:
        self.trees.append(container)
        for node in _children(container, "p", "tbl"):
            if node.tag == "tbl":
                yield from self.table(node)
                continue
            # Comment marks wait for the end of the paragraph, so that sentences read whole.
            marks = [f"[^comment{mark.get('id')}]" for mark in _children(node, "commentReference")]
            if text := self.text(node).strip() + "".join(marks):
                yield self.heading(node) + self.marker(node) + text
            elif node.find("pPr/rPr/del") is None:
                self.marker(node)  # an empty item still uses up its number
            for box in _children(node, "txbxContent"):
                yield from self.blocks(box)

    def text(self, node: Node) -> str:
        if node.tag == "t":
            return self.shown(node.text or "", node.getparent())
        if node.tag in SKIPPED or node.tag == "txbxContent":
            return ""
        if node.tag in CHARACTERS:
            return CHARACTERS[node.tag]
        if node.tag == "sym":
            return symbols.shown(chr(int(node.get("char", "fffd"), 16)), node.get("font", ""))
        if node.tag == "checkBox":
            return "☒" if _value(node, "checked", _value(node, "default")) in ("1", "true") else "☐"
        if node.tag in ("footnoteReference", "endnoteReference"):
            return f"[^{NOTES[node.tag.removesuffix('Reference')]}{node.get('id')}]"
        if node.tag == "ddList":
            chosen = int(_value(node, "result", _value(node, "default", "0")))
            return "".join(each.get("val", "") for each in node.findall("listEntry")[chosen:][:1])
        if node.tag in equations.KINDS:
            return equations.written(node, self.text)
        text = "".join(map(self.text, node))
        if node.tag == "sdt" and node.find("sdtPr/showingPlcHdr") is not None:
            return f"[Not filled in: {text}]"
        if node.tag != "r" or "[^" in text:
            return text.replace("~~~~", "")
        if (height := self.font(node, "vertAlign")) in ("superscript", "subscript"):
            text = script(text, is_raised=height == "superscript")
        elif self.is_lifted(node, text):
            text = script(text, is_raised=True)
        if next(node.iterancestors("oMath"), None) is None:
            is_bold = self.font(node, "b") in ("1", "true", "on")
            text = emphasis.noted(text, is_bold, node.get("address", ""))
        is_struck = {self.font(node, "strike"), self.font(node, "dstrike")} & {"1", "true", "on"}
        return struck(text) if is_struck else text

    def shown(self, text: str, run: Node) -> str:
        fonts = self.format(run, "rFonts")
        if fonts is None:
            return text
        return symbols.shown(text, fonts.get("ascii") or fonts.get("hAnsi", ""))

    def is_lifted(self, run: Node, text: str) -> bool:
        """Some marks are raised by a distance, as in a file that was converted from a PDF."""
        if not (own := self.font(run, "position")).isdigit() or len(text) > 3:
            return False
        before = next((r for r in run.itersiblings("r", preceding=True) if r.findtext("t")), None)
        if before is None:
            return False
        level = self.font(before, "position")
        return int(own) - (int(level) if level.isdigit() else 0) >= LIFT

    def font(self, run: Node, name: str) -> str:
        return _value(self.format(run, name), ".")

    def format(self, run: Node, name: str) -> Node:
        """A run's own setting, or the one that it inherits from its styles."""
        if (own := run.find("rPr")) is None:
            return None
        found, style, seen = own.find(name), _value(own, "rStyle"), set()
        while found is None and style in self.styles and style not in seen:
            seen.add(style)
            found = self.styles[style].find(f"rPr/{name}")
            style = _value(self.styles[style], "basedOn")
        return found

    def table(self, table: Node) -> Iterator[str]:
        """The table, then any tables inside it: Markdown cannot nest them."""
        rows: list[list[str]] = []
        nested: list[str] = []
        for row in _children(table, "tr"):
            if row.find("trPr/del") is not None:
                continue
            cells = [""] * min(int(_value(row, "trPr/gridBefore", "0")), MAX_COLUMNS)
            for cell in _children(row, "tc"):
                text = self.cell(cell, nested)
                is_merged = _value(cell, "tcPr/vMerge") in ("true", "continue")
                if is_merged and not text and rows and len(cells) < len(rows[-1]):
                    text = carried_down(emphasis.plain(rows[-1][len(cells)]))
                span = min(int(_value(cell, "tcPr/gridSpan", "1")), MAX_COLUMNS)
                cells += [text] + [""] * (span - 1)
            rows.append(cells)
        if any(map(any, rows)):
            yield markdown_table(rows)
        for number, inner in enumerate(nested, 1):
            yield from (f"Inner table {number}:", inner)

    def cell(self, cell: Node, nested: list[str]) -> str:
        lines = []
        for block in self.blocks(cell):
            if "\n|---" in block:
                nested.append(block)
                block = f"[Inner table {len(nested)}]"
            lines.append(block)
        return "\n".join(lines)

    def setting(self, paragraph: Node, path: str) -> str:
        """A paragraph's own setting, or the one that it inherits from its styles."""
        value, name, seen = _value(paragraph, path), _value(paragraph, "pPr/pStyle"), set()
        while not value and name in self.styles and name not in seen:
            seen.add(name)
            value, name = _value(self.styles[name], path), _value(self.styles[name], "basedOn")
        return value

    def heading(self, paragraph: Node) -> str:
        style = self.setting(paragraph, "name").lower()
        if named := re.fullmatch(r"title|heading (\d)", style):
            return "#" * int(named[1] or 1) + " "
        level = int(self.setting(paragraph, "pPr/outlineLvl") or 9)
        return "#" * (level + 1) + " " if level < 9 else ""  # 9 means body text

    def marker(self, paragraph: Node) -> str:
        """A list item's bullet or number. Word stores only the rules for working it out."""
        list_id = self.setting(paragraph, "pPr/numPr/numId")
        if not list_id.isdigit() or (numbering := self.parts.get("numbering")) is None:
            return ""
        depth = int(self.setting(paragraph, "pPr/numPr/ilvl") or 0)
        own = f"num[@numId='{list_id}']"
        family = _value(numbering, f"{own}/abstractNumId")
        found = numbering.findall(f"abstractNum[@abstractNumId='{family}']/lvl")
        found += numbering.findall(f"{own}/lvlOverride/lvl")
        levels = {int(level.get("ilvl", 0)): level for level in found}
        if depth not in levels:
            return ""
        counts = {n: count for n, count in self.counts.get(family, {}).items() if n <= depth}
        counts[depth] = counts.get(depth, int(_value(levels[depth], "start", "1")) - 1) + 1
        restart = _value(numbering, f"{own}/lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (list_id, depth) not in self.started:
            counts[depth] = int(restart)
        self.started.add((list_id, depth))
        self.counts[family] = counts
        return "  " * depth + _label(levels, counts, depth) + " "


def _label(levels: dict[int, Node], counts: dict[int, int], depth: int) -> str:
    """Fill in a pattern such as "%1.%2", which names the levels from 1."""
    if _value(levels[depth], "numFmt") == "bullet":
        font = levels[depth].xpath("string(rPr/rFonts/@ascii)")
        return symbols.bullet(_value(levels[depth], "lvlText"), font)

    def fill(match: re.Match[str]) -> str:
        n = int(match[1]) - 1
        count = counts.get(n, int(_value(levels.get(n), "start", "1")))
        is_legal = _value(levels[depth], "isLgl") in ("1", "true")
        return _numeral(count, "decimal" if is_legal else _value(levels.get(n), "numFmt"))

    return re.sub(r"%(\d)", fill, _value(levels[depth], "lvlText"))


def _numeral(count: int, style: str) -> str:
    text = str(count)
    if style.endswith("Letter"):
        text = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif style.endswith("Roman"):
        text = ""
        for letters, worth in ROMAN.items():
            text, count = text + letters * (count // worth), count % worth
    elif "Counting" in style and 0 < count < 100:
        tens, ones = divmod(count, 10)
        text = (CHINESE[tens] if tens > 1 else "") + ("十" if tens > 0 else "") + CHINESE[ones]
    return text.upper() if style.startswith("upper") else text
