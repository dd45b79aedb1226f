"""The one decoder, and text made safe to print."""

import codecs
import re
from typing import NamedTuple

from mini_agent.errors import UserError

BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Nearly any bytes decode under these, so each lists the codes of its everyday characters:
# punctuation first, then the common half of the script. Ties go to the earlier encoding.
EVERYDAY = {
    "gb18030": [(0xA1A1, 0xA3FE), (0xB0A1, 0xD7F9)],
    "cp950": [(0xA140, 0xA2FE), (0xA440, 0xC67E)],  # Big5
    "cp932": [(0x8140, 0x8396), (0x889F, 0x9872)],  # Shift JIS
}
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Decoded(NamedTuple):
    text: str
    encoding: str
    bom: bytes = b""


def decode(data: bytes) -> Decoded:
    """Decode a text file of any common encoding; refuse a binary one."""
    for bom, encoding in BOMS.items():
        if data.startswith(bom) and (text := _attempt(data[len(bom) :], encoding)) is not None:
            return Decoded(text, encoding, bom)
    for encoding in _candidates(data[:65536]):
        if (text := _attempt(data, encoding)) is not None:
            return Decoded(text, encoding)
    if _is_binary(data[:8192]):
        raise UserError("This is a binary file, not text. Use parse (from v04) for documents.")
    readings = [
        Decoded(text, encoding)
        for encoding in [*EVERYDAY, "cp1252", "cp1251"]
        if (text := _attempt(data, encoding)) is not None
    ]
    if not readings:
        raise UserError("This file's text encoding is unknown. Save it as UTF-8.")
    best = max(readings, key=_plausibility)
    if best.encoding == "gb18030" and _is_korean(best.text) and (text := _attempt(data, "cp949")):
        return Decoded(text, "cp949")
    return best


def printable(text: str) -> str:
    """Replace what a terminal would obey (escape codes, direction marks) with a visible mark."""
    return CONTROL.sub("?", text.replace("\r\n", "\n"))


def _attempt(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None


def _candidates(head: bytes) -> list[str]:
    """The Unicode encodings worth trying. UTF-16 without a BOM has a zero in every other byte."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 4:
        encoding = "utf-16-le" if odd > even else "utf-16-be"
        if not CONTROL.search(head.decode(encoding, "ignore").replace("\r", "")):
            return [encoding]
    return [] if _is_binary(head[:8192]) else ["utf-8"]


def _is_binary(head: bytes) -> bool:
    # One stray control byte is allowed: fixed-width exports leave them in good text.
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", head))
    magic = head.startswith((b"%PDF-", b"PK\x03\x04", b"\x89PNG"))
    return magic or controls > max(1, len(head) / 50)


def _plausibility(reading: Decoded) -> float:
    """The share of non-ASCII characters that look like real writing in this encoding."""
    text, encoding = reading.text, reading.encoding
    good = total = 0.0
    for count, run in enumerate(re.finditer(r"[^\x00-\x7f]+", text)):
        word = run[0]
        neighbours = text[max(run.start() - 1, 0) : run.start()] + text[run.end() : run.end() + 1]
        in_latin_word = any(char.isalpha() for char in neighbours)
        total += len(word)
        if encoding == "cp1252":
            good += len(word) * (0.9 if len(word) == 1 or len(word) < 4 and in_latin_word else 0)
        elif encoding == "cp1251":
            is_word = word.isalpha() and (word[1:].islower() or word.isupper())
            good += len(word) * (0.8 if is_word and not in_latin_word else 0)
        else:
            weight = 0.7 if len(word) == 1 and in_latin_word else 1
            good += weight * sum(_is_everyday(char, encoding) for char in word)
        if count > 2000:
            break
    return good / max(total, 1)


def _is_everyday(char: str, encoding: str) -> bool:
    code = int.from_bytes(char.encode(encoding, "replace"))
    if encoding == "gb18030" and code & 0xFF < 0xA1:
        return False
    return any(low <= code <= high for low, high in EVERYDAY[encoding])


def _is_korean(text: str) -> bool:
    """Hangul shares its codes with the first 60% of common Chinese, and never uses the rest."""
    leads = [char.encode("gb18030")[0] for char in set(text[:65536]) if char >= "\u4e00"]
    return len(leads) >= 16 and max(leads) <= 0xC8
