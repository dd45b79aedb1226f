"""What a file's own program would not print, and so must not reach a PDF or a picture."""

from mini_agent.editing.text import fair_copy
from mini_agent.editing.text.files import File
from mini_agent.readers import html
from mini_agent.readers.sheets import Grid


def is_hidden(grid: Grid) -> bool:
    return "This sheet is hidden." in grid.notes


def are_shown(data: bytes) -> list[bool]:
    """Of each slide in a deck."""
    deck = File(data)
    return [not fair_copy.is_hidden(deck, part) for part in deck.slides()]


def removed(kind: str, data: bytes) -> bytes:
    """For our readers, which give a model everything: comments, hidden text, speaker notes."""
    if kind == "html":
        return html.without_hidden(data)
    if kind not in ("docx", "pptx"):
        return data
    file = File(fair_copy.of(data))
    for slide in file.slides():
        file.package.drop(slide, "/notesSlide")
    return file.saved()
