# What a server of tools alone cannot offer. The suite fails on any other failure, and on an entry that passes.
server:
  # There are no resources, no prompts, and so no arguments of theirs to complete.
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete

  # A call is one HTTP exchange. It has one body, and neither progress nor log messages.
  - tools-call-mixed-content
  - tools-call-with-progress
  - tools-call-with-logging
  - logging-set-level

  # An API cannot ask the client's model or its user anything.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
