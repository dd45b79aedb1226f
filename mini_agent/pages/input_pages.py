"""Every input as pages: a PDF or a picture as it is, the rest by LibreOffice or else plainly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mini_agent.documents import formats
from mini_agent.errors import UserError, prefixed
from mini_agent.pages import external_links, office, printed_sheets
from mini_agent.readers.file_kinds import damage_reported
from mini_agent.readers.image import frame_count
from mini_agent.readers.pdf import opened

PLAIN = "This is a plain rendering of the text and tables, not the file's own layout, because {}."
MISSING = "LibreOffice is not installed"
FAILED = "LibreOffice could not convert it"
NARROW = "Some cells show as ###, because their columns are too narrow."
UNLINKED = "Its links to other files were not followed: a linked picture is left out."


class Paged(NamedTuple):
    kind: str  # of the file that it came from
    data: bytes  # a PDF, unless that was a picture
    length: int
    notes: list[str]
    is_plain: bool = False


@contextmanager
def about(name: str) -> Iterator[None]:
    with prefixed(f"{name}:"), damage_reported():
        yield


def gathered(
    files: dict[str, bytes], program: str | None, folder: Path, options: office.Options
) -> dict[str, Paged]:
    """`program` is LibreOffice, if there is one. It gets all of its files at once."""
    paged, kinds, notes, ready = {}, {}, {}, {}
    for name, data in files.items():
        with about(name):
            kind, notes[name] = formats.identify(name, data)
            kinds[name] = kind
            if not program or kind not in office.KINDS:
                paged[name] = _paged(name, kind, data, MISSING)
                continue
            safe = external_links.unlinked(data)
            ready[name] = kind, printed_sheets.only_visible(kind, safe)
            if safe != data:
                notes[name].append(UNLINKED)
    made = office.to_pdf(program, folder, [*ready.values()], options) if program and ready else []
    for name, pdf in zip(ready, made, strict=True):
        with about(name):
            if pdf:
                paged[name] = Paged(kinds[name], pdf, _length(pdf), [])
                if office.KINDS[kinds[name]] == "calc" and _has_hashes(pdf):
                    notes[name].append(NARROW)
            else:
                paged[name] = _paged(name, kinds[name], files[name], FAILED)
    return {name: paged[name]._replace(notes=notes[name] + paged[name].notes) for name in files}


def _paged(name: str, kind: str, data: bytes, why: str) -> Paged:
    if kind == "pdf":
        return Paged(kind, data, _length(data), [])
    if kind == "image":
        return Paged(kind, data, frame_count(data), [])
    if kind == "zip":
        raise UserError(f"A zip file has no pages. Name a file inside it, as {name}/FILE.")
    from mini_agent.pages import plain

    pdf, notes = plain.to_pdf(name, kind, data)
    if kind in office.KINDS:
        notes.insert(0, PLAIN.format(why))
    elif kind in ("text", "csv"):
        notes.insert(0, "This is a plain rendering: the file has no layout of its own.")
    else:
        notes.insert(0, PLAIN.format("only Office files keep theirs"))
    return Paged(kind, pdf, _length(pdf), notes, is_plain=True)


def _has_hashes(pdf: bytes) -> bool:
    with opened(pdf) as document:
        return any("###" in page.get_textpage().get_text_range() for page in document)


def _length(pdf: bytes) -> int:
    with opened(pdf) as document:
        return len(document)
