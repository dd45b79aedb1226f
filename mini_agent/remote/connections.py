"""One connection to each MCP server, shared by every agent on an event loop."""

import asyncio
import logging
import os
import tempfile
from contextlib import AsyncExitStack, suppress

import httpx2
from mcp import Client, ConnectionClosedError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

from mini_agent import proxies
from mini_agent.errors import UserError
from mini_agent.remote.config import Server

for name in ("mcp", "client"):  # the SDK logs whole messages, and tracebacks that quote them
    logging.getLogger(name).setLevel(logging.CRITICAL + 1)


class Unavailable(UserError):
    """The server did not start, or has gone."""


class Connection:
    """The SDK must open and close a connection in one asyncio task, so each has its own.
    A loop cancels its tasks when it closes, and that is what stops the server's process."""

    def __init__(self, server: Server) -> None:
        self.server, self.calls = server, 0
        self.client: Client | None = None
        self.problem = "the connection closed"
        self.settled = asyncio.Event()
        self.errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115  (the server's)
        self.task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        logging.getLogger("httpx2").addFilter(self._hide_url)
        try:
            async with AsyncExitStack() as stack:
                self.client = await self._open(stack)
                self.settled.set()
                await asyncio.Event().wait()
        except Exception as error:
            self.problem = self._last_words() or _explain(error)
        finally:
            self.errors.close()
            self.client = None
            self.settled.set()
            logging.getLogger("httpx2").removeFilter(self._hide_url)

    async def _open(self, stack: AsyncExitStack) -> Client:
        server = self.server
        if server.problem:
            raise Unavailable(server.problem)
        if server.url and server.type == "sse":
            transport = sse_client(server.url, httpx_client_factory=lambda *_, **__: self._http())
        elif server.url:
            http = await stack.enter_async_context(self._http())
            transport = streamable_http_client(
                server.url, http_client=http, keep_open_on_network_error=True
            )
        else:
            # The SDK adds only the likes of PATH and HOME to `env`, so our keys stay here.
            launch = server.model_dump(include={"command", "args", "env", "cwd"})
            transport = stdio_client(StdioServerParameters(**launch), errlog=self.errors)
        return await stack.enter_async_context(Client(transport, cache=None))

    def _http(self) -> httpx2.AsyncClient:
        """It has no time limit, because we keep the time."""
        transport = proxies.transport(httpx2, self.server.url)
        return httpx2.AsyncClient(headers=self.server.headers, timeout=None, transport=transport)

    def _last_words(self) -> str:
        """A server that cannot start says why on its standard error."""
        if self.errors.closed:
            return ""
        self.errors.seek(max(os.fstat(self.errors.fileno()).st_size - 4096, 0))
        lines = self.server.hide(self.errors.read()).strip().splitlines()
        return " ".join(" ".join(lines[-3:]).split())[-190:]

    def _hide_url(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.server.hide(record.getMessage()), ()
        return True

    async def tools(self) -> list[Tool]:
        try:
            async with asyncio.timeout(self.server.start_seconds):
                await self.settled.wait()
                return await self._list()
        except TimeoutError:
            problem = f"no answer in {self.server.start_seconds:g} s {self._last_words()}".strip()
        except Exception as error:
            problem = _explain(error)
        if not self.calls:  # or it may only be busy with another user's call
            if not self.task.cancelling():  # a second cancel would cut the clean-up short
                self.task.cancel()
            await asyncio.wait([self.task])
        raise Unavailable(self.server.hide(problem)[:200])

    async def _list(self) -> list[Tool]:
        if not (client := self.client):
            raise Unavailable(self.problem)
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools


_open: dict[tuple[asyncio.AbstractEventLoop, str], Connection] = {}


def _key(server: Server) -> tuple[asyncio.AbstractEventLoop, str]:
    return asyncio.get_running_loop(), server.model_dump_json()


async def list_tools(server: Server) -> list[Tool]:
    """Asking for the tools is also the test of whether an old connection still works."""
    if (old := _open.get(key := _key(server))) and old.client:
        with suppress(Unavailable):
            return await old.tools()
    for ended in [key for key, each in _open.items() if each.task.done()]:
        del _open[ended]
    if key not in _open:
        _open[key] = Connection(server)
    return await _open[key].tools()


async def call(server: Server, tool: str, arguments: dict[str, object]) -> CallToolResult:
    """Never retried: the first try may have had its effect."""
    connection = _open.get(_key(server))
    if not (connection and connection.client):
        raise Unavailable("the connection closed")
    connection.calls += 1
    try:
        async with asyncio.timeout(server.seconds):
            return await connection.client.call_tool(tool, arguments)
    except TimeoutError:
        raise
    except ConnectionClosedError:
        raise Unavailable("the connection closed") from None
    except Exception as error:
        raise UserError(server.hide(_explain(error))) from None
    finally:
        connection.calls -= 1


def _explain(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return " ".join(str(error).split()) or type(error).__name__
