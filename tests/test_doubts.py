"""A figure is right, or the query is refused with the cause and with the SQL for each way."""

import datetime
import io

import docx
import openpyxl
import papers
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from support import act, events_of, workbook

from mini_agent.documents import file_reader
from mini_agent.errors import UserError
from mini_agent.readers import archives
from mini_agent.readers.document import Document, Page
from mini_agent.tables import loader, sql

SUM, ALL = "SELECT sum(amount) FROM t", "SELECT sum(amount) FROM all_files"
COMMAS = "item;amount\na;63,400\nb;12,500\n"
DATES = "date,amount\n03/04/2026,10\n05/06/2026,20\n"
SPELT = "region,amount\nNorth,1\nnorth,2\nSouth,4\n"
PRICES = "item,cur,amount,rate\na,USD,10,1\nb,EUR,20,2\nc,USD,40,1\n"
WAN = {"a.csv": "产品,收入\n茶,52000\n", "b.csv": "单位：万元\n产品,收入\n茶,0.5233\n"}
day = datetime.date


def amounts(*cells):
    return "item,amount\n" + "".join(f'r{n}x,"{cell}"\n' for n, cell in enumerate(cells))


def run(files, query, purpose="look"):
    if not isinstance(files, dict):
        files = {"t.csv" if isinstance(files, str) else "t.xlsx": files}
    data = {name: f.encode() if isinstance(f, str) else f for name, f in files.items()}
    return sql.run(
        {name: file_reader.load(name, each) for name, each in data.items()}, query, purpose
    )


def value(files, query, purpose="look"):
    return run(files, query, purpose).rows[1][0]


def offered(files, query, purpose="look"):
    """The refusal, and what each query in it gives."""
    with pytest.raises(UserError, match="^Not run") as refusal:
        run(files, query, purpose)
    lines = [line for line in str(refusal.value).split("\n") if line.startswith(("SELECT", "WITH"))]
    return str(refusal.value), [value(files, line, purpose) for line in lines]


