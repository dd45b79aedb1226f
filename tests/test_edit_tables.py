"""A table stays right through an edit, and what the edit removes is gone from the file."""

import io

import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS
from PIL import Image
from pydantic import TypeAdapter, ValidationError
from test_edit_xlsx import opened, parts
from xlsxwriter import Workbook

from mini_agent.editing.sheets.book import Book
from mini_agent.editing.sheets.content import KINDS, Step, step_from
from mini_agent.editing.sheets.workbook_edit import edit
from mini_agent.errors import UserError
from mini_agent.writers import docx, number_formats, pptx, xlsx
from mini_agent.writers.content import CellEdit, Sheet, Slide, Table

HEAD, DATA = ["name", "amount"], [["c", 30], ["a", 10], ["d", 40], ["b", 20]]
TOTALLED = [HEAD, *DATA, ["Total", "=SUM(B2:B5)"]]
SUMS = [f"=SUM(B$2:B{n})" for n in range(2, 6)]
BALANCES = ["=B2", "=C2+B3", "=C3+B4", "=C4+B5"]


def made(rows, extra=lambda book, page: None):
    with Workbook(output := io.BytesIO(), {"in_memory": True}) as book:
        page = book.add_worksheet("S")
        for number, row in enumerate(rows):
            page.write_row(number, 0, row)
        extra(book, page)
    return output.getvalue()


def running(formulas):
    return [[*HEAD, "so far"], *([*row, each] for row, each in zip(DATA, formulas, strict=True))]


def after(data, *steps, append=(), **cells):
    changes = [CellEdit(cell=cell, value=value) for cell, value in cells.items()]
    return edit(data, "S", changes, list(append), list(map(step_from, steps))).data


def values(data):
    return [list(row) for row in opened(data, data_only=True)["S"].values]


def holding(data, text):
    return [name for name, content in parts(data).items() if text.encode() in content]


def add(do, row):
    return {"do": do, "range": f"{row}:{row}", "rows": [["e", 50]]}


def sort(range, by="A"):
    return {"do": "sort", "range": range, "by": by}


def test_when_picks_rows_and_spares_the_header_and_the_total():
    data = after(made(TOTALLED), {"do": "delete", "range": "1:6", "when": "B1>25"})
    assert values(data) == [HEAD, ["a", 10], ["b", 20], ["Total", 30]]
    data = after(made(TOTALLED), {"do": "set", "range": "A2:A6", "rows": [["x"]], "when": "B2>25"})
    assert [row[0] for row in values(data)] == ["name", "x", "a", "x", "b", "Total"]
    assert values(after(data, {"do": "delete", "range": "2:5", "when": "B2>99"})) == values(data)


@pytest.mark.parametrize("when", ["B3>25", "amount>25", "$B$2>25", "1/(B2-10)>0"])
def test_a_when_that_cannot_be_told_for_each_row_is_refused(when):
    with pytest.raises(UserError, match="`when`"):
        after(made(TOTALLED), {"do": "delete", "range": "2:5", "when": when})


@pytest.mark.parametrize("range", ["A:B", "A1:B6", "2:6", "A2:B5"])
def test_sorting_leaves_the_header_and_the_total(range):
    assert values(after(made(TOTALLED), sort(range, "B"))) == [HEAD, *sorted(DATA), ["Total", 100]]


def test_sorting_whole_columns_leaves_a_title_and_a_note():
    rows = values(after(made([["Costs"], [], HEAD, *DATA, [], ["A note"]]), sort("A:B")))
    assert [row[0] for row in rows] == ["Costs", None, "name", *"abcd", None, "A note"]


@pytest.mark.parametrize("formulas", [SUMS, BALANCES])
@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (sort("A2:C5"), [10, 30, 60, 100]),
        ({"do": "delete", "range": "3:3"}, [30, 70, 90]),
        ({"do": "delete", "range": "2:5", "when": "B2<25"}, [30, 70]),
        (add("extend", 3), [30, 80, 90, 130, 150]),
        (add("insert", 4), [30, 40, 90, 130, 150]),
        (add("extend", 6), [30, 40, 80, 100, 150]),
    ],
)
def test_a_running_figure_goes_on_running(formulas, step, expected):
    assert [row[2] for row in values(after(made(running(formulas)), step))[1:]] == expected


def test_a_hidden_row_is_still_hidden_when_sorted():
    data = made(TOTALLED, lambda _, page: page.set_row(1, None, None, {"hidden": True}))
    page = opened(after(data, sort("A:B")))["S"]
    assert [row[0].value for row in page if page.row_dimensions[row[0].row].hidden] == ["c"]


