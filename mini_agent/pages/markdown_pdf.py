"""Markdown as a PDF. Whatever a user wrote reaches reportlab only through `Lettering`."""

import io
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from reportlab import rl_config
from reportlab.lib.pagesizes import A4, landscape
from reportlab.platypus import CondPageBreak, Flowable, HRFlowable, PageBreak, SimpleDocTemplate

from mini_agent.pages.flowables import BODY, SMALL, Text, paragraph, tables
from mini_agent.writers.fonts import Lettering
from mini_agent.writers.literal import guarded, restored

MARGIN, INDENT = 50, 22  # points
HEADINGS = {"h1": 19, "h2": 15, "h3": 12.5}
MAX_UPRIGHT = 7  # columns; a wider table turns the pages
TAGS = {"em": "u", "s": "strike"}
BREAK = re.compile(r"<br ?/?>")
WRITTEN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Our readers mark only structure, so in what they give a * or a _ is the author's own.
READ = MarkdownIt("zero").enable(["heading", "list", "table", "strikethrough", "newline"])
rl_config.useA85 = False  # it would make each picture and font a quarter larger


def markdown(sections: list[str], is_written: bool, is_wide: bool) -> tuple[bytes, list[str]]:
    """Each section starts a page."""
    parsed = (WRITTEN.parse(guarded(text)) if is_written else READ.parse(text) for text in sections)
    trees = [Node(tokens) for tokens in parsed]
    headers = (node.children[0] for tree in trees for node in tree.walk() if node.type == "thead")
    setter = _Setter(is_wide or any(len(row.children) > MAX_UPRIGHT for row in headers))
    story: list[Flowable] = []
    for tree in trees:
        story += [*(list(setter.blocks(tree, 0)) or setter.lines("", BODY)), PageBreak()]
    return setter.finished(story[:-1])


def text(content: str) -> tuple[bytes, list[str]]:
    setter = _Setter(is_wide=False)
    return setter.finished(setter.lines(content, BODY))


class _Setter:
    def __init__(self, is_wide: bool) -> None:
        self.size = landscape(A4) if is_wide else A4
        self.lettering = Lettering()
        self.has_pictures = False

    def finished(self, story: list[Flowable]) -> tuple[bytes, list[str]]:
        margins = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
        file = io.BytesIO()
        about = {"title": "", "author": "", "subject": "", "invariant": True}
        SimpleDocTemplate(file, pagesize=self.size, **about, **margins).build(story)
        notes = ["Its pictures are left out."] if self.has_pictures else []
        return file.getvalue(), notes + self.lettering.notes()

    def blocks(self, parent: Node, indent: int, bullet: str | None = None) -> Iterator[Flowable]:
        indent = min(indent, 10 * INDENT)
        place = {"leftIndent": indent, "bulletIndent": indent - INDENT + 4, "spaceAfter": 5}
        if bullet and (not parent.children or parent.children[0].type != "paragraph"):
            yield paragraph(Text("", ""), BODY, bullet, **place)
        for node in parent.children:
            match node.type:
                case "paragraph":
                    mark = None if node.previous_sibling else bullet
                    yield paragraph(self.inline(node), BODY, mark, **place)
                case "heading":
                    size = HEADINGS.get(node.tag, 11)
                    yield CondPageBreak(size * 3 + 50)
                    yield paragraph(self.inline(node, True), size, spaceBefore=10, spaceAfter=5)
                case "bullet_list" | "ordered_list":
                    for item, mark in zip(node.children, _marks(node), strict=True):
                        yield from self.blocks(item, indent + INDENT, mark)
                case "table":
                    rows = [
                        [self.inline(cell, cell.type == "th") for cell in row.children]
                        for part in node.children
                        for row in part.children
                    ]
                    yield from tables(rows, self.size[0] - 2 * MARGIN - 12, self.lettering)
                case "fence" | "code_block":
                    yield from self.lines(restored(node.content) + "\n", SMALL, indent + INDENT)
                case "hr":
                    yield HRFlowable(width="100%", spaceBefore=5, spaceAfter=5)
                case _:
                    yield from self.blocks(node, indent + INDENT)

    def lines(self, content: str, size: float, indent: int = 0) -> list[Flowable]:
        """As they are, with their spaces."""
        lines = (re.sub("(?<![^ ]) ", "\xa0", line.expandtabs(4)) for line in content.splitlines())
        texts = [Text(line, self.lettering.markup(line)) for line in lines] or [Text("", "")]
        return [paragraph(each, size, leftIndent=indent) for each in texts]

    def inline(self, node: Node, is_bold: bool = False) -> Text:
        if node.type in ("softbreak", "hardbreak"):
            return Text("\n", "<br/>")
        if node.type == "image":
            self.has_pictures = True
            return self.words(f"[Picture: {node.content}]", is_bold)
        if not node.children:
            return self.words(BREAK.sub("\n", node.content), is_bold)
        parts = [self.inline(child, is_bold or node.type == "strong") for child in node.children]
        if node.type == "link" and (address := node.attrs["href"]) and node.markup != "autolink":
            parts.append(self.words(f" ({WRITTEN.normalizeLinkText(str(address))})", is_bold))
        plain, markup = map("".join, zip(*parts, strict=True))
        tag = TAGS.get(node.type)
        return Text(plain, f"<{tag}>{markup}</{tag}>" if tag else markup)

    def words(self, content: str, is_bold: bool) -> Text:
        return Text(plain := restored(content), self.lettering.markup(plain, is_bold))


def _marks(items: Node) -> list[str]:
    """Each item keeps the number that it was given, unless all were given the same."""
    if items.type == "bullet_list":
        return ["•"] * len(items.children)
    numbers = [int(item.info) for item in items.children]
    if len(set(numbers)) == 1:
        numbers = [numbers[0] + step for step in range(len(numbers))]
    return [f"{number}{items.markup}" for number in numbers]
