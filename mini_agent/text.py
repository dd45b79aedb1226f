"""The one decoder, the language of a text, and text made safe to print."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mini_agent.errors import UserError

# What office programs save. Given every encoding, chardet takes short Western text for cp862.
ENCODINGS = """
    ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be gb18030 big5hkscs cp932 cp949
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 koi8-r
"""
# Texts that declare these are often written in the larger encoding, and browsers allow it.
SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "shift_jis": "cp932"}
BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# chardet weighs every byte, so 300 rows of figures would drown the Chinese header above them.
# It is shown only the start of each ASCII stretch, in pairs of bytes for the sake of UTF-16, and
# nothing of a file that is plain ASCII throughout, for which it would load 27 MB of statistics.
PLAIN_ASCII = b"\t\n\r" + bytes(range(32, 127))
LONG_ASCII = re.compile(rb"(?<![\0-\x7f])([\0-\x7f]{32,33})(?:[\0-\x7f]{2})++(?![\0-\x7f])")
FILE_NAME = re.compile(r"\S*\.[A-Za-z]{2,4}(?![A-Za-z])")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Decoded(NamedTuple):
    text: str
    encoding: str
    bom: bytes = b""  # kept apart, so that an edit can leave it in place


def decode(data: bytes, declared: str = "") -> Decoded:
    """Decode text as it is `declared`, or else in any common encoding; refuse a binary file."""
    if declared and not _bom(data):
        encoding = SUPERSETS.get(declared.lower(), declared)
        with suppress(LookupError, UnicodeError):  # it is declared wrongly
            return Decoded(data.decode(encoding), encoding)
    with opened(data) as file:
        return Decoded(file.read(), file.encoding, _bom(data))


@contextmanager
def opened(data: bytes) -> Iterator[io.TextIOWrapper]:
    """The same, as a file, for text that is too long to hold twice."""
    import chardet

    is_plain = not data.translate(None, PLAIN_ASCII)
    sample = b"" if is_plain else LONG_ASCII.sub(rb"\1", data, count=10_000)  # more than it reads
    found = chardet.detect(sample, include_encodings=ENCODINGS.split(), compat_names=False)
    if not (encoding := found["encoding"]):
        raise UserError("This is a binary file, not text. Use parse (from v04) for documents.")
    (stream := io.BytesIO(data)).seek(len(bom := _bom(data)))
    try:
        yield io.TextIOWrapper(
            stream, BOMS.get(bom, encoding).replace("ascii", "utf-8"), newline=""
        )
    except UnicodeDecodeError:
        raise UserError("This file's text encoding is unknown. Save it as UTF-8.") from None


def _bom(data: bytes) -> bytes:
    return next(filter(data.startswith, BOMS), b"")


def printable(text: str) -> str:
    """Replace what a terminal would obey (escape codes, direction marks) with a visible mark."""
    return CONTROL.sub("?", text.replace("\r\n", "\n"))


def language_of(text: str) -> str:
    """ "zh", "en", or "" if it is too short to tell. The name of a file says nothing."""
    text = text[:2_000]
    prose = bare if re.search(r"\w", bare := FILE_NAME.sub("", text)) else text
    words = len(re.findall(r"[A-Za-z]+", prose))
    is_japanese = re.search(r"[\u3040-\u30ff]", prose)
    if len(re.findall(r"[\u4e00-\u9fff]", prose)) > max(words, 1) and not is_japanese:
        return "zh"
    return "en" if words >= 3 or is_japanese else ""
