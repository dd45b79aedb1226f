"""What is hidden in a file reaches no PDF and no picture, with LibreOffice or without."""

import asyncio
import io

import docx
import openpyxl
import pptx
import pypdfium2
import pytest
from docx.enum.style import WD_STYLE_TYPE

from mini_agent.errors import UserError
from mini_agent.pages import conversion, office, page_view

NEEDS_OFFICE = [
    pytest.mark.slow,
    pytest.mark.skipif(not office.find(), reason="needs LibreOffice: soffice on PATH"),
]
PROGRAMS = [pytest.param(None, id="plain"), pytest.param(office.find(), marks=NEEDS_OFFICE)]


def saved(file):
    file.save(data := io.BytesIO())
    return data.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["XSHEET"])
    book.active.sheet_state = "hidden"
    book.active = sheet = book.create_sheet("Prices")
    for row in (["Shown", "XCOLUMN", "Price"], ["XROW", 1, 2], ["Tea", 3, 4]):
        sheet.append(row)
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[2].hidden = True
    return saved(book)


def deck():
    file = pptx.Presentation()
    for title in ("XSLIDE", "Shown"):
        slide = file.slides.add_slide(file.slide_layouts[5])
        slide.shapes.title.text = title
        slide.notes_slide.notes_text_frame.text = "XNOTES"
    file.slides[0].element.set("show", "0")
    return saved(file)


def letter():
    file = docx.Document()
    file.styles.add_style("Aside", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    file.add_paragraph("XSTYLE", "Aside")
    (paragraph := file.add_paragraph("Shown")).add_run(" XHIDDEN").font.hidden = True
    file.add_comment(paragraph.runs[0], text="XCOMMENT")
    return saved(file)


def texts(pdf):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf)]


@pytest.mark.parametrize("program", PROGRAMS)
def test_convert_leaves_out_what_is_hidden(program):
    files = {"a.xlsx": workbook(), "b.pptx": deck(), "c.docx": letter()}
    with office.private_folder() as folder:
        made, _ = conversion._converted(files, "all.pdf", [], program, folder)
    pages = texts(made["all.pdf"])
    assert len(pages) == 3 and all("Shown" in page and "X" not in page for page in pages)


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize(("name", "make"), [("a.xlsx", workbook), ("b.pptx", deck)])
def test_no_page_that_can_be_viewed_shows_it(program, name, make):
    with office.private_folder() as folder:
        album = page_view._album(name, make(), program, folder)
    (page,) = [texts(album.data)[index] for index in album.indexes if index is not None]
    assert "Shown" in page and "X" not in page


def test_a_hidden_slide_keeps_its_number(monkeypatch):
    monkeypatch.setattr(office, "find", lambda: None)
    assert asyncio.run(page_view.picture("b.pptx", deck(), 2))[0].startswith("Page 2 of 2")
    with pytest.raises(UserError, match="is hidden"):
        asyncio.run(page_view.picture("b.pptx", deck(), 1))


def test_a_web_page_loses_what_a_browser_hides():
    page = '<meta charset="gbk"><p>价格 <b hidden>XTEXT</b>Shown<table><tr><td>Tea<td>3'
    page += '<tr style="display: none"><td>XROW<td>4</table>'
    made, _ = conversion._converted({"a.html": page.encode("gbk")}, "a.pdf", [], None, None)
    (text,) = texts(made["a.pdf"])
    assert "价格" in text and "Shown" in text and "Tea" in text and "X" not in text