GROUPED = [HEAD, *DATA[:2], ["Subtotal", "=SUM(B2:B3)"], *DATA[2:], ["Subtotal", "=SUM(B5:B6)"]]


@pytest.mark.parametrize(
    ("rows", "step", "message"),
    [
        ([HEAD, [*DATA[0], None, "call back"], *DATA[1:]], sort("A2:B5"), "beside it"),
        ([["name", "town"], ["b", "x"], ["a", "y"]], sort("A:B"), "may be a header"),
        (GROUPED, sort("A:B"), "Row 4"),
        (running([30, *BALANCES[1:]]), sort("A2:C5"), "C3 is a running"),
        (running(BALANCES), add("insert", 2), "running figure in C2"),
        (TOTALLED, {"do": "set", "range": "A2", "rows": [["x", 1]] * 6}, "Total in A6"),
        (TOTALLED, {"do": "set", "range": "B2:B6", "rows": [[1]]}, "Total in B6"),
        ([HEAD, *DATA, [], ["x"]], {"do": "set", "range": "A2", "rows": [[1]] * 6}, "over A7"),
    ],
)
def test_what_cannot_be_kept_right_is_refused(rows, step, message):
    with pytest.raises(UserError, match=message):
        after(made(rows), step)


@pytest.mark.parametrize("gap", [[], [[]]])
@pytest.mark.parametrize("total", ["=SUM(B2:B5)", "=B2+B3+B4+B5", 100])
def test_added_rows_are_counted(gap, total):
    data = made([HEAD, *DATA, *gap, ["Total", total]])
    steps = [add("insert", 2), add("insert", 6 + len(gap)), add("extend", 7 + len(gap))]
    for result in [after(data, append=[["e", 50]]), *(after(data, step) for step in steps)]:
        assert values(result)[-1] == ["Total", 150]


def test_a_formula_may_be_filled_again_through_the_row_of_totals():
    steps = [{"do": "set", "range": "C2:C6", "rows": [[{"formula": f"B2*{n}"}]]} for n in (2, 3)]
    assert values(after(made(TOTALLED), *steps))[-1] == ["Total", 100, 300]


def test_a_total_of_one_row_or_on_another_sheet_grows():
    data = made([HEAD, ["a", 10], ["Total", "=SUM(B2:B2)"]])
    assert values(after(data, add("extend", 3)))[-1] == ["Total", 60]
    data = made([HEAD, *DATA], lambda book, _: book.add_worksheet("T").write(0, 0, "=SUM(S!B2:B5)"))
    assert opened(after(data, append=[["e", 50]]), data_only=True)["T"]["A1"].value == 150
    with pytest.raises(UserError, match="totals among its rows"):
        after(made(GROUPED), append=[["e", 50]])


def test_extending_under_an_excel_table_s_totals_adds_to_the_table():
    columns = [{"header": "name"}, {"header": "amount", "total_function": "sum"}]
    options = {"data": DATA, "columns": columns, "total_row": True}
    data = after(made([], lambda _, page: page.add_table("A1:B6", options)), add("extend", 7))
    table = opened(data)["S"].tables["Table1"]
    assert (table.ref, table.autoFilter.ref, values(data)[-1][1]) == ("A1:B7", "A1:B6", 150)


@pytest.mark.parametrize(
    ("do", "range", "corner"),
    [
        ("insert", "1:2", "A4"),
        ("insert", "2:2", "A2"),
        ("insert", "1:40", None),
        ("delete", "1", None),
    ],
)
def test_a_frozen_header_follows(do, range, corner):
    data = made(TOTALLED, lambda _, page: page.freeze_panes(1, 0))
    assert opened(after(data, {"do": do, "range": range}))["S"].freeze_panes == corner


def test_a_column_is_widened_for_a_date_a_format_and_a_total_that_grew():
    def width(data, name):
        return float(Book(data).page("S").column("ABCD".index(name)).get("width", 0))

    data = made(TOTALLED)
    assert width(after(data, D1="2026-11-30"), "D") > 11 and not width(after(data, B2=5), "B")
    assert width(after(data, B2=99_999_999), "B") > 10
    assert width(after(data, {"do": "format", "range": "B2", "format": '0.00" dollars"'}), "B") > 13


