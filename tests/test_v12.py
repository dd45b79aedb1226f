"""Real processes, killed at chosen moments and at random ones, on SQLite and a real Postgres."""

import json
import random
import socket
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openpyxl
import pytest
from cluster import Cluster
from shells import KEY, ME, OTHER_KEY, READY, Api, documents, heard
from support import act, finish, finished, said, wait_for, workbook

from mini_agent.durable.engine import Job
from mini_agent.durable.journal import Journal
from mini_agent.errors import UserError
from mini_agent.settings import Settings
from mini_agent.workspace import notes
from mini_agent.workspace.agentfs import AgentFS
from mini_agent.workspace.database import Schema, tables
from v12_durable import roll_back

durable = pytest.mark.parametrize("backend", ["v12-sqlite", "v12-postgres"], indirect=True)
on_postgres = pytest.mark.parametrize("backend", ["v12-postgres"], indirect=True)
# The process dies just after a file is written, before that step's checkpoint.
DIE_AFTER_WRITING = """
import os, v12_durable as v12
from mini_agent.sandbox import Sandbox
write = Sandbox.write
Sandbox.write = lambda *args: (write(*args), os._exit(9))
v12.terminal.main(v12.build, "")
"""


def killing(process):
    """A model's reply that never comes, because the caller is killed while it waits."""

    def reply(request):
        process().kill()
        process().wait()
        return finish()

    return reply


@pytest.mark.slow
def test_the_demo(shell, work):
    done = shell.run("cli", "demo", "--stage", "v12", "--workdir", work)
    assert done.returncode == 0 and "gave 2." in done.stderr and "gave 4." in done.stderr
    resumed = done.stdout.rpartition("   task ")[2]
    assert resumed.count(" loaded ") == 2 and resumed.count(" action ") == 1
    assert (work / "late.txt").read_text() == "Late months\nMay\nJune\n---\n"


@durable
@pytest.mark.slow
def test_a_write_that_was_not_checkpointed_happens_once(backend, shell, model, work):
    (work / "a.xlsx").write_bytes(workbook(S=[["name"], ["old"]]))
    (work.parent / "die.py").write_text(DIE_AFTER_WRITING)
    plan = act("plan", items=[{"text": "Never done", "state": "todo"}])
    model.will(plan, act("edit_xlsx", path="a.xlsx", append=[["new"]]), finish())
    assert shell.run(work.parent / "die.py", "Go").returncode == 9
    assert "Unfinished: Go" in shell.run("v12").stderr
    done = shell.run("v12", "--continue", "--sync")
    assert list(openpyxl.load_workbook(work / "a.xlsx").active.values) == [
        ("name",),
        ("old",),
        ("new",),
    ]
    assert "Not marked as done: Never done" in done.stdout and "files a.xlsx" in done.stdout
    assert len(model.requests) == 4 and "Unfinished" not in shell.run("v12").stderr


@pytest.mark.slow
def test_a_model_call_inside_a_tool_is_not_made_again(shell, model, work):
    (work / "a.txt").write_text("An invoice.")
    verdict = {"category": "invoice", "confidence": 1, "reason": ""}
    classify = act("classify", path="a.txt", categories=["invoice"])
    model.will(classify, "not JSON", killing(lambda: process), verdict, finish())
    process = shell.start("v12", "Go", cold=True)  # so that it resumes with another hash seed
    process.communicate()
    assert shell.run("v12", "--continue").returncode == 0 and len(model.requests) == 5
    assert model.requests[3] == model.requests[2] and "Category: invoice" in model.last_message


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "sent"), [("no\n", 1), ("", 1), ("yes\n", 2)])
def test_a_remote_call_that_may_have_happened_is_put_to_the_user(
    answer, sent, shell, model, paying
):
    log, config = paying(safe=["pay"])
    model.will(act("odd__pay", log=str(log)), finish())
    process = shell.start("v12", "Go", "--mcp", config)
    wait_for(lambda: log.exists() and log.read_text())
    process.kill()
    process.wait()
    done = shell.run("v12", "--continue", "--mcp", config, stdin=answer)
    assert done.returncode == 0 and "may have happened" in done.stderr
    assert log.read_text() == "paid\n" * sent


@pytest.mark.slow
@durable
def test_a_question_outlives_every_process(api, model):
    write = act("write_file", path="a.txt", content="x")
    model.will(write, act("ask_user", question="Which?"), finish())
    api.start()
    api.question(task := api.submit())
    api.process.terminate()
    assert api.process.wait(60) == 0
    api.start()
    api.kill()
    me = api.start()
    assert me.get(task).json()["question"] == "Which?"
    assert me.post(f"{task}/answer", json={"answer": "That."}).status_code == 204
    assert api.result(task)["files"] == ["a.txt"] and len(model.requests) == 3
    assert "That." in model.last_message and "Traceback" not in api.logged()
    assert me.get(f"{task}/events").text.count('"tool": "write_file"') == 1


