"""What a file's own program would not print, and so must not reach a PDF or a picture."""

import io

from lxml import etree
from olefile import OleFileIO

from mini_agent.editing.text import fair_copy
from mini_agent.editing.text.files import File
from mini_agent.errors import UserError
from mini_agent.readers import html, ole, ppt, rtf
from mini_agent.readers.package import Node, Package, name_of
from mini_agent.readers.sheets import Grid

REFUSAL = (
    "This file has {}, which a plain rendering cannot leave out. "
    "Install LibreOffice, or save the file as {}."
)
MANIFEST = "META-INF/manifest.xml"
# OpenDocument's attributes, on a thing or in its style, and the values of each that hide it.
HIDING = {
    "display": ("none", "screen"),
    "visibility": ("hidden", "collapse", "filter"),
    "print-content": ("false",),
}


def is_hidden(grid: Grid) -> bool:
    return "This sheet is hidden." in grid.notes


def are_shown(data: bytes) -> list[bool]:
    """Of each slide in a deck."""
    deck = File(data)
    return [not fair_copy.is_hidden(deck, part) for part in deck.slides()]


def removed(kind: str, data: bytes) -> bytes:
    """For our readers, which give a model everything: comments, hidden text, speaker notes."""
    if kind == "html":
        return html.without_hidden(data)
    if kind == "rtf":
        return rtf.respelt(data, rtf.DELETED + rtf.HIDDEN)
    if kind == "doc":
        return ole.respelt(data, hidden=_blank, deleted=_blank)
    if kind == "ppt":
        return _ppt(data)
    if kind in ("odt", "odp"):
        return _open_document(data)
    if kind not in ("docx", "pptx"):
        return data
    file = File(fair_copy.of(data))
    for slide in file.slides():
        file.package.drop(slide, "/notesSlide")
    return file.saved()


def _blank(text: str) -> str:
    if "\x02" in text:  # a footnote's mark. Its text lies elsewhere.
        raise UserError(REFUSAL.format("a hidden or deleted footnote", "docx"))
    return ole.blank(text)


def _ppt(data: bytes) -> bytes:
    file = OleFileIO(copy := io.BytesIO(data))
    stream = file.openstream(ppt.STREAM).read()
    if ppt.hides_text(stream):
        raise UserError(REFUSAL.format("hidden slides or shapes", "pptx"))
    file.write_stream(ppt.STREAM, ppt.without_notes(stream))
    return copy.getvalue()


def _open_document(data: bytes) -> bytes:
    package = Package(data)
    if package.has(MANIFEST) and b"encryption-data" in package.read(MANIFEST):
        return data  # the reader asks for a copy with no password
    roots = [package.tree(part) for part in ("styles.xml", "content.xml") if package.has(part)]
    styles = {
        _attributes(style).get("name"): style
        for root in roots
        for style in root.iter("{*}style", "{*}layer")
    }

    def settings(name: str | None, *heirs: str | None) -> dict[str, str]:
        if name not in styles or name in heirs:
            return {}
        own = {
            key: value for node in styles[name].iter() for key, value in _attributes(node).items()
        }
        return settings(own.get("parent-style-name"), name, *heirs) | own

    hiding = {name for name in styles if name and _hides(settings(name))}
    showing = {name for name in styles if settings(name).get("display") == "true"}
    for node in roots[-1].findall("{*}body//*"):
        own = _attributes(node)
        if "condition" in own and name_of(node) != "conditional-text":
            raise UserError(REFUSAL.format("text that a condition may hide", "docx"))
        if (
            name_of(node) == "notes"
            or _hides(own)
            or {own.get("style-name"), own.get("layer")} & hiding
        ):
            _hide(node, showing)
    etree.strip_elements(roots[-1], "hidden", with_tail=False)
    return package.saved()


def _hide(node: Node, showing: set[str | None]) -> None:
    """Words in a hidden paragraph stay if their own style shows them."""
    kept = [s for s in node.iterfind("{*}span") if _attributes(s).get("style-name") in showing]
    node.text, node[:] = None, kept
    for span in kept:
        span.tail = None
    if not kept:
        node.tag = "hidden"


def _hides(attributes: dict[str, str]) -> bool:
    return any(attributes.get(key) in values for key, values in HIDING.items())


def _attributes(node: Node) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in node.items()}
