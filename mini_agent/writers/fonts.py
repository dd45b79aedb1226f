"""A font for each character of a plain rendering, from those that this computer has."""

import functools
import os
import unicodedata
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

from mini_agent.readers.sheets import some

FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    os.path.expandvars(r"%WINDIR%\Fonts"),
)
# In order of preference, each with its bold. reportlab embeds only TrueType outlines, which
# rules out Noto Sans CJK and PingFang.
FILES = {
    "LiberationSans-Regular.ttf": "LiberationSans-Bold.ttf",
    "Arial.ttf": "Arial Bold.ttf",
    "arial.ttf": "arialbd.ttf",
    "msyh.ttc": "msyhbd.ttc",
    "simsun.ttc": "",
    "STHeiti Light.ttc": "",
    "wqy-microhei.ttc": "",
    "wqy-zenhei.ttc": "",
    "DroidSansFallbackFull.ttf": "",
    "DroidSansFallback.ttf": "",
    "uming.ttc": "",
    "DejaVuSans.ttf": "DejaVuSans-Bold.ttf",
    "Arial Unicode.ttf": "",
    "malgun.ttf": "malgunbd.ttf",
    "NanumGothic.ttf": "NanumGothicBold.ttf",
}
SONG = "STSong-Light"
NOT_EMBEDDED = (
    f"Chinese is in {SONG}, which is not embedded, so a viewer may lack it. To embed a font, "
    "install a TrueType one, such as WenQuanYi Micro Hei."
)


class Face(NamedTuple):
    regular: str
    bold: str


class Lettering:
    """Turns text into reportlab's markup, and remembers what it could not draw."""

    def __init__(self) -> None:
        self.missing: dict[str, None] = {}
        self.faces: set[Face] = set()

    def runs(self, text: str, is_bold: bool = False) -> list[tuple[str, str]]:
        """The text in pieces, each with the name of its font."""
        text = unicodedata.normalize("NFC", text).replace("\t", "    ")
        shown = [self._drawable(each) for each in text if unicodedata.category(each) != "Cf"]
        runs = []
        for face, characters in groupby(shown, _face_of):
            assert face
            self.faces.add(face)
            runs.append((face.bold if is_bold else face.regular, "".join(characters)))
        return runs

    def markup(self, text: str, is_bold: bool = False) -> str:
        lines = (self.runs(line, is_bold) for line in text.split("\n"))
        return "<br/>".join(
            "".join(f'<font name="{font}">{escape(run)}</font>' for font, run in line)
            for line in lines
        )

    def width(self, text: str, size: float, is_bold: bool = False) -> float:
        runs = self.runs(text, is_bold)
        return float(sum(pdfmetrics.stringWidth(run, font, size) for font, run in runs))

    def notes(self) -> list[str]:
        notes = [NOT_EMBEDDED] if any(face.regular == SONG for face in self.faces) else []
        if names := [f"{each} (U+{ord(each):04X})".lstrip() for each in self.missing]:
            notes.append(f'These characters cannot be drawn, and show as "?": {some(names)}.')
        return notes

    def _drawable(self, character: str) -> str:
        if character.isspace() or unicodedata.category(character) == "Cc":
            return character if character in "\xa0\u3000" and _face_of(character) else " "
        if _face_of(character):
            return character
        self.missing[character] = None
        return "?"


@functools.cache
def _face_of(character: str) -> Face | None:
    if unicodedata.bidirectional(character) in ("R", "AL") or "\u0900" <= character <= "\u109f":
        return None  # these scripts need reordering or shaping, and would come out wrong
    for name, bold in FILES.items():
        if (font := _loaded(name)) and font.face.charToGlyph.get(ord(character)):
            if character.isascii() and not bold:
                break
            return Face(name, bold if _loaded(bold) else name)
    if character.encode("cp1252", "ignore"):
        return Face("Helvetica", "Helvetica-Bold")
    if character.encode("gbk", "ignore"):
        pdfmetrics.registerFont(UnicodeCIDFont(SONG))
        return Face(SONG, SONG)
    return None


@functools.cache
def _loaded(name: str) -> TTFont | None:
    if name in _installed():
        with suppress(Exception):  # it is damaged, or its licence forbids embedding
            pdfmetrics.registerFont(font := TTFont(name, str(_installed()[name])))
            return font
    return None


@functools.cache
def _installed() -> dict[str, Path]:
    return {path.name: path for folder in FOLDERS for path in Path(folder).rglob("*.tt[fc]")}
