"""The parts of a file that an edit leaves unused, and so must not stay in it."""

import posixpath

from mini_agent.editing.text import nodes
from mini_agent.readers.package import TYPES, Node, Package


def relationships(package: Package, part: str) -> list[Node]:
    return list(package.tree(_index(part))) if package.has(_index(part)) else []


def used_by(package: Package, part: str) -> set[str]:
    """The relationships that a part names, or that its SmartArt's data names for it."""
    root = package.tree(part)
    keys = {key for node in root.iter("{*}*") for key in nodes.links_in(node)}
    keys.update(root.xpath("//@*[local-name()='relid']"))  # in the old kind of drawing
    for key, data in package.links(part, "/diagramData").items():
        if key in keys:
            keys.update(package.tree(data).xpath("//@relId"))
    return keys


def unlink(package: Package, part: str, keys: set[str]) -> None:
    nodes.drop(*(link for link in relationships(package, part) if link.get("Id") in keys))


def reached(package: Package) -> set[str]:
    waiting = [""]
    seen: set[str] = set()
    while waiting:
        found = set(package.links(waiting.pop(), "").values()) - seen
        seen |= found
        waiting += found
    return seen


def remove(package: Package, gone: set[str]) -> None:
    for part in gone:
        for name in (part, _index(part)):
            package.names.pop(name.lower(), None)
    names = {f"/{part.lower()}" for part in gone}
    nodes.drop(*(each for each in package.tree(TYPES) if each.get("PartName", "").lower() in names))


def forget_previews(package: Package) -> None:
    """The picture of the first page and the list of titles. Office makes them anew."""
    unlink(package, "", set(package.links("", "/thumbnail")))
    for root in package.linked("", "/extended-properties"):
        if any(title.text for title in root.iterfind("{*}TitlesOfParts//{*}lpstr")):
            nodes.drop(*nodes.every(root, "TitlesOfParts", "HeadingPairs"))


def _index(part: str) -> str:
    return posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")
