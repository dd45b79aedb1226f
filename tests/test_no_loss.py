"""Each way in which work was lost, or written unasked, in real processes."""

import io
import os
import shutil
import sys
import threading

import docx
import pptx
import pytest
from support import act, events_of, finish, finished, wait_for, workbook
from test_v12 import killing

from mini_agent import folder_identity

pytestmark = pytest.mark.slow  # the quick command has test_no_loss_machine.py
WRITE = act("write_file", path="a.txt", content="the agent's")


@pytest.fixture
def paused(shell, model):
    """Start a task that takes `actions`, and then waits until what this returns is called."""

    def paused(*actions, then=WRITE):
        go = threading.Event()
        model.will(*actions, lambda _: go.wait(60) and then, finish())
        process = shell.start("v08", "First", "--sync")
        wait_for(lambda: len(model.requests) > len(actions))
        return lambda: (model.will(finish()), go.set(), finished(process))[-1]

    return paused


@pytest.mark.parametrize("who", ["the user", "a second terminal"])
def test_a_change_made_during_a_task_is_kept(who, paused, shell, model, work):
    (work / "a.txt").write_text("old")
    resume = paused()
    if who == "the user":
        (work / "a.txt").write_text("theirs")
        shell.run("cli", "files", "ls")
    else:
        model.will(act("write_file", path="a.txt", content="theirs"), finish())
        shell.run("v08", "Second", "--sync")
    assert "Not written: a.txt" in resume().stderr and (work / "a.txt").read_text() == "theirs"
    shell.run("cli", "files", "ls")
    assert shell.run("cli", "files", "cat", "a (agent's copy).txt").stdout == "the agent's"


def test_sync_leaves_a_running_tasks_files_and_pending_ones(paused, shell, model, work):
    resume = paused(act("write_file", path="half.txt", content="half"), then=finish())
    model.will(WRITE, finish())
    shell.run("v08", "Second")
    edit = act("edit_file", path="a.txt", old="the", new="an")
    model.will(edit, act("write_file", path="b.txt", content="b"), finish())
    done = shell.run("v08", "Third", "--sync")
    assert os.listdir(work) == ["b.txt"] and "you have not accepted" in done.stderr
    assert resume().returncode == 0 and sorted(os.listdir(work)) == ["b.txt", "half.txt"]


@pytest.fixture
def declined(shell, model, tmp_path):
    (job := tmp_path / "job").mkdir()
    if not folder_identity.of(job):
        pytest.skip("this disk keeps no time of birth for a folder")
    model.will(WRITE, finish())
    shell.run("v08", "Go", "--workdir", job)
    return job


def test_a_new_folder_of_the_same_name_starts_empty(declined, shell, tmp_path):
    shutil.rmtree(declined)
    declined.mkdir()
    done = shell.run("v08", "Go", "--workdir", declined, "--sync")
    shell.run("cli", "files", "export", "--workdir", declined)
    assert not os.listdir(declined)
    user = done.stderr.partition("--user ")[2].split()[0]
    shell.run("cli", "files", "export", tmp_path / "saved", "--user", user)
    assert os.listdir(tmp_path / "saved") == ["a.txt"]


def test_a_renamed_folder_keeps_its_work(declined, shell, tmp_path):
    declined.rename(renamed := tmp_path / "renamed")
    declined.mkdir()
    assert not shell.run("cli", "files", "ls", "--workdir", declined).stdout
    shell.run("cli", "files", "export", "--workdir", renamed)
    assert os.listdir(renamed) == ["a.txt"]


def test_a_restored_folder_keeps_its_history(declined, shell, tmp_path):
    shell.run("cli", "files", "export", "--workdir", declined)
    shutil.copytree(declined.rename(tmp_path / "backup"), declined)
    assert "changed a.txt" in shell.run("cli", "files", "log", "--workdir", declined).stdout


def test_a_stale_task_resumed_replaces_no_newer_work(shell, model, work):
    (work / "a.txt").write_text("old")
    model.will(act("read_file", path="a.txt"), killing(lambda: first))
    (first := shell.start("v12", "First")).wait()
    model.will(act("write_file", path="a.txt", content="newer"), finish())
    shell.run("v08", "Second", "--sync")
    model.will(WRITE, finish())
    done = shell.run("v12", "--continue", "--sync")
    assert "Not written: a.txt" in done.stderr and (work / "a.txt").read_text() == "newer"


def test_an_undo_that_was_killed_is_finished_and_leaves_no_draft(shell, model, work):
    (work / "a.txt").write_text("old")
    model.will(WRITE, finish())
    shell.run("v08", "Go", "--sync")
    dying = "import os; os.fsync = lambda _: os._exit(9); import mini_agent.__main__ as m; m.main()"
    (work.parent / "die.py").write_text(dying)
    assert shell.run(work.parent / "die.py", "files", "undo", "--sync").returncode == 9
    assert len(os.listdir(work)) == 2
    assert "finishes it" in shell.run("cli", "files", "undo", "--sync").stdout
    assert os.listdir(work) == ["a.txt"] and (work / "a.txt").read_text() == "old"


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
@pytest.mark.parametrize("kilobytes", [40, 150, 400, 900])
def test_a_full_disk_is_one_line(kilobytes, shell, model, work):
    """No file may grow past the limit, which SQLite meets as it would a full disk."""
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({kilobytes}000,) * 2)"
    program = f"import resource, v12_durable as v12; {limit}; v12.terminal.main(v12.build, '')"
    (work.parent / "full.py").write_text(program)
    model.will(*(act("write_file", path=f"{n}.txt", content="x" * 99_000) for n in range(30)))
    done = shell.run(work.parent / "full.py", "Go")
    assert done.returncode in (1, 2) and "disk" in done.stderr.splitlines()[-1]


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def test_what_a_new_file_drops_is_told_to_the_model_and_the_user(shell, model, work):
    letter, deck = docx.Document(), pptx.Presentation()
    letter.sections[0].header.paragraphs[0].text = "Letterhead"
    for _ in range(3):
        deck.slides.add_slide(deck.slide_layouts[0])
    (work / "a.docx").write_bytes(saved(letter))
    (work / "a.pptx").write_bytes(saved(deck))
    (work / "a.xlsx").write_bytes(workbook(**{"S": [["n"]], "R&D": [["n"]]}))
    writes = [
        act("write_xlsx", path="a.xlsx", sheets=[{"name": "S", "rows": [["n"], ["x"]]}]),
        act("write_docx", path="a.docx", markdown="New"),
        act("write_pptx", path="a.pptx", slides=[{"title": "New"}]),
    ]
    model.will(*writes, writes[1], finish())
    listed = shell.run("v04", "Go", stdin="y\n").stderr.partition("Write them")[0]
    for lost in ("sheet 'R&D'", "header, template", "slides (3 before, 1 now), template"):
        assert lost in listed and lost in str(
            [m["content"] for m in model.requests[-1]["messages"]][1:]
        ).replace("\\'", "'")
    model.will(*writes, finish())
    assert "file drops" not in shell.run("v04", "Again", "--sync").text


@pytest.mark.parametrize("stage", ["v08", "v12"])
def test_many_edits_in_a_task_keep_only_the_first_and_last_bytes(stage, build, model, work):
    (work / "a.txt").write_text("<0>")
    edits = [act("edit_file", path="a.txt", old=f"<{n}>", new=f"<{n + 1}>") for n in range(20)]
    model.will(*edits, finish())
    events_of(agent := build(stage))
    assert sorted(agent.workspace.store.sql("SELECT data FROM blobs")) == [(b"<0>",), (b"<20>",)]
