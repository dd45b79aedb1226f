import asyncio
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import act, events_of, finish, workbook

from mini_agent.errors import UserError
from mini_agent.sandbox import Sandbox
from mini_agent.settings import Settings
from mini_agent.workspace.history import History
from mini_agent.workspace.textfiles import replace_once
from v08_changes import Recorder


def command(agent, name, argument=""):
    return asyncio.run(agent.commands[name](argument))


def test_diffs_speak_each_files_language(build, model, work):
    (work / "a.txt").write_text("one\ntwo\n")
    (work / "b.xlsx").write_bytes(workbook(S=[["n", "v"], ["x", 1], ["y", "=B2*2"]]))
    agent = build("v08")
    for word in ("Old", "New"):
        model.will(
            act("write_docx", path="c.docx", markdown=f"Same.\n\n{word} words."),
            act("write_pptx", path="d.pptx", slides=[{"title": "T", "bullets": [f"{word} point"]}]),
            *[act("edit_file", path="a.txt", old="two", new="2")] * (word == "New"),
            *[act("edit_xlsx", path="b.xlsx", cells=[{"cell": "B2", "value": 5}])]
            * (word == "New"),
            finish(),
        )
        events_of(agent)
    text = command(agent, "diff")
    for expected in ("-two\n+2", "S!B2: 1 -> 5", "[-Old-]{+New+} words.", "[-Old-]{+New+} point"):
        assert expected in text
    assert "B3" not in text and "c.docx: created" in command(agent, "diff", "1")


def test_undo_on_disk_and_undoing_that_and_the_log(shell, model, work):
    (work / "a.txt").write_bytes(b"old\r\n")
    writes = [act("write_file", path=name, content="new") for name in ("a.txt", "b.txt", ".env")]
    model.will(*writes, finish())
    shell.run("v08", "Tidy up", "--sync", env={"USER": "owner"})
    assert "Delete it there" in shell.run("cli", "files", "undo", "--sync").stdout
    assert (work / "a.txt").read_bytes() == b"old\r\n"
    assert shell.run("cli", "files", "undo", stdin="y\n").returncode == 0
    assert (work / "a.txt").read_text() == (work / "b.txt").read_text() == "new"
    log = shell.run("cli", "files", "log").stdout
    assert (
        'owner: "Tidy up"' in log and '"content": "new"} -> error' in log and "undo task 2" in log
    )
    (work / "a.txt").write_text("mine")
    done = shell.run("cli", "files", "undo", "1", "--sync")
    assert done.returncode == 2 and "has changed since" in done.stderr
    assert (work / "a.txt").read_text() == "mine"


def test_undo_in_a_conversation_brings_back_what_was_declined(shell, model, work):
    (work / "a.txt").write_text("old")
    model.will(act("write_file", path="a.txt", content="new"), finish())
    assert "Restored a.txt" in shell.run("v08", stdin="Go\nn\n/undo\ny\n").stderr
    assert (work / "a.txt").read_text() == "new"


def test_pruning_keeps_the_latest_and_the_files(build, use, shell):
    agent = build("v08")
    for content in ("first", "second", "third"):
        use(agent, "write_file", path="a.txt", content=content)
    assert (
        "prune" not in agent.commands
        and "Forgot 2" in shell.run("cli", "files", "prune", "1").stdout
    )
    assert "first" not in command(agent, "log")
    assert agent.workspace.store.sql("SELECT count(*) FROM blobs") == [(2,)]
    with pytest.raises(UserError, match="No change"):
        command(agent, "undo", "1")
    command(agent, "undo")
    assert agent.workspace.read("a.txt") == b"second"


def test_whose_file_it_is(build, use, work):
    (work / "a.txt").write_text("mine")
    agent = build("v08")
    history = History(agent.workspace)
    for content in ("one", "two"):
        use(agent, "write_file", path="a.txt", content=content)
    assert history.is_agents("a.txt") and history.original("a.txt") == b"mine"
    command(agent, "undo", "2")
    command(agent, "undo", "1")
    assert not history.is_agents("a.txt")


names = st.sampled_from(["a", "b", "d/c"])
change = st.tuples(st.sampled_from(["write", "edit"]), names, st.binary(max_size=9000))


@settings(max_examples=40)
@given(st.lists(st.lists(change, min_size=1, max_size=3) | st.integers(0, 8), max_size=8))
def test_undoing_everything_gives_the_original_bytes(steps):
    with tempfile.TemporaryDirectory() as home:
        given_settings = Settings(home=Path(home), user="someone", env={})
        sandbox = Sandbox(given_settings)
        sandbox.write("a", original := b"\xef\xbb\xbfstart\r\nend")
        recorder = Recorder(sandbox, given_settings)
        sandbox.wrap(recorder.record)
        for step in steps:
            try:
                if isinstance(step, int):
                    asyncio.run(recorder.undo(str(step) if step else ""))
                    continue
                recorder.task = recorder.history.begin("someone", "Go")
                for kind, path, data in step:
                    edited = kind == "edit" and replace_once(sandbox.read(path), "end", "more end")
                    sandbox.write(path, edited or data)
            except UserError:
                continue
        for task in range(recorder.history.last_task_with_changes(), 0, -1):
            if recorder.history.changes(task):
                asyncio.run(recorder.undo(str(task)))
        assert {path: sandbox.read(path) for path in sandbox.sizes()} == {"a": original}
        sandbox.store.close()
