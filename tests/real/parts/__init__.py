"""The real parts, a module for each: how to start it, and how a pair reaches it."""
