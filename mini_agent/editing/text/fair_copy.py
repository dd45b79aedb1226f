"""A Word file or deck as its reader should get it: with no comments, hidden text or revisions."""

from lxml import etree

from mini_agent.editing.text import nodes, runs, slides
from mini_agent.editing.text.files import File
from mini_agent.editing.text.nodes import attribute, drop, every
from mini_agent.readers.package import Node, name_of

COMMENT_PARTS = "comments commentsExtended commentsIds commentsExtensible people"
COMMENT_PARTS += " commentAuthors authors"
MARKS = "commentRangeStart commentRangeEnd commentReference moveFromRangeStart moveFromRangeEnd"
MARKS += " moveToRangeStart moveToRangeEnd cellIns numberingChange"
OLD_FORMATS = "rPr pPr sectPr tblPr tblPrEx tblGrid trPr tcPr"


def of(data: bytes) -> bytes:
    """Tracked changes are accepted, and what is deleted or hidden is in no part of the file."""
    file = File(data)
    package = file.package
    for slide in file.slides():
        if is_hidden(file, slide):
            slides.remove(file, slide)
    hidden = _Hidden(package.linked(file.part, "/styles"))
    for story in file.stories():
        if nodes.is_word(story.root):
            _accept(story.root)
            hidden.remove(story.root)
        for mark in every(story.root, "commentRel"):
            drop(mark.getparent())
    for owner in [file.part, *file.slides()]:
        for kind in COMMENT_PARTS.split():
            package.drop(owner, f"/{kind}")
    for part in package.links(file.part, "/settings").values():
        # With mailMerge, each letter would ask for its data, and name the file that has it.
        drop(*every(package.tree(part), "trackRevisions", "mailMerge"))
        package.drop(part, "/recipientData")
        drop(
            *(each for each in package.relationships(part) if "/mailMerge" in each.get("Type", ""))
        )
    return file.saved()


def is_hidden(file: File, slide: str) -> bool:
    return file.package.tree(slide).get("show") in ("0", "false")


def _accept(root: Node) -> None:
    drop(*every(root, *MARKS.split(), *(f"{name}Change" for name in OLD_FORMATS.split())))
    joined = []
    for mark in every(root, "del", "moveFrom", "cellDel"):
        holder = mark.getparent()
        if name_of(holder) in ("trPr", "tcPr"):
            _drop_from_table(holder.getparent())
        elif name_of(holder) == "rPr" and name_of(holder.getparent()) == "pPr":
            joined.append(holder.getparent().getparent())
        drop(mark)
    etree.strip_tags(root, "{*}ins", "{*}moveTo")
    drop(*(link for link in every(root, "hyperlink") if not every(link, "r")))
    for paragraph in joined:
        _join_to_next(paragraph)


def _drop_from_table(part: Node) -> None:
    table = nodes.above(part, "tbl")
    drop(part)
    if table is not None and not every(table, "tr"):
        drop(table)


def _join_to_next(paragraph: Node) -> None:
    """The break at its end is deleted or hidden. A cell's last one, or a section's, must stay."""
    following = next(paragraph.itersiblings("{*}p", "{*}tbl", "{*}sdt"), None)
    if following is None or name_of(following) != "p" or every(paragraph, "sectPr"):
        return
    if runs.text_of(paragraph):  # the joined paragraph begins as this one did
        drop(*following.findall("{*}pPr"))
        drop(*paragraph.findall("{*}pPr/{*}rPr"))
        following[:0] = list(paragraph)
    else:
        at = len(following.findall("{*}pPr"))
        following[at:at] = [child for child in paragraph if name_of(child) != "pPr"]
    drop(paragraph)


class _Hidden:
    """Text may be hidden by its own format, by its style, or by its paragraph's."""

    def __init__(self, parts: list[Node]) -> None:
        self.styles = {attribute(s, "styleId"): s for part in parts for s in every(part, "style")}

    def remove(self, root: Node) -> None:
        for mark in root.findall(".//{*}trPr/{*}hidden"):
            if nodes.is_on(mark):
                _drop_from_table(mark.getparent().getparent())
        fields: list[bool] = []  # whether each open one is hidden. It goes whole, or stays whole
        for run in list(root.iter(nodes.tag_like(root, "r"))):
            is_hidden = self._hides(run, nodes.above(run, "p"))
            for node in list(run):
                kind = attribute(node, "fldCharType")
                if kind == "begin":
                    fields.append(is_hidden)
                is_code = fields and name_of(node) in ("fldChar", "instrText")
                if fields[-1] if is_code else is_hidden:
                    drop(node)
                if kind == "end" and fields:
                    fields.pop()
            holder = run.getparent()
            if is_hidden and not len(run):
                drop(run)
                if name_of(holder) in ("hyperlink", "fldSimple") and not len(holder):
                    drop(holder)
        for paragraph in every(root, "p"):
            if self._hides(paragraph.find("{*}pPr"), paragraph):
                _join_to_next(paragraph)

    def _hides(self, owner: Node, paragraph: Node) -> bool:
        if owner is None or paragraph is None:
            return False
        if (own := owner.find("{*}rPr/{*}vanish")) is not None:
            return nodes.is_on(own)
        styles = owner.find("{*}rPr/{*}rStyle"), paragraph.find("{*}pPr/{*}pStyle")
        return any(self._style_hides(attribute(style, "val")) for style in styles)

    def _style_hides(self, name: str) -> bool:
        seen = set()
        while name in self.styles and name not in seen:
            seen.add(name)
            if (mark := self.styles[name].find("{*}rPr/{*}vanish")) is not None:
                return nodes.is_on(mark)
            name = attribute(self.styles[name].find("{*}basedOn"), "val")
        return False
