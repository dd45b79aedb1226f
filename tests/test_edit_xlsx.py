import io
import tempfile
from datetime import datetime
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from PIL import Image
from xlsxwriter import Workbook

from mini_agent.editing.sheets.workbook_edit import edit
from mini_agent.errors import UserError
from mini_agent.writers import table, xlsx
from mini_agent.writers.content import CellEdit, Formula, Sheet


def ledger(extra=lambda book, page: None):
    """An Excel table in B3:C5 under a merged title, with empty styled rows beneath it."""
    output = io.BytesIO()
    with Workbook(output, {"in_memory": True}) as book:
        page = book.add_worksheet("台账")
        money = book.add_format({"num_format": "#,##0.00"})
        page.merge_range("A1:C1", "Title", book.add_format())
        page.add_table("B3:C5", {"columns": [{"header": "Item"}, {"header": "Cost"}]})
        page.write_column("B4", ["a", "b"])
        page.write_column("C4", [1, 2], money)
        page.write_blank("B20", None, money)
        page.set_column("B:B", 30)
        page.data_validation("B4:B9", {"validate": "list", "source": ["a", "b"]})
        page.conditional_format("C4:C9", {"type": "2_color_scale"})
        other = book.add_worksheet("Other")
        other.write_formula("A1", "=SUM(台账!C4:C9)", None, 3)
        other.write_rich_string("A2", "plain ", book.add_format({"bold": True}), "bold")
        extra(book, page)
    return output.getvalue()


def opened(data, **options):
    return load_workbook(io.BytesIO(data), **options)


def parts(data):
    archive = ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def changed_parts(old, new):
    old, new = parts(old), parts(new)
    return sorted(name for name in old | new if old.get(name) != new.get(name))


def set_cell(data, cell="C4", value=5.0, sheet="台账"):
    return edit(data, sheet, [CellEdit(cell=cell, value=value)], [])


def test_the_rest_is_kept_without_a_temporary_file(monkeypatch):
    monkeypatch.setattr(tempfile, "_mkstemp_inner", None)  # any temporary file now fails
    result = set_cell(ledger())
    page, other = opened(result.data, rich_text=True)
    assert (page["C4"].value, page["C4"].number_format, result.lost) == (5, "#,##0.00", [])
    assert "A1:C1" in page.merged_cells and page.column_dimensions["B"].width > 30
    assert len(page.data_validations) == len(page.conditional_formatting) == 1
    assert other["A2"].value[1].font.b and other["A1"].value == "=SUM(台账!C4:C9)"


def test_no_formula_keeps_a_stale_value():
    def array(book, page):
        page.write_array_formula("E4:E5", "{=C4:C5*2}", None, 2)

    result = set_cell(ledger(array))
    page, other = opened(result.data, data_only=True)
    assert [other["A1"].value, page["E4"].value, page["E5"].value] == [7, 10, 4]
    with pytest.raises(UserError, match="formula in E4"):
        set_cell(ledger(array), "E5")


def test_appended_rows_join_the_table():
    result = edit(ledger(), "台账", [], [["=c", 3.0], ["2025-07-01", Formula(formula="C6*2")]])
    page = opened(result.data).active
    assert [[cell.value for cell in row] for row in page["B6:C7"]] == [
        ["=c", 3],
        [datetime(2025, 7, 1), "=C6*2"],
    ]
    assert (page["B6"].data_type, page["C7"].number_format) == ("s", "#,##0.00")
    assert page.tables["Table1"].ref == page.tables["Table1"].autoFilter.ref == "B3:C7"
    assert "B6:C7" in result.notes[0]


@pytest.mark.parametrize("note", [None, "Source"])
def test_appended_rows_go_above_the_totals(note):
    report = Sheet(name="S", title="T", rows=[["a", "b"], ["x", 1]], total="All", note=note)
    result = edit(xlsx.write([report]), None, [], [["y", 2.0]])
    page = opened(result.data).active
    assert [page["A4"].value, page["B5"].value, result.lost] == ["y", "=SUM(B3:B4)", []]
    assert not page["B4"].font.b


def picture(book, page):
    data = io.BytesIO()
    Image.new("RGB", (4, 4)).save(data, "png")
    page.insert_image("F1", "logo.png", {"image_data": data})


def chart(book, page):
    drawn = book.add_chart({"type": "column"})
    drawn.add_series({"values": "=台账!$C$4:$C$5"})
    page.insert_chart("F1", drawn)


