"""The event stream, as a person sees it in a terminal."""

import json
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from mini_agent.model.scripted import recorded_model
from mini_agent.person import keyboard
from mini_agent.person.language import voice
from mini_agent.settings import Settings
from mini_agent.terminal import plans
from mini_agent.text import printable

RESULT_LINES = 8  # of each result; --json and --show-wire have the whole of it
ARGUMENT_WIDTH = 160
NOT_ARGUMENTS = ("type", "tool", "is_loaded")


class Screen:
    def __init__(self, settings: Settings) -> None:
        self.console = Console(highlight=False, emoji=False, markup=False)
        self.spinner = self.console.status("")
        self.played_by_you = settings.model == "you"
        self.scripted = settings.model.startswith("script:")
        self.recorded = recorded_model(settings.model)
        self.unfinished: dict[str, Any] | None = None  # an action from before a crash
        keyboard.before_output[:] = [self.spinner.stop]

    def show(self, event: dict[str, Any]) -> None:
        self.spinner.stop()
        if event.get("is_loaded") and event["type"] != "input":
            return self._loaded(event)
        if action := self.unfinished:
            self.unfinished = None
            self.show(action | {"is_loaded": False})
        match event["type"]:
            case "input":
                self._line("task", event["task"], "bold")
            case "thought" if event["text"]:
                self._line("thought", event["text"], "italic magenta")
            case "action" if event["tool"] == "plan":
                self._line("plan", plans.render(event["items"]), "blue")
            case "action" if event["tool"] != "finish":
                self._line("action", _call(event), "cyan")
            case "observation" if not self.played_by_you:  # you are about to see all of it
                label, style = ("error", "red") if event["is_error"] else ("result", "dim")
                self._line(label, self._preview(event["text"]), style)
            case "stop":
                self._stop(event)
        if event["type"] != "stop" and not self.played_by_you:
            doing = "working" if event["type"] == "action" else "the model is thinking"
            self.spinner.update(voice(doing, "labels"))
            self.spinner.start()

    def _loaded(self, event: dict[str, Any]) -> None:
        """A step that a checkpoint gave back must not look as if it ran again."""
        if event["type"] == "observation" and self.unfinished:
            self._line("loaded", _call(self.unfinished), "dim")
        self.unfinished = event if event["type"] == "action" else None

    def _stop(self, event: dict[str, Any]) -> None:
        if event["reason"] == "done":
            self._line("answer", voice(event["answer"], "answers"), "green")
        else:
            self._line(
                "stopped", f"[{event['reason']}] {voice(event['answer'], 'answers')}", "yellow"
            )
        if event["files"]:
            self._line("files", ", ".join(event["files"]), "bold")
        usage = event["usage"]
        is_estimate = self.scripted and not self.recorded or self.played_by_you
        counted = " (estimated)" if is_estimate else ""
        author = f" by a recording of {self.recorded}" if self.recorded else " by a scripted model"
        steps = "1 step" if usage["steps"] == 1 else f"{usage['steps']} steps"
        parts = [
            f"{steps}{author}" if self.scripted else steps,
            f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out{counted}",
            f"{usage['seconds']:.1f} s" + (f", cost {usage['cost']:.4f}" if usage["cost"] else ""),
        ]
        comma = "，" if voice.language == "zh" else ", "
        self._line("usage", comma.join(voice(part, "labels") for part in parts), "dim")

    def _preview(self, text: str) -> str:
        lines = [Text(line) for line in printable(text).splitlines() if line.strip()]
        for line in lines[:RESULT_LINES]:
            line.truncate(3 * self._width(), overflow="ellipsis")
        rest = voice(f"... {len(lines) - RESULT_LINES} more lines", "labels")
        more = [rest] if len(lines) > RESULT_LINES else []
        return "\n".join([line.plain for line in lines[:RESULT_LINES]] + more)

    def _line(self, label: str, text: str, style: str) -> None:
        label = voice(label, "labels")
        for line in Text(printable(text), style).wrap(self.console, self._width(), overflow="fold"):
            line.rstrip()
            margin = Text(" " * (7 - cell_len(label)) + label, f"bold {style}")
            self.console.print(margin, line, soft_wrap=True)
            label = ""

    def _width(self) -> int:
        return max(self.console.width - 8, 20)


def _call(event: dict[str, Any]) -> str:
    arguments = []
    for name, value in event.items():
        if name not in NOT_ARGUMENTS and event["tool"] != "ask_user":  # it is about to be asked
            # SQL is full of quotes, so they are shown bare.
            text = json.dumps(value, ensure_ascii=False).replace('\\"', '"')
            ellipsis = "..." if len(text) > ARGUMENT_WIDTH else ""
            arguments.append(f"{name}={text[:ARGUMENT_WIDTH]}{ellipsis}")
    return " ".join([event["tool"], *arguments])
