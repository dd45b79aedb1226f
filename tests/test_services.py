"""The providers' rules on schemas, limits and tokens, through their SDKs, against stand-ins."""

import asyncio
import itertools
import json
import subprocess
import threading

import pytest
from strict_servers import Anthropic, Enforcing, Ollama, too_deep, too_many_unions
from support import act, events_of, failure, finish, observations, raw

from mini_agent.cli.checkup import Doctor
from mini_agent.cli.stages import FULLEST, builder
from mini_agent.model import claude, client, http_request, local, ollama
from mini_agent.model.messages import content
from mini_agent.model.providers import locate
from mini_agent.settings import Settings

SHEET = {"name": "S", "rows": [["n", "v"], ["a", "b"], ["", None]]}
WORK = [act("write_xlsx", path="a.xlsx", sheets=[SHEET]), act("parse", path="a.xlsx"), finish()]


@pytest.fixture
def run(build):
    """Returns the events and the notices."""

    def run(stage="v02", **settings):
        agent, notices = build(stage, **settings), []
        agent.notify = notices.append
        return events_of(agent), notices

    return run


def is_clean(events):
    return events[-1]["reason"] == "done" and not any(e["is_error"] for e in observations(events))


def on(server):
    return {"model": "anthropic:claude-haiku-5-5", "base_url": "", "env": server.env}


def test_anthropic_enforces_a_small_schema_and_caches(run):
    server = Anthropic(act("glob", pattern="*"), act("grep", pattern="a"), finish())
    events, notices = run("v03", **on(server), price_in=1, price_out=5, effort="low")
    assert is_clean(events) and not notices and len(server.requests) == 3
    for request in server.requests:
        assert request["output_config"].keys() == {"format", "effort"}
        assert "cache_control" in request["system"][0]
        assert "cache_control" in request["messages"][-1]["content"][-1]
    usage = events[-1]["usage"]
    assert (usage["input_tokens"], usage["cached_tokens"]) == (3 * 9500, 3 * 9000)
    assert usage["cost"] == pytest.approx(3 * (100 + 900 + 500 + 50) / 1e6)


def test_anthropic_takes_the_default_agents_schema(run):
    server = Anthropic(finish())
    events, notices = run(FULLEST, **on(server))
    assert is_clean(events) and not notices and "format" in server.requests[0]["output_config"]


def test_after_anthropic_refuses_a_large_schema_each_request_extends_the_last(run):
    server = Anthropic(*WORK)
    events, notices = run("v04", **on(server))
    assert is_clean(events) and notices == [client.WEAKER["prompt"].format(client.REPLIES)]
    _, *taken = server.requests
    assert len(taken) == 3
    for earlier, later in itertools.pairwise(taken):
        assert earlier["messages"][-1]["content"][-1].pop("cache_control")
        assert earlier == later | {"messages": later["messages"][:-2]}


def test_ollama_is_given_a_context_and_refuses_rather_than_drops(run, work):
    for name in "abc":
        (work / f"{name}.txt").write_text(f"{name * 9} " * 1500)
    replies = [*(act("read_file", path=f"{name}.txt") for name in "abc"), finish()]

    def say(request):
        is_step = "action" in request["format"]["properties"]
        return replies.pop(0) if is_step else {"summary": "Read."}

    server = Ollama(say)
    there = {"model": "ollama:qwen3:8b", "base_url": f"{server.server.url}/v1"}
    events, notices = run("v10", **there, env={"OLLAMA_CONTEXT_LENGTH": "12000"}, effort="none")
    assert is_clean(events) and not notices and server.refusals and not server.dropped
    first = server.requests[0]
    assert (first["model"], first["think"]) == ("qwen3:8b", False)
    replies.append(finish())
    run(**there, env={}, max_output_tokens=9)
    assert server.requests[-1]["options"] == {"num_ctx": 32768, "num_predict": 9}


def test_ollama_is_known_by_its_port():
    assert locate(Settings(base_url="http://localhost:11434/v1", env={})).provider == "ollama"


def test_a_request_too_large_for_a_minute_shortens_the_context(run, model, work):
    (work / "a.txt").write_text("word " * 3000)
    refusal = failure(429, "Request too large for m on tokens per min (TPM): Limit 9, Requested 10")
    model.will(act("read_file", path="a.txt"), refusal, {"summary": "Read."}, finish())
    events, notices = run("v10")
    sizes = [len(str(request["messages"])) for request in model.requests]
    assert events[-1]["reason"] == "done" and not notices and sizes[-1] < sizes[1] - 5000


