"""One module for each question. Each takes a Scope and gives an Answer, to scripts, MCP server and panel alike."""
