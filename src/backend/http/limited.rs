//! Text of a request that is being built, which cannot grow past its limit.

use super::encode_error::{EncodeError, Limit};

pub struct LimitedText {
    text: String,
    limit: Limit,
}

impl LimitedText {
    pub fn new(limit: Limit) -> Self {
        Self { text: String::new(), limit }
    }

    pub fn with_capacity(limit: Limit, bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), limit }
    }

    pub fn push(&mut self, piece: &str) -> Result<(), EncodeError> {
        self.limit.check(self.text.len() + piece.len())?;
        self.text.push_str(piece);
        Ok(())
    }

    pub fn truncate(&mut self, bytes: usize) {
        self.text.truncate(bytes);
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn into_string(self) -> String {
        self.text
    }
}
