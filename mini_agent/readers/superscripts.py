"""Raised digits in OpenDocument, rtf and epub, whose plain text would make 275¹ into 2751."""

import io
import zipfile
from collections.abc import Iterable

from lxml import etree

from mini_agent.readers import rtf
from mini_agent.readers.document import RAISED
from mini_agent.readers.package import rewritten

RAISED_STYLES = """/*/*[contains(local-name(), 'styles')]/*[*/@*[local-name() = 'text-position']
    [starts-with(., 'super') or substring-before(., '%') > 0]]/@*[local-name() = 'name']"""
COMMENT = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}annotation"
PARTS = ("content.xml", ".xhtml", ".html", ".htm")


def scripts_spelt_out(data: bytes) -> bytes:
    """The same file, with raised digits as the characters ¹²³."""
    if data.startswith(b"{\\rtf"):
        return rtf.respelt(data)
    if not data.startswith(b"PK"):
        return data
    source = zipfile.ZipFile(io.BytesIO(data))
    names = source.namelist()
    shared = _raised_styles(source.read("styles.xml")) if "styles.xml" in names else set()
    return rewritten(
        source, lambda name, part: _xml(part, shared) if name.endswith(PARTS) else part
    )


def raise_digits(root: etree._Element, shared: Iterable[str] = ()) -> None:
    """Respell them in a tree. `shared` names the raised styles that another part defines."""
    styles = {*shared, *root.xpath(RAISED_STYLES)}
    for node in root.iter("{*}sup", "{*}Sup", "{*}span"):
        if not node.tag.endswith("span") or styles.intersection(node.values()):
            for inner in node.iter(etree.Element):
                inner.text = inner.text and inner.text.translate(RAISED)


def _parse(part: bytes) -> etree._Element | None:
    """None for what is no XML, such as an encrypted part: anydoc says what is wrong with it."""
    try:
        return etree.fromstring(part, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:
        return None


def _raised_styles(part: bytes) -> set[str]:
    root = _parse(part)
    return set() if root is None else set(root.xpath(RAISED_STYLES))


def _xml(part: bytes, shared: set[str]) -> bytes:
    if (root := _parse(part)) is None:
        return part
    raise_digits(root, shared)
    etree.strip_elements(root, COMMENT, with_tail=False)  # anydoc would join it to the text too
    return bytes(etree.tostring(root.getroottree(), encoding="utf-8"))
