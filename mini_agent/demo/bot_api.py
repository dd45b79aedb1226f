"""A stand-in for Telegram's Bot API on loopback, with its documented limits and errors."""

import html
import itertools
import json
import math
import re
import threading
import time
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from mini_agent.model.loopback import Request, Server

TOKEN = "123456:stand-in-token-for-loopback"
TAGS = {"b", "i", "u", "s", "a", "code", "pre", "blockquote", "tg-spoiler"}
BURST = 5  # messages that a chat may get at once, before the rate applies


class Refusal(Exception):
    def __init__(self, status: int, description: str, **parameters: int) -> None:
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


class BotApi:
    """The bot calls it over HTTP. The user's side is `send` and `press`, and reads `sent`."""

    def __init__(self, per_second: float = 1, server: Server | None = None) -> None:
        self.per_second = per_second
        self.ids = itertools.count(1)
        self.updates: list[dict[str, Any]] = []  # not confirmed by the bot yet
        self.files: dict[str, bytes] = {}
        self.sent: list[dict[str, Any]] = []  # each accepted call, with its method
        self.texts: dict[int, str] = {}
        self.allowance: dict[int, tuple[float, float]] = {}
        self.poller = 0
        self.changed = threading.Condition()
        self.server = server or Server(lambda request: self.respond(request))
        self.env = {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": self.server.url}

    def send(self, user: int, text: str = "", file: Any = None, **fields: Any) -> dict[str, Any]:
        """A message from a user. `file` is (name, bytes); the name "photo" makes it a photo."""
        message = self._message(user, **{"from": _person(user)}) | fields
        if text:
            message["caption" if file else "text"] = text
        if file:
            self.files[key := f"file{next(self.ids)}"] = file[1]
            about = {"file_id": key, "file_unique_id": key}
            if file[0] == "photo":
                message["photo"] = [about | {"width": 1, "height": 1}]
            else:
                message["document"] = about | ({"file_name": file[0]} if file[0] else {})
        return self._update(message=message)

    def press(self, user: int, data: str) -> None:
        press = {"id": str(next(self.ids)), "from": _person(user), "chat_instance": "1"}
        self._update(callback_query=press | {"data": data, "message": self._message(user)})

    def respond(self, request: Request) -> tuple[int, Any]:
        prefix, _, name = unquote(urlsplit(request.path).path).rpartition("/")
        try:
            if prefix == f"/file/bot{TOKEN}" and name in self.files:
                return 200, self.files[name]
            if prefix != f"/bot{TOKEN}":
                raise Refusal(401, "Unauthorized")
            with self.changed:
                return 200, {"ok": True, "result": self.call(name, _parameters(request))}
        except Refusal as refusal:
            return refusal.status, refusal.body

    def call(self, method: str, given: dict[str, Any]) -> Any:
        match method:
            case "getMe":
                return _person(123456) | {"is_bot": True, "username": "stand_in_bot"}
            case "getUpdates":
                return self._get_updates(int(given.get("offset", 0)), int(given.get("timeout", 0)))
            case "getFile":
                if len(self.files[key := given["file_id"]]) > 20 * 1024**2:
                    raise Refusal(400, "Bad Request: file is too big")
                return {"file_id": key, "file_unique_id": key, "file_path": key}
            case "answerCallbackQuery":
                self.sent.append(given | {"method": method})
                return True
            case "deleteWebhook" | "sendChatAction":  # many libraries call these by themselves
                return True
            case "sendMessage" | "editMessageText" | "sendDocument":
                return self._deliver(method, given)
        raise Refusal(404, "Not Found")

    def _get_updates(self, offset: int, timeout: int) -> list[dict[str, Any]]:
        self.updates = [update for update in self.updates if update["update_id"] >= offset]
        self.poller = mine = self.poller + 1
        self.changed.notify_all()
        self.changed.wait_for(lambda: self.updates or self.poller != mine, timeout)
        if self.poller != mine:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return self.updates[:100]

    def _deliver(self, method: str, given: dict[str, Any]) -> dict[str, Any]:
        chat = int(given["chat_id"])
        self._limit_rate(chat)
        message = self._message(chat)
        markup = given.get("reply_markup", {})
        rows = (json.loads(markup) if isinstance(markup, str) else markup).get(
            "inline_keyboard", []
        )
        buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
        if not all(1 <= len(data.encode()) <= 64 for data in buttons.values()):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        text = given.get("text", "")
        text = (visible(text) if given.get("parse_mode") == "HTML" else text).strip()
        if method == "sendDocument":
            if not given["document"][1]:
                raise Refusal(400, "Bad Request: file must be non-empty")
            if len(given["document"][1]) > 50 * 1024**2:
                raise Refusal(413, "Request Entity Too Large")
        elif not 1 <= len(text.encode("utf-16-le")) // 2 <= 4096:
            raise Refusal(400, f"Bad Request: message {'is too long' if text else 'text is empty'}")
        if method == "editMessageText":
            message["message_id"] = int(given["message_id"])
            if self.texts.get(message["message_id"], text) == text:
                raise Refusal(400, "Bad Request: message is not modified")
        self.texts[message["message_id"]] = text
        shown = {"method": method, "chat": chat, "text": text, "buttons": buttons}
        self.sent.append(given | shown | {"message_id": message["message_id"]})
        return message

    def _limit_rate(self, chat: int) -> None:
        left, then = self.allowance.get(chat, (BURST, 0.0))
        left = min(BURST, left + (time.monotonic() - then) * self.per_second)
        if left < 1:
            wait = math.ceil((1 - left) / self.per_second)
            raise Refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        self.allowance[chat] = left - 1, time.monotonic()

    def _message(self, user: int, **fields: Any) -> dict[str, Any]:
        chat = {"id": user, "type": "private"}
        return {"message_id": next(self.ids), "date": int(time.time()), "chat": chat} | fields

    def _update(self, **content: Any) -> dict[str, Any]:
        with self.changed:
            self.updates.append(update := {"update_id": next(self.ids), **content})
            self.changed.notify_all()
        return update


def visible(markup: str) -> str:
    """The text of an HTML message, or Telegram's error for a stray < or a wrong tag."""
    open_tags: list[str] = []
    is_valid = True
    for closing, tag in re.findall(r"<(?:(/?)([\w-]+)[^<>]*>)?", markup):
        if tag not in TAGS or closing and open_tags[-1:] != [tag]:
            is_valid = False
        open_tags = open_tags[:-1] if closing else [*open_tags, tag]
    if open_tags or not is_valid:
        raise Refusal(400, "Bad Request: can't parse entities")
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def _person(user: int) -> dict[str, Any]:
    return {"id": user, "is_bot": False, "first_name": "User"}


def _parameters(request: Request) -> dict[str, Any]:
    kind = request.headers.get("Content-Type", "")
    if "json" in kind:
        return dict(json.loads(request.body or "{}"))
    if not kind.startswith("multipart/"):
        return dict(parse_qsl(f"{urlsplit(request.path).query}&{request.body.decode()}"))
    return request.form()
