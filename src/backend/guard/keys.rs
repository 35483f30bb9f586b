//! Says which keys a server may take for a name.

use percent_encoding::percent_decode_str;

use crate::text;

/// The steps of a key, with dots between them and without what servers overlook.
///
/// `Items[0][tenant_id]`, `items.0.tenantId` and `items__0__tenant-id` all become `items.0.tenantid`.
pub struct FoldedKey(String);

/// Where a name is among the steps of a key.
#[derive(Clone, Copy, PartialEq)]
pub enum NamePosition {
    Absent,
    Last,
    /// Another step follows the name, as in `tenant[ne]`.
    Inner,
}

impl FoldedKey {
    pub fn new(key: &str) -> Self {
        let mut folded = String::with_capacity(key.len());
        let mut has_step_ended = false;
        let mut previous = ' ';
        let key = percent_decode_str(key).decode_utf8_lossy();
        // A slash ends a step of a pointer, such as `/items/tenant`. The label `example.com/tenant` is not `tenant`.
        let is_label = key.split_once('/').is_some_and(|(prefix, _)| prefix.contains('.'));
        for character in key.chars() {
            if is_label && character == '/' {
                continue;
            }
            if character.is_alphanumeric() {
                if has_step_ended && !folded.is_empty() {
                    folded.push('.');
                }
                has_step_ended = false;
                folded.push(text::fold_case(character));
            } else if !is_between_words(character) || (character == '_' && previous == '_') {
                has_step_ended = true;
            }
            previous = character;
        }
        Self(folded)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the key as a name that [`Self::position_of`] can look for.
    pub fn into_name(self) -> Box<str> {
        self.0.replace('.', "").into()
    }

    /// Looks for a name. It may take several steps, since some servers read `tenant.id` as `tenant_id`.
    pub fn position_of(&self, name: &str) -> NamePosition {
        let mut rest = self.as_str();
        loop {
            match after_name(rest, name) {
                Some("") => return NamePosition::Last,
                Some(_) => return NamePosition::Inner,
                None => {}
            }
            let Some((_, later_steps)) = rest.split_once('.') else { return NamePosition::Absent };
            rest = later_steps;
        }
    }
}

fn is_between_words(character: char) -> bool {
    character == '_' || character == '-' || character.is_whitespace()
}

/// Returns the steps that are left, if the first of `steps` spell `name` between them.
fn after_name<'a>(mut steps: &'a str, mut name: &str) -> Option<&'a str> {
    while !steps.is_empty() {
        let (step, later_steps) = steps.split_once('.').unwrap_or((steps, ""));
        name = name.strip_prefix(step)?;
        if name.is_empty() {
            return Some(later_steps);
        }
        steps = later_steps;
    }
    None
}
