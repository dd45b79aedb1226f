"""v05: tasks take minutes and you are on your phone, so put a chat in front of the agent.

The agent does not change. A shell turns messages into tasks, and shows each task's events as
one progress message, questions with buttons, and at the end the answer and the files.

Try it: mini-agent demo --stage v05    With a token from @BotFather: python v05_telegram.py
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from telegram import Bot, CallbackQuery, Update
from telegram.error import Forbidden, TelegramError

from mini_agent.errors import UserError
from mini_agent.serving import launch
from mini_agent.serving.chat import Chat, allowed_users, connect, download, patiently
from mini_agent.serving.progress import Progress
from mini_agent.serving.queue import Queue
from mini_agent.serving.store import Task
from mini_agent.settings import Settings
from mini_agent.terminal import Build
from v04_doc_tools import build

ALBUM_SECONDS = 1.0  # an album comes as separate messages, and nothing says how many
EDIT_SECONDS = 1.5  # Telegram allows about one message a second in a chat
MAX_FILES_SENT = 20
HELP = """\
Send me files and tell me what to do with them. I will send back what I make.
/status - your open tasks
/cancel - stop them
/files - your files
/get NAME - send one of them
/new - start a new conversation, keeping the files"""
log = logging.getLogger("mini_agent")


class Shell:
    def __init__(self, bot: Bot, queue: Queue, allowed: set[str]) -> None:
        self.bot, self.queue, self.store, self.allowed = bot, queue, queue.store, allowed
        self.background: set[asyncio.Task[None]] = set()
        self.delivering: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def poll(self) -> None:
        """The way in: authorise, store, drop duplicates, and only then tell Telegram "got it"."""
        offset = None
        while True:
            for task in self.store.undelivered():  # such as those from before a restart
                self.spawn(self.report(task), task.id)
            for user in {user for user, _ in self.store.inbox()}:
                self.spawn(self.read_inbox(user), user)
            kinds = ["message", "callback_query"]
            updates = await patiently(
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

    async def turn_away(self, user: str) -> None:
        text = f"This bot is private. Its owner can add your id, {user}, to TELEGRAM_ALLOWED_USERS."
        with suppress(TelegramError):  # one try only: a stranger gets none of our patience
            await self.bot.send_message(user, text)

    async def read_inbox(self, user: str) -> None:
        """One user's messages, in order. A slow download holds up nobody else."""
        while updates := await self.next_updates(user):
            try:
                await self.handle(user, updates)
            except UserError as error:
                self.spawn(Chat(self.bot, user).say(str(error)))
            except Exception:
                log.exception("A message from %s could not be handled", user)
                self.spawn(Chat(self.bot, user).say("That failed. Please send it again."))
            self.store.handled([update.update_id for update in updates])

    async def next_updates(self, user: str) -> list[Update]:
        """The next message, or all of an album once it has stopped growing."""
        album: list[Update] = []
        while True:
            waiting = [Update.de_json(m, self.bot) for who, m in self.store.inbox() if who == user]
            groups = [update.message and update.message.media_group_id for update in waiting]
            if not (groups and groups[0]):
                return waiting[:1]
            if len(album) == groups.count(groups[0]):
                return album
            album = [
                each for each, group in zip(waiting, groups, strict=True) if group == groups[0]
            ]
            await asyncio.sleep(ALBUM_SECONDS)

    async def handle(self, user: str, updates: list[Update]) -> None:
        if press := updates[0].callback_query:
            return await self.press(user, press)
        messages = [update.message for update in updates if update.message]
        text = "\n".join(filter(None, (each.text or each.caption for each in messages)))
        if messages[0].text and text.startswith("/"):
            return await self.command(user, text)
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
        if not (text or paths):
            raise UserError("I can read text, files and photos.")
        asking = [task for task in self.store.open_tasks(user) if self.queue.question(task.id)]
        with self.store.promise():  # all or nothing, so a crash cannot start a task twice
            self.store.handled([update.update_id for update in updates])
            if asking:
                self.queue.answer(asking[0], text)
            elif text:
                task = self.queue.submit(user, text)
                self.spawn(self.report(task), task.id)
            else:
                self.spawn(Chat(self.bot, user).say(f"Got {', '.join(paths)}. What shall I do?"))

    async def press(self, user: str, press: CallbackQuery) -> None:
        reply = "That question is closed."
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
                sizes = await self.queue.with_files(user, lambda files: files.sizes())
                reply = "\n".join(sizes) or "You have no files yet."
            case "/get" if argument.strip():
                return await self.send_file(user, argument.strip())
            case "/new":
                await self.queue.forget(user)
                reply = "This is a new conversation. Your files are still here."
            case other if other[1:] in self.queue.commands:  # those that later stages add
                reply = await self.queue.command(user, other[1:], argument)
            case _:
                reply = "\n/".join([HELP, *self.queue.commands])
        await Chat(self.bot, user).say(reply)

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
        for path in files[:MAX_FILES_SENT]:
            try:
                await self.send_file(task.user, path)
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


async def serve(build: Build, settings: Settings, queues: Any = Queue) -> None:
    bot, allowed = connect(settings), allowed_users(settings)
    async with queues(build, settings, "telegram") as queue:
        shell = Shell(bot, queue, allowed)
        try:
            await patiently(bot.initialize)
            log.info("@%s is listening to %d allowed user(s).", bot.username, len(allowed))
            await shell.poll()
        finally:
            for task in shell.background:
                task.cancel()
            await bot.shutdown()


if __name__ == "__main__":
    launch.main(serve, build, __doc__)
