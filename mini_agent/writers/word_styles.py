"""A Word file's styles, found by what they are for, and made where a template lacks them."""

from collections import Counter
from typing import Any

from docx.enum.style import WD_STYLE_TYPE as KIND
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.parts.numbering import NumberingPart
from docx.shared import Pt, RGBColor

from mini_agent.writers import table

HEADING_SIZES, CODE_FONT = (20, 15, 12, 11, 11, 11), "Consolas"
INDENT, MAX_DEPTH = 21, 9  # in points; Word has nine list levels
CHINESE_NAMES = {
    "标题": "heading",
    "列表项目符号": "listbullet",
    "列表编号": "listnumber",
    "列表段落": "listparagraph",
    "引用": "quote",
    "网格型": "tablegrid",
}


class Styles:
    """Make this before the template is emptied: its text shows which styles are in use."""

    def __init__(self, document: Any, is_template: bool) -> None:
        self.document, self.is_template = document, is_template
        self.known = {(each.type, _key(each.style_id)): each for each in document.styles}
        self.known |= {(each.type, _key(each.name)): each for each in document.styles}
        self.normal = document.styles.default(KIND.PARAGRAPH) or self.paragraph("Normal")
        used = Counter(each._p.style for each in document.paragraphs if each.text)
        body = self.known.get((KIND.PARAGRAPH, "bodytext"))
        is_usual = body and used[body.style_id] > used[None] + used[self.normal.style_id]
        self.body = body if is_usual else self.normal
        self.table = self._table_style()

    def paragraph(self, name: str) -> Any:
        if style := self.known.get((KIND.PARAGRAPH, _key(name))):
            return style
        style = self._new(name, KIND.PARAGRAPH)
        if name.startswith("Heading"):
            level = int(name[-1])
            style.font.size, style.font.bold = Pt(HEADING_SIZES[level - 1]), True
            style.paragraph_format.keep_with_next = True
            style.paragraph_format.space_before = Pt(12)
            style.paragraph_format.space_after = Pt(6)
            _no_indent(style)
            add(style.element.pPr, "outlineLvl", val=level - 1)
        elif name == "Quote":
            style.font.italic, style.paragraph_format.left_indent = True, Pt(INDENT)
        elif name == "Code":
            style.font.name, style.font.size = CODE_FONT, Pt(9)
        elif name == "Chart":  # a fixed line height would cut it off
            style.paragraph_format.line_spacing, style.paragraph_format.keep_with_next = 1, True
            _no_indent(style)
        return style

    def link(self) -> Any:
        if not (style := self.known.get((KIND.CHARACTER, "hyperlink"))):
            style = self._new("Hyperlink", KIND.CHARACTER)
            style.font.underline = True
            style.font.color.rgb = RGBColor.from_string(table.PALETTE[0])
        return style

    def cell(self, size: int, strong: bool) -> Any:
        name = f"Table {'Strong' if strong else 'Text'} {size}"
        if not (style := self.known.get((KIND.PARAGRAPH, _key(name)))):
            style = self._new(name, KIND.PARAGRAPH)
            style.font.size, style.font.bold = Pt(size), strong or None
            style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(2)
            _no_indent(style)
        return style

    def table_styles(self, row: str) -> bool:
        """Whether the table style has a look of its own for "firstRow" or "lastRow"."""
        path = f"w:tblStylePr[@w:type='{row}']"
        return any(each.element.xpath(path) for each in _ancestry(self.table))

    def new_list(self, ordered: bool, depth: int, start: int) -> tuple[Any, int, int]:
        """The style, numbering and level for its items. Each list counts for itself."""
        numbering = self._numbering()
        name = f"list{'number' if ordered else 'bullet'}{depth + 1 if depth else ''}"
        style = self.known.get((KIND.PARAGRAPH, name)) if self.is_template else None
        for each in _ancestry(style):
            own = each.element.xpath("string(w:pPr/w:numPr/w:numId/@w:val)")
            if found := numbering.xpath(f"w:num[@w:numId={int(own or 0)}]/w:abstractNumId/@w:val"):
                level = int(each.element.xpath("string(w:pPr/w:numPr/w:ilvl/@w:val)") or 0)
                if not ordered:
                    return style, int(own), level
                fresh = numbering.add_num(int(found[0]))
                fresh.add_lvlOverride(level).add_startOverride(start)
                return style, fresh.numId, level
        return self.paragraph("List Paragraph"), _define_list(numbering, ordered, start), depth

    def _numbering(self) -> Any:
        main = self.document.part
        if not any(link.reltype == RELATIONSHIP_TYPE.NUMBERING for link in main.rels.values()):
            name, empty = PackURI("/word/numbering.xml"), OxmlElement("w:numbering")
            part = NumberingPart(name, CONTENT_TYPE.WML_NUMBERING, empty, main.package)
            main.relate_to(part, RELATIONSHIP_TYPE.NUMBERING)
        return main.numbering_part.element

    def _table_style(self) -> Any:
        """The one that its tables use, or its default, or one that the company made, or a grid."""
        styles = {each.style_id: each for each in self.document.styles if each.type == KIND.TABLE}
        used = Counter(self.document.element.xpath(".//w:tblStyle/@w:val"))
        wanted = [name for name, _ in used.most_common()]
        wanted += self.document.settings.element.xpath("w:defaultTableStyle/@w:val")
        wanted += [name for name, style in styles.items() if not style.builtin]
        for style in filter(None, map(styles.get, wanted)):
            if any(
                each.element.xpath(".//w:tblBorders | .//w:shd | w:tblStylePr")
                for each in _ancestry(style)
            ):
                return style
        if not (style := self.known.get((KIND.TABLE, "tablegrid"))):
            style = self._new("Table Grid", KIND.TABLE)
            borders = add(properties := add(style.element, "tblPr"), "tblBorders")
            for side in ("top", "left", "bottom", "right", "insideH", "insideV"):
                add(borders, side, val="single", sz=4, color="auto")
            margins = add(properties, "tblCellMar")
            for side in ("left", "right"):
                add(margins, side, w=108, type="dxa")
        return style

    def _new(self, name: str, kind: KIND) -> Any:
        is_builtin = not name.startswith(("Code", "Chart", "Table Text", "Table Strong"))
        taken = {each.style_id for each in self.known.values()}
        style = self.document.styles.add_style(
            name + (" 2" if name in self.document.styles else ""), kind, is_builtin
        )
        while style.style_id in taken:
            style.style_id += "0"
        if kind == KIND.PARAGRAPH and name != "Normal":
            style.base_style = self.normal
        self.known[kind, _key(name)] = style
        return style


