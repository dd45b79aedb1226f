"""The Word, PowerPoint and HTML readers, on files that the tests build."""

import io
from datetime import date

import pytest
from docx import Document
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from mini_agent.errors import UserError
from mini_agent.readers import docx, html, pptx

PLACE = (0, 0, 3_000_000, 3_000_000)
NAMESPACES = (
    nsdecls("w") + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def read(reader, source):
    file = io.BytesIO()
    source.save(file)
    document = reader.read(file.getvalue())
    return "\n\n".join(page.text for page in document.pages), document.notes


def png():
    file = io.BytesIO()
    Image.new("L", (9, 9)).save(file, "PNG")
    return file


def add_xml(word, content):
    word.element.body.sectPr.addprevious(parse_xml(f"<w:p {NAMESPACES}>{content}</w:p>"))


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_word_headings_lists_and_margins():
    word = Document()
    word.sections[0].header.paragraphs[0].text = "Draft"
    word.sections[0].footer.paragraphs[0].text = "Acme Ltd"
    word.add_heading("Terms", 2)
    for text, style in ("Pay", "List Number"), ("Soon", "List Bullet"), ("Ship", "List Number"):
        word.add_paragraph(text, style)
    blocks = ["[Page header]\nDraft", "## Terms", "1. Pay", "- Soon", "2. Ship"]
    assert read(docx, word) == ("\n\n".join([*blocks, "[Page footer]\nAcme Ltd"]), [])


def test_word_clause_numbers_follow_their_levels():
    word = Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:numFmt w:val="{style}"/><w:lvlText w:val="{label}"/></w:lvl>'
        for n, (style, label) in enumerate([("upperRoman", "%1."), ("lowerLetter", "%1(%2)")])
    )
    for xml in (
        f'<w:abstractNum {NAMESPACES} w:abstractNumId="70">{levels}</w:abstractNum>',
        f'<w:num {NAMESPACES} w:numId="70"><w:abstractNumId w:val="70"/></w:num>',
    ):
        word.part.numbering_part.element.append(parse_xml(xml))
    for level in 0, 1, 1, 0, 1:
        numbering = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="70"/></w:numPr>'
        add_xml(word, f"<w:pPr>{numbering}</w:pPr>{run('x')}")
    assert read(docx, word)[0].split()[::2] == ["I.", "I(a)", "I(b)", "II.", "II(a)"]


def test_word_merged_and_nested_cells():
    word = Document()
    table = word.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "North"
    table.cell(0, 1).merge(table.cell(1, 1)).text = "500"
    inner = table.cell(1, 2).add_table(1, 2)
    inner.cell(0, 0).text, inner.cell(0, 1).text = "Tax", "7%"
    text, _ = read(docx, word)
    assert text.startswith("| North | 500 |  |")
    assert "| North | (merged with above) | [Inner table 1] |" in text
    assert "Inner table 1:\n\n| Tax | 7% |" in text


def test_word_tracked_changes_read_as_accepted():
    word = Document()
    cut = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del>"
    add_xml(word, f"{run('Pay in ')}{cut}<w:ins>{run('45')}</w:ins>{run(' days')}")
    note = 'There are tracked changes, shown as if accepted. Deleted: "30".'
    assert read(docx, word) == ("Pay in 45 days", [note])


def test_word_text_in_controls_links_and_boxes_appears_once():
    word = Document()
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    both = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    control = f"<w:sdt><w:sdtContent>{run('See ')}</w:sdtContent></w:sdt>"
    link = f"<w:hyperlink>{run('here')}</w:hyperlink>"
    add_xml(word, f"{control}{link}<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>")
    assert read(docx, word)[0] == "See here\n\nBoxed"


