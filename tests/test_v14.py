"""Sub-agents: what they see, what they cost, and what comes back."""

import asyncio
import json
import re
import threading

import pytest
from shells import ME, READY, heard
from support import act, events_of, failure, finish, observations, said, wait_for

from mini_agent.demo import contracts

FEES = {"a.txt": "4,100", "b.txt": "5,200", "c.txt": "6,300"}
DELEGATE = act("delegate", task="What is the fee?", paths=["*.txt"])


def file_of(request):
    """The sub-agent's file, or None for the parent."""
    found = re.search(r"The file is (\S+)\. ", said(request["messages"][1]))
    return found and found[1]


def honest(path, turn):
    return finish(f"The fee is ${FEES[path]}.") if turn else act("read_file", path=path)


def family(child=honest, answer="Done.", delegate=DELEGATE):
    """Replies for a parent and its sub-agents, whose requests come in any order."""

    def reply(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        if path := file_of(request):
            return child(path, turn)
        return finish(answer) if turn else delegate

    return reply


@pytest.fixture
def files(work):
    for name, fee in FEES.items():
        (work / name).write_text(f"Secret clause. The fee is ${fee}.")


@pytest.fixture
def agent(build, files):
    return build("v14")


def test_only_answers_come_back_and_each_call_is_logged(agent, model):
    model.will(family(answer="The fee in b.txt is $5,200."))
    events = events_of(agent)
    assert "| b.txt | The fee is $5,200. |" in observations(events)[0]["text"]
    assert "Secret" not in json.dumps(model.requests[-1])
    assert [each["level"] for each in events[-1]["checks"]] == ["matched"]
    for request in filter(file_of, model.requests):
        assert set(re.findall(r"\b[abc]\.txt", json.dumps(request))) == {file_of(request)}
    assert "[c.txt] read_file" in asyncio.run(agent.commands["log"](""))


def test_they_run_at_once(agent, model):
    together = threading.Barrier(len(FEES), timeout=30)
    model.will(family(lambda path, turn: (together.wait(), honest(path, turn))[1]))
    assert "0 with a problem" in observations(events_of(agent))[0]["text"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (act("write_file", path="a.txt", content=""), "no tool write_file"),
        (DELEGATE, "no tool delegate"),
        (act("ask_user", question="?"), "no tool ask_user"),
        (act("parse", path="b.txt"), "You have only a.txt"),
        (act("query", paths=["b.txt"], sql="SELECT 1"), "You have only a.txt"),
        (act("grep", pattern="5,200"), "No match"),
    ],
)
def test_one_can_only_read_its_own_file(agent, model, action, message):
    one = act("delegate", task="Look.", paths=["a.txt"])
    model.will(family(lambda path, turn: finish() if turn else action, delegate=one))
    events_of(agent)
    assert message in said(model.requests[-2]["messages"][-1])


@pytest.mark.parametrize("reply", [failure(400, "No."), "not JSON", act("grep", pattern="x")])
def test_one_that_fails_costs_only_its_file(agent, model, reply):
    model.will(family(lambda path, turn: reply if path == "b.txt" else honest(path, turn)))
    text = observations(events_of(agent))[0]["text"]
    assert "| b.txt |  | FAILED" in text and "$4,100" in text and "$6,300" in text


@pytest.mark.parametrize(("figure", "level"), [("5,200", "matched"), ("9,999", "unverified")])
def test_a_figure_from_a_sibling_or_the_parent_is_unverified(agent, model, figure, level):
    def child(path, turn):
        return finish(f"The fee is ${figure}.") if path == "c.txt" and turn else honest(path, turn)

    delegate = act("delegate", task="Is the fee $9,999?", paths=["*.txt"])
    model.will(family(child, f"The fee in c.txt is ${figure}.", delegate))
    events = events_of(agent)
    assert f"UNVERIFIED: no source for ${figure}" in observations(events)[0]["text"]
    assert [each["level"] for each in events[-1]["checks"]] == [level]  # b.txt does say 5,200