@durable
@pytest.mark.slow
def test_a_question_frees_its_slot_and_can_time_out(api, model):
    def reply(request):
        last = said(request["messages"][-1])
        return act("ask_user", question="Well?") if last == "Go" else finish(last)

    model.will(reply)
    api.env |= {"AGENT_MAX_PARALLEL": "1"}
    api.start()
    api.question(task := api.submit())
    theirs = "/tasks/" + api.other.post("/tasks", json={"prompt": "Hi"}).json()["task_id"]
    wait_for(lambda: api.other.get(theirs).json()["status"] == "success")
    api.me.delete(task)
    api.kill()
    api.env |= {"AGENT_ANSWER_SECONDS": "0.2"}
    api.start()
    assert "Nobody can answer" in api.result(api.submit())["output"][1]


@on_postgres
def test_two_servers_share_everything_and_health_follows_the_database(api, shell, model, postgres):
    twin = Api(shell, "serve", "--port", "0", AGENT_API_KEYS=f"{KEY},{OTHER_KEY}")
    twin.env |= {"AGENT_HOME": str(shell.work / "elsewhere"), "AGENT_LOG_FORMAT": "json"}
    twin.log = shell.work.parent / "twin.log"
    release = threading.Event()
    remember, grep = act("remember", note="Be brief."), act("grep", pattern="needle")
    model.will(
        remember, grep, act("ask_user", question="More?"), lambda r: release.wait(60) and finish()
    )
    try:
        first, second = api.start(), twin.start()
        first.post("/files", files={"file": ("a.txt", b"a needle")})
        twin.question(task := api.submit("With a \0 in it"))
        assert "a.txt:1: a needle" in model.last_message
        assert second.post("/commands/memory").json() == {"text": "1. Be brief."}
        second.post(f"{task}/answer", json={"answer": "Yes."})
        wait_for(lambda: len(model.requests) == 4)
        assert second.delete(task).status_code == 204
        assert api.result(task)["status"] == "cancelled"
        assert "grep" in second.post("/commands/log").json()["text"]
        statuses = [each.delete("/conversation").status_code for each in [first, second] * 31]
        assert statuses == [204] * 60 + [429] * 2
        postgres.control("stop")
        assert first.get("/health").status_code == first.get(task).status_code == 503
        postgres.control("start")
        assert first.get("/health").status_code == 200
    finally:
        release.set()
        twin.kill()
    assert all("task" in json.loads(line) for line in twin.logged().splitlines())
    assert postgres.password not in api.logged() + twin.logged()


def test_a_workspace_moves_to_postgres_and_back_whole(shell, model, work, postgres):
    def contents(env):
        settings = Settings(work, shell.env["AGENT_HOME"], env=env)
        with closing(AgentFS(settings.workspace)) as store:
            rows = {name: store.sql(f"SELECT * FROM {name}") for name in tables(store.db)}
        rows["kv_store"] = [row for row in rows["kv_store"] if row[0] != "notes"]
        return {name: set(each) for name, each in rows.items()}, notes.read(settings)

    env = {"AGENT_DATABASE_URL": postgres.new_database()}
    (work / "数据.bin").write_bytes(random.Random(0).randbytes(1_000_000))
    model.will(
        act("remember", note="Hi."), act("write_file", path="a/b.txt", content="x"), finish()
    )
    shell.run("v12", "Go")
    original = contents({})
    assert shell.run("cli", "files", "move", "postgres", env=env).returncode == 0
    assert contents(env) == original and original[1] == ["Hi."]
    assert "Removed a/b.txt" in shell.run("cli", "files", "undo", env=env).stdout
    assert shell.run("cli", "files", "prune", "1", env=env).returncode == 0
    changed = contents(env)
    assert shell.run("cli", "files", "move", "postgres", env=env).returncode == 2
    assert shell.run("cli", "files", "move", "sqlite", env=env).returncode == 0
    assert contents({}) == changed != original


@on_postgres
def test_the_bot_outlasts_an_outage(bot, telegram, model, postgres):
    write = act("write_file", path="a.txt", content="x")
    model.will(write, act("ask_user", question="More?"), finish())
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    heard(telegram, "More?")
    postgres.control("stop")
    try:
        telegram.send(ME, "No.")
        wait_for(lambda: "Trying again" in bot.logged())
    finally:
        postgres.control("start")
    assert wait_for(lambda: documents(telegram)) == {"a.txt": b"x"} and "No." in model.last_message


