"""Hebrew and Arabic: from the order of words on the page to the order in which they are read."""

import re
from itertools import groupby

# Letters and their marks. Arabic digits are left out: every number runs from left to right.
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u05ff\u0610-\u061a\u0620-\u065f\u066e-\u06ef\u06fa-\u06ff]")
PIECES = re.compile(r"(\W*?)((?:[-−+](?=\d))?\w(?:.*\w)?)(\W*)")  # a sign stays on its number
LETTER = re.compile(r"[^\W\d_]")


def in_reading_order(words: list[str], spaces: list[str]) -> str:
    """`words` run from left to right, and `spaces` says what stands between each and the next."""
    tokens = [words[0]]
    for space, word in zip(spaces, words[1:], strict=True):
        tokens += [space, word]
    sides = list(map(_side, tokens))
    if sides.count("R") < sides.count("L"):
        runs = _runs(tokens, sides, "R")
        return "".join("".join(run[::-1] if is_quoted else run) for is_quoted, run in runs)
    read: list[str] = []
    for is_quoted, run in reversed(_runs(tokens, sides, "L")):
        read += [_turned("".join(run))] if is_quoted else map(_turned, reversed(run))
    return _with_brackets("".join(read))


def _side(token: str) -> str:
    if RIGHT_TO_LEFT.search(token):
        return "R"
    return "L" if LETTER.search(token) else ""


def _runs(tokens: list[str], sides: list[str], other: str) -> list[tuple[bool, list[str]]]:
    """Cut a line into what is written in the `other` direction, and the rest."""
    inside: set[int] = set()
    last = None
    for n, side in enumerate(sides):
        if side == other:
            inside.update(range(n if last is None else last, n + 1))
            last = n
        elif side:
            last = None
        elif other == "L" and last is not None and tokens[n][:1].isdigit():
            inside.update(range(last, n + 1))  # Office 365
    groups = groupby(range(len(tokens)), key=inside.__contains__)
    return [(is_inside, [tokens[n] for n in group]) for is_inside, group in groups]


def _turned(token: str) -> str:
    """What follows a number stands on its left: ".300" ends a sentence, and is no fraction."""
    if RIGHT_TO_LEFT.search(token):
        return token
    if not (pieces := PIECES.fullmatch(token)):
        return token[::-1]
    left, core, right = pieces.groups()
    if right.startswith("%"):
        core, right = core + "%", right[1:]
    return right[::-1] + core + left[::-1]


def _with_brackets(text: str) -> str:
    """Files differ in which way round they store a mirrored bracket. Its place tells."""
    opened = re.sub(r"(?<!\S)\)(?=[^\s.,:;])", "(", text)
    return re.sub(r"(?<=\S)\((?=[\s.,:;]|$)", ")", opened)
