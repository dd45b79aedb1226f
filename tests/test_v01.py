import ast
import signal
import sys
from types import SimpleNamespace

import pytest
from support import ROOT, act, finish, finished, raw, wait_for

import v01_agent as v01

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


def several(*replies):
    return {"thought": "Several.", "action": [reply["action"] for reply in replies]}


def results(request):
    return [message for message in request["messages"] if message["role"] == "tool"]


def test_its_loop_comes_first_and_it_stands_alone():
    source = (ROOT / "v01_agent.py").read_text()
    first = next(node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    [loop] = [node for node in first.body if isinstance(node, ast.While)]
    assert first.name == "agent_loop" and loop.end_lineno - loop.lineno < 15
    assert "mini_agent" not in ast.dump(ast.parse(source))


def test_each_of_several_calls_gets_one_result(shell, model, work):
    write = [act("write_file", path=name, content="x") for name in ("yes.txt", "no.txt", "eof.txt")]
    model.will(several(*write, act("teleport"), act("read_file", wrong=1)), finish())
    assert shell.run("v01", "Go", stdin="y\nn\n").returncode == 0
    calls, answers = model.requests[1]["messages"][2]["tool_calls"], results(model.requests[1])
    assert [call["id"] for call in calls] == [answer["tool_call_id"] for answer in answers]
    assert [answer["content"][:5] for answer in answers] == ["Wrote"] + ["Error"] * 4
    assert [path.name for path in work.iterdir()] == ["yes.txt"]


def test_arguments_that_are_not_json_go_back(shell, model):
    call = {"id": "1", "type": "function", "function": {"name": "read_file", "arguments": "{oh"}}
    model.will(raw(tool_calls=[call]), finish())
    assert shell.run("v01", "Go").returncode == 0 and "JSONDecodeError" in model.last_message


def test_the_default_model_is_told_not_to_reason(shell, model):
    del shell.env["AGENT_MODEL"]
    shell.run("v01", "Go")
    assert (model.requests[0]["model"], model.requests[0]["reasoning_effort"]) == (
        "gpt-6-luna",
        "none",
    )


@posix
@pytest.mark.parametrize("stage", ["v01", "v02"])
def test_commands_that_wait_for_input_or_leave_a_child_do_not_hang(stage, shell, model):
    model.will(act("run_command", command="cat; sleep 600 & echo left; exit 3"), finish())
    process = shell.start(stage, "Go", "--yes")  # its standard input stays open
    wait_for(lambda: len(model.requests) == 2)
    assert "Exit status 3\nleft" in model.last_message and finished(process).returncode == 0


@posix
def test_a_command_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(v01, "TIMEOUT", 0.1)
    call = SimpleNamespace(name="run_command", arguments='{"command": "sleep 600"}')
    assert "timed out" in v01.execute_tool_safely(call, yes=True)


def test_a_model_call_has_a_time_limit(model, monkeypatch, capsys, work):
    model.will(lambda request: wait_for(lambda: len(model.requests) > 3 or sys.argv != argv))
    monkeypatch.chdir(work)
    monkeypatch.setattr(v01, "TIMEOUT", 0.1)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setattr(sys, "argv", argv := ["v01", "Go"])
    assert v01.main() == 1 and "timed out" in capsys.readouterr().out


@posix
def test_ctrl_c_in_a_command_leaves_every_call_with_a_result(shell, model, work):
    slow = act("run_command", command="touch started; sleep 600")
    model.will(several(slow, act("read_file", path="x")), finish())
    process = shell.start("v01", "--yes")
    process.stdin.write("First\nSecond\n")
    process.stdin.flush()
    wait_for((work / "started").exists)
    process.send_signal(signal.SIGINT)
    assert finished(process).returncode == 0
    assert ["interrupted" in result["content"] for result in results(model.requests[1])] == [
        True
    ] * 2
