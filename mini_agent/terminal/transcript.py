"""`--json`: a run's events, one a line, each with the model calls that led to it."""

from __future__ import annotations

import json
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

from mini_agent.model.messages import text_of, without_pictures
from mini_agent.person.language import voice
from mini_agent.protocols import Message
from mini_agent.settings import Settings

if TYPE_CHECKING:
    from v02_structured import Completion

RUN_FORMAT = 3  # 1 had no calls, and 2 no tools in them


class Transcript:
    def __init__(self, settings: Settings, model: str) -> None:
        self.settings, self.model, self.out = settings, model, sys.stdout
        self.calls: list[dict[str, Any]] = []  # not printed yet
        self.latest: dict[str, tuple[int, list[Message]]] = {}  # by first message
        self.tools: list[Any] = []  # those of the latest call
        self.count = 0

    async def watch(
        self, send: Callable[..., Awaitable[Completion]], messages: list[Message], form: Any
    ) -> Completion:
        """A wrapper for a model's request."""
        completion = await send(messages, form)
        self.note(messages, completion)
        return completion

    def note(
        self, messages: list[Message], completion: Completion, tools: Sequence[Any] = ()
    ) -> None:
        """A call mostly repeats an earlier one, so only what it adds is printed."""
        self.count += 1
        extends, earlier = self.latest.get(opening := text_of(messages[0]), (0, []))
        self.latest[opening], kept = (self.count, list(messages)), 0
        while kept < min(len(earlier), len(messages)) and earlier[kept] == messages[kept]:
            kept += 1
        added = [without_pictures(message) for message in messages[kept:]]
        call: dict[str, Any]
        call = {"number": self.count, "extends": extends, "kept": kept, "added": added}
        if list(tools) != self.tools:
            call["tools"] = self.tools = list(tools)
        self.calls.append(call | {"tokens": completion.tokens_in, "reply": completion.message})

    def print(self, event: dict[str, Any]) -> None:
        if event["type"] == "input":
            event = event | {"version": RUN_FORMAT, "model": self.model, "lang": voice.language}
        if self.calls and event["type"] != "action":  # whose fields are the tool's arguments
            calls, self.calls = self.calls, []
            event = event | {"calls": json.loads(self.settings.redact(json.dumps(calls)))}
        # ASCII, with \u escapes: it survives any locale, and holds nothing a terminal would obey.
        print(json.dumps(event), file=self.out, flush=True)
