import asyncio
import json
import signal
import sys
import threading

import pytest
from support import act, events_of, failure, finish, finished, observations, raw, wait_for

from mini_agent.model import scripted
from v02_structured import Action, Observation, Tool


@pytest.mark.parametrize(
    "wrapping",
    ["```json\n%s\n```", "```\n%s```", "<think>{a}</think>\n%s", "x</think>```json\n%s\n```"],
)
def test_fences_and_think_blocks_are_ordinary(wrapping, build, model):
    answer = "Use ``` and </think> freely."
    model.will(wrapping % json.dumps(finish(answer)))
    assert events_of(build("v02"))[-1]["answer"] == answer and len(model.requests) == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((200, b"<html>Sign in</html>"), "provider_error"),
        ((200, {"error": {"message": "Overloaded"}}), "provider_error"),
        ((200, [1]), "provider_error"),
        ((200, {"choices": [None], "usage": 3}), "invalid_reply"),
        (raw(content="\ud83d"), "invalid_reply"),
        (raw(content="[" * 100_000), "invalid_reply"),
        (raw(content='{"thought": "", "action": {"tool": ["finish"]}}'), "invalid_reply"),
        (raw("content_filter"), "refused"),
        (raw(content=[{"type": "text", "text": json.dumps(finish())}]), "done"),
    ],
)
def test_odd_replies_have_a_named_ending(reply, reason, build, model):
    model.will(reply)
    assert events_of(build("v02"))[-1]["reason"] == reason


def rungs(model):
    return [request.get("response_format", {}).get("type") for request in model.requests]


def test_the_ladder_is_descended_once(build, model):
    def picky(request):
        return (
            failure(400, "response_format is unavailable")
            if "response_format" in request
            else finish()
        )

    model.will(picky)
    agent = build("v02")
    assert [events_of(agent)[-1]["reason"] for _ in range(2)] == ["done", "done"]
    assert rungs(model) == ["json_schema", "json_object", None, None]
    assert "JSON" in model.requests[1]["messages"][0]["content"]


def test_an_overflow_does_not_cost_a_rung_and_a_key_is_never_shown(build, model):
    model.will(failure(400, "maximum context length, for sk-0123456789"))
    stop = events_of(build("v02", env={"OPENAI_API_KEY": "sk-0123456789"}))[-1]
    assert "too long" in stop["answer"] and "sk-0123" not in stop["answer"]
    assert rungs(model) == ["json_schema"]


def test_the_schema_is_strict_all_the_way_down(build, model):
    def check(node):
        assert node.keys() <= {
            "type",
            "enum",
            "anyOf",
            "items",
            "properties",
            "required",
            "additionalProperties",
        }
        if "properties" in node:
            assert node["required"] == list(node["properties"]) and not node["additionalProperties"]
        children = [*node.get("properties", {}).values(), *node.get("anyOf", [])]
        for child in children + ([node["items"]] if "items" in node else []):
            check(child)

    events_of(build("v04"))
    check(model.requests[0]["response_format"]["json_schema"]["schema"])
    assert (
        "read_file(path: str, offset?: int, limit?: int)"
        in model.requests[0]["messages"][0]["content"]
    )


@pytest.mark.parametrize(
    "limit", [{"max_tokens": 2500}, {"max_cost": 0.008, "price_in": 2, "price_out": 10}]
)
def test_budgets(limit, build, model):
    def costly(request):
        reply = scripted.completion(request, act("read_file", path=str(len(model.requests))))
        return 200, reply | {"usage": {"prompt_tokens": 1000, "completion_tokens": 100}}

    model.will(costly)
    stop = events_of(build("v02", **limit))[-1]
    assert stop["reason"] == "budget" and stop["usage"]["input_tokens"] == 3000
    assert stop["usage"]["cost"] == pytest.approx(0.009 if "max_cost" in limit else 0)


def test_time_runs_out_and_the_work_is_kept(build, model, work):
    release = threading.Event()
    model.will(act("write_file", path="a", content="x"), lambda _: release.wait(60) and finish())
    stop = events_of(build("v02", max_seconds=3, yes=True))[-1]
    release.set()
    assert (stop["reason"], stop["files"]) == ("timeout", ["a"])


def test_waiting_for_the_user_is_off_the_clock(build, model):
    async def slow(question, options):
        assert agent.budget.clock.when() is None
        await asyncio.sleep(0.01)
        return options[1]

    model.will(act("ask_user", question="Which?", options=["a", "b"]), finish())
    agent = build("v02")
    agent.ask = slow
    assert observations(events_of(agent))[0]["text"] == "The user answered: b"


def test_questions_are_answered_on_standard_input(shell, model):
    model.will(
        act("ask_user", question="Which?", options=["a", "b"]),
        act("ask_user", question="And?"),
        finish(),
    )
    done = shell.run("v02", "Go", "--json", stdin="2\n")
    first, second = observations(map(json.loads, done.stdout.splitlines()))
    assert first["text"].endswith(": b") and "Nobody can answer" in second["text"]


def test_writes_and_commands_need_approval(build, use, work):
    agent = build("v02")
    assert use(agent, "write_file", path="a", content="x")["is_error"]
    assert use(agent, "run_command", command="echo x > b")["is_error"]
    assert not list(work.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("flags", [["--yes"], []])
def test_ctrl_c_in_a_command_or_a_question_exits_130(flags, shell, model, work):
    model.will(act("run_command", command="touch started; sleep 600"))
    process = shell.start("v02", "Go", *flags)
    if flags:
        wait_for((work / "started").exists)
    else:
        wait_for(lambda: "2. no" in process.stderr.readline() and process.stderr.read(8))
    process.send_signal(signal.SIGINT)
    process.wait(60)
    assert finished(process).returncode == 130


def test_an_interrupted_action_gets_a_result(build, model):
    async def interrupt(question, options):
        raise asyncio.CancelledError

    model.will(act("ask_user", question="Well?"), finish())
    agent = build("v02")
    agent.ask = interrupt
    assert [events_of(agent)[-1]["reason"] for _ in range(2)] == ["cancelled", "done"]
    assert "stopped (cancelled)" in model.requests[1]["messages"][3]["content"]


def test_a_tool_is_one_class_and_a_step_can_be_wrapped(build, use):
    class CountWords(Tool):
        """Count the words in a text."""

        text: str

        async def run(self, agent):
            return str(len(self.text.split()))

    async def shout(step, agent, event):
        result = await step(agent, event)
        return Observation(result.text + "!") if isinstance(result, Observation) else result

    agent = build("v02")
    agent.tools.append(CountWords)
    agent.wrap(Action, shout)
    assert use(agent, "count_words", text="a b c")["text"] == "3!"


def test_show_wire_shows_both_sides_without_the_key(shell):
    done = shell.run("v02", "Go", "--show-wire", env={"OPENAI_API_KEY": "sk-0123456789"})
    assert '"response_format"' in done.stderr and '"choices"' in done.stderr
    assert "sk-0123456789" not in done.text