@on_postgres
def test_stopping_servers_under_load_fails_no_task(api, model):
    api.env["AGENT_MAX_QUEUED"] = "100"
    chance, tasks = random.Random(3), []
    for _ in range(4):
        api.start()
        tasks += [api.submit() for _ in range(8)]
        time.sleep(chance.uniform(0, 1))
        api.process.terminate()
        assert api.process.wait(60) == 0
    api.start()
    assert {api.result(task)["status"] for task in tasks} == {"success"}


def test_a_worker_that_was_taken_for_dead_can_neither_write_nor_undo(build):
    old, new = (Journal(Job(build("v08"), "task", "Go", turn)) for turn in (1, 2))
    assert not roll_back(old, 5)

    def write(journal, data):
        with journal.watching():
            journal.sandbox.write("a.txt", data)

    write(old, b"old")
    assert roll_back(new, 5) and not new.store.files()
    write(new, b"new")
    for late in (lambda: write(old, b"late"), lambda: roll_back(old, 5)):
        with pytest.raises(UserError, match="taken this task over"):
            late()
    assert new.store.read("a.txt") == b"new"


def test_many_may_create_one_workspace_at_once(postgres):
    url = postgres.new_database()
    with ThreadPoolExecutor(6) as threads:
        for number in range(10):
            stores = list(threads.map(AgentFS, [Schema(url, f"s{number}")] * 6))
            assert stores[0].sql("SELECT ino FROM fs_inode") == [(1,)]


@pytest.mark.parametrize("url", ["", "mysql://x", "postgresql://me:a-password@127.0.0.1:9/none"])
def test_a_bad_database_is_explained(url, shell):
    done = shell.run("cli", "worker", env={"AGENT_DATABASE_URL": url})
    assert done.returncode == 2 and "AGENT_DATABASE_URL" in done.text
    assert "a-password" not in done.text


def test_the_earlier_stages_run_without_the_extra(shell, work):
    hide = "import sys; sys.modules.update(dbos=None, psycopg=None, sqlalchemy=None)"
    (script := work.parent / "bare.py").write_text(
        f"{hide}\nfrom mini_agent.cli.commands import main\nmain()"
    )
    assert "All done." in shell.run(script, "Go").stdout
    assert "[durable]" in shell.run(script, "Go", "--stage", "v12").stderr


def test_200_tasks_survive_killed_workers_and_a_restart_of_postgres(postgres):
    chance, killed, saved = random.Random(12), [], set()
    with closing(Cluster(postgres.new_database(), seconds=0.3, slots=4)) as cluster:
        for user in range(20):
            cluster.add_user(str(user))
        tasks = {f"task {n}": cluster.submit(str(n % 20), f"task {n}") for n in range(200)}
        for _ in range(3):
            cluster.add_worker()
        deadline = time.monotonic() + 900
        while cluster.ended().total() < 200:
            assert time.monotonic() < deadline, cluster.ended()
            time.sleep(chance.uniform(2, 5))
            if len(killed) == 4:  # one that is starting would exit, for its supervisor to retry
                cluster.wait(lambda: "slots" in cluster.logged(-1))
                postgres.control("restart")
            alive = [n for n in range(len(cluster.workers)) if n not in killed]
            assert all(cluster.workers[n][0].poll() is None for n in alive)
            killed.append(chance.choice(alive))
            # A call is complete once it is on record. None that is may ever be made again.
            for name, task in tasks.items():
                thoughts = [
                    e for e in cluster.store.events(task.id).values() if e["type"] == "thought"
                ]
                saved |= {(name, done, time.time()) for done in range(len(thoughts))}
            cluster.workers[killed[-1]][0].kill()
            cluster.add_worker()
        assert cluster.ended() == {"done": 200} and len(killed) > 5
        for user in range(20):
            with cluster.files(str(user)) as store:
                expected = [f"task {n}" for n in range(user, 200, 20)] + ["END"]
                assert store.read("log").decode().splitlines() == expected
        assert all(task.stop["files"] == ["log"] for task in cluster.store.in_state("ended"))
        calls = defaultdict(list)
        for name, done, worker, when in cluster.calls:
            calls[name, done].append((worker, when))
        assert all(calls[name, done][-1][1] < seen for name, done, seen in saved)
        assert all(worker in killed for each in calls.values() for worker, _ in each[:-1])
        print(f"{len(killed)} kills; {len(cluster.calls) - len(calls)} calls were cut short")


def test_no_start_up_option_is_sent_which_pgbouncer_would_refuse(shell):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"postgresql://me@127.0.0.1:{listener.getsockname()[1]}/db"
        env = {"AGENT_DATABASE_URL": f"{url}?sslmode=disable&gssencmode=disable"}
        process = shell.start("cli", "files", "ls", env=env)
        with listener.accept()[0] as connection:
            greeting = connection.recv(1000)
    assert b"user\0me" in greeting and b"options" not in greeting
    assert finished(process).returncode == 2
