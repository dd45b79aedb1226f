"""An rtf file with its raised digits as the characters ¹²³, and without what was deleted."""

import re

from mini_agent.readers.document import RAISED

# A control word, an escaped character, a brace, or plain text.
TOKEN = re.compile(rb"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|([^\\{}]+)", re.DOTALL)
SILENT = (b"pict", b"objdata", b"fldinst", b"bkmkstart", b"bkmkend", b"stylesheet")
CHARACTERS = re.compile(rb"\\(?:'|[~_{}\\]|(?:u|tab|line|bullet|e[mn]dash|\w+quote)(?![a-z]))")
DELETED, HIDDEN = (b"deleted", b"mvfrom"), (b"v",)


def respelt(data: bytes, dropped: tuple[bytes, ...] = DELETED) -> bytes:
    """`dropped` are the control words whose text goes."""
    groups = [set[bytes]()]  # the words that are in force in each open group
    follows_figure = False  # one on the line, after which text that is lifted is a mark

    def changed(token: re.Match[bytes]) -> bytes:
        nonlocal follows_figure
        word, number, text = token.groups()
        state = groups[-1]
        is_dropped = not state.isdisjoint((*dropped, b"all"))
        if token[0] == b"{":
            groups.append(set(state))
        elif token[0] == b"}" and len(groups) > 1:
            groups.pop()
        elif word == b"annotation" or (is_dropped and word in (b"footnote", b"shptxt")):
            state.add(b"all")  # whatever formats it sets for itself
        elif word in (b"super", b"up", *dropped):
            (state.discard if number == b"0" else state.add)(word)
        elif word == b"plain":
            state &= {b"all"}
        elif word in (b"nosupersub", b"sub", b"footnote", *SILENT):
            state.discard(b"super")
        elif is_dropped and (text or CHARACTERS.match(token[0])):
            return b"{}"
        elif text and (b"super" in state or (b"up" in state and follows_figure)):
            return re.sub(rb"\d", lambda digit: b"{\\uc1\\u%d?}" % RAISED[digit[0][0]], text)
        elif word in (b"par", b"cell") or (text and text.strip(b"\r\n")):
            follows_figure = b"up" not in state and (text or b"").rstrip(b"\r\n")[-1:].isdigit()
        return token[0]

    return TOKEN.sub(changed, data)
