"""A PDF's pages turned, numbered, stamped and bookmarked. Their own content keeps its bytes."""

import io
import secrets
from typing import Any

from pypdf import PageObject, PdfReader, PdfWriter
from pypdf.constants import UserAccessPermissions as Allowed
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, RectangleObject, StreamObject
from reportlab.pdfgen.canvas import Canvas

from mini_agent.errors import UserError
from mini_agent.pages import joined_pdf
from mini_agent.pages.targets import SIGNED
from mini_agent.readers import pdf
from mini_agent.readers.file_kinds import damage_reported
from mini_agent.writers.fonts import Lettering

A4_WIDTH = 595  # points. On a larger page, the marks grow with it
EDGE, SIZE, SMALLEST = 16, 10, 5


def edited(
    data: bytes, turn: dict[int, int], footer: str, stamp: str, bookmarks: dict[str, int] | None
) -> tuple[bytes, list[str]]:
    with damage_reported():
        reader = joined_pdf.opened(data)
        allowed = reader.user_access_permissions
        if allowed is not None and not allowed & Allowed.MODIFY:
            raise UserError("This PDF's author forbids changing it. Ask for an open copy.")
        if bookmarks is not None:
            reader.root_object.pop("/Outlines", None)  # before the copy, which would keep them
        writer = PdfWriter(clone_from=reader)
        count = len(writer.pages)
        for number in [*turn, *(bookmarks or {}).values()]:
            if not 1 <= number <= count:
                raise UserError(f"There is no page {number}: they run from 1 to {count}.")
        for number, degrees in turn.items():
            page = writer.pages[number - 1]
            page.rotation = (page.rotation + degrees) % 360
        notes = _mark(writer, footer, stamp) if footer or stamp else []
        for title, number in sorted((bookmarks or {}).items(), key=lambda each: each[1]):
            writer.add_outline_item(title=title, page_number=number - 1)
        if joined_pdf.is_signed(reader):
            notes.append(SIGNED)
        if allowed is not None:
            writer.encrypt("", secrets.token_hex(16), permissions_flag=allowed, algorithm="AES-256")
            notes.append("The PDF keeps its limits, but its owner's password is now void.")
        writer.write(file := io.BytesIO())
    return file.getvalue(), notes


def described(data: bytes) -> list[str]:
    with damage_reported(), pdf.opened(data) as document:
        turns = {number: pdf.turn_needed(page) for number, page in enumerate(document, 1)}
        reader = joined_pdf.opened(data)
        tops = (each for each in reader.outline if not isinstance(each, list))
        places = {each.title: reader.get_destination_page_number(each) for each in tops}
    bookmarks = {title: index + 1 for title, index in places.items() if index is not None}
    said = [f"{len(turns)} page(s). Bookmarks: {bookmarks or 'none'}."]
    if sideways := {number: degrees for number, degrees in turns.items() if degrees}:
        said.append(f"Some pages' text is not upright. To right it, give turn={sideways}.")
    return said


def _mark(writer: PdfWriter, footer: str, stamp: str) -> list[str]:
    """The marks are drawn as one PDF, so that a font is embedded once."""
    canvas, lettering = Canvas(file := io.BytesIO(), invariant=True), Lettering()
    for number, page in enumerate(writer.pages, 1):
        left, bottom, right, top = _visible(page)
        width, height = right - left, top - bottom
        if page.rotation % 180:
            width, height = height, width
        canvas.translate((left + right) / 2, (bottom + top) / 2)
        canvas.rotate(page.rotation)  # a viewer turns the page clockwise, and this turns back
        scale = max(1, min(width, height) / A4_WIDTH)
        for text, is_stamp in ((footer, False), (stamp, True)):
            text = text.replace("{page}", str(number)).replace("{pages}", str(len(writer.pages)))
            length = lettering.width(text, 1, is_stamp) or 1
            if (size := min(SIZE * scale, 0.9 * width / length)) < SMALLEST:
                raise UserError(f'"{text[:60]}" is too long for a line of page {number}. Cut it.')
            y = height / 2 - EDGE * scale
            line = canvas.beginText(-length * size / 2, y - size / 2 if is_stamp else -y)
            line.setFillColor("firebrick" if is_stamp else "black")
            for font, run in lettering.runs(text, is_stamp):
                line.setFont(font, size)
                line.textOut(run)
            canvas.drawText(line)
        canvas.showPage()
    if lettering.missing:
        raise UserError(f"No font here can draw {''.join(lettering.missing)}. Use other words.")
    canvas.save()
    for page, marks in zip(writer.pages, PdfReader(file).pages, strict=True):
        _lay_over(writer, page, marks)
    return lettering.notes()


def _visible(page: PageObject) -> tuple[float, float, float, float]:
    """What both the paper and its crop hold. A box may name its corners in either order."""
    xs, ys = (sorted([*page.mediabox[axis::2], *page.cropbox[axis::2]]) for axis in (0, 1))
    return xs[1], ys[1], xs[2], ys[2]


def _lay_over(writer: PdfWriter, page: Any, marks: Any) -> None:
    """pypdf's `merge_page` rewrites the content, which identical pages may share."""

    def stream(content: bytes, **entries: Any) -> Any:
        made = StreamObject()
        made.set_data(content)
        made.update({NameObject(f"/{key}"): value for key, value in entries.items()})
        return writer._add_object(made)

    resources = DictionaryObject(page.get("/Resources", DictionaryObject()).get_object())
    forms = DictionaryObject(resources.get("/XObject", DictionaryObject()).get_object())
    name = next(name for n in range(len(forms) + 1) if (name := f"/Marks{n}") not in forms)
    forms[NameObject(name)] = stream(
        marks.get_contents().get_data(),
        Subtype=NameObject("/Form"),
        BBox=RectangleObject(_visible(page)),
        Resources=marks["/Resources"].clone(writer),
    )
    resources[NameObject("/XObject")] = forms
    page[NameObject("/Resources")] = resources
    own = page.get("/Contents", ArrayObject())
    own = own.get_object() if isinstance(own.get_object(), list) else [own]
    contents = [stream(b"q\n"), *own, stream(f"\nQ {name} Do".encode())]
    page[NameObject("/Contents")] = ArrayObject(contents)
