//! Inputs that are bound to a claim of the caller, and the rule that keeps arguments from overriding them.

use std::borrow::Cow;

use super::access_rule::AccessRule;
use super::failure::{Failure, Issue};
use crate::json::Node;
use crate::text;

/// What is known of the caller, for the inputs that are bound to it.
pub trait Claims {
    fn claim(&self, name: &str) -> Option<Cow<'_, str>>;

    /// Returns whether the caller is known to meet another tool's rule.
    fn may_run(&self, _access_rule: &AccessRule) -> bool {
        false
    }
}

/// An input that takes its value from one of the caller's claims.
pub struct ClaimedInput {
    pub name: String,
    pub claim: String,
}

impl ClaimedInput {
    /// Refuses arguments that give the input another value than the caller's own.
    ///
    /// The name may come again deeper in the arguments, as in the items of a bulk request. There it can only repeat
    /// the claim.
    pub fn check(&self, arguments: Node<'_>, caller: &dyn Claims) -> Result<(), Failure> {
        // Encoding refuses a caller who lacks the claim, with a better message than could be given here.
        let Some(own_value) = caller.claim(&self.claim) else { return Ok(()) };
        // The nodes within a value have the indexes that follow its own, and its size counts them.
        for offset in 0..arguments.size() as u32 {
            let node = arguments.tree().node(arguments.index() + offset);
            for (key, value) in node.members() {
                if reads_as(&key, &self.name) && value.text() != own_value {
                    let problem = format!("`{}` is set to another value than yours", text::shorten(&key, 80));
                    let expected = format!("that key left out, or set to your own `{}`", self.claim);
                    return Err(Issue::new("arguments", problem, expected).into());
                }
            }
        }
        Ok(())
    }
}

/// Returns whether some server would take `key` for `name`.
///
/// Servers fold case, read `a[]` and `a[b]` as `a`, drop leading spaces and brackets, and turn dots and spaces
/// into `_`.
pub fn reads_as(key: &str, name: &str) -> bool {
    let mut rest = key.trim_start_matches([' ', '[', ']']).chars();
    for expected in name.chars() {
        if rest.next().map(fold) != Some(fold(expected)) {
            return false;
        }
    }
    matches!(rest.next(), None | Some('[' | ']' | '\0'))
}

fn fold(character: char) -> char {
    match character {
        '.' | ' ' | '-' => '_',
        // Go's JSON decoder folds these two onto ASCII letters.
        'ſ' => 's',
        '\u{212a}' => 'k',
        _ => character.to_ascii_lowercase(),
    }
}
