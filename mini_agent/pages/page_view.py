"""One page, slide, sheet or photo as a picture for the model."""

import base64
import io
import zipfile
from pathlib import Path
from typing import NamedTuple

from mini_agent.documents import file_reader, formats
from mini_agent.errors import UserError
from mini_agent.pages import office
from mini_agent.processes import isolated

MAX_SIDE = 1_400  # pixels
MAX_BYTES = 300_000
MAX_SCALE = 2  # pixels to a point
CORNER = 1_400  # points of a sheet that are still legible in one picture
MAX_WHOLE = 8 * 1024**2  # unpacked bytes of a workbook whose sheets each get one page
FIRST_PAGES = 30  # of a larger one, as it would be printed
MAX_KEPT = 20 * 1024**2  # bytes of one conversion in the cache
SECONDS = office.SECONDS - 2
CUT = "It is too large for one picture, so this is its top left. Use parse or query for the rest."
PRINTED = f"It is very large, so these are its printed pages, the first {FIRST_PAGES} at most."


class Album(NamedTuple):
    data: bytes  # a PDF or a picture; empty if the file is one itself
    notes: list[str]
    is_picture: bool
    sheets: list[str]  # their names, if each is one page
    indexes: list[int | None]  # of each slide's or sheet's page in `data`; None if it is hidden


async def album_of(name: str, data: bytes) -> Album:
    program = office.find()
    key = await file_reader.key_for(f"pages by {program}", name, data)
    album: Album | None = file_reader.recall(key)
    if not album:
        advice = "Use parse to read it."
        with office.private_folder() as folder:
            arguments = name, data, program, folder
            album = await isolated(_album, *arguments, seconds=SECONDS, advice=advice)
        if len(album.data) <= MAX_KEPT:
            file_reader.remember(key, album)
    return album


async def picture(name: str, data: bytes, page: int) -> tuple[str, str]:
    """A line that says what it shows, and a data: URL."""
    if page < 1:
        raise UserError("Pages are counted from 1.")
    album = await album_of(name, data)
    count = len(album.indexes)
    if page > count:
        raise UserError(f"There is no page {page}: {name} has only {count} page(s).")
    if (index := album.indexes[page - 1]) is None:
        raise UserError(f"Page {page} of {count} of {name} is hidden. View another, or use parse.")
    whole = album._replace(data=album.data or data)
    url, is_cut = await isolated(_shown, name, whole, index, seconds=SECONDS)
    sheet = f": the sheet {album.sheets[page - 1]}" if album.sheets else ""
    line = f"Page {page} of {count} of {name}{sheet}."
    notes = [*album.notes, CUT] if is_cut else album.notes
    return " ".join([line, *notes]), url


def _album(name: str, data: bytes, program: str | None, folder: Path) -> Album:
    from mini_agent.pages import hidden, input_pages

    with input_pages.about(name):
        kind = formats.identify(name, data)[0]
    is_workbook = office.KINDS.get(kind) == "calc"
    is_huge = is_workbook and _unpacked(data) > MAX_WHOLE
    options: office.Options = {}
    if is_workbook:
        options = {"PageRange": f"1-{FIRST_PAGES}"} if is_huge else {"SinglePageSheets": True}
    paged = input_pages.gathered({name: data}, program, folder, options)[name]
    notes = [*paged.notes, PRINTED] if is_huge and not paged.is_plain else paged.notes
    sheets, shown = [], []
    with input_pages.about(name):
        if is_workbook and not is_huge and not paged.is_plain:
            grids = formats.grids(name, data)
            sheets, shown = [g.name for g in grids], [not hidden.is_hidden(g) for g in grids]
        elif kind == "pptx":
            shown = hidden.are_shown(data)
    indexes: list[int | None] = list(range(paged.length))
    if sum(shown) == paged.length:  # so that page 3 is slide 3
        indexes = [sum(shown[:n]) if is_shown else None for n, is_shown in enumerate(shown)]
    elif sheets and len(sheets) == paged.length:  # with SinglePageSheets, hidden ones are drawn too
        indexes = [n if is_shown else None for n, is_shown in enumerate(shown)]
    elif sheets:
        sheets = []
        if not all(shown):  # nobody can tell which pages those are, so take the printed ones
            folder.mkdir(0o700)
            paged = input_pages.gathered({name: data}, program, folder, {})[name]
            indexes = list(range(paged.length))
    converted = b"" if paged.data is data else paged.data
    return Album(converted, notes, kind == "image", sheets, indexes)


def _unpacked(data: bytes) -> int:
    if not data.startswith(b"PK"):
        return len(data) * 2  # about what the same cells take as XML
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    return sum(part.file_size for part in parts if "/media/" not in part.filename)


def _shown(name: str, album: Album, index: int) -> tuple[str, bool]:
    from mini_agent.pages import input_pages, pictures
    from mini_agent.readers.image import frame

    with input_pages.about(name):
        if album.is_picture:
            image, is_cut = frame(album.data, index), False
            image.thumbnail((MAX_SIDE, MAX_SIDE))
        else:
            corner = CORNER if album.sheets else float("inf")
            image, is_cut = pictures.drawn(album.data, index, MAX_SIDE, MAX_SCALE, corner)
    for kind, quality in (("png", 0), ("jpeg", 80), ("jpeg", 55), ("jpeg", 30)):
        if len(data := pictures.saved(image, kind, quality)) <= MAX_BYTES:
            break
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}", is_cut
