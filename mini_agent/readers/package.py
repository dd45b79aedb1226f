"""An Office file is a zip of XML parts. A part that was not changed keeps its exact bytes."""

import io
import posixpath
from collections.abc import Callable, Container, Iterable
from copy import copy
from typing import Any
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from lxml import etree

Node = Any  # an lxml element
TYPES = "[Content_Types].xml"
TRUE = ("1", "true")
NO_LINKS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'


def name_of(node: Node) -> str:
    return node.tag.rpartition("}")[2] if isinstance(node.tag, str) else ""


def links_in(node: Node) -> list[str]:
    """The ids by which this element points to other parts."""
    return [value for key, value in node.items() if "/relationships}" in key]


def add(parent: Node, tag: str, at: int | None = None, /, **attributes: object) -> Node:
    """A new child, in its parent's namespace."""
    node = etree.SubElement(parent, parent.tag.removesuffix(name_of(parent)) + tag)
    node.attrib.update({key: str(value) for key, value in attributes.items()})
    if at is not None:
        parent.insert(at, node)
    return node


def add_in_order(parent: Node, tag: str, order: str) -> Node:
    """Excel calls a file damaged if children are out of the schema's order."""
    earlier = order.split()[: order.split().index(tag) + 1]
    places = [place + 1 for place, child in enumerate(parent) if name_of(child) in earlier]
    return add(parent, tag, max(places, default=0))


def only(parent: Node, tag: str, order: str) -> Node:
    found = parent.find(f"{{*}}{tag}")
    return add_in_order(parent, tag, order) if found is None else found


def remove(node: Node) -> None:
    """Also the list that held it, if that is now empty, which Excel does not allow."""
    parent = node.getparent()
    parent.remove(node)
    if parent.get("count"):
        parent.set("count", str(len(parent)))
    is_needed = parent.getparent() is None or name_of(parent) in ("commentList", "autoFilter")
    if not len(parent) and not is_needed:
        remove(parent)


def rewritten(archive: ZipFile, change: Callable[[str, bytes], bytes]) -> bytes:
    """A copy of a zip file, with each member as `change` gives it for its name and its bytes."""
    with ZipFile(output := io.BytesIO(), "w") as target:
        for name in dict.fromkeys(archive.namelist()):
            target.writestr(name, change(name, archive.read(name)))
    return output.getvalue()


