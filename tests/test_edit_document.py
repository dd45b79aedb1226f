"""Edits to Word files, decks and PDF forms, read back with other libraries than the editor."""

import io
import random
import zipfile

import docx
import openpyxl
import pptx
import pypdf
import pypdfium2
import pytest
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pydantic import TypeAdapter
from reportlab.pdfgen.canvas import Canvas

from mini_agent.editing.text import editor
from mini_agent.editing.text.content import Edit
from mini_agent.errors import UserError

SALES = [["Region", "Revenue"], ["East", "$1,200"], ["West", "$800"], ["Total", "$2,000"]]
NEW_SALES = [["region", "revenue"], ["East", 1500.0], ["West", 900.0], ["North", 10000.0]]


def saved(file):
    file.save(data := io.BytesIO())
    return data.getvalue()


def word(*paragraphs):
    """A paragraph is a list of runs, and one that starts with * is bold."""
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft of May"
    for runs in paragraphs:
        paragraph = document.add_paragraph()
        for run in runs:
            paragraph.add_run(run.lstrip("*")).bold = run.startswith("*") or None
    table = document.add_table(4, 2)
    for row, texts in zip(table.rows, SALES, strict=True):
        row.cells[0].text, row.cells[1].text = texts
    return saved(document)


def deck():
    file = pptx.Presentation()
    first, second = (file.slides.add_slide(file.slide_layouts[n]) for n in (1, 5))
    first.shapes.title.text, first.placeholders[1].text = "October", "Sales rose"
    first.notes_slide.notes_text_frame.text = "Thank the team"
    second.shapes.title.text = "October by region"
    (data := CategoryChartData()).categories = ["East", "West"]
    data.add_series("Revenue", [1200, 800])
    second.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 5_000_000, 4_000_000, data)
    return saved(file)


def form():
    canvas = Canvas(data := io.BytesIO())
    canvas.drawString(40, 705, "Full name")
    canvas.acroForm.textfield(name="f1", x=120, y=700, height=20, maxlen=10)
    canvas.acroForm.checkbox(name="agreed", x=120, y=650)
    canvas.acroForm.choice("Chile", options=["Chile", "Peru"], name="country", x=120, y=600)
    canvas.showPage()
    canvas.save()
    return data.getvalue()


def result(data, *edits, track=None):
    """An edit's `rows` stand for the result of its query."""
    made = []
    for each in map(dict, edits):
        rows = each.pop("rows", None)
        made.append(TypeAdapter(Edit).validate_python({"sql": rows and "SELECT"} | each))
        if rows:
            made[-1]._rows = rows
    return editor.edit("file", data, made, track)


def edited(data, *edits, track=None):
    return result(data, *edits, track=track)[0]


def opened(data):
    return docx.Document(io.BytesIO(data))


