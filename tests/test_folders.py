"""Any document is a table, and a folder is one question: query, grep, and the view."""

import datetime

import papers
import pytest
from support import events_of, finish, workbook

from mini_agent.documents import cache, file_reader, overview

STOCK = [["Item", "Count"], ["Bolts", "1,200"], ["Nuts", "300"], ["Total", "1,500"]]
STAFF = [["Name", "Age", "Room"], ["A", "31", "x"], ["B", "45", "y"]]


@pytest.fixture
def agent(build):
    return build("v04")


@pytest.fixture
def ask(agent, use):
    return lambda sql, *paths: use(agent, "query", paths=list(paths), sql=sql)["text"]


@pytest.mark.parametrize(
    ("ending", "make"),
    [("pdf", papers.pdf), ("docx", papers.word), ("pptx", papers.deck), ("html", papers.page)],
)
def test_a_documents_tables_are_stem_and_stem_2(ending, make, ask, work):
    (work / f"r.{ending}").write_bytes(make("Stock", STOCK, "The people who count it", STAFF))
    sql = "SELECT (SELECT sum(Count) FROM r), (SELECT sum(Age) FROM r_2)"
    assert "| 1500 | 76 |" in ask(sql, f"r.{ending}")


@pytest.mark.parametrize("repeat", [0, 1])
@pytest.mark.parametrize("style", [[("GRID", (0, 0), (-1, -1), 0.5, "black")], []])
def test_a_table_over_pages_is_one_and_keeps_a_column_that_a_page_leaves_empty(
    repeat, style, ask, work
):
    rows = [[f"B{n}", "" if n > 30 else f"{n}.00", f"{n}.50" * (n > 30)] for n in range(1, 101)]
    table = [["Ref", "Debit", "Credit"], *rows]
    (work / "bank.pdf").write_bytes(papers.pdf(table, repeat=repeat, style=style))
    sql = "SELECT count(*), sum(Debit), sum(Credit), max(page) FROM bank"
    assert "| 100 | 465 | 4620 | 3 |" in ask(sql, "bank.pdf")


def test_the_raw_cells_can_be_reached(ask, work):
    (work / "s.csv").write_text("a,b\n1,2\n")
    assert "| a |\n| 1 |" in ask("SELECT A FROM s__cells", "s.csv")


def test_files_of_one_shape_are_one_table_and_the_odd_one_is_named(ask, work):
    for month in range(1, 13):
        text = f"Item,Cost\nA,{month}\n" if month % 2 else f"cost;item\n{month};A\n"
        (work / f"{month:02}.csv").write_text(text)
    (work / "people.csv").write_text("Name,Age\nA,3\n")
    query = "SELECT count(DISTINCT file), sum(cost) FROM all_files"
    assert 'add "!people.csv" to paths' in ask(query, "*.csv")
    assert "| 12 | 78 |" in ask(query, "*.csv", "!people.csv")


def test_an_unreadable_file_fails_a_patterns_query_with_the_way_round(ask, work):
    (work / "a.xlsx").write_bytes(workbook(S=[["x", "y"], [1, 2]]))
    (work / "b.xlsx").write_bytes(b"PK\3\4 cut")
    assert '"!b.xlsx"' in ask("SELECT sum(y) FROM a", "*.xlsx")
    assert "| 2 |" in ask("SELECT sum(y) FROM a", "*.xlsx", "!b.xlsx")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT sum(name) FROM s", "SQL error"),
        ("SELECT name * 2 FROM s", "SQL error"),
        ("SELECT count(*) FROM s WHERE name LIKE 'école%'", "| 1 |"),
        ("SELECT lower(name) FROM s WHERE name REGEXP '^É\\w+ '", "| école ltd |"),
        ("SELECT n FROM s ORDER BY similarity(name, 'ACME, Inc.') DESC LIMIT 1", "| 2 |"),
    ],
)
def test_sql_on_text(sql, expected, ask, work):
    (work / "s.csv").write_text("name,n\nÉCOLE Ltd,1\nAcme Inc,2\n", encoding="utf-8")
    assert expected in ask(sql, "s.csv")


