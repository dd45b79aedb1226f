"""v13's tools in a whole agent: recorded, undoable, checked, repeatable, and in every shell."""

import asyncio
import io
import json
import threading

import docx
import openpyxl
import pypdfium2
import pytest
from shells import ME, READY, documents
from support import act, events_of, finish, observations, wait_for, workbook

from mini_agent.cli.stages import FULLEST
from mini_agent.documents import batches
from mini_agent.writers import docx as docx_writer

OWED = [["name", "owed"], ["Acme A/S", 12500.5], ["Birch", 800]]
MERGE = {
    "path": "letter.docx",
    "edits": [],
    "paths": ["owed.xlsx"],
    "for_each": "SELECT name, owed FROM owed",
    "save_as": "out/{{name}}.docx",
}
DIE_AFTER_SAVING = """
import os
from mini_agent.cli.commands import main
from mini_agent.documents import batches
save = batches._save
batches._save = lambda *args: (save(*args), os._exit(9))
main()
"""


@pytest.fixture
def agent(build, work):
    (work / "owed.xlsx").write_bytes(workbook(S=OWED))
    (work / "letter.docx").write_bytes(docx_writer.write("Dear {{name}}: pay {{owed}}.", []))
    (work / "terms.docx").write_bytes(docx_writer.write("Pay in 30 days. Fee: 9,871. TBD.", []))
    return build("v13")


def words(data):
    return "".join(each.text for each in docx.Document(io.BytesIO(data)).paragraphs)


def test_saving_many_files_leaves_the_event_loop_free(agent):
    threads = set()
    agent.workspace.wrap(lambda write, *file: (threads.add(threading.get_ident()), write(*file)))
    asyncio.run(batches.save(agent.workspace, {"a.txt": b"a", "b.txt": b"b"}))
    assert len(threads) == 1 and threading.get_ident() not in threads


def test_the_first_request_is_under_23_kb(build, model):
    model.will(finish())
    events_of(build(FULLEST))
    assert len(json.dumps(model.requests[0], separators=(",", ":"))) < 23_000


@pytest.mark.slow
def test_a_mail_merge_is_joined_checked_and_undone(agent, model):
    join = act("convert", paths=["out/*"], target="out/all.pdf")
    model.will(act("edit_document", **MERGE), join, join, finish())
    events = events_of(agent)
    assert not any(each["is_error"] for each in observations(events))
    assert events[-1]["files"] == ["out/Acme A_S.docx", "out/Birch.docx", "out/all.pdf"]
    assert words(agent.workspace.read("out/Acme A_S.docx")) == "Dear Acme A/S: pay 12,500.50."
    assert len(pypdfium2.PdfDocument(agent.workspace.read("out/all.pdf"))) == 2
    assert [each["level"] for each in events[-1]["checks"]] == ["computed"] * 2
    asyncio.run(agent.commands["undo"](""))
    assert not agent.workspace.versions()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"save_as": "out.docx"}, "by a column of ['name', 'owed']"),
        ({"save_as": "{{name}}.pdf"}, "use convert"),
        ({"for_each": "SELECT 'a' AS name, owed FROM owed"}, "two rows would both be out/a.docx"),
        ({"save_as": "../{{name}}.docx"}, "outside the workspace"),
        ({"for_each": None, "paths": None}, "nothing to change"),
    ],
)
def test_a_bad_merge_writes_nothing(agent, use, change, message):
    assert message in use(agent, "edit_document", **MERGE | change)["text"]
    assert not agent.workspace.versions()


@pytest.mark.parametrize("save_as", [None, "new.docx"])
def test_only_what_an_edit_adds_is_checked(agent, model, save_as):
    new = "{{SELECT count(*) FROM owed}} days, or 4,321"
    edit = {"edits": [{"old": "30 days", "new": new}], "paths": ["owed.xlsx"], "save_as": save_as}
    model.will(act("edit_document", path="terms.docx", **edit), *[finish()] * 3)
    stop = events_of(agent)[-1]
    levels = {each["text"]: each["level"] for each in stop["checks"]}
    assert levels == {"2": "computed", "4,321": "unverified"} and "TBD" not in stop["answer"]


def test_a_query_fills_a_step(agent, use):
    steps = [
        {"do": "set", "range": "D2", "sql": "SELECT owed * 2 FROM owed"},
        {"do": "sheet", "range": "Sum", "sql": "SELECT sum(owed) AS total FROM owed"},
    ]
    use(agent, "edit_xlsx", path="owed.xlsx", paths=["owed.xlsx"], steps=steps)
    first, second = openpyxl.load_workbook(io.BytesIO(agent.workspace.read("owed.xlsx")))
    assert (first["D3"].value, list(second.values)) == (1600, [("total",), (13300.5,)])


def test_copies_are_filed_by_a_query_and_stay_the_user_s_files(agent, model):
    sql = "SELECT 'owed.xlsx', name || '/' FROM owed WHERE owed < 1000"
    copy = act("copy_files", paths=["owed.xlsx"], sql=sql)
    answer = "{{SELECT sum(owed) FROM owed}}"
    model.will(copy, copy, act("finish", answer=answer, paths=["Birch/owed.xlsx"]))
    events = events_of(agent)
    assert "Already there" in observations(events)[1]["text"]
    assert events[-1]["files"] == ["Birch/owed.xlsx"]
    assert events[-1]["answer"].endswith("Sources: Birch/owed.xlsx, owed.xlsx.")


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("letter.docx", "terms.docx", "another file is already at terms.docx"),
        ("letter.docx", "TERMS.docx", "another file is already at"),
        ("letter.docx", "a.docx", "terms.docx and letter.docx would both be a.docx"),
        ("letter.docx", "b.pdf", "use convert"),
        ("letter.docx", "b:c.docx", "b:c.docx"),
        ("gone.docx", "b.docx", "no file gone.docx"),
        ("letter.docx", " ", "needs a source and a target"),
    ],
)
def test_one_bad_copy_stops_them_all(agent, use, source, target, message):
    files = [{"source": "terms.docx", "target": "a.docx"}, {"source": source, "target": target}]
    seen = use(agent, "copy_files", files=files)
    assert seen["is_error"] and message.lower() in seen["text"].lower()
    assert not agent.workspace.versions()


