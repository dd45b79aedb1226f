"""The PDF reader and the layout code, on PDFs that the tests draw."""

import io
import random

import pytest
from PIL import Image
from reportlab.graphics import renderPDF
from reportlab.graphics.charts import barcharts
from reportlab.graphics.charts.linecharts import HorizontalLineChart
from reportlab.graphics.shapes import Drawing
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

from mini_agent.errors import UserError
from mini_agent.readers import grids, ocr, pdf
from mini_agent.readers.boxes import Box
from mini_agent.readers.document import markdown_table
from mini_agent.readers.layout import to_markdown

ROWS = [["Item", "Units", "Total"], ["Green tea", "", "1,204.50"], ["Coffee", "12", "-86.00"]]
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]


def make_pdf(*pages, **options):
    """Each page is a function that draws it."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(600, 600), **options)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def text_of(draw):
    return pdf.read(make_pdf(draw)).pages[0].text


def table(rows, style=()):
    def draw(canvas):
        flowable = Table(rows, style=list(style))
        flowable.wrapOn(canvas, 500, 500)
        flowable.drawOn(canvas, 50, 300)

    return draw


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (60, 60), 200)), 0, 0, 600, 600)
    canvas.drawString(50, 20, "Received 4471")


@pytest.mark.parametrize("style", [GRID, []], ids=["ruled", "unruled"])
@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_table_keeps_its_cells_whichever_way_it_lies(style, angle):
    def draw(canvas):
        canvas.translate(300, 300)
        canvas.rotate(angle)
        canvas.translate(-300, -300)
        table(ROWS, style)(canvas)

    assert text_of(draw) == markdown_table(ROWS)


@pytest.mark.parametrize("style", [GRID, []], ids=["ruled", "unruled"])
def test_a_wrapped_cell_is_one_cell(style):
    rows = [*ROWS, ["Delivery to the\nsecond floor", "1", "9.00"], ["Milk", "2", "3.10"]]
    assert "| Delivery to the second floor | 1 | 9.00 |" in text_of(table(rows, style))


@pytest.mark.parametrize("rows", [ROWS, [["Ann", "Oslo"], ["Bob", "Rome"], ["Cy", "Bern"]]])
def test_rows_stay_apart_when_only_columns_are_ruled(rows):
    style = [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEAFTER", (0, 0), (-1, -1), 1, "black")]
    assert text_of(table(rows, style)) == markdown_table(rows)


def test_chinese_wraps_without_a_space():
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    rows = [["项目", "金额"], ["归属于股东\n的净利润", "-4,648.52"]]
    style = [*GRID, ("FONT", (0, 0), (-1, -1), "STSong-Light")]
    assert "| 归属于股东的净利润 | -4,648.52 |" in text_of(table(rows, style))


def test_columns_are_read_one_after_the_other():
    lines = [f"this is sentence {n} of the running text here" for n in range(12)]

    def draw(canvas):
        for row in range(6):  # drawn across the page, the order that misleads
            canvas.drawString(40, 500 - 14 * row, lines[row])
            canvas.drawString(300, 500 - 14 * row, lines[row + 6])

    assert text_of(draw).split() == " ".join(lines).split()


def test_justified_text_is_not_a_table():
    lines = ["was never fully explained", "although these sites were", "both large and costly"]

    def draw(canvas):
        for row, line in enumerate(lines):
            canvas.drawString(40, 500 - 14 * row, line, wordSpace=12)

    assert text_of(draw).split() == " ".join(lines).split()


def test_a_heading_stays_over_its_right_aligned_figures():
    def draw(canvas):
        for row, (name, _, total) in enumerate(ROWS):
            canvas.drawString(40, 500 - 18 * row, name)
            canvas.drawRightString(300 if row else 200, 500 - 18 * row, total)

    assert text_of(draw) == markdown_table([row[::2] for row in ROWS])


def test_a_footnote_mark_does_not_join_a_number():
    def draw(canvas):
        canvas.drawString(50, 500, "120")
        canvas.setFontSize(7)
        canvas.drawString(70, 504, "3")

    assert text_of(draw) == "120³"


def test_form_fields_and_comments_are_read():
    def draw(canvas):
        canvas.acroForm.textfield(name="payee", value="Ada Lovelace", x=50, y=400)
        canvas.textAnnotation("Check the date", Rect=(50, 50, 70, 70))

    assert text_of(draw).endswith("Form field payee: Ada Lovelace\n\nComment: Check the date")


def test_locked_and_damaged_files_get_their_own_messages():
    with pytest.raises(UserError, match="password"):
        pdf.read(make_pdf(table(ROWS), encrypt="secret"))
    with pytest.raises(UserError, match="damaged"):
        pdf.read(make_pdf(table(ROWS))[:200])


def test_a_picture_beside_text_is_noted():
    def draw(canvas):
        table(ROWS)(canvas)
        canvas.drawImage(ImageReader(Image.new("L", (9, 9))), 50, 50, 200, 200)

    assert pdf.read(make_pdf(table(ROWS), draw)).notes == ["Page 2: pictures were not read."]


def test_without_ocr_a_stamped_scan_says_how_to_read_it(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    document = pdf.read(make_pdf(scan, scan, table(ROWS), scan))
    assert document.notes == [f"Pages 1-2, 4: {pdf.NEEDS_OCR}"]
    assert 'pip install ".[ocr]"' in document.pages[0].text
    assert "Received 4471" in document.pages[0].text


def test_ocr_takes_ten_pages_a_call_or_the_wanted_ones(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    monkeypatch.setattr(ocr, "read", lambda image, guides: "Seen")
    monkeypatch.setattr(ocr, "MAX_SIDE", 50)
    data = make_pdf(*[scan] * 12)
    assert pdf.read(data).notes == [f"Pages 1-10: {ocr.NOTE}", f"Pages 11-12: {pdf.NOT_YET}"]
    document = pdf.read(data, wanted=[12])
    assert document.pages[11].text == "Seen\n\nReceived 4471"
    assert "not read yet" in document.pages[0].text


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("slack", [0, 0.5, 1], ids=["left", "centred", "right"])
def test_generated_tables_come_back_cell_for_cell(ruled, slack):
    """Figures stand to the right, wherever their headings do. Excel puts those to the left."""
    for seed in range(200):
        chance = random.Random(seed)
        width, em = chance.randint(2, 7), chance.uniform(6, 14)
        rows = [[f"Head{n}" for n in range(width)]]
        for _ in range(chance.randint(1, 12)):
            sizes = (10 ** chance.randint(0, 6) for _ in range(width - 1))
            figures = [f"{chance.uniform(-size, size):,.2f}" for size in sizes]
            may_lack = slack == 1 or rows[1:]  # else an empty column's heading could be the next's
            if width > 2 and may_lack and chance.random() < 0.5:
                figures[chance.randrange(width - 1)] = ""
            rows.append([chance.choice(["Rent", "Tax", "Zürich", "收入"]), *figures])
        across, down = 7 * em, chance.uniform(1.2, 2.5) * em
        words = []
        for y, row in enumerate(rows):
            for x, text in enumerate(row):
                length, top = len(text) * em / 2, y * down + chance.uniform(0, em / 10)
                left = x * across + 2 + (across - length - 4) * (0 if not x else 1 if y else slack)
                words += [Box(left, top, left + length, top + em, text)] * bool(text)
        rules = [Box(x * across, 0, x * across, len(rows) * down) for x in range(width + 1)]
        rules += [Box(0, y * down, width * across, y * down) for y in range(len(rows) + 1)]
        chance.shuffle(words)
        assert to_markdown(words, rules * ruled) == markdown_table(rows), f"seed {seed}"


def test_no_layout_loses_or_repeats_a_word(monkeypatch):
    monkeypatch.setattr(grids, "carried_down", lambda text: "^")  # a tall cell repeats on purpose
    for seed in range(200):
        chance = random.Random(seed)
        words, rules = [], []
        for number in range(chance.randint(0, 80)):
            x, y = chance.randrange(0, 500, 50), chance.randrange(0, 300, 6)
            text = chance.choice(["{}", "word{}", "Word{}"]).format(number)
            words.append(Box(x, y, x + chance.choice([0, 20, 45, 140]), y + 10, text))
            rules += [chance.choice([Box(x, y, x + 200, y), Box(x, y, x, y + 200)])] * (seed % 2)
        found = [token for token in to_markdown(words, rules).split() if token.isalnum()]
        assert sorted(found) == sorted(word.text for word in words), f"seed {seed}"


STORY = "the council met on Tuesday, and agreed that repairs must begin before winter. Some asked "


@pytest.mark.parametrize(("count", "padding"), [(2, 10), (3, 3), (5, 8)])
@pytest.mark.parametrize("design", ["walls", "masthead", "two stories"])
def test_columns_in_a_frame_are_read_in_order(count, padding, design):
    width, expected = 520 / count, []

    def draw(canvas):
        canvas.setFontSize(10)
        canvas.grid([40 + width * n for n in range(count + 1)], [20, 570])
        if design == "masthead":
            canvas.line(40, 540, 560, 540)
            canvas.drawString(50, 550, "News")
            canvas.drawString(500, 550, "May")
            expected.extend(["News", "May"])
        tops = [520]
        if design == "two stories":
            canvas.line(40, 280, 560, 280)
            tops.append(260)
        for top in tops:
            for n in range(count):
                text = f"Story{top + n} " + STORY * 3
                expected.extend(text.split())
                for row, line in enumerate(simpleSplit(text, "Helvetica", 10, width - 2 * padding)):
                    canvas.drawString(40 + padding + width * n, top - 12 * row, line)

    assert text_of(draw).split() == expected


def test_a_table_of_long_cells_is_still_a_table():
    cell = "\n".join(simpleSplit(STORY * 3, "Helvetica", 10, 200))
    assert text_of(table([["Risk", "Plan"], [cell, cell], [cell, cell]], GRID)).count("| the") == 4


@pytest.mark.parametrize("place", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("height", [2, 3, 4])
def test_a_tall_cell_labels_each_of_its_rows_and_its_figure_counts_once(place, height):
    rows = [["North\ncoast", f"Site {n}", "500", str(n)] for n in range(height)]
    spans = [("SPAN", (x, 1), (x, height)) for x in (0, 2)]
    style = [*GRID, *spans, ("VALIGN", (0, 0), (-1, -1), place)]
    head = ["Region", "Site", "Budget", "Cost"]
    expected = [["North coast", f"Site {n}", "(merged with above)", str(n)] for n in range(height)]
    expected[0][2] = "500"
    assert text_of(table([head, *rows], style)) == markdown_table([head, *expected])


def test_entries_with_no_line_between_them_stay_in_their_rows():
    rows = [["Item", "Units", "Total"], ["Tea", "1", "2.00"], ["Milk", "3", "4.00"]]
    style = [("LINEBEFORE", (0, 0), (-1, -1), 1, "black"), ("BOX", (0, 0), (-1, -1), 1, "black")]
    style.append(("LINEBELOW", (1, 0), (-1, -1), 1, "black"))
    assert text_of(table(rows, style)) == markdown_table(rows)


@pytest.mark.parametrize(
    ("left_to_right", "read"),
    [
        ("45|מחיר", "מחיר 45"),
        ("עובדים|15|2024|שנת", "שנת 2024 15 עובדים"),
        ("500|المبلغ|2024|-|2023|الفترة", "الفترة 2023 - 2024 المبلغ 500"),
        (".300|חוב|,1,250.50|יתרה", "יתרה 1,250.50, חוב 300."),
        ("200|من|%15|نسبة", "نسبة 15% من 200"),
        ("-40|יתרה", "יתרה -40"),
        ("40-|יתרה", "יתרה -40"),
        ("120|הוא|Office|365|Pro|של|המחיר", "המחיר של Office 365 Pro הוא 120"),
        ("Paid|to|עולם|שלום|on|3|May", "Paid to שלום עולם on 3 May"),
    ],
)
def test_a_number_keeps_its_place_in_right_to_left_text(left_to_right, read):
    words = [Box(24 * n, 0, 24 * n + 21, 10, t) for n, t in enumerate(left_to_right.split("|"))]
    assert to_markdown(words, []) == read


@pytest.mark.parametrize("kind", ["VerticalBarChart", "HorizontalBarChart", "HorizontalLineChart"])
def test_a_charts_labels_join_no_table(kind):
    chart = getattr(barcharts, kind, HorizontalLineChart)()
    chart.x, chart.y, chart.width, chart.height = 60, 30, 300, 160
    chart.data, chart.categoryAxis.categoryNames = [(120, 340, 215, 480)], list("NSEW")
    setattr(chart, "lineLabelFormat" if "Line" in kind else "barLabelFormat", "%d")
    chart.valueAxis.valueMin, chart.valueAxis.visibleGrid = 0, True

    def draw(canvas):
        table = Table(ROWS)
        table.wrapOn(canvas, 400, 400)
        table.drawOn(canvas, 80, 412)
        renderPDF.draw(Drawing(400, 200, chart), canvas, 40, 200)

    text = pdf.read(make_pdf(draw)).pages[0].text
    assert "\n".join(line for line in text.split("\n") if "|" in line) == markdown_table(ROWS)
    assert "215" in text
