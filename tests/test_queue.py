"""The queue under both shells, in this process, with the real agent and a stand-in model."""

import asyncio
import threading

import pytest
from support import act, finish, said

import v04_doc_tools
from mini_agent.errors import UserError
from mini_agent.serving import conversation
from mini_agent.serving.queue import Full
from mini_agent.serving.runner import open_queue
from mini_agent.settings import Settings


@pytest.fixture
def queue(work, tmp_path, model):
    def queue(**env):
        settings = Settings(workdir=work, home=tmp_path / "home", base_url=model.url, env=env)
        return open_queue(v04_doc_tools.build, settings, "test")

    return queue


async def ended(queue, task):
    return [event async for batch in queue.follow(task.id) for event in batch.values()][-1]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def last(request):
    return said(request["messages"][-1])


def test_one_user_in_order_and_others_side_by_side_with_nothing_shared(queue, model, work):
    (work / "host.txt").write_text("the owner's")
    together = threading.Barrier(2, timeout=60)

    def reply(request):
        if last(request) in ("a1", "b1"):
            together.wait()
            return act("glob", pattern="**/*")
        return finish(last(request))

    async def scenario():
        async with queue() as q:
            await q.upload("a", "private.txt", b"x")
            q.store.clear_uploads("a")
            tasks = [q.submit(prompt[0], prompt) for prompt in ("a1", "a2", "b1", "a3")]
            return [(await ended(q, task))["answer"] for task in tasks]

    model.will(reply)
    a1, _, b1, _ = asyncio.run(scenario())
    assert "private.txt" in a1 and "host.txt" not in a1 and "No files" in b1
    history = next(r for r in model.requests if last(r) == "a3")["messages"]
    assert [said(m) for m in history if len(said(m)) == 2] == ["a1", "a2", "a3"]


def test_limits_and_cancelling(queue, model):
    release = threading.Event()
    model.will(lambda request: release.wait(60) and act("glob", pattern="*"), finish())

    async def scenario():
        async with queue(AGENT_MAX_QUEUED="2", AGENT_MAX_PARALLEL="1") as q:
            tasks = [q.submit("a", "running"), q.submit("a", "waiting")]
            with pytest.raises(Full):
                q.submit("a", "refused")
            other = q.submit("b", "other")
            await until(lambda: model.requests)
            assert q.store.get(other.id).state == "waiting"
            await q.cancel(tasks)
            release.set()
            return [(await ended(q, task))["reason"] for task in (*tasks, other)]

    assert asyncio.run(scenario()) == ["cancelled", "cancelled", "done"]
    assert list(map(last, model.requests)) == ["running", "other"]


def test_a_question_frees_its_slot_and_can_time_out(queue, model):
    model.will(lambda r: act("ask_user", question="Well?") if last(r) == "ask" else finish(last(r)))

    async def scenario():
        async with queue(AGENT_MAX_PARALLEL="1") as q:
            asking = q.submit("a", "ask")
            await until(lambda: q.question(asking.id))
            assert (await ended(q, q.submit("b", "other")))["reason"] == "done"
            q.answer(asking, "Fine.")
            assert "Fine." in (await ended(q, asking))["answer"]
            q.patience = 0.01
            assert "Nobody can answer" in (await ended(q, q.submit("a", "ask")))["answer"]

    asyncio.run(scenario())


def test_a_restart_runs_waiting_tasks_and_reports_the_interrupted_one(queue, model):
    model.will(act("ask_user", question="Well?"), finish())

    async def scenario():
        async with queue() as q:
            tasks = [q.submit("a", "first"), q.submit("a", "second")]
            await until(lambda: q.question(tasks[0].id))
            with pytest.raises(UserError, match="already serving"):
                queue()
        async with queue() as q:
            return [(await ended(q, task))["reason"] for task in tasks]

    assert asyncio.run(scenario()) == ["interrupted", "done"]
    assert "first" in str(model.requests[-1])


def test_large_reads_do_not_break_the_next_task(queue, model):
    reads = [act("read_file", path="downloads/big.txt", offset=n) for n in range(1, 12)]
    model.will(*reads, finish())

    async def scenario():
        async with queue() as q:
            await q.upload("a", "big.txt", b"some words\n" * 100_000)
            for prompt in ("read", "next"):
                assert (await ended(q, q.submit("a", prompt)))["reason"] == "done"

    asyncio.run(scenario())
    kept = [message["content"] for message in model.requests[-1]["messages"][1:]]
    assert sum(map(len, kept)) < conversation.MAX_KEPT and kept[0].startswith("read")


def test_uploads_get_safe_names_and_never_replace_anything_for_good(queue, model):
    names = [
        "a.csv",
        "a.csv",
        "../../x/b.txt",
        "",
        "AGENTS.md",
        "con.txt",
        'c:"d\n.txt',
        "长" * 200,
    ]

    async def scenario():
        async with queue() as q:
            paths = [await q.upload("a", name, b"n,v\nx,%d" % i) for i, name in enumerate(names)]
            with pytest.raises(UserError, match="off limits"):
                await q.upload("a", ".env", b"KEY=1")
            answers = []
            for data in (b"n,v\nx,0", b"n,v\nx,77"):
                assert await q.upload("a", "a.csv", data) == "downloads/a.csv"
                model.will(act("parse", path="downloads/a.csv"), lambda r: finish(last(r)))
                answers.append(await ended(q, q.submit("a", "Go")))
            earlier = await q.with_files("a", lambda files: files.read("downloads/a (earlier).csv"))
            return paths, answers, earlier

    paths, (old, new), earlier = asyncio.run(scenario())
    expected = ["a.csv", "a (2).csv", "b.txt", "file", "uploaded-AGENTS.md", "uploaded-con.txt"]
    assert paths == [f"downloads/{name}" for name in [*expected, "c__d_.txt", "长" * 50]]
    assert "| x | 0 |" in old["answer"] and "| x | 77 |" in new["answer"] and not new["files"]
    assert earlier == b"n,v\nx,0" and "owner's" not in model.requests[0]["messages"][0]["content"]
