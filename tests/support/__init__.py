"""The wire tests' MCP client and stand-in robot. They share no code with rosgate."""
