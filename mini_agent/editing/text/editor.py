"""Edit a Word file, a deck or a PDF form: bytes in, bytes and notes out."""

from mini_agent.editing.text import forms, leftovers, nodes
from mini_agent.editing.text.content import Edit
from mini_agent.editing.text.files import File
from mini_agent.editing.text.mail_merge import Merge
from mini_agent.editing.text.steps import Step
from mini_agent.errors import UserError, prefixed
from mini_agent.readers.file_kinds import damage_reported, sniff
from mini_agent.readers.package import Node

SAVE_AS = {"doc": "docx", "rtf": "docx", "odt": "docx", "ppt": "pptx", "odp": "pptx"}
SIGNED = "This file is digitally signed, and a change would void that. Ask for an unsigned copy."
LOCKED = "trackedChanges"
PROTECTED = "This document is protected, and stays so. Tell the user."
ALWAYS_TRACKED = "This document is locked so that every change is tracked. Leave out `track`."
TRACKED = "The changes are tracked, so the old text stays in the file until they are accepted."


def edit(
    name: str, data: bytes, edits: list[Edit], track: bool | None = None
) -> tuple[bytes, list[str]]:
    """The edits are made in order. If one fails, none is kept. With no `track`, the file says."""
    kind = _kind(name, data)
    if track and kind != "docx":
        raise UserError("Only Word files have tracked changes. Leave out `track`.")
    with damage_reported():
        document = forms.Form(data) if kind == "pdf" else opened(data, track)
        if isinstance(document, File) and track is False and _protection(document) == LOCKED:
            raise UserError(ALWAYS_TRACKED)
        notes, gone = [], []
        for number, each in enumerate(edits, 1):
            with prefixed(f"Nothing was changed. Edit {number}:"):
                if isinstance(document, File):
                    notes.append((step := Step(document, each)).run())
                    gone += step.gone
                else:
                    notes.append(document.edit(each))
        data = document.saved()
        is_tracking = isinstance(document, File) and document.pen.is_tracking
        if is_tracking:
            notes.append(TRACKED)
        notes += leftovers.notes(data, gone, is_tracking)
        return data, notes + list(dict.fromkeys(document.warnings))


def fill(name: str, data: bytes, values: dict[str, str]) -> tuple[bytes, list[str]]:
    """One document of a mail merge."""
    kind = _kind(name, data)
    with damage_reported():
        document = forms.Form(data) if kind == "pdf" else opened(data, track=False)
        notes = Merge(values).run(document) if isinstance(document, File) else document.fill(values)
        warnings = list(dict.fromkeys(document.warnings))
        return document.saved(), notes + warnings


def _kind(name: str, data: bytes) -> str:
    kind = sniff(data, "pdf" if name.lower().endswith(".pdf") else None)
    if kind in ("docx", "pptx", "pdf"):
        return kind
    if kind in SAVE_AS:
        raise UserError(
            f"{name} is in the {kind} format, which cannot be edited. "
            f"Ask for it saved as {SAVE_AS[kind]}, or write a new file."
        )
    tool = {"xlsx": "edit_xlsx", "text": "edit_file"}.get(kind or "")
    advice = f"Use {tool}." if tool else "Ask for it as docx, pptx or PDF."
    raise UserError(f"{name} is damaged, or no Word file, deck or PDF form. {advice}")


def opened(data: bytes, track: bool | None) -> File:
    file = File(data, bool(track))
    if any(name.startswith("_xmlsignatures/") for name in file.package.names):
        raise UserError(SIGNED)
    if protection := _protection(file):
        file.warnings.append(PROTECTED)
    if track is None:
        is_on = nodes.is_on(_setting(file, "trackRevisions"))
        file.pen.is_tracking = is_on or protection == LOCKED
    return file


def _protection(file: File) -> str:
    """The kind of change that the document is limited to, if it is."""
    setting = _setting(file, "documentProtection")
    is_enforced = nodes.attribute(setting, "enforcement") in ("1", "true", "on")
    return nodes.attribute(setting, "edit") if is_enforced else ""


def _setting(file: File, name: str) -> Node | None:
    found = (each.find(f"{{*}}{name}") for each in file.package.linked(file.part, "/settings"))
    return next(found, None)
