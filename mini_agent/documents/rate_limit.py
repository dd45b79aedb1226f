"""Waiting out a limit on requests a minute. LlamaCloud's free plan allows 20; a file takes 6."""

import asyncio
import math
import time
from collections.abc import Callable
from weakref import WeakKeyDictionary

import httpx

MINUTE = 60.0
TRIES_A_MINUTE = 10  # fewer than the limit, in case a refused request counts too
PATIENCE = 2  # minutes of nothing but refusals, after which waiting is not the cure


class Line:
    """While one request is being refused, the others wait behind it."""

    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.last_refusal = -math.inf
        self.refusals = 0  # in a row


_lines: WeakKeyDictionary[asyncio.AbstractEventLoop, Line] = WeakKeyDictionary()


class Patient(httpx.AsyncBaseTransport):
    """The SDK's own retries are over in two seconds, and each client's know nothing of the rest."""

    def __init__(self, inner: httpx.AsyncBaseTransport, on_wait: Callable[[], None]) -> None:
        self.inner, self.on_wait = inner, on_wait
        self.line = _lines.setdefault(asyncio.get_running_loop(), Line())

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        line = self.line
        if not line.turn.locked():
            response = await self._send(request)
            if response.status_code != 429:
                return response
            await response.aclose()
        async with line.turn:
            if time.monotonic() - line.last_refusal > PATIENCE * MINUTE:
                line.refusals = 0
                self.on_wait()
            while (response := await self._send(request)).status_code == 429:
                line.last_refusal = time.monotonic()
                line.refusals += 1
                if line.refusals > PATIENCE * TRIES_A_MINUTE:
                    break
                await response.aclose()
                await asyncio.sleep(MINUTE / TRIES_A_MINUTE)
            return response

    async def _send(self, request: httpx.Request) -> httpx.Response:
        response = await self.inner.handle_async_request(request)
        if response.status_code != 429:
            self.line.refusals = 0
        return response

    async def aclose(self) -> None:
        await self.inner.aclose()