def test_a_slow_model_is_called_slow_and_is_not_asked_again(run, model):
    model.will(finish())
    run()  # the first request of a process is slow to leave
    over = threading.Event()
    model.will(lambda request: over.wait(30) and finish())
    stop = run(model_timeout=1)[0][-1]
    over.set()
    assert "slow: no reply in 1 s. Raise --model-timeout" in stop["answer"]
    assert stop["reason"] == "provider_error" and len(model.requests) <= 2


@pytest.mark.parametrize(
    ("name", "effort", "sent"),
    [
        ("gpt-6-luna", "none", {"reasoning_effort": "none"}),
        ("deepseek:d", "max", {"reasoning_effort": "max"}),
        ("deepseek:d", "none", {"thinking": {"type": "disabled"}}),
        ("openrouter:o", "low", {"reasoning": {"effort": "low"}}),
        ("qwen:q", "low", {"enable_thinking": True}),
    ],
)
def test_effort_is_sent_as_each_provider_takes_it(name, effort, sent, run, model):
    model.will(failure(400, "Unsupported value of reasoning_effort"))
    assert f"does not take --effort {effort}" in run(model=name, effort=effort)[0][-1]["answer"]
    [request] = model.requests
    assert request.items() >= sent.items()


@pytest.mark.parametrize("reason", ["schema_enforcement_failed", "max_tokens", "refusal"])
def test_anthropics_other_endings_run_nothing(reason, run):
    server = Anthropic(act("glob", pattern="*"), finish())
    why = {"type": "refusal", "category": "reasoning_extraction"}
    server.endings = [{"stop_reason": reason, "stop_details": why}]
    stop = (events := run("v03", **on(server))[0])[1]
    assert stop["type"] != "thought" and "short" in json.dumps(server.requests[0]["output_config"])
    assert events[-1]["answer"] == ("reasoning_extraction" if reason == "refusal" else "All done.")


def test_anthropic_and_ollama_are_sent_pictures_in_their_own_form():
    message = {"role": "user", "content": content("Look", ["data:image/png;base64,AAAA"])}
    chat = {"model": "m", "messages": [message]}
    assert ollama.request_for(chat, Settings())["messages"][0]["images"] == ["AAAA"]
    picture, _ = claude.request_for(chat, Settings())["messages"][0]["content"]
    assert picture["source"] == {"type": "base64", "media_type": "image/png", "data": "AAAA"}


def test_where_five_levels_is_the_limit_only_the_deep_tool_steps_down(run, model):
    model.will(server := Enforcing(too_deep, *WORK))
    events, notices = run("v14", model="gemini:g")
    assert is_clean(events) and "write_xlsx only to JSON" in " ".join(notices)
    assert [said["tool"] for shape, said in server.accepted if not shape] == ["write_xlsx"]


def test_doctor_names_the_tools_that_are_only_asked_for(build, model):
    def deep(request):
        shape = request["response_format"].get("json_schema", {}).get("schema", {})
        return failure(400, "No.") if too_deep(shape) else finish()

    model.will(deep)
    said = asyncio.run(Doctor(builder("v14"), build("v02").settings).model())
    assert (
        "two calls a step; only asked for: write_xlsx, write_pptx, write_docx, edit_xlsx (" in said
    )


def test_a_run_in_halves_can_be_recorded_and_played(shell, model):
    model.will(Enforcing(too_many_unions, act("glob", pattern="*"), finish("Halves.")))
    assert shell.run("v04", "Go", "--record", "../r.json").returncode == 0
    assert "answer Halves." in shell.run("v04", "Go", "--model", "script:../r.json").stdout


def test_a_provider_that_enforces_nothing_is_announced_once(run, model):
    model.will(act("read_file", path="a"), finish())
    [notice] = run(model="deepseek:d")[1]
    assert "only to JSON" in notice


@pytest.mark.parametrize("form", ["{0}\nHope that helps {{!}}", "{0}{1}", "Use {{x}}:\n{0}\n{1}"])
def test_the_first_whole_object_is_the_reply(form, run, model):
    model.will(form.format(json.dumps(finish("First } one")), json.dumps(finish("Second"))))
    assert run()[0][-1]["answer"] == "First } one" and len(model.requests) == 1


