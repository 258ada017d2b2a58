"""The ways to ask a question: the command line, the MCP server, the panel and Python."""
