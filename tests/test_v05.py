"""The real bot, as a process, against the stand-in Bot API."""

import random
import time
import urllib.request
from collections import Counter

import pytest
from shells import ME, READY, STRANGER, YOU, documents, heard
from support import TOTAL, act, deck_total, finish, job_for_uploads, said, wait_for

from mini_agent.demo.bot_api import TOKEN, Refusal
from mini_agent.model.loopback import Server
from mini_agent.serving.store import Store
from mini_agent.settings import Settings


def echo(request):
    return finish("Echo: " + said(request["messages"][-1]))


def told(model):
    return [said(request["messages"][-1]) for request in model.requests]


def test_the_half_year_job(bot, telegram, tmp_path):
    task, files, flags = job_for_uploads(tmp_path / "job")
    telegram.per_second = 1
    bot.start(*flags, ready=READY)
    for place, file in enumerate(files[:3]):
        telegram.send(ME, task if place == 1 else "", file, media_group_id="album")
    heard(telegram, "应该去哪里找")
    telegram.send(ME, "在这里", files[3])
    wait_for(lambda: len(documents(telegram)) == 2)
    assert deck_total(documents(telegram)["半年度汇报.pptx"]) == TOTAL
    edited = {call["message_id"] for call in telegram.sent if call["method"] == "editMessageText"}
    assert (
        edited == {heard(telegram, "收到，")["message_id"]}
        and "来源" in heard(telegram, "做完了。")["text"]
    )
    assert "Traceback" not in bot.logged() and "[hidden]" in bot.logged()


def test_strangers_groups_and_duplicates_start_nothing(bot, telegram, model):
    model.will(echo)
    bot.start(ready=READY)
    telegram.send(STRANGER, "Let me in")
    telegram.send(ME, "In a group", chat={"id": -5, "type": "group"})
    update = telegram.send(ME, f"Once, with {TOKEN}")
    assert "666" in heard(telegram, "private", STRANGER)["text"]
    heard(telegram, "Echo: Once")
    bot.kill()
    telegram.updates.append(update)
    telegram.send(ME, "Later")
    bot.start(ready=READY)
    heard(telegram, "Echo: Later")
    assert len(model.requests) == 2 and b"Let me in" not in bot.stored()


@pytest.mark.slow
def test_every_kind_of_attachment_and_the_commands(bot, telegram, model):
    model.will(echo)
    bot.start(ready=READY)
    for name, data in [("photo", b"p"), ("", b"n"), ("a.csv", b"1"), ("a.csv", b"2")]:
        telegram.send(ME, "", (name, data), media_group_id="album")
    telegram.send(ME, "Too big", ("big.pdf", bytes(21 * 1024**2)))
    heard(telegram, "over 20 MB")
    telegram.send(ME, "Go")
    text = heard(telegram, "Echo: Go")["text"]
    assert text.count("downloads/") == 4 and ".jpg" in text and "a (2).csv" in text
    for command in ("/get downloads/a (2).csv", "/get .env", "/new", "/help", "Afresh"):
        telegram.send(ME, command)
    telegram.send(YOU, "/files")
    for words in ("off limits", "new conversation", "/cancel", "Echo: Afresh"):
        heard(telegram, words)
    heard(telegram, "no files", YOU)
    assert documents(telegram) == {"a (2).csv": b"2"}
    assert [len(request["messages"]) for request in model.requests] == [2, 2]


def test_buttons_status_and_cancel(bot, telegram, model):
    asks = [
        act("ask_user", question=text, options=["<b>x", "长" * 80]) for text in ("One?", "Two?")
    ]
    model.will(*asks, finish())
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    button = list(heard(telegram, "One?")["buttons"].values())[1]
    telegram.press(YOU, button)
    heard(telegram, "closed")
    telegram.press(ME, button)
    heard(telegram, "Two?")
    telegram.press(ME, button)
    heard(telegram, "closed", count=2)
    telegram.send(ME, "/status")
    telegram.send(ME, "/cancel")
    heard(telegram, "waiting for your answer: Go")
    heard(telegram, "Stopped (cancelled)")
    assert model.last_message.endswith("长" * 80) and len(model.requests) == 2


