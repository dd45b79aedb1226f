"""A stored value is right or absent."""

import io
import random
from datetime import date
from zipfile import ZipFile

import openpyxl
import pytest
from xlsxwriter import Workbook

from mini_agent.documents import formats
from mini_agent.editing.sheets import engine, workbook_edit
from mini_agent.editing.sheets.content import Write
from mini_agent.readers.sheets import Unknown
from mini_agent.writers import xlsx
from mini_agent.writers.calls import needs_array
from mini_agent.writers.content import CellEdit, Formula, Sheet

SALES = [
    ["x", 1.25, date(2026, 1, 5)],
    ["y", -7.5, date(2026, 3, 2)],
    ["x", 4.75, date(2026, 3, 9)],
]


def book(rows=SALES, then=lambda book, page: None, **stored):
    """`stored` gives cells a formula and its stored value."""
    with Workbook(data := io.BytesIO(), {"in_memory": True}) as made:
        page = made.add_worksheet("S")
        for number, row in enumerate(rows):
            page.write_row(number, 0, row)
        for cell, (formula, value) in stored.items():
            page.write_formula(cell, formula, None, value)
        then(made, page)
    return data.getvalue()


def edited(data, sheet="S", **cells):
    def typed(value):
        return Formula(formula=value) if str(value).startswith("=") else value

    changes = [CellEdit(cell=cell, value=typed(value)) for cell, value in cells.items()]
    return workbook_edit.edit(data, sheet, changes, [])


def stored(data, *cells):
    page = openpyxl.load_workbook(io.BytesIO(data), data_only=True)["S"]
    return [page[cell].value for cell in cells]


def xml(data, part="xl/worksheets/sheet1.xml"):
    return ZipFile(io.BytesIO(data)).read(part).decode()


@pytest.mark.parametrize(
    ("formula", "before", "after"),
    [
        ('=SUMIFS(B1:B3,C1:C3,">=2026-03-01")', -2.75, 2192.7),
        ('=IF(1100.1+B3=3300.3,"balanced","no")', "no", "balanced"),
        ('=SUMIF(A1:A3,"x",B1)', 6, 2201.45),
        ("=SUM(B1:INDEX(B1:B1,1):B3)", -1.5, 2193.95),
        ('=IFERROR(LOOKUP(2,1/(A1:A3="x"),B1:B3),0)', 4.75, 2200.2),
        ('=SUM(SUMIF(A1:A3,{"x","y"},B1:B3))', -1.5, 2193.95),
        ("=sum(offset(B1,0,0,3,1))", -1.5, 2193.95),
        ("=ROWS(E$1:E1)*B3", 4.75, 2200.2),
        ('=IF(1100.1+B3-3300.3=0,"balanced","no")', "no", None),  # the 16th digit decides
        ("=IFERROR(OWN.MACRO(B3),0)", 1, None),
        ("=IFERROR(B3*Undefined,0)", 1, None),
        ("=IFERROR(E1+B3,0)", 1, None),
    ],
)
def test_an_edit_leaves_the_right_value_or_none(formula, before, after):
    result = edited(book(E1=(formula, before)), B3=2200.2)
    assert stored(result.data, "E1") == [pytest.approx(after)]


def test_a_value_that_is_not_reproduced_stays_absent_until_excel_gives_it():
    data = book(E1=('=TEXT(C1,"JJJJ")', "2026"), F1=('=E1&"!"', "2026!"))  # German for yyyy
    data = edited(edited(data, C1=46400).data, B1=2).data
    assert stored(data, "E1", "F1") == [None, None]
    assert isinstance(formats.grids("a.xlsx", data)[0].rows[0][4], Unknown)


def test_a_sum_across_sheets_follows_each_of_them():
    def months(made, _):
        for month in (1, 2, 3):
            made.add_worksheet(f"{month}月").write("B1", month)

    data = edited(book(then=months), E1="=SUM('1月:3月'!B1)").data
    assert stored(data, "E1") == [6]
    assert stored(edited(data, "2月", B1=20).data, "E1") == [24]


@pytest.mark.parametrize("formula", ['=IFERROR(INDIRECT("Rate"),0)', '=COUNT(INDIRECT("Rate"))'])
def test_a_name_that_indirect_cannot_follow_gives_no_false_value(formula):
    data = book(then=lambda made, _: made.define_name("Rate", "=S!$B$1"))
    assert stored(edited(data, E1=formula).data, "E1") == [None]
    assert stored(edited(book(), E1='=IFERROR(INDIRECT("B"&1),0)').data, "E1") == [1.25]


def test_a_subtotal_skips_filtered_rows():
    def filtered(_, page):
        page.autofilter("A1:C3")
        page.filter_column(0, "x == x")
        page.set_row(1, options={"hidden": True})

    assert stored(edited(book(then=filtered), E5="=SUBTOTAL(9,B1:B3)").data, "E5") == [6]


def test_dates_count_from_1904_if_the_workbook_says_so():
    with Workbook(data := io.BytesIO(), {"in_memory": True, "date_1904": True}) as made:
        made.add_worksheet("S").write("A1", date(2026, 3, 4))
    assert stored(edited(data.getvalue(), B1="=YEAR(A1)").data, "B1") == [2026]


