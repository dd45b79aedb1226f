"""Nothing is written, sent or kept unasked."""

import io
import json
import os
import threading

import openpyxl
import pytest
from support import act, events_of, finish, finished, wait_for
from test_misreads import sheet

WRITES = [act("write_file", path=name, content=f"new {name}") for name in ("a.txt", "b.txt")]


@pytest.fixture
def answered(shell, model, work):
    def answered(typed, *more):
        (work / "a.txt").write_text("old")
        model.will(*WRITES, *more, finish())
        return shell.run("cli", "--stage", "v08", "Go", stdin=typed).stderr

    return answered


def pending(shell):
    lines = shell.run("cli", "files", "ls").stdout.splitlines()
    return [line.split()[-1] for line in lines if line.startswith("*")]


def test_no_discards_the_work_and_its_drafts_and_undo_brings_it_back(answered, shell, work):
    said = answered("\nmaybe\nn\n", act("write_file", path=".scratch/c.txt", content="new"))
    assert said.count("Write them") == 3 and "-old" in said and "+new a.txt" in said
    assert shell.run("cli", "files", "cat", "a.txt").stdout == "old"
    assert shell.run("cli", "files", "ls").stdout.split() == ["3", "a.txt"]
    shell.run("cli", "files", "undo", stdin="y\n")
    assert sorted(os.listdir(work)) == ["a.txt", "b.txt"]
    assert (work / "a.txt").read_text() == "new a.txt"


def test_some_files_are_taken_and_not_others(answered, shell, work):
    assert "2. create  b.txt" in answered("2\n")
    assert (work / "a.txt").read_text() == "old" and (work / "b.txt").exists()
    assert not pending(shell)


def test_with_no_answer_the_work_waits_and_drafts_are_never_written(answered, shell, tmp_path):
    assert ".scratch" not in answered("\n", act("write_file", path=".scratch/c.txt", content="c"))
    assert pending(shell) == ["a.txt", "b.txt"]
    shell.run("cli", "files", "export", tmp_path / "all")
    assert sorted(os.listdir(tmp_path / "all")) == ["a.txt", "b.txt"]


def test_export_leaves_a_running_tasks_files_alone(shell, model, work, tmp_path):
    go = threading.Event()
    model.will(WRITES[0], lambda _: go.wait(60) and finish())
    task = shell.start("cli", "--stage", "v03", "Go")
    wait_for(lambda: len(model.requests) == 2)
    for folder in ([], [tmp_path / "all"]):
        assert "still running" in shell.run("cli", "files", "export", *folder).stderr
    assert not os.listdir(work) and not (tmp_path / "all").exists()
    go.set()
    finished(task)
    assert shell.run("cli", "files", "export").returncode == 0 and os.listdir(work) == ["a.txt"]


def test_the_opening_view_has_no_cell(build, model, work):
    (work / "logins.csv").write_text("site,password\nbank,hunter2\n")
    events_of(build("v04"))
    assert '"password"' in (sent := model.requests[0]["messages"][-1]["content"])
    assert "hunter2" not in sent and "bank" not in sent


@pytest.mark.parametrize(("key", "is_named"), [("mcpServers", False), ("servers", True)])
def test_the_mcp_file_is_a_credential(key, is_named, build, use, work):
    (path := work / "tools.json").write_text(json.dumps({key: {"a": {"env": {"K": "hunter2"}}}}))
    agent = build("v03", mcp=str(path) if is_named else "")
    assert "hunter2" not in use(agent, "read_file", path="tools.json")["text"]


@pytest.mark.parametrize("stage", ["v01", "v02"])
@pytest.mark.parametrize("path", [".netrc", "../key.txt", "link.txt"])
def test_a_hidden_or_outside_file_is_read_only_with_leave(stage, path, shell, model, work):
    for secret in (work / ".netrc", work.parent / "key.txt"):
        secret.write_text("hunter2")
    (work / "link.txt").symlink_to(work / ".netrc")
    for answer in "ny":
        model.will(act("read_file", path=path), finish())
        shell.run(stage, "Go", stdin=f"{answer}\n")
        assert ("hunter2" in str(model.requests[-1])) == (answer == "y")


def test_what_is_hidden_reaches_a_new_file_only_by_name(build, use, work):
    def fill(book, page):
        hidden = book.add_worksheet("Old")
        for each, row in [(page, ["Tea", 5, 2]), (hidden, ["Gin", 9, 8])]:
            each.write_row(0, 0, ["item", "price", "cost"])
            each.write_row(1, 0, row)
        page.set_column(2, 2, options={"hidden": True})
        hidden.hide()

    def written(sql):
        sheets = [{"name": "S", "sql": sql}]
        seen = use(agent, "write_xlsx", path="a.xlsx", paths=["t.xlsx"], sheets=sheets)
        if seen["is_error"]:
            return seen["text"]
        return list(
            openpyxl.load_workbook(io.BytesIO(agent.workspace.read("a.xlsx"))).active.values
        )[1:]

    (work / "t.xlsx").write_bytes(sheet(fill))
    agent = build("v04")
    assert written("SELECT * FROM t") == [("Tea", 5)]
    assert written("SELECT item, cost FROM t") == [("Tea", 2)]
    assert written("SELECT item FROM t_Old") == [("Gin",)]
    assert "is a hidden sheet" in written("SELECT item FROM all_files")
