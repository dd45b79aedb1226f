import io
import tempfile
from datetime import datetime
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from python_calamine import CalamineWorkbook

from mini_agent.errors import UserError
from mini_agent.writers import table, xlsx
from mini_agent.writers.content import Formula, Sheet, Table

SALES = [["产品线", "1月", "2月"], ["硬件", 1200.5, 0.1], ["软件", None, 0.2]]


def written(values=False, **sheet):
    data = xlsx.write([Sheet(**{"name": "销售", **sheet})])
    return load_workbook(io.BytesIO(data), data_only=values).active


def test_report_has_title_totals_and_note(monkeypatch):
    monkeypatch.setattr(tempfile, "_mkstemp_inner", None)  # any temporary file now fails
    sheet = {"rows": SALES, "title": "上半年", "total": "合计", "note": "单位：元"}
    page = written(**sheet)
    assert [cell.value for cell in page["A"]] == (
        ["上半年", "产品线", "硬件", "软件", "合计", None, "单位：元"]
    )
    assert (page["B5"].value, page["B4"].value, page.freeze_panes) == ("=SUM(B3:B4)", None, "A3")
    assert [cell.value for cell in written(values=True, **sheet)[5]] == ["合计", 1200.5, 0.3]


def test_only_amounts_are_summed():
    header = ["Name", "Year", "订单号", "Share", "单价", "Day", "上半年", "Half-year"]
    row = ["a", 2024, 10001, 0.5, 3, "2025-01-31", 2010, 2020]
    formats = ["", "", "", "0%", "", "", "", ""]
    page = written(values=True, rows=[header, row, row], formats=formats, total="Total")
    assert [cell.value for cell in page[4]] == ["Total", *[None] * 5, 4020, 4040]
    assert [page[cell].number_format for cell in ("B2", "C2", "G2")] == ["0", "0", "#,##0"]
    assert page["F2"].value == datetime(2025, 1, 31)


@pytest.mark.parametrize("formula", ["B2*2", "=SUM(UNIQUE(B2:B2))"])
def test_a_formula_and_its_total_store_no_false_value(formula):
    sheet = {"rows": [["a", "b"], ["x", 1], ["y", Formula(formula=formula)]], "total": "Total"}
    assert written(**sheet)["B3"].data_type == "f"
    assert [cell.value for cell in written(values=True, **sheet)["B"]] == ["b", 1, None, None]


def test_chart_leaves_out_the_total_and_percentages():
    sheet = Sheet(name="S", rows=SALES, formats=["", "", "0%"], total="合计", chart="column")
    chart = ZipFile(io.BytesIO(xlsx.write([sheet]))).read("xl/charts/chart1.xml").decode()
    assert "S!$B$2:$B$3" in chart and "$C$" not in chart


@pytest.mark.parametrize(
    ("number", "format", "shown"),
    [
        (2.675, "0.00", "2.68"),
        (2.5, "0", "3"),
        (-1234.5, "¥#,##0.00", "-¥1,234.50"),
        (-1234.5, "#,##0_);[Red](#,##0)", "(1,235)"),
        (0, '0;-0;"-"', "-"),
        (-0.001, "0.0", "0.0"),
        (0.1235, "+0.0%;-0.0%", "+12.4%"),
        (12, '0.##"% days"', "12% days"),
        (1250000, '[$€-407]0.0,,"M"', "€1.3M"),
        (7, "000", "007"),
    ],
)
def test_numbers_are_shown_as_excel_shows_them(number, format, shown):
    assert table.show(float(number), format) == shown


@pytest.mark.parametrize(
    ("number", "shown"),
    [(1e6, "1,000,000"), (0.1 + 0.2, "0.3"), (1000 / 3, "333.33"), (0.000012, "0.000012")],
)
def test_automatic_formats(number, shown):
    assert table.text_rows(table.columns_of(Table(rows=[["n"], [number]])), None)[1] == [shown]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ({"rows": None}, "no rows"),
        ({"rows": [["a", "b"], [1]]}, "Row 2 has 1 cells"),
        ({"formats": [""]}, "1 formats for 3"),
        ({"name": "a/b"}, "refuses this name"),
        ({"name": ""}, "refuses this name"),
        ({"name": "📈" + "x" * 30}, "refuses this name"),  # Excel counts it as two
        ({"rows": [["a"], ["x" * 40000]]}, "characters of a cell"),
        ({"rows": [["id"], [1e17]]}, "as text"),
        ({"rows": [["a"], [Formula(formula="SUM(A1")]]}, "incomplete"),
        ({"rows": [*SALES, ["合计", 1, 1]], "total": "Total"}, "twice"),
        ({"rows": [*SALES, ["服务", "1,200", 1]], "total": "合计"}, "not be counted"),
        ({"chart": "pie"}, "one column"),
    ],
)
def test_bad_input_is_explained(sheet, message):
    with pytest.raises(UserError, match=message):
        written(**{"rows": SALES, **sheet})


def test_sheet_names_differ():
    with pytest.raises(UserError, match="Another sheet"):
        xlsx.write([Sheet(name="a", rows=SALES), Sheet(name="A", rows=SALES)])


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.lists(st.text(min_size=1)))
def test_any_text_stays_text(texts):
    texts = ["=1+1", "+1", "-1", "@a", "007", "http://a.example", "{=A1}", "<r>a</r>", *texts]
    data = xlsx.write([Sheet(name="S", rows=[["text"], *([text] for text in texts)])])
    rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(data))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[0] for row in rows[1:]] == [table.clean(text) for text in texts]
