"""The template that a deck gets when it is given none. All lengths are in points."""

import re
from typing import Any

from pptx import Presentation
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.util import Pt

from mini_agent.writers import table, templates
from mini_agent.writers.inks import element, fill, themed
from mini_agent.writers.layouts import place
from mini_agent.writers.text_sizes import Box

PAGE = Box(0, 0, 960, 540)
TITLE, BODY = Box(48, 22, 864, 80), Box(48, 108, 864, 384)
DATE, FOOTER, NUMBER = Box(48, 500, 160, 24), Box(216, 500, 528, 24), Box(852, 500, 60, 24)
COVER_TITLE, SUBTITLE = Box(72, 90, 640, 200), Box(72, 322, 600, 180)
KEPT_LAYOUTS = ("Title Slide", "Title and Content", "Two Content", "Title Only")
MAX_CARDS, GUTTER, PADDING = 5, 16, 22
CARD_HEIGHT, FIGURE_CARD_HEIGHT = 112, 260


def new_deck() -> Any:
    """The library's 4:3 template, made wide and given our look."""
    deck: Any = Presentation()
    deck.slide_width, deck.slide_height = Pt(PAGE.width), Pt(PAGE.height)
    templates.empty_deck(deck)
    for layout in list(deck.slide_layouts):
        if layout.name not in KEPT_LAYOUTS:
            deck.slide_layouts.remove(layout)
    cover, _, cards, _ = deck.slide_layouts
    _style_master(deck.slide_master)
    _style_cover(cover)
    _style_cards(cards)
    return deck


def _style_master(master: Any) -> None:
    theme = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    xml = table.restyle(theme.blob).decode()
    for name, colour in ("dk1", "222222"), ("dk2", table.DARK), ("lt2", table.LIGHT):
        xml = re.sub(rf"(?s)(<a:{name}>).*?(</a:{name}>)", rf'\1<a:srgbClr val="{colour}"/>\2', xml)
    theme._blob = xml.encode()
    for shape, box in zip(master.placeholders, [TITLE, BODY, DATE, FOOTER, NUMBER], strict=True):
        place(shape, box)
    title, body, *_ = master.placeholders
    _set_text(title, 26, "tx2", bold=True)
    _set_text(body, 24, "tx1", bulleted=True)
    for level, size in enumerate((20, 18, 16, 16), 2):
        master.element.xpath(f".//p:bodyStyle/a:lvl{level}pPr/a:defRPr")[0].sz = size * 100
    _decorate(master, "rect", Box(0, 0, PAGE.width, 8), "tx2")
    _decorate(master, "rect", Box(0, 0, 160, 8), "accent2")


def _style_cover(layout: Any) -> None:
    layout.element.set("showMasterSp", "0")
    layout.background.fill.solid()
    layout.background.fill.fore_color.theme_color = MSO_THEME_COLOR.TEXT_2
    title, subtitle, *_ = layout.placeholders
    place(title, COVER_TITLE)
    place(subtitle, SUBTITLE)
    _set_text(title, 44, "bg1", bold=True)
    _set_text(subtitle, 22, "bg2")
    title.element.txBody.bodyPr.set("anchor", "b")
    _decorate(layout, "rtTriangle", Box(660, 0, 300, 540), "accent1")
    _decorate(layout, "rtTriangle", Box(850, 342, 110, 198), "accent2")
    _decorate(layout, "rect", Box(79, 303, 72, 5), "accent2")


def _style_cards(layout: Any) -> None:
    """A card is a placeholder, so its text is in the outline."""
    layout.name = "Cards"
    del layout.element.attrib["type"]
    for old in layout.element.xpath(".//p:sp[.//p:ph[not(@type)]]"):
        old.getparent().remove(old)
    for index, box in enumerate(rows(MAX_CARDS, BODY), 1):
        name = f"Content Placeholder {index}"
        layout.shapes.element.add_placeholder(
            20 + index, name, PP_PLACEHOLDER.OBJECT, "horz", "full", index
        )
        card = layout.shapes[-1]
        place(card, box)
        card.element.spPr.append(element("a:prstGeom", "<a:avLst/>", prst="rect"))
        card.element.spPr.append(fill(themed("bg2")))
        card.text_frame.text = "One point"
        card.text_frame.margin_left = card.text_frame.margin_right = Pt(PADDING)
        card.element.txBody.bodyPr.set("anchor", "ctr")
        _set_text(card, 22, "tx1")


def rows(count: int, area: Box) -> list[Box]:
    height = min(area.height / count - GUTTER, CARD_HEIGHT)
    tops = (area.top + GUTTER / 2 + index * (height + GUTTER) for index in range(count))
    return [area._replace(top=top, height=height) for top in tops]


def columns(count: int, area: Box) -> list[Box]:
    width = (area.width - GUTTER * (count - 1)) / count
    lefts = (area.left + index * (width + GUTTER) for index in range(count))
    top = area.top + (area.height - FIGURE_CARD_HEIGHT) / 3  # the eye puts the middle higher
    return [Box(left, top, width, FIGURE_CARD_HEIGHT) for left in lefts]


def _set_text(
    shape: Any, size: int, colour: str, bold: bool = False, bulleted: bool = False
) -> None:
    bullet = f"<a:buClr>{themed('accent2')}</a:buClr>" if bulleted else "<a:buNone/>"
    space = f'<a:spcBef><a:spcPts val="{1200 * bulleted}"/></a:spcBef>'
    level = element("a:lvl1pPr", space + bullet)
    level.append(font := element("a:defRPr", sz=str(size * 100), b=f"{bold:d}"))
    font.append(fill(themed(colour)))
    level.attrib.update({"algn": "l"} | ({} if bulleted else {"marL": "0", "indent": "0"}))
    shape.element.txBody.find("{*}lstStyle")[:] = [level]


def _decorate(owner: Any, form: str, box: Box, colour: str) -> None:
    tree = owner.shapes.element
    shape = tree.add_autoshape(tree.max_shape_id + 1, "Decoration", form, *map(Pt, box))
    shape.flipH = True
    shape.remove(shape.find("{*}style"))
    shape.spPr.append(fill(themed(colour)))
