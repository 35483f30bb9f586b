"""What the tests and the benchmarks share: processes, a gateway, an upstream and an MCP client."""
