//! Revisions and the management API.