@pytest.mark.parametrize(
    "formula",
    ["SUM(ROUND(B1:B3,0))", 'SUM(IF(A:A="x",B:B))', "B1:B3", "SEQUENCE(3)", "INDEX(A1:C3,2,0)"]
    + ["SUMPRODUCT(IF(B1:B3>0,1,0))", "COUNTIF(A1:A3,A1:A3)", "XLOOKUP(1,A:A,B:C)"],
)
def test_these_work_on_arrays(formula):
    assert needs_array(formula)


@pytest.mark.parametrize(
    "formula",
    ["SUM(B1:B3)*2", "VLOOKUP(A1,A:C,2,0)", "SUMPRODUCT((A1:A3=1)*B1:B3)", '"A1:A3"&B1']
    + ["INDEX(B:B,MATCH(1,A:A,0))", "SUMIFS(B:B,A:A,A1)", "SUM(INDEX(A1:C3,2,0))"],
)
def test_these_do_not(formula):
    assert not needs_array(formula)


def test_a_named_range_makes_an_array_formula_too():
    data = book(then=lambda made, _: made.define_name("Sales", "=S!$B$1:$B$3"))
    data = edited(data, E1="=MAX(ABS(Sales))").data
    assert stored(data, "E1") == [7.5]
    assert '<c r="E1" cm="1"><f t="array" ref="E1">' in xml(data)
    assert 'fDynamic="1"' in xml(data, "xl/metadata.xml")


def test_a_spill_grows_and_shrinks_and_its_readers_follow():
    data = edited(book(), E1="=UNIQUE(A1:A3)", F1="=COUNTA(E1#)", G1='=E3&"!"').data
    assert "_xlfn.ANCHORARRAY(E1)" in xml(data) and 'ref="E1:E2"' in xml(data)
    assert stored(data, "E1", "E2", "E3", "F1") == ["x", "y", None, 2]
    data = edited(data, A3="z").data
    assert stored(data, "E3", "F1", "G1") == ["z", 3, "z!"]
    data = edited(data, A2="x", A3="x").data
    assert stored(data, "E1", "E2", "E3", "F1", "G1") == ["x", None, None, 1, "!"]
    moved = workbook_edit.edit(data, "S", [], [], [Write(do="insert", range="1")]).data
    assert stored(edited(moved, A3="q").data, "E2", "E3", "F2") == ["x", "q", 2]


def test_a_spill_overwrites_nothing():
    result = edited(book(), E1="=B1:B3*2", E3="mine", F1="=SUM(E1#)")
    assert stored(result.data, "E1", "E2", "E3", "F1") == [None, None, "mine", None]
    assert "No room to spill: S!E1" in " ".join(result.notes)
    assert stored(edited(result.data, E3=None).data, "E3", "F1") == [9.5, -3]


def test_a_new_workbook_spills_too():
    rows = [["k", "sorted", "count"], ["b", Formula(formula="=SORT(A2:A3)"), None]]
    rows.append(["a", None, Formula(formula="=SUM(LEN(B2#))")])
    data, _ = workbook_edit.calculated(xlsx.write([Sheet(name="S", rows=rows)]))
    assert stored(data, "B2", "B3", "C3") == ["a", "b", 2]
    assert 'ref="B2:B3"' in xml(data) and xml(data, "xl/metadata.xml").count("<rc ") == 1


def test_a_circle_loses_only_the_values_that_depend_on_it():
    result = edited(book(), E1="=SUM(E2:E9)", E5="=E1", F1="=E5+1", G1="=B1*2")
    assert stored(result.data, "E1", "E5", "F1", "G1") == [None, None, None, 2.5]
    assert "A circular reference: S!E1" in " ".join(result.notes)


def test_long_totals_that_build_on_each_other_are_right():
    generator = random.Random(1)
    numbers = [generator.randint(-99, -1) for _ in range(70)]
    data = book([["text"]] * 60 + [[number] for number in numbers])
    kinds = ["SUM(A$1:A61)", "MAX(A$1:A61)", "AVERAGE(A$1:A61)", "SUM(A61:A$200)", "COUNTA(A:A)"]
    step = Write(do="set", range="B61:F130", rows=[[Formula(formula=each) for each in kinds]])
    data = workbook_edit.edit(data, "S", [], [], [step]).data
    for n, row in enumerate(formats.grids("a.xlsx", data)[0].rows[60:], 1):
        above = numbers[:n]
        right = [sum(above), max(above), sum(above) / n, sum(numbers[n - 1 :]), 130]
        assert row[1:] == pytest.approx(right)


def test_too_much_searching_is_left_to_excel(monkeypatch):
    monkeypatch.setattr(engine, "MAX_WORK", 2)
    result = edited(book(), E1='=COUNTIF(A:A,"x")', F1="=B1*2")
    assert stored(result.data, "E1", "F1") == [None, 2.5]


@pytest.mark.parametrize("placeholder", ["", 0])
def test_a_query_calculates_what_has_no_stored_value(placeholder):
    formulas = {"D1": "=B1+B3", "D2": "=OWN.MACRO(1)", "D3": "=SUM(B1:B3*B1:B3)"}
    data = book(**{cell: (formula, placeholder) for cell, formula in formulas.items()})
    known, *unknown = (row[3] for row in formats.grids("a.xlsx", data)[0].rows)
    assert known == 6 and [type(each) for each in unknown] == [Unknown, Unknown]


def test_a_query_over_stored_values_calculates_nothing(monkeypatch):
    monkeypatch.setattr(workbook_edit, "calculated", None)
    assert formats.grids("a.xlsx", book(D1=("=B1+B3", 6)))[0].rows[0][3] == 6