def parts(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def changed(before, after):
    old, new = parts(before), parts(after)
    previews = {"docProps/thumbnail.jpeg", "docProps/app.xml", "_rels/.rels"}
    return {name for name in old | new if old.get(name) != new.get(name)} - previews


def letters(data, without="del"):
    """Each character and whether it is bold, with revisions accepted, or else rejected."""
    root = etree.fromstring(parts(data)["word/document.xml"])
    return [
        (character, text.getparent().find("{*}rPr/{*}b") is not None)
        for text in root.iter("{*}t", "{*}delText")
        if next(text.iterancestors(f"{{*}}{without}"), None) is None
        for character in text.text or ""
    ]


def cells(data):
    return [[cell.text for cell in row.cells] for row in opened(data).tables[0].rows]


@pytest.mark.parametrize("seed", range(60))
def test_wherever_runs_are_cut_only_the_quoted_words_change(seed):
    rng, is_tracked = random.Random(seed), seed % 2 == 1
    words = rng.sample([f"k{n}{ending}" for n in range(10, 99) for ending in ("x", "é")], 12)
    text = " ".join(words)
    cuts = [0, *sorted(rng.sample(range(1, len(text)), 8)), len(text)]
    before = word([rng.choice(["", "*"]) + text[a:b] for a, b in zip(cuts, cuts[1:], strict=False)])
    first = rng.randrange(10)
    old, new = " ".join(words[first : first + rng.randint(1, 3)]), rng.choice(["", "<&>", "合同 B"])
    after = edited(before, {"old": old, "new": new}, track=is_tracked)
    start, was, now = text.index(old), letters(before), letters(after)
    assert now[:start] == was[:start] and now[start + len(new) :] == was[start + len(old) :]
    assert "".join(character for character, _ in now[start : start + len(new)]) == new
    assert changed(before, after) == {"word/document.xml"}
    assert not is_tracked or letters(after, without="ins") == was


@pytest.mark.parametrize(
    ("runs", "old", "new", "expected"),
    [
        (["Pay in ", "*30 days", "."], "in 30 days.", "in 45 days.", "Pay in |45 days|."),
        (["*30", "60 days"], "3060", "3090", "30|90 days"),
        (["It’s\xa0due"], "It's due", "It's late", "It’s\xa0late"),
    ],
)
def test_what_is_quoted_only_to_find_the_place_stays_as_it_was(runs, old, new, expected):
    paragraph = opened(edited(word(runs), {"old": old, "new": new})).paragraphs[0]
    assert "|".join(run.text for run in paragraph.runs) == expected


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"old": "30 days", "new": "x"}, 'matches 2 times: the body: "Pay in 30 days"'),
        ({"old": "Pay in 31 days", "new": "x"}, 'Nearest: the body: "Pay in 30 days"'),
        ({"old": "East", "do": "add row", "new": "a|b|c"}, "have 2 cells"),
        ({"old": "Pay", "do": "remove row"}, "not in a table"),
        ({"old": "Pay", "do": "remove slide"}, "no slides"),
        ({"old": "Region", "do": "refresh", "rows": [["a"]]}, "at least one row"),
        ({"old": "Draft", "comment": "Why?"}, "no comment in the header"),
    ],
)
def test_a_bad_edit_says_the_way_forward(edit, message):
    with pytest.raises(UserError, match="Nothing was changed. Edit 2") as error:
        edited(word(["Pay in 30 days"], ["Ship in 30 days"]), {"old": "May", "new": "June"}, edit)
    assert message in str(error.value)


def test_no_new_text_deletes():
    """On Anthropic's API, an empty string and null are one."""
    assert opened(edited(word(["Do not pay"]), {"old": "not "})).paragraphs[0].text == "Do pay"


def test_a_header_is_edited_alone():
    after = edited(before := word(["A"]), {"old": "May", "new": "June"})
    assert opened(after).sections[0].header.paragraphs[0].text == "Draft of June"
    assert changed(before, after) == {"word/header1.xml"}


def test_paragraphs_and_rows_come_and_go():
    after = edited(
        word(["*One"], ["Two"]),
        {"old": "One", "do": "add paragraph", "new": "More"},
        {"old": "Two", "do": "remove paragraph"},
        {"old": "| West | $800 |", "do": "add row", "new": "North|$5"},
        {"old": "East", "do": "remove row"},
    )
    runs = [(run.text, run.bold) for each in opened(after).paragraphs for run in each.runs]
    assert runs == [("One", True), ("More", True)]
    assert [row[0] for row in cells(after)] == ["Region", "West", "North", "Total"]


@pytest.mark.parametrize("track", [False, True])
def test_a_refreshed_table_keeps_its_formats_and_renews_its_total(track):
    before = word(["A"])
    after = edited(before, {"old": "Revenue", "do": "refresh", "rows": NEW_SALES}, track=track)
    said = "".join(character for character, _ in letters(after))
    assert said == "ARegionRevenueEast$1,500West$900North$10,000Total$12,400"
    assert not track or letters(after, without="ins") == letters(before)


