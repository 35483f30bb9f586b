apiVersion: v2
name: sidecar-example
description: An application whose API is also served as MCP tools, by a toolgate sidecar
type: application
version: 0.1.0
dependencies:
  - name: toolgate
    version: 0.1.0
    repository: file://../toolgate
