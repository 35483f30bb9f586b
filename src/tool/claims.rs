//! What a backend may know of the caller.

use std::borrow::Cow;

use super::access_rule::AccessRule;

/// What is known of the caller, for the inputs that are bound to it.
pub trait Claims {
    fn claim(&self, name: &str) -> Option<Cow<'_, str>>;

    /// Returns whether the caller is known to meet another tool's rule.
    fn may_run(&self, _access_rule: &AccessRule) -> bool {
        false
    }
}
