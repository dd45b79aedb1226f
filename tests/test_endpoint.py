"""`mini-agent model`, called through the real SDK and by the book's own programs."""

import json
import re
import signal

import httpx
import openai
import pytest
from support import ROOT, act, finish, finished

from mini_agent.cli import endpoint

HELLO = [{"role": "user", "content": "Hello"}]
CALL = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
ASKED = [*HELLO, {"role": "assistant", "tool_calls": [CALL]}]


class Served:
    def __init__(self, shell, *flags):
        self.process = shell.start("cli", "model", "--port", "0", *flags)
        line = next(line for line in self.process.stdout if "export" in line)
        self.env = dict(re.findall(r"(\w+)=(\S+)", line))
        self.url = self.env["OPENAI_BASE_URL"]
        self.client = openai.OpenAI(base_url=self.url, api_key="any", max_retries=0)

    def type(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def ask(self, **options):
        return self.client.chat.completions.create(model="m", messages=HELLO, **options)

    def until(self, words):
        assert any(words in line for line in self.process.stderr)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        done = finished(self.process)
        assert done.returncode == 130
        return done.stderr


@pytest.fixture
def serve(shell):
    started = []
    yield lambda *flags: started.append(Served(shell, *flags)) or started[-1]
    for each in started:
        each.process.kill()


@pytest.mark.slow
def test_the_four_programs_and_v01_run_as_they_are(serve, shell, work):
    (work / "notes.txt").write_text("Thursday, 十点", encoding="utf-8")
    model, reading = serve(), "read_file path=notes.txt\nOn Thursday.\n"
    runs = [
        ("start/one_call.py", [], "", "On Thursday.\n"),
        ("start/chat.py", [], "One\nTwo\n\n", "no\nOn Thursday.\n"),
        ("start/one_tool.py", [], "", reading),
        ("start/agent.py", ["When?"], "", f"read_file path=none.txt\n{reading}"),
        ("v01_agent.py", ["When?"], "", reading),
        (
            "exercises/solutions/ex01.py",
            ["When?", "--yes"],
            "",
            "count_lines notes.txt\nOn Thursday.\n",
        ),
    ]
    for program, arguments, stdin, typed in runs:
        model.type(typed)
        done = shell.run(ROOT / program, *arguments, stdin=stdin, env=model.env, cold=False)
        assert done.returncode == 0 and "On Thursday." in done.stdout
    shown = model.stop()
    assert shown.count("=== Request") == 12 and shown.count('"content": "Thursday, 十点"') == 3
    assert '\n    {"role": "user", "content": "One"},\n+   {"role": "assistant"' in shown
    assert "finish(" not in shown and "Not sent" not in shown


def test_the_program_that_prints_events(shell):
    done = shell.run(ROOT / "start/print_events.py", stdin="finish answer=Hello\n", cold=False)
    assert re.findall(r"^\w+", done.stdout, re.M) == ["Input", "Thought", "Action", "Stop"]


def test_you_can_send_prose_under_any_schema(serve):
    action = {"anyOf": [{"properties": {"tool": {"enum": ["read_file"]}, "path": {}}}]}
    formats = [{"type": "json_object"}]
    for schema in ({"properties": {"action": action}}, {"properties": {"city": {}}}):
        formats.append({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}})
    model = serve()
    for shape in formats:
        for typed in ("I will read it now.", "我这就去读。", '{"city": "Oslo"}'):
            model.type(f"{typed}\n")
            assert model.ask(response_format=shape, timeout=20).choices[0].message.content == typed
    assert "Not sent" not in model.stop()


def test_a_script_plays_in_order_and_then_again(serve, work):
    (work / "s.json").write_text(json.dumps([act("f", x=1), finish("Two")]))
    model, tools = (
        serve("--model", "script:s.json"),
        [{"type": "function", "function": {"name": "f"}}],
    )
    [chunk] = model.ask(tools=tools, stream=True)
    assert chunk.choices[0].delta.tool_calls[0].function.arguments == '{"x": 1}'
    assert model.ask(tools=tools).choices[0].message.content == "Two"
    assert model.ask(tools=tools).choices[0].message.tool_calls
    assert [each.id for each in model.client.models.list()] == ["scripted"]
    assert "scripted" in model.stop()


def test_it_refuses_what_a_provider_would(serve):
    model = serve()
    bodies = {
        "one JSON object": [],
        "needs a model": {"messages": HELLO},
        "at least one": {"model": "m", "messages": []},
        "needs a role": {"model": "m", "messages": ["Hello"]},
        "must be a string": {"model": "m", "messages": [{"role": "user", "content": 5}]},
        "c1 has no tool message": {"model": "m", "messages": ASKED},
        "tool_call_id": {"model": "m", "messages": [*ASKED, {"role": "tool", "content": "x"}]},
        "must look like": {"model": "m", "messages": HELLO, "tools": [{"name": "f"}]},
    }
    with httpx.Client(base_url=model.url, trust_env=False) as client:
        for said, body in bodies.items():
            reply = client.post("/chat/completions", json=body)
            assert reply.status_code == 400 and said in reply.json()["error"]["message"]
        assert client.post("/responses", json={}).status_code == 404
        page = {"Origin": "https://example.com"}
        assert client.post("/chat/completions", json={}, headers=page).status_code == 403
    assert model.stop().count("was refused") == len(bodies) + 2


@pytest.mark.slow
def test_you_may_think_for_longer_than_the_program_waits_and_it_may_leave(serve):
    model = serve()
    options = {"json": {"model": "m", "messages": HELLO}, "trust_env": False}
    with httpx.stream("POST", f"{model.url}/chat/completions", **options):
        pass
    model.until("stopped waiting")
    model.type("Too late\n")
    with httpx.stream("POST", f"{model.url}/chat/completions", **options) as reply:
        pieces = reply.iter_bytes()
        assert next(pieces).isspace()
        model.type("At last\n")
        assert json.loads(b"".join(pieces))["choices"][0]["message"]["content"] == "At last"


def test_bad_flags_are_explained(shell, model):
    busy = ["--port", str(model.server.server_port)]
    for flags, said in ((busy, "another --port"), (["--model", "gpt-6-luna"], "must be you")):
        done = shell.run("cli", "model", *flags)
        assert done.returncode == 2 and said in done.stderr


def test_what_is_shown_is_the_request():
    request = {"model": "m", "messages": ASKED, "temperature": 0}
    shown = endpoint.laid_out(request, HELLO)
    assert shown.count("\n+") == 1 and json.loads(shown.replace("\n+", "\n")) == request
