//! How the arguments of a tool changed, at any depth, and which changes break calls that worked.

use std::collections::{HashSet, VecDeque};

use crate::spec::schema::{Bound, SchemaId, Types};
use crate::tool::Tool;
use crate::tool::inspect::{Input, Inputs};

/// Pairs of schemas that are compared for one tool. The outermost come first.
const MAX_COMPARED: usize = 5000;

#[derive(Default)]
pub struct Changes<'a> {
    pub breaking: Vec<String>,
    /// What an agent may now give, and need not.
    pub added: Vec<String>,
    /// A path, with its old and its new description.
    pub reworded: Vec<(String, [&'a str; 2])>,
}

/// For the tools of two tables, which share their schemas.
#[derive(Default)]
pub struct Comparer {
    alike: HashSet<(SchemaId, SchemaId)>,
}

type Waiting<'a> = VecDeque<(String, Input<'a>, Input<'a>)>;

impl Comparer {
    pub fn compare<'a>(&mut self, old: &'a Tool, new: &'a Tool) -> Changes<'a> {
        let (mut changes, mut waiting, mut seen) = (Changes::default(), Waiting::new(), HashSet::new());
        changes.of_members("", &old.inputs(), &new.inputs(), &mut waiting);
        while seen.len() < MAX_COMPARED
            && let Some((path, old, new)) = waiting.pop_front()
        {
            let pair = (old.schema, new.schema);
            // A body's fields depend on what its tool binds, and so not on its schema alone.
            if !old.is_body() && (self.alike.contains(&pair) || !seen.insert(pair)) {
                continue;
            }
            let narrowed = narrowings(old, new);
            let is_wider = narrowed.is_empty() && !narrowings(new, old).is_empty();
            changes.added.extend(is_wider.then(|| format!("`{path}` takes more values")));
            changes.breaking.extend(narrowed.iter().map(|how| format!("`{path}` {how}")));
            changes.of_members(&format!("{path}."), &old.fields(), &new.fields(), &mut waiting);
            waiting.extend(old.items().zip(new.items()).map(|(old, new)| (format!("{path}[]"), old, new)));
        }
        if changes.breaking.is_empty() && changes.added.is_empty() && changes.reworded.is_empty() && waiting.is_empty()
        {
            self.alike.extend(seen);
        }
        changes
    }
}

impl<'a> Changes<'a> {
    fn of_members(&mut self, prefix: &str, old: &Inputs<'a>, new: &Inputs<'a>, waiting: &mut Waiting<'a>) {
        let gone = old.keys().filter(|name| !new.contains_key(*name));
        self.breaking.extend(gone.map(|name| format!("`{prefix}{name}` was removed")));
        for (name, now) in new {
            let (path, before) = (format!("{prefix}{name}"), old.get(name));
            match before {
                None if now.is_required => self.breaking.push(format!("`{path}` is new, and required")),
                None => self.added.push(format!("`{path}`")),
                Some(before) => {
                    self.breaking
                        .extend((now.is_required && !before.is_required).then(|| format!("`{path}` is now required")));
                    let texts = [before.description(), now.description()];
                    self.reworded.extend((texts[0] != texts[1]).then(|| (path.clone(), texts)));
                    waiting.push_back((path, *before, *now));
                }
            }
        }
    }
}

/// The ways in which `new` refuses a value that `old` took.
fn narrowings(old: Input<'_>, new: Input<'_>) -> Vec<String> {
    let mut found = Vec::new();
    let named = |types: Types| types.each().map(|(name, _)| name).collect::<Vec<_>>().join(" or ");
    let (before, now) = (old.types(), new.types());
    if !now.contains(before) {
        found.push(format!(
            "was {}, and is now {}",
            if before.is_all() { "anything".into() } else { named(before) },
            named(now)
        ));
    }
    let (before, now) = (old.choices(), new.choices());
    let lost: Vec<_> = before.difference(&now).map(String::as_str).collect();
    if before.is_empty() && !now.is_empty() {
        found.push(format!("now takes only {}", Vec::from_iter(now).join(", ")));
    } else if !now.is_empty() && !lost.is_empty() {
        found.push(format!("no longer takes {}", lost.join(", ")));
    }
    let before: Vec<_> = old.bounds().collect();
    for (bound, limit) in new.bounds() {
        let was_as_strict = |&(other, earlier): &(Bound, f64)| other == bound && is_as_strict(bound, earlier, limit);
        let is_idle = limit == 0.0 && matches!(bound, Bound::MinLength | Bound::MinItems | Bound::MinProperties);
        if !is_idle && !before.iter().any(was_as_strict) {
            found.push(format!("now has {} {limit}", bound.keyword()));
        }
    }
    let before: HashSet<_> = old.patterns().collect();
    found.extend(
        new.patterns().filter(|pattern| !before.contains(pattern)).map(|pattern| format!("must now match {pattern}")),
    );
    found
}

fn is_as_strict(bound: Bound, earlier: f64, limit: f64) -> bool {
    match bound {
        Bound::MultipleOf => earlier % limit == 0.0,
        Bound::Minimum | Bound::ExclusiveMinimum | Bound::MinLength | Bound::MinItems | Bound::MinProperties => {
            earlier >= limit
        }
        _ => earlier <= limit,
    }
}
