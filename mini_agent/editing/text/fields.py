"""The fields of a PDF form, and the words by which a person would know each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
from pypdf import PdfWriter

from mini_agent.readers.boxes import Box

Entry = Any  # one of pypdf's dictionaries
READ_ONLY, MULTILINE, MASKED, RADIO, BUTTON, EDITABLE, MULTIPLE, COMB = (
    1 << bit for bit in (0, 12, 13, 15, 16, 18, 21, 24)
)
REACH = 150  # points: how far from its field a label may be printed


def _lineage(entry: Entry) -> Iterator[Entry]:
    for _ in range(32):  # a damaged file's parents may go round in a circle
        yield entry
        if "/Parent" not in entry or not hasattr(entry := entry["/Parent"], "get"):
            return


def inherited(entry: Entry, key: str, default: Any = None) -> Any:
    return next((each[key] for each in _lineage(entry) if key in each), default)


@dataclass
class Field:
    name: str
    entry: Entry  # which holds the value
    widgets: list[Entry] = field(default_factory=list)  # the places where it is shown
    labels: list[str] = field(default_factory=list)  # what is printed by each

    @property
    def kind(self) -> str:
        kind = inherited(self.entry, "/FT")
        if kind == "/Btn":
            return "button" if self.has(BUTTON) else "radio" if self.has(RADIO) else "checkbox"
        return {"/Ch": "choice", "/Sig": "signature"}.get(kind, "text")

    def has(self, flag: int) -> bool:
        return bool(int(inherited(self.entry, "/Ff", 0)) & flag)

    @property
    def tooltip(self) -> str:
        return str(inherited(self.entry, "/TU", ""))

    def options(self) -> list[tuple[str, str]]:
        """Each value that is stored, and what a person sees for it."""
        listed = [each.get_object() for each in inherited(self.entry, "/Opt", [])]
        if self.kind == "choice":
            pairs = (each if isinstance(each, list) else [each] for each in listed)
            return [(str(p[0].get_object()), str(p[-1].get_object())) for p in pairs]
        labels = listed if len(listed) == len(self.widgets) else self.labels
        states = (on_state(widget)[1:] for widget in self.widgets)
        return [(state, str(label) or state) for state, label in zip(states, labels, strict=True)]


def on_state(widget: Entry) -> str:
    looks: Entry = widget["/AP"].get("/N", {}) if "/AP" in widget else {}
    states = looks.get_object() if looks else {}
    return next((str(s) for s in states if s != "/Off" and "/BBox" not in states), "/Yes")


def area_of(widget: Entry) -> Box:
    """Measured downwards, as the readers do."""
    a, b, c, d = (float(each.get_object()) for each in widget["/Rect"])
    return Box(min(a, c), -max(b, d), max(a, c), -min(b, d))


def fields_of(writer: PdfWriter, data: bytes) -> list[Field]:
    """Gathered from the pages, since a form's own list is often incomplete."""
    found: dict[str, Field] = {}
    printed = pdfium.PdfDocument(data)
    for number, page in enumerate(writer.pages):
        notes = [each.get_object() for each in inherited(page, "/Annots") or []]
        widgets = [n for n in notes if hasattr(n, "get") and n.get("/Subtype") == "/Widget"]
        phrases = list(_phrases(printed[number])) if widgets else []
        for widget in widgets:
            entry = widget if "/T" in widget or "/Parent" not in widget else widget["/Parent"]
            names = [str(each["/T"]) for each in _lineage(entry) if "/T" in each]
            if (name := ".".join(reversed(names))) and "/Rect" in widget:
                each = found.setdefault(name, Field(name, entry))
                is_mark = each.kind in ("radio", "checkbox")
                each.widgets.append(widget)
                each.labels.append(_label(area_of(widget), phrases, is_mark))
    printed.close()
    return list(found.values())


def _phrases(page: pdfium.PdfPage) -> Iterator[Box]:
    text = page.get_textpage()
    for index in range(text.count_rects()):
        left, bottom, right, top = text.get_rect(index)
        words = " ".join(text.get_text_bounded(left, bottom, right, top).split()).strip("_. ")
        if any(map(str.isalnum, words)):
            yield Box(left, -top, right, -bottom, words)


def _label(area: Box, phrases: list[Box], is_mark: bool) -> str:
    """The nearest words to its left or above it. A box to tick usually has them on its right."""
    near = []
    for box in phrases:
        if area.top - 2 <= box.y <= area.bottom + 2:
            if box.left < area.left:
                near.append((max(area.left - box.right, 0) + 10 * is_mark, box.text))
            elif is_mark:
                near.append((box.left - area.right, box.text))
        elif box.y < area.top and box.left < area.right and area.left < box.right:
            near.append((REACH / 2 + 5 * abs(area.top - box.bottom), box.text))
    distance, text = min(near, default=(0, ""))
    return text[:60] if distance <= REACH else ""
