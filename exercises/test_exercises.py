"""The exercises' tests. Run one with `make exercise N=03`, or `pytest exercises -k 03`.

The model in each is scripted. With SOLUTIONS=1 they test exercises/solutions instead.
"""

import asyncio
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from mini_agent.serving.runner import open_queue
from mini_agent.settings import Settings

FOLDER = Path(__file__).parent / ("solutions" if os.getenv("SOLUTIONS") else "")
FINISH = {"tool": "finish", "answer": "Done."}


def yours(number):
    return runpy.run_path(str(FOLDER / f"ex{number}.py"))


def write(path, content="text"):
    return {"tool": "write_file", "path": path, "content": content}


def run(agent):
    async def events():
        return [event.to_dict() async for event in agent.run("Go.")]

    return asyncio.run(events())


def results(agent):
    return [event for event in run(agent) if event["type"] == "observation"]


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "a.txt").write_text("one\ntwo\nthree\n", newline="")
    return folder


@pytest.fixture
def playing(work, tmp_path):
    """Settings whose model takes these actions, and then finishes."""

    def playing(*actions, **others):
        replies = [{"thought": "", "action": action} for action in [*actions, FINISH]]
        (script := tmp_path / "script.json").write_text(json.dumps(replies))
        home = tmp_path / "home"
        return Settings(work, home, model=f"script:{script}", yes=True, env={}, **others)

    return playing


def test_01_count_lines(work):
    tool = yours("01")["v01"].TOOLS.get("count_lines")
    assert tool, "v01.TOOLS has no count_lines"
    assert tool.__doc__, "the model learns what a tool does from its docstring"
    assert tool(path=str(work / "a.txt")) == "3", "a result is text"


def test_02_a_budget_of_writes(playing, work):
    agent = yours("02")["build"](playing(*map(write, "bcdef")))
    assert run(agent)[-1]["reason"] == "budget", "the third write should stop the task"
    assert (work / "c").exists() and not (work / "d").exists(), "stop before it is written"
    assert run(agent)[-1]["reason"] == "done", "the next task should get a new budget"


def test_03_copy_file(playing):
    copies = [{"tool": "copy_file", "source": "a.txt", "target": to} for to in ("b.txt", "./b.txt")]
    agent = yours("03")["build"](playing(*copies))
    first, second = results(agent)
    assert not first["is_error"], first["text"]
    assert agent.workspace.read("b.txt") == b"one\ntwo\nthree\n"
    assert second["is_error"], "./b.txt is b.txt, which exists by then"


def test_04_total(playing, work):
    (work / "my sales.csv").write_text('line,net amount\nA,"1,200"\nB,34\nTotal,"1,234"\n')
    total = {"tool": "total", "path": "my sales.csv", "column": "net amount"}
    assert "1234" in results(yours("04")["build"](playing(total)))[0]["text"]


def test_05_size(playing):
    run(agent := yours("05")["build"](playing(write("b.txt", "123456"))))
    assert "size" in agent.commands, "agent.commands has no size"
    assert asyncio.run(agent.commands["size"]("")) == "2 file(s), 20 bytes"


def test_06_a_route(playing):
    module, key = yours("06"), "k" * 32

    async def ask():
        settings = playing({"tool": "ask_user", "question": "Well?"})
        async with open_queue(module["build"], settings, "http") as queue:
            app = httpx.ASGITransport(module["v06"].create_app(queue, [key], []))
            me = httpx.AsyncClient(transport=app, base_url="http://localhost")
            me.headers["Authorization"] = f"Bearer {key}"
            queue.submit("somebody else", "Go.")
            await me.post("/tasks", json={"prompt": "Go."})
            return [await me.get("/open") for _ in range(6)]

    replies = asyncio.run(ask())
    assert replies[0].json() == {"open": 1}
    assert [reply.status_code for reply in replies[4:]] == [200, 429]


def test_07_one_item_at_a_time(playing):
    def plan(*states):
        return {"tool": "plan", "items": [{"text": "Part", "state": state} for state in states]}

    agent = yours("07")["build"](playing(plan("doing", "doing"), plan("doing", "todo"), plan()))
    assert [result["is_error"] for result in results(agent)] == [True, False, False]


def test_08_before(playing):
    run(agent := yours("08")["build"](playing(write("a.txt", "new"))))
    assert asyncio.run(agent.commands["before"]("a.txt")) == "one\ntwo\nthree\n"


def test_09_the_answer_names_its_files(playing):
    named = {"tool": "finish", "answer": "I wrote b.txt."}
    stop = run(yours("09")["build"](playing(write("b.txt"), FINISH, named)))[-1]
    assert stop["answer"].startswith("I wrote b.txt."), "the first answer should have gone back"


def test_10_ask_before_remembering(playing):
    notes = [{"tool": "remember", "note": note} for note in ("Red.", "Green.", "Blue.")]
    agent, answers = yours("10")["build"](playing(*notes)), ["no", "yes", None]

    async def ask(question, options):
        return answers.pop(0)

    agent.ask = ask
    run(agent)
    assert asyncio.run(agent.commands["memory"]("")) == "1. Green."


def test_11_a_server(playing, tmp_path):
    tax = {"command": sys.executable, "args": [str(FOLDER / "ex11.py")], "safe": ["with_tax"]}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"tax": tax}}))
    model = playing({"tool": "tax__with_tax", "amount": 19.99, "percent": 13}).model
    command = [sys.executable, "-m", "v11_remote_tools", "Go.", "--model", model, "--mcp", config]
    env = os.environ | {"AGENT_HOME": str(tmp_path / "home")}
    printed = subprocess.check_output(
        [*command, "--workdir", tmp_path / "work"], env=env, text=True
    )
    assert "result 22.59\n" in printed


def test_12_paying_twice():
    module = yours("12")
    replies = [module["pay"](invoice, 50) for invoice in ("A-1", "A-1", "A-2")]
    assert module["payments"] == [("A-1", 50), ("A-2", 50)] and replies[0] == replies[1]


def test_13_an_error_with_a_way_forward(playing):
    edits = [
        {"tool": "edit_file", "path": "a.txt", "old": old, "new": "3"} for old in ("tree", "?")
    ]
    near, far = results(yours("13")["build"](playing(*edits)))
    assert near["is_error"] and "three" in near["text"] and "two" not in near["text"]
    assert "read_file" in far["text"], "when nothing is near, name the tool that would help"


def test_14_a_second_opinion(playing):
    asking = {"tool": "second_opinion", "path": "a.txt", "claim": "It ends with four."}
    reading, verdict = {"tool": "read_file", "path": "a.txt"}, FINISH | {"answer": "No: three."}
    agent, sent = yours("14")["build"](playing(asking, reading, verdict)), []

    async def listen(send, messages, response_format):
        sent.append(str(messages[1:]))
        return await send(messages, response_format)

    agent.model.wrap(listen)
    assert [result["text"] for result in results(agent)] == ["No: three."]
    assert "a.txt" in sent[1] and "ends with four" in sent[1], "tell it the file and the claim"
    assert "two" in sent[2] and "two" not in sent[3], "only the child should see the file's text"


def test_15_a_checker():
    check = yours("15")["check"]
    for answer in ("1540", "It costs $1,540.00.", "台灯1540元", "1540, less than the desk's 2875"):
        assert check(answer), f"this is right: {answer}"
    for answer in ("", "21540", "1540.5", "The prices are 2875, 1540, 9120 and 6403."):
        assert not check(answer), f"this is wrong: {answer}"
