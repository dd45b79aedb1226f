"""Draw each value in its field. pypdf would use the form's font, and show Chinese as "??"."""

import io
import re
from typing import Any

from pypdf import PdfReader, PdfWriter
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    FloatObject,
    NameObject,
)
from reportlab.pdfgen.canvas import Canvas

from mini_agent.editing.text import fields
from mini_agent.editing.text.fields import Entry, Field, inherited
from mini_agent.errors import UserError
from mini_agent.writers.fonts import Lettering

PADDING, LEADING = 2, 1.15
USUAL_SIZE, LEAST_SIZE = 11.0, 5.0
TURNS = {0: (1, 0, 0, 1), 90: (0, 1, -1, 0), 180: (-1, 0, 0, -1), 270: (0, -1, 1, 0)}


def draw(
    writer: PdfWriter, settings: Entry, texts: list[tuple[Field, str]], changed: set[str]
) -> list[str]:
    """Each is drawn as a page of one scratch PDF, so that they share their fonts."""
    if not texts:
        return []
    painter = _Painter(Canvas(scratch := io.BytesIO()), settings)
    places = [(field, widget, text) for field, text in texts for widget in field.widgets]
    for place in places:
        painter.paint(*place)
    painter.canvas.save()
    for (_, widget, _), page in zip(places, PdfReader(scratch).pages, strict=True):
        widget[NameObject("/AP")] = DictionaryObject(
            {NameObject("/N"): _look(writer, page, widget)}
        )
    if too_long := [name for name in painter.cut_off if name in changed]:
        raise UserError(f"The value of {too_long[0]} does not fit in its box. Give a shorter one.")
    return painter.lettering.notes()


def _look(writer: PdfWriter, page: Entry, widget: Entry) -> Entry:
    stream = DecodedStreamObject()
    stream.set_data(page.get_contents().get_data())
    entries = {
        "/Type": NameObject("/XObject"),
        "/Subtype": NameObject("/Form"),
        "/BBox": page.mediabox,
        "/Matrix": ArrayObject(map(FloatObject, (*TURNS[_turn(widget)], 0, 0))),
        "/Resources": page["/Resources"].clone(writer),
    }
    stream.update({NameObject(key): value for key, value in entries.items()})
    return writer._add_object(stream)


def _turn(widget: Entry) -> int:
    return int(inherited(inherited(widget, "/MK", {}), "/R", 0)) // 90 * 90 % 360


def _colour(parts: Any) -> tuple[float, ...]:
    """Grey, RGB or CMYK, as reportlab takes it."""
    numbers = tuple(map(float, parts))
    return numbers * 3 if len(numbers) == 1 else numbers


class _FormLettering(Lettering):
    def runs(self, text: str, is_bold: bool = False) -> list[tuple[str, str]]:
        """Helvetica is what most forms use, and it need not be embedded."""
        is_western = text.isprintable() and len(text.encode("cp1252", "ignore")) == len(text)
        return [("Helvetica", text)] if is_western else super().runs(text, is_bold)


class _Painter:
    def __init__(self, canvas: Canvas, settings: Entry) -> None:
        self.canvas, self.settings, self.lettering = canvas, settings, _FormLettering()
        self.cut_off: list[str] = []  # the fields whose text does not fit

    def paint(self, field: Field, widget: Entry, text: str) -> None:
        if field.has(fields.MASKED):
            text = "*" * len(text)
        area = fields.area_of(widget)
        size = max(area.right - area.left, 1), max(area.bottom - area.top, 1)
        width, height = size[::-1] if _turn(widget) % 180 else size
        self.canvas.setPageSize((width, height))
        self._frame(widget, width, height)
        style = str(inherited(widget, "/DA") or inherited(self.settings, "/DA", ""))
        colour = re.search(r"(?<!\S)([\d.]+ +g|(?:[\d.]+ +){3}rg)\b", style)
        self.canvas.setFillColor(_colour(colour[1].split()[:-1] if colour else [0]))
        given = float(found[1]) if (found := re.search(r"([\d.]+)\s+Tf", style)) else 0
        lines, points = self._fitted(field, text, given or USUAL_SIZE, width, height)
        middle = height / 2 - points * 0.35
        if field.has(fields.COMB) and (boxes := int(inherited(field.entry, "/MaxLen", 0))):
            for index, character in enumerate(text):
                self._write(character, points, (index + 0.5) * width / boxes, middle, 0.5)
        else:
            share = int(inherited(widget, "/Q", inherited(self.settings, "/Q", 0))) / 2
            top = height - PADDING - points * 0.85 if field.has(fields.MULTILINE) else middle
            for index, line in enumerate(lines):
                x = PADDING + (width - 2 * PADDING) * share
                self._write(line, points, x, max(top, middle) - index * points * LEADING, share)
        self.canvas.showPage()

    def _frame(self, widget: Entry, width: float, height: float) -> None:
        look, border = inherited(widget, "/MK", {}), inherited(widget, "/BS", {})
        if background := inherited(look, "/BG"):
            self.canvas.setFillColor(_colour(background))
            self.canvas.rect(0, 0, width, height, stroke=0, fill=1)
        if (colour := inherited(look, "/BC")) and (line := float(inherited(border, "/W", 1))):
            self.canvas.setStrokeColor(_colour(colour))
            self.canvas.setLineWidth(line)
            is_underline = inherited(border, "/S") == "/U"
            self.canvas.rect(line / 2, line / 2, width - line, 0 if is_underline else height - line)

    def _fitted(
        self, field: Field, text: str, points: float, width: float, height: float
    ) -> tuple[list[str], float]:
        """Smaller, if that is what it takes to show it all."""
        room = width - 2 * PADDING
        while True:
            is_wrapped = field.has(fields.MULTILINE)
            lines = self._wrapped(text, points, room) if is_wrapped else [text.replace("\n", " ")]
            is_wide = any(self.lettering.width(line.rstrip(), points) > room for line in lines)
            needed = points * (1 + (len(lines) - 1) * LEADING) + PADDING * (len(lines) > 1)
            if not is_wide and needed <= height:
                return lines, points
            if points <= LEAST_SIZE:
                self.cut_off.append(field.name)
                return lines, points
            points -= 0.5

    def _wrapped(self, text: str, points: float, room: float) -> list[str]:
        lines = []
        for paragraph in text.split("\n"):
            lines.append("")
            for word in re.findall(r"[^\s\u2e80-\uffef]+ *|.", paragraph):
                if lines[-1] and self.lettering.width(lines[-1] + word.rstrip(), points) > room:
                    lines.append("")
                lines[-1] += word
        return lines

    def _write(self, text: str, points: float, x: float, y: float, share: float) -> None:
        """`share` of the text is to the left of x."""
        line = self.canvas.beginText(x - self.lettering.width(text.rstrip(), points) * share, y)
        for font, run in self.lettering.runs(text):
            line.setFont(font, points)
            line.textOut(run)
        self.canvas.drawText(line)
