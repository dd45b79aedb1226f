"""The real HTTP server, as a process."""

import asyncio
import json
import random
import re
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from urllib.parse import quote

import httpx
import pytest
from shells import KEY, OTHER_KEY, bearer
from support import TOTAL, act, deck_total, failure, finish, job_for_uploads, said, wait_for

import v06_api
from mini_agent.serving.runner import open_queue
from mini_agent.settings import Settings


def test_the_half_year_job(api, tmp_path):
    prompt, files, flags = job_for_uploads(tmp_path / "job")
    me = api.start(*flags)
    for file in files:
        assert me.post("/files", files={"file": file}).json() == {
            "new_file_path": f"downloads/{file[0]}"
        }
    task = api.submit(prompt)
    assert "C线" in api.question(task)
    assert me.post(f"{task}/answer", json={"answer": "在经销商的表里"}).status_code == 204
    result = api.result(task)
    assert result["status"] == "success" and "来源" in result["output"][1]
    assert result == me.get(task).json() == me.get(task.replace("tasks", "task")).json()
    deck = me.get(f"/files/{result['files'][0]}")
    assert deck_total(deck.content) == TOTAL
    assert deck.headers["Content-Disposition"].endswith(f"UTF-8''{quote('半年度汇报.pptx')}")
    assert me.post(f"{task}/answer", json={"answer": "again"}).status_code == 409
    stream = me.get(f"{task}/events", headers={"Last-Event-ID": "2"}).text
    events = [json.loads(data) for data in re.findall(r"^data: (.*)", stream, re.MULTILINE)]
    assert stream.startswith("id: 3\n") and events[-1]["type"] == "stop"
    for path in (task, f"{task}/events", f"/files/{result['files'][0]}"):
        assert api.other.get(path).status_code == 404
    assert api.other.delete(task).status_code == 404
    assert api.other.get("/tasks").json() == api.other.get("/files").json() == []
    assert "Traceback" not in api.logged()


def test_keys_cors_and_bad_requests(api):
    api.env["AGENT_CORS_ORIGINS"] = "https://app.example"
    me = api.start()
    for headers in ({}, bearer(KEY[:-1]), {"Authorization": b"Bearer \xff"}):
        assert api.nobody.post("/tasks", content="{", headers=headers).status_code == 401
    for path in ("/health", "/docs", "/redoc"):
        assert api.nobody.get(path).is_success and "://" not in api.nobody.get(path).text
    assert api.nobody.get("/static-offline-docs/%2e%2e/core.py").status_code == 404
    assert api.nobody.get("/openapi.json").json()["security"] == [{"key": []}]
    for origin, status in [("https://app.example", 200), ("https://other.example", 400)]:
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        assert api.nobody.options("/tasks", headers=asking).status_code == status
    refused = [
        (422, me.post("/tasks", json={"prompt": " "})),
        (
            422,
            me.post(
                "/tasks",
                content=b'{"prompt": "\\ud800"}',
                headers={"Content-Type": "application/json"},
            ),
        ),
        (422, me.post("/files", json={})),
        (400, me.post("/files", files={"file": (".env", b"A=1")})),
        (404, me.get("/files/..%2F..%2Fsecret")),
        (413, me.post("/tasks", content=bytes(2 * 1024**2))),
        (413, me.post("/tasks", content=iter([bytes(1024**2)] * 2))),
    ]
    for status, reply in refused:
        assert reply.status_code == status and isinstance(reply.json()["detail"], str)


def test_cors_is_closed_by_default_and_limits_count_by_route_and_key(api):
    me = api.start()
    reply = me.get("/tasks", headers={"Origin": "https://app.example"})
    assert "Access-Control-Allow-Origin" not in reply.headers
    before = time.time()
    statuses = [me.delete(f"/task{'s' * (n % 2)}/{n}").status_code for n in range(60)]
    reply = me.delete("/tasks/x")
    assert statuses == [404] * 60 and reply.status_code == 429
    assert 60 - (time.time() - before) <= int(reply.headers["Retry-After"]) <= 60
    assert api.other.delete("/tasks/x").status_code == me.get("/tasks/x").status_code == 404


