"""What is hidden in a file reaches no PDF and no picture, with LibreOffice or without."""

import asyncio
import io

import docx
import openpyxl
import papers
import pptx
import pypdfium2
import pytest
import test_read_old_formats as old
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


def plain_text(name, data):
    made, _ = conversion._converted({name: data}, "a.pdf", [], None, None)
    return " ".join(" ".join(texts(made["a.pdf"])).split())


@pytest.mark.slow
@old.needs_office
@pytest.mark.parametrize("kind", ["doc", "rtf", "odt"])
def test_old_text_formats_lose_it_too(kind, tmp_path):
    file = docx.Document(io.BytesIO(letter()))
    file.styles.add_style("Heir", WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Aside"]
    file.styles.add_style("Quiet", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    file.add_paragraph("XHEIR", "Heir").add_run("to").font.hidden = False
    old.delete(paragraph := file.add_paragraph(), "XDELETED")
    paragraph.add_run("X价格é𠮷\t—", "Quiet")
    paragraph.add_run("all")
    cells = file.add_table(1, 2).rows[0].cells
    cells[0].paragraphs[0].add_run("XCELL").font.hidden = True
    cells[1].text = "Tea"
    assert plain_text(f"a.{kind}", old.saved_as(kind, file, tmp_path)) == "Shown to all Tea"


@pytest.mark.slow
@old.needs_office
@pytest.mark.parametrize("kind", ["ppt", "odp"])
@pytest.mark.parametrize("hides", ["nothing", "slide", "shape"])
def test_old_decks_lose_it_or_are_refused(kind, hides, tmp_path):
    file = pptx.Presentation(io.BytesIO(deck()))
    if hides != "slide":
        file.slides[0].element.set("show", "1")
        file.slides[0].shapes.title.text = ""
    if hides == "shape":
        (box := file.slides[1].shapes.add_textbox(0, 0, 10**6, 10**6)).text = "XSHAPE"
        box.element.nvSpPr.cNvPr.set("hidden", "1")
    data = old.saved_as(kind, file, tmp_path)
    if kind == "ppt" and hides != "nothing":
        with pytest.raises(UserError, match="hidden slides or shapes.*LibreOffice.*pptx"):
            plain_text("a.ppt", data)
    else:
        assert plain_text(f"a.{kind}", data) == "Shown"


def test_xlsb_loses_hidden_rows_and_columns():
    column = old.record(60, "II8xH", 1, 1, 1)
    first = old.row(0) + old.text(0, "Shown") + old.text(1, "XCOLUMN")
    data = old.xlsb(column, first, old.row(1, is_hidden=True), old.text(0, "XROW"))
    assert plain_text("a.xlsb", data) == "R&D Shown"


def test_rtf_loses_a_hidden_footnote_and_keeps_what_follows():
    data = rb"{\rtf1 Shown {\v X\'e9\u233?{\footnote\plain XNOTE}}\v XTEXT\v0 to \v X\plain all}"
    text = plain_text("a.rtf", data)
    assert "X" not in text and "é" not in text and "Shown" in text and "to all" in text


def odt(body):
    names = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text")
    )
    content = f"""<office:document-content {" ".join(names)}><office:body><office:text>{body}
        <text:p>Shown</text:p></office:text></office:body></office:document-content>"""
    kind = "application/vnd.oasis.opendocument.text"
    return papers.zipped({"mimetype": kind, "content.xml": content})


def test_a_hidden_section_goes_and_one_with_a_condition_is_refused():
    section = "<text:section {}><text:p>XTEXT</text:p></text:section>".format
    assert plain_text("a.odt", odt(section('text:display="none"'))) == "Shown"
    with pytest.raises(UserError, match="a condition may hide.*LibreOffice"):
        plain_text("a.odt", odt(section('text:display="condition" text:condition="a"')))
