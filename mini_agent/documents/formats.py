"""The table of formats: what each is called, and who reads, writes, edits and compares it."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from mini_agent.errors import UserError
from mini_agent.readers.document import Document, Member, paginate
from mini_agent.readers.file_kinds import DAMAGED, damage_reported, sniff
from mini_agent.readers.sheets import Grid, to_document
from mini_agent.tables.markdown_tables import grids_in
from mini_agent.text import decode


def call(name: str, *arguments: object) -> Any:
    return resolve_name(f"mini_agent.{name}")(*arguments)


def _lazy(name: str) -> Callable[..., Any]:
    """A function whose module is imported when it is first called. Each brings a large library."""
    return partial(call, name)


class Format(NamedTuple):
    """A format has `read`, `read_pages` or `tables`."""

    extensions: str
    read: Callable[[bytes], Document] | None = None
    read_pages: Callable[[bytes, list[int] | None], Document] | None = None  # those that are wanted
    tables: Callable[..., list[Grid]] | None = None  # for a query, it is also given `calculate`
    write: Callable[..., bytes] | None = None
    edit: Callable[..., Any] | None = None
    diff: Literal["lines", "words", "cells"] = "lines"
    refuses_text: bool = False  # a model may try to write it with write_file
    cloud_if_asked: bool = False  # --parser cloud sends it to LlamaCloud, as PDFs and images go
    members: Callable[[bytes], dict[str, Member]] | None = None  # the files inside it
    plain_text: Callable[[bytes], list[str | None]] | None = None  # quicker than `read`, for grep
    calculate: Callable[[bytes], tuple[bytes, list[str]]] | None = None  # formulas with no value


FORMATS = {
    "xlsx": Format(
        "xlsx xlsm xltx xltm",
        tables=_lazy("readers.xlsx:read"),
        write=_lazy("writers.xlsx:write"),
        edit=_lazy("editing.sheets.workbook_edit:edit"),
        calculate=_lazy("editing.sheets.workbook_edit:calculated"),
        diff="cells",
        refuses_text=True,
    ),
    "xls": Format("xls", tables=_lazy("readers.xls:read"), refuses_text=True),
    "ods": Format("ods", tables=_lazy("readers.ods:read")),
    "csv": Format("csv tsv", tables=_lazy("readers.csv:read")),
    "docx": Format(
        "docx docm dotx",
        read=_lazy("readers.docx:read"),
        write=_lazy("writers.docx:write"),
        diff="words",
        refuses_text=True,
        cloud_if_asked=True,
    ),
    "pptx": Format(
        "pptx pptm potx ppsx",
        read=_lazy("readers.pptx:read"),
        write=_lazy("writers.pptx:write"),
        diff="words",
        refuses_text=True,
        cloud_if_asked=True,
    ),
    "pdf": Format(
        "pdf",
        read_pages=_lazy("readers.pdf:read"),
        plain_text=lambda data: _lazy("readers.pdf:plain_text")(data, "-\n"),
        refuses_text=True,
    ),
    "html": Format("html htm", _lazy("readers.html:read")),
    "image": Format("png jpg jpeg tif tiff webp bmp gif", _lazy("readers.image:read")),
    "xlsb": Format("xlsb", tables=_lazy("readers.xlsb:read"), refuses_text=True),
    "xmlss": Format("", tables=_lazy("readers.xmlss:read")),  # it goes by .xls, or .xml
    "zip": Format("zip", _lazy("readers.archives:read"), members=_lazy("readers.archives:members")),
    **{
        kind: Format(names, _lazy("readers.mail:read"), members=_lazy("readers.mail:members"))
        for kind, names in (("eml", "eml mht mhtml"), ("msg", "msg"))
    },
    **{
        kind: Format(kind, _lazy("readers.converted:read"))
        for kind in ("doc", "ppt", "rtf", "odt", "odp", "epub")
    },
}
TEXT = Format("md markdown txt", lambda data: Document(paginate([decode(data).text])))


def claimed(name: str) -> str | None:
    """The format that a file's name says it has."""
    ending = PurePosixPath(name).suffix[1:].lower()
    return next((kind for kind, each in FORMATS.items() if ending in each.extensions.split()), None)


def by_name(name: str) -> Format:
    return FORMATS.get(claimed(name) or "", TEXT)


def identify(name: str, data: bytes) -> tuple[str, list[str]]:
    """The file's kind, by its bytes, and a note when its extension claims another."""
    claim = claimed(name)
    if not (kind := sniff(data, claim, as_table=bool(by_name(name).tables))):
        known = ", ".join(kind for kind in FORMATS if FORMATS[kind].extensions)
        raise UserError(DAMAGED if claim else f"This kind of file is not read. Use {known}.")
    if claim and claim != kind:
        ending = PurePosixPath(name).suffix.lower()
        real = "Excel 2003 XML" if kind == "xmlss" else kind
        return kind, [f"The extension {ending} is wrong: this is really {real}, and was read so."]
    return kind, []


def read(name: str, data: bytes, wanted: list[int] | None = None) -> Document:
    """`wanted` names the pages that matter, for a reader to whom some pages are costly."""
    kind, notes = identify(name, data)
    format = FORMATS.get(kind, TEXT)
    with damage_reported():
        if format.tables:
            document = to_document(format.tables(data))
        elif format.read_pages:
            document = format.read_pages(data, wanted)
        else:
            assert format.read
            document = format.read(data)
    document.notes[:0] = notes
    return document


def members(name: str, data: bytes) -> dict[str, Member]:
    if not (inside := FORMATS.get(identify(name, data)[0], TEXT).members):
        raise UserError("Only a mail or a zip file has files inside it.")
    with damage_reported():
        return inside(data)


def is_sheets(name: str, data: bytes) -> bool:
    """Text counts as CSV, unless it holds a Markdown table."""
    if (kind := identify(name, data)[0]) == "text":
        return not re.search(rb"(?m)^\| *:?-+:? *\|", data)
    return bool(FORMATS[kind].tables)


def grids(name: str, data: bytes) -> list[Grid]:
    kind, notes = identify(name, data)
    format = FORMATS["csv" if kind == "text" else kind]
    if not format.tables:
        return grids_in(read(name, data))
    with damage_reported():
        found = format.tables(data, format.calculate) if format.calculate else format.tables(data)
        found[0].notes[:0] = notes
    return found


def write(kind: str, *content: Any) -> bytes:
    if not (writer := FORMATS[kind].write):
        raise UserError(f"There is no writer for {kind}.")
    return writer(*content)


def edit(kind: str, *changes: Any) -> Any:
    if not (editor := FORMATS[kind].edit):
        raise UserError(f"There is no editor for {kind}.")
    return editor(*changes)