SWAPPED = [["date", "amount"], [day(2026, 2, 3), 1], [day(2026, 5, 3), 2], ["14/03/2026", 4]]
LEDGER = "date,payee,amount\n2026-01-01,a,1\n2026-01-02,b,2\n"
STATEMENT = "date,text,amount\n2026-01-01,Apertura,1000.25\n"
STATEMENT += (
    "".join(f"2026-01-1{n},p{n},{2**n}\n" for n in range(4)) + "2026-01-31,Cierre,1015.25\n"
)
REFUSED = [
    (COMMAS, SUM, "row 2 '63,400'", [75900, 75.9]),
    (COMMAS, "SELECT max(amount) FROM t", "63,400", [63400, 63.4]),
    (COMMAS, "SELECT sum(x) FROM (SELECT amount AS x FROM t)", "63,400", [75900, 75.9]),
    (
        COMMAS,
        "WITH a(i, x) AS (SELECT item, amount FROM t) SELECT sum(x) FROM a",
        "",
        [75900, 75.9],
    ),
    (COMMAS, "SELECT (SELECT amount FROM t LIMIT 1) * 2", "", [126800, 126.8]),
    (COMMAS, "SELECT count(*) FROM t WHERE t.amount > 100", "", [2, 0]),
    (amounts(100, 200, "1000 (est.)"), SUM, "row 4 '1000 (est.)'", [300, 1300]),
    (amounts(100, 200, "#REF!"), SUM, "#REF!", [300]),
    (amounts(1, 9, "see note"), "SELECT count(*) FROM t WHERE amount > 2 AND amount < 4", "", [0]),
    (amounts("$100", "€200"), SUM, "€200", [300]),
    (amounts("12%", "15"), SUM, "12%", [15.12, 0.27]),
    (amounts("5 CR", "2 DR"), SUM, "CR or DR", [3, -3]),
    (amounts(900, 95, "050"), "SELECT max(amount) FROM t", "050", ["95", 900]),
    ("item,Weight (kg)\na,2\nb,500 g\n", 'SELECT sum("Weight (kg)") FROM t', "500 g", [502]),
    (PRICES, SUM, "EUR, USD", [70]),
    (DATES, f"{SUM} WHERE date < '2026-04-01'", "03/04/2026", [None, 10]),
    (DATES, "SELECT date FROM t ORDER BY 1 LIMIT 1", "", ["2026-04-03", "2026-03-04"]),
    (workbook(S=SWAPPED), f"{SUM} WHERE date LIKE '2026-03%'", "swapped", [4, 7]),
    (SPELT, f"{SUM} WHERE region = 'north'", "'North' and 'north'", [2, 3]),
    ("region,shop,amount\nN,a,1\n,b,2\n,c,4\nS,d,8\n", f"{SUM} WHERE region = 'N'", "", [1, 7]),
    ("item,amount\nBP,100\nShell,60\nTotal,1000\n", SUM, "row 4 'Total 1000'", [1160, 160]),
    ("item,amount\nN,30\na,10\nb,20\nS,40\nc,15\nd,25\n", SUM, "'N 30'", [140, 70]),
    ("item,amount\nRent,30\n  a,10\n  b,20\nTea,7\nGas,9\n", SUM, "Rent", [76, 46]),
    ("item,amount\nWages,30\nof which bonus,10\nRent,7\n", SUM, "of which", [47, 37]),
    ("item,amount\na,5\nb,6\nTotal,11\nBudget,20\n", SUM, "Budget", [31, 11]),
    ("item,amount\nTrip,734.56\nRail,434.56\nHotel,300\nRent,50\n", SUM, "Trip", [1519.12, 784.56]),
    ("item,amount\nWages,30\nBonus,10\nRent,7\nSubtotal,37\n", SUM, "its total, row 5", [47]),
    (amounts(18, -999, 20), "SELECT avg(amount) FROM t", "row 3", [-961 / 3, 19]),
    ("no,who,amount\n1,a,1\n2,b,2\n3,c,4\n4,d,9\n,Best,9\n,Worst,1\n", SUM, "Best", [26, 16]),
    (STATEMENT, SUM, "Apertura", [1015.25, 15]),
    ("item,amount\na,1\nb,2\n\nSheet two,cont.\nitem,amount\nc,4\n", SUM, "go on", [3]),
    ("Region,amount,Costs\nName,2025,2025\nN,10,1\nS,20,2\n", SUM, "header", [2055, 30]),
    ("item,amount\na,5\nb,1,200\nc,7\n", SUM, "row 3", [13]),
    ('item,amount\na,1\n"b,2\nc,4\nd",8\n', SUM, "several lines", [9]),
    ("North\nitem,amount\na,1\nb,2\n\nSouth\nitem,amount\nc,4\n", SUM, '"t_2"', [3]),
    ("a,amount,,b,amount\nx,1,,y,2\nz,3,,w,4\n", SUM, "amount_2", [4]),
    (WAN, "SELECT sum(收入) FROM all_files", "b.csv", [57233, 52000.5233]),
    (
        WAN,
        "SELECT sum(收入) FROM (SELECT 收入 FROM a UNION ALL SELECT 收入 FROM b)",
        "万元",
        [57233, 52000.5233],
    ),
    ({"a.csv": amounts("$1"), "b.csv": amounts("€2")}, ALL, "EUR", [3]),
    ({"a.csv": amounts(1), "b.csv": amounts(2), "c.csv": "item,due\nx,4\n"}, ALL, "c.csv", [7, 3]),
    ({"a.csv": amounts(1), "b.csv": amounts(2), "c.csv": "who,age\nx,4\n"}, ALL, "c.csv", [3]),
    ({"a.csv": LEDGER, "b.csv": LEDGER + "2026-01-03,c,4\n"}, ALL, "a.csv has too", [10, 7]),
]


@pytest.mark.parametrize(("files", "query", "cause", "results"), REFUSED)
def test_a_refusal_names_the_cells_and_each_query_in_it_runs(files, query, cause, results):
    said, found = offered(files, query)
    assert cause in said and found == pytest.approx(results)


@pytest.mark.parametrize("files", [case[0] for case in REFUSED if not isinstance(case[0], dict)])
def test_looking_at_rows_always_works(files):
    for query in ("SELECT * FROM t", "WITH a AS (SELECT * FROM t) SELECT * FROM a LIMIT 9"):
        assert len(run(files, query).rows) > 1


