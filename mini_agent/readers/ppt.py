"""Where the text of a PowerPoint 97-2003 file is raised or hidden. See [MS-PPT]."""

import struct
from collections.abc import Iterator

from olefile import OleFileIO

STREAM = "PowerPoint Document"
ENCODINGS = {0x0FA0: "utf-16-le", 0x0FA8: "latin-1"}  # of the two records that hold text
NOTES, SHOW, STYLES, LIST = 0x03F0, 0x03F9, 0x0FA1, 0x0FF0
SHAPE, GROUP, TEXT_BOX, OPTIONS = 0xF004, 0xF009, 0xF00D, (0xF00B, 0xF122)
FLAGS, HIDDEN = 0x03BF, 0x20002  # a shape's option, and the bits in it that hide the shape
# A format is a mask, then a field for each of these sets of bits that it has, of so many bytes.
PARAGRAPH = {0xF: 2, 0x20: 4, 0xE0000: 2} | {1 << n: 2 for n in (4, 6, 7, 8, *range(10, 17), 21)}
CHARACTER = {0xFFFF: 2, 0x40000: 4} | {1 << n: 2 for n in (16, 17, 19, 21, 22, 23)}
TABS, LIFT = 1 << 20, 1 << 19


def runs(file: OleFileIO) -> Iterator[tuple[str, slice, str]]:
    """Each such run: "raised", its place in the stream, and its encoding."""
    stream = file.openstream(STREAM).read()
    text, encoding = slice(0, 0), "latin-1"
    for kind, place in _records(stream, slice(0, len(stream))):
        if kind in ENCODINGS:
            text, encoding = place, ENCODINGS[kind]
        elif kind == STYLES and text.stop == place.start - 8:
            width = len("0".encode(encoding))
            for first, last in _raised(stream[place], (text.stop - text.start) // width):
                yield (
                    "raised",
                    slice(text.start + first * width, text.start + last * width),
                    encoding,
                )


def hides_text(stream: bytes) -> bool:
    """Whether there is a hidden slide, a hidden group, or a hidden shape with text."""
    is_hidden = is_group = False
    for kind, place in _records(stream, slice(0, len(stream))):
        if kind in (SHAPE, GROUP):
            is_hidden, is_group = False, kind == GROUP
        elif kind in OPTIONS:
            count = struct.unpack_from("<H", stream, place.start - 8)[0] >> 4
            options = dict(struct.iter_unpack("<HI", stream[place][: 6 * count]))
            is_hidden |= options.get(FLAGS, 0) & HIDDEN == HIDDEN
        if is_hidden and (is_group or kind == TEXT_BOX):
            return True
        if kind == SHOW and stream[place][10] & 4:
            return True
    return False


def without_notes(stream: bytes) -> bytes:
    """The speaker's notes, and their list, become records of no kind."""
    copy = bytearray(stream)
    for kind, place in _records(stream, slice(0, len(stream))):
        if kind == NOTES or (kind == LIST and stream[place.start - 8] >> 4 == 2):
            struct.pack_into("<HH", copy, place.start - 8, 0, 0)
    return bytes(copy)


def _records(stream: bytes, within: slice) -> Iterator[tuple[int, slice]]:
    """The kind and place of each record, and then of those inside it."""
    at = within.start
    while at + 8 <= within.stop:
        version, kind, size = struct.unpack_from("<HHI", stream, at)
        place = slice(at + 8, at := min(at + 8 + size, within.stop))
        yield kind, place
        if version & 15 == 15:
            yield from _records(stream, place)


def _raised(styles: bytes, length: int) -> Iterator[tuple[int, int]]:
    """The formats of a text's paragraphs come first, then those of its characters."""
    at = done = 0
    while done <= length and at + 10 <= len(styles):
        count, mask = struct.unpack_from("<I2xI", styles, at)
        at += 10 + sum(size for bits, size in PARAGRAPH.items() if mask & bits)
        if mask & TABS:  # their count stands before the last three fields
            later = sum(2 for bits in (0x10000, 0xE0000, 0x200000) if mask & bits)
            at += 2 + 4 * styles[at - later]
        done += count
    done = 0
    while done < length and at + 8 <= len(styles):
        count, mask = struct.unpack_from("<II", styles, at)
        at += 8 + sum(size for bits, size in CHARACTER.items() if mask & bits)
        if mask & LIFT and int.from_bytes(styles[at - 2 : at], "little", signed=True) > 0:
            yield done, min(done + count, length)
        done += count
