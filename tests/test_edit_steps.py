"""The steps of v13's edit_xlsx. LibreOffice is the judge of inserting and deleting."""

import io
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_edit_xlsx import ledger, opened, parts
from xlsxwriter import Workbook

from mini_agent.editing.sheets.content import step_from
from mini_agent.editing.sheets.workbook_edit import edit
from mini_agent.errors import UserError

ROWS = [["b", 20, 1], ["d", 40, 2], ["a", 10, 3], ["e", 50, 4], ["c", 30, 5]]


def budget(parts="B2:C3"):
    with Workbook(output := io.BytesIO(), {"in_memory": True}) as book:
        page, money = book.add_worksheet("S"), book.add_format({"num_format": "$#,##0"})
        page.write_row("A1", ["Dept", "Cost", "Heads", "Each"])
        for row, (name, cost, heads) in enumerate(ROWS, 1):
            page.write(row, 0, name)
            page.write_row(row, 1, [cost, heads], money)
            page.write_formula(row, 3, f"=B{row + 1}/C{row + 1}", None, cost / heads)
        page.write("A7", "Total")
        page.write_formula("B7", "=SUM(B2:B6)", money, 150)
        page.write_formula("B9", f"=$B$4+B$6+SUM({parts},C:C)", None, 118)
        page.merge_range("F3:G5", "Note", book.add_format())
        page.data_validation("C2:C6", {"validate": "list", "source": "=Costs"})
        rule = {"type": "formula", "criteria": "=SUM($B$2:$B$6)>1", "format": money}
        page.conditional_format("B2:B6", rule)
        page.add_table("I1:J6", {"data": [row[:2] for row in ROWS]})
        chart = book.add_chart({"type": "column"})
        chart.add_series({"categories": "=S!$A$2:$A$6", "values": "=S!$B$2:$B$6"})
        page.insert_chart("A12", chart)
        book.define_name("Costs", "=S!$B$2:$B$6")
        other = book.add_worksheet("It's")
        other.write_formula("A1", "=S!B7+SUM(Costs)", None, 300)
        other.write_formula("A2", '=S!A5&"B4"', None, "eB4")
    return output.getvalue()


def after(*steps, data=None):
    return edit(data or budget(), "S", [], [], [step_from(each) for each in steps])


def column(data, area, **options):
    return [cell.value for (cell,) in opened(data, **options)["S"][area]]


def test_extend_grows_totals_names_and_charts_and_fills_formulas():
    data = after({"do": "extend", "range": "7:7", "rows": [["f", 60, 6]]}).data
    book = opened(data)
    assert [cell.value for cell in book["S"][7][:4]] == ["f", 60, 6, "=B7/C7"]
    assert (book["S"]["B8"].value, book["S"]["B7"].number_format) == ("=SUM(B2:B7)", "$#,##0")
    assert opened(data, data_only=True)["It's"]["A1"].value == 420
    chart = parts(data)["xl/charts/chart1.xml"]
    assert b"S!$B$2:$B$7" in chart and b"<c:v>60</c:v>" in chart


def test_insert_after_a_range_with_no_total_says_that_it_did_not_grow():
    result = after({"do": "insert", "range": "4:4", "rows": [["f", 60]]})
    assert column(result.data, "B10:B10") == ["=$B$5+B$7+SUM(B2:C3,C:C)"]
    assert '"extend"' in result.notes[1]


def test_deleting_what_a_formula_reads_is_refused_until_that_is_changed_too():
    delete = {"do": "delete", "range": "5:5"}
    with pytest.raises(UserError, match="It's!A2 would show #REF!"):
        after(delete)
    data = after(delete, {"do": "set", "range": "'It''s'!A2", "rows": [["x"]]}).data
    assert column(data, "B6:B6", data_only=True) == [100]


def test_sorted_rows_keep_their_formulas_and_references_follow():
    with pytest.raises(UserError, match="cells beside it"):
        after({"do": "sort", "range": "A2:B6", "by": "B"})
    with pytest.raises(UserError, match="B9 reads B2:C3"):
        after(step := {"do": "sort", "range": "A2:D6", "by": "B desc"})
    data = after(step, data=budget("B2:C6")).data
    assert column(data, "A2:A6") == list("edcba") and column(data, "D2:D2") == ["=B2/C2"]
    assert opened(data, data_only=True)["It's"]["A2"].value == "eB4"


