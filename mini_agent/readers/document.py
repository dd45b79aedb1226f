"""What every reader returns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mini_agent.readers import emphasis

PAGE_SIZE = 6_000  # characters in one page of a format that has no pages of its own
NOT_YET = "and not read yet"  # in the note on a document's `unread` pages
UNSURE = "[OCR was not sure of the figures on this page.]"
RAISED = str.maketrans("0123456789-−–+()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁻⁺⁽⁾")
LOWERED = str.maketrans("0123456789-−+()", "₀₁₂₃₄₅₆₇₈₉₋₋₊₍₎")


@dataclass
class Page:
    label: str  # the address that an answer cites: "Page 3", "Slide 2", "Sheet Sales, rows 1-90"
    text: str  # Markdown
    styled: str = ""  # the same with its bold and links, if it has any

    def with_emphasis(self) -> "Page":
        """From a text in which a reader has noted them."""
        text = emphasis.plain(self.text)
        return Page(self.label, text, "" if text == self.text else emphasis.markdown(self.text))


@dataclass
class Document:
    pages: list[Page]
    notes: list[str] = field(default_factory=list)  # what was not read, or was guessed
    unread: list[int] = field(default_factory=list)  # pages that are read only when asked for

    def styled(self) -> "Document":
        """As `parse` shows it."""
        pages = [Page(page.label, page.styled or page.text) for page in self.pages]
        return Document(pages, self.notes, self.unread)


class Member(NamedTuple):
    size: int
    read: Callable[[], bytes]


def page_ranges(numbers: list[int]) -> list[str]:
    """[1, 3, 4, 5] as ["1", "3-5"]."""
    present = set(numbers)
    starts, ends = (sorted(n for n in present if n + step not in present) for step in (-1, 1))
    return [f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)]


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table with one line a row. The first row is the header."""
    width = max(map(len, rows))
    lines = [table_line([*row, *[""] * (width - len(row))]) for row in rows]
    return "\n".join([lines[0], "|" + "---|" * width, *lines[1:]])


def table_line(cells: Iterable[str]) -> str:
    escaped = ("<br>".join(cell.strip().splitlines()).replace("|", "\\|") for cell in cells)
    return "| " + " | ".join(escaped) + " |"


def paginate(blocks: Iterable[str]) -> list[Page]:
    """Gather Markdown blocks into parts of about PAGE_SIZE, splitting only oversized blocks."""
    parts = [""]
    for block in blocks:
        for piece in _pieces(block):
            if parts[-1] and len(parts[-1]) + len(piece) > PAGE_SIZE:
                parts.append("")
            parts[-1] += piece + "\n\n"
    return [Page(f"Part {number}", part.strip()) for number, part in enumerate(parts, 1)]


def _pieces(block: str) -> Iterable[str]:
    """Split a long block between lines. Each piece of a table repeats the header."""
    lines = block.split("\n")
    is_table = len(lines) > 2 and lines[1].startswith("|---")
    header = "\n".join(lines[:2]) + "\n" if is_table else ""
    piece = ""
    for line in lines[2:] if is_table else lines:
        for start in range(0, len(line) or 1, PAGE_SIZE):
            chunk = line[start : start + PAGE_SIZE]
            if piece and len(piece) + len(chunk) > PAGE_SIZE:
                yield header + piece.rstrip("\n")
                piece = ""
            piece += chunk + "\n"
    if piece.strip():
        yield header + piece.rstrip("\n")


def continuous(parts: list[Page]) -> str:
    """Undo `paginate`. A table that was cut loses the header that each of its pieces repeats."""
    blocks: list[str] = []
    for part in parts:
        first, *others = part.text.split("\n\n")
        header, rule, rows = [*first.split("\n", 2), "", ""][:3]
        if rule.startswith("|---") and blocks and blocks[-1].startswith(f"{header}\n{rule}\n"):
            blocks[-1] += f"\n{rows}"
        else:
            blocks.append(first)
        blocks += others
    return "\n\n".join(blocks)


def script(text: str, is_raised: bool) -> str:
    """A superscript or subscript, marked so that 10 to the power 2 is never read as 102."""
    if not text.strip() or is_raised and re.fullmatch(r"st|nd|rd|th|er|e|[\W_]+", text):
        return text
    if re.fullmatch(r"[\W\d]+", text):
        return text.translate(RAISED if is_raised else LOWERED)
    return f"{'^' if is_raised else '_'}({text})"


def struck(text: str) -> str:
    return re.sub(r"(?s)\S(?:.*\S)?", r"~~\g<0>~~", text, count=1)
