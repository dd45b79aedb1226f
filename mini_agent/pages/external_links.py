"""A copy of a document that names no file to load. Whatever its profile says, LibreOffice draws
some linked pictures, and so a stranger's document could put one of this computer's in a PDF."""

import io
import re
import zipfile

from lxml import etree

from mini_agent.readers.file_kinds import checked_zip
from mini_agent.readers.package import rewritten

XLINK = "{http://www.w3.org/1999/xlink}href"
PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, recover=True)
NOWHERE = "about:blank"


def unlinked(data: bytes) -> bytes:
    """Links that a reader clicks stay. The old binary formats come back as they are."""
    if data.startswith(b"{\\rtf"):
        return re.sub(rb"(?i)INCLUDEPICTURE", b"EXCLUDEPICTURE", data)
    if not (data.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(data))):
        return data
    source = checked_zip(data)
    endings = (".rels", ".svg", ".xml") if "mimetype" in source.namelist() else (".rels", ".svg")
    changed = {}
    for name in source.namelist():
        part = source.read(name)
        is_xml = name.lower().endswith(endings) or b"<svg" in part[:4096]
        if (safe := _cut(part) if is_xml else unlinked(part)) != part:
            changed[name] = safe
    return rewritten(source, changed.get) if changed else data


def _cut(part: bytes) -> bytes:
    if not part.strip() or (root := etree.fromstring(part, PARSER)) is None:
        return part
    links = [(each, name) for each in root.iter("{*}*") for name in _links(each)]
    for element, name in links:
        element.set(name, NOWHERE)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True) if links else part


def _links(element: etree._Element) -> list[str]:
    """The names of its attributes that lead out of the file."""
    if element.get("TargetMode", "Internal") != "Internal":
        is_harmless = element.get("Type", "").endswith(("/hyperlink", "/attachedTemplate"))
        return [] if is_harmless else ["Target"]
    if str(element.tag).rpartition("}")[2] in ("a", "template"):
        return []
    return [name for name in (XLINK, "href") if _is_outside(element.get(name, ""))]


def _is_outside(address: str) -> bool:
    return bool(re.match(r"\s*(?!data:)([\w+.-]+:|[/\\])|[^:]*\.\.[/\\]", address))
