//! Who may call, and as whom the upstream is called.
