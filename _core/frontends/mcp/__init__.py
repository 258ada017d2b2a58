"""The MCP server. Only `server` needs the SDK; the rest runs in each call's own process, and must not load it."""