@pytest.mark.parametrize(
    "format",
    [
        "0 days",
        "0.00 USD",
        "currency",
        "date",
        "%Y-%m-%d",
        "{:.2f}",
        '0"',
        "[Pink]0",
        "0;0;0;@;0",
        "$",
    ],
)
def test_a_malformed_number_format_is_refused(format):
    with pytest.raises(UserError, match="no Excel number format"):
        after(made(TOTALLED), {"do": "format", "range": "B2", "format": format})
    with pytest.raises(UserError, match="no Excel number format"):
        xlsx.write([Sheet(name="S", rows=[HEAD, *DATA], formats=["", format])])


def test_excel_s_own_formats_pass():
    others = ["yyyy年m月d日", "0.0x", "[$€-407]#,##0.00", '[>=1000]0.0,"K";0', ";;;", "¥#,##0元"]
    built_in = [text for key, text in BUILTIN_FORMATS.items() if key != 44]  # openpyxl garbles it
    for format in [*built_in, *others]:
        assert number_formats.check(format) is None


def test_what_a_slide_or_a_word_table_would_ignore_is_refused():
    with pytest.raises(UserError, match="no row of totals"):
        pptx.write([Slide(title="T", rows=[HEAD, *DATA], chart="bar", total="All")])
    with pytest.raises(UserError, match="no rows"):
        pptx.write([Slide(title="T", formats=["0"])])
    with pytest.raises(UserError, match="a date is text"):
        docx.write("", [Table(rows=[["day"], ["2026-11-30"]], formats=["d mmm"])])


def traces(book, page):
    """Row 3 is Xena's, and the column C is secret."""
    page.write_url("D3", "https://example.com/Xena", string="page")
    page.write_comment("B3", "about Xena", {"author": "Xena's boss"})
    Image.new("RGB", (4, 4)).save(photo := io.BytesIO(), "png")
    page.insert_image("E3", "p.png", {"image_data": photo, "description": "Xena"})
    page.autofilter("A1:C4")
    page.filter_column_list("A", ["Xena", "Ann"])
    book.define_name("Xena_pay", "=S!$B$3")
    chart = book.add_chart({"type": "column"})
    for name in "BC":
        ranges = {"values": f"=S!${name}$2:${name}$4", "categories": "=S!$A$2:$A$4"}
        chart.add_series({"name": f"=S!${name}$1", **ranges})
    chart.add_series({"values": "=S!$B$2:$B$4", "categories": "=S!$A$2:$C$4"})
    page.insert_chart("G1", chart)


STAFF = [["name", "pay", "Secret"], ["Ann", 1, 77701], ["Xena", 88802, 2], ["Cy", 3, 3]]


def test_a_deleted_row_or_column_leaves_no_trace():
    data = made(STAFF, traces)
    assert len(holding(data, "Xena")) == 8
    gone = after(data, {"do": "delete", "range": "2:4", "when": 'A2="Xena"'})
    assert holding(gone, "Xena") == holding(gone, "88802") == []
    assert not any("media" in name for name in parts(gone)) and values(gone)[2][0] == "Cy"
    gone = after(data, {"do": "delete", "range": "C:C"})
    assert holding(gone, "Secret") == holding(gone, "77701") == holding(gone, "#REF!") == []
    assert "xl/media/image1.png" in parts(gone)


def test_an_overwritten_address_takes_its_link_with_it():
    data = made([], lambda _, page: page.write_url("A1", "mailto:x@old.example"))
    assert holding(after(data, A1="y@new.example"), "old.example") == []


def with_part(data, name, kind, xml):
    book = Book(data)
    part = book.package.create(name, xml.encode(), f"spreadsheetml.{kind}")
    return book, part, book.package.link(book.part, part, f"{book.relations}/{kind}")


def test_a_pivot_table_s_copy_goes_or_the_edit_is_refused():
    xml = (
        '<pivotCacheDefinition><cacheSource><worksheetSource ref="A1:C4" sheet="S"/></cacheSource>'
        '<cacheFields><cacheField name="name"><sharedItems><s v="Xena"/></sharedItems></cacheField>'
        "</cacheFields></pivotCacheDefinition>"
    )
    book, part, _ = with_part(made(STAFF), "xl/pivotCache/d.xml", "pivotCacheDefinition", xml)
    records = book.package.create("xl/pivotCache/r.xml", b'<r><n v="88802"/></r>', "records")
    book.package.link(part, records, f"{book.relations}/pivotCacheRecords")
    with pytest.raises(UserError, match="pivot table would still hold Xena"):
        after(data := book.package.saved(), {"do": "delete", "range": "3:3"})
    data = after(data, B3=5)
    assert holding(data, "88802") == [] and holding(data, 'refreshOnLoad="1"') == [part]