def test_a_comment_leaves_the_words_alone():
    after = edited(before := word(["Pay in 30 days"]), {"old": "30", "comment": "Too <short>"})
    assert [each.text for each in opened(after).comments] == ["Too <short>"]
    assert letters(after) == letters(before)


def test_a_merge_fills_split_placeholders_and_keeps_values_as_text():
    template = word(["Dear {", "*{na", "me}}: {{owed}}"])
    letter, _ = editor.fill("a.docx", template, {"name": "{{owed}} & <Co>", "owed": "5"})
    assert opened(letter).paragraphs[0].text == "Dear {{owed}} & <Co>: 5"
    with pytest.raises(UserError, match="asks for {{owed}}"):
        editor.fill("a.docx", template, {"name": "A"})


def test_a_deck_s_text_notes_and_slides():
    after = edited(
        deck(),
        {"old": "October", "new": "November", "do": "replace all"},
        {"old": "team", "new": "client"},
        {"old": "Sales rose", "do": "add slide", "new": "Next\nHire"},
        {"old": "by region", "do": "remove slide"},
    )
    slides = list(pptx.Presentation(io.BytesIO(after)).slides)
    texts = [[shape.text for shape in slide.shapes] for slide in slides]
    assert texts == [["November", "Sales rose"], ["Next", "Hire"]]
    assert slides[0].notes_slide.notes_text_frame.text == "Thank the client"
    assert not [name for name in parts(after) if "chart" in name]


def test_a_chart_and_the_workbook_behind_it_are_refreshed():
    after = edited(before := deck(), {"old": "by region", "do": "refresh", "rows": NEW_SALES})
    chart = pptx.Presentation(io.BytesIO(after)).slides[1].shapes[1].chart
    assert list(chart.plots[0].categories) == ["East", "West", "North"]
    assert chart.series[0].values == (1500, 900, 10000)
    book = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob))
    assert list(book.active.values)[1:] == [tuple(row) for row in NEW_SALES[1:]]
    assert {name.split("/")[1] for name in changed(before, after)} == {"charts", "embeddings"}


def test_a_form_is_filled_by_name_or_by_label():
    values = {"Full name": "Zoë", "agreed": "yes", "country": "peru"}
    after = edited(form(), *({"old": old, "new": new} for old, new in values.items()))
    stored = {
        name: each.value for name, each in pypdf.PdfReader(io.BytesIO(after)).get_fields().items()
    }
    assert stored == {"f1": "Zoë", "agreed": "/Yes", "country": "Peru"}
    (shown := pypdfium2.PdfDocument(after)).init_forms()
    shown[0].flatten()
    assert "Zoë" in shown[0].get_textpage().get_text_range()


def test_a_password_field_shows_only_stars():
    canvas = Canvas(data := io.BytesIO())
    canvas.acroForm.textfield(name="pin", fieldFlags="password")
    canvas.showPage()
    canvas.save()
    after = edited(data.getvalue(), {"old": "pin", "new": "4821"})
    assert pypdf.PdfReader(io.BytesIO(after)).get_fields()["pin"].value == "4821"
    (shown := pypdfium2.PdfDocument(after)).init_forms()
    shown[0].flatten()
    assert shown[0].get_textpage().get_text_range().strip() == "****"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("phone", "1", 'The fields are: f1 ("Full name")'),
        ("f1", "x" * 11, "takes 10 characters"),
        ("country", "Mars", "one of Chile, Peru"),
    ],
)
def test_a_form_refuses_what_it_cannot_hold(old, new, message):
    with pytest.raises(UserError) as error:
        edited(form(), {"old": old, "new": new})
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"words", "Use edit_file"), (word(["A"])[:900], "damaged")],
    ids=["text", "cut"],
)
def test_other_files_are_refused_with_the_cause(data, message):
    with pytest.raises(UserError, match=message):
        edited(data, {"old": "A", "new": "B"})
