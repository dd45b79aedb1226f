# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "llama-cloud>=2.19", "openai>=3.76", "pydantic>=2.12", "python-telegram-bot>=22.8", "rich>=14"
# ]
# ///
"""v05: tasks take minutes and you are on your phone, so put a chat in front of the agent.

The agent does not change. This shell turns messages into tasks, and events into messages:

    poll -> receive -> the user's queue -> work -> the answer and the files

Each user has a queue, an agent and a sandbox of their own. They last until the program ends.

Try it, with a token from @BotFather: python v05_telegram.py
With no account: mini-agent model --stand-ins
"""

import asyncio
import itertools
import os
import sys
import unicodedata
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from telegram import Bot, Message
from telegram.error import BadRequest, Forbidden, InvalidToken, RetryAfter, TelegramError

import v02_structured as v02
from v02_structured import Agent, Refusal, Stop
from v04_doc_tools import Settings, build

LIMIT = 4096  # the length of one message, as `units` counts it
PATIENCE = 3600  # seconds that a question waits for its answer

Build = Callable[[Settings], Agent]  # chapter 4's `build`, or your own


# 1. The way in


async def poll(bot: Bot, allowed: set[str], build: Build, settings: Settings) -> None:
    """Telegram holds each request open until there is news, so this is no busy loop."""
    users: dict[int, User] = {}
    offset = None
    while True:
        for update in await patiently(bot.get_updates, offset, timeout=30):
            offset = update.update_id + 1  # the next request tells Telegram that we have it
            if not (message := update.message) or message.chat.type != "private":
                continue
            sender = message.chat.id  # a private chat has the id of its user
            try:
                if str(sender) not in allowed:  # before anything is stored, or downloaded
                    fix = f"Its owner can add your id, {sender}, to TELEGRAM_ALLOWED_USERS."
                    await bot.send_message(sender, f"This bot is private. {fix}")
                    continue
                if sender not in users:
                    agent = build(replace(settings, user=f"telegram:{sender}"))  # an empty sandbox
                    users[sender] = User(bot, sender, agent)
                users[sender].inbox.put_nowait(message)
            except TelegramError:
                pass  # a stranger gets one try


# 2. One user


class User:
    """Two loops: one takes their messages in order, and one runs their tasks in order. So a task
    can wait for a message, and nobody waits for another user."""

    def __init__(self, bot: Bot, chat: int, agent: Agent) -> None:
        self.bot, self.chat, self.agent = bot, chat, agent
        self.agent.ask = self.ask
        self.inbox: asyncio.Queue[Message] = asyncio.Queue()
        self.tasks: asyncio.Queue[str] = asyncio.Queue()
        self.answer: asyncio.Future[str] | None = None  # while a question is open
        self.uploads: list[str] = []  # the files that the agent has not been told of yet
        self.loops = [
            asyncio.create_task(self.for_each(self.inbox, self.receive)),
            asyncio.create_task(self.for_each(self.tasks, self.work)),
        ]

    async def for_each(self, queue: asyncio.Queue[Any], handle: Callable[..., Any]) -> None:
        while True:
            try:
                await handle(await queue.get())
            except Forbidden:
                pass  # they have blocked the bot
            except Exception as error:  # one failure must not end the loop
                said = str(error).replace(self.bot.token, "[token]")
                self.loops.append(asyncio.create_task(self.say(f"That failed: {said}")))

    async def receive(self, message: Message) -> None:
        """A message is an answer, or a new task, or only a file."""
        text = message.text or message.caption or ""
        if file := message.photo[-1] if message.photo else message.document:
            data = await patiently((await patiently(file.get_file)).download_as_bytearray)
            self.keep(getattr(file, "file_name", None) or "photo.jpg", bytes(data))
        elif not text:
            raise Refusal("I can read text, files and photos.")
        if message.media_group_id and text:  # nothing says how many files are still to come
            return await self.say("When all the files are here, send the task on its own.")
        if text.startswith("/"):
            return await self.say("Send me files and a task. Only mini-agent has commands.")
        if not text:
            return await self.say(f"Got {self.uploads[-1]}. What shall I do?")
        if self.uploads:
            text += f"\n\n(Files just uploaded: {', '.join(self.uploads)})"
            self.uploads = []
        if self.answer and not self.answer.done():
            self.answer.set_result(text)  # this wakes `ask`
        else:
            self.tasks.put_nowait(text)
            await self.say("Got it. I will write when it is done.")

    def keep(self, name: str, data: bytes) -> None:
        """The sender chose the name, so it may be a path, or that of a file which we have."""
        sandbox, pure = self.agent.workspace, PurePosixPath(name.replace("\\", "/"))
        sandbox.check(f"downloads/{pure.name}")
        others = (f"{pure.stem} ({number}){pure.suffix}" for number in itertools.count(2))
        paths = (f"downloads/{each}" for each in itertools.chain([pure.name], others))
        path = next(path for path in paths if path not in sandbox.sizes())
        sandbox.add(path, data)
        self.uploads.append(path)

    async def ask(self, question: str, options: list[str]) -> str | None:
        """The task stops here, in the middle of a tool, until `receive` has the next message."""
        self.answer = asyncio.get_running_loop().create_future()
        await self.say("\n- ".join([question, *options]))
        try:
            return await asyncio.wait_for(self.answer, PATIENCE)
        except TimeoutError:
            return None

    async def work(self, task: str) -> None:
        async for event in self.agent.run(task):
            if isinstance(event, Stop):
                heading = "Done." if event.reason == "done" else f"Stopped ({event.reason})."
                await self.say(f"{heading}\n\n{event.answer}")
                for path in event.files:
                    await self.send_file(path)

    # 3. The way out

    async def say(self, text: str) -> None:
        while text.strip():
            end = len(text) if units(text) <= LIMIT else cut(text, LIMIT)
            part, text = text[:end], text[end:]
            if part.strip():
                # No preview: Telegram would fetch any URL that a document talked the model into.
                await patiently(
                    self.bot.send_message, self.chat, part, disable_web_page_preview=True
                )

    async def send_file(self, path: str) -> None:
        data, name = self.agent.workspace.read(path), PurePosixPath(path).name
        try:
            await patiently(self.bot.send_document, self.chat, data, filename=name)
        except BadRequest as error:
            await self.say(f"Telegram would not send {path}: {error}")


