"""The sturdier Telegram shell: a progress message, buttons, albums, and a queue in SQLite.

    poll -> inbox -> handle -> queue -> events -> report -> deliver

After a restart, waiting tasks run, and the one that was running is reported as interrupted.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from itertools import takewhile
from typing import Any

from telegram import Bot, CallbackQuery, Message, Update
from telegram.error import Forbidden, TelegramError

from mini_agent.errors import UserError
from mini_agent.protocols import Attachment, Build
from mini_agent.serving import incoming
from mini_agent.serving.chat import Chat, allowed_users, connect, download, patiently, voices
from mini_agent.serving.progress import Progress
from mini_agent.serving.queue import OpenQueue, Question, TaskQueue
from mini_agent.serving.runner import open_queue
from mini_agent.serving.store import Task
from mini_agent.settings import Settings
from mini_agent.workspace.rules import offered
from v02_structured import is_yes

# Files and their comment come as separate messages, in any order, and nothing says how many.
ALBUM_SECONDS = 4.0  # of silence after a file or long text, since more may be on its way
TEXT_SECONDS = 2.0  # of silence after text
MAX_FILES_SENT = 20
EDIT_SECONDS = 1.5  # Telegram allows about one message a second in a chat
HELP = """\
Send me files and tell me what to do with them. I will send back what I make.
/status - your open tasks
/cancel - stop them
/files - your files
/get NAME - send one of them
/new - start a new conversation, keeping the files"""
log = logging.getLogger("mini_agent")


def _may_join(group: list[Update]) -> bool:
    return group[0].message is not None and not incoming.is_command(group[0].message)


class Shell:
    def __init__(self, bot: Bot, queue: TaskQueue, allowed: set[str]) -> None:
        self.bot, self.queue, self.store, self.allowed = bot, queue, queue.store, allowed
        self.background: set[asyncio.Task[None]] = set()
        self.delivering: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.settled: dict[str, int] = {}  # each user's last update before a silence
        for user in allowed:  # after a restart, go on in the language of their last task
            for task in self.store.latest(user, 1):
                voices[user].hear(task.prompt.partition("\n\n")[0])

    async def poll(self) -> None:
        """The way in: authorise, store, drop duplicates, and only then tell Telegram "got it"."""
        offset = None
        while True:
            for task in self.store.undelivered():  # such as those from before a restart
                self.spawn(self.report(task), task.id)
            for user in {user for user, _ in self.store.inbox()}:
                self.spawn(self.read_inbox(user), user)  # calls `handle`, a message at a time
            kinds = ["message", "callback_query"]
            updates = await patiently(  # it tries again until Telegram answers
                self.bot.get_updates, offset, timeout=30, allowed_updates=kinds
            )
            for update in updates:
                sender, chat = update.effective_user, update.effective_chat
                if not (sender and chat and chat.type == "private"):
                    continue
                if (user := str(sender.id)) in self.allowed:
                    message = self.queue.settings.redact(update.to_json())
                    self.store.receive(update.update_id, user, message)
                else:
                    self.spawn(self.turn_away(user))
            offset = updates[-1].update_id + 1 if updates else None  # this confirms them

    async def handle(self, user: str, updates: list[Update]) -> None:
        """What was sent in one go: a button, a command, an answer, a new task, or only files."""
        if press := updates[0].callback_query:
            return await self.press(user, press)
        messages = [update.message for update in updates if update.message]
        text = incoming.text(messages)
        if incoming.is_command(messages[0]):
            return await self.command(user, text)
        paths = await self.keep_files(user, messages)  # the next task or answer will name them
        if not (text or paths):
            raise UserError("I can read text, files and photos.")
        asking = [task for task in self.store.open_tasks(user) if self.queue.question(task.id)]
        question = self.queue.question(asking[0].id) if asking else None
        request = self.with_quotations(user, text, messages, question)
        with self.store.promise():  # a transaction, so a crash cannot start a task twice
            self.store.handled([update.update_id for update in updates])
            if asking:
                self.queue.answer(asking[0], request)
            elif text:
                task = self.queue.submit(user, request)
                self.spawn(self.report(task), task.id)
            else:
                self.spawn(Chat(self.bot, user).say(f"Got {', '.join(paths)}. What shall I do?"))

    def with_quotations(
        self, user: str, text: str, messages: list[Message], question: Question | None
    ) -> str:
        """Add what was replied to, once. A choice, or a reply to the open question, stays plain."""
        if question:
            if is_yes(text) or text.lower() in map(str.lower, question.options):
                return text
            asked = voices[user](question.text)
            messages = [each for each in messages if not incoming.replies_to(each, asked)]
        quotations = dict.fromkeys(map(incoming.quotation, messages))
        return "\n\n".join(filter(None, [text, *quotations]))

    async def report(self, task: Task) -> None:
        """The way out: one more view of the event stream. After a restart it starts over."""
        chat = Chat(self.bot, task.user)
        with suppress(Forbidden):  # the user has blocked the bot
            receipt = task.receipt or await chat.say("Got it. I will write when it is done.")
            self.store.update(task.id, receipt=receipt)
            progress = Progress()
            async for events in self.queue.follow(task.id):
                for number, event in events.items():
                    question = self.queue.question(task.id)
                    if event["type"] == "notice":
                        await chat.say(event["text"])
                    elif question and question.number == number:
                        await chat.say(event["text"], self.buttons(task))
                if progress.update(events) and self.store.get(task.id).state == "running":
                    await chat.edit(receipt, progress.text())
                    await asyncio.sleep(EDIT_SECONDS)
            async with self.delivering[task.user]:
                await chat.edit(receipt, progress.text(ended=True))
                await self.deliver(chat, self.store.get(task.id))
        self.store.update(task.id, delivered=True)

    async def deliver(self, chat: Chat, task: Task) -> None:
        """A new message, not an edit, because only a new message makes the phone buzz."""
        reason, files = task.stop["reason"], task.stop["files"]
        heading = "Done." if reason == "done" else f"Stopped ({reason})."
        await chat.say_markdown(f"**{heading}**\n\n{task.stop['answer']}")
        await self.send_files(task.user, files)

    async def turn_away(self, user: str) -> None:
        text = f"This bot is private. Its owner can add your id, {user}, to TELEGRAM_ALLOWED_USERS."
        with suppress(TelegramError):  # one try only: a stranger gets none of our patience
            await self.bot.send_message(user, text)

    async def read_inbox(self, user: str) -> None:
        """One user's messages, in order. A slow download holds up nobody else."""
        while updates := await self.next_updates(user):
            # Last first, so that the start of a paste decides the language.
            for message in filter(None, (update.message for update in reversed(updates))):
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
            groups = list(takewhile(_may_join, incoming.grouped(waiting)))
            if not (batch := [update for group in groups for update in group]):
                return waiting[:1]  # a button or a command does not wait
            if len(batch) != seen:
                seen, since = len(batch), time.monotonic()
            messages = [update.message for update in batch if update.message]
            has_files = any(each.effective_attachment for each in messages)
            pause = ALBUM_SECONDS if has_files or incoming.is_long(messages[-1]) else TEXT_SECONDS
            is_quiet = time.monotonic() - since >= pause
            last = batch[-1].update_id
            if is_quiet or len(batch) < len(waiting) or self.settled.get(user) == last:
                self.settled[user] = last  # so that plain messages wait once, not once each
                return batch if has_files else groups[0]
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
            raise UserError("\n".join([*dict.fromkeys(problems), *kept, "Nothing was started."]))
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


async def serve(build: Build, settings: Settings, queues: OpenQueue = open_queue) -> None:
    bot, allowed = connect(settings), allowed_users(settings)
    async with queues(build, settings, "telegram").only_for(allowed) as queue:
        shell = Shell(bot, queue, allowed)
        try:
            await patiently(bot.initialize)
            log.info("@%s is listening to %d allowed user(s).", bot.username, len(allowed))
            await shell.poll()
        finally:
            await shell.close()
