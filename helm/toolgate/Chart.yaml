apiVersion: v2
name: toolgate
description: Serves HTTP APIs and MCP servers to AI agents, as a shared gateway or as a sidecar
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [mcp, openapi, gateway]
