"""The exercises' tests. Run one with `make exercise N=03`, or `pytest exercises -k 03`.

The model in each is scripted. With SOLUTIONS=1 they test exercises/solutions instead.
They speak Chinese under a Chinese locale, or with AGENT_LANG=zh.

练习的测试。只运行一个：`make exercise N=03`，或者 `pytest exercises -k 03`。
模型都由脚本扮演。系统语言是中文，或者设置了 AGENT_LANG=zh，失败的原因就用中文说。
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

import v15_code as v15
from mini_agent.person.language import language_of_locale
from mini_agent.serving.runner import open_queue
from mini_agent.settings import Settings, chosen_language

FOLDER = Path(__file__).parent / ("solutions" if os.getenv("SOLUTIONS") else "")
FINISH = {"tool": "finish", "answer": "Done."}
LANGUAGE = chosen_language([]) or language_of_locale()


def say(english, chinese):
    return chinese if LANGUAGE == "zh" else english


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
    assert tool, say("v01.TOOLS has no count_lines", "v01.TOOLS 里没有 count_lines")
    assert tool.__doc__, say(
        "the model learns what a tool does from its docstring",
        "模型要靠 docstring 才知道工具是做什么的",
    )
    assert tool(path=str(work / "a.txt")) == "3", say("a result is text", '结果应当是字符串 "3"')


def test_02_a_budget_of_writes(playing, work):
    agent = yours("02")["build"](playing(*map(write, "bcdef")))
    assert run(agent)[-1]["reason"] == "budget", say(
        "the third write should stop the task", "第三次写文件时，任务应当停下"
    )
    assert (work / "c").exists() and not (work / "d").exists(), say(
        "stop before it is written", "前两个文件要写成，第三个要在写之前拦住"
    )
    assert run(agent)[-1]["reason"] == "done", say(
        "the next task should get a new budget", "下一个任务应当重新计数"
    )


def test_03_copy_file(playing):
    copies = [{"tool": "copy_file", "source": "a.txt", "target": to} for to in ("b.txt", "./b.txt")]
    agent = yours("03")["build"](playing(*copies))
    first, second = results(agent)
    assert not first["is_error"], say(
        f"the copy failed: {first['text']}", f"复制失败了：{first['text']}"
    )
    assert agent.workspace.read("b.txt") == b"one\ntwo\nthree\n", say(
        "b.txt should hold what a.txt holds", "b.txt 的内容应当和 a.txt 一样"
    )
    assert second["is_error"], say(
        "./b.txt is b.txt, which exists by then", "./b.txt 就是 b.txt，这时它已经存在，不能覆盖"
    )


def test_05_size(playing):
    run(agent := yours("05")["build"](playing(write("b.txt", "123456"))))
    assert "size" in agent.commands, say("agent.commands has no size", "agent.commands 里没有 size")
    assert asyncio.run(agent.commands["size"]("")) == "2 file(s), 20 bytes", say(
        "count both files, and their bytes", "两个文件都要算上，大小按字节计"
    )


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
    assert replies[0].json() == {"open": 1}, say(
        "GET /open should count only the caller's tasks", "GET /open 应当只数调用者自己的任务"
    )
    assert [reply.status_code for reply in replies[4:]] == [200, 429], say(
        "the sixth request in a minute should get 429", "一分钟内的第六个请求应当得到 429"
    )


def test_07_one_item_at_a_time(playing):
    def plan(*states):
        return {"tool": "plan", "items": [{"text": "Part", "state": state} for state in states]}

    agent = yours("07")["build"](playing(plan("doing", "doing"), plan("doing", "todo"), plan()))
    assert [result["is_error"] for result in results(agent)] == [True, False, False], say(
        "refuse only the plan with two items doing", "只拒绝有两项同时是 doing 的计划"
    )


def test_08_before(playing):
    run(agent := yours("08")["build"](playing(write("a.txt", "new"))))
    assert asyncio.run(agent.commands["before"]("a.txt")) == "one\ntwo\nthree\n", say(
        "give the text from before the task", "应当返回任务开始之前的内容"
    )


def test_09_the_answer_names_its_files(playing):
    named = {"tool": "finish", "answer": "I wrote b.txt."}
    stop = run(yours("09")["build"](playing(write("b.txt"), FINISH, named)))[-1]
    assert stop["answer"].startswith("I wrote b.txt."), say(
        "the first answer should have gone back", "第一次回答没提到 b.txt，应当退回"
    )


def test_10_ask_before_remembering(playing):
    colours = ("Red.", "Green.", "Blue.", "Pink.", "Grey.", "Black.")
    notes = [{"tool": "remember", "note": note} for note in colours]
    agent, answers = yours("10")["build"](playing(*notes)), ["no", "yes", None, "是", "好", "不好"]

    async def ask(question, options):
        return answers.pop(0)

    agent.ask = ask
    run(agent)
    assert asyncio.run(agent.commands["memory"]("")) == "1. Green.\n2. Pink.\n3. Grey.", say(
        "keep a note only after a yes, as is_yes judges it",
        "回答是 yes、是、好，才记下来；可以用 is_yes 判断",
    )


def test_11_a_server(playing, tmp_path):
    tax = {"command": sys.executable, "args": [str(FOLDER / "ex11.py")], "safe": ["with_tax"]}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"tax": tax}}))
    model = playing({"tool": "tax__with_tax", "amount": 19.99, "percent": 13}).model
    command = [sys.executable, "-m", "v11_remote_tools", "Go.", "--model", model, "--mcp", config]
    env = os.environ | {"AGENT_HOME": str(tmp_path / "home"), "AGENT_LANG": "en"}
    printed = subprocess.check_output(
        [*command, "--workdir", tmp_path / "work"], env=env, text=True
    )
    assert "result 22.59\n" in printed, say(
        "with_tax(19.99, 13) should give 22.59", "with_tax(19.99, 13) 应当返回 22.59"
    )


def test_12_paying_twice():
    module = yours("12")
    replies = [module["pay"](invoice, 50) for invoice in ("A-1", "A-1", "A-2")]
    assert module["payments"] == [("A-1", 50), ("A-2", 50)], say(
        "pay each invoice once", "每张发票只能付一次"
    )
    assert replies[0] == replies[1], say("a repeat gets the same reply", "重复付款时，回复应当相同")


def test_13_an_error_with_a_way_forward(playing):
    edits = [
        {"tool": "edit_file", "path": "a.txt", "old": old, "new": "3"} for old in ("tree", "?")
    ]
    near, far = results(yours("13")["build"](playing(*edits)))
    assert near["is_error"] and "three" in near["text"] and "two" not in near["text"], say(
        "the error should quote the nearest line, and no other",
        "报错应当引出最接近的那一行，而且只引那一行",
    )
    assert "read_file" in far["text"], say(
        "when nothing is near, name the tool that would help", "没有接近的行，就建议用 read_file"
    )


def test_14_a_second_opinion(playing):
    asking = {"tool": "second_opinion", "path": "a.txt", "claim": "It ends with four."}
    reading, verdict = {"tool": "read_file", "path": "a.txt"}, FINISH | {"answer": "No: three."}
    agent, sent = yours("14")["build"](playing(asking, reading, verdict)), []

    async def listen(send, messages, response_format):
        sent.append(str(messages[1:]))
        return await send(messages, response_format)

    agent.model.wrap(listen)
    assert [result["text"] for result in results(agent)] == ["No: three."], say(
        "return the sub-agent's answer", "应当返回子智能体的回答"
    )
    assert "a.txt" in sent[1] and "ends with four" in sent[1], say(
        "tell it the file and the claim", "要把文件名和待核实的话都告诉子智能体"
    )
    assert "two" in sent[2] and "two" not in sent[3], say(
        "only the child should see the file's text", "文件的内容只该让子智能体看到"
    )


def test_15_a_job_that_stops(playing, work):
    (work / "net.py").write_text(yours("15")["JOB"], encoding="utf-8")
    sound = "receipt,date,kind,amount\nA1,2026-05-03,sale,700\nA2,2026-05-09,refund,60\n"
    faults = {
        "A3,2026-05-20,chargeback,90": say("a new kind of row", "新的类型"),
        "A1,2026-05-03,sale,700": say("a receipt that comes twice", "重复的单号"),
        "A4,2026-04-30,sale,90": say("a row from another month", "别的月份的记录"),
    }
    actions = []
    for number, row in enumerate(["A5,2026-05-31,sale,700", *faults]):
        (folder := work / str(number)).mkdir()
        (folder / "sales.csv").write_text(f"{sound}{row}\n")
        args = [f"folder={number}", "month=2026-05"]
        actions.append({"tool": "run_job", "path": "net.py", "args": args})
    good, *bad = results(v15.build(playing(*actions)))
    assert good["text"] == "1,340.00", (
        say("a sound file should give 1,340.00: ", "没有问题的文件应当算出 1,340.00：")
        + good["text"]
    )
    for result, (row, fault) in zip(bad, faults.items(), strict=True):
        assert result["is_error"], say("it should stop at ", "遇到这种情况应当停下：") + fault
        assert row[:2] in result["text"], say("name the receipt", "报错时要说出单号")


def test_16_a_checker():
    check = yours("16")["check"]
    for answer in ("1540", "It costs $1,540.00.", "台灯1540元", "1540, less than the desk's 2875"):
        assert check(answer), say("this is right: ", "这个回答应当判对：") + answer
    for answer in ("", "21540", "1540.5", "The prices are 2875, 1540, 9120 and 6403."):
        assert not check(answer), say("this is wrong: ", "这个回答应当判错：") + answer
