import asyncio
import io

import docx
import openpyxl
import pytest
from support import workbook

from mini_agent.documents import file_reader
from mini_agent.errors import UserError


@pytest.fixture
def agent(build, work):
    (work / "sales.csv").write_text('line,amount\nA,"1,200.5"\n=cmd(),300\n')
    return build("v04")


def test_figures_reach_a_workbook_without_the_model_and_text_stays_text(agent, use):
    sheet = {"name": "S", "sql": "SELECT * FROM sales", "total": "Total"}
    assert not use(agent, "write_xlsx", path="r.xlsx", paths=["sales.csv"], sheets=[sheet])[
        "is_error"
    ]
    cells = openpyxl.load_workbook(
        io.BytesIO(agent.workspace.read("r.xlsx")), data_only=True
    ).active
    assert list(cells.values)[1:] == [("A", 1200.5), ("=cmd()", 300), ("Total", 1500.5)]


def test_a_word_file_takes_queries_in_text_and_tables(agent, use):
    markdown = "Sales were {{SELECT sum(amount) FROM sales}}.\n\n[table 1]"
    tables = [{"sql": "SELECT * FROM sales"}]
    use(agent, "write_docx", path="r.docx", paths=["sales.csv"], markdown=markdown, tables=tables)
    written = docx.Document(io.BytesIO(agent.workspace.read("r.docx")))
    assert written.paragraphs[0].text == "Sales were 1,500.5."
    assert written.tables[0].cell(1, 1).text == "1,200.5"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"slides": [{"title": "{{SELECT NULL}}"}]}, "must give one value"),
        ({"slides": [{"title": "T", "sql": "SELECT * FROM sales WHERE 0"}]}, "no rows"),
        ({"slides": [{"title": "T", "sql": "SELECT nope FROM sales"}]}, '"amount" number'),
        ({"slides": [{"title": "T", "sql": "SELECT 1"}], "paths": None}, "needs `paths`"),
        ({"slides": [{"title": "T"}], "path": "r.txt"}, "must end in .pptx"),
        ({"slides": [{"title": "T"}], "path": "../r.pptx"}, "outside"),
    ],
)
def test_a_writer_that_fails_writes_nothing(arguments, message, agent, use):
    result = use(agent, "write_pptx", **{"path": "r.pptx", "paths": ["sales.csv"]} | arguments)
    assert result["is_error"] and message in result["text"] and not agent.workspace.versions()


def test_the_cache_is_keyed_by_content(monkeypatch):
    first, second = workbook(S=[["first"]]), workbook(S=[["second"]])
    for data, word in [(first, "first"), (second, "second")]:
        assert word in asyncio.run(file_reader.read("a.xlsx", data)).pages[0].text
    monkeypatch.setattr(file_reader, "isolated", None)
    assert "first" in asyncio.run(file_reader.read("moved.xlsx", first)).pages[0].text


def test_endless_sql_is_stopped_and_the_event_loop_keeps_turning(monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    monkeypatch.setattr(file_reader, "QUERY_SECONDS", 1)

    async def watch():
        task, turns = asyncio.create_task(file_reader.query({}, endless)), 0
        while not task.done():
            turns += 1
            await asyncio.sleep(0)
        return turns, task.exception()

    turns, error = asyncio.run(watch())
    assert turns > 20 and isinstance(error, UserError) and "Stopped after" in str(error)


def test_an_edit_appends_a_querys_rows(build, use, work, agent):
    (work / "book.xlsx").write_bytes(workbook(S=[["line", "amount"], ["Z", 1]]))
    edit = {
        "cells": [{"cell": "B2", "value": 2}],
        "sql": "SELECT * FROM sales",
        "paths": ["sales.csv"],
    }
    assert "Wrote book.xlsx" in use(agent, "edit_xlsx", path="book.xlsx", **edit)["text"]
    cells = openpyxl.load_workbook(io.BytesIO(agent.workspace.read("book.xlsx"))).active
    assert list(cells.values)[1:] == [("Z", 2), ("A", 1200.5), ("=cmd()", 300)]


def test_an_edit_keeps_the_chart_in_the_same_file(agent, use):
    sheet = {"name": "S", "rows": [["line", "amount"], ["A", 1]], "chart": "bar"}
    use(agent, "write_xlsx", path="r.xlsx", sheets=[sheet])
    text = use(agent, "edit_xlsx", path="r.xlsx", cells=[{"cell": "B2", "value": 2}])["text"]
    edited = openpyxl.load_workbook(io.BytesIO(agent.workspace.read("r.xlsx"))).active
    assert text.startswith("Wrote r.xlsx") and edited["B2"].value == 2 and edited._charts
    text = use(agent, "edit_xlsx", path="r.xlsx", cells=[{"cell": "A", "value": 3}])["text"]
    assert 'The cell beside it is "B2", and holds 2' in text