@pytest.mark.slow
def test_long_answers_obey_retry_after_and_bad_html_goes_plain(bot, telegram, model):
    call, refused = telegram.call, []

    def fussy(method, given):
        if "<i>" in given.get("text", ""):
            raise Refusal(400, "Bad Request: can't parse entities")
        try:
            return call(method, given)
        except Refusal as refusal:
            refused.append(refusal.status)
            raise

    telegram.call, telegram.per_second = fussy, 1
    model.will(finish("销售😀 " * 6000 + "*the end*"))
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    assert "parse_mode" not in heard(telegram, "the end")
    assert sum(call["text"].count("销售😀") for call in telegram.sent) == 6000
    assert set(refused) <= {429} and len(refused) < 10  # it waited, and did not hammer


@pytest.mark.slow
def test_it_outlives_a_conflict_and_an_outage(bot, telegram, model):
    model.will(echo)
    bot.start(ready=READY)
    wait_for(lambda: telegram.poller)
    urllib.request.urlopen(f"{telegram.server.url}/bot{TOKEN}/getUpdates").close()
    wait_for(lambda: "another program polls this bot" in bot.logged())
    telegram.server.close()
    telegram.send(ME, "Still there?")
    wait_for(lambda: "Telegram is away" in bot.logged())
    telegram.server = Server(telegram.respond, telegram.server.server_port)
    heard(telegram, "Echo: Still there?")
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
def test_bad_settings(env, said, shell, telegram):
    done = shell.run("cli", "telegram", env=telegram.env | env)
    assert done.returncode == 2 and said in done.stderr and "wrong-token" not in done.text


@pytest.mark.slow
def test_30_kills_lose_no_message_and_start_none_twice(bot, telegram, model, backend):
    chance, prompts = random.Random(5), []
    model.will(lambda request: time.sleep(0.05) or echo(request))
    bot.env["AGENT_MAX_QUEUED"] = "100"
    for _ in range(30):
        bot.start(ready=READY)
        for user in (ME, YOU):
            prompts.append(f"task {len(prompts)}")
            telegram.send(user, prompts[-1])
        time.sleep(chance.uniform(0, 0.5))
        bot.kill()
    bot.start(ready=READY)
    for user in (ME, YOU):
        telegram.send(user, "last")
        heard(telegram, "Echo: last", user)
    bot.kill()
    settings = Settings(home=bot.shell.env["AGENT_HOME"], env=bot.shell.env)
    store = Store(settings.location("queues", "telegram"))
    tasks = [task for task in store.in_state("ended") if task.prompt != "last"]
    assert sorted(task.prompt for task in tasks) == sorted(prompts)
    done = [task.prompt for task in tasks if task.stop["reason"] == "done"]
    texts = [call["text"].partition("\n\nChecked: ")[0] for call in telegram.sent]
    assert all(f"Done.\n\nEcho: {prompt}" in texts for prompt in done)
    assert sum("(interrupted)" in text for text in texts) >= len(tasks) - len(done)
    started = Counter(said(request["messages"][-1]) for request in model.requests)
    if "v12" in backend:  # a call that a kill cut short is made again, and every task is done
        assert len(done) == len(tasks)
    else:
        assert all(started[prompt] <= 1 for prompt in prompts)


@pytest.mark.slow
def test_the_demo(shell, work):
    assert shell.run("cli", "demo", "--stage", "v05", "--workdir", work).returncode == 0
    assert deck_total((work / "received/半年度汇报.pptx").read_bytes()) == TOTAL


