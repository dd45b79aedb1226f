"""Write a Word document from Markdown."""

import io
import re
from typing import Any

from docx import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from markdown_it import MarkdownIt
from markdown_it.common.normalize_url import normalizeLink
from markdown_it.rules_block.table import escapedSplit
from markdown_it.tree import SyntaxTreeNode as Node

from mini_agent.errors import UserError, prefixed
from mini_agent.writers import literal, table, templates, word_charts
from mini_agent.writers.content import Table
from mini_agent.writers.word_styles import CODE_FONT, HEADING_SIZES, INDENT, MAX_DEPTH, Styles, add

A4, MARGIN = (Mm(210), Mm(297)), Mm(20)
CELL_MARGINS = 11  # in points
TABLE_SIZES, CHARACTER = (10, 9, 8, 7), 0.52  # font sizes to try; a character's part of one
MAX_ROWS, GREY = 2000, "F2F2F2"

PLACEHOLDER = re.compile(r"(?im)^\[table (\d+)]$")
NUMBER = re.compile(r"[-+−(]?[$¥￥€£]?[-+−]?\d[\d,.]*\s?[%万亿元kKM]*\)?")
# CommonMark leaves **结论：**增长 as stars, since punctuation touches them from inside and a
# letter from outside. An invisible letter just inside the stars makes it bold.
BOLD, SPACER = re.compile(r"\*\*([^*\s](?:[^*\n]*[^*\s])?)\*\*"), "\uffff"


def write(markdown: str, tables: list[Table], template: bytes | None = None) -> bytes:
    if not markdown.strip() and not tables:
        raise UserError("The document is empty. Give Markdown text, or a table.")
    source = BOLD.sub(rf"**{SPACER}\1{SPACER}**", literal.guarded(table.clean(markdown)))
    # This preset keeps HTML as text. A line such as "[1]: sales.xlsx" would vanish as a reference.
    parser = MarkdownIt("js-default").disable("reference")
    vars(parser).update(normalizeLink=lambda url: normalizeLink(literal.restored(url)))
    writer = _Writer(source, tables, template)
    for node in Node(parser.parse(source)).children:
        writer.block(node)
    for number in range(1, len(tables) + 1):
        if number not in writer.placed:
            writer.data_table(number)
    output = io.BytesIO()
    writer.document.save(output)
    return output.getvalue()


