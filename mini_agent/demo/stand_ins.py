"""LlamaCloud and Telegram on the model's own port, with this terminal as the phone."""

import threading
import time
from pathlib import Path
from typing import Any

from mini_agent.demo import phone
from mini_agent.demo.bot_api import BotApi
from mini_agent.demo.llama_cloud import StandIn
from mini_agent.errors import UserError
from mini_agent.model.loopback import Request, Respond, Server
from mini_agent.person import keyboard
from mini_agent.workspace import disk

QUIET_SECONDS = 2.0  # with no sign of work, before it is the phone's turn
REPLY_SECONDS = 8.0  # that the bot has to react at all


class StandIns:
    def __init__(self, server: Server) -> None:
        self.model: Respond = server.respond
        self.cloud, self.telegram = StandIn(server), BotApi(server=server)
        self.env = self.cloud.env | self.telegram.env | {"TELEGRAM_ALLOWED_USERS": str(phone.USER)}
        self.thinking, self.shown, self.has_keyboard = 0, 0, True
        self.turn = 0.0  # when the phone may next be asked for a message
        self.lock = threading.Lock()
        server.respond = self.respond

    def respond(self, http: Request) -> tuple[int, Any]:
        if http.headers.get("Origin") or not http.path.startswith(("/api/", "/bot", "/file/bot")):
            self.thinking += 1
            try:
                return self.model(http)
            finally:
                self.thinking -= 1
                self.pause()
        if http.path.startswith("/api/"):
            self.pause()
            return self.cloud.respond(http)
        reply = self.telegram.respond(http)
        with self.lock:
            for call in self.telegram.sent[self.shown :]:
                self.shown += 1
                phone.show(call, Path("phone").resolve())
                self.pause()
        return reply

    def pause(self, seconds: float = QUIET_SECONDS) -> None:
        self.turn = time.monotonic() + seconds

    def offer_phone(self) -> None:
        """Ask for one message, if a bot is listening and has gone quiet."""
        is_due = self.telegram.poller and not self.thinking and time.monotonic() > self.turn
        if not (is_due and self.has_keyboard):
            return
        if not self.telegram.sent:
            keyboard.say("A bot is listening. Type a message, or @FILE and a caption.")
        line = keyboard.read_line("phone> ")
        self.has_keyboard = line is not None
        try:
            if line and line.startswith("@"):
                name, caption = (line[1:], "") if Path(line[1:]).is_file() else _split(line[1:])
                file = Path(name).name, disk.read_given(Path(name))
                self.telegram.send(phone.USER, caption, file)
            elif line:
                self.telegram.send(phone.USER, line)
            self.pause(REPLY_SECONDS if line else QUIET_SECONDS)
        except UserError as error:
            keyboard.say(str(error))

    def keep_offering_phone(self) -> None:
        while self.has_keyboard:
            self.offer_phone()
            time.sleep(0.1)


def _split(line: str) -> tuple[str, str]:
    """A name with spaces in it stands in quotation marks."""
    name, _, caption = line[1:].partition('"') if line.startswith('"') else line.partition(" ")
    return name, caption.strip()
