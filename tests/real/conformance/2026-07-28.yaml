# What a server of tools alone cannot offer. The suite fails on any other failure, and on an entry that passes.
server:
  # There are no resources, no prompts, and so no arguments of theirs to complete.
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - sep-2164-resource-not-found
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete
  - input-required-result-non-tool-request
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints

  # A call is one HTTP exchange. It has one body, and no progress.
  - tools-call-mixed-content
  - tools-call-with-progress

  # These need tools that put the suite's own questions to the client's model or user. An API cannot.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-missing-input-response
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params

  # The root of an input schema is the list of parameters, so a spec cannot put `allOf` or `if` there. References
  # are rewritten to pointers, so no `$anchor` is left.
  - json-schema-2020-12:sep-2106-composition-keywords-preserved
  - json-schema-2020-12:sep-2106-conditional-keywords-preserved
  - json-schema-2020-12:sep-2106-anchor-keyword-preserved
