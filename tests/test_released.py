"""What a release stored still opens."""

import subprocess
import zipfile
from pathlib import Path

import pytest
from shells import KEY, Api
from support import ROOT, finish

from mini_agent.settings import Settings

RELEASES = sorted((ROOT / "tests/released").iterdir())
DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release, shell, tmp_path, request):
    """Unpack what a release wrote. A workspace is named after its folder, so it is renamed."""

    def stored(name):
        zipfile.ZipFile(release / f"{name}.zip").extractall(tmp_path)
        old, new = (tmp_path / "workspace_id").read_text(), Settings(shell.work).workspace_id
        for path in list(tmp_path.glob(f"home/*/{old}*")):
            path.rename(path.with_name(path.name.replace(old, new)))
        if name == "postgres":
            request.getfixturevalue("shared")
            psql = request.getfixturevalue("postgres").programs / "psql"
            command = [psql, "-q", "-vON_ERROR_STOP=1", shell.env["AGENT_DATABASE_URL"]]
            dump = (tmp_path / "postgres.sql").read_bytes().replace(old.encode(), new.encode())
            subprocess.run(command, input=dump, check=True, capture_output=True)

    return stored


@pytest.mark.parametrize("database", DATABASES)
def test_a_workspace_opens_with_its_history_notes_and_conversation(database, stored, shell, model):
    stored(database)
    assert shell.run("cli", "files", "cat", "草稿.md").stdout == "Not on disk"
    assert shell.run("cli", "memory").stdout == "1. Report in 万元.\n"
    model.will(finish("Sales were 19,134.5."))
    done = shell.run("v11", "And the sum?", "--continue")
    assert (
        "Checked: 1 matched to a source." in done.stdout
        and "草稿.md" in done.stderr.split("not on disk")[1]
    )
    said = [message["content"] for message in model.requests[0]["messages"]]
    assert "Report in 万元." in said[0] and {"First", "Second", "Third"} <= set(said)
    assert 'owner: "First"' in shell.run("cli", "files", "log").stdout
    assert shell.run("cli", "files", "undo", "1", "--sync").returncode == 0
    assert (shell.work / "a.txt").read_text() == "old\n"


@pytest.mark.parametrize("database", DATABASES)
def test_a_task_that_was_cut_off_goes_on_and_writes_once(database, stored, shell, model):
    stored(database)
    done = shell.run("v12", "--continue", "--sync")
    assert (shell.work / "log.txt").read_text() == "line\nEND\n"
    assert model.requests[0]["messages"][-1]["content"] == "Result: Edited log.txt."
    assert "Not marked as done: Add a line" in done.stdout and len(model.requests) == 2


@pytest.mark.parametrize("kind", [*DATABASES, "plain"])
def test_a_queue_opens_and_its_tasks_end(kind, stored, shell, model):
    stored(kind)
    stage = "v11" if kind == "plain" else "v12"
    api = Api(shell, "serve", "--stage", stage, "--port", "0", AGENT_API_KEYS=KEY)
    try:
        me = api.start()
        waiting, asking, ended = (f"/tasks/{each['task_id']}" for each in me.get("/tasks").json())
        assert me.get(ended).json()["plan"] == [{"text": "Add a line", "state": "doing"}]
        if kind != "plain":
            assert me.get(asking).json()["question"] == "Which?"
            assert me.post(f"{asking}/answer", json={"answer": "That."}).status_code == 204
        assert api.result(asking)["reason"] == ("interrupted" if kind == "plain" else "done")
        assert api.result(waiting)["status"] == "success" and "Ended" in str(model.requests[-1])
        assert me.get("/files/b.txt").text == "half"
        assert me.get("/files/downloads/sent.txt").text == "uploaded"
    finally:
        api.kill()


def test_a_run_replays_and_a_script_plays(stored, shell, tmp_path):
    stored("sqlite")
    assert shell.run("cli", "replay", tmp_path / "run.jsonl").returncode == 0
    assert "Edited a.txt" in Path(tmp_path, "run.html").read_text(encoding="utf-8")
    done = shell.run("v03", "Go", "--model", f"script:{tmp_path / 'script.json'}")
    assert done.returncode == 0 and "off limits" in done.stdout