def test_word_footnotes_comments_and_pictures():
    word = Document()
    note = f'<w:footnote w:id="2"><w:p>{run("Before tax")}</w:p></w:footnote>'
    xml = f"<w:footnotes {NAMESPACES}>{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, xml, word.part.package)
    word.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    add_xml(word, run("120") + '<w:r><w:footnoteReference w:id="2"/></w:r>')
    word.add_comment(word.paragraphs[0].runs, "Too low", author="Mei")
    word.add_picture(png())
    text = "120[^2][^comment0]\n\n[^2]: Before tax\n\n[^comment0]: (Mei) Too low"
    assert read(docx, word) == (text, ["Pictures were not read."])


def new_slide():
    deck = Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[5])


def test_a_slide_gives_title_groups_tables_and_notes():
    deck, slide = new_slide()
    slide.element.set("show", "0")
    slide.shapes.add_group_shape().shapes.add_textbox(*PLACE).text = "Grouped"
    cells = slide.shapes.add_table(1, 2, *PLACE).table.rows[0].cells
    cells[0].text, cells[1].text = "Q1", "4.5"
    slide.shapes.add_picture(png(), 0, 0)
    slide.shapes.title.text = "Results"
    slide.element.cSld.spTree.append(slide.shapes.title.element)
    slide.notes_slide.notes_text_frame.text = "Pause"
    blocks = ["[Hidden slide]", "# Results", "Grouped", "| Q1 | 4.5 |\n|---|---|"]
    text = "\n\n".join([*blocks, "Speaker notes: Pause"])
    assert read(pptx, deck) == (text, ["Pictures were not read (slide 1)."])


def test_chart_data_becomes_tables():
    deck, slide = new_slide()
    bars, dots = CategoryChartData(), XyChartData()
    bars.categories = [date(2024, 1, 31), date(2024, 2, 29)]
    bars.add_series("Sales", [None, 120.0])
    bars.add_series("Margin", [0.07, 0.125], "0%")
    dots.add_series("Trial").add_data_point(1.5, 30.0)
    chart = slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *PLACE, bars).chart
    chart.chart_title.text_frame.text = "By month"
    slide.shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *PLACE, dots)
    text, _ = read(pptx, deck)
    assert "Chart: By month\n\n| Category | Sales | Margin |" in text
    assert "| 2024-01-31 |  | 7% |\n| 2024-02-29 | 120 | 12.5% |" in text
    assert "| x | Trial |\n|---|---|\n| 1.5 | 30 |" in text


@pytest.mark.parametrize("reader", [docx, pptx])
def test_a_damaged_office_file_is_refused(reader):
    with pytest.raises(UserError, match="damaged"):
        reader.read(b"PK\x03\x04 cut short")


def test_html_structure_without_scripts_or_styles():
    page = b"""<style>p {}</style><h2> Plan </h2><script>hidden()</script>
        <p>One <b>whole</b><!-- aside -->
        line, 10<sup>2</sup></p><ol start=3><li>Buy<ul><li>Tea</ul><li><p>Sell</ol>"""
    text = "## Plan\n\nOne whole line, 10²\n\n3. Buy\n  - Tea\n4. Sell"
    assert html.read(page).pages[0].text == text


def test_html_spans_keep_cells_in_their_columns():
    page = b"""<table><tr><th colspan=2>Place<th>Sum
        <tr><td rowspan=2>North<td>Oslo<td>5<tr><td>Bergen<td>7</table>"""
    lines = html.read(page).pages[0].text.splitlines()
    assert lines[0] == "| Place |  | Sum |"
    assert lines[2:] == ["| North | Oslo | 5 |", "| North | Bergen | 7 |"]


@pytest.mark.parametrize(
    ("head", "text", "encoding"),
    [
        ("<meta charset=gb2312>", "朱镕基", "gbk"),
        ("<meta charset=koi8-r>", "Привет", "koi8-r"),
        ("<meta charset=nonsense>", "第一季度的营业收入", "gbk"),
        ('<?xml version="1.0" encoding="iso-8859-1"?>', "Zürich", "utf-8"),
        ("", "Zürich", "utf-16"),
    ],
)
def test_html_encodings(head, text, encoding):
    assert html.read(f"{head}<p>{text}".encode(encoding)).pages[0].text == text
