import asyncio

import pytest
from fake_cloud import FakeCloud
from support import events_of, failure, finish

import v02_structured as v02
from mini_agent.cli.checkup import Doctor


def verdicts(done):
    return {line.split()[1]: line.split()[0] for line in done.stdout.splitlines()}


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        ([finish()], "a strict schema"),
        ([{"word": "ready"}], "ignores the schema"),
        ([failure(400, "No."), failure(400, "No."), {"word": "ready"}], "JSON mode"),
        (["Hello!"], "FIX model      It did not reply in JSON"),
        ([failure(401, "No.")], "FIX model      The key was refused"),
    ],
)
def test_it_finds_the_rung(replies, said, shell, model):
    model.will(*replies)
    done = shell.run("cli", "doctor")
    assert said in done.stdout and done.returncode == ("FIX" in said)
    assert "finish" in str(model.requests[0]["response_format"])
    assert len(model.requests) == len(replies) and verdicts(done)["telegram"] == "-"


def test_it_probes_with_the_schema_that_a_wrapper_sends(build, model):
    def narrowed(settings):
        agent = build("v03")
        complete, (_, small) = agent.complete, v02.describe((v02.AskUser, v02.Finish))
        agent.complete = lambda messages, shape: complete(messages, small)
        return agent

    events_of(agent := narrowed(None))
    assert "a strict schema" in asyncio.run(Doctor(narrowed, agent.settings).model())
    task, probe = (request["response_format"] for request in model.requests)
    assert probe == task and "read_file" not in str(probe)


@pytest.mark.slow
def test_each_service_is_tried(shell, model, telegram):
    cloud = FakeCloud()
    model.will({"word": "enforced"})
    env = cloud.env | telegram.env | {"TELEGRAM_ALLOWED_USERS": "1", "AGENT_API_KEYS": "k" * 32}
    assert list(verdicts(shell.run("cli", "doctor", env=env)).values()).count("ok") == 6
    env["AGENT_DATABASE_URL"] = "postgresql://me:a-password@127.0.0.1:9/none"
    cloud.failing = 401
    env |= {"TELEGRAM_BOT_TOKEN": "1:wrong-token", "AGENT_API_KEYS": "short", "OPENAI_BASE_URL": ""}
    done = shell.run("cli", "doctor", env=env)
    assert list(verdicts(done).values()) == ["ok", *["FIX"] * 5, "ok"]
    assert "wrong-token" not in done.text and "llx-" not in done.text and not cloud.uploads
    cloud.server.close()
