"""The real bot, as a process, against the stand-in Bot API."""

import random
import time
import urllib.request
from collections import Counter

import pytest
from support import TOTAL, Service, act, deck_total, finish, job_for_uploads, wait_for

from mini_agent.demo.bot_api import TOKEN, BotApi, Refusal
from mini_agent.loopback import Server
from mini_agent.serving.store import Store

ME, YOU, STRANGER = 1, 2, 666
SECRET = TOKEN.partition(":")[2]
READY = "is listening"


@pytest.fixture
def api():
    api = BotApi(per_second=50)
    yield api
    api.server.close()


@pytest.fixture
def bot(shell, api):
    bot = Service(shell, "telegram", TELEGRAM_ALLOWED_USERS=f"{ME}, {YOU}", **api.env)
    yield bot
    bot.kill()
    assert SECRET not in bot.logged() and SECRET.encode() not in bot.stored()


def heard(api, words, user=ME, count=1):
    def matching():
        found = [m for m in api.sent if m.get("chat", user) == user and words in m.get("text", "")]
        return found[count - 1 :]

    return wait_for(matching)[0]


def documents(api):
    return dict(call["document"] for call in api.sent if call["method"] == "sendDocument")


def echo(request):
    return finish("Echo: " + request["messages"][-1]["content"])


def test_the_half_year_job(bot, api, tmp_path):
    task, files, flags = job_for_uploads(tmp_path / "job")
    api.per_second = 1
    bot.start(*flags, ready=READY)
    for place, file in enumerate(files[:3]):
        api.send(ME, task if place == 1 else "", file, media_group_id="album")
    heard(api, "应该去哪里找")
    api.send(ME, "在这里", files[3])
    wait_for(lambda: len(documents(api)) == 2)
    assert deck_total(documents(api)["半年度汇报.pptx"]) == TOTAL
    edited = {call["message_id"] for call in api.sent if call["method"] == "editMessageText"}
    assert edited == {heard(api, "Got it")["message_id"]} and "来源" in heard(api, "Done.")["text"]
    assert "Traceback" not in bot.logged() and "[hidden]" in bot.logged()


def test_strangers_groups_and_duplicates_start_nothing(bot, api, model):
    model.will(echo)
    bot.start(ready=READY)
    api.send(STRANGER, "Let me in")
    api.send(ME, "In a group", chat={"id": -5, "type": "group"})
    update = api.send(ME, f"Once, with {TOKEN}")
    assert "666" in heard(api, "private", STRANGER)["text"]
    heard(api, "Echo: Once")
    bot.kill()
    api.updates.append(update)
    api.send(ME, "Later")
    bot.start(ready=READY)
    heard(api, "Echo: Later")
    assert len(model.requests) == 2 and b"Let me in" not in bot.stored()


def test_every_kind_of_attachment_and_the_commands(bot, api, model):
    model.will(echo)
    bot.start(ready=READY)
    for name, data in [("photo", b"p"), ("", b"n"), ("a.csv", b"1"), ("a.csv", b"2")]:
        api.send(ME, "", (name, data), media_group_id="album")
    api.send(ME, "Too big", ("big.pdf", bytes(21 * 1024**2)))
    heard(api, "over 20 MB")
    api.send(ME, "Go")
    text = heard(api, "Echo: Go")["text"]
    assert text.count("downloads/") == 4 and ".jpg" in text and "a (2).csv" in text
    for command in ("/get downloads/a (2).csv", "/get .env", "/new", "/help", "Afresh"):
        api.send(ME, command)
    api.send(YOU, "/files")
    for words in ("off limits", "new conversation", "/cancel", "Echo: Afresh"):
        heard(api, words)
    heard(api, "no files", YOU)
    assert documents(api) == {"a (2).csv": b"2"}
    assert [len(request["messages"]) for request in model.requests] == [2, 2]


def test_buttons_status_and_cancel(bot, api, model):
    asks = [
        act("ask_user", question=text, options=["<b>x", "长" * 80]) for text in ("One?", "Two?")
    ]
    model.will(*asks, finish())
    bot.start(ready=READY)
    api.send(ME, "Go")
    button = list(heard(api, "One?")["buttons"].values())[1]
    api.press(YOU, button)
    heard(api, "closed")
    api.press(ME, button)
    heard(api, "Two?")
    api.press(ME, button)
    heard(api, "closed", count=2)
    api.send(ME, "/status")
    api.send(ME, "/cancel")
    heard(api, "waiting for your answer: Go")
    heard(api, "Stopped (cancelled)")
    assert model.last_message.endswith("长" * 80) and len(model.requests) == 2


