"""What v11 needs to reach MCP servers: the file that lists them, and connections to them."""
