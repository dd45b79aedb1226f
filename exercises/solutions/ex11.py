"""Write an MCP server with one tool: with_tax(amount, percent), rounded to two decimals."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("tax", log_level="WARNING")


@server.tool()
def with_tax(amount: float, percent: float) -> float:
    """Add tax to an amount."""
    return round(amount * (1 + percent / 100), 2)


if __name__ == "__main__":
    server.run()
