"""XML by local names, which Word, PowerPoint and their Strict dialects mostly share."""

from collections.abc import Iterator
from copy import deepcopy

from lxml import etree

from mini_agent.readers.package import Node, name_of

UNSEEN = ("Fallback", "del", "moveFrom", "rt")  # copies, deletions and pronunciation guides
# What belongs to one place or to its history, and so not to a copy of its look.
OWN = ("ins", "del", "moveFrom", "moveTo", "sectPr", "extLst", "cellIns", "cellDel", "vMerge")


def is_word(node: Node) -> bool:
    return "wordprocessingml" in node.tag


def tag_like(node: Node, name: str) -> str:
    return f"{{{etree.QName(node).namespace}}}{name}"


def make(like: Node, name: str, /, **attributes: object) -> Node:
    """A loose element in the namespace of `like`. Word puts attributes in it too."""
    node = like.makeelement(tag_like(like, name))
    for key, value in attributes.items():
        node.set(tag_like(like, key) if is_word(like) else key, str(value))
    return node


def attribute(node: Node | None, name: str) -> str:
    pairs = [] if node is None else node.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), "")


def is_on(switch: Node | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def nearest(node: Node, *names: str) -> Iterator[Node]:
    """The nearest descendants with these names, looking through links, controls and the like."""
    for child in node:
        if name_of(child) in names:
            yield child
        elif name_of(child) not in (*UNSEEN, "txbxContent"):
            yield from nearest(child, *names)


def every(node: Node, *names: str) -> list[Node]:
    return list(node.iter(*(f"{{*}}{name}" for name in names)))


def above(node: Node, *names: str) -> Node | None:
    return next(node.iterancestors(*(f"{{*}}{name}" for name in names)), None)


def drop(*nodes: Node) -> None:
    for node in nodes:
        if (parent := node.getparent()) is not None:
            parent.remove(node)


def child(parent: Node, name: str, at: int = 0) -> Node:
    """The child of this name, which is added if there is none."""
    if (found := parent.find(f"{{*}}{name}")) is None:
        parent.insert(at, found := make(parent, name))
    return found


def look_of(node: Node, *names: str) -> list[Node]:
    """Copies of an element's formatting, without what only the original may have."""
    copies = [deepcopy(each) for each in node if name_of(each) in names]
    for each in (each for copy in copies for each in list(copy.iterdescendants())):
        if name_of(each) in OWN or name_of(each).endswith("Change"):
            drop(each)
    return copies
