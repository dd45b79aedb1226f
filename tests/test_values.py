"""A value is the same in the report as in its source, and only amounts are added up."""

import io

import docx
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import act, events_of, finish
from test_query import ask

from mini_agent.errors import UserError
from mini_agent.serving import markup
from mini_agent.writers import docx as docx_writer
from mini_agent.writers import literal

TYPED = ["2*3*4", "M8*1.25*30", r"C:\data\_old", r"\\nas\share\_a\.b", "长*宽*高", "__init__.py"]


def paragraphs(data):
    return [paragraph.text for paragraph in docx.Document(io.BytesIO(data)).paragraphs]


@settings(max_examples=30)
@given(st.text("*_`\\|[]()#<>&;~!-1.a中 \n", min_size=1, max_size=12))
def test_any_value_comes_through_word_as_it_is(value):
    kept = literal.protected(value := f"*{value}.")
    data = docx_writer.write(f"{kept}\n\n**{kept}** `{kept}`\n\n| h |\n|---|\n| {kept} |", [])
    assert paragraphs(data)[:2] == [value, f"{value} {value}"]
    assert docx.Document(io.BytesIO(data)).tables[0].cell(1, 0).text == value


@pytest.mark.parametrize("text", TYPED)
def test_what_only_looks_like_markdown_stays_in_a_chat_and_in_word(text):
    [message] = markup.messages(markdown := f"See {text} and **{text}** or *this*")
    assert message.html.strip() == f"See {text} and <b>{text}</b> or <i>this</i>"
    assert paragraphs(docx_writer.write(markdown, [])) == [f"See {text} and {text} or this"]


def test_values_in_a_sentence(build, model, work):
    (work / "t.csv").write_text("Invoice,part,amount\n8100,*M8* {{SELECT 5}},12500.5\n")
    queries = ["part", "Invoice", "max(Invoice)", "'INV-' || Invoice", "text(amount, '#,##0.00')"]
    markdown = " / ".join(f"{{{{SELECT {each} FROM t}}}}" for each in queries) + " {{SELECT 5}}"
    model.will(act("write_docx", path="a.docx", paths=["t.csv"], markdown=markdown), finish())
    events_of(agent := build("v04"))
    expected = "*M8* {{SELECT 5}} / 8100 / 8100 / INV-8100 / 12,500.50 5"
    assert paragraphs(agent.workspace.read("a.docx")) == [expected]


def test_a_formatted_figure_is_still_traced(build, model, work):
    (work / "t.csv").write_text("n,amount\na,12000.25\nb,500.25\n")
    markdown = "We owe {{SELECT text(sum(amount), '$#,##0.00') FROM t}}."
    model.will(act("write_docx", path="a.docx", paths=["t.csv"], markdown=markdown), finish())
    assert "Checked: 1 computed by a query." in events_of(build("v09"))[-1]["answer"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("8100.0, '0'", "8100"),
        ("42, '00000'", "00042"),
        ("2.675, '0.00'", "2.68"),
        ("0.1234, '0.0%'", "12.3%"),
        ("-5, '#,##0;(#,##0)'", "(5)"),
        ("'2026-03-07', 'd mmm yyyy'", "7 Mar 2026"),
        ("'2026-03-07 09:05', 'yyyy年m月d日 hh:mm'", "2026年3月7日 09:05"),
        ("'20377AC', '0'", "20377AC"),
        ("NULL, '0'", None),
    ],
)
def test_text_formats_as_excel_does(arguments, expected):
    assert ask(f"SELECT text({arguments})", "n,v\na,1")[0] == [[expected]]


def test_a_format_that_text_cannot_show_is_named():
    with pytest.raises(UserError, match="cannot be shown here"):
        ask("SELECT text(1, '0.00E+00')", "n,v\na,1")


@pytest.mark.parametrize("header", ["Stock code", "item"])
def test_an_id_with_letters_is_not_emptied(header):
    rows, _ = ask("SELECT * FROM t", f"{header},v\n20375,1\n20376,2\n20377AC,3")
    assert [row[0] for row in rows] == ["20375", "20376", "20377AC"]


HEADER = ["Month", "Invoice", "Sales", "Growth", "Closing balance", "累计"]
ROWS = [HEADER, ["Jan", 8100, 10, 0.1, 110, 10], ["Feb", 8107, 20, 0.2, 130, 30]]


@pytest.mark.parametrize(
    ("chosen", "used"),
    [({"total": "Total", "chart": "line"}, "Sales"), ({"sum": ["累计"], "plot": ["累计"]}, "累计")],
)
def test_only_amounts_or_the_named_columns_are_summed_and_plotted(chosen, used, build, use):
    agent, sheets = build("v04"), [{"name": "S", "rows": ROWS} | chosen]
    said = use(agent, "write_xlsx", path="a.xlsx", sheets=sheets)["text"]
    assert f"Summed: {used}. Left out: Invoice, " in said and f"Plotted: {used}. " in said
    page = openpyxl.load_workbook(io.BytesIO(agent.workspace.read("a.xlsx"))).active
    assert [name for name, cell in zip(HEADER, page[4], strict=True) if cell.value] == [
        "Month",
        used,
    ]
    [series] = page._charts[0].series
    assert f"${'ABCDEF'[HEADER.index(used)]}$2" in series.val.numRef.f


def test_a_column_that_is_not_there_is_refused(build, use):
    sheets = [{"name": "S", "rows": ROWS, "sum": ["Sale"]}]
    assert "not ['Sale']" in use(build("v04"), "write_xlsx", path="a.xlsx", sheets=sheets)["text"]