def units(text: str) -> int:
    """Telegram counts in UTF-16, where an emoji is two."""
    return len(text.encode("utf-16-le", "replace")) // 2


def cut(text: str, room: int) -> int:
    """Where to end a message: after a line, a word, or at worst a whole character."""
    end = len(text.encode("utf-16-le", "replace")[: room * 2].decode("utf-16-le", "ignore"))
    for separator in "\n ":
        if (place := text.rfind(separator, 0, end)) >= 0:
            return place + 1
    for place in range(end, max(end - 30, 0), -1):
        # Accents, skin tones and joiners belong to the character before them.
        is_attached = unicodedata.category(text[place]) in ("Mn", "Mc", "Me", "Sk", "Cf")
        if not is_attached and text[place - 1] != "\u200d":
            return place
    return end if room == LIMIT else 0


async def patiently(call: Callable[..., Awaitable[Any]], *args: Any, **options: Any) -> Any:
    """Try until Telegram answers. Only an answer that will never change is raised."""
    while True:
        try:
            return await call(*args, **options)
        except (BadRequest, Forbidden, InvalidToken):
            raise
        except TelegramError as error:
            if not isinstance(error, RetryAfter):  # that one only means "not so fast"
                print(f"Telegram: {type(error).__name__}. Trying again.", file=sys.stderr)
            await asyncio.sleep(2)


async def serve(build: Build, settings: Settings) -> None:
    allowed = {each.strip() for each in os.getenv("TELEGRAM_ALLOWED_USERS", "").split(",")}
    root = os.getenv("TELEGRAM_API_URL", "https://api.telegram.org").rstrip("/")
    bot = Bot(os.getenv("TELEGRAM_BOT_TOKEN", ""), f"{root}/bot", f"{root}/file/bot")
    await patiently(bot.initialize)
    print(f"@{bot.username} is listening. Ctrl-C stops it.", file=sys.stderr, flush=True)
    await poll(bot, allowed, build, settings)


if __name__ == "__main__":
    flags = v02.read_flags(__doc__, "v05")
    if flags.pop("task"):
        sys.exit("v05 takes its tasks from the chat.")
    try:
        asyncio.run(serve(build, Settings(**flags)))
    except InvalidToken:  # its own message would show the token
        sys.exit("Set TELEGRAM_BOT_TOKEN to the token that @BotFather gives you.")
    except KeyboardInterrupt:
        sys.exit(130)
