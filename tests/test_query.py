"""Finding tables, typing their columns, and keeping SQL in its place."""

import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import workbook

from mini_agent.documents import file_reader
from mini_agent.errors import UserError
from mini_agent.tables import sql


def ask(statement, content, name="t.csv"):
    data = content.encode() if isinstance(content, str) else content
    result = sql.run({name: file_reader.load(name, data)}, statement)
    return result.rows[1:], result.about


def column(*cells):
    text = "name\tv\n" + "".join(f"n{place}\t{cell}\n" for place, cell in enumerate(cells))
    rows, about = ask("SELECT v FROM t", text)
    return [value for (value,) in rows], about


@pytest.mark.parametrize(
    ("cells", "expected", "said"),
    [
        (
            ["1,234.50", "(45)", "−3", "7-", "１２", "1e3"],
            [1234.5, -45, -3, -7, 12, 1000],
            '"v" number',
        ),
        (["1.234,50", "2.000", "1 234,5"], [1234.5, 2000, 1234.5], '"v" number'),
        (["12%", "0.7%"], [0.12, 0.007], "fractions"),
        (["¥300", "¥1.5万", "(¥2)"], [300, 15000, -2], "is in ¥"),
        (["$3", "€4"], ["$3", "€4"], "mixes units"),
        (["$1.5M", "$900k"], [1_500_000, 900_000], "is in $"),
        (["2025.1", "2025.10"], ["2025.1", "2025.10"], '"v" text'),
        (["+8613800000000", "12E3", "1001M"], ["+8613800000000", "12E3", "1001M"], '"v" text'),
        (["007", "12"], ["007", "12"], '"v" text'),
        (["110101199003071234", "1"], ["110101199003071234", "1"], '"v" text'),
        (["1,234", "5"], [1234, 5], '"v" number'),
        (
            ["5", "", "n/a", "about 7", "#REF!", "6"],
            [5, None, None, "about 7", "#REF!", 6],
            "row 5 'about 7'",
        ),
        (["31/01/2026", "02/03/2026"], ["2026-01-31", "2026-03-02"], '"v" date'),
        (["1/31/2026", "2/3/26 1:05 PM"], ["2026-01-31", "2026-02-03 13:05:00"], '"v" date'),
        (
            ["2026年1月5日", "5 Feb 2026", "Mar 5, 2026"],
            ["2026-01-05", "2026-02-05", "2026-03-05"],
            "date",
        ),
        (["01/02/2026", "03/04/2026"], ["01/02/2026", "03/04/2026"], "day or the month"),
    ],
)
def test_column_types(cells, expected, said):
    values, about = column(*cells)
    assert values == expected and said in about


BODY = "a,x,1,10\nb,y,2,20\nc,y,4,40\n"


@pytest.mark.parametrize(
    "text",
    [
        "Sales report\n\nname,kind,n,amount\n" + BODY,
        "Exported by,Finance\nOn,2026-01-05,at,noon\n\n,,,,\nname,kind,n,amount\n" + BODY,
        "name,kind,n,amount\n,,2025,2026\n" + BODY,
        "name,kind,n,amount\na,x,1,10\nb,y,2,20\n,,3,30\nc,y,4,40\n",
        "name,kind,n,amount\na,x,1,10\n本月合计,,1,10\n本年累计,,6,60\nb,y,2,20\nc,y,4,40\n",
        "About,,,Values\nname,kind,n,amount\n" + BODY,
        "About,About,About,Values\nname,kind,n,amount\n" + BODY,
        "sep=,\nname,kind,n,amount\n" + BODY + ",,,\n\nSource: the ledger\n",
        "name,kind,n,amount\n" + BODY + "Total,,7,70\n",
        "name,kind,n,amount\na,x,1,10\n小计,,1,10\nb,y,2,20\nc,y,4,40\ny 小计,,6,60\n合计,,7,70\n",
        "name,kind,n,amount\na,x,1,10\nname,kind,n,amount\nb,y,2,20\n\nc,y,4,40\n",
    ],
)
def test_only_the_data_is_summed(text):
    assert ask("SELECT count(*), sum(amount) FROM t", text)[0] == [[3, 70]]


def test_totals_are_reachable_and_one_that_does_not_add_up_is_told():
    rows, about = ask("SELECT rowid, v FROM t__totals", "n,v\na,1\nb,5\nGrand total,9\n")
    assert rows == [[4, 9]] and "does not add up to its total" in about


