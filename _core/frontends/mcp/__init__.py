"""The MCP server. `server` and `tools` need the SDK; the rest runs in each call's own process, and must not load it."""
