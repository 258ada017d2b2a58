"""One module for each question. Each takes a Scope and gives an Answer, for the scripts, the MCP server and the panel."""
