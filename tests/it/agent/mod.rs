//! What the agent sees: compact mode, confirmation, and results that fit.