@pytest.mark.parametrize(
    ("files", "query", "right"),
    [
        (amounts("63,400", "", "-", "n/a", "TBD", "12,500"), SUM, 75900),
        (amounts("$1.50", "$ -", "2"), SUM, 3.5),
        (amounts("12.50", "40.00 CR", "70.00"), SUM, 42.5),
        (amounts("275¹", "30*", "4①"), SUM, 309),
        (amounts(900, 95, "050"), SUM, 1045),
        (amounts(10, 20, 30), SUM, 60),
        ("no,amount\n`0042,`1.50\n`0043,`2.25\n", SUM, 3.75),
        ("a;amount;note\nx;1,50;p\ny;2,25;q; and r\nz;1,25;s\nw;1,00;t; u\n", SUM, 6),
        (amounts(1500, -999, 20), SUM, 521),
        (amounts("Rs. 1,50,000", "(-) Rs. 20,000"), SUM, 130_000),
        ("no,who,amount\n1,a,1\n2,b,2\n3,c,4\n,d,9\n", SUM, 16),
        ("item,amount\na,1\nb,2\nSubtotal,3\nc,4\nd,8\nSubtotal,12\n", SUM, 15),
        ("item,amount\na,1\nb,2\n\nJournal,Seite 2\nitem,amount\nc,4\n", SUM, 7),
        (amounts(1, 2, "1000 (est.)"), f"{SUM} WHERE rowid < 4", 3),
        ("item;amount;price\na;63,400;2,50\nb;1,500;3,75\n", SUM, 64.9),
        (DATES, SUM, 30),
        (DATES, "SELECT sum(amount) FROM (SELECT * FROM t)", 30),
        (DATES, f"{SUM} WHERE date >= '2026-01-01'", 30),
        (DATES, f"{SUM} WHERE date = '03/04/2026'", 10),
        ("date,due,amount\n03/04/2026,25/04/2026,1\n", "SELECT max(date) FROM t", "2026-04-03"),
        ("date,amount\n03.04.2026,1\n", "SELECT max(date) FROM t", "2026-04-03"),
        ("date,amount\n46027,1\n", "SELECT strftime('%Y-%m', date) FROM t", "2026-01"),
        ("date,amount\n20260105,1\n20260301,2\n", f"{SUM} WHERE date >= '2026-02-01'", 2),
        (SPELT, f"{SUM} WHERE lower(region) = 'north'", 3),
        (SPELT, f"{SUM} WHERE region = 'South'", 4),
        (PRICES, f"{SUM} WHERE cur = 'USD'", 50),
        (PRICES, "SELECT sum(amount * rate) FROM t", 90),
        (amounts("$1", "€2", "$4"), "SELECT sum(amount) FROM t GROUP BY amount__unit", 2),
        ("item,amount\nBP,100\nTotal Energies,500\nShell,60\n", SUM, 660),
        ("date,item,amount\n2026-01-01,BP,100\n2026-01-02,Total,500\n", SUM, 600),
        ("item,amount\nBP,100\nShell,60\nTotal,1000\n", f"{SUM} WHERE rowid <> 4", 160),
        ("item,amount\nTotal,7\na,1\nb,2\nc,4\n", SUM, 7),
        ("item,amount\na,333\nb,333\nc,333\nTotal,1000\n", SUM, 999),
        (
            "date,amount\n2026-01-01,1\n2026-01-02,2\nTotal,3\n",
            "SELECT max(date) FROM t",
            "2026-01-02",
        ),
        (
            "who,amount\n101,5\n102,6\n103,1\nWALKIN,7\nCASH,8\n",
            "SELECT count(DISTINCT who) FROM t",
            5,
        ),
        ("flat,amount\n4B,9\n12,8\n7,7\n", f"{SUM} WHERE flat IN ('4B', 12)", 17),
        ('id,amount\n="00417",="1.50"\n', "SELECT id || amount FROM t", "004171.5"),
        ("shop,amount\na,1\n同上,2\nb,4\n", f"{SUM} WHERE shop = 'a'", 3),
        ("Style,36,38,40\na,12,30,15\nb,8,9,7\n", 'SELECT sum("38") FROM t', 39),
        (
            "item,amount\na,1\nb,2\nroom,rent,area\nx,10,5\ny,20,7\n",
            "SELECT sum(rent) FROM t_2",
            30,
        ),
        ("who,team,amount\na,x,1\nb,y,2\n\nitem,cost\nx,10\n", "SELECT sum(cost) FROM t_2", 10),
        (
            "R1,REPORT,,PAGE 1\nno,day,who,amount\n---,---,---,---\n7,2026-01-01,a,1\n"
            "R1,REPORT,,PAGE 2\nno,day,who,amount\n---,---,---,---\n8,2026-01-02,b,2\n",
            SUM,
            3,
        ),
        ({"a.csv": amounts(1), "b.csv": "Amount,note,item\n2,late,x\n"}, ALL, 3),
        ({"a.csv": amounts(1)}, ALL, 1),
        ({"nov/s.csv": amounts(1), "dec/s.csv": amounts(2)}, 'SELECT sum(amount) FROM "dec/s"', 2),
        (WAN, "SELECT a.收入 + b.收入 * 10000 FROM a, b", 57233),
        (
            {"a.csv": amounts(1), "b.csv": "item,due\nx,4\n"},
            "SELECT sum(amount) + sum(due) FROM all_files",
            5,
        ),
        (
            {"a.csv": "n,amount\n甲(京),1\n", "b.csv": "n,paid\n甲（京）,2\n"},
            "SELECT paid FROM a JOIN b ON replace(replace(a.n, '(', '（'), ')', '）') = b.n",
            2,
        ),
        (
            "单位：万元\nitem,amount\na,1\nb,2\n合计,3\n",
            "SELECT amount__converted FROM t__totals",
            30000,
        ),
        (amounts(2000, 657), "SELECT sum(amount) || ' sold' FROM t", "2657 sold"),
        (amounts(2000, 657), "SELECT group_concat(amount) || length(amount) FROM t", "2000,6574"),
        (amounts(1, 2), "SELECT min(amount) / max(amount) FROM t", 0.5),
        (amounts(1, 9, "", 2, 4), "SELECT median(amount) FROM t", 3),
        (amounts(2, 4, 9), "SELECT round(stddev(amount), 3) FROM t", 3.606),
        (
            amounts(1),
            r"SELECT regexp_replace('a-12', '(\w)-', '\1') || regexp_extract('b7', 'b(\d)')",
            "a127",
        ),
    ],
)
def test_an_ordinary_file_gives_its_figure(files, query, right):
    assert value(files, query) == pytest.approx(right)


