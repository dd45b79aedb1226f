"""Marks whose meaning lies in their format: raised digits, and check boxes in symbol fonts."""

import io

import docx as python_docx
import papers
import pptx as python_pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from pypdf import PdfWriter
from pypdf.generic import NameObject
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph
from test_read_pdf import GRID, make_pdf, table, text_of

from mini_agent.readers import converted, docx, html, pdf, pptx, xmlss


def word_text(runs):
    word = python_docx.Document()
    word.element.body.sectPr.addprevious(parse_xml(f"<w:p {nsdecls('w')}>{runs}</w:p>"))
    return docx.read(papers.saved(word)).pages[0].text


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


@pytest.mark.parametrize("style", [GRID, []], ids=["ruled", "unruled"])
@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("275<super>1</super>", "275¹"),
        ("275<super size=10 rise=4>1</super>", "275¹"),
        ("275<super size=6 rise=3>2,3</super>", "275²,³"),
        ("(40)<super>4</super>", "(40)⁴"),
        ("12%<super>(5)</super>", "12%⁽⁵⁾"),
        ("<super>1</super>275", "¹275"),
        ("2024<super>a</super>", "2024^(a)"),
        ("21<super>st</super> floor", "21st floor"),
        ("40 m<super>2</super>, dry", "40 m², dry"),
        ("H<sub rise=2>2</sub>O", "H₂O"),
        ("27<b>5</b><font name='Courier'>1</font>", "2751"),
    ],
)
def test_a_raised_digit_in_a_pdf_is_no_part_of_its_number(markup, shown, style):
    cell = Paragraph(markup, ParagraphStyle("cell"))
    rows = [["Site", "Visits"], ["Harlow", "410"], ["Minden", cell], ["Pell", "88"]]
    assert f"| Minden | {shown} |" in text_of(table(rows, style))


def test_a_mark_that_is_drawn_last_still_joins_its_number():
    def draw(canvas):
        canvas.drawString(50, 500, "120")
        canvas.drawString(50, 400, "Below")
        canvas.setFontSize(7)
        canvas.drawString(70, 504, "3")

    assert text_of(draw) == "120³\n\nBelow"


def test_word_raises_by_a_distance_too():
    lift = "<w:position w:val='6'/>"
    assert word_text(run("275") + run("1", lift)) == "275¹"
    assert word_text(run("275", lift) + run("1", lift)) == "2751"
    assert word_text(run("275") + run("1,2", "<w:vertAlign w:val='superscript'/>")) == "275¹,²"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("275<sup><a href='#n'>[1]</a></sup>", "275[¹]"),
        ("275<span style='VERTICAL-ALIGN: super'>1</span>", "275¹"),
        ("275<span class='a c3'>1</span>", "275¹"),
        ("275<font style='position:relative;top:-3pt'>1</font>", "275¹"),
        ("<span style='vertical-align:top'>27</span>", "27"),
        ("<span style='font-family:\"Wingdings 2\"'>R</span> Paid", "☑ Paid"),
        ("<font face=Wingdings>o</font> No", "☐ No"),
    ],
)
def test_html_styles(markup, shown):
    page = f"<style>.c3{{vertical-align:super}}</style><p>{markup}</p>"
    assert html.from_text(page).pages[0].text == shown


def test_rtf_and_odt_keep_a_mark_apart():
    rtf = rb"{\rtf1\ansi 275{\super 12} and 30\super 4\nosupersub  of 56\par}"
    assert converted.read(rtf).pages[0].text == "275¹² and 30⁴ of 56"
    names = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"'
        for n in ("office", "style", "text")
    )
    content = f"""<office:document-content {" ".join(names)}><office:automatic-styles>
        <style:style style:name="T1"><style:text-properties style:text-position="33% 58%"/>
        </style:style></office:automatic-styles><office:body><office:text>
        <text:p>275<text:span text:style-name="T1">1</text:span> of 9</text:p>
        </office:text></office:body></office:document-content>"""
    files = {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content}
    assert converted.read(papers.zipped(files)).pages[0].text == "275¹ of 9"


def test_a_raised_digit_in_a_cell_of_excel_2003_xml():
    book = b"""<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet><Table>
        <Row><Cell><Data>275<Sup><Font>1</Font></Sup></Data></Cell></Row>
        </Table></Worksheet></Workbook>"""
    assert xmlss.read(book)[0].rows == [["275¹"]]


SYMBOLS = [
    ("Wingdings", 0xA8, "☐"),
    ("Wingdings", 0xFE, "☑"),
    ("Wingdings", 0x78, "☒"),
    ("Wingdings 2", 0xA3, "☐"),
    ("Wingdings 2", 0x52, "☑"),
    ("Webdings", 0x63, "☐"),
]


@pytest.mark.parametrize(("font", "code", "shown"), [*SYMBOLS, ("Symbol", 0x61, "α")])
def test_symbol_fonts_in_word_and_slides(font, code, shown):
    fonts = f"<w:rFonts w:ascii='{font}'/>"
    sym = f"<w:r><w:sym w:font='{font}' w:char='F0{code:X}'/></w:r>"
    runs = sym + run(chr(code), fonts) + run(chr(0xF000 + code), fonts) + run(" Rox")
    assert word_text(runs) == f"{shown * 3} Rox"

    deck = python_pptx.Presentation()
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 99, 99)
    plain, private = (box.text_frame.paragraphs[0].add_run() for _ in range(2))
    plain.text, plain.font.name, private.text = chr(code), font, chr(0xF000 + code) + " Rox"
    style = private._r.get_or_add_rPr()
    etree.SubElement(style, style.tag.replace("rPr", "sym"), typeface=font)
    assert pptx.read(papers.saved(deck)).pages[0].text == f"{shown * 2} Rox"


@pytest.mark.parametrize(("font", "code", "shown"), SYMBOLS)
def test_symbol_fonts_in_a_pdf(font, code, shown):
    def draw(canvas):
        canvas.drawString(70, 500, "Rox")
        canvas.setFont("Courier", 12)
        canvas.drawString(50, 500, chr(code))

    writer = PdfWriter(clone_from=io.BytesIO(make_pdf(draw)))
    writer.pages[0]["/Resources"]["/Font"]["/F2"][NameObject("/BaseFont")] = NameObject(
        "/ABCDEF+" + font.replace(" ", "")
    )
    writer.write(file := io.BytesIO())
    assert pdf.read(file.getvalue()).pages[0].text == f"{shown} Rox"


def test_dingbats_in_a_pdf():
    def draw(canvas):
        canvas.drawString(70, 500, "Paid")
        canvas.setFont("ZapfDingbats", 12)
        canvas.drawString(50, 500, "❏")

    assert text_of(draw) == "☐ Paid"
