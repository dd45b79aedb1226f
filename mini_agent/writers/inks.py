"""Coloured text and fills, on a slide or in a chart. An ink is a colour as XML."""

from typing import Any

from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

TEXT = '<a:schemeClr val="tx1"/>'


def themed(name: str) -> str:
    return f'<a:schemeClr val="{name}"/>'


def element(tag: str, inside: str = "", **attributes: str) -> Any:
    node = parse_xml(f"<{tag} {nsdecls('a')}>{inside}</{tag}>")
    node.attrib.update(attributes)
    return node


def fill(ink: str | None) -> Any:
    return element("a:solidFill", ink) if ink else element("a:noFill")


def add_runs(
    paragraph: Any, text: str, size: float | None, ink: str | None = None, bold: bool | None = None
) -> None:
    """With no size, the text keeps the size and weight that it inherits."""
    known = len(paragraph.runs)
    paragraph._p.append_text(text)
    for run in paragraph.runs[known:]:
        if size:
            run.font.size, run.font.bold = Pt(size), bold
        if ink:
            run.font._rPr.append(fill(ink))