def test_grep_gives_file_page_and_line_and_names_what_it_could_not_search(agent, use, work):
    (work / "a.pdf").write_bytes(papers.pdf(*["Filler"] * 70, "The penalty is 5%."))
    (work / "b.docx").write_bytes(papers.word("No penalty applies."))
    (work / "c.zip").write_bytes(papers.zipped({"d.txt": "penalty"}))
    (work / "e.txt").write_text("one\npenalty")
    (work / "cut.pdf").write_bytes(b"%PDF-1.4 cut")
    text = use(agent, "grep", pattern="penalty")["text"]
    assert "a.pdf (page 2):" in text and "b.docx (page 1):1: No penalty" in text
    assert "c.zip/d.txt" in text and "e.txt:2:" in text and "Not searched: cut.pdf (" in text


def test_a_task_comes_with_the_date_and_a_bounded_view_once(agent, model, work):
    (work / "ledger.csv").write_text("Day,Amount\n2026-01-02,5\n")
    for number in range(300):
        (work / f"invoice {number}.txt").write_text("x")
    for task in ("First", "Second"):
        events_of(agent, task)
    system, first, _, second = (m["content"] for m in model.requests[-1]["messages"])
    assert 'table "ledger" ("Day", "Amount")' in first and '288 more "*.txt"' in first
    assert str(datetime.date.today()) in first and len(first) < 1000
    assert second == "Second" and "ledger" not in system and overview.OPENING not in system


def test_what_was_read_outlives_the_run(build, use, work, monkeypatch):
    (work / "r.docx").write_bytes(papers.word(STOCK))
    calls = [("parse", {"path": "r.docx"}), ("query", {"paths": ["r.docx"], "sql": "SELECT 1"})]
    first = [use(build("v04"), tool, **arguments) for tool, arguments in calls]
    monkeypatch.setattr(file_reader, "isolated", None)
    assert [use(build("v04"), tool, **arguments) for tool, arguments in calls] == first


def test_a_changed_file_is_read_again(ask, work):
    for amount in (1, 22):
        (work / "s.csv").write_text(f"a,b\nx,{amount}\n")
        assert f"| {amount} |" in ask("SELECT sum(b) FROM s", "s.csv")


def test_the_cache_is_bounded(agent, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1000)
    for number in range(9):
        cache.put(agent.workspace.store, str(number), "", bytes(300))
    assert agent.workspace.store.sql("SELECT count(*) FROM readings")[0][0] == 3
    assert cache.get(agent.workspace.store, "8") == ("", bytes(300))


def test_the_view_tells_of_gaps_but_gives_no_value(build, model, work):
    rows = "".join(f"{'EW'[n % 2]},Customer number {n},{7000 + n if n else ''}\n" for n in range(9))
    (work / "s.csv").write_text(f"side,who,paid\n{rows}")
    model.will(finish())
    events_of(build("v04"))
    view = model.requests[0]["messages"][1]["content"]
    assert """("side", "who", "paid" with empty cells)""" in view


@pytest.mark.parametrize("table", ["prices", "prices.csv", "stock_Main"])
def test_a_query_finds_the_one_file_that_paths_lacks(table, build, use, work):
    (work / "orders.csv").write_text("sku,count\nX,3\n")
    (work / "prices.csv").write_text("sku,price\nX,7\n")
    (work / "stock.xlsx").write_bytes(workbook(Main=[["sku", "price"], ["X", 7]]))
    sql, agent = f"SELECT count * price AS worth FROM orders JOIN {table} USING (sku)", build("v04")
    for paths in (["orders.csv"], []):
        assert "| 21 |" in use(agent, "query", paths=paths, sql=sql)["text"]


def test_a_query_does_not_guess_between_files_or_undo_an_exclusion(build, use, work):
    for name in ("a.csv", "b.csv", "b.tsv", "c.csv"):
        (work / name).write_text("n\n1\n")
    agent = build("v04")
    for paths, table in ((["a.csv"], "b"), (["*.csv", "!c.csv"], "c")):
        result = use(agent, "query", paths=paths, sql=f"SELECT * FROM {table}")
        assert f"no such table: {table}" in result["text"]
    assert "needs `paths`" in use(agent, "query", paths=[], sql="SELECT 1")["text"]


def test_a_keyword_may_touch_a_chinese_name(build, use, work):
    (work / "库存.csv").write_text("仓库,OR值\nON东,3\nON东,4\n西,5\n", encoding="utf-8")
    sql = "SELECT sum(OR值) AS合计 FROM库存 WHERE仓库 = 'ON东'"
    assert (
        "| 合计 |\n|---|\n| 7 |" in use(build("v04"), "query", paths=["库存.csv"], sql=sql)["text"]
    )
