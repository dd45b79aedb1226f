"""Copies of a workbook that print only the sheets that they should."""

from mini_agent.documents import formats
from mini_agent.editing.sheets.book import Book
from mini_agent.errors import UserError
from mini_agent.readers.package import remove


def alone(name: str, data: bytes, sheet: str) -> bytes:
    """The others are hidden and not removed, so that formulas and charts can still read them."""
    if formats.identify(name, data)[0] != "xlsx":
        raise UserError("`sheet` is for xlsx and xlsm files. For this one, give `pages`.")
    book = Book(data)
    entry = book.entry(sheet)
    if entry.get("state", "visible") != "visible":
        raise UserError(f"The sheet {sheet!r} is hidden, and hidden sheets are not printed.")
    for other in entry.getparent():
        if other is not entry:
            other.set("state", "hidden")
    for view in book.root.iterfind("{*}bookViews/*"):
        view.set("activeTab", str(entry.getparent().index(entry)))
    return book.package.saved()


def only_visible(data: bytes) -> bytes:
    """LibreOffice prints a hidden sheet if it has a print area."""
    book = Book(data)
    entries = enumerate(book.root.iterfind("{*}sheets/{*}sheet"))
    hidden = {str(place) for place, each in entries if each.get("state", "visible") != "visible"}
    areas = book.root.iterfind("{*}definedNames/*[@name='_xlnm.Print_Area']")
    unwanted = [each for each in areas if each.get("localSheetId") in hidden]
    for each in unwanted:
        remove(each)
    return book.package.saved() if unwanted else data
