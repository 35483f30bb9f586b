//! Redaction is in [`crate::net::Redactor`].
