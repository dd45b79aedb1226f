"""Open a company's Word file or deck, and empty it: the look stays, and the content goes."""

import copy
import io
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from lxml import etree

from mini_agent.errors import UserError, prefixed
from mini_agent.readers.dialects import ordinary
from mini_agent.readers.file_kinds import damage_reported, sniff

ENDINGS = {"docx": ".docx, .dotx or .docm", "pptx": ".pptx, .potx or .pptm"}
RELATIONSHIPS = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

# The parts that belong to the look, by their kind of link. Any other stays only if it is in use.
PACKAGE_PARTS = {"officeDocument", "core-properties", "custom-properties", "classificationlabels"}
WORD_PARTS = {"styles", "numbering", "settings", "theme", "fontTable", "footnotes", "endnotes"}
DECK_PARTS = {"slideMaster", "notesMaster", "theme", "tableStyles", "presProps"}
LABEL = re.compile(r"(?i)^MSIP_|classif|sensitiv")  # in the name of a property
OLD_SETTINGS = """attachedTemplate mailMerge docVars trackRevisions documentProtection
    writeProtection saveThroughXslt"""


@contextmanager
def opened(template: bytes, kind: str) -> Iterator[io.BytesIO]:
    """The template as an ordinary file. What goes wrong inside the block is blamed on it."""
    with prefixed("The template cannot be used."):
        if (found := sniff(template)) != kind:
            real = f"This is a {found} file" if found else "This is no Office file"
            raise UserError(f"{real}. Give a {ENDINGS[kind]} file, or leave out `template`.")
        with damage_reported():
            yield ordinary(template)


def empty_document(document: Any) -> None:
    section = _main_section(document)
    document.element.body[:] = [section]
    _remove(section, "sectPrChange")
    _remove(document.settings.element, *OLD_SETTINGS.split())
    _drop_unused(document.part._settings_part, set())
    _drop_unused(document.part, WORD_PARTS)
    for link in document.part.rels.values():
        if _kind(link) in ("footnotes", "endnotes"):
            _empty_notes(link.target_part)
        elif _kind(link) in ("header", "footer"):  # these point to parts that have gone
            marks = ("commentRangeStart", "commentRangeEnd", "commentReference")
            _remove(link.target_part.element, "dataBinding", "placeholder", *marks)
    forget_origin(document)


def empty_deck(deck: Any) -> None:
    for extension in deck.element.xpath(".//p:ext[*[local-name()='sectionLst']]"):
        extension.getparent().remove(extension)
    _remove(deck.element, "sldId", "custShowLst", "custDataLst", "modifyVerifier")
    _drop_unused(deck.part, DECK_PARTS)
    for part in list(deck.part.package.iter_parts()):
        for name, link in list(part.rels.items()):
            if _kind(link) == "slide":  # a button on a master, which leads to an old slide
                for jump in part._element.xpath(f".//*[@r:id='{name}']"):
                    jump.getparent().remove(jump)
                part.rels.pop(name)
        if part.partname.endswith("/presProps.xml"):  # it may name the slides to show
            _remove(settings := _parse(part), "showPr")
            part._blob = etree.tostring(settings)
    forget_origin(deck)


def forget_origin(file: Any) -> None:
    """Drop the old title, author, thumbnail, signatures and ribbon."""
    links = file.part.package._rels if hasattr(file, "slides") else file.part.package.rels
    for name, link in list(links.items()):
        if _kind(link) not in PACKAGE_PARTS:
            links.pop(name)
        elif _kind(link) == "custom-properties":
            _empty_properties(link.target_part, file.part)
    file.core_properties._element[:] = []
    file.core_properties.created = file.core_properties.modified = datetime.now(UTC)


def _empty_properties(part: Any, main: Any) -> None:
    """Sensitivity labels stay, and what the fields of a header or footer show."""
    margins = (link for link in main.rels.values() if _kind(link) in ("header", "footer"))
    path = "//@*[local-name()='instr'] | //*[local-name()='instrText']/text()"
    codes = "".join(code for link in margins for code in link.target_part.element.xpath(path))
    properties = _parse(part)
    for each in properties.findall("{*}property"):
        if not LABEL.search(name := each.get("name", "")) and name not in codes:
            properties.remove(each)
    part._blob = etree.tostring(properties)


def _main_section(document: Any) -> Any:
    """The one with the most text: not a cover, nor an appendix on its side."""
    document.element.body.get_or_add_sectPr()
    sections = list(document.sections)
    upright = [each for each in sections if each.orientation == sections[0].orientation]
    main = max(reversed(upright), key=lambda each: len(list(each.iter_inner_content())))
    section = copy.deepcopy(main._sectPr)
    for earlier in reversed(sections[: sections.index(main)]):  # it inherits what it lacks
        for reference in earlier._sectPr.xpath("w:headerReference | w:footerReference"):
            [use] = reference.xpath("@*[local-name()='type']")
            if not section.xpath(f"w:{etree.QName(reference).localname}[@w:type='{use}']"):
                section.insert(0, copy.deepcopy(reference))
    return section


def _empty_notes(part: Any) -> None:
    """The separators stay, since the settings name them."""
    notes = _parse(part)
    notes[:] = notes.xpath("*[@*[local-name()='type'] != 'normal']")
    part._blob = etree.tostring(notes)
    part.rels.clear()


def _drop_unused(part: Any, kept: set[str]) -> None:
    attributes = (pair for node in part._element.iter(etree.Element) for pair in node.items())
    used = {value for name, value in attributes if name.startswith(RELATIONSHIPS)}
    for name, link in list(part.rels.items()):
        if name not in used and _kind(link) not in kept:
            part.rels.pop(name)


def _remove(root: Any, *tags: str) -> None:
    etree.strip_elements(root, *(f"{{*}}{tag}" for tag in tags))


def _parse(part: Any) -> Any:
    return etree.fromstring(part.blob, etree.XMLParser(resolve_entities=False))


def _kind(link: Any) -> str:
    return posixpath.basename(str(link.reltype))
