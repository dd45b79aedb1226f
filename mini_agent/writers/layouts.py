"""What a deck's masters offer: which layout suits which slide, and how it sets its text."""

import copy
import re
from collections import Counter
from typing import Any

from lxml import etree
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import namespaces
from pptx.util import Pt

from mini_agent.errors import UserError
from mini_agent.writers import inks
from mini_agent.writers.text_sizes import Box, Type

TITLES, BODIES, MARGINS = ("title", "ctrTitle"), ("obj", "body"), ("dt", "ftr", "sldNum")
OFFICE_TABLE_STYLE = "{5C22544A-7EE6-4342-B048-85BDC9FD1C3A}"
PROMPT = re.compile(r"(?i)<.*>|(add a |sample )?footer( text)?|(添加)?页脚")


class Layouts:
    """Chosen by their placeholders, since names and order differ in every template."""

    def __init__(self, deck: Any) -> None:
        self.page = Box(0, 0, deck.slide_width.pt, deck.slide_height.pt)
        self.uses = Counter(slide.slide_layout.part for slide in deck.slides)
        every = [layout for master in deck.slide_masters for layout in master.slide_layouts]
        if not every:
            raise UserError("It has no layouts. Give another deck, or leave out `template`.")
        if not (titled := [layout for layout in every if placeholders(layout, *TITLES)]):
            titled = [max(every, key=lambda layout: self.uses[layout.part])]
            _add_title_and_body(titled[0], self.page)
        self.content = min(titled, key=self._as_content)
        self.cover = min(titled, key=self._as_cover)
        footers = (each for slide in deck.slides for each in placeholders(slide, "ftr"))
        texts = Counter(footer.text_frame.text for footer in footers)
        self.footer = max(texts, key=texts.__getitem__, default="")
        self.table_style = _own_table_style(deck)

    def _as_content(self, layout: Any) -> tuple[float, ...]:
        """Least is best: one large body under a title, as the template's own slides have."""
        body, title = body_of(layout), box_of(placeholders(layout, *TITLES)[0])
        box = box_of(body) if body else Box(0, 0, 0, 0)
        share = box.width * box.height / (self.page.width * self.page.height)
        return (
            bool(layout.element.xpath(".//p:ph[@orient='vert']")),
            share < 0.3,
            layout.element.get("type") in ("title", "secHead"),
            not body or kind_of(body) not in BODIES,
            -self.uses[layout.part] * (_count_large(layout, self.page) <= 1),
            len(placeholders(layout)) - len(placeholders(layout, *MARGINS)),
            not body or kind_of(body) != "obj",
            round(title.top / self.page.height, 1),
        )

    def _as_cover(self, layout: Any) -> tuple[float, ...]:
        marks = len(placeholders(layout, "ctrTitle", "subTitle"))
        return (
            not marks and layout.element.get("type") != "title",
            bool(placeholders(layout, "pic")),  # it would leave a hole
            -self.uses[layout.part] * bool(marks),
            layout.slide_master.part is not self.content.slide_master.part,
            -marks,
            -box_of(placeholders(layout, *TITLES)[0]).top * (not marks),
        )

    def area(self, layout: Any) -> Box:
        """Where the content goes: the body's place, or else what is left under the title."""
        if body := body_of(layout):
            return box_of(body)
        title = box_of(placeholders(layout, *TITLES)[0])
        top = min(title.top + title.height + 8, self.page.height * 0.7)
        return Box(title.left, top, title.width, self.page.height * 0.9 - top)

    def add_margins(self, page: Any) -> None:
        """A slide shows its number and footer only if it holds them itself."""
        for source in placeholders(page.slide_layout, "ftr", "sldNum"):
            text = self.footer or source.text_frame.text.strip()
            if kind_of(source) == "ftr" and (not text or PROMPT.fullmatch(text)):
                continue
            if kind_of(source) == "sldNum" and not source.element.xpath(".//a:fld"):
                continue
            page.shapes.clone_placeholder(source)
            shape = page.shapes[-1]
            body = shape.text_frame._txBody
            body.clear_content()
            body.extend(map(copy.deepcopy, source.element.xpath("p:txBody/a:p")))
            etree.strip_elements(body, "{*}hlinkClick")
            if kind_of(source) == "ftr" and text != shape.text_frame.text:
                shape.text_frame.text = text

    def ink_on_accent(self) -> str:
        theme = self.content.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME).blob
        found = re.search(rb'accent1>\s*<[^>]*"([0-9A-Fa-f]{6})"', theme)
        red, green, blue = bytes.fromhex(found[1].decode()) if found else bytes(3)
        is_light = 0.3 * red + 0.59 * green + 0.11 * blue > 150
        return f'<a:srgbClr val="{"000000" if is_light else "FFFFFF"}"/>'


def kind_of(shape: Any) -> str:
    return str(shape.element.ph.get("type", "obj"))


def placeholders(owner: Any, *kinds: str) -> list[Any]:
    """Those of a slide, layout or master that have a place, and are of these kinds if any."""
    shapes = [each for each in owner.shapes if each.is_placeholder and each.has_text_frame]
    return [each for each in shapes if (not kinds or kind_of(each) in kinds) and box_of(each).width]


def body_of(owner: Any, first: tuple[str, ...] = BODIES) -> Any:
    """The largest placeholder for text, or None."""
    found = placeholders(owner, *first) or placeholders(owner, *BODIES, "subTitle")
    return max(found, key=lambda each: box_of(each).width * box_of(each).height, default=None)


