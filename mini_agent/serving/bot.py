"""The chores of v05's shell: albums, buttons, commands and work in the background."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from itertools import takewhile
from typing import Any

from telegram import Bot, CallbackQuery, Message, Update
from telegram.error import TelegramError

from mini_agent.errors import UserError
from mini_agent.protocols import Attachment
from mini_agent.serving.chat import Chat, download, voices
from mini_agent.serving.queue import TaskQueue
from mini_agent.serving.store import Task
from mini_agent.workspace.rules import offered

# Files and their comment come as separate messages, in any order, and nothing says how many.
ALBUM_SECONDS = 4.0  # of silence after a file, since the next ten may still be uploading
TEXT_SECONDS = 2.0  # of silence after text
MAX_FILES_SENT = 20
HELP = """\
Send me files and tell me what to do with them. I will send back what I make.
/status - your open tasks
/cancel - stop them
/files - your files
/get NAME - send one of them
/new - start a new conversation, keeping the files"""
log = logging.getLogger("mini_agent")


def _may_join(update: Update) -> bool:
    return bool(update.message) and not (update.message and update.message.text or "").startswith(
        "/"
    )


class BaseShell:
    def __init__(self, bot: Bot, queue: TaskQueue, allowed: set[str]) -> None:
        self.bot, self.queue, self.store, self.allowed = bot, queue, queue.store, allowed
        self.background: set[asyncio.Task[None]] = set()
        self.delivering: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.settled: dict[str, int] = {}  # each user's last update before a silence
        for user in allowed:  # after a restart, go on in the language of their last task
            for task in self.store.latest(user, 1):
                voices[user].hear(task.prompt.partition("\n\n")[0])

    async def handle(self, user: str, updates: list[Update]) -> None:
        raise NotImplementedError

    async def turn_away(self, user: str) -> None:
        text = f"This bot is private. Its owner can add your id, {user}, to TELEGRAM_ALLOWED_USERS."
        with suppress(TelegramError):  # one try only: a stranger gets none of our patience
            await self.bot.send_message(user, text)

    async def read_inbox(self, user: str) -> None:
        """One user's messages, in order. A slow download holds up nobody else."""
        while updates := await self.next_updates(user):
            for message in filter(None, (update.message for update in updates)):
                voices[user].hear(message.text or message.caption or "")
            try:
                await self.handle(user, updates)
            except UserError as error:
                self.spawn(Chat(self.bot, user).say(str(error)))
            except Exception:
                log.exception("A message from %s could not be handled", user)
                self.spawn(Chat(self.bot, user).say("That failed. Please send it again."))
            self.store.handled([update.update_id for update in updates])

    async def next_updates(self, user: str) -> list[Update]:
        """What the user has sent, once they have stopped. Files make it all one request."""
        seen, since = 0, 0.0
        while True:
            waiting = [Update.de_json(m, self.bot) for who, m in self.store.inbox() if who == user]
            if not (batch := list(takewhile(_may_join, waiting))):
                return waiting[:1]  # a button or a command does not wait
            if len(batch) != seen:
                seen, since = len(batch), time.monotonic()
            has_files = any(each.message and each.message.effective_attachment for each in batch)
            is_quiet = time.monotonic() - since >= (ALBUM_SECONDS if has_files else TEXT_SECONDS)
            last = batch[-1].update_id
            if is_quiet or len(batch) < len(waiting) or self.settled.get(user) == last:
                self.settled[user] = last  # so that plain messages wait once, not once each
                return batch if has_files else batch[:1]
            await asyncio.sleep(0.2)

    async def keep_files(self, user: str, messages: list[Message]) -> list[str]:
        """Put the messages' files in the user's sandbox, and return their paths."""
        paths, problems = [], []
        for message in messages:
            try:
                if file := await download(message):
                    paths.append(await self.queue.upload(user, *file))
            except UserError as error:
                problems.append(str(error))
        if problems:  # a report from only some of the files would look right and be wrong
            kept = [f"I kept {', '.join(paths)}."] if paths else []
            raise UserError("\n".join([*problems, *kept, "Nothing was started."]))
        return paths

    async def press(self, user: str, press: CallbackQuery) -> None:
        reply = voices[user]("That question is closed.")
        for task in self.store.open_tasks(user):
            if option := self.buttons(task).get(press.data or ""):
                self.queue.answer(task, option)
                reply = option[:100]
        with suppress(TelegramError):
            await press.answer(reply)

    def buttons(self, task: Task) -> dict[str, str]:
        """The options of the task's open question, by what their buttons send back."""
        if not (question := self.queue.question(task.id)):
            return {}
        return {f"{task.id}:{question.number}:{i}": text for i, text in enumerate(question.options)}

    async def command(self, user: str, text: str) -> None:
        name, _, argument = text.partition(" ")
        tasks = self.store.open_tasks(user)
        match name.partition("@")[0].lower():
            case "/status":
                lines = [f"{self.queue.state(task)}: {task.prompt[:80]}" for task in tasks]
                reply = "\n".join(lines) or "No task is open."
            case "/cancel":
                await self.queue.cancel(tasks)
                reply = f"Cancelled {len(tasks)} task(s)."
            case "/files":
                sizes = await self.queue.with_files(user, lambda files: offered(files.sizes()))
                reply = "\n".join(sizes) or "You have no files yet."
            case "/get" if argument.strip():
                return await self.send_file(user, argument.strip())
            case "/new":
                await self.queue.forget(user)
                reply = "This is a new conversation. Your files are still here."
            case other if other[1:] in self.queue.commands:  # those that later stages add
                reply = await self.queue.command(user, other[1:], argument)
                if isinstance(reply, Attachment):
                    return await Chat(self.bot, user).send_file(reply.name, reply.encode())
                reply = voices[user](reply, "commands")
            case _:
                reply = "\n/".join([HELP, *self.queue.commands])
        await Chat(self.bot, user).say(reply)

    async def send_files(self, user: str, files: list[str]) -> None:
        chat = Chat(self.bot, user)
        for path in files[:MAX_FILES_SENT]:
            try:
                await self.send_file(user, path)
            except UserError as error:
                await chat.say(str(error))
        if more := files[MAX_FILES_SENT:]:
            await chat.say(f"There are {len(more)} more. See /files, and fetch them with /get.")

    async def send_file(self, user: str, path: str) -> None:
        data = await self.queue.with_files(user, lambda files: files.read(path))
        await Chat(self.bot, user).send_file(path, data)

    def spawn(self, work: Coroutine[Any, Any, Any], name: str | None = None) -> None:
        """Run in the background, unless something of this name is already running."""
        if any(task.get_name() == name and not task.done() for task in self.background):
            return work.close()
        task = asyncio.create_task(work, name=name)
        self.background.add(task)  # the event loop alone would let it be collected
        task.add_done_callback(self.background.discard)

    async def close(self) -> None:
        for task in self.background:
            task.cancel()
        await self.bot.shutdown()
