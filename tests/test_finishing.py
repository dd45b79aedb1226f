"""Clean copies, PDF pages, and the bold and links that `parse` shows."""

import asyncio
import io
import zipfile

import docx
import pptx
import pypdfium2
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf import PdfReader, PdfWriter
from pypdf.constants import UserAccessPermissions as Allowed
from pypdf.generic import RectangleObject
from reportlab.pdfgen.canvas import Canvas
from support import events_of, finish

import v04_doc_tools as v04
from mini_agent.documents import formats
from mini_agent.editing.text import clean_copy, editor
from mini_agent.editing.text.content import Text
from mini_agent.errors import UserError
from mini_agent.pages import pdf_edit
from mini_agent.pages.finishing_tools import TOOLS, CleanCopy, EditPdf
from mini_agent.readers import emphasis, pdf

W = nsdecls("w", "r")


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def agreement():
    document = docx.Document()
    document.core_properties.author = document.core_properties.title = "Odile Varga"
    first = document.add_paragraph("Signed by ")
    for words in ("Odile ", "Var", "ga"):
        first.add_run(words).bold = True
    document.add_comment(first.add_run(" today."), "Ask Varga", author="Odile Varga")
    kept, gone = (
        document.part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        for address in ("mailto:varga@a.example", "https://a.example/varga")
    )
    for xml in (
        f'<w:hyperlink r:id="{kept}" w:tooltip="Odile Varga"><w:r><w:t>Write </w:t></w:r>'
        "<w:r><w:t>to us</w:t></w:r></w:hyperlink>",
        f'<w:hyperlink r:id="{gone}"><w:del w:id="9" w:author="Odile Varga"><w:r>'
        "<w:delText>Varga</w:delText></w:r></w:del></w:hyperlink>",
        '<w:r><w:fldChar w:fldCharType="begin"/><w:instrText>HYPERLINK "https://a.example/t"'
        '</w:instrText><w:fldChar w:fldCharType="separate"/></w:r><w:r><w:t>Terms</w:t></w:r>'
        '<w:r><w:fldChar w:fldCharType="end"/></w:r><w:r><w:t> apply.</w:t></w:r>',
    ):
        document.element.body[-1].addprevious(parse_xml(f"<w:p {W}>{xml}</w:p>"))
    for cell, words in zip(document.add_table(1, 2).rows[0].cells, ("Fee", "1,500"), strict=True):
        cell.paragraphs[0].add_run(words).bold = True
    return saved(document)


def everything(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(map(archive.read, archive.namelist())).lower()


def paper(*angles):
    canvas = Canvas(file := io.BytesIO(), pagesize=(600, 800))
    for angle in angles:
        canvas.translate(300, 400)
        canvas.rotate(angle)
        canvas.drawCentredString(0, 0, "Some words")
        canvas.showPage()
    canvas.save()
    return file.getvalue()


@pytest.fixture
def run(build, work, model):
    (work / "a.docx").write_bytes(agreement())
    (work / "a.pdf").write_bytes(paper(0, 0))
    (work / "b.pdf").write_bytes(paper(90))
    model.will(finish())
    agent = build("v14")
    agent.tools += TOOLS
    events_of(agent)  # which brings in the files

    def run(tool):
        return asyncio.run(tool.run(agent))

    run.read = agent.workspace.read
    return run


def test_a_clean_copy_and_replace_all_leave_a_name_in_no_part(run):
    said = run(CleanCopy(path="a.docx", save_as="b.docx"))
    assert "1 tracked change(s)" in said and "1 comment(s)" in said
    assert "mailto:varga@a.example" in said and "https://a.example/t" in said
    edits = [
        Text(old=old, new="X Y", do="replace all") for old in ("Odile Varga", "varga@a.example")
    ]
    data, _ = editor.edit("b.docx", run.read("b.docx"), edits)
    assert b"varga" not in everything(data) and b"https://a.example/t" in everything(data)
    assert b"varga" in everything(run.read("a.docx"))


def test_a_deck_shows_bold_and_links_and_its_clean_copy_has_no_notes():
    deck = pptx.Presentation()
    deck.core_properties.author = "Varga"
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.notes_slide.notes_text_frame.text = "Varga"
    words = slide.placeholders[1].text_frame.paragraphs[0].add_run()
    words.text, words.font.bold, words.hyperlink.address = "Plan", True, "https://a.example/(p)"
    data, _ = clean_copy.of("a.pptx", saved(deck))
    assert b"varga" not in everything(data)
    (page,) = formats.read("a.pptx", data).pages
    assert (page.text, page.styled) == ("Plan", "[**Plan**](https://a.example/%28p%29)")


def test_only_parse_shows_bold_and_links(run):
    said = run(v04.Parse(path="a.docx"))
    assert "by **Odile Varga** today" in said and "| **Fee** | **1,500** |" in said
    assert "[Write to us](mailto:varga@a.example)" in said
    assert "[Terms](https://a.example/t) apply." in said
    assert "by Odile Varga today" in said.sources[0].text
    assert formats.read("a.docx", agreement()).pages[0].text.count("*") == 0


def test_a_cut_between_pages_leaves_no_address_in_the_words():
    text = "a " + emphasis.noted("b", True, "https://a.example") + " c"
    for at in range(len(text)):
        assert emphasis.plain(text[:at]) + emphasis.plain(text[at:]) == "a b c"


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("by **Odile Varga** today", "by **Odile Roy** today", "by **Odile Roy** today"),
        ("by Odile Varga", "by Odile Roy", "by **Odile Roy** today"),
        ("| **Fee** | **1,500** |", "| **Fee** | **900** |", "| **Fee** | **900** |"),
        (
            "[Write to us](mailto:varga@a.example)",
            "[Write to me](mailto:varga@a.example)",
            "[Write to me](mailto:varga@a.example)",
        ),
    ],
)
def test_an_edit_may_quote_the_marks(old, new, shown):
    data, _ = editor.edit("a.docx", agreement(), [Text(old=old, new=new)])
    (page,) = formats.read("a.docx", data).pages
    assert shown in page.styled and "*" not in page.text


