//! The source files of each load that succeeded.