def box_of(shape: Any) -> Box:
    frame = _inherited(_ancestry(shape), "p:spPr/a:xfrm[a:off and a:ext]")
    if frame is None:
        return Box(0, 0, 0, 0)
    return Box(*(length / Pt(1) for length in (frame.x, frame.y, frame.cx, frame.cy)))


def place(shape: Any, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def type_of(shape: Any) -> Type:
    shapes, levels = _ancestry(shape), _levels(shape)

    def inset(side: str, default: int) -> float:
        return int(_inherited(shapes, f"p:txBody/a:bodyPr/@{side}Ins") or default) / Pt(1)

    def number(path: str, default: int = 0) -> float:
        value = str(_inherited(levels, path) or default)
        return float(value[:-1]) * 1000 if value.endswith("%") else float(value)

    def space(tag: str) -> float:
        points, lines = number(f"a:{tag}/a:spcPts/@val"), number(f"a:{tag}/a:spcPct/@val")
        return points / 100 or lines / 100_000 * size

    size = number("a:defRPr/@sz", 1800) / 100
    is_bold = _inherited(levels, "a:defRPr/@b") in ("1", "true")
    is_capitals = _inherited(levels, "a:defRPr/@cap") == "all"
    return Type(
        size,
        sides=inset("l", 91440) + inset("r", 91440) + number("@marL") / Pt(1),
        ends=inset("t", 45720) + inset("b", 45720),
        stretch=1 + 0.15 * is_bold + 0.25 * is_capitals,
        leading=max(space("lnSpc") / size, 0.9) if space("lnSpc") else 1,
        gap=space("spcBef") + space("spcAft"),
    )


def ink_of(shape: Any) -> str:
    """The colour of a placeholder's text, as XML. It is known to show on that background."""
    colour = _inherited(_levels(shape), "a:defRPr/a:solidFill/*")
    return inks.TEXT if colour is None else str(etree.tostring(colour).decode())


def _add_title_and_body(layout: Any, page: Box) -> None:
    """For a deck from a program that puts text boxes on blank slides."""
    tree, left, width = layout.shapes.element, page.width * 0.05, page.width * 0.9
    layout.element.attrib.pop("type", None)
    for old in layout.element.xpath("p:cSld/p:spTree/p:sp[.//p:ph]"):
        if old.ph.get("type") not in MARGINS:
            tree.remove(old)
    free = 1 + max(map(int, tree.xpath(".//p:ph/@idx")), default=0)
    for name, kind, index, top, height, size in (
        ("Title", PP_PLACEHOLDER.TITLE, 0, 0.05, 0.16, 28),
        ("Content", PP_PLACEHOLDER.OBJECT, free, 0.23, 0.67, 20),
    ):
        shape = tree.add_placeholder(tree.max_shape_id + 1, name, kind, "horz", "full", index)
        shape.x, shape.y = Pt(left), Pt(page.height * top)
        shape.cx, shape.cy = Pt(width), Pt(page.height * height)
        level = inks.element("a:lvl1pPr", f'<a:defRPr sz="{size * 100}"/>')
        shape.txBody.find("{*}lstStyle").append(level)


def _count_large(layout: Any, page: Box) -> int:
    boxes = [box_of(each) for each in placeholders(layout) if kind_of(each) not in TITLES]
    return sum(box.width * box.height > 0.1 * page.width * page.height for box in boxes)


def _ancestry(shape: Any) -> list[Any]:
    """A placeholder's XML, then that of its layout's and its master's."""
    found, part = [shape.element], shape.part
    if hasattr(part, "slide"):
        part = part.slide_layout.part
        shapes = part._element.xpath("p:cSld/p:spTree/p:sp[.//p:ph]")
        same = [each for each in shapes if each.ph_idx == shape.element.ph_idx]
        found += sorted(same, key=lambda each: each.ph_type != shape.element.ph_type)[:1]
    kind = kind_of(shape)
    kind = "title" if kind in TITLES else kind if kind in MARGINS else "body"
    return [*found, *part.slide_master.element.xpath(f".//p:sp[.//p:ph[@type='{kind}']]")[:1]]


def _levels(shape: Any) -> list[Any]:
    """The settings for first-level text that apply to a placeholder, the nearest first."""
    path = "p:txBody/a:lstStyle/a:lvl1pPr"
    own = [level for each in _ancestry(shape) for level in each.xpath(path)]
    layout = shape.part.slide_layout if hasattr(shape.part, "slide") else shape.part
    style = "titleStyle" if kind_of(shape) in TITLES else "bodyStyle"
    return [*own, *layout.slide_master.element.xpath(f"p:txStyles/p:{style}/a:lvl1pPr")]


def _inherited(nodes: list[Any], path: str) -> Any:
    search = etree.XPath(path, namespaces=namespaces("a", "p"))
    return next((found for node in nodes for found in search(node)), None)


def _own_table_style(deck: Any) -> str | None:
    """The style that the template has made its default for tables, if it has made one."""
    for link in deck.part.rels.values():
        if link.reltype == RELATIONSHIP_TYPE.TABLE_STYLES:
            styles = parse_xml(link.target_part.blob)
            defined = {each.get("styleId") for each in styles} - {OFFICE_TABLE_STYLE}
            return str(styles.get("def")) if styles.get("def") in defined else None
    return None
