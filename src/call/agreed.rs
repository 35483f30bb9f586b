//! Who has agreed to a call that is sent. The audit record holds this, and so does the state of a server's questions.

use serde::{Deserialize, Serialize};

/// The agreement that a call has used.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Agreed {
    pub is_confirmed_by_person: bool,
    pub grant: Option<Box<Grant>>,
}

/// The second person's approval that a call has used up.
#[derive(Clone, Deserialize, Serialize)]
pub struct Grant {
    pub id: String,
    /// The names of the rules that asked for it.
    pub rules: String,
    pub approved_by: String,
    /// The hash of the call that was approved, in hex.
    pub call_hash: String,
}

impl Agreed {
    /// Returns whether a person has agreed, so that no part of the call may run twice.
    pub fn is_for_one_run(&self) -> bool {
        self.is_confirmed_by_person || self.grant.is_some()
    }
}
