"""A slide's animations, which name shapes by their ids and paragraphs by their places."""

from mini_agent.editing.text import nodes
from mini_agent.readers.package import Node, name_of


class Animations:
    """Made before the slide is edited, to be mended after."""

    def __init__(self, slide: Node) -> None:
        self.slide, self.shapes = slide, _shapes(slide)
        self.ranges: dict[Node, tuple[Node, list[Node]]] = {}
        for span in nodes.every(slide, "pRg"):
            shape = self.shapes.get(nodes.attribute(nodes.above(span, "spTgt"), "spid"))
            if shape is not None:
                own = nodes.every(shape, "p")[int(span.get("st")) : int(span.get("end")) + 1]
                self.ranges[span] = shape, own

    def mend(self) -> None:
        gone = self.shapes.keys() - _shapes(self.slide).keys()
        ends = nodes.every(self.slide, "stCxn", "endCxn")
        nodes.drop(*(end for end in ends if end.get("id") in gone))
        for target in self.slide.xpath("*[local-name()!='cSld']//*[@spid]"):
            if target.get("spid") in gone:
                _remove(target)
        for span, (shape, own) in self.ranges.items():
            if places := [n for n, each in enumerate(nodes.every(shape, "p")) if each in own]:
                span.attrib.update({"st": str(places[0]), "end": str(places[-1])})
            elif own:
                _remove(span)


def _shapes(slide: Node) -> dict[str, Node]:
    return {each.get("id"): each.getparent().getparent() for each in nodes.every(slide, "cNvPr")}


def _remove(target: Node) -> None:
    """The effect that has this target, and each list that is then empty, which none may be."""
    node = nodes.above(target, "par", "seq", "video", "audio")
    node = target if node is None else node
    while (parent := node.getparent()) is not None:
        parent.remove(node)
        if len(parent) or name_of(parent) not in ("childTnLst", "tnLst", "bldLst"):
            return
        node = (
            parent if name_of(parent) == "bldLst" else nodes.above(parent, "par", "seq", "timing")
        )
        if node is None:
            return
