# What a 2026-07-28 client cannot get from an older MCP server. The test fails on any other failure, and on an entry
# that passes.
server:
  # The suite wants a question under the key `user_name`, but an older server's questions have no keys.
  - input-required-result-basic-elicitation:sep-2322-elicitation-incomplete

  # The suite sends the answer under that key with its first call, before the server has asked.
  - input-required-result-ignore-extra-params:sep-2322-ignore-unexpected-params

  # An older server learns of capabilities once for a session, and not with each request. It is told of sampling, and
  # its question is declined if the caller cannot answer it.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

  # These need roots. An older server is never told of those, since it would take a caller's roots in place of the
  # directories that the operator allowed.
  - input-required-result-basic-list-roots:sep-2322-list-roots-incomplete
  - input-required-result-multiple-input-requests:sep-2322-multiple-inputs-incomplete