def test_the_meaning_check_sees_whose_figure_the_parent_gives(agent, model, work):
    (work / "old").mkdir()
    (work / "b.txt").rename(work / "old/2026 b.txt")

    def reply(request):
        is_moved = "old/2026 b.txt. " in said(request["messages"][1])
        steps = [act("read_file", path="old/2026 b.txt"), finish("The fee is $5,200.")]
        return steps[len(request["messages"]) > 2] if is_moved else others(request)

    every = act("delegate", task="What is the fee?", paths=["**/*.txt"])
    others = family(answer="In a.txt, the fee is $5,200.", delegate=every)
    model.will(reply)
    events_of(agent)
    item = model.reviews[0]["messages"][1]["content"].partition("# More of")[0]
    assert "In a.txt, the fee" in item and "| old/2026 b.txt | The fee is $5,200." in item


def test_they_spend_the_parent_s_tokens(build, files, model):
    model.will(family())
    spent = events_of(build("v14"))[-1]["usage"]
    sent = sum(len(json.dumps(request["messages"])) for request in model.requests)
    assert spent["steps"] == 2 and spent["input_tokens"] > sent / 5
    model.will(family(delegate=act("delegate", task="Again?", paths=["*.txt"])))
    model.requests.clear()
    assert events_of(build("v14", max_tokens=100))[-1]["reason"] == "budget"
    assert len(model.requests) == 1


def test_cancelling_the_parent_stops_them_all(agent, model):
    released = threading.Event()
    model.will(family(lambda path, turn: (released.wait(30), honest(path, turn))[1]))

    async def cancelled():
        async def run():
            return [event async for event in agent.run("Go")][-1]

        task = asyncio.create_task(run())
        await asyncio.to_thread(wait_for, lambda: len(model.requests) == 4)
        task.cancel()
        return await task, asyncio.all_tasks() - {asyncio.current_task()}

    stop, left = asyncio.run(cancelled())
    released.set()
    assert stop.reason == "cancelled" and not left and len(model.requests) == 4


def test_too_many_files_are_refused_at_once(agent, use, work):
    for number in range(50):
        (work / f"{number}.txt").write_text("x")
    assert "Give up to 50" in use(agent, "delegate", task="?", paths=["*.txt"])["text"]


@pytest.mark.slow
def test_after_a_crash_none_that_finished_runs_again(files, shell, model):
    def child(path, turn):
        if path == "c.txt" and process.poll() is None:
            process.kill()
            process.wait()
        return honest(path, turn)

    model.will(family(child))
    process = shell.start("cli", "Go", env={"AGENT_FILES_AT_ONCE": "1"})
    process.communicate()
    model.requests.clear()
    assert shell.run("cli", "--continue").returncode == 0
    assert list(map(file_of, model.requests)) == ["c.txt", "c.txt", None]
    assert all(fee in model.last_message for fee in FEES.values())
    assert shell.run("cli", "files", "log").stdout.count("[a.txt] read_file") == 1


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["v14-sqlite", "v14-postgres"], indirect=True)
def test_http_shows_progress(api, model):
    client = api.start()
    client.post("/files", files={"file": ("a.txt", b"Hello")})
    model.will(family(lambda *_: finish(), delegate=act("delegate", task="?", paths=["downloads"])))
    api.result(task := api.submit())
    expected = {"type": "progress", "text": "Done 1 of 1: downloads/a.txt"}
    assert json.dumps(expected) in client.get(f"{task}/events").text


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["v14-sqlite"], indirect=True)
def test_telegram_shows_progress_in_the_message_that_it_edits(bot, telegram, model):
    def last(request):
        heard(telegram, "Done 1 of 1: a.txt")
        return finish("Read.")

    write = act("write_file", path="a.txt", content="Hello")
    model.will(write, DELEGATE, finish(), last)
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    assert heard(telegram, "Read.")


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
def test_on_twenty_contracts_the_parent_s_requests_are_under_a_fifth(build, work, model, language):
    for name, data in contracts.files(language).items():
        (work / name).write_bytes(data)
    largest = []
    for stage in ("v13", "v14"):
        model.will(*contracts.replies(language, delegates=stage == "v14"))
        model.requests.clear()
        events = events_of(build(stage, env={"AGENT_FILES_AT_ONCE": "1"}))
        assert [each["level"] for each in events[-1]["checks"]] == ["matched"]
        own = (json.dumps(each, ensure_ascii=False) for each in model.requests if not file_of(each))
        largest.append(max(len(each.encode()) for each in own))
    assert "0 with a problem" in observations(events)[0]["text"]
    assert largest[1] < largest[0] / 5
