"""Add a slide that looks like its neighbours, or remove one with all that only it used."""

from copy import deepcopy
from itertools import chain

from lxml import etree

from mini_agent.editing.text import nodes, paragraphs, quotations, runs
from mini_agent.editing.text.files import File
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, links_in, name_of

TITLES, BODIES = ("title", "ctrTitle"), ("body", "obj")
IDS = range(256, 2**31)  # that a slide may have
FURNITURE = ("dt", "ftr", "sldNum")
SHAPES = ("sp", "pic", "graphicFrame", "grpSp", "cxnSp", "AlternateContent", "contentPart")


def add(file: File, anchor: str, text: str) -> None:
    """`text` is the title, then the lines. Spaces before a line indent it."""
    package, entries = file.package, file.slides()
    title, *lines = quotations.lines_of(text)
    model, root = _model(file, anchor, has_lines=bool(lines))
    heading, body = _frames(root)
    _set_lines(file, heading, [title.lstrip("# ")])
    if lines:
        _set_lines(file, body, lines)
    _keep_only(file, model, root, [heading, body] if lines else [heading])
    part = package.create("ppt/slides/slide{}.xml", etree.tostring(root), "presentationml.slide")
    file.parts.add(part)
    for layout in package.links(model, "/slideLayout").values() or [model]:
        package.link(part, layout, f"{file.relations}/slideLayout")
    pictures = package.links(model, "/image")
    for node in package.tree(part).iter("{*}*"):
        for name, key in node.items():
            if "/relationships}" in name and key in pictures:
                node.set(name, package.link(part, pictures[key], f"{file.relations}/image"))
    last: Node = file.added.get(entries[anchor], entries[anchor])
    taken = {int(entry.get("id")) for entry in entries.values()}
    number = next(n for n in chain([max(taken) + 1], IDS) if n in IDS and n not in taken)
    for entry in _entries(file, last):
        entry.addnext(nodes.make(entry, "sldId", id=number))
    file.added[entries[anchor]] = new = last.getnext()
    new.set(f"{{{file.relations}}}id", package.link(file.part, part, f"{file.relations}/slide"))


def _entries(file: File, entry: Node) -> list[Node]:
    """A slide is listed in the deck, and again in its section."""
    return [each for each in nodes.every(file.root, "sldId") if each.get("id") == entry.get("id")]


def _model(file: File, anchor: str, has_lines: bool) -> tuple[str, Node]:
    """A copy of the nearest slide with room for the text, or else an empty one of a layout."""
    package, order = file.package, list(file.slides())
    order = sorted(order, key=lambda part: abs(order.index(part) - order.index(anchor)))
    masters = package.links(file.part, "/slideMaster").values()
    layouts = [part for each in masters for part in package.links(each, "/slideLayout").values()]
    uses_placeholders = any(_role(s) in TITLES for p in order for s in _texts(package.tree(p)))
    for part in order + layouts:
        heading, body = _frames(root := package.tree(part))
        if heading is None or has_lines and body is None:
            continue
        if not has_lines or not uses_placeholders or _role(body) in BODIES:
            return part, _emptied(root) if part in layouts else deepcopy(root)
    raise UserError("No slide or layout here has a title and text. Write a deck with write_pptx.")


def _emptied(layout: Node) -> Node:
    slide = layout.makeelement(nodes.tag_like(layout, "sld"), nsmap=layout.nsmap)
    slide.append(content := nodes.make(layout, "cSld"))
    content.append(tree := deepcopy(layout.find("{*}cSld/{*}spTree")))
    nodes.drop(*(s for s in tree if name_of(s) in SHAPES and _role(s) not in TITLES + BODIES))
    for settings in nodes.every(tree, "spPr", "bodyPr", "lstStyle", "p"):
        settings.clear()  # they are inherited
    return slide


def _role(shape: Node) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else str(placeholder.get("type", "obj"))


def _text(shape: Node) -> str:
    return "".join(map(runs.text_of, nodes.every(shape, "p"))).strip()


def _texts(slide: Node) -> list[Node]:
    shapes = slide.xpath("*/*/*[local-name()='sp'][*[local-name()='txBody']]")
    return [
        each
        for each in shapes
        if _role(each) in (*TITLES, *BODIES, "") and (_role(each) or _text(each))
    ]


def _frames(slide: Node) -> tuple[Node | None, Node | None]:
    """The title and the body. Among plain boxes, they are the highest and the fullest."""
    shapes = _texts(slide)

    def rank(shape: Node) -> tuple[bool, int]:
        return _role(shape) not in TITLES, int(nodes.attribute(shape.find(".//{*}off"), "y") or 0)

    heading = min(shapes, key=rank, default=None)
    rest = [shape for shape in shapes if shape is not heading]
    return heading, max(rest, key=lambda s: (_role(s) in BODIES, len(_text(s))), default=None)


def _set_lines(file: File, shape: Node, lines: list[str]) -> None:
    old = nodes.every(shape, "p")
    filled = [each for each in old if runs.text_of(each).strip()] or old
    models = {int(nodes.attribute(p.find("{*}pPr"), "lvl") or 0): p for p in reversed(filled)}
    for line in lines:
        level = min((len(line) - len(line.lstrip(" "))) // 2, 8)
        words = line.strip().removeprefix("- ").removeprefix("• ")
        old[0].addprevious(new := paragraphs.like(file, models.get(level, filled[0]), words))
        if level not in models:
            nodes.child(new, "pPr").set("lvl", str(level))
    nodes.drop(*old)
    for fit in nodes.every(shape, "normAutofit"):
        fit.attrib.clear()  # the shrinking that the old text needed


def _keep_only(file: File, model: str, root: Node, frames: list[Node]) -> None:
    """Besides the frames: footers, and decoration, which is what another slide has too."""
    others = [part for part in file.slides() if part != model]
    repeated = {
        _likeness(file, part, shape)
        for part in others
        for shape in _shapes(file.package.tree(part))
    }
    for shape in _shapes(root):
        is_decoration = not _role(shape) and name_of(shape) in ("sp", "pic", "cxnSp", "grpSp")
        is_decoration &= _likeness(file, model, shape) in repeated
        is_decoration &= not nodes.every(shape, "graphicFrame", "videoFile", "audioFile")
        if shape not in frames and _role(shape) not in FURNITURE and not is_decoration:
            nodes.drop(shape)
    root.attrib.pop("show", None)
    own = ("timing", "extLst", "custDataLst", "hlinkClick", "hlinkHover", "hlinkMouseOver")
    nodes.drop(*nodes.every(root, *own, "sndAc", "controls", "stCxn", "endCxn"))


def _shapes(slide: Node) -> list[Node]:
    return [each for each in slide.find("{*}cSld/{*}spTree") if name_of(each) in SHAPES]


def _likeness(file: File, part: str, shape: Node) -> tuple[str, ...]:
    pictures = file.package.links(part, "/image")
    used = (pictures.get(key, "") for blip in nodes.every(shape, "blip") for key in links_in(blip))
    places = (value for each in shape.iterfind(".//{*}xfrm/*") for value in each.values())
    return _text(shape), *used, *places


def remove(file: File, slide: str) -> None:
    package, entries = file.package, file.slides()
    if len(entries) == 1:
        raise UserError("This is the only slide. Add another before removing it.")
    nodes.drop(*_entries(file, entries[slide]))
    for part in package.reached():
        keys = {key for key, target in package.links(part, "/slide").items() if target == slide}
        package.unlink(part, keys)
        for node in nodes.every(package.tree(part), "*") if keys else []:
            if keys.intersection(links_in(node)):
                nodes.drop(node)