@pytest.mark.parametrize("new", ["Write to us", "[Write to us](mailto:b@a.example)"])
def test_an_edit_that_changes_only_marks_is_refused(new):
    with pytest.raises(UserError, match="only its address"):
        editor.edit(
            "a.docx", agreement(), [Text(old="[Write to us](mailto:varga@a.example)", new=new)]
        )


def test_papers_are_described_and_then_made_a_pack(run):
    said = run(EditPdf(path=["a.pdf", "b.pdf"]))
    assert "3 page(s). Bookmarks: {'a': 1, 'b': 3}" in said and "turn={3: 90}" in said
    changes = {"turn": {3: 90}, "footer": "第 {page} / {pages} 页", "bookmarks": {"财务": 3}}
    said = run(EditPdf(path=["a.pdf", "b.pdf"], save_as="p.pdf", stamp="机密", **changes))
    assert "{'财务': 3}" in said and "turn=" not in said
    for number, text in enumerate(pdf.plain_text(run.read("p.pdf")), 1):  # 1 and 2 are identical
        assert "".join(text.split()) == f"Somewords第{number}/3页机密"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_marks_stand_upright_at_the_edges_of_a_turned_and_cropped_page(rotation):
    writer = PdfWriter()
    page = writer.add_blank_page(600, 800).rotate(rotation)
    page.cropbox = RectangleObject([100, 250, 700, 50])
    writer.write(file := io.BytesIO())
    data, _ = pdf_edit.edited(file.getvalue(), {}, "Page {page}", "DRAFT", None)
    page = pypdfium2.PdfDocument(data)[0]
    assert pdf.turn_needed(page) == 0
    ink = page.render().to_pil().convert("L").point(lambda shade: 255 - shade)
    left, top, right, bottom = ink.getbbox()
    assert 5 < top < 20 and 5 < ink.height - bottom < 20 and abs(left + right - ink.width) < 4


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        (CleanCopy(path="a.docx", save_as="./A.docx"), "replace the original"),
        (CleanCopy(path="a.pdf", save_as="c.pdf"), "no docx or pptx"),
        (EditPdf(path="a.pdf", save_as="a.pdf", stamp="X"), "replace the original"),
        (EditPdf(path="a.pdf", stamp="X"), "save_as"),
        (EditPdf(path="a.pdf", save_as="c.pdf", turn={0: 90}), "no page 0"),
        (EditPdf(path="a.pdf", save_as="c.pdf", footer="{n}"), "fills in"),
        (EditPdf(path="a.pdf", save_as="c.pdf", footer="long " * 99), "too long"),
    ],
)
def test_what_cannot_be_done_is_refused(run, tool, message):
    with pytest.raises(UserError, match=message):
        run(tool)


def test_an_encrypted_pdf_keeps_its_limits_or_is_refused():
    def locked(allowed):
        writer = PdfWriter(clone_from=io.BytesIO(paper(0)))
        writer.encrypt("", "owner", permissions_flag=allowed, algorithm="AES-256")
        writer.write(file := io.BytesIO())
        return file.getvalue()

    data, _ = pdf_edit.edited(locked(Allowed.MODIFY), {}, "No. {page}", "", {"A": 1})
    assert "No. 1" in pdf.plain_text(data)[0] and "{'A': 1}" in pdf_edit.described(data)[0]
    assert not PdfReader(io.BytesIO(data)).user_access_permissions & Allowed.PRINT
    with pytest.raises(UserError, match="forbids"):
        pdf_edit.edited(locked(Allowed.PRINT), {1: 90}, "", "", None)
