"""PowerPoint: one page a slide, with its tables, chart data and speaker notes."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import zip_longest
from typing import Any

from lxml import etree
from pptx import Presentation
from pptx.exc import PackageNotFoundError

from mini_agent.errors import UserError
from mini_agent.readers import emphasis, symbols
from mini_agent.readers.boxes import Box
from mini_agent.readers.dialects import ordinary
from mini_agent.readers.document import Document, Page, markdown_table, script, struck
from mini_agent.readers.grids import carried_down
from mini_agent.readers.package import Node, links_in

EXCEL_EPOCH = date(1899, 12, 30)
UNREAD = {"pic": "Pictures", "oleObj": "Embedded objects", "oMath": "Equations"}
MODERN_CHART = ".//{*}graphicData[@uri='http://schemas.microsoft.com/office/drawing/2014/chartex']"


def read(data: bytes) -> Document:
    try:
        slides = Presentation(ordinary(data)).slides
    except (PackageNotFoundError, zipfile.BadZipFile, KeyError, etree.XMLSyntaxError):
        raise UserError("This PowerPoint file is damaged. Open it and save it again.") from None
    pages = []
    unread = defaultdict(list)
    for number, slide in enumerate(slides, 1):
        _note_addresses(slide)
        if slide.has_notes_slide:
            _note_addresses(slide.notes_slide)
        text = "\n\n".join(filter(None, _slide(slide)))
        pages.append(Page(f"Slide {number}", text).with_emphasis())
        for tag, kind in UNREAD.items():
            if slide.element.find(".//{*}" + tag) is not None:
                unread[kind].append(str(number))
        if slide.element.find(MODERN_CHART) is not None:
            unread["Waterfall, funnel and similar charts"].append(str(number))
    notes = [f"{kind} were not read (slide {', '.join(where)})." for kind, where in unread.items()]
    return Document(pages, notes)


def _note_addresses(slide: Any) -> None:
    for click in slide.element.iterfind(".//{*}rPr/{*}hlinkClick"):
        for link in map(slide.part.rels.get, links_in(click)):
            if link is not None and link.is_external:
                click.getparent().set("address", link.target_ref)


def _slide(slide: Any) -> Iterator[str]:
    if slide.element.get("show") in ("0", "false"):
        yield "[Hidden slide]"
    title = slide.shapes.title
    if title is not None and (heading := " ".join(_text(title.element).split())):
        yield f"# {heading}"
    shapes = [
        shape
        for shape in slide.element.cSld.spTree.iterchildren(etree.Element)
        if not title or shape != title.element
    ]
    places = {
        each.element: (each.left, each.top, each.width, each.height) for each in slide.placeholders
    }
    yield from _in_order(shapes, slide.part, places)
    frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if frame is not None and frame.text.strip():
        yield "Speaker notes: " + _text(slide.notes_slide.notes_placeholder.element)
    for link in slide.part.rels.values():
        if link.reltype.endswith("/comments"):
            for comment in _parse(link.target_part).iterfind("{*}cm"):
                yield "Comment: " + (comment.findtext("{*}text") or _text(comment))


def _in_order(shapes: list[Node], part: Any, inherited: dict[Node, Any]) -> Iterator[str]:
    """As they lie on the slide. The file has them in the order in which they were drawn."""
    boxes = []
    for shape in shapes:
        if text := "\n\n".join(filter(None, _shapes([shape], part))):
            left, top, width, height = (n or 0 for n in inherited.get(shape) or _place(shape))
            boxes.append(Box(left, top, left + width, top + height, text))
    for band in _cut(boxes, is_across=False):
        if all("\n" not in box.text for box in band) and len(_cut(band, True)) == len(band):
            yield " | ".join(box.text for box in sorted(band))  # labels and figures, side by side
        else:
            for column in _cut(band, is_across=True):
                yield from (box.text for box in sorted(column, key=lambda box: (box.top, box.left)))


def _cut(boxes: list[Box], is_across: bool) -> list[list[Box]]:
    """Bands down the slide, or columns across it. Boxes may overlap a little and still be apart."""
    groups: list[list[Box]] = []
    end = 0.0
    for box in sorted(boxes, key=lambda box: box.left if is_across else box.top):
        start, stop = (box.left, box.right) if is_across else (box.top, box.bottom)
        margin = (stop - start) / 5
        if not groups or start + margin >= end:
            groups.append([])
        groups[-1].append(box)
        end = max(end, stop - margin)
    return groups


def _place(shape: Node) -> list[int]:
    corner, size = shape.find(".//{*}xfrm/{*}off"), shape.find(".//{*}xfrm/{*}ext")
    if corner is None or size is None:
        return [0] * 4
    return [int(n) for n in (corner.get("x"), corner.get("y"), size.get("cx"), size.get("cy"))]


def _shapes(shapes: Iterable[Node], part: Any) -> Iterator[str]:
    """Walk the XML, since python-pptx passes over shapes that it has no class for."""
    for shape in shapes:
        tag = etree.QName(shape).localname
        if tag == "txBody":
            yield _text(shape).replace("‹#›", "")  # stands for the slide's number
        elif tag == "tbl":
            yield _table(shape)
        elif tag == "chart":
            yield from _chart(_linked(shape, "id", part))
        elif tag == "relIds":  # SmartArt
            yield _text(_linked(shape, "dm", part))
        elif tag == "grpSp":
            yield from _in_order(list(shape.iterchildren(etree.Element)), part, {})
        elif tag != "Fallback":
            yield from _shapes(shape.iterchildren(etree.Element), part)


def _linked(node: Node, attribute: str, part: Any) -> Node:
    link = next(value for key, value in node.items() if key.endswith("}" + attribute))
    return _parse(part.related_part(link))


def _parse(part: Any) -> Node:
    return etree.fromstring(part.blob, etree.XMLParser(resolve_entities=False))


def _text(body: Node) -> str:
    lines = []
    counts: dict[int, int] = {}  # depth -> the latest number in a numbered list
    for paragraph in body.iter("{*}p"):
        level = paragraph.find("{*}pPr[@lvl]")
        depth = 0 if level is None else int(level.get("lvl"))
        if not (text := "".join(map(_run, paragraph)).strip()):
            continue
        marker = "- " if depth else ""
        if (bullet := paragraph.find("{*}pPr/{*}buChar")) is not None:
            marker = symbols.bullet(bullet.get("char", ""), _typeface(paragraph, "buFont")) + " "
        previous = counts.get(depth)
        counts = {n: count for n, count in counts.items() if n < depth}
        if (numbering := paragraph.find("{*}pPr/{*}buAutoNum")) is not None:
            counts[depth] = previous + 1 if previous else int(numbering.get("startAt", 1))
            is_arabic = numbering.get("type", "").startswith("arabic")
            marker = f"{counts[depth]}. " if is_arabic else "- "
        lines.append("  " * depth + marker + text)
    return "\n".join(lines)


def _run(run: Node) -> str:
    text = "\n" if str(run.tag).endswith("}br") else run.findtext("{*}t") or ""
    text = symbols.shown(text, _typeface(run, "latin"))
    if font_name := _typeface(run, "sym"):  # it draws only the private characters
        text = re.sub("[\uf000-\uf0ff]", lambda char: symbols.shown(char[0], font_name), text)
    font = {} if (found := run.find("{*}rPr")) is None else found.attrib
    if not (height := font.get("baseline", "0")).startswith("0"):
        text = script(text, is_raised=not height.startswith("-"))
    if str(run.tag).endswith("}r"):
        text = emphasis.noted(text, font.get("b") in ("1", "true"), font.get("address", ""))
    return struck(text) if font.get("strike", "noStrike") != "noStrike" else text


def _typeface(node: Node, role: str) -> str:
    found = node.find("*/{*}" + role)
    return "" if found is None else str(found.get("typeface", ""))


def _table(table: Node) -> str:
    rows: list[list[str]] = []
    for row in table.iterfind("{*}tr"):
        cells = enumerate(row.iterfind("{*}tc"))
        above = [emphasis.plain(text) for before in rows[-1:] for text in before]
        rows.append([carried_down(above[n]) if c.vMerge else _text(c) for n, c in cells])
    return markdown_table(rows) if rows else ""


def _chart(chart: Node) -> Iterator[str]:
    """The titles, and the copy of the data that the chart keeps for drawing itself."""
    titles = [_text(title) or title.findtext(".//{*}v") for title in chart.iter("{*}title")]
    yield "Chart: " + ("; ".join(filter(None, titles)) or "(no title)")
    # Series that share their categories, or their x values, share a table.
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for number, series in enumerate(chart.iter("{*}ser"), 1):
        name = series.findtext("{*}tx//{*}v") or f"Series {number}"
        values = _points(series, "val") or _points(series, "yVal")
        categories = _points(series, "cat")
        labels = categories or _points(series, "xVal")
        labels += [str(n + 1) for n in range(len(labels), len(values))]
        columns = tables.setdefault(tuple(labels), [["Category" if categories else "x", *labels]])
        columns.append([name, *values])
        if sizes := _points(series, "bubbleSize"):
            columns.append([f"{name} (size)", *sizes])
    for columns in tables.values():
        yield markdown_table(list(zip_longest(*columns, fillvalue="")))


def _points(series: Node, tag: str) -> list[str]:
    """Values by position. A gap stays empty, and a group's name precedes its first member's."""
    source = series.find("{*}" + tag)
    if source is None:
        return []
    style = source.findtext(".//{*}formatCode")  # only numbers have one
    values: dict[int, str] = {}
    for point in source.iter("{*}pt"):
        index, value = int(point.get("idx")), point.findtext("{*}v") or ""
        value = value if style is None else _number(value, style)
        values[index] = f"{value} {values.get(index, '')}".strip()
    return [values.get(index, "") for index in range(max(values, default=-1) + 1)]


def _number(value: str, style: str) -> str:
    try:
        number = float(value)
    except ValueError:
        return value
    if "yy" in style.lower():
        return str(EXCEL_EPOCH + timedelta(number))
    is_percent = "%" in style and '"%' not in style and "\\%" not in style
    return f"{number * 100:.15g}%" if is_percent else f"{number:.15g}"
