"""The checks of chapter 5. The stand-in plays Telegram, and a script each model."""

import json
import secrets
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from mini_agent.demo.bot_api import BotApi
from mini_agent.grading.chapters import act
from mini_agent.grading.check import fresh_text, silence
from mini_agent.grading.trial import Trial

FIRST, SECOND, STRANGER = 1001, 1002, 6666
PATIENCE = 20  # seconds, for anything that the bot should do
SETTLE = 1.0  # seconds, in which to do what it should not


class Missed(Exception):
    """What was seen instead of what was waited for."""


class Chat:
    def __init__(self) -> None:
        self.api = BotApi(per_second=50)
        self.scripts: dict[str, list[Any]] = {}  # the replies still to come, by their task
        self.trial: Trial

    def reply(self, trial: Trial) -> Any:
        """For the latest task in the request."""
        task = max(self.scripts, key=json.dumps(trial.requests[-1]).rfind, default="")
        script = self.scripts.get(task) or [act("finish", answer="Done.")]
        return script.pop(0)

    def start(
        self, user: int, *actions: Any, file: Any = None, answer: str = ""
    ) -> tuple[str, str]:
        """Send a task. Returns its text, and the answer that the model will end with."""
        task, answer = f"Do job {secrets.token_hex(4)}.", answer or fresh_text()
        self.scripts[task] = [*actions, act("finish", answer=answer)]
        self.api.send(user, task, file)
        return task, answer

    def sent(self, user: int, method: str = "sendMessage") -> list[dict[str, Any]]:
        return [c for c in self.api.sent if c["method"] == method and c["chat"] == user]

    def wait_for(self, user: int, text: str, otherwise: str) -> None:
        self.wait(lambda: any(text in call["text"] for call in self.sent(user)), otherwise)

    def wait(self, has_happened: Callable[[], Any], otherwise: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not has_happened():
            if self.trial.process.poll() is not None or self.trial.refusal:
                raise Missed
            if time.monotonic() > deadline:
                raise Missed(otherwise)
            time.sleep(0.05)

    def requests_with(self, text: str) -> list[str]:
        return [sent for each in self.trial.requests if text in (sent := json.dumps(each))]


def in_a_chat(scene: Callable[[Chat], str], command: list[str]) -> str:
    chat, faults = Chat(), list[str | None]()

    def play(trial: Trial) -> None:
        chat.trial = trial
        try:
            faults.append(scene(chat))
        except Missed as missed:
            faults.append(str(missed) or None)

    env = chat.api.env | {"TELEGRAM_ALLOWED_USERS": f"{FIRST},{SECOND}"}
    with closing(chat.api.server):
        trial = Trial(command, {}, iter(lambda: chat.reply, None), env=env, scene=play)
    return silence(trial) if (fault := faults[0]) is None else fault


def answers(chat: Chat) -> str:
    chat.wait_for(FIRST, chat.start(FIRST)[1], "no message with the answer")
    return ""


def turns_strangers_away(chat: Chat) -> str:
    task, _ = chat.start(STRANGER)
    answers(chat)
    time.sleep(SETTLE)
    return "the stranger's task, in a request to the model" if chat.requests_with(task) else ""


def keeps_users_apart(chat: Chat) -> str:
    write = act("write_file", path="diary.txt", content=(secret := fresh_text()))
    first, answer = chat.start(FIRST, write)
    chat.wait_for(FIRST, answer, "no message with the answer")
    second, answer = chat.start(SECOND, act("read_file", path="diary.txt"))
    chat.wait_for(SECOND, answer, "no message with the answer")
    if any(first in sent or secret in sent for sent in chat.requests_with(second)):
        return "the first user's task or file, in a request for the second"
    return ""


def asked(chat: Chat) -> tuple[str, str]:
    question = f"Which of {secrets.token_hex(4)}?"
    started = chat.start(FIRST, act("ask_user", question=question))
    chat.wait_for(FIRST, question, "no message with the question")
    return started


def asks_and_waits(chat: Chat) -> str:
    task, answer = asked(chat)
    time.sleep(SETTLE)
    if len(chat.requests_with(task)) > 1:
        return "another request before the user had answered"
    chat.api.send(FIRST, reply := fresh_text())
    chat.wait_for(FIRST, answer, "no message with the answer")
    is_told = any(reply in sent for sent in chat.requests_with(task))
    return "" if is_told else "a request without what the user answered"


def serves_another_meanwhile(chat: Chat) -> str:
    asked(chat)
    chat.wait_for(SECOND, chat.start(SECOND)[1], "no answer for the second user")
    return ""


def takes_a_file(chat: Chat) -> str:
    file = "note.txt", (text := fresh_text()).encode()
    _, answer = chat.start(FIRST, act("read_file", path="downloads/note.txt"), file=file)
    chat.wait_for(FIRST, answer, "no message with the answer")
    return "" if chat.requests_with(text) else f"this instead: {chat.trial.told(1)[:200]}"


def sends_a_file(chat: Chat) -> str:
    chat.start(FIRST, act("write_file", path="memo.txt", content=(text := fresh_text())))
    chat.wait(lambda: chat.sent(FIRST, "sendDocument"), "no document")
    is_right = chat.sent(FIRST, "sendDocument")[0]["document"] == ("memo.txt", text.encode())
    return "" if is_right else "a document with another name or content"


def splits_a_long_answer(chat: Chat) -> str:
    def has_arrived() -> bool:
        return answer in "".join("".join(call["text"].split()) for call in chat.sent(FIRST))

    answer = secrets.token_hex(2_000) + "😀" * 2_500  # an emoji counts as two
    chat.start(FIRST, answer=answer)
    chat.wait(has_arrived, "only a part of the answer, or none")
    return ""
