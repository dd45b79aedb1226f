"""A copy of a workbook that prints one sheet."""

from mini_agent.documents import formats
from mini_agent.editing.sheets.book import Book
from mini_agent.errors import UserError
from mini_agent.pages.input_pages import about
from mini_agent.readers.package import remove


def alone(name: str, data: bytes, sheet: str) -> bytes:
    """The others are hidden and not removed, so that formulas and charts can still read them."""
    with about(name):
        if formats.identify(name, data)[0] != "xlsx":
            raise UserError("`sheet` is for xlsx and xlsm files. For this one, give `pages`.")
        book = Book(data)
        entry = book.entry(sheet)
        if entry.get("state", "visible") != "visible":
            raise UserError(f"The sheet {sheet!r} is hidden, and hidden sheets are not printed.")
        place = str(entry.getparent().index(entry))
        for other in entry.getparent():
            if other is not entry:
                other.set("state", "hidden")
        for view in book.root.iterfind("{*}bookViews/*"):
            view.set("activeTab", place)
        for area in book.root.findall("{*}definedNames/*[@name='_xlnm.Print_Area']"):
            if area.get("localSheetId") != place:  # LibreOffice would print it, even if hidden
                remove(area)
        return book.package.saved()
