"""One run of the reader's program, in a folder of its own, against a scripted model."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from mini_agent import proxies
from mini_agent.errors import UserError
from mini_agent.model import provider_api, scripted
from mini_agent.model.loopback import Request, Server
from mini_agent.model.messages import text_of

SECONDS = 60
MAX_CALLS = 50
MAX_OUTPUT = 100_000  # bytes, from the end of each stream


def resolved(command: list[str]) -> list[str]:
    """The command, with its paths made absolute, so that it runs from any folder."""
    if not (program := shutil.which(command[0])):
        raise UserError(f"Cannot run {command[0]}. Give a whole command: python my_agent.py")
    words = [os.path.abspath(program)]  # not `resolve`, which would leave a virtual environment
    for before, word in zip(command, command[1:], strict=False):
        flag, equals, path = word.rpartition("=") if word.startswith("-") else ("", "", word)
        is_path = os.path.isfile(path) or os.path.isdir(path) and not path.isalnum()
        words.append(flag + equals + os.path.abspath(path) if is_path and before != "-m" else word)
    return words


class Trial:
    """The model gives `replies` in turn, and then its answer. No two trials share any text."""

    def __init__(
        self, command: list[str], files: dict[str, str], replies: Iterable[scripted.Verbatim]
    ) -> None:
        self.task = f"Read the files that you need, and answer question {secrets.token_hex(4)}."
        self.answer = f"answer-{secrets.token_hex(4)}"
        self.replies = iter(replies)
        self.requests: list[provider_api.Body] = []
        self.refusal = ""  # why the first request that a provider would refuse was refused
        self.status: int | None = None  # None: it had to be stopped
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            self._run(command, folder)

    def results(self) -> dict[str, str]:
        """The tool messages of the second request, by the id of their call."""
        messages = self.requests[1]["messages"] if self.requests[1:] else []
        return {each["tool_call_id"]: text_of(each) for each in messages if each["role"] == "tool"}

    def _run(self, command: list[str], folder: str) -> None:
        server = Server(self._respond)
        with (
            closing(server),
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as errors,
        ):
            streams: Any = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": errors}
            options = {"cwd": folder, "env": _environment(server.url), **streams}
            self.process = subprocess.Popen(
                [*command, self.task], start_new_session=True, **options
            )
            try:
                with suppress(subprocess.TimeoutExpired):
                    self.status = self.process.wait(SECONDS)
            finally:
                self._kill()
                self.process.wait()
            self.printed, self.errors = _tail(out), _tail(errors)

    def _respond(self, http: Request) -> tuple[int, Any]:
        if provider_api.is_listing(http):
            return provider_api.listing("scripted")
        try:
            self.requests.append(request := provider_api.accept(http))
        except provider_api.Refusal as refusal:
            self.refusal = self.refusal or str(refusal)
            return refusal.reply
        if len(self.requests) > MAX_CALLS:
            self._kill()
        reply = scripted.completion(request, next(self.replies, self.answer))
        return provider_api.as_asked(request, 200, reply)

    def _kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)


def _environment(url: str) -> dict[str, str]:
    """Ours, less any setting that would send the program to a real model."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "AGENT_"))}
    env |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "AGENT_MODEL": "scripted"}
    env |= proxies.variables()
    modules = os.pathsep.join(filter(None, [os.getcwd(), env.get("PYTHONPATH")]))  # for python -m
    return env | {"PYTHONPATH": modules}


def _tail(file: Any) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - MAX_OUTPUT, 0))
    return str(file.read().decode(errors="replace"))
