"""Write an MCP server with one tool: with_tax(amount, percent), rounded to two decimals.

写一个 MCP 服务器，只有一个工具 with_tax(amount, percent)，返回含税金额，保留两位小数。
mini_agent/demo/ledger.py 里有三个工具可以参考。
"""

from mcp.server.mcpserver import MCPServer

server = MCPServer("tax", log_level="WARNING")

# Write the tool here. mini_agent/demo/ledger.py has three to copy from.

if __name__ == "__main__":
    server.run()
