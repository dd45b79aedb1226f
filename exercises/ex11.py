"""Write an MCP server with one tool: with_tax(amount, percent), rounded to two decimals."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("tax", log_level="WARNING")

# Write the tool here. mini_agent/demo/ledger.py has three to copy from.

if __name__ == "__main__":
    server.run()
