"""v05's demo: the real bot against the stand-in Bot API, with the terminal as the phone."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path, PurePosixPath
from typing import Any

from mini_agent.demo import samples
from mini_agent.demo.bot_api import BotApi
from mini_agent.demo.scenario import Play
from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.person.language import voice
from mini_agent.settings import Settings
from mini_agent.workspace import disk

USER = 1001
RECEIPT = "Got it. I will write when it is done."
QUIET_SECONDS = 2.5  # of silence after a reply, before the prompt comes back


def run(play: Play, settings: Settings, is_scripted: bool) -> int:
    api, words = BotApi(), samples.LANGUAGES[play.language]
    with tempfile.TemporaryDirectory() as home:
        model = settings.model
        if is_scripted:
            (script := Path(home, "script.json")).write_text(for_uploads(play), encoding="utf-8")
            model = f"script:{script}"
        ours = {"AGENT_HOME": home, "TELEGRAM_ALLOWED_USERS": str(USER), "AGENT_LOG_LEVEL": "ERROR"}
        command = [sys.executable, "-m", "mini_agent", "telegram", "--stage", "v04"]
        command += ["--model", model]
        command += ["--base-url", settings.base_url, "--workdir", str(settings.workdir)]
        with subprocess.Popen(command, env=settings.without_postgres(**api.env, **ours)) as bot:
            try:
                keyboard.say("This is the real bot, talking to a stand-in for Telegram.")
                phone = Phone(api, bot, settings.workdir)
                phone.step = settings.step
                phone.send(play.task, [words.workbook, words.report, words.locked])
                return phone.converse(words.export)
            finally:
                bot.terminate()


def for_uploads(play: Play) -> str:
    """v04's script, with each sample file where a shell puts uploads."""
    words, text = samples.LANGUAGES[play.language], play.script.read_text(encoding="utf-8")
    for name in (words.workbook, words.report, words.locked, words.export):
        text = text.replace(name, f"downloads/{PurePosixPath(name).name}")
    return text


class Phone:
    def __init__(self, api: BotApi, bot: subprocess.Popen[bytes], folder: Path) -> None:
        self.api, self.bot, self.folder = api, bot, folder
        self.seen = 0
        self.is_working = self.is_asked = self.succeeded = self.step = False

    def send(self, text: str, names: list[str]) -> None:
        files = [(Path(name).name, disk.read_given(self.folder / name)) for name in names]
        keyboard.show(" ".join([voice("you:"), *(f"[{name}]" for name, _ in files), text]))
        album = {"media_group_id": str(time.time())} if len(files) > 1 else {}
        for place, file in enumerate(files or [None]):
            self.api.send(USER, "" if place else text, file, **album)
        self.is_asked = False
        self.wait()

    def converse(self, missing: str) -> int:
        """With nobody at the keyboard, the first question is answered with the missing file."""
        keyboard.say(
            f"Type a message, /help, or @FILE to send a file (try @{missing}); exit leaves."
        )
        unsent = [missing]
        while (line := keyboard.read_line("phone> ")) != "exit":
            try:
                if line is None and not (self.is_asked and unsent):
                    break
                if line is None or line.startswith("@"):
                    self.send("", [line[1:] if line else unsent.pop()])
                elif line:
                    self.send(line, [])
            except UserError as error:
                keyboard.say(str(error))
        return 0 if self.succeeded else 1

    def wait(self) -> None:
        """Show what the bot sends until it has gone quiet and it is the user's turn."""
        heard = None
        while not heard or time.monotonic() - heard < QUIET_SECONDS or self.is_busy():
            if self.bot.poll() is not None:
                raise SystemExit(self.bot.returncode)
            for call in self.api.sent[self.seen :]:
                self.note(call)
                show(call, self.folder / "received")
                if self.step and self.is_busy():
                    keyboard.read_line(keyboard.NEXT_ROUND)
                self.seen, heard = self.seen + 1, time.monotonic()
            time.sleep(0.05)

    def is_busy(self) -> bool:
        return self.is_working and not self.is_asked

    def note(self, call: dict[str, Any]) -> None:
        """Follow whose turn it is."""
        if call["method"] != "sendMessage":
            return
        if call["text"] == voice(RECEIPT):
            self.is_working, self.is_asked = True, False
        elif "parse_mode" in call:  # only the result is formatted
            self.is_working = self.is_asked = False
            self.succeeded |= call["text"].startswith(voice("**Done.**", "answers").strip("*"))
        else:
            self.is_asked = self.is_working


def show(call: dict[str, Any], folder: Path) -> None:
    """What the bot has sent. A file is saved in `folder`."""
    text = call.get("text", "")
    if call["method"] == "sendDocument":
        name, data = call["document"]
        disk.replace(folder, Path(name).name, data)
        text = voice(f"[{name}] saved in {folder}")
    elif call["method"] == "editMessageText":
        text = f"{voice('(edits its progress message)')} {text}"
    buttons = (f"[{each}]" for each in call.get("buttons", []))
    keyboard.show(" ".join([voice("bot:"), text, *buttons]))
