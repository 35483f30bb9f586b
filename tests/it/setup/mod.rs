//! The commands that connect people and clients.
