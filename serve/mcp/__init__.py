"""The MCP server, through which a coding agent's own model walks the wiki."""
