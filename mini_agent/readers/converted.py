"""doc, ppt, rtf, odt, odp and epub, which anydoc turns into Markdown on this computer."""

import re
from collections.abc import Callable

import anydoc

from mini_agent.errors import UserError
from mini_agent.readers import ole
from mini_agent.readers.document import RAISED, Document, paginate
from mini_agent.readers.file_kinds import PASSWORD
from mini_agent.readers.superscripts import scripts_spelt_out

NOTE = "Pictures, charts, comments and page numbers are not read in this format."
LETTERS = dict(zip(RAISED, "abcdefghijklmnop", strict=True))


def read(data: bytes) -> Document:
    try:
        if data.startswith(ole.SIGNATURE):
            text = _binary(data)
        else:
            text = anydoc.to_markdown_bytes(scripts_spelt_out(data))
    except anydoc.EncryptedError:
        raise UserError(PASSWORD) from None
    except (anydoc.UnsupportedError, anydoc.ResourceLimitError) as error:
        raise UserError(f"This file is not read ({error}). Save it as docx, pptx or PDF.") from None
    text = re.sub(
        r"(?m)^\|(?: *:?-+:? *\|)+$", lambda rule: "|" + "---|" * (rule[0].count("|") - 1), text
    )
    return Document(paginate(text.split("\n\n")), [NOTE])


def _binary(data: bytes) -> str:
    """Text of one byte to a character has no ⁴. So the file is read twice, with small letters for
    what is raised and then with capitals, and the two readings differ just there."""

    def reading(case: Callable[[str], str]) -> str:
        letters = {code: case(letter) for code, letter in LETTERS.items()}

        def raised(text: str) -> str:
            return text if "HYPERLINK" in text else text.translate(letters)

        return anydoc.to_markdown_bytes(ole.respelt(data, raised=raised, deleted=ole.blank))

    marks = {letter: chr(RAISED[code]) for code, letter in LETTERS.items()}
    pairs = zip(reading(str.lower), reading(str.upper), strict=True)
    return "".join(small if small == capital else marks[small] for small, capital in pairs)