def test_long_answers_obey_retry_after_and_bad_html_goes_plain(bot, api, model):
    call, refused = api.call, []

    def fussy(method, given):
        if "<i>" in given.get("text", ""):
            raise Refusal(400, "Bad Request: can't parse entities")
        try:
            return call(method, given)
        except Refusal as refusal:
            refused.append(refusal.status)
            raise

    api.call, api.per_second = fussy, 1
    model.will(finish("销售😀 " * 6000 + "*the end*"))
    bot.start(ready=READY)
    api.send(ME, "Go")
    assert "parse_mode" not in heard(api, "the end")
    assert sum(call["text"].count("销售😀") for call in api.sent) == 6000
    assert set(refused) <= {429} and len(refused) < 10  # it waited, and did not hammer


def test_it_outlives_a_conflict_and_an_outage(bot, api, model):
    model.will(echo)
    bot.start(ready=READY)
    wait_for(lambda: api.poller)
    urllib.request.urlopen(f"{api.server.url}/bot{TOKEN}/getUpdates").close()
    wait_for(lambda: "another program polls this bot" in bot.logged())
    api.server.close()
    api.send(ME, "Still there?")
    wait_for(lambda: "Telegram is away" in bot.logged())
    api.server = Server(api.respond, api.server.server_port)
    heard(api, "Echo: Still there?")
    bot.process.terminate()
    assert bot.process.wait(60) == 0


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"TELEGRAM_BOT_TOKEN": ""}, "BotFather"),
        ({"TELEGRAM_BOT_TOKEN": "1:wrong-token"}, "refused TELEGRAM_BOT_TOKEN"),
        ({"TELEGRAM_ALLOWED_USERS": "@me"}, "numeric ids"),
    ],
)
def test_bad_settings(env, said, shell, api):
    done = shell.run("cli", "telegram", env=api.env | env)
    assert done.returncode == 2 and said in done.stderr and "wrong-token" not in done.text


def test_30_kills_lose_no_message_and_start_none_twice(bot, api, model):
    chance, prompts = random.Random(5), []
    model.will(lambda request: time.sleep(0.05) or echo(request))
    bot.env["AGENT_MAX_QUEUED"] = "100"
    for _ in range(30):
        bot.start(ready=READY)
        for user in (ME, YOU):
            prompts.append(f"task {len(prompts)}")
            api.send(user, prompts[-1])
        time.sleep(chance.uniform(0, 0.5))
        bot.kill()
    bot.start(ready=READY)
    for user in (ME, YOU):
        api.send(user, "last")
        heard(api, "Echo: last", user)
    bot.kill()
    store = Store(bot.shell.work.parent / "home/queues/telegram.db")
    tasks = [task for task in store.in_state("ended") if task.prompt != "last"]
    assert sorted(task.prompt for task in tasks) == sorted(prompts)
    done = [task.prompt for task in tasks if task.stop["reason"] == "done"]
    texts = [call["text"] for call in api.sent]
    assert all(f"Done.\n\nEcho: {prompt}" in texts for prompt in done)
    assert sum("(interrupted)" in text for text in texts) >= len(tasks) - len(done)
    started = Counter(request["messages"][-1]["content"] for request in model.requests)
    assert all(started[prompt] <= 1 for prompt in prompts)


def test_the_demo(shell, work):
    assert shell.run("cli", "demo", "--stage", "v05", "--workdir", work).returncode == 0
    assert deck_total((work / "received/半年度汇报.pptx").read_bytes()) == TOTAL


def test_the_plan_undo_and_memory(bot, api, model):
    plan = act("plan", items=[{"text": "Write it", "state": "done"}])
    model.will(
        plan,
        act("remember", note="Be brief."),
        act("write_file", path="a.txt", content="x"),
        finish(),
    )
    bot.start(ready=READY)
    api.send(ME, "Go")
    assert heard(api, "[x] Write it")["method"] == "editMessageText"
    heard(api, "New note: Be brief.")
    wait_for(lambda: documents(api))
    for user, command, reply in [
        (ME, "/undo", "Removed a.txt"),
        (ME, "/memory", "1. Be"),
        (YOU, "/memory", "no notes"),
    ]:
        api.send(user, command)
        heard(api, reply, user)