def test_looks_rules_a_chart_and_a_sheet():
    data = after(
        {"do": "set", "range": "E2:E3", "rows": [[{"formula": "B2*2"}]], "like": "B2"},
        {"do": "format", "range": "E2:E3", "style": "red", "when": "=E2>50"},
        {"do": "format", "range": "A1:D1", "style": "bold fill=#FFF2CC width=20"},
        {"do": "chart", "range": "A1:B6", "title": "=Cost"},
        {"do": "sheet", "range": "New", "rows": [["a", "n"], ["=x", {"formula": "S!E3"}]]},
    ).data
    page = opened(data)["S"]
    assert page["E3"].number_format == "$#,##0" and page["A1"].font.b
    assert page["D1"].fill.fgColor.rgb == "FFFFF2CC" and page.column_dimensions["D"].width == 20
    assert page.conditional_formatting["E2:E3"][0].formula == ["E2>50"]
    assert len(page._charts) == 2 and b'"$#,##0"' in parts(data)["xl/charts/chart2.xml"]
    assert list(opened(data, data_only=True)["New"].values) == [("a", "n"), ("=x", 80)]


def test_rows_that_run_over_other_cells_are_reported():
    assert "was in A6" in after({"do": "set", "range": "A5", "rows": [["x"], ["y"]]}).notes[1]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"do": "insert", "range": "B2"}, "whole rows"),
        ({"do": "set", "range": "B2"}, "`rows` or `sql`"),
        ({"do": "format", "range": "B2", "style": "shiny"}, "Use words such as"),
        ({"do": "sheet", "range": "s"}, "name"),
        ({"do": "chart", "range": "A1:A6"}, "labels and figures"),
        ({"do": "delete", "range": "1:1"}, "keep its header"),
    ],
)
def test_a_bad_step_is_explained(step, message):
    with pytest.raises(UserError, match=f"Nothing was changed. Step 1: .*{message}"):
        after(step)


def structure(data):
    book = opened(data)
    page = book["S"]
    series = [each for chart in page._charts for each in chart.series]
    return {
        "cells": {(p.title, c.coordinate): c.value for p in book for r in p for c in r if c.value},
        "names": {name: each.attr_text for name, each in book.defined_names.items()},
        "chart": [each.val.numRef.f for each in series],
        "tables": [each.ref for each in page.tables.values()],
        "validation": [(str(v.sqref), v.formula1) for v in page.data_validations.dataValidation],
        "rules": [(str(c.sqref), c.rules[0].formula) for c in page.conditional_formatting],
        "merged": sorted(map(str, page.merged_cells.ranges)),
    }


@settings(max_examples=25, deadline=None)
@given(
    st.sampled_from(["1", "2", "3", "4", "6", "7", "8", "9", "13", *"ABCDGJ"]), st.integers(0, 2)
)
def test_deleting_what_was_inserted_gives_the_original(first, more):
    last = str(int(first) + more) if first.isdigit() else chr(ord(first) + more)
    steps = [{"do": do, "range": f"{first}:{last}"} for do in ("insert", "delete")]
    assert structure(after(*steps).data) == structure(budget())


MOVES = [(do, at, count) for do in ("insert", "delete") for at in range(2, 9) for count in (1, 2)]
# At either end of the table, our ranges take the new rows in and LibreOffice's do not.
MOVES = [move for move in MOVES if move[:2] not in (("insert", 2), ("insert", 7))]
PYTHON = "/usr/bin/python3"  # Debian's, which has LibreOffice's module


@pytest.mark.slow
def test_libreoffice_agrees_on_inserting_and_deleting_rows(tmp_path):
    if not shutil.which("soffice") or subprocess.run([PYTHON, "-c", "import uno"]).returncode:
        pytest.skip("needs Debian's libreoffice-calc and python3-uno")
    (tmp_path / "in.xlsx").write_bytes(budget())
    names = ["-".join(map(str, move)) for move in MOVES]
    script = Path(__file__).with_name("move_rows.py")
    subprocess.run([PYTHON, script, tmp_path, *names], check=True, timeout=600)
    for name, (do, at, count) in zip(names, MOVES, strict=True):
        step = {"do": do, "range": f"{at}:{at + count - 1}"}
        theirs = structure((tmp_path / f"{name}.xlsx").read_bytes())
        if "#REF!" in str(theirs["cells"]):
            with pytest.raises(UserError, match="#REF!"):
                after(step)
            continue
        ours = structure(after(step).data)
        assert ours == theirs, name


def test_rules_follow_where_libreoffice_does_not():
    """It leaves a list's source as it was, and breaks a rule whose first row is deleted."""

    def rules(_, page):
        page.data_validation("E1", {"validate": "list", "source": "=$C$4:$C$5"})
        page.conditional_format("G8:G9", {"type": "formula", "criteria": "=$H8>1"})

    steps = [
        step_from({"do": "delete", "range": "8:8"}),
        step_from({"do": "insert", "range": "2:2"}),
    ]
    page = opened(edit(ledger(rules), "台账", [], [], steps).data).active
    assert page.data_validations.dataValidation[1].formula1 == "$C$5:$C$6"
    assert page.conditional_formatting["G9"][0].formula == ["$H9>1"]