def test_a_copy_does_not_launder_an_invented_figure(agent, model):
    model.will(
        act("write_file", path="a.csv", content="n\n7654"),
        act("copy_files", files=[{"source": "a.csv", "target": "b.csv"}]),
        act("compare", old="b.csv", new="owed.xlsx"),
        *[act("finish", answer="{{SELECT n FROM b}}", paths=["b.csv"])] * 3,
    )
    assert {each["level"] for each in events_of(agent)[-1]["checks"]} == {"unverified"}


def test_a_template_reaches_the_writer(agent, use, work):
    (template := docx.Document()).sections[0].header.paragraphs[0].text = "Letterhead"
    template.save(work / "ours.docx")
    use(agent, "write_docx", path="r.docx", markdown="Hello", template="ours.docx")
    written = docx.Document(io.BytesIO(agent.workspace.read("r.docx")))
    assert written.sections[0].header.paragraphs[0].text == "Letterhead"


@pytest.mark.slow
def test_an_edit_that_a_crash_cut_short_happens_once(agent, shell, model, work):
    (work.parent / "die.py").write_text(DIE_AFTER_SAVING)
    edits = [{"old": "days", "new": "working days"}]
    model.will(act("edit_document", path="terms.docx", edits=edits), finish())
    assert shell.run(work.parent / "die.py", "Go").returncode == 9
    assert shell.run("cli", "--continue", "--sync").returncode == 0
    assert words((work / "terms.docx").read_bytes()).startswith("Pay in 30 working days.")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["v13-sqlite", "v13-postgres"], indirect=True)
def test_a_merge_over_http(api, model, agent, work):
    merge = MERGE | {"path": "downloads/letter.docx", "paths": ["downloads/owed.xlsx"]}
    model.will(act("edit_document", **merge), act("view", path="out/Birch.docx"), finish())
    client = api.start()
    for name in ("letter.docx", "owed.xlsx"):
        client.post("/files", files={"file": (name, (work / name).read_bytes())})
    assert api.result(api.submit("Go"))["files"] == ["out/Acme A_S.docx", "out/Birch.docx"]
    assert words(client.get("/files/out/Birch.docx").content) == "Dear Birch: pay 800.00."
    assert model.requests[-1]["messages"][-1]["content"][-1]["type"] == "image_url"


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["v13-sqlite"], indirect=True)
def test_telegram_delivers_an_edited_and_converted_file(bot, telegram, model):
    model.will(
        act("write_docx", path="a.docx", markdown="Pay now."),
        act("edit_document", path="a.docx", edits=[{"old": "now", "new": "soon"}]),
        act("convert", paths=["a.docx"], target="a.pdf"),
        finish(),
    )
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    pdf = pypdfium2.PdfDocument(wait_for(lambda: documents(telegram).get("a.pdf")))
    assert "Pay soon." in pdf[0].get_textpage().get_text_range()


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_demo(shell, work, language):
    done = shell.run("cli", "demo", "--stage", "v13", "--lang", language, "--workdir", work)
    (path,) = work.glob("*.xlsx")
    rows = list(openpyxl.load_workbook(path, data_only=True).active.values)
    assert done.returncode == 0 and rows[-1][1:] == (290_000, 306_870, 16_870)


def test_a_query_in_a_cell_is_filled_in_and_counts_as_computed(build, model, work):
    (work / "s.csv").write_text("id,amount\n007,1200.5\n008,3400\n")
    total, first = "{{SELECT sum(amount) FROM s}}", "{{SELECT min(id) FROM s}}"
    rows = [["What", "Value"], ["Sum", total], ["First", first], ["Note", f"Of {total}"]]
    edits = {"cells": [{"cell": "C2", "value": total}], "append": [["Again", total]]}
    edits["steps"] = [{"do": "set", "range": "D2", "rows": [[total]]}]
    writing = act("write_xlsx", path="o.xlsx", sheets=[{"name": "S", "rows": rows}])
    model.will(writing, act("edit_xlsx", path="o.xlsx", **edits), finish())
    stop = events_of(agent := build("v13"))[-1]
    sheet = openpyxl.load_workbook(io.BytesIO(agent.workspace.read("o.xlsx"))).active
    values = [sheet[cell].value for cell in ("B2", "C2", "D2", "B5", "B3", "B4")]
    assert values == [4600.5] * 4 + ["007", "Of 4,600.5"]
    assert {check["level"] for check in stop["checks"]} == {"computed"}


def test_other_files_in_paths_are_not_taken_as_edited(build, use, work):
    for name in ("a.xlsx", "b.xlsx"):
        (work / name).write_bytes(workbook(S=[["item", "cost"], ["tea", 1]]))
    agent, cells = build("v13"), [{"cell": "B2", "value": 2}]
    said = use(agent, "edit_xlsx", path="a.xlsx", paths=["a.xlsx", "b.xlsx"], cells=cells)
    assert "one call for each file" in said["text"]
    said = use(agent, "edit_xlsx", path="a.xlsx", paths=["a.xlsx"], cells=cells)
    assert "Set B2" in said["text"]
