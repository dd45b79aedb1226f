"""One PDF from pages of others, with their form fields and bookmarks."""

import io
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from pypdf import PdfReader, PdfWriter
from pypdf.generic import NameObject, TextStringObject


def opened(pdf: bytes) -> PdfReader:
    """Many a statement is encrypted, though it opens with no password, which pypdf tries."""
    return PdfReader(io.BytesIO(pdf))


def joined(readers: dict[str, PdfReader], pages: list[tuple[str, int]]) -> bytes:
    """`pages` are names and indexes. Of several files, each gets a bookmark."""
    writer, seen = PdfWriter(), set[str]()
    is_several = len(dict(pages)) > 1
    for name, run in groupby(pages, key=lambda page: page[0]):
        title = PurePosixPath(name).stem if is_several and name not in seen else None
        seen.add(name)
        known = len(_fields(writer))
        writer.append(readers[name], title, [index for _, index in run])
        _keep_apart(_fields(writer), known)
        if _form(readers[name]).get("/NeedAppearances") == True:  # noqa: E712 (pypdf's own type)
            writer.set_need_appearances_writer()
    _form(writer).pop("/XFA", None)  # it describes one whole file, and Acrobat would show only that
    if is_several:
        writer.compress_identical_objects()  # such as the logo of every letter
    writer.write(file := io.BytesIO())
    return file.getvalue()


def is_signed(reader: PdfReader) -> bool:
    return any(field.get("/FT") == "/Sig" and "/V" in field for field in _fields(reader))


def _form(pdf: PdfReader | PdfWriter) -> Any:
    form = pdf.root_object.get("/AcroForm")
    return form.get_object() if form and isinstance(form.get_object(), dict) else {}


def _fields(pdf: PdfReader | PdfWriter) -> list[Any]:
    fields = _form(pdf)["/Fields"] if "/Fields" in _form(pdf) else []  # noqa: SIM401 (it resolves)
    return [each.get_object() for each in fields if isinstance(each.get_object(), dict)]


def _keep_apart(fields: list[Any], known: int) -> None:
    """Fields of one name share a value, so a second copy of a form would show the first's."""
    taken = {field.get("/T") for field in fields[:known]}
    for field in fields[known:]:
        if (name := field.get("/T")) and name in taken:
            names = (f"{name}_{number}" for number in range(2, len(taken) + 3))
            field[NameObject("/T")] = TextStringObject(next(n for n in names if n not in taken))