def test_a_rate_limit_is_waited_out_in_sight(run, model, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0.01, 0.02, 0.03))
    google = (
        429,
        [{"error": {"message": "Quota for this API key", "details": [{"retryDelay": "0.6s"}]}}],
    )
    model.will(google, *[failure(429, "Slow down")] * 3, finish())
    events, notices = run()
    assert is_clean(events) and [n.split()[-2] for n in notices] == ["0.6", "0.01", "0.02", "0.03"]
    assert http_request._wait({"retry-after": "7"}, "") == 7
    assert http_request._wait({}, "Please try again in 250ms.") == 0.25


def test_a_wait_that_the_task_has_no_time_for_ends_it_at_once(run, model):
    model.will(failure(429, "Please try again in 600s."))
    events, notices = run(max_seconds=500)
    assert events[-1]["reason"] == "provider_error" and not notices and len(model.requests) == 1


def using(reply, **usage):
    return 200, raw(content=json.dumps(reply))[1] | {"usage": usage}


@pytest.mark.parametrize(("read", "warnings"), [(2048, 1), (5000, 0)])
def test_a_server_that_drops_context_is_named_once(read, warnings, run, model, work):
    (work / "a.txt").write_text("word " * 4000)
    replies = [act("read_file", path="a.txt"), act("read_file", path="b.txt"), finish()]
    model.will(*(using(reply, prompt_tokens=read) for reply in replies))
    events, notices = run()
    assert events[-1]["reason"] == "done"
    assert ["OLLAMA_CONTEXT_LENGTH" in notice for notice in notices] == [True] * warnings


@pytest.mark.parametrize(
    "cached", [{"prompt_tokens_details": {"cached_tokens": 800}}, {"prompt_cache_hit_tokens": 800}]
)
def test_cached_and_thinking_tokens_are_counted(cached, run, model):
    model.will(
        using(finish(), prompt_tokens=1000, completion_tokens=10, total_tokens=1500, **cached)
    )
    usage = run(price_in=10, price_out=100)[0][-1]["usage"]
    assert usage["output_tokens"] == 500 and usage["cost"] == pytest.approx(0.0528)
    assert run(price_in=10, price_cached=5)[0][-1]["usage"]["cost"] == pytest.approx(0.006)


@pytest.mark.parametrize(
    ("status", "said", "ours"),
    [
        (400, "Range of input length should be [1, 129024]", "too long"),
        (400, "Invalid request: Your request exceeded model token limit: 262144", "too long"),
        (400, "Prompt exceeds max length", "too long"),
        (429, "余额不足或无可用资源包,请充值。", "no credit"),
        (429, "Rate limit reached on requests per day (RPD). Try again in 432s.", "used up"),
        (429, "quotaId: GenerateRequestsPerDayPerProjectPerModel, retryDelay: 3s", "used up"),
        (429, "Rate limit exceeded: free-models-per-day", "used up"),
        (429, "Request too large for m on tokens per min (TPM)", "so much at once"),
        (403, "Country, region, or territory not supported", "not from this region"),
        (403, "Project does not have access to model gpt-6-luna", "may not use this model"),
    ],
)
def test_each_failure_is_called_what_it_is(status, said, ours, run, model):
    model.will(failure(status, said))
    assert ours in run()[0][-1]["answer"] and len(model.requests) == 1


def test_an_output_limit_goes_by_each_providers_name_for_it(run, model):
    for name in ("gpt-6-luna", "qwen:q"):
        run(model=name, max_output_tokens=99)
    first, second = model.requests
    assert first["max_completion_tokens"] == second["max_tokens"] == 99
    assert second["enable_thinking"] is False


def test_azures_base_url_forms_its_path(run, model):
    paths, respond = [], model.respond
    model.server.respond = lambda http: paths.append(http.path) or respond(http)
    run(base_url=f"{model.url}/openai/v1/")
    assert paths == ["/openai/v1/chat/completions"]


@pytest.mark.parametrize("name", ["gpt-6-astra", "gpt-6.2-sol"])
def test_v01_blames_a_model_that_takes_no_tools_and_not_the_credit(name, shell, model):
    model.will(failure(400, "Function tools with reasoning are not supported"))
    said = shell.run("v01", "Go", env={"AGENT_MODEL": name}).stdout
    assert "reasoning_effort" not in model.requests[0] and "AGENT_MODEL takes tools" in said


def test_on_windows_the_local_model_gets_a_process_group(monkeypatch, tmp_path):
    """Windows is only pretended: this shows what we ask of it."""
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(local.importlib.util, "find_spec", bool)
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **options: exit(options["creationflags"]))
    (tmp_path / "m.gguf").touch()
    with pytest.raises(SystemExit, match="512"):
        local.serve(str(tmp_path / "m.gguf"))