def test_no_cell_loses_its_content():
    cells = ["1000 (est.)", "40.00 CR", "TBD", "#N/A"]
    rows = run(amounts(*cells, 1, 2, 4), "SELECT amount FROM t").rows[1:5]
    assert [cell for (cell,) in rows] == cells
    assert run(WAN, "SELECT 收入 FROM all_files").rows[1:] == [[52000], ["0.5233 万元"]]


@pytest.mark.parametrize(
    ("files", "query", "advice"),
    [
        ({"nov/s.csv": amounts(1), "dec/s.csv": amounts(2)}, "SELECT * FROM s", '"nov/s", "dec/s"'),
        ("shop,2022,2023\na,1,2\n", "SELECT sum(2023) FROM t", 'quote its name: "2023"'),
        ("when,amount\nsoon,1\n", 'SELECT date("when") FROM t', "'soon' is no sure date"),
    ],
)
def test_what_sqlite_would_answer_wrongly_is_an_error(files, query, advice):
    with pytest.raises(UserError, match=advice):
        run(files, query)


def test_a_scale_travels_from_a_heading_or_a_caption():
    assert '"v" is in $000' in run("item,v\n,$000\na,1\nb,2\n", "SELECT 1").about
    text = "(In millions)\n\nYear ended June 30\n\n| item | amount |\n|---|---|\n| a | 1 |"
    pages = [Page("Page 1", text), Page("Page 2", "[Not read.]")]
    files = {"t.pdf": loader.of_document(Document(pages))}
    assert '"amount" is in (In millions)' in sql.run(files, "SELECT * FROM t").about
    with pytest.raises(UserError, match="may have rows on page 2"):
        sql.run(files, SUM)


