"""Where text that was replaced or removed still stands, in any part of the saved file."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from mini_agent.editing.text import nodes, quotations
from mini_agent.editing.text.quotations import quoted
from mini_agent.editing.text.revisions import AUTHOR
from mini_agent.readers.file_kinds import sniff
from mini_agent.readers.package import Node, Package, name_of
from mini_agent.readers.sheets import some

Texts = list[tuple[str, str]]  # each with its place
LOOKS = re.compile(r"/(theme/|styles|fonttable|numbering|websettings|itemprops|tablestyles)")
PLACES = {
    "docprops/": "a property",
    "customxml/": "the data behind a content control",
    "comment": "a comment",
    "chart": "a chart",
    "diagram": "a diagram",
    "notesslide": "speaker notes",
    "layout": "a slide layout",
    "master": "a master slide",
    "slides/": "a slide",
    "glossary": "a building block",
    "header": "a header",
    "footer": "a footer",
    "notes": "a note",
    "settings": "a setting",
}
ATTRIBUTES = {
    **dict.fromkeys(("author", "initials", "userId"), "an author's name"),
    **dict.fromkeys(("descr", "title", "alt"), "alt text"),
    **dict.fromkeys(("displayText", "string"), "a list's choice or a watermark"),
    "tooltip": "a link's tip",
    "instr": "a field's code",
}
NAMED = {
    **dict.fromkeys(("cmAuthor", "author"), "an author's name"),
    **dict.fromkeys(("docPr", "cNvPr"), "a shape's name"),
    **dict.fromkeys(("alias", "tag"), "a content control's name"),
    **dict.fromkeys(("section", "custShow"), "a section's name"),
    "bookmarkStart": "a bookmark's name",
    "docVar": "a document variable",
    "sheet": "a sheet's name",
}
IN_PARAGRAPHS = {"t": "", "delText": "a tracked deletion", "instrText": "a field's code"}
COUNTS = """created modified lastPrinted revision TotalTime Pages Words Characters Lines Paragraphs
    CharactersWithSpaces Slides Notes HiddenSlides MMClips AppVersion DocSecurity Application i4"""


def notes(data: bytes, gone: list[tuple[str, str]], is_tracking: bool) -> list[str]:
    """For each text and what replaced it. The deletions that were just tracked do not count."""
    texts = list(_texts(data, is_tracking)) if gone else []
    texts = [(place, quotations.folded(text)) for place, text in texts]
    said = []
    for old, new in gone:
        wanted, kept = (quotations.folded(each).strip() for each in (old, new))
        places, longer = {}, {}
        for place, text in (each for each in texts if wanted and wanted.lower() in each[1].lower()):
            text = text.replace(kept, " ") if wanted.lower() in kept.lower() else text
            if quotations.occurrences(text, wanted):
                places[place] = True
            elif quotations.occurrences(text.lower(), wanted.lower()):
                places[f"{place} (in other capitals)"] = True
            elif wanted in text:
                longer[place] = True
        if places:
            said.append(f"{quoted(old)} still stands in {some(list(places), 20)}. Tell the user.")
        if longer:
            said.append(f"{quoted(old)} stays as part of a longer word in {some(list(longer))}.")
    return said


def addresses(data: bytes) -> list[str]:
    """Of every link, in whatever part."""
    found = []
    for place, text in _texts(data, False):
        if place == "a link's address":
            found.append(text)
        elif place == "a field's code":
            found += re.findall(r'HYPERLINK\s+"?([^"\s\\][^"]*)', text)
    return list(dict.fromkeys(found))


def _texts(data: bytes, is_tracking: bool) -> Iterator[tuple[str, str]]:
    package = Package(data)
    for part in package.names:
        if part.endswith((".xml", ".rels", ".vml")) and not LOOKS.search(part):
            place = next((PLACES[key] for key in PLACES if key in part), "the text")
            yield from _in_part(package, part, place, is_tracking)
        elif "/embeddings/" in part:
            inner = package.read(part)
            if sniff(inner) in ("xlsx", "docx", "pptx"):
                yield from (("an embedded file", text) for _, text in _texts(inner, False))
            else:
                yield "an embedded file", inner.replace(b"\0", b"").decode("latin-1")


def _in_part(package: Package, part: str, place: str, is_tracking: bool) -> Texts:
    try:
        root = package.tree(part)
    except SyntaxError:  # a part that Office does not read either
        return [(place, package.read(part).decode(errors="replace"))]
    is_data = part.startswith(("docprops/", "customxml/"))
    joined: dict[tuple[Node, str], str] = {}  # since a word may be cut into runs
    found = []
    for node in root.iter("{*}*"):
        name = name_of(node)
        if name in IN_PARAGRAPHS:
            if is_tracking and nodes.attribute(nodes.above(node, "del"), "author") == AUTHOR:
                continue
            kind = "delText" if nodes.above(node, "moveFrom") is not None else name
            key = nodes.above(node, "p", "si", "is"), IN_PARAGRAPHS[kind] or place
            joined[key] = joined.get(key, "") + (node.text or "")
        elif name in ("br", "tab") and (key := (nodes.above(node, "p"), place)) in joined:
            joined[key] += " "
        elif name in ("v", "text") and node.getparent().get("t") != "s":
            found.append((place, node.text or ""))
        elif is_data and name not in COUNTS.split():
            found.append((f"{place} ({name})", node.text or ""))
        elif node.get("TargetMode") == "External":
            found.append(("a link's address", unquote(node.get("Target", ""))))
        for full, value in node.items():
            attribute = full.rpartition("}")[2]
            if attribute in ATTRIBUTES:
                found.append((ATTRIBUTES[attribute], value))
            elif name in NAMED and attribute in ("name", "val"):
                found.append((NAMED[name], value))
    return [(place, text) for (_, place), text in joined.items()] + found