@pytest.mark.parametrize(
    "text",
    [
        "n,a,b\nx,late,late\ny,1,2\nz,3,4",
        "n,a\nx,1\n\ny,pending\nz,3",
        "name,city\nx,Oslo,call first\ny,Rome\nz,Bern",
        "x,Sales,100\ny,Sales,200\nz,Legal,50",
    ],
)
def test_a_record_is_not_taken_for_a_header(text):
    assert ask("SELECT count(*) FROM t", text)[0] == [[3]]


def test_headers_of_years_of_two_rows_and_of_nothing():
    assert ask('SELECT "2026" FROM t', "line,2025,2026\na,1,2\n")[0] == [[2]]
    assert ask('SELECT "Plan Q2" FROM t', "line,Plan,,Real,\n,Q1,Q2,Q1,Q2\na,1,2,3,4\nb,5,6,7,8")[
        0
    ] == [[2], [6]]
    assert ask("SELECT sum(B) FROM t", "a,1\nb,2\n")[0] == [[3]]
    assert ask("SELECT count(*) FROM t", "name,city\nAnn,Oslo\nBo,Rome\n")[0] == [[2]]


def test_a_row_of_units_and_a_sheet_of_notes_change_no_name():
    book = workbook(Notes=[["Exported today"]], Data=[["n", "v"], ["", "kg"], ["a", 1], ["b", 2]])
    rows, about = ask("SELECT sum(v) FROM t", book, "t.xlsx")
    assert rows == [[3]] and "over kg" in about


def test_a_small_table_above_the_main_one_can_be_queried():
    text = "Setting,Rate\nTax,30%\n\nn,a,b,c\nx,1,2,3\n"
    assert ask("SELECT (SELECT c FROM t), Rate FROM t_2", text)[0] == [[3, 0.3]]


def test_stacked_tables_are_kept_apart():
    text = "n,v\na,1\nb,2\n\nCosts\nitem,cost\nx,50\n"
    assert ask("SELECT (SELECT sum(v) FROM t), sum(cost) FROM t_2", text)[0] == [[3, 50]]


def test_merged_labels_fill_down_and_merged_amounts_count_once():
    book = openpyxl.Workbook()
    for row in [["region", "shop", "rent"], ["N", "a", 10], [None, "b", None], ["S", "c", 5]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("C2:C3")
    book.save(data := io.BytesIO())
    rows, _ = ask("SELECT region, count(*), sum(rent) FROM t GROUP BY 1", data.getvalue(), "t.xlsx")
    assert rows == [["N", 2, 10], ["S", 1, 5]]


def test_table_names_across_files():
    day = datetime.date(2026, 1, 5)
    book = workbook(一月=[["d", "v"], [day, 1]], Two=[["d", "v"], [day, 2]])
    files = {"销售.xlsx": book, "a/x y.csv": b"k,v\na,4", "b/x y.csv": b"k,v\na,8"}
    loaded = {name: file_reader.load(name, data) for name, data in files.items()}
    statement = (
        'SELECT a.d, a.v / b.v, c.v, e.v FROM 销售_一月 a, 销售_Two b, "a/x y" c, "./b/x y.csv" e'
    )
    assert sql.run(loaded, statement).rows[1] == ["2026-01-05", 0.5, 4, 8]


@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH 'x.db' AS x",
        "VACUUM INTO 'x.db'",
        "DELETE FROM t",
        "WITH a AS (SELECT 1) INSERT INTO t VALUES (1, 2)",
        "PRAGMA writable_schema = 1",
        "SELECT load_extension('x')",
        "SELECT 1; DROP TABLE t",
        "SELECT zeroblob(2000000000)",
        'SELECT sum("misspelt") FROM t',
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n",
        "",
    ],
)
def test_sql_is_refused(statement, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError) as refusal:
        ask(statement, "n,v\na,1")
    assert ".. " not in str(refusal.value).replace("...", "")
    assert not list(tmp_path.iterdir())


# Whole words, since GBK is told from Big5 by how much the text is like Chinese.
NAMES = st.lists(st.sampled_from(["销售", *'ab ,;"\n']), max_size=6).map("".join)


@given(
    st.lists(st.tuples(NAMES, st.integers(-(10**10), 10**10)), min_size=1),
    st.sampled_from([",", ";", "\t", "|"]),
    st.sampled_from([",.", ".,", " ,"]),
    st.sampled_from(["utf-8-sig", "utf-16", "gbk"]),
)
def test_any_csv_comes_back_cell_for_cell(rows, separator, marks, encoding):
    rows = [(f"x{name}x", cents / 100) for name, cents in rows]
    spelling = str.maketrans(",.", marks)
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([("名称", "金额"), *((n, f"{v:,.2f}".translate(spelling)) for n, v in rows)])
    assert ask("SELECT 名称, 金额 FROM t", text.getvalue().encode(encoding))[0] == list(
        map(list, rows)
    )
