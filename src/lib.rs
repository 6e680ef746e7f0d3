//! An MCP server that reads and labels terminals.