class _Writer:
    def __init__(self, source: str, tables: list[Table], template: bytes | None) -> None:
        if template is None:
            self.document = _new_document()
            self.styles = Styles(self.document, is_template=False)
        else:
            with templates.opened(template, "docx") as file:
                self.document = Document(file)
                self.styles = Styles(self.document, is_template=True)
                templates.empty_document(self.document)
                _complete(self.document)
        self.lines = source.split("\n")
        self.tables = tables
        self.placed: set[int] = set()

    def block(self, node: Node, depth: int = 0, style: str | None = None) -> None:
        if node.level > 2 * MAX_DEPTH:  # a list and its item are a level each
            raise UserError(f"Lists or quotes are nested over {MAX_DEPTH} deep. Flatten them.")
        if node.type == "heading":
            _inline(self.styles, self.paragraph(f"Heading {node.tag[1]}", depth), node)
        elif node.type == "paragraph":
            self.text(node, depth, style)
        elif node.type in ("bullet_list", "ordered_list"):
            self.items(node, depth)
        elif node.type == "blockquote":
            for child in node.children:
                self.block(child, depth, "Quote")
        elif node.type == "table":
            self.markdown_table(node)
        elif node.type == "hr":
            border = add(self.paragraph(style, 0)._p.get_or_add_pPr(), "pBdr")
            add(border, "bottom", val="single", sz=6, color=table.RULE)
        else:
            self.paragraph("Code", depth).add_run(_text(node).removesuffix("\n"))

    def paragraph(self, style: str | None, depth: int) -> Any:
        found = self.styles.paragraph(style) if style else self.styles.body
        paragraph = self.document.add_paragraph(style=found)
        if depth:
            paragraph.paragraph_format.left_indent = Pt(INDENT * depth)
        return paragraph

    def text(self, node: Node, depth: int, style: str | None) -> None:
        source = node.children[0].content
        if not (found := PLACEHOLDER.search(source)):
            _inline(self.styles, self.paragraph(style, depth), node)
        elif found[0] == source:
            self.data_table(int(found[1]))
        else:
            raise UserError(f"Put an empty line before and after {found[0]}.")

    def items(self, node: Node, depth: int) -> None:
        ordered, start = node.type == "ordered_list", int(node.attrs.get("start", 1))
        style, numbering, level = self.styles.new_list(ordered, depth, start)
        for item in node.children:
            paragraph = self.document.add_paragraph(style=style)
            marker = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            marker.get_or_add_ilvl().val, marker.get_or_add_numId().val = level, numbering
            for index, child in enumerate(item.children):
                if index == 0 and child.type == "paragraph":
                    _inline(self.styles, paragraph, child)
                else:
                    self.block(child, depth + 1)

    def data_table(self, number: int) -> None:
        if not 1 <= number <= len(self.tables):
            raise UserError(
                f"The text places [table {number}], but `tables` holds {len(self.tables)}. "
                "They are numbered from 1."
            )
        self.placed.add(number)
        data = self.tables[number - 1]
        with prefixed(f"Table {number}:"):
            columns = table.columns_of(data)
            if data.chart:
                width = _text_width(self.document.sections[0])
                word_charts.add(self.paragraph("Chart", 0), data.chart, columns, width)
            rows = table.text_rows(columns, data.total)
            right = [column.numeric and column is not columns[0] for column in columns]
            whole = [column.kind != "text" for column in columns]
            paragraphs = _add_table(self.styles, rows, right, whole, bool(data.total))
        for paragraph, text in zip(paragraphs, (text for row in rows for text in row), strict=True):
            paragraph.add_run(text)

    def markdown_table(self, node: Node) -> None:
        lines = [line for section in node.children for line in section.children]
        for line in lines:  # the parser drops the cells that have no header
            source = self.lines[line.map[0] if line.map else 0].replace(SPACER, "")
            inner = source.strip(" \t>").removeprefix("|").removesuffix("|")
            if len(escapedSplit(inner)) > len(line.children):
                raise UserError(f"{source!r} has more cells than its header. Write a | as \\|.")
        rows = [[_text(cell) for cell in line.children] for line in lines]
        numeric = [_is_numeric(cells) for _, *cells in zip(*rows, strict=True)]
        right = [
            "right" in str(cell.attrs.get("style", "right" if index and numeric[index] else ""))
            for index, cell in enumerate(lines[0].children)
        ]
        paragraphs = _add_table(self.styles, rows, right, numeric, has_total=False)
        cells = (cell for line in lines for cell in line.children)
        for paragraph, cell in zip(paragraphs, cells, strict=True):
            _inline(self.styles, paragraph, cell)


def _new_document() -> Any:
    document: Any = Document()
    templates.forget_origin(document)
    theme = document.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    theme._blob = table.restyle(theme.blob)
    document.settings.element.find(qn("w:themeFontLang")).set(qn("w:eastAsia"), "zh-CN")
    section = document.sections[0]
    section.page_width, section.page_height = A4
    section.left_margin = section.right_margin = MARGIN
    styles = document.styles
    styles["Normal"].element.get_or_add_rPr().get_or_add_rFonts().set(
        qn("w:eastAsia"), table.EAST_ASIAN_FONT
    )
    for level, size in enumerate(HEADING_SIZES, 1):
        heading = styles[f"Heading {level}"]
        heading.font.size, heading.font.color.rgb = Pt(size), RGBColor.from_string(table.DARK)
        heading.paragraph_format.space_after = Pt(6)
    styles["Quote"].paragraph_format.left_indent = Pt(INDENT)
    return document


def _complete(document: Any) -> None:
    """Give a template the page and the theme that it leaves unsaid."""
    section = document.sections[0]
    if not section.page_width or not section.page_height:
        section.page_width, section.page_height = A4
    if not any(link.reltype == RELATIONSHIP_TYPE.THEME for link in document.part.rels.values()):
        theme = _new_document().part.part_related_by(RELATIONSHIP_TYPE.THEME)
        document.part.relate_to(theme, RELATIONSHIP_TYPE.THEME)


def _text(node: Node) -> str:
    if node.children:
        return "".join(map(_text, node.children))
    return literal.restored(node.content.replace(SPACER, ""))


