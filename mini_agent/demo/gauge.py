"""For a demo about the size of the context: one line a round, in place of the results."""

from collections.abc import Awaitable, Callable
from typing import Any

from mini_agent.model.messages import text_of
from mini_agent.model.providers import ProviderError
from mini_agent.person import keyboard
from mini_agent.protocols import Message
from mini_agent.terminal.console import Screen
from v02_structured import Agent, Completion

WIDTH = 30  # of the longest bar


class Gauge:
    def __init__(self, agent: Agent, full: int, every: int = 1) -> None:
        """`full`: the tokens of the longest bar. It shows one round in `every`."""
        self.agent, self.full, self.every = agent, full, every
        self.tokens = self.largest = self.length = 0  # of the agent's own requests

    async def watch(
        self, send: Callable[..., Awaitable[Completion]], messages: list[Message], form: Any
    ) -> Completion:
        if messages[1:] != self.agent.messages:  # a side question, or a sub-agent's
            return await send(messages, form)
        if len(messages) <= self.length:
            keyboard.say("Compacted. The context now starts:")
            for line in list(filter(None, text_of(messages[1]).splitlines()))[:4]:
                keyboard.show(f"    {line[:88]}")
        try:
            completion = await send(messages, form)
        except ProviderError:
            keyboard.say("The model refuses: this request is too long.")
            self.length = len(messages)
            raise
        self.tokens, self.length = completion.tokens_in, len(messages)
        self.largest = max(self.largest, self.tokens)
        return completion

    async def run(self, task: str) -> int:
        with self.agent.model.wrap(self.watch):
            async for event in self.agent.run(task):
                shown = event.to_dict()
                if shown["type"] in ("input", "stop"):
                    Screen(self.agent.settings).show(shown)
                elif shown["type"] == "action":
                    self._round(shown)
        keyboard.say(f"Its largest request: {self.largest:,} tokens.")
        return int(shown["reason"] != "done")

    def _round(self, action: dict[str, Any]) -> None:
        number = self.agent.usage.steps
        if (number - 1) % self.every == 0 or action["tool"] == "finish":
            bar = "#" * min(round(self.tokens / self.full * WIDTH), WIDTH)
            what = f"{action['tool']} {action.get('path', '')}"
            keyboard.show(f"{number:7} {bar:{WIDTH}} {self.tokens:6,}  {what}".rstrip())
            if self.agent.settings.step:
                keyboard.pause()
