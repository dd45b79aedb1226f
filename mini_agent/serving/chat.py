"""Calling Telegram patiently: through rate limits, outages and rejected formatting."""

import asyncio
import logging
import mimetypes
import warnings
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any, TypeVar

import httpx
from telegram import Bot, ExternalReplyInfo, InlineKeyboardButton, InlineKeyboardMarkup, Message
from telegram.error import BadRequest, Conflict, Forbidden, InvalidToken, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from mini_agent import proxies
from mini_agent.errors import UserError
from mini_agent.person.language import Voice, voice
from mini_agent.serving import markup
from mini_agent.settings import Settings

MAX_DOWNLOAD = 20 * 1024**2
MAX_UPLOAD = 50 * 1024**2
MAX_BUTTONS = 20
MAX_PAUSE = 30  # seconds between tries in an outage
BAD_TOKEN = "Telegram refused TELEGRAM_BOT_TOKEN. Copy it from @BotFather."
CONFLICT = "Telegram says 409: another program polls this bot, or it has a webhook. Stop that one."
log = logging.getLogger("mini_agent")
T = TypeVar("T")
voices: defaultdict[str, Voice] = defaultdict(lambda: Voice(voice.chosen))  # by user


def connect(settings: Settings) -> Bot:
    if not (token := settings.env.get("TELEGRAM_BOT_TOKEN", "").strip()):
        raise UserError(
            "Set TELEGRAM_BOT_TOKEN to the token that @BotFather gives you. "
            "With no token, try `mini-agent demo --stage v05`."
        )
    root = (settings.env.get("TELEGRAM_API_URL") or "https://api.telegram.org").rstrip("/")
    seconds: Any = {"read_timeout": 60, "pool_timeout": 60, "media_write_timeout": 300}
    sending, polling = (
        HTTPXRequest(**seconds, httpx_kwargs={"transport": proxies.transport(httpx, root)})
        for _ in range(2)
    )
    return Bot(token, f"{root}/bot", f"{root}/file/bot", sending, polling)


def allowed_users(settings: Settings) -> set[str]:
    users = set(settings.listed("TELEGRAM_ALLOWED_USERS"))
    if not all(map(str.isdigit, users)):
        raise UserError("TELEGRAM_ALLOWED_USERS takes numeric ids. Message the bot to learn yours.")
    return users


async def patiently(call: Callable[..., Awaitable[T]], *args: Any, **options: Any) -> T:
    """Try until Telegram answers. Only an answer that will never change is raised."""
    pause = 1.0
    while True:
        try:
            return await call(*args, **options)
        except InvalidToken:
            raise UserError(BAD_TOKEN) from None
        except (BadRequest, Forbidden):
            raise
        except RetryAfter as error:
            with warnings.catch_warnings(action="ignore"):  # its type is about to change
                wait = error.retry_after
            await asyncio.sleep(wait.total_seconds() if isinstance(wait, timedelta) else wait)
        except TelegramError as error:
            problem = CONFLICT if isinstance(error, Conflict) else f"Telegram is away ({error})."
            log.warning("%s Trying again in %g s.", problem, pause)
            await asyncio.sleep(pause)
            pause = min(pause * 2, MAX_PAUSE)


def recording(message: Message | ExternalReplyInfo) -> object:
    return message.audio or message.voice or message.video or message.video_note


def file_name(message: Message | ExternalReplyInfo) -> str | None:
    if not (file := message.photo or message.document or recording(message)):
        return None
    kind = "image/jpeg" if message.photo else getattr(file, "mime_type", None)
    ending = mimetypes.guess_extension(kind or "") or ""
    return getattr(file, "file_name", None) or f"file_{message.message_id}{ending}"


async def download(message: Message) -> tuple[str, bytes] | None:
    """The name and bytes of a message's file or photo, if it has one. They stay in memory."""
    if recording(message):
        raise UserError("I cannot listen to audio or watch video. Send the words as text.")
    attachment = message.photo[-1] if message.photo else message.document
    if not (attachment and (name := file_name(message))):
        return None
    too_big = f"{name} is over 20 MB, the most that Telegram gives a bot. Send it in parts."
    if (attachment.file_size or 0) > MAX_DOWNLOAD:
        raise UserError(too_big)
    try:
        file = await patiently(attachment.get_file)
        return name, bytes(await patiently(file.download_as_bytearray))
    except (BadRequest, UserError) as error:
        lost = f"Telegram could not hand over {name}. Send it again."
        raise UserError(too_big if "too big" in str(error) else lost) from None


class Chat:
    """One private chat, whose id is its user's."""

    def __init__(self, bot: Bot, user: str) -> None:
        self.bot, self.id, self.voice = bot, int(user), voices[user]

    async def say(self, text: str, buttons: dict[str, str] | None = None) -> int:
        """Send text with no formatting, and return the last message's id."""
        text = self.voice(text)
        parts = [message.plain for message in markup.split([[markup.Run(text)]])] or ["(empty)"]
        labels = {data: self.voice(label, "options") for data, label in (buttons or {}).items()}
        choices = list(labels.items())[:MAX_BUTTONS]
        rows = [
            [InlineKeyboardButton(label[:60] or "-", callback_data=data)] for data, label in choices
        ]
        for part in parts[:-1]:
            await self._send(part)
        return await self._send(
            parts[-1], reply_markup=InlineKeyboardMarkup(rows) if rows else None
        )

    async def say_markdown(self, text: str) -> None:
        for message in markup.messages(self.voice(text, "answers")):
            try:
                await self._send(message.html, parse_mode="HTML")
            except BadRequest:
                await self._send(message.plain)

    async def edit(self, message_id: int, text: str) -> None:
        with suppress(BadRequest):  # the text is the same, or the user deleted the message
            edit = self.bot.edit_message_text
            await patiently(
                edit, self.voice(text), self.id, message_id, disable_web_page_preview=True
            )

    async def send_file(self, path: str, data: bytes) -> None:
        if not 0 < len(data) <= MAX_UPLOAD:
            raise UserError(f"{path} is kept, but Telegram sends only files of 1 byte to 50 MB.")
        try:
            await patiently(
                self.bot.send_document, self.id, data, filename=PurePosixPath(path).name
            )
        except BadRequest as error:
            raise UserError(f"{path} is kept, but Telegram would not send it: {error}") from None

    async def _send(self, text: str, **options: Any) -> int:
        # No previews: Telegram would fetch any URL that a document talked the model into writing.
        send = self.bot.send_message
        return (await patiently(send, self.id, text, disable_web_page_preview=True, **options)).id
