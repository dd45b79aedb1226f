"""A doc or a ppt with some of its text respelt. Each character must keep its place and its size."""

import io
from collections.abc import Callable

from olefile import OleFileIO

from mini_agent.readers import doc, ppt

SIGNATURE = b"\xd0\xcf\x11\xe0"


def respelt(data: bytes, **changes: Callable[[str], str]) -> bytes:
    """`changes` says what becomes of text that is `raised`, `deleted` or `hidden`."""
    file = OleFileIO(copy := io.BytesIO(data))
    name, runs = (doc.STREAM, doc.runs) if file.exists(doc.STREAM) else (ppt.STREAM, ppt.runs)
    stream = bytearray(file.openstream(name).read())
    for kind, place, encoding in runs(file):
        if kind in changes:
            text = changes[kind](stream[place].decode(encoding, "surrogatepass"))
            stream[place] = text.encode(encoding, "surrogatepass")
    file.write_stream(name, bytes(stream))
    return copy.getvalue()


def blank(text: str) -> str:
    """Optional hyphens, which anydoc drops. What ends a paragraph, a cell or a field stays."""
    return "".join(c if c in "\r\a\f\x13\x14\x15" else "\x1f" * (1 + (c > "\uffff")) for c in text)
