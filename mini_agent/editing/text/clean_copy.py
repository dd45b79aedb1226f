"""A fair copy that also says nothing of who made it: no properties, stored data or notes."""

import re

from mini_agent.editing.text import editor, fair_copy, leftovers, nodes
from mini_agent.editing.text.files import File
from mini_agent.editing.text.nodes import attribute, drop, every
from mini_agent.errors import UserError
from mini_agent.readers.file_kinds import damage_reported, sniff
from mini_agent.readers.package import Node, name_of

LABEL = re.compile(r"MSIP_Label_.*(?<!_Owner)(?<!_SetBy)")  # of sensitivity, less who set it
SHOWS_A_PROPERTY = re.compile(
    r"(?i)\s*(DOCPROPERTY|DOCVARIABLE|AUTHOR|TITLE|SUBJECT|KEYWORDS|COMMENTS|LASTSAVEDBY|\w+DATE)\b"
)
STORES = ("/customXml", "/changesInfo", "/revisionInfo", "/printerSettings")


def of(name: str, data: bytes) -> tuple[bytes, list[str]]:
    """The copy, and notes on what went and what remains."""
    if sniff(data, None) not in ("docx", "pptx"):
        raise UserError(f"{name} is damaged, or no docx or pptx file. Ask for it as one of those.")
    with damage_reported():
        original = editor.opened(data, track=False)
        notes = [_account(original), *original.warnings]
        file = File(fair_copy.of(data))
        _forget(file)
        data = file.saved()
        addresses = ", ".join(leftovers.addresses(data)) or "none"
    notes.append(f"Link targets that remain: {addresses}")
    if any("/embeddings/" in part for part in file.package.names):
        notes.append("Embedded files, such as a chart's workbook, stay as they were.")
    return data, notes


def _account(file: File) -> str:
    stories = file.stories()
    comments = sum(len(every(story.root, "comment", "cm")) for story in file.comments())
    if file.is_word:
        changes = sum(len(every(story.root, "ins", "del", "moveTo")) for story in stories)
        done = f"Accepted {changes} tracked change(s). Removed any hidden text"
    else:
        hidden = sum(fair_copy.is_hidden(file, slide) for slide in file.slides())
        done = f"Removed {hidden} hidden slide(s), any speaker notes"
    return f"{done}, {comments} comment(s), and the properties, such as author and title."


def _forget(file: File) -> None:
    package = file.package
    for story in file.stories():
        if nodes.is_word(story.root):
            _detach(story.root)
    for slide in file.slides():
        package.drop(slide, "/notesSlide")
    for root in package.linked("", "/core-properties") + package.linked("", "/extended-properties"):
        drop(*(node for node in root if name_of(node) not in ("Application", "AppVersion")))
    for root in package.linked("", "/custom-properties"):
        drop(*(node for node in root if not LABEL.fullmatch(node.get("name", ""))))
    for kind in STORES:
        keys = set(package.links(file.part, kind))
        package.unlink(file.part, keys - package.used_by(file.part))
    for part in package.links(file.part, "/settings").values():
        drop(*every(package.tree(part), "docVars", "attachedTemplate"))
        package.prune(part, "/attachedTemplate")


def _detach(root: Node) -> None:
    """What shows a property keeps its text, which Word would otherwise renew from nothing."""
    drop(*every(root, "dataBinding"))
    field, code = None, ""
    for node in every(root, "fldSimple", "fldChar", "instrText"):
        if name_of(node) == "instrText":
            code += node.text or ""
        else:
            field, code = node, attribute(node, "instr")
        if field is not None and SHOWS_A_PROPERTY.match(code):
            field.set(nodes.tag_like(field, "fldLock"), "1")
