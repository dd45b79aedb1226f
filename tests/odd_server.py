"""An MCP server with awkward tools, for the tests of v11."""

import asyncio
import json
import os

from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("odd", log_level="CRITICAL")


@server.tool(name="show.env/all")
def show_environment() -> str:
    return json.dumps(dict(os.environ))


@server.tool()
def tally(counts: dict[str, int], type: str = Field(min_length=2)) -> str:
    return f"{type}: {sum(counts.values())}"


@server.tool()
async def hang() -> str:
    await asyncio.sleep(600)


@server.tool()
async def pay(log: str) -> str:
    """The first call has its effect, and then does not answer."""
    with open(log, "a") as file:
        is_first = not file.tell()
        file.write("paid\n")
    await asyncio.sleep(30 * is_first)
    return "Paid."


@server.tool()
def die() -> str:
    os._exit(1)


server.run()