@pytest.mark.parametrize(
    "extra",
    [
        picture,
        chart,
        lambda _, page: page.write_comment("B4", "hello"),
        lambda _, page: page.insert_textbox("F1", "hello"),
        lambda _, page: page.add_sparkline("F1", {"range": "C4:C5"}),
    ],
)
def test_only_the_sheet_is_rewritten(extra):
    result = set_cell(data := ledger(extra), "D4", "z")
    assert (changed_parts(data, result.data), result.lost) == (["xl/worksheets/sheet1.xml"], [])


def test_a_chart_s_copy_of_its_figures_follows():
    assert b"<c:v>5</c:v>" in parts(set_cell(ledger(chart)).data)["xl/charts/chart1.xml"]


def test_a_table_s_header_is_renamed_unless_it_is_used_by_name():
    table = opened(set_cell(ledger(), "C3", "Price").data).active.tables["Table1"]
    assert table.column_names == ["Item", "Price"]
    used = ledger(lambda _, page: page.write_formula("F1", "=SUM(Table1[Cost])", None, 3))
    with pytest.raises(UserError, match="used by name"):
        set_cell(used, "C3", "Price")


def test_a_formula_that_cannot_be_calculated_loses_its_value_only_if_its_inputs_change():
    data = ledger(lambda _, page: page.write_formula("F1", "=OWN.MACRO(C4)", None, 99))
    assert opened(set_cell(data, "C5").data, data_only=True).active["F1"].value == 99
    result = set_cell(data, "C4")
    assert opened(result.data, data_only=True).active["F1"].value is None
    assert "Could not calculate 台账!F1" in result.notes[-1]


@pytest.mark.parametrize("formula", ["=SUM(C4:C5", "=1+", "=C4 C5 +* 2", '="a', "=Nowhere!A1"])
def test_a_malformed_formula_is_refused(formula):
    with pytest.raises(UserError):
        set_cell(ledger(), "F1", Formula(formula=formula))


def test_a_range_fills_as_in_excel():
    data = set_cell(ledger(), "E4:E5", Formula(formula="=C4/SUM(C$4:C$5)*3")).data
    assert opened(data).active["E5"].value == "=C5/SUM(C$4:C$5)*3"
    assert [cell.value for (cell,) in opened(data, data_only=True).active["E4:E5"]] == [1, 2]


def test_macros_are_kept():
    data = ledger(lambda book, _: book.add_vba_project(io.BytesIO(b"macro"), is_stream=True))
    result = set_cell(data)
    assert ZipFile(io.BytesIO(result.data)).read("xl/vbaProject.bin") == b"macro"
    assert result.lost == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cell": "B1"}, "merged range A1:C1"),
        ({"cell": "B3"}, "header of the Excel table"),
        ({"cell": "B 4 x"}, "not the address.*Parse the file"),
        ({"cell": "Tax"}, "not the address"),  # and not a million cells of the column TAX
        ({"cell": "ZZZ1"}, "past the end"),
        ({"sheet": "x"}, "台账.*Other"),
        ({"sheet": None}, "several sheets"),
        ({"data": b"not a workbook"}, "damaged"),
    ],
)
def test_bad_input_is_explained(change, message):
    with pytest.raises(UserError, match=message):
        set_cell(**{"data": ledger(), **change})


def contents(data):
    return {
        (page.title, cell.coordinate): (cell.value, cell.data_type)
        for page in opened(data)
        for row in page
        for cell in row
        if cell.value is not None
    }


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(
    st.dictionaries(
        st.sampled_from(["A1", "B4", "C5", "H30"]),
        st.text(min_size=1) | st.sampled_from(["=A1", "#N/A", "007"]),
        min_size=1,
    )
)
def test_an_edit_changes_only_the_cells_named(changes):
    data = ledger(lambda book, page: (picture(book, page), page.write_comment("B4", "hello")))
    cells = [CellEdit(cell=cell, value=text) for cell, text in changes.items()]
    changed = {("台账", cell): (table.clean(text), "s") for cell, text in changes.items()}
    after = edit(data, "台账", cells, []).data
    assert contents(after) == {k: v for k, v in (contents(data) | changed).items() if v[0]}
    expected = {"xl/worksheets/sheet1.xml"}
    if "C5" in changes:
        expected.add("xl/worksheets/sheet2.xml")  # its SUM
    assert set(changed_parts(data, after)) - {"xl/sharedStrings.xml"} == expected
