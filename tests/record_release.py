"""Run a released commit, and keep what it stores in tests/released/COMMIT.

Run, with every extra and Postgres: PYTHONPATH=benchmarks python tests/record_release.py COMMIT
The model is scripted. test_released.py opens the result with today's code.
"""

import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pg_server
from shells import KEY, Api
from support import ROOT, FakeModel, Shell, act, finish

from mini_agent.settings import Settings

# The process dies when a tool has written its file, and that step has no checkpoint yet.
CUT_OFF = """
import os, v03_fs_sandbox as v03, v12_durable as v12
from mini_agent import terminal
run = v03.EditFile.run
async def dying(self, agent):
    await run(self, agent)
    os._exit(9)
v03.EditFile.run = dying
terminal.main(v12.build, "")
"""
PLAN = act("plan", items=[{"text": "Add a line", "state": "doing"}])


def in_a_terminal(shell, model, state):
    (shell.work / "a.txt").write_text("old\n")
    (shell.work / "log.txt").write_text("END\n")
    (shell.work / "sales.csv").write_text("line,amount\nA,14321.5\nB,4813\n")
    edit = act("edit_file", path="a.txt", old="old", new="new")
    model.will(act("remember", note="Report in 万元."), edit, finish())
    (state / "run.jsonl").write_text(shell.run("v12", "First", "--sync", "--json").stdout)
    query = act("query", paths=["sales.csv"], sql="SELECT sum(amount) FROM sales")
    model.will(query, act("write_file", path="草稿.md", content="Not on disk"), finish())
    shell.run("v12", "Second", "--continue")
    (script := state.parent / "cut_off.py").write_text(CUT_OFF)
    model.will(PLAN, act("edit_file", path="log.txt", old="END", new="line\nEND"))
    assert shell.run(script, "Third", "--continue").returncode == 9


def in_a_server(shell, model, stage):
    """One task has ended, one waits for an answer, and one waits for its turn."""
    api = Api(shell, "serve", "--stage", stage, "--port", "0", AGENT_API_KEYS=KEY)
    api.start().post("/files", files={"file": ("sent.txt", b"uploaded")})
    model.will(PLAN, finish())
    api.result(api.submit("Ended"))
    model.will(act("write_file", path="b.txt", content="half"), act("ask_user", question="Which?"))
    api.question(api.submit("Asking"))
    api.submit("Waiting")
    api.kill()


def record(tree, target, name, postgres):
    with tempfile.TemporaryDirectory() as folder:
        state, model = Path(folder, "state"), FakeModel()
        (state / "work").mkdir(parents=True)
        shell = Shell(state / "work", state / "home", model.url, root=tree)
        shell.env["USER"] = "owner"
        if name == "postgres":
            shell.env["AGENT_DATABASE_URL"] = url = postgres.new_database()
        if name != "plain":
            in_a_terminal(shell, model, state)
        in_a_server(shell, model, "v11" if name == "plain" else "v12")
        if name == "postgres":
            command = [postgres.programs / "pg_dump", "--no-owner", "--inserts", url]
            dump = subprocess.check_output(command, text=True)
            (state / "postgres.sql").write_text(dump.replace(socket.gethostname() + "-", "host-"))
        (state / "workspace_id").write_text(Settings(shell.work).workspace_id)
        shutil.copy(tree / "mini_agent/demo/scripts/v03-en.json", state / "script.json")
        (state / "service.log").unlink()
        shutil.make_archive(target / name, "zip", state)


def main(commit):
    (target := ROOT / "tests/released" / commit).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as tree, pg_server.started() as postgres:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
        for name in ("sqlite", "postgres", "plain"):
            record(Path(tree), target, name, postgres)


if __name__ == "__main__":
    main(sys.argv[1])
