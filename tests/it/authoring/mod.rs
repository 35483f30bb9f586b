//! The commands that write and judge configs.
