//! Finds how the arguments of a tool changed, at any depth, and which changes break calls that worked.

use std::collections::{HashSet, VecDeque};

use crate::spec::schema::{LimitKind, SchemaId, Types};
use crate::tool::Tool;
use crate::tool::inspect::{Input, Inputs};

/// The most pairs of schemas that are compared for one tool. The outermost come first.
const MAX_COMPARED: usize = 5000;

/// How the arguments of one tool changed.
#[derive(Default)]
pub struct ArgumentChanges<'a> {
    /// The changes that make calls fail which worked.
    pub breaking: Vec<String>,
    /// What an agent may now give, and need not.
    pub added: Vec<String>,
    pub reworded: Vec<RewordedArgument<'a>>,
}

/// An argument or field whose description changed.
pub struct RewordedArgument<'a> {
    pub path: String,
    pub old: &'a str,
    pub new: &'a str,
}

/// A comparer for the tools of two tables. The tools of a table share their schemas, so it remembers those that
/// did not change.
#[derive(Default)]
pub struct ArgumentComparer {
    /// The pairs of an old and a new schema that are known to be the same.
    unchanged: HashSet<(SchemaId, SchemaId)>,
}

/// The old and the new version of the argument or field at `path`.
struct InputPair<'a> {
    path: String,
    old: Input<'a>,
    new: Input<'a>,
}

impl ArgumentComparer {
    pub fn compare<'a>(&mut self, old: &'a Tool, new: &'a Tool) -> ArgumentChanges<'a> {
        let mut changes = ArgumentChanges::default();
        let mut queue = VecDeque::new();
        let mut compared = HashSet::new();
        changes.compare_members("", &old.inputs(), &new.inputs(), &mut queue);
        while compared.len() < MAX_COMPARED
            && let Some(InputPair { path, old, new }) = queue.pop_front()
        {
            let schemas = (old.schema, new.schema);
            // A body's fields depend on what its tool binds, and so not on its schema alone.
            if !old.is_body() && (self.unchanged.contains(&schemas) || !compared.insert(schemas)) {
                continue;
            }
            changes.compare_values(&path, old, new);
            changes.compare_members(&format!("{path}."), &old.fields(), &new.fields(), &mut queue);
            if let (Some(old), Some(new)) = (old.items(), new.items()) {
                queue.push_back(InputPair { path: format!("{path}[]"), old, new });
            }
        }
        if changes.is_empty() && queue.is_empty() {
            self.unchanged.extend(compared);
        }
        changes
    }
}

impl<'a> ArgumentChanges<'a> {
    fn is_empty(&self) -> bool {
        self.breaking.is_empty() && self.added.is_empty() && self.reworded.is_empty()
    }

    /// Records whether an input takes fewer or more values than it did.
    fn compare_values(&mut self, path: &str, old: Input<'a>, new: Input<'a>) {
        let narrowed = narrowings(old, new);
        if narrowed.is_empty() && !narrowings(new, old).is_empty() {
            self.added.push(format!("`{path}` takes more values"));
        }
        for how in narrowed {
            self.breaking.push(format!("`{path}` {how}"));
        }
    }

    /// Records the members that came or went, and queues those that both versions have.
    fn compare_members(
        &mut self,
        prefix: &str,
        old: &Inputs<'a>,
        new: &Inputs<'a>,
        queue: &mut VecDeque<InputPair<'a>>,
    ) {
        for name in old.keys() {
            if !new.contains_key(name) {
                self.breaking.push(format!("`{prefix}{name}` was removed"));
            }
        }
        for (name, &new) in new {
            let path = format!("{prefix}{name}");
            let Some(&old) = old.get(name) else {
                if new.is_required {
                    self.breaking.push(format!("`{path}` is new, and required"));
                } else {
                    self.added.push(format!("`{path}`"));
                }
                continue;
            };
            if new.is_required && !old.is_required {
                self.breaking.push(format!("`{path}` is now required"));
            }
            let old_description = old.description();
            let new_description = new.description();
            if old_description != new_description {
                self.reworded.push(RewordedArgument { path: path.clone(), old: old_description, new: new_description });
            }
            queue.push_back(InputPair { path, old, new });
        }
    }
}

/// Describes the ways in which `new` refuses a value that `old` took.
fn narrowings(old: Input<'_>, new: Input<'_>) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(how) = narrowed_types(old.types(), new.types()) {
        found.push(how);
    }
    if let Some(how) = narrowed_choices(old, new) {
        found.push(how);
    }
    let old_limits: Vec<_> = old.bounds().collect();
    for (kind, limit) in new.bounds() {
        let refuses_nothing =
            limit == 0.0 && matches!(kind, LimitKind::MinLength | LimitKind::MinItems | LimitKind::MinProperties);
        let was_as_strict =
            old_limits.iter().any(|&(old_kind, old_limit)| old_kind == kind && is_as_strict(kind, old_limit, limit));
        if !refuses_nothing && !was_as_strict {
            found.push(format!("now has {} {limit}", kind.keyword()));
        }
    }
    let old_patterns: HashSet<_> = old.patterns().collect();
    for pattern in new.patterns() {
        if !old_patterns.contains(&pattern) {
            found.push(format!("must now match {pattern}"));
        }
    }
    found
}

fn narrowed_types(old: Types, new: Types) -> Option<String> {
    if new.contains(old) {
        return None;
    }
    let old_names = if old.is_all() { "anything".into() } else { type_names(old) };
    Some(format!("was {old_names}, and is now {}", type_names(new)))
}

fn type_names(types: Types) -> String {
    let names: Vec<_> = types.each().map(|(name, _)| name).collect();
    names.join(" or ")
}

/// Describes the choices that were lost. An input with no choices takes any value.
fn narrowed_choices(old: Input<'_>, new: Input<'_>) -> Option<String> {
    let old = old.choices();
    let new = new.choices();
    if new.is_empty() {
        return None;
    }
    if old.is_empty() {
        return Some(format!("now takes only {}", Vec::from_iter(new).join(", ")));
    }
    let lost: Vec<_> = old.difference(&new).map(String::as_str).collect();
    if lost.is_empty() {
        return None;
    }
    Some(format!("no longer takes {}", lost.join(", ")))
}

/// Returns whether the `old` limit already refused every value that the `new` one does.
fn is_as_strict(kind: LimitKind, old: f64, new: f64) -> bool {
    match kind {
        LimitKind::MultipleOf => old % new == 0.0,
        LimitKind::Minimum
        | LimitKind::ExclusiveMinimum
        | LimitKind::MinLength
        | LimitKind::MinItems
        | LimitKind::MinProperties => old >= new,
        LimitKind::Maximum
        | LimitKind::ExclusiveMaximum
        | LimitKind::MaxLength
        | LimitKind::MaxItems
        | LimitKind::MaxProperties => old <= new,
    }
}
