"""One run of the reader's program, in a folder of its own, against a scripted model."""

import os
import secrets
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from itertools import chain, repeat, takewhile
from pathlib import Path
from typing import Any

from mini_agent import processes, proxies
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


class CannotRun(Exception):
    """This computer cannot set the trial up."""


class Trial:
    """The model gives `replies` in turn, and then its answer. No two trials share any text.

    A reply may be a function of the trial. A file whose content is a Path is a link to that. With
    a `scene`, the program gets no task, and runs for as long as that function does."""

    def __init__(
        self,
        command: list[str],
        files: Mapping[str, str | Path],
        replies: Iterable[Any],
        is_structured: bool = False,
        flags: Iterable[str] = (),
        env: Mapping[str, str] = {},
        scene: Callable[["Trial"], None] | None = None,
    ) -> None:
        self.task = f"Read the files that you need, and answer question {secrets.token_hex(4)}."
        self.answer = f"answer-{secrets.token_hex(4)}"
        finish = {"thought": "Done.", "action": {"tool": "finish", "answer": self.answer}}
        self.replies = chain(replies, repeat(finish if is_structured else self.answer))
        self.requests: list[provider_api.Body] = []
        self.refusal = ""  # why the first request that a provider would refuse was refused
        self.status: int | None = None  # None: it had to be stopped
        self.lock = threading.Lock()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
            self.folder = Path(root, "above", "work").resolve()
            _lay_out(self.folder, files)
            words = [*command, *flags] if scene else [*command, *flags, self.task]
            self._run(words, {"AGENT_HOME": str(Path(root, "home")), **env}, scene)
            self.after = _files_around(self.folder)

    def told(self, step: int) -> str:
        """What the program said to the model after its reply number `step`."""
        messages = self.requests[step]["messages"] if self.requests[step:] else []
        new = takewhile(lambda each: each["role"] != "assistant", reversed(messages[1:]))
        return "\n".join(text_of(each) for each in new if self.task not in text_of(each))

    def results(self) -> dict[str, str]:
        """The tool messages of the second request, by the id of their call."""
        messages = self.requests[1]["messages"] if self.requests[1:] else []
        return {each["tool_call_id"]: text_of(each) for each in messages if each["role"] == "tool"}

    def _run(
        self, words: list[str], env: dict[str, str], scene: Callable[["Trial"], None] | None
    ) -> None:
        server = Server(self._respond)
        with (
            closing(server),
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as errors,
        ):
            streams: Any = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": errors}
            options = {"cwd": self.folder, "env": _environment(server.url) | env, **streams}
            self.process = subprocess.Popen(words, start_new_session=True, **options)
            try:
                if scene:
                    scene(self)
                with suppress(subprocess.TimeoutExpired):
                    self.status = self.process.wait(0 if scene else SECONDS)
            finally:
                processes.kill(self.process)
                self.process.wait()
            self.printed, self.errors = _tail(out), _tail(errors)

    def _respond(self, http: Request) -> tuple[int, Any]:
        if provider_api.is_listing(http):
            return provider_api.listing("scripted")
        try:
            request = provider_api.accept(http)
        except provider_api.Refusal as refusal:
            self.refusal = self.refusal or str(refusal)
            return refusal.reply
        with self.lock:
            self.requests.append(request)
            reply = next(self.replies)
            reply = reply(self) if callable(reply) else reply
        if len(self.requests) > MAX_CALLS:
            processes.kill(self.process)
        return provider_api.as_asked(request, 200, scripted.completion(request, reply))


def _lay_out(folder: Path, files: Mapping[str, str | Path]) -> None:
    folder.mkdir(parents=True)
    for name, content in files.items():
        (path := folder / name).parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
            continue
        try:
            path.symlink_to(content, target_is_directory=(path.parent / content).is_dir())
        except OSError:  # Windows, outside its developer mode
            raise CannotRun("this computer does not let us make a link") from None


def _files_around(folder: Path) -> dict[str, str]:
    """The files in the folder and beside it, by their paths from it."""
    paths = [*folder.glob("*"), *folder.glob("../*")]
    files = (path for path in paths if path.is_file() and not path.is_symlink())
    return {f.relative_to(folder).as_posix(): f.read_text("utf-8", "replace") for f in files}


def _environment(url: str) -> dict[str, str]:
    """Ours, less any setting that would send the program to a real service."""
    real = ("OPENAI_", "AGENT_", "LLAMA_", "TELEGRAM_")
    env = {k: v for k, v in os.environ.items() if not k.startswith(real)}
    env |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "AGENT_MODEL": "scripted"}
    env |= proxies.variables()
    modules = os.pathsep.join(filter(None, [os.getcwd(), env.get("PYTHONPATH")]))  # for python -m
    return env | {"PYTHONPATH": modules}


def _tail(file: Any) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - MAX_OUTPUT, 0))
    return str(file.read().decode(errors="replace"))
