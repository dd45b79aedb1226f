"""The table of formats: what each is called, and who reads, writes, edits and compares it."""

import importlib
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mini_agent.errors import UserError
from mini_agent.readers.document import Document, paginate
from mini_agent.readers.file_kinds import DAMAGED, damage_reported, sniff
from mini_agent.readers.sheets import Grid, to_document
from mini_agent.tables.markdown_tables import grids_in
from mini_agent.tables.stored import Loaded
from mini_agent.text import decode


class _Lazy:
    """A module that is imported when it is first used. Each of these brings a large library."""

    def __init__(self, name: str) -> None:
        self.name = f"mini_agent.{name}"

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self.name), attribute)


if TYPE_CHECKING:
    from mini_agent.editing.sheets import workbook_edit
    from mini_agent.readers import (
        archives,
        converted,
        csv,
        docx,
        html,
        image,
        mail,
        ods,
        pdf,
        pptx,
        xls,
        xlsb,
        xlsx,
        xmlss,
    )
    from mini_agent.tables import loader, long
    from mini_agent.writers import docx as docx_writer
    from mini_agent.writers import pptx as pptx_writer
    from mini_agent.writers import xlsx as xlsx_writer
else:
    csv, docx, html, image, ods, pdf, pptx, xls, xlsx = (
        _Lazy(f"readers.{name}")
        for name in ("csv", "docx", "html", "image", "ods", "pdf", "pptx", "xls", "xlsx")
    )
    archives, converted, mail, xlsb, xmlss = (
        _Lazy(f"readers.{name}") for name in ("archives", "converted", "mail", "xlsb", "xmlss")
    )
    loader, long = _Lazy("tables.loader"), _Lazy("tables.long")
    docx_writer, pptx_writer, xlsx_writer = (
        _Lazy(f"writers.{name}") for name in ("docx", "pptx", "xlsx")
    )
    workbook_edit = _Lazy("editing.sheets.workbook_edit")


class Format(NamedTuple):
    """A format has `read`, which is given the pages that are wanted, or else `tables`."""

    extensions: str
    read: Callable[[bytes, list[int] | None], Document] | None = None
    tables: Callable[[bytes], list[Grid]] | None = None
    write: Callable[..., bytes] | None = None
    edit: Callable[..., Any] | None = None
    diff: Literal["lines", "words", "cells"] = "lines"
    refuses_text: bool = False  # a model may try to write it with write_file
    cloud_if_asked: bool = False  # --parser cloud sends it to LlamaCloud, as PDFs and images go
    members: Callable[[bytes], "dict[str, archives.Member]"] | None = None  # the files inside it
    plain_text: Callable[[bytes], list[str | None]] | None = None  # quicker than `read`, for grep
    calculate: Callable[[bytes], tuple[bytes, list[str]]] | None = None  # a new file's formulas
    calculated_tables: Callable[[bytes], list[Grid]] | None = None  # for queries


FORMATS = {
    "xlsx": Format(
        "xlsx xlsm xltx xltm",
        tables=lambda data: xlsx.read(data),
        write=lambda sheets: xlsx_writer.write(sheets),
        edit=lambda data, *changes: workbook_edit.edit(data, *changes),
        calculate=lambda data: workbook_edit.calculated(data),
        calculated_tables=lambda data: xlsx.read(
            data, lambda old: workbook_edit.calculated(old)[0]
        ),
        diff="cells",
        refuses_text=True,
    ),
    "xls": Format("xls", tables=lambda data: xls.read(data), refuses_text=True),
    "ods": Format("ods", tables=lambda data: ods.read(data)),
    "csv": Format("csv tsv", tables=lambda data: csv.read(data)),
    "docx": Format(
        "docx docm dotx",
        read=lambda data, _: docx.read(data),
        write=lambda *content: docx_writer.write(*content),
        diff="words",
        refuses_text=True,
        cloud_if_asked=True,
    ),
    "pptx": Format(
        "pptx pptm potx ppsx",
        read=lambda data, _: pptx.read(data),
        write=lambda *content: pptx_writer.write(*content),
        diff="words",
        refuses_text=True,
        cloud_if_asked=True,
    ),
    "pdf": Format(
        "pdf",
        read=lambda data, wanted: pdf.read(data, wanted),
        plain_text=lambda data: pdf.plain_text(data, hyphen="-\n"),
        refuses_text=True,
    ),
    "html": Format("html htm", read=lambda data, _: html.read(data)),
    "image": Format("png jpg jpeg tif tiff webp bmp gif", read=lambda data, _: image.read(data)),
    "xlsb": Format("xlsb", tables=lambda data: xlsb.read(data), refuses_text=True),
    "xmlss": Format("", tables=lambda data: xmlss.read(data)),  # it goes by .xls, or .xml
    "zip": Format(
        "zip", read=lambda data, _: archives.read(data), members=lambda data: archives.members(data)
    ),
    **{
        kind: Format(
            names, read=lambda data, _: mail.read(data), members=lambda data: mail.members(data)
        )
        for kind, names in (("eml", "eml mht mhtml"), ("msg", "msg"))
    },
    **{
        kind: Format(kind, read=lambda data, _: converted.read(data))
        for kind in ("doc", "ppt", "rtf", "odt", "odp", "epub")
    },
}
TEXT = Format("md markdown txt", read=lambda data, _: Document(paginate([decode(data).text])))


def claimed(name: str) -> str | None:
    """The format that a file's name says it has."""
    return next((kind for kind, each in FORMATS.items() if is_named(name, each)), None)


def is_named(name: str, format: Format) -> bool:
    return PurePosixPath(name).suffix[1:].lower() in format.extensions.split()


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
        else:
            assert format.read
            document = format.read(data, wanted)
    document.notes[:0] = notes
    return document


def members(name: str, data: bytes) -> "dict[str, archives.Member]":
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
    if not (tables := format.calculated_tables or format.tables):
        return grids_in(read(name, data))
    with damage_reported():
        found = tables(data)
        found[0].notes[:0] = notes
    return found


def sheets(
    name: str, data: bytes, with_cells: bool = False, columns: list[str] | None = None
) -> Loaded | None:
    """A spreadsheet's tables, ready to query. Of a long CSV file, perhaps only those `columns`."""
    is_long = len(data) >= long.LONG and identify(name, data) == ("csv", [])
    if is_long and not with_cells and (loaded := long.load(data, columns)):
        return loaded
    return loader.database_of(grids(name, data), with_cells) if is_sheets(name, data) else None


def write(kind: str, *content: Any) -> bytes:
    if not (writer := FORMATS[kind].write):
        raise UserError(f"There is no writer for {kind}.")
    return writer(*content)


def edit(kind: str, *changes: Any) -> Any:
    if not (editor := FORMATS[kind].edit):
        raise UserError(f"There is no editor for {kind}.")
    return editor(*changes)
