"""Marks, places and edges that change what a file means."""

import io

import docx
import papers
import pptx
import pytest
import xlsxwriter
from docx.oxml import parse_xml
from reportlab.pdfgen.canvas import Canvas
from support import workbook

from mini_agent.documents import file_reader, formats
from mini_agent.errors import UserError
from mini_agent.tables import sql


def text_of(name, data):
    return file_reader.present(formats.read(name, data), [])


def asked(name, data, query):
    return sql.run({name: file_reader.load(name, data)}, query)


def sheet(fill):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        fill(book, book.add_worksheet())
    return data.getvalue()


def test_word_keeps_strikes_powers_and_equations():
    paragraph = (document := docx.Document()).add_paragraph("Pay in ")
    paragraph.add_run("14").font.double_strike = True
    paragraph.add_run(" 21 days for 40 m")
    paragraph.add_run("2").font.superscript = True
    math = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
    run = "<m:r><m:t>{}</m:t></m:r>".format
    half = f"<m:oMath {math}><m:f><m:num>{run(1)}</m:num><m:den>{run(12)}</m:den></m:f></m:oMath>"
    document.add_paragraph()._p.append(parse_xml(half))
    text = text_of("a.docx", papers.saved(document))
    assert "~~14~~ 21 days for 40 m²" in text and "112" not in text and "12" in text


def test_a_slide_is_read_by_place_and_not_in_the_order_it_was_drawn():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for words, across, down in [("7", 3, 3), ("East", 1, 1), ("5", 3, 1), ("West", 1, 3)]:
        shapes.add_textbox(across * 10**6, down * 10**6, 10**6, 400_000).text = words
    text = text_of("a.pptx", papers.saved(deck)).partition("East")[2]
    assert text.index("5") < text.index("West") < text.index("7")


def test_form_controls_are_read_by_their_labels():
    canvas = Canvas(data := io.BytesIO())
    canvas.acroForm.choice(name="land", value="pe", options=[("Peru", "pe"), ("Fiji", "fj")])
    canvas.showPage()
    canvas.save()
    assert "Peru" in text_of("a.pdf", data.getvalue())
    boxes = b'<html><p><input type="checkbox" checked> Tea <input type="checkbox"> Milk</p></html>'
    assert text_of("a.html", boxes).split()[-4:] == ["☒", "Tea", "☐", "Milk"]


@pytest.mark.parametrize(
    "style",
    [
        [("GRID", (0, 0), (-1, -1), 4, "black")],
        [("LINEBELOW", (0, 0), (-1, 0), 1, "black")],
        [("BOX", (0, 0), (-1, -1), 3, "black"), ("LINEAFTER", (0, 0), (0, -1), 1, "black")],
        [("LINEBELOW", (0, 0), (-1, -1), 1, "black")],
    ],
)
def test_thick_and_partial_borders(style):
    rows = [["Club", "Adults", "Children"], ["Chess", "12", "1,400"], ["Golf", "8", "50"]]
    data = papers.pdf([*rows, ["Polo", "1", "2"]], style=style)
    assert asked("a.pdf", data, "SELECT sum(Adults), sum(Children) FROM a").rows[1] == [21, 1452]


def test_a_formula_stands_beside_its_value_and_what_is_hidden_is_marked():
    def fill(book, page):
        for number, row in enumerate([["Item", "Cost", "Key"], ["A", 1, "x"], ["B", 2, "y"]]):
            page.write_row(number, 0, row)
        page.write_formula("B4", "=B2+B3", None, 3)
        page.set_row(2, options={"hidden": True})
        page.set_column(2, 2, options={"hidden": True})
        page.insert_textbox("F1", "All in millions")

    text = text_of("a.xlsx", data := sheet(fill))
    assert "3 (=B2+B3)" in text and "3 (hidden)" in text and "C (hidden)" in text
    about = asked("a.xlsx", data, "SELECT 1").about
    assert "in millions" in about and 'Hidden columns: "Key"' in about


@pytest.mark.parametrize(
    ("shapes", "words"),
    [(["[$£-809]0.00", '0.00 "SEK"'], ["£", "SEK"]), (['0 "kg"', '0 "lb"'], ["kg", "lb"])],
)
def test_a_column_of_mixed_units_is_not_added_up(shapes, words):
    def fill(book, page):
        page.write_row(0, 0, ["Item", "Size"])
        for row, shape in enumerate(shapes, 1):
            page.write(row, 0, "x")
            page.write(row, 1, 5, book.add_format({"num_format": shape}))

    with pytest.raises(UserError, match=".*".join(words)):
        asked("a.xlsx", sheet(fill), "SELECT sum(Size) FROM a")


BODY = "Day,Payee,Amount\n2026-01-02,A,10\n2026-01-03,B,20\n2026-01-04,C,30\n"


@pytest.mark.parametrize(
    "text",
    [
        f"Account,12345\nOwner,Shop\nFrom,2026-01-01\n\n{BODY}",
        f"Account,12345\nOwner,Shop\n{BODY}",
        f"{BODY}-----------------\n3 records\nExported 2026-02-01\n",
        BODY.replace(",10", ",Rs. 10").replace(",20", ",Rs.20").replace(",30", ",Rs 30"),
    ],
)
def test_preambles_and_footers_are_no_data(text):
    assert asked("a.csv", text.encode(), "SELECT count(*), sum(Amount) FROM a").rows[1] == [3, 60]


def test_tables_side_by_side_and_stacked():
    beside = [["Team", "Pay", None, "Room", "Rent"], ["A", 1, None, "x", 10]]
    beside += [["B", 2, None, "y", 20], ["Total", 3, None, "z", 30]]
    sums = "SELECT sum(Pay), sum(Rent) FROM a"
    assert asked("a.xlsx", workbook(S=beside), sums).rows[1] == [3, 60]
    below = [["Team", "Pay"], ["A", 1], ["B", 2], [], ["Room", "Rent"], ["x", 10], ["y", 20]]
    sums = "SELECT (SELECT sum(Pay) FROM a_S), (SELECT sum(Rent) FROM a_S_2)"
    assert asked("a.xlsx", workbook(S=below), sums).rows[1] == [3, 30]
