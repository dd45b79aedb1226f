"""A paragraph's text lies in runs, which may begin and end anywhere, even inside a word."""

import re
from copy import deepcopy
from typing import NamedTuple

from mini_agent.editing.text import nodes
from mini_agent.editing.text.nodes import attribute, is_word, make
from mini_agent.readers.docx import CHARACTERS
from mini_agent.readers.package import Node, name_of

SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class Piece(NamedTuple):
    node: Node  # a text element, a tab or a line break
    start: int
    text: str
    is_linked: bool  # part of a link, or a field's result
    link: Node = None  # the element that says where it leads

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def run(self) -> Node:
        is_own_run = name_of(self.node) == "br" and not is_word(self.node)
        return self.node if is_own_run else self.node.getparent()


def runs_of(paragraph: Node) -> list[Node]:
    runs = nodes.nearest(paragraph, "r", "fld", "br")
    return [run for run in runs if run.tag == nodes.tag_like(paragraph, name_of(run))]  # no maths


def pieces_of(paragraph: Node) -> list[Piece]:
    pieces: list[Piece] = []
    fields: list[Node] = []  # those that are open: each is its code if it is a link, or else None
    for run in runs_of(paragraph):
        holder = nodes.above(run, "hyperlink", "fldSimple", "p")
        link = run.find("{*}rPr/{*}hlinkClick")
        is_field = name_of(holder) == "fldSimple"
        if name_of(holder) == "hyperlink" or is_field and "HYPERLINK" in attribute(holder, "instr"):
            link = holder
        for node in [run] if name_of(run) == "br" else run:
            kind = attribute(node, "fldCharType") if name_of(node) == "fldChar" else ""
            if kind == "begin":
                fields.append(None)
            elif kind == "end":
                del fields[-1:]
            elif name_of(node) == "instrText" and fields and "HYPERLINK" in (node.text or ""):
                fields[-1] = node
            elif text := _text(node):
                start = pieces[-1].end if pieces else 0
                own = next((each for each in (link, *fields) if each is not None), None)
                is_linked = own is not None or is_field or bool(fields)
                pieces.append(Piece(node, start, text, is_linked, own))
    return pieces


def raised_edges(paragraph: Node) -> set[int]:
    """Where raised text, such as a typed mark for a note, begins and ends."""
    return {
        edge
        for piece in pieces_of(paragraph)
        if attribute(piece.run.find("{*}rPr/{*}vertAlign"), "val") == "superscript"
        or attribute(piece.run.find("{*}rPr"), "baseline") not in ("", "0")
        for edge in (piece.start, piece.end)
    }


def _text(node: Node) -> str:
    name = name_of(node)
    if name == "t":
        return node.text or ""
    if name == "sym":
        return chr(int(attribute(node, "char") or "fffd", 16))
    is_page_break = name == "br" and attribute(node, "type") in ("page", "column")
    return "" if is_page_break else CHARACTERS.get(name, "")


def text_of(paragraph: Node) -> str:
    return "".join(piece.text for piece in pieces_of(paragraph))


def set_text(node: Node, text: str) -> None:
    node.text = text
    if is_word(node):
        node.set(SPACE, "preserve")


def isolated(paragraph: Node, start: int, end: int) -> list[Piece]:
    """The pieces of this stretch of text, each in a run that holds nothing else."""
    for offset in (start, end):
        for piece in pieces_of(paragraph):
            if piece.start < offset < piece.end:
                piece.node.addnext(rest := deepcopy(piece.node))
                set_text(rest, piece.text[offset - piece.start :])
                set_text(piece.node, piece.text[: offset - piece.start])
                split_before(rest)
    pieces = [piece for piece in pieces_of(paragraph) if start <= piece.start < end]
    for piece in pieces:
        if piece.run is not piece.node:
            isolate(piece.node)
    return pieces


def isolate(node: Node) -> Node:
    """Give one of a run's children a run to itself."""
    if (following := node.getnext()) is not None:
        split_before(following)
    split_before(node)
    return node.getparent()


def split_before(node: Node) -> None:
    """Move a child, and all that follows it, to a new parent that is like the old one."""
    parent = node.getparent()
    if all(name_of(each) == "rPr" for each in node.itersiblings(preceding=True)):
        return
    second = parent.makeelement(parent.tag, parent.attrib)
    second.extend([*map(deepcopy, parent.findall("{*}rPr")), node, *node.itersiblings()])
    parent.addnext(second)


def usual_look(paragraph: Node) -> list[Node]:
    """The formatting of most of a paragraph's plain text, or what it keeps for when it is empty."""
    if plain := [piece for piece in pieces_of(paragraph) if not piece.is_linked]:
        return nodes.look_of(max(plain, key=lambda piece: len(piece.text)).run, "rPr")
    if (settings := paragraph.find("{*}pPr")) is not None and is_word(paragraph):
        return nodes.look_of(settings, "rPr")
    for look in (looks := nodes.look_of(paragraph, "endParaRPr")):
        look.tag = nodes.tag_like(look, "rPr")
    return looks


def new_runs(paragraph: Node, text: str, look: list[Node]) -> list[Node]:
    runs = []
    for part in filter(None, re.split(r"([\n\t])" if is_word(paragraph) else r"(\n)", text)):
        if part == "\n" or part == "\t" and is_word(paragraph):
            content = make(paragraph, "br" if part == "\n" else "tab")
        else:
            set_text(content := make(paragraph, "t"), part)
        is_own_run = part == "\n" and not is_word(paragraph)
        run = content if is_own_run else make(paragraph, "r")
        run.extend(map(deepcopy, look))
        if not is_own_run:
            run.append(content)
        runs.append(run)
    return runs


def append(paragraph: Node, runs: list[Node]) -> None:
    """An empty content control takes them. PowerPoint's closing format must stay last."""
    controls = list(nodes.nearest(paragraph, "sdtContent"))
    holder = controls[0] if controls and not text_of(paragraph) else paragraph
    holder.extend([*runs, *paragraph.findall("{*}endParaRPr")])