def _key(name: str | None) -> str:
    """Word's own names are English in any language, but other programs translate them."""
    key = (name or "").lower().replace(" ", "")
    stem = key.rstrip("123456789")
    return CHINESE_NAMES.get(stem, stem) + key[len(stem) :]


def _ancestry(style: Any) -> list[Any]:
    found: list[Any] = []
    while style is not None and style not in found:
        found.append(style)
        style = style.base_style
    return found


def _no_indent(style: Any) -> None:
    """Chinese body text starts two characters in, and these styles would inherit that."""
    style.paragraph_format.first_line_indent = style.paragraph_format.left_indent = 0
    style.element.pPr.ind.set(qn("w:firstLineChars"), "0")


def _define_list(numbering: Any, ordered: bool, start: int) -> int:
    number = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")), default=0)
    definition = add(numbering, "abstractNum", abstractNumId=number)
    numbering.insert(len(numbering.xpath("w:numPicBullet | w:abstractNum")) - 1, definition)
    for depth in range(MAX_DEPTH):
        level = add(definition, "lvl", ilvl=depth)
        add(level, "start", val=start)
        add(level, "numFmt", val="decimal" if ordered else "bullet")
        add(level, "lvlText", val=f"%{depth + 1}." if ordered else "•–"[depth % 2])
        add(add(level, "pPr"), "ind", left=Pt(INDENT * (depth + 1)).twips, hanging=INDENT * 20)
    return int(numbering.add_num(number).numId)


def add(parent: Any, tag: str, **attributes: object) -> Any:
    """Append an element that the library has no method for."""
    element = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    parent.append(element)
    return element