class Package:
    def __init__(self, data: bytes) -> None:
        self.archive = ZipFile(io.BytesIO(data))
        self.names = {name.lower().replace("\\", "/"): name for name in self.archive.namelist()}
        self.replaced: dict[str, bytes] = {}
        self.trees: dict[str, tuple[Node, int]] = {}  # each with its hash as it was loaded

    def has(self, part: str) -> bool:
        return part.lower() in self.names

    def read(self, part: str) -> bytes:
        name = self.names[part.lower()]
        return self.replaced.get(name) or self.archive.read(name)

    def write(self, part: str, data: bytes) -> None:
        self.replaced[self.names.setdefault(part.lower(), part)] = data

    def tree(self, part: str) -> Node:
        if (name := self.names[part.lower()]) not in self.trees:
            root = self.glance(part)
            self.trees[name] = root, hash(_serialised(root))
        return self.trees[name][0]

    def glance(self, part: str) -> Node:
        """The tree, only to be read. So it is not kept in memory."""
        if (name := self.names[part.lower()]) in self.trees:
            return self.trees[name][0]
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        return etree.fromstring(self.read(part), parser)

    def relationships(self, part: str) -> list[Node]:
        return list(self.tree(_index(part))) if self.has(_index(part)) else []

    def links(self, part: str, kind: str | tuple[str, ...]) -> dict[str, str]:
        """The parts of this kind that `part` points to, by the link's id."""
        found = {}
        for link in self.relationships(part):
            if link.get("Type", "").endswith(kind) and link.get("TargetMode") != "External":
                target = posixpath.join(posixpath.dirname(part), unquote(link.get("Target")))
                found[link.get("Id")] = posixpath.normpath(target).lstrip("/")
        return {key: target for key, target in found.items() if self.has(target)}

    def linked(self, part: str, kind: str) -> list[Node]:
        return [self.tree(each) for each in self.links(part, kind).values()]

    def create(self, pattern: str, data: bytes, content_type: str) -> str:
        part = next(name for n in range(1, 99_999) if not self.has(name := pattern.format(n)))
        self.write(part, data)
        kind = f"application/vnd.openxmlformats-officedocument.{content_type}+xml"
        add(self.tree(TYPES), "Override", PartName=f"/{part}", ContentType=kind)
        return part

    def ensure(self, owner: str, kind: str, name: str, empty: str, content_type: str) -> Node:
        """The tree of the owner's part of this kind, which is added if there is none."""
        ending = "/" + posixpath.basename(kind)
        if not self.links(owner, ending):
            pattern = name.replace(".xml", "{}.xml") if self.has(name) else name
            self.link(owner, self.create(pattern, empty.encode(), content_type), kind)
        return self.linked(owner, ending)[0]

    def link(self, part: str, target: str, kind: str) -> str:
        if not self.has(_index(part)):
            self.write(_index(part), NO_LINKS)
        taken = {link.get("Id") for link in self.tree(_index(part))}
        key = next(key for n in range(1, len(taken) + 2) if (key := f"rId{n}") not in taken)
        relative = posixpath.relpath(target, posixpath.dirname(part))
        add(self.tree(_index(part)), "Relationship", Id=key, Type=kind, Target=relative)
        return key

    def unlink(self, part: str, keys: Container[str]) -> None:
        for link in self.relationships(part):
            if link.get("Id") in keys:
                link.getparent().remove(link)

    def drop(self, part: str, kind: str) -> None:
        found = self.links(part, kind)
        self.unlink(part, found)
        self.delete(found.values())

    def address_of(self, part: str, key: str) -> str:
        """Where a link leads."""
        links = self.relationships(part)
        return next((unquote(link.get("Target")) for link in links if link.get("Id") == key), "")

    def prune(self, part: str, *kinds: str) -> None:
        """Drop the links of these kinds that the part no longer uses, and what only they led to."""
        links = (link for link in self.relationships(part) if link.get("Type", "").endswith(kinds))
        if unused := {link.get("Id") for link in links} - self.used_by(part):
            before = self.reached()
            self.unlink(part, unused)
            self.delete(before - self.reached())

    def used_by(self, part: str) -> set[str]:
        """The relationships that a part names, or that its SmartArt's data names for it."""
        root = self.tree(part)
        keys = set(root.xpath("//@*[contains(namespace-uri(), 'relationships')]"))
        keys.update(root.xpath("//@*[local-name()='relid']"))  # in the old kind of drawing
        for key, data in self.links(part, "/diagramData").items():
            if key in keys:
                keys.update(self.tree(data).xpath("//@relId"))
        return keys

    def reached(self) -> set[str]:
        waiting, seen = [""], set[str]()
        while waiting:
            found = set(self.links(waiting.pop(), "").values()) - seen
            seen |= found
            waiting += found
        return seen

    def delete(self, parts: Iterable[str]) -> None:
        for part in parts:
            for name in (part, _index(part)):
                self.names.pop(name.lower(), None)
            for node in list(self.tree(TYPES)):
                if node.get("PartName", "").lower() == f"/{part.lower()}":
                    node.getparent().remove(node)

    def _current(self, part: str) -> bytes:
        root, before = self.trees.get(self.names[part.lower()], (None, 0))
        data = b"" if root is None else _serialised(root)
        return data if data and hash(data) != before else self.read(part)

    def saved(self) -> bytes:
        old = {entry.filename: entry for entry in self.archive.infolist()}
        with ZipFile(output := io.BytesIO(), "w") as archive:
            for part, name in self.names.items():
                entry = copy(old.get(name)) or ZipInfo(name)
                archive.writestr(entry, self._current(part), ZIP_DEFLATED)
        return output.getvalue()


def _index(part: str) -> str:
    return posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")


def _serialised(root: Node) -> bytes:
    return bytes(etree.tostring(root.getroottree(), encoding="UTF-8", standalone=True))
