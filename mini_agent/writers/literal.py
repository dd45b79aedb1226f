"""Keeping a value's own punctuation from being read as Markdown.

Each such character is swapped for one in a private-use plane while the parser runs. Backslashes
would not do: they show in code, and cannot keep a line break inside a table's cell.
"""

import re
import string

PLANE = 0xF0000
_HIDE = {ord(each): PLANE + ord(each) for each in string.punctuation + "\n\t"}
_SHOW = {hidden: plain for plain, hidden in _HIDE.items()}
# What a model types with no thought of Markdown: 2*3*4, 长*宽, C:\data\_old, __init__.py.
NO_MARKUP = re.compile(
    r"(?<=[\w)])\*(?=[\w(])|(?<=[A-Za-z\d])\*\*(?=[A-Za-z\d])|\b_+[A-Za-z\d]+_+(?=\.\w)"
    r"|(?<![^\s*`|])(?=[^\s*`|]*?(?:[A-Za-z]:\\|\w\\[^\W_]))[^\s*`|]+"
)


def protected(value: str) -> str:
    return value.translate(_HIDE)


def guarded(markdown: str) -> str:
    """Protect what only looks like markup."""
    return NO_MARKUP.sub(lambda found: protected(found[0]), markdown)


def restored(text: str) -> str:
    return text.translate(_SHOW)
