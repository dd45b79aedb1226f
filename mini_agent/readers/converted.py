"""doc, ppt, rtf, odt, odp and epub, which anydoc turns into Markdown on this computer."""

import re

import anydoc

from mini_agent.errors import UserError
from mini_agent.readers.document import Document, paginate
from mini_agent.readers.file_kinds import PASSWORD
from mini_agent.readers.superscripts import scripts_spelt_out

NOTE = "Pictures, charts, comments and page numbers are not read in this format."


def read(data: bytes) -> Document:
    try:
        text = anydoc.to_markdown_bytes(scripts_spelt_out(data))
    except anydoc.EncryptedError:
        raise UserError(PASSWORD) from None
    except (anydoc.UnsupportedError, anydoc.ResourceLimitError) as error:
        raise UserError(f"This file is not read ({error}). Save it as docx, pptx or PDF.") from None
    text = re.sub(
        r"(?m)^\|(?: *:?-+:? *\|)+$", lambda rule: "|" + "---|" * (rule[0].count("|") - 1), text
    )
    return Document(paginate(text.split("\n\n")), [NOTE])
