"""The sturdier Telegram shell: a progress message, buttons, albums, and a queue in SQLite.

    poll -> inbox -> handle -> queue -> events -> report -> deliver

After a restart, waiting tasks run, and the one that was running is reported as interrupted.
"""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from telegram import Update
from telegram.error import Forbidden

from mini_agent.errors import UserError
from mini_agent.protocols import Build
from mini_agent.serving.bot import BaseShell
from mini_agent.serving.chat import Chat, allowed_users, connect, patiently
from mini_agent.serving.progress import Progress
from mini_agent.serving.queue import OpenQueue
from mini_agent.serving.runner import open_queue
from mini_agent.serving.store import Task
from mini_agent.settings import Settings

if TYPE_CHECKING:
    pass

EDIT_SECONDS = 1.5  # Telegram allows about one message a second in a chat
log = logging.getLogger("mini_agent")


class Shell(BaseShell):
    """The base has the chores. Its `spawn(work, name)` runs in the background, once for a name."""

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
        text = "\n".join(filter(None, (each.text or each.caption for each in messages)))
        if messages[0].text and text.startswith("/"):
            return await self.command(user, text)
        paths = await self.keep_files(user, messages)  # the next task or answer will name them
        if not (text or paths):
            raise UserError("I can read text, files and photos.")
        asking = [task for task in self.store.open_tasks(user) if self.queue.question(task.id)]
        with self.store.promise():  # a transaction, so a crash cannot start a task twice
            self.store.handled([update.update_id for update in updates])
            if asking:
                self.queue.answer(asking[0], text)
            elif text:
                task = self.queue.submit(user, text)
                self.spawn(self.report(task), task.id)
            else:
                self.spawn(Chat(self.bot, user).say(f"Got {', '.join(paths)}. What shall I do?"))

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
