"""Talking to the person at the terminal. It all goes to standard error, which --json leaves."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from mini_agent.person.language import voice
from mini_agent.text import printable

NEXT_ROUND = "Press Enter for the next round. "
before_output: list[Callable[[], None]] = []  # the console stops its spinner here


def prepare() -> None:
    """Make the terminal safe for Chinese, whatever its locale."""
    if sys.getfilesystemencoding() == "ascii":  # the C locale cannot even name a Chinese file
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    if sys.stdin and sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (with it, backspace removes a whole character)


def say(text: str, end: str = "\n") -> None:
    """Our own words, in the person's language."""
    show(voice(text), end)


def show(text: str, end: str = "\n") -> None:
    """Anybody else's words, as they are."""
    for callback in before_output:
        callback()
    print(printable(text), end=end, file=sys.stderr, flush=True)


def read_line(prompt: str) -> str | None:
    """One line from the user, or None at the end of input."""
    interactive = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    prompt = voice(prompt)
    show("" if interactive else prompt, end="")
    try:
        line = input(prompt if interactive else "")
    except (EOFError, RuntimeError):  # RuntimeError: standard input is closed
        say("")
        return None
    if not (sys.stdin.isatty()):
        show(line)
    return line.strip()


def read_line_in_task(prompt: str) -> str | None:
    """`read_line` from inside the event loop, where Ctrl-C must cancel the running task."""
    if threading.current_thread() is not threading.main_thread():
        return read_line(prompt)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return read_line(prompt)
    except KeyboardInterrupt:
        say("")
        raise asyncio.CancelledError from None
    finally:
        signal.signal(signal.SIGINT, handler)


def pause() -> None:
    """For --step. With nobody there, it goes straight on."""
    read_line_in_task(NEXT_ROUND)


async def ask(question: str, options: list[str]) -> str | None:
    """Put a question to the user, who may answer with an option's number."""
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    if any(option.strip().isdigit() for option in options):
        numbered = {}  # "2" would have two meanings
    marks = [f"{number}." for number in numbered] or ["-"] * len(options)
    labels = [voice(option, "options") for option in options]
    choices = [f"  {mark} {label}" for mark, label in zip(marks, labels, strict=True)]
    show("\n".join([f"? {voice(question)}", *choices]))
    answer = read_line_in_task("answer> ")
    return numbered.get(answer or "", answer)