def _inline(
    styles: Styles, paragraph: Any, node: Node, marks: tuple[str, ...] = (), link: Any = None
) -> None:
    """Add the node's text as runs. `marks` are the types of the nodes around it."""
    marks = (*marks, node.type)
    if node.type == "image":
        raise UserError("A picture cannot be placed. Leave it out, or make it a link.")
    if node.type == "link":
        target = paragraph.part.relate_to(node.attrs["href"], RELATIONSHIP_TYPE.HYPERLINK, True)
        link = add(paragraph._p, "hyperlink")
        link.set(qn("r:id"), target)
    for child in node.children:
        _inline(styles, paragraph, child, marks, link)
    text = "\n" if node.type in ("softbreak", "hardbreak") else _text(node)
    if node.children or not text:
        return
    run = paragraph.add_run(text)
    for mark, name in (("strong", "bold"), ("em", "italic"), ("s", "strike")):
        if mark in marks:
            setattr(run.font, name, True)
    if node.type == "code_inline":
        run.font.name = CODE_FONT
    if link is not None:
        run.style = styles.link()
        link.append(run.element)


def _is_numeric(cells: list[str]) -> bool:
    figures = [cell for cell in cells if re.search(r"\d", cell)]  # "n/a" does not count
    return bool(figures) and all(map(NUMBER.fullmatch, figures))


def _add_table(
    styles: Styles, rows: list[list[str]], right: list[bool], whole: list[bool], has_total: bool
) -> list[Any]:
    """Add a table sized for `rows`, and return the empty paragraph of each cell."""
    if len(rows) > MAX_ROWS:
        raise UserError(f"Over {MAX_ROWS} rows is too many. Sum them up, or write a workbook.")
    document = styles.document
    size, widths = _measure(document.sections[0], rows, whole, may_turn=not styles.is_template)
    grid = document.add_table(0, len(widths), styles.table)
    look = grid._tbl.tblPr.find(qn("w:tblLook"))
    look.attrib.update({qn("w:firstColumn"): "0", qn("w:lastRow"): f"{has_total:d}"})
    look.set(qn("w:val"), "0460" if has_total else "0420")  # the same, for older programs
    marked = {0: "firstRow"} | ({len(rows) - 1: "lastRow"} if has_total else {})
    shade = GREY if styles.is_template else table.LIGHT
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width)
    paragraphs = []
    for index in range(len(rows)):
        line = grid.add_row()
        add(line._tr.get_or_add_trPr(), "cantSplit" if index else "tblHeader")
        strong = index in marked and not styles.table_styles(marked[index])
        style = styles.cell(size, strong)
        for cell, is_right in zip(line.cells, right, strict=True):
            if strong:
                add(cell._tc.get_or_add_tcPr(), "shd", val="clear", fill=shade)
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style.style_id  # far faster than a look-up by name
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_right else None
            paragraph.paragraph_format.keep_with_next = index == 0 or None
            paragraphs.append(paragraph)
    document.add_paragraph().paragraph_format.space_after = 0  # tables that touch become one
    return paragraphs


def _text_width(section: Any) -> float:
    margins = (section.left_margin, section.right_margin)
    width = section.page_width - sum(MARGIN if each is None else each for each in margins)
    columns = int(section._sectPr.xpath("string(w:cols/@w:num)") or 1)
    return float((width - (section.gutter or 0) - Pt(36) * (columns - 1)) / columns / Pt(1))


def _measure(
    section: Any, rows: list[list[str]], whole: list[bool], may_turn: bool
) -> tuple[int, list[float]]:
    """The font size and the column widths. If no size fits, the pages may be turned sideways."""
    for size in TABLE_SIZES:
        room = (_text_width(section) - CELL_MARGINS * len(whole)) / (size * CHARACTER)
        if shares := table.share_width(rows, whole, room):
            return size, [share * size * CHARACTER + CELL_MARGINS for share in shares]
    if may_turn and section.orientation == WD_ORIENT.PORTRAIT:
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_height, section.page_width = A4
        return _measure(section, rows, whole, may_turn=False)
    raise UserError(
        f"These {len(whole)} columns are too wide to read on a page. "
        "Split the table, shorten the numbers, or swap rows and columns."
    )
