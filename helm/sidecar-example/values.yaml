# Your application. It runs as a user other than root, and serves its API and /openapi.json on this port,
# which orders.toml below names too.
image: orders
port: 8080

# Any value of the toolgate chart. Files in a folder toolgate/ of this chart would join `files`.
toolgate:
  mode: sidecar
  image:
    repository: toolgate
  files:
    orders.toml:
      # The sidecar starts first, and asks again until the application answers.
      spec: http://127.0.0.1:8080/openapi.json
      base_url: http://127.0.0.1:8080
      expose: read
  # Without `access`, only this pod can reach MCP, at http://127.0.0.1:8090/mcp.
  # gateway:
  #   access:
  #     issuers:
  #       - issuer: https://id.example.com/realms/main
