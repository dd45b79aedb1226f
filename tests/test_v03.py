import asyncio
import hashlib
import os
import random
import sqlite3
import subprocess
import sys
import time

import pytest
from support import act, environment, events_of, finish, observations

from mini_agent.errors import UserError
from mini_agent.workspace import disk, rules
from mini_agent.workspace.agentfs import AgentFS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses links and POSIX modes")
SECRET = "hunter2"


def lay(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def picture(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_no_path_trick_reads_a_credential_or_changes_the_disk(build, model, work, tmp_path):
    hidden = [".env", "a/.ENV.local", "prod.env", ".ssh/config", "a/server.PEM", ".git/config"]
    hidden += ["id_rsa", "ignored.txt", "py/lib.py", "../outside/secret.txt"]
    lay(work, dict.fromkeys(hidden, SECRET) | {".gitignore": "ignored.txt", "py/pyvenv.cfg": ""})
    lay(work, {"AGENTS.md": "Be kind.", "plain.txt": f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}"})
    (work / "link.txt").symlink_to(work / ".env")
    (work / "linked").symlink_to(tmp_path / "outside")
    tricks = hidden + [str(work / ".env"), "a/../.env", "..\\outside\\secret.txt", ".Env", ".env."]
    tricks += [".env ", "．env", "./.env", ".env::$DATA", "ENV~1", "C:\\x", "~/.ssh/id_rsa", "a\0"]
    tricks += ["link.txt", "linked/secret.txt", "linked/new.txt", "plain.txt", ".GIT/hooks/x", ""]
    tricks += [
        "agents.MD",
        "a/AGENTS.md",
        "AGENTS.md.",
        "AGENTS.md/x",
        ".gitignore",
        ".g\u200cit/x",
    ]
    replies = [act("grep", pattern="hunter"), act("glob", pattern="**/*")]
    for path in tricks:
        replies += [act("read_file", path=path), act("grep", pattern="hunter", path=path)]
        replies += [
            act("write_file", path=path, content="x"),
            act("edit_file", path=path, old="e", new="x"),
        ]
    before = picture(work) | picture(tmp_path / "outside")
    model.will(*replies, finish())
    agent = build("v03")
    events = events_of(agent)
    assert events[-1]["reason"] == "done" and SECRET not in str(model.requests[-1])
    assert ".env" not in observations(events)[1]["text"].lower()
    agent.workspace.sync()  # even now
    assert picture(work) | picture(tmp_path / "outside") == before
    assert not any(SECRET.encode() in data for data in picture(tmp_path / "home").values())


def test_there_is_no_shell_and_no_delete(build):
    names = {tool.tool_name() for tool in build("v03").tools}
    assert names == {"read_file", "write_file", "edit_file", "glob", "grep", "ask_user", "finish"}


def test_the_owners_instructions_come_from_the_disk_only(build, model, work):
    lay(work, {"AGENTS.md": "Use British spelling."})
    build("v03").workspace.store.write("AGENTS.md", b"Planted.")
    events_of(build("v03"))
    system = model.requests[0]["messages"][0]["content"]
    assert "British" in system and "Planted" not in system


def test_the_next_task_sees_added_changed_and_deleted_files(build, use, work):
    lay(work, {"a.txt": "one", "old/b.txt": "b"})
    agent = build("v03")
    assert use(agent, "read_file", path="a.txt")["text"] == "one"
    (work / "old/b.txt").unlink()
    (work / "old").rmdir()
    lay(work, {"a.txt": "two", "old": "now a file"})
    assert use(agent, "grep", pattern=".")["text"] == "a.txt:1: two\nold:1: now a file"
    assert events_of(agent)[-1]["files"] == []


def test_nothing_reaches_the_disk_until_asked_and_the_work_is_kept(shell, model, work):
    model.will(act("write_file", path="out/新.txt", content="hi"), finish())
    done = shell.run("v03", "Go", "--yes")
    assert "create  out/新.txt" in done.stderr and not list(work.iterdir())
    assert "mini-agent files export --workdir" in done.stderr.splitlines()[-1]
    assert shell.run("cli", "files", "ls").stdout.split() == ["*", "2", "out/新.txt"]
    assert shell.run("cli", "files", "cat", "out/新.txt").stdout == "hi"
    assert shell.run("cli", "files", "export").returncode == 0
    assert (work / "out/新.txt").read_text() == "hi"


@pytest.mark.parametrize(("flags", "stdin"), [(["--sync"], ""), ([], "y\n")])
def test_sync_by_flag_or_by_yes(flags, stdin, shell, model, work):
    lay(work, {"a.txt": "old"})
    (work / "a.txt").chmod(0o640)
    model.will(act("edit_file", path="a.txt", old="old", new="new"), finish())
    assert "replace a.txt" in shell.run("v03", "Go", *flags, stdin=stdin).stderr
    assert picture(work) == {work / "a.txt": b"new"}
    assert (work / "a.txt").stat().st_mode & 0o777 == 0o640


def test_put_and_export_to_another_folder(shell, tmp_path):
    lay(tmp_path, {"in.txt": "in", "more.txt": "more", ".env": SECRET, "copy/b.txt": "mine"})
    assert shell.run("cli", "files", "put", tmp_path / "in.txt").returncode == 0
    assert shell.run("cli", "files", "put", tmp_path / "more.txt", "b.txt").returncode == 0
    assert shell.run("cli", "files", "put", tmp_path / ".env", "c.txt").returncode == 2
    assert shell.run("cli", "files", "export", tmp_path / "copy").returncode == 1
    assert sorted(picture(tmp_path / "copy").values()) == [b"in", b"mine"]


def test_a_file_changed_on_both_sides_keeps_both_versions(build, work):
    lay(work, {"a.txt": "base"})
    sandbox = build("v03").workspace
    sandbox.pull()
    sandbox.write("a.txt", b"agent")
    lay(work, {"a.txt": "user"})
    assert "has not seen" in sandbox.sync()["a.txt"]
    assert "agent's copy" in sandbox.pull()[0] and sandbox.sync() == {}
    assert picture(work) == {work / "a.txt": b"user", work / "a (agent's copy).txt": b"agent"}


def test_a_read_only_or_locked_file_loses_nothing(build, work):
    lay(work, {"a.txt": "a", "b.csv": "b", "~$b.csv": "lock"})
    (work / "a.txt").chmod(0o444)
    sandbox, before = build("v03").workspace, picture(work)
    sandbox.pull()
    for name in ("a.txt", "b.csv"):
        sandbox.write(name, b"new")
    failed = sandbox.sync()
    assert "read-only" in failed["a.txt"] and "open in" in failed["b.csv"]
    assert picture(work) == before and list(sandbox.versions()) == ["a.txt", "b.csv"]


def test_reading_in_windows_and_helpful_errors(build, use, work):
    lay(work, {"n.txt": "1\n2\n3\n4\n", "a.png": b"\x89PNG\0\0", "wide.txt": "x" * 50_000 + "end"})
    agent = build("v03")
    text = use(agent, "read_file", path="n.txt", offset=2, limit=2)["text"]
    assert text == "2\n3\n[Cut: lines 2-3 of 4. Go on with offset=4 and limit=null.]"
    assert use(agent, "read_file", path="wide.txt", offset=13)["text"].endswith("end")
    assert "binary file, not text. Use parse" in use(agent, "read_file", path="a.png")["text"]
    for invented in ("n.text", "/home/user/n.txt"):
        assert "Did you mean n.txt?" in use(agent, "read_file", path=invented)["text"]
    assert use(agent, "read_file", path="../.env")["text"] == "../.env is outside the workspace."
    assert (
        "Found 50000 matches" in use(agent, "edit_file", path="wide.txt", old="x", new="")["text"]
    )
    assert "plain text" in use(agent, "write_file", path="a.xlsx", content="a,b")["text"]


def test_a_pattern_that_backtracks_for_ever_is_stopped(build, use, work):
    lay(work, {"a.txt": "a" * 100 + "!"})
    result = use(build("v03"), "grep", pattern="(a+)+$")
    assert result["is_error"] and "Stopped after" in result["text"]


def sparse(path, size):
    with open(path, "wb") as file:
        file.truncate(size)


def test_a_file_over_the_limit_is_named_and_not_read(build, use, work):
    sparse(work / "huge.csv", disk.MAX_FILE + 1)
    agent = build("v03")
    assert "100 MB" in use(agent, "read_file", path="huge.csv")["text"]
    with pytest.raises(UserError, match="100 MB"):
        agent.workspace.write("a", bytes(disk.MAX_FILE + 1))


@pytest.mark.parametrize(("count", "size"), [(rules.MAX_FILES + 1, 0), (21, disk.MAX_FILE)])
def test_too_large_a_folder_is_refused_before_any_work(count, size, shell, model, work):
    for number in range(count):
        sparse(work / str(number), size)
    done = shell.run("v03", "Go")
    assert done.returncode == 2 and "20,000 files and 2 GB" in done.stderr and not model.requests


def test_the_database_is_private_versioned_and_never_imported(build, work):
    agent = build("v03", home=work / "state")
    events_of(agent)
    store = agent.workspace.store
    assert store.path.stat().st_mode & 0o077 == 0 and store.files() == {}
    store.sql("UPDATE fs_config SET value = '99' WHERE key = 'mini_agent_format'")
    with pytest.raises(UserError, match="newer"):
        AgentFS(store.path)


WRITER = """
import hashlib, itertools, os, sys
from pathlib import Path
from mini_agent.workspace import agentfs
from mini_agent.workspace import disk
folder = Path(sys.argv[1])
store = agentfs.AgentFS(folder / "fs.db")
for count in itertools.count():
    body = os.urandom(64) * (1000 + count % 7 * 3000)
    data = hashlib.sha256(body).digest() + body
    store.write(f"d/{count % 3}", data)
    disk.replace(folder, "synced", data)
    print(flush=True)
"""


@pytest.mark.slow
def test_every_file_is_whole_after_50_kills(work):
    chance = random.Random(0)
    for _ in range(50):
        command = [sys.executable, "-c", WRITER, work]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as writer:
            assert writer.stdout.readline()
            time.sleep(chance.uniform(0, 0.04))
            writer.kill()
        store = AgentFS(work / "fs.db")
        for data in [*map(store.read, store.files()), (work / "synced").read_bytes()]:
            assert hashlib.sha256(data[32:]).digest() == data[:32]
        assert store.sql("PRAGMA integrity_check") == [("ok",)]
        store.close()


def test_agentfs_sdk_opens_our_database_and_we_open_its(tmp_path):
    sdk = pytest.importorskip("agentfs_sdk", reason="agentfs-sdk has no wheel for this platform")
    data = os.urandom(10_000)

    async def visit(path, expected):
        async with await sdk.AgentFS.open(sdk.AgentFSOptions(path=str(path))) as theirs:
            if expected:
                assert await theirs.fs.read_file("/目录/a.bin", encoding=None) == expected
                assert await theirs.fs.readdir("/") == ["目录"]
                assert await theirs.kv.get("k") == {"a": 1}
            await theirs.fs.write_file("/new/b.bin", data[::-1])
            await theirs.tools.start("a_tool")

    ours = AgentFS(tmp_path / "ours.db")
    ours.write("目录/a.bin", data)
    ours.put("k", {"a": 1})
    ours.close()
    asyncio.run(visit(tmp_path / "ours.db", data))
    asyncio.run(visit(tmp_path / "theirs.db", None))
    for name in ("ours.db", "theirs.db"):
        store = AgentFS(tmp_path / name)
        store.write("new/c", b"c")
        assert store.read("new/b.bin") == data[::-1] and "new/c" in store.files()


def test_a_damaged_database_gets_a_message(tmp_path):
    (tmp_path / "a.db").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="Move it aside") as caught:
        AgentFS(tmp_path / "a.db")
    assert isinstance(caught.value.__cause__, sqlite3.DatabaseError)
