//! The README and docs stay true.