def test_a_pivot_table_s_old_figures_are_not_left_to_be_read():
    source = '<cacheSource><worksheetSource ref="A1:B2" sheet="S"/></cacheSource>'
    rows = [["name", "pay"], ["Xena", 7], [], ["name", "Sum of pay"], ["Xena", 7], [], ["=B5*2"]]
    xml = f"<pivotCacheDefinition>{source}</pivotCacheDefinition>"
    book, cache, _ = with_part(made(rows), "xl/pivotCache/d.xml", "pivotCacheDefinition", xml)
    xml = b'<p><location ref="A4:B5" firstDataRow="1" firstDataCol="1"/></p>'
    pivot = book.package.create("xl/pivotTables/p.xml", xml, "spreadsheetml.pivotTable")
    book.package.link(pivot, cache, f"{book.relations}/pivotCacheDefinition")
    book.package.link(book.page("S").part, pivot, f"{book.relations}/pivotTable")
    page = Book(after(book.package.saved(), B2=9)).page("S")
    shown = [page.value(page.cell(*place)) for place in [(4, 0), (4, 1), (6, 0)]]
    assert shown == ["Xena", "#N/A", "#N/A"]


def test_what_was_read_from_another_file_goes_with_its_formula():
    cells = '<cell r="A1"><v>Kept</v></cell><cell r="B1"><v>Xena</v></cell>'
    xml = f"<externalLink><row>{cells}</row></externalLink>"
    data = made([["=[1]T!A1"], ["=[1]T!B1"]])
    book, _, key = with_part(data, "xl/externalLinks/e.xml", "externalLink", xml)
    links = book.root.makeelement("externalReferences")
    links.append(links.makeelement("externalReference", {f"{{{book.relations}}}id": key}))
    book.root.append(links)
    data = after(book.package.saved(), A2=1)
    assert holding(data, "Xena") == [] and holding(data, "Kept")


# For each verb, a step that works. Then for each field, a value unlike that step's.
BASES = {
    "set": {"range": "B2:B5", "rows": [[1]]},
    "insert": {"range": "3:3", "rows": [["e", 1]]},
    "extend": {"range": "6:6", "rows": [["e", 1]]},
    "format": {"range": "B2:B5", "style": "italic"},
    "sheet": {"range": "New", "rows": [HEAD, ["e", 1]]},
    "delete": {"range": "2:4"},
    "sort": {"range": "A2:B5", "by": "A"},
    "chart": {"range": "A1:B5"},
}
OTHER_RANGES = {"set": "B2", "format": "B2", "sheet": "Other", "sort": "2:3", "chart": "A1:B3"}
OTHERS = {
    "rows": [["z"]],
    "like": "S!D1",
    "style": "bold",
    "format": "0.000",
    "when": "B2>25",
    "by": "B desc",
    "chart": "line",
    "title": "T",
}
FIELDS = sorted({name for kind in KINDS.values() for name in kind.model_fields} - {"do"})


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("verb", KINDS)
def test_every_field_of_every_step_has_an_effect_or_is_refused(verb, field):
    data = made(
        [HEAD, *DATA], lambda book, page: page.write("D1", "x", book.add_format({"top": 1}))
    )
    base = {"do": verb, **BASES[verb]}
    others = OTHERS | {"range": OTHER_RANGES.get(verb, "4:4"), "sql": "SELECT 1"}
    if field not in KINDS[verb].model_fields:
        with pytest.raises(ValidationError, match=f"cannot use `{field}`"):
            TypeAdapter(Step).validate_python(base | {field: others[field]})
        assert TypeAdapter(Step).validate_python(base | {field: None}) == step_from(base)
    elif field != "sql":  # the tool turns it into `rows`
        before = parts(after(data, base))
        try:
            assert parts(after(data, base | {field: others[field]})) != before
        except UserError as error:
            assert f"`{field}`" in str(error)


def test_when_overlooks_spaces_that_parse_does_not_show():
    data = made([["name", "boss"], ["Ann", "Zoë"], ["Brisa", "Zoë "], ["Xena", "Tom"]])
    data = after(data, {"do": "delete", "range": "2:4", "when": 'B2<>"Zoë"'})
    assert holding(data, "Brisa") and not holding(data, "Xena")
