"""What one task may spend: steps, tokens, money and time."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar

from mini_agent import processes
from mini_agent.model.token_counts import cache_use
from mini_agent.settings import Settings
from v02_structured import Completion, Usage

_stepping: ContextVar["Budget | None"] = ContextVar("stepping", default=None)
WRITE_PREMIUM = 0.25  # on the price of a token that is written to the provider's cache


def seconds_left() -> float:
    """For the step that is running, if one is."""
    deadline = (budget := _stepping.get()) and budget.clock.when()
    return deadline - asyncio.get_running_loop().time() if deadline else math.inf


class Budget:
    """A task that starts inside another's step is its child. It counts its own steps, but its
    tokens, money and time are the parent's too."""

    def __init__(self, settings: Settings, usage: Usage) -> None:
        self.settings, self.usage = settings, usage
        outer = _stepping.get()
        self.parent: Budget | None = outer if outer and outer._is_running else None
        self.clock = asyncio.Timeout(None)
        self._is_running: bool = False
        self._since = 0.0  # when the clock was last started
        self._pauses = 0  # several children may ask at once

    def exceeded(self) -> tuple[str, str] | None:
        """The reason to make no more model calls, and its fix, if there is one."""
        if self.usage.steps >= self.settings.max_steps:
            return "max_steps", "Out of steps. Raise --max-steps to allow more."
        for each in self._family():
            if each.usage.input_tokens + each.usage.output_tokens >= each.settings.max_tokens:
                return "budget", "Out of tokens. Raise --max-tokens to allow more."
            if each.usage.cost >= each.settings.max_cost:
                return "budget", "Out of money. Raise --max-cost to allow more."
        return None

    def spend(self, completion: Completion) -> None:
        (read, written), prices = cache_use(completion), self.settings
        cost = (completion.tokens_in - read + written * WRITE_PREMIUM) * prices.price_in
        cost += read * (prices.price_cached or prices.price_in / 10)
        cost += completion.tokens_out * prices.price_out
        for each in self._family():
            each.usage.input_tokens += completion.tokens_in
            each.usage.output_tokens += completion.tokens_out
            each.usage.cached_tokens += read
            each.usage.cost += cost / 1e6

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Time one step, and raise TimeoutError if the task's time runs out in it."""
        token, self._since = _stepping.set(self), time.monotonic()
        hired = processes.owner.set(self.settings.workspace_id)
        self.clock = asyncio.timeout(self.settings.max_seconds - self.usage.seconds)
        try:
            async with self.clock:
                self._is_running = True
                yield
        finally:
            self._is_running = False
            self.usage.seconds += time.monotonic() - self._since
            _stepping.reset(token)
            processes.owner.reset(hired)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, and those of any parents, for this block."""
        with ExitStack() as stack:
            for each in self._family():
                each._pause()
                stack.callback(each._resume)
            yield

    def _pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1 and self._is_running and not self.clock.expired():
            self.usage.seconds += time.monotonic() - self._since
            self.clock.reschedule(None)

    def _resume(self) -> None:
        self._pauses -= 1
        if not self._pauses and self._is_running and not self.clock.expired():
            self._since = time.monotonic()
            left = self.settings.max_seconds - self.usage.seconds
            self.clock.reschedule(asyncio.get_running_loop().time() + left)

    def _family(self) -> list["Budget"]:
        return [self, *(self.parent._family() if self.parent else [])]
