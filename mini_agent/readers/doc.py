"""Where the text of a Word 97-2003 file is raised, deleted or hidden. See [MS-DOC]."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from olefile import OleFileIO

STREAM = "WordDocument"
STYLES, CHARACTERS, PARAGRAPHS, PIECES = 0xA2, 0xFA, 0x102, 0x1A2  # where the header points to each
STYLE, SCRIPT, LIFT, DELETED, HIDDEN = 0x4A30, 0x2A48, 0x4845, 0x0800, 0x083C
SHORT = {0x41: DELETED, 0x5C: HIDDEN, 0x68: SCRIPT}  # as a piece names them
AS_STYLE, NOT_AS_STYLE = 0x80, 0x81
Properties = dict[int, int]


def runs(file: OleFileIO) -> Iterator[tuple[str, slice, str]]:
    """Each such run: "raised", "deleted" or "hidden", its place in the stream, and its encoding."""
    stream = file.openstream(STREAM).read()
    if not stream.startswith(b"\xec\xa5") or stream[11] & 1:
        return  # older, or with a password: anydoc says so
    table: bytes = file.openstream("1Table" if stream[11] & 2 else "0Table").read()

    def part(pointer: int) -> bytes:
        start, size = struct.unpack_from("<II", stream, pointer)
        return table[start : start + size]

    styles, lift = _styles(part(STYLES)), 0
    characters = dict(_formats(stream, part(CHARACTERS), 1))
    paragraphs = dict(_formats(stream, part(PARAGRAPHS), 13))
    character_starts, paragraph_starts = sorted(characters), sorted(paragraphs)
    cuts = sorted({*characters, *paragraphs})
    for first, last, encoding, changes in _pieces(part(PIECES)):
        inside = cuts[bisect_right(cuts, first) : bisect_right(cuts, last - 1)]
        for start, end in pairwise([first, *inside, last]):
            own = characters[character_starts[bisect_right(character_starts, start) - 1]]
            paragraph = paragraphs[paragraph_starts[bisect_right(paragraph_starts, start) - 1]]
            direct = _properties(own[1:][: _number(own[:1])]) | changes
            style = _number(paragraph[1:3] if any(paragraph[:1]) else paragraph[2:4])
            base = styles.get((1, style), {}) | styles.get((2, direct.get(STYLE, -1)), {})
            found = _applied(direct, base)
            before, lift = lift, found.get(LIFT, 0)  # in half-points, with a sign
            follows_digit = stream[start - len("0".encode(encoding))] in b"0123456789"
            if found.get(SCRIPT) == 1 or (follows_digit and before + 4 <= lift < 0x8000):
                yield "raised", slice(start, end), encoding
            if found.get(DELETED) or found.get(HIDDEN):
                yield "deleted" if found.get(DELETED) else "hidden", slice(start, end), encoding


def _pieces(data: bytes) -> Iterator[tuple[int, int, str, Properties]]:
    """The text lies in pieces. After a fast save, each may carry changes of format."""
    changes = []
    while data[0] == 1:
        end = 3 + _number(data[1:3])
        changes.append(_properties(data[3:end]))
        data = data[end:]
    count = _number(data[1:5]) // 12
    for n in range(count):
        first, last = struct.unpack_from("<II", data, 5 + 4 * n)
        place, key = struct.unpack_from("<2xIH", data, 9 + 4 * count + 8 * n)
        change = changes[key >> 1] if key & 1 else {SHORT.get(key >> 1 & 0x7F, 0): key >> 8}
        if place & 2**30:
            yield (start := (place - 2**30) // 2), start + last - first, "latin-1", change
        else:
            yield place, place + 2 * (last - first), "utf-16-le", change


def _formats(stream: bytes, index: bytes, step: int) -> Iterator[tuple[int, bytes]]:
    """Where each run or paragraph starts, and the bytes that begin with its format."""
    for (number,) in struct.iter_unpack("<I", index[len(index) // 8 * 4 + 4 :]):
        page = stream[number * 512 : (number + 1) * 512]
        for n in range(count := page[511]):
            place = 2 * page[4 * (count + 1) + step * n]
            yield _number(page[4 * n : 4 * n + 4]), page[place:] if place else b""


def _styles(data: bytes) -> dict[tuple[int, int], Properties]:
    """What each does to text, by its kind (1 for paragraphs, 2 for characters) and its number."""
    own, at = {}, 2 + _number(data[:2])
    for number in range(_number(data[2:4])):
        style = data[at + 2 : at + 2 + _number(data[at : at + 2])]
        at += 2 + len(style)
        if style and (kind := style[2] & 15) in (1, 2):
            rest = style[_number(data[4:6]) :]
            rest = rest[4 + 2 * _number(rest[:2]) :]  # past its name
            if kind == 1:
                rest = rest[2 + (_number(rest[:2]) + 1) // 2 * 2 :]
            parent = kind, _number(style[2:4]) >> 4
            own[kind, number] = parent, _properties(rest[2:][: _number(rest[:2])])

    def inherited(key: tuple[int, int], *heirs: tuple[int, int]) -> Properties:
        if key not in own or key in heirs:
            return {}
        parent, changes = own[key]
        return _applied(changes, inherited(parent, key, *heirs))

    return {key: inherited(key) for key in own}


def _applied(changes: Properties, base: Properties) -> Properties:
    found = base | changes
    for key in (DELETED, HIDDEN):
        if found.get(key) in (AS_STYLE, NOT_AS_STYLE):
            found[key] = base.get(key, 0) ^ (found[key] - AS_STYLE)
    return found


def _properties(data: bytes) -> Properties:
    found = {}
    while len(data) > 2:
        key = _number(data[:2])
        size = (1, 1, 2, 4, 2, 2, 1 + data[2], 3)[key >> 13]
        found[key], data = _number(data[2 : 2 + size]), data[2 + size :]
    return found


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")