def test_every_ending_has_a_status(api, model):
    api.env["AGENT_MAX_QUEUED"] = "1"
    me = api.start()
    endings = {
        "invalid_reply": "Hello",
        "stuck": act("glob", pattern="*"),
        "provider_error": failure(401, KEY),
    }
    for reason, reply in endings.items():
        model.will(reply)
        result = api.result(api.submit(f"My key is {KEY}"))
        assert (result["status"], result["reason"]) == ("failed", reason) and result["error"]
    release, calls = threading.Event(), len(model.requests)
    model.will(lambda request: release.wait(60) and act("glob", pattern="*"), finish())
    task = api.submit()
    wait_for(lambda: len(model.requests) > calls)
    assert me.post("/tasks", json={"prompt": "One too many"}).status_code == 429
    assert me.delete(task).status_code == 204 and me.get(task).json()["status"] == "cancelled"
    release.set()
    assert me.delete("/conversation").status_code == 204
    assert api.result(api.submit())["status"] == "success"
    assert len(model.requests) == calls + 2 and len(model.requests[-1]["messages"]) == 2


def test_a_large_nameless_upload_touches_no_temporary_file(work, tmp_path, model, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", None)
    data = random.Random(0).randbytes(3 * 1024**2)

    async def scenario():
        settings = Settings(workdir=work, home=tmp_path / "home", base_url=model.url, env={})
        async with open_queue(v06_api.build, settings, "http") as queue:
            app = httpx.ASGITransport(v06_api.create_app(queue, [KEY], []))
            me = httpx.AsyncClient(transport=app, base_url="http://localhost", headers=bearer(KEY))
            path = (await me.post("/files", files={"file": (None, data)})).json()["new_file_path"]
            return (await me.get(f"/files/{path}")).content

    assert asyncio.run(scenario()) == data


@pytest.mark.parametrize("keys", ["", "short"])
def test_it_does_not_start_without_a_good_key(keys, shell):
    done = shell.run("cli", "serve", "--port", "0", env={"AGENT_API_KEYS": keys})
    assert done.returncode == 2 and "secrets.token_urlsafe" in done.stderr


@pytest.mark.slow
def test_30_kills_lose_no_task_and_start_none_twice(api, model, backend):
    chance, acknowledged = random.Random(6), []
    model.will(lambda request: time.sleep(0.05) or finish())
    api.env["AGENT_MAX_QUEUED"] = "200"
    for round in range(30):
        api.start()
        threading.Timer(chance.uniform(0, 0.4), api.process.kill).start()
        with suppress(httpx.TransportError, KeyError):  # in Postgres, rate limits outlast a kill
            for number in range(3):
                acknowledged.append(api.submit(f"task {round}.{number}"))
                time.sleep(0.05)
        api.process.wait()
    me = api.start()
    api.result(acknowledged[-1])
    reasons = Counter(me.get(task).json()["reason"] for task in acknowledged)
    assert acknowledged and reasons.keys() <= {"done", "interrupted"}
    started = Counter(said(request["messages"][-1]) for request in model.requests)
    if "v12" in backend:  # a call that a kill cut short is made again, and every task is done
        assert reasons.keys() == {"done"}
    else:
        assert set(started.values()) == {1}


def test_the_plan_undo_and_memory(api, model):
    items = [{"text": "Write it", "state": "doing"}]
    write = act("write_file", path="a.txt", content="x")
    model.will(act("plan", items=items), write, act("ask_user", question="More?"), finish())
    me = api.start()
    api.question(task := api.submit())
    assert me.get(task).json()["plan"] == items and me.post("/commands/undo").status_code == 400
    me.delete(task)
    assert (
        "Removed a.txt" in me.post("/commands/undo").json()["text"] and not me.get("/files").json()
    )
    assert me.post("/commands/memory", params={"argument": "add Hi"}).json() == {"text": "1. Hi"}
    assert "no notes" in api.other.post("/commands/memory").text
    assert me.post("/commands/prune").status_code == 404


@pytest.mark.slow
def test_a_removed_keys_tasks_do_not_run(api, model):
    model.will(act("ask_user", question="Well?"), finish())
    api.start()
    api.question(first := api.submit("First"))
    second = api.submit("Second")
    api.kill()
    api.env["AGENT_API_KEYS"] = OTHER_KEY
    api.start()
    theirs = "/tasks/" + api.other.post("/tasks", json={"prompt": "Theirs"}).json()["task_id"]
    api.other.get(f"{theirs}/events")
    api.kill()
    api.env["AGENT_API_KEYS"] = KEY
    api.start()
    assert api.result(second)["status"] == "cancelled" and api.result(first)["status"] != "success"
    assert "Second" not in str(model.requests)