def test_a_raised_digit_and_a_struck_row_in_a_workbook():
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        page, raised = book.add_worksheet(), book.add_format({"font_script": 1})
        page.write_row(0, 0, ["item", "amount"])
        page.write(1, 0, "a")
        page.write_rich_string(1, 1, "275", raised, "1")
        page.write_row(2, 0, ["b", 5], book.add_format({"font_strikeout": True}))
    assert offered(data.getvalue(), SUM)[1] == [280, 275]


def test_attachments_of_one_name_are_all_kept():
    member = archives.Member(0, bytes)
    assert len(archives.named((name, member) for name in ["a.csv", "a.csv", "a (2).csv"])) == 3


ROUTES = {
    "query": {"sql": SUM},
    "write_file": {"path": "a.md", "content": "{{" + SUM + "}}"},
    "write_docx": {
        "path": "a.docx",
        "markdown": "[table 1]",
        "tables": [{"sql": "SELECT * FROM t"}],
    },
    "write_xlsx": {"path": "a.xlsx", "sheets": [{"name": "S", "sql": SUM}]},
    "edit_xlsx": {"path": "b.xlsx", "sql": "SELECT * FROM t"},
    "edit_document": {"path": "b.docx", "edits": [], "for_each": SUM, "save_as": "c.docx"},
}


@pytest.mark.parametrize("tool", ROUTES)
def test_every_route_is_stopped(tool, build, use, work):
    (work / "t.csv").write_text(COMMAS)
    (work / "b.xlsx").write_bytes(workbook(S=[["item", "amount"]]))
    (work / "b.docx").write_bytes(papers.saved(docx.Document()))
    seen = use(agent := build("v13"), tool, paths=["t.csv"], **ROUTES[tool])
    assert seen["is_error"] and "63,400" in seen["text"] and not agent.workspace.versions()


def test_a_writer_copies_a_remark_but_does_not_add_it_up(build, use, work):
    (work / "t.csv").write_text(amounts(1, 2, "about 3"))
    agent, sheet = build("v04"), {"name": "S", "sql": "SELECT * FROM t"}
    use(agent, "write_xlsx", path="a.xlsx", paths=["t.csv"], sheets=[sheet])
    page = openpyxl.load_workbook(io.BytesIO(agent.workspace.read("a.xlsx"))).active
    assert page["B4"].value == "about 3"
    sheets = [sheet | {"total": "Total"}]
    seen = use(agent, "write_xlsx", path="b.xlsx", paths=["t.csv"], sheets=sheets)
    assert seen["is_error"] and "'about 3'" in seen["text"]


def test_a_file_that_git_ignores_stops_a_pattern(build, use, work):
    for name, text in {"a.csv": amounts(1), "b.csv": amounts(2), ".gitignore": "b.csv"}.items():
        (work / name).write_text(text)
    agent = build("v04")
    assert "b.csv would be missing" in use(agent, "query", paths=["*.csv"], sql=ALL)["text"]
    assert "| 1 |" in use(agent, "query", paths=["*.csv", "!b.csv"], sql=ALL)["text"]


def test_a_saved_result_counts_as_computed(build, model, work):
    (work / "t.csv").write_text(amounts(1250, 3100))
    saving = act("query", paths=["t.csv"], sql=SUM, save_as="a.csv")
    model.will(saving, act("finish", answer="The amount is 4,350."))
    events = events_of(build("v09"))
    assert not any(event.get("is_error") for event in events) and "4,350" in events[-1]["answer"]


def test_a_result_is_saved_as_csv(build, use, work):
    (work / "t.csv").write_text('名称,amount\n"=1+1, 茶",2000\n', "utf-8")
    use(agent := build("v04"), "query", paths=["t.csv"], sql="SELECT * FROM t", save_as="a.csv")
    assert agent.workspace.read("a.csv").decode() == '\ufeff名称,amount\r\n"\'=1+1, 茶",2000\r\n'


WORDS = """SELECT FROM t WHERE ( ) , amount item sum( || + * 'x' 1 CASE WHEN THEN END AS OVER
    GROUP BY ORDER LIMIT WITH UNION " ' . -- date( amount__raw IN NOT""".split()  # noqa: SIM905


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join), st.sampled_from(["", " FROM t"])
)
def test_any_sql_gives_rows_or_a_clear_error(middle, end):
    try:
        assert run(COMMAS, f"SELECT {middle}{end}").rows
    except UserError as error:
        assert str(error).startswith(("SQL error", "Not run"))
