"""An Office file is a zip of XML parts. A part that was not changed keeps its exact bytes."""

import io
import posixpath
from copy import copy
from typing import Any
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from lxml import etree

Node = Any  # an lxml element
TYPES = "[Content_Types].xml"
NO_LINKS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'


def name_of(node: Node) -> str:
    return node.tag.rpartition("}")[2] if isinstance(node.tag, str) else ""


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

    def links(self, part: str, kind: str) -> dict[str, str]:
        """The parts of this kind that `part` points to, by the link's id."""
        found = {}
        for link in self.tree(_index(part)) if self.has(_index(part)) else []:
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

    def link(self, part: str, target: str, kind: str) -> str:
        if not self.has(_index(part)):
            self.write(_index(part), NO_LINKS)
        taken = {link.get("Id") for link in self.tree(_index(part))}
        key = next(key for n in range(1, len(taken) + 2) if (key := f"rId{n}") not in taken)
        relative = posixpath.relpath(target, posixpath.dirname(part))
        add(self.tree(_index(part)), "Relationship", Id=key, Type=kind, Target=relative)
        return key

    def drop(self, part: str, kind: str) -> None:
        for key, target in self.links(part, kind).items():
            self._delete(target)
            index = self.tree(_index(part))
            index.remove(next(link for link in index if link.get("Id") == key))

    def address_of(self, part: str, key: str) -> str:
        """Where a link leads."""
        links = self.tree(_index(part)) if self.has(_index(part)) else []
        return next((unquote(link.get("Target")) for link in links if link.get("Id") == key), "")

    def prune(self, part: str, *kinds: str) -> None:
        """Drop the links of these kinds that the part no longer uses, and what only they led to."""
        links = self.tree(_index(part)) if self.has(_index(part)) else []
        used = set(self.tree(part).xpath("//@*[contains(namespace-uri(), 'relationships')]"))
        for link in [link for link in links if link.get("Type", "").endswith(kinds)]:
            if link.get("Id") not in used:
                target = self.links(part, "").get(link.get("Id"))
                link.getparent().remove(link)
                if target and not self._is_linked(target):
                    self._delete(target)

    def _is_linked(self, target: str) -> bool:
        indexes = (name for name in self.names.values() if name.endswith(".rels"))
        owners = (name.replace("_rels/", "").removesuffix(".rels") for name in indexes)
        return any(target in self.links(owner, "").values() for owner in owners)

    def _delete(self, part: str) -> None:
        del self.names[part.lower()]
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
