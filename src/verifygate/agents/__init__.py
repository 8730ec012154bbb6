"""Working with coding agents: their instructions, their stop hooks, and the MCP server."""