def test_the_plan_undo_and_memory(bot, telegram, model):
    plan = act("plan", items=[{"text": "Write it", "state": "done"}])
    model.will(
        plan,
        act("remember", note="Be brief."),
        act("write_file", path="a.txt", content="x"),
        finish(),
    )
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    assert heard(telegram, "[x] Write it")["method"] == "editMessageText"
    heard(telegram, "New note: Be brief.")
    wait_for(lambda: documents(telegram))
    for user, command, reply in [
        (ME, "/undo", "Removed a.txt"),
        (ME, "/memory", "1. Be"),
        (YOU, "/memory", "no notes"),
    ]:
        telegram.send(user, command)
        heard(telegram, reply, user)


def test_each_user_is_answered_in_the_language_of_their_task(bot, telegram, model):
    model.will(finish("The model's words."))
    bot.start(ready=READY)
    telegram.send(ME, "请总结一下")
    telegram.send(YOU, "Please summarise 上半年销售.xlsx for me")
    assert "The model's words." in heard(telegram, "做完了。")["text"]
    assert heard(telegram, "Done.", user=YOU)
    bot.kill()
    bot.start(ready=READY)
    telegram.send(ME, "/status")
    assert heard(telegram, "现在没有任务。")


@pytest.mark.slow
@pytest.mark.parametrize("place", [0, 12, 25])
def test_25_files_and_a_comment_in_any_order_are_one_task(place, bot, telegram, model):
    model.will(echo)
    bot.start(ready=READY)
    files = [("", (f"{n}.txt", b"x"), {"media_group_id": str(n // 10)}) for n in range(25)]
    for text, file, fields in [*files[:place], ("Add these up", None, {}), *files[place:]]:
        telegram.send(ME, text, file, **fields)
        time.sleep(0.03)
    said = heard(telegram, "Echo: Add these up")["text"]
    assert said.count("downloads/") == 25 and len(model.requests) == 1


def cut(text, boundary):
    """As a client does: after the last boundary that fits, and with each part trimmed."""
    while len(text) > 4096:
        end = text.rindex(boundary, 0, 4096) + len(boundary)
        yield text[:end].strip()
        text = text[end:]
    yield text.strip()


def test_a_long_paste_is_one_task_as_it_was_pasted(bot, telegram, model):
    pastes = [
        ("\n\n".join(["A line.\nAnd the next. " * 60 + "End."] * 8), "\n\n"),
        ("\n".join(f"/srv/{n}/report" for n in range(600)), "\n"),
        (" ".join(["several words"] * 400), " "),
        ("\n".join(f"{n},3.14159" for n in range(500)), "."),
        ("Sum this up:\n" + "销售" * 2045, "\n"),
        ("销售" * 5000, ""),
    ]
    model.will(finish())
    for minute, (text, boundary) in enumerate(pastes):
        for part in cut(text, boundary):
            telegram.send(ME, part, date=60 * minute)
    telegram.send(ME, "One")
    telegram.send(ME, "Two")
    bot.start(ready=READY)
    wait_for(lambda: "Two" in told(model))
    assert told(model) == [*(text for text, _ in pastes), "One", "Two"]


def test_a_paste_with_a_file_in_its_midst_is_one_answer(bot, telegram, model):
    model.will(act("ask_user", question="Which text?"), finish())
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    heard(telegram, "Which text?")
    first, second = cut(text := " ".join(["several words"] * 400), " ")
    telegram.send(ME, first)
    telegram.send(ME, "And this", ("a.txt", b"x"))
    telegram.send(ME, second)
    heard(telegram, "Done.")
    assert told(model)[1].endswith(f"{text}\nAnd this\n\n(Files just uploaded: downloads/a.txt)")


def link(offset, length, url):
    return {"type": "text_link", "offset": offset, "length": length, "url": url}


def message(**fields):
    return {"message_id": 7, "date": 1, "chat": {"id": ME, "type": "private"}} | fields


def test_what_was_replied_to_is_quoted(bot, telegram, model):
    model.will(finish())
    bot.start(ready=READY)
    earlier = message(text="😀 one\ntwo", entities=[link(3, 3, "a:1"), link(7, 3, "a:2")])
    file = {"file_id": "f", "file_unique_id": "f", "file_name": "a.csv", "duration": 1}
    replies = [
        ({"reply_to_message": earlier}, "> 😀 one (a:1)\n> two (a:2)"),
        ({"reply_to_message": earlier, "quote": {"text": "two", "position": 7}}, "> two (a:2)"),
        ({"quote": {"text": "Another chat", "position": 0}}, "> Another chat"),
        ({"reply_to_message": message(document=file, caption="May")}, "> [File: a.csv]\n> May"),
        (
            {"reply_to_message": message(audio=file | {"file_name": "a.mp3"})},
            "> [File: a.mp3, audio or video that you cannot open]",
        ),
    ]
    for fields, _ in replies:
        telegram.send(ME, "This", **fields)
    heard(telegram, "Done.", count=len(replies))
    opening = "This\n\n(In reply to this quoted message:)\n"
    assert told(model) == [opening + quoted for _, quoted in replies]


def test_a_reply_to_the_open_question_and_a_yes_stay_plain(bot, telegram, model):
    answers = [
        ("Where?", "Paris", "Where?", "Paris"),
        ("Sure?", "yes", "Step 2", "yes"),
        ("Which?", "This", "Plan B", "This\n\n(In reply to this quoted message:)\n> Plan B"),
    ]
    model.will(*(act("ask_user", question=question) for question, *_ in answers), finish())
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    sender = {"from": telegram.call("getMe", {})}
    for question, text, replied, _ in answers:
        heard(telegram, question)
        telegram.send(ME, text, reply_to_message=message(text=replied, **sender))
    heard(telegram, "Done.")
    assert all(map(str.endswith, told(model)[1:], [expected for *_, expected in answers]))


def test_the_address_behind_a_link_reaches_the_model(bot, telegram, model):
    model.will(finish())
    bot.start(ready=READY)
    bold = {"type": "bold", "offset": 0, "length": 2}
    telegram.send(ME, "😀 a_b, c", entities=[bold, link(3, 3, "a:1"), link(8, 1, "a:2")])
    telegram.send(ME, "😀看这里吧", ("a.txt", b"x"), caption_entities=[link(3, 2, "a:3")])
    wait_for(lambda: model.requests)
    assert told(model)[0].startswith("😀 a_b (a:1), c (a:2)\n😀看这里 (a:3)吧\n\n")


def test_tables_arrive_fit_for_a_phone(bot, telegram, model):
    model.will(finish(f"|地区|n|\n|-|-|\n|East|<1|\n\n|Name|Note|\n|-|-|\n|A|{'长' * 20}|"))
    bot.start(ready=READY)
    telegram.send(ME, "Go")
    answer = heard(telegram, "Done.")
    assert f"地区  n\n----  --\nEast  <1\n\nName: A\nNote: {'长' * 20}" in answer["text"]
    assert answer["parse_mode"] == "HTML"


def test_audio_and_video_are_explained_and_start_nothing(bot, telegram, model):
    bot.start(ready=READY)
    file = dict.fromkeys(["duration", "width", "height", "length"], 1)
    file |= {"file_id": "f", "file_unique_id": "f"}
    for count, kinds in enumerate([("audio", "voice"), ("video", "video_note")], 1):
        telegram.send(ME, caption="请总结一下", **{kinds[0]: file})
        telegram.send(YOU, "Sum these up", ("a.txt", b"x"))
        telegram.send(YOU, **{kinds[1]: file})
        assert "任务没有开始" in heard(telegram, "看不了视频", count=count)["text"]
        assert "I kept downloads/a.txt" in heard(telegram, "cannot listen", YOU, count)["text"]
    assert not model.requests
