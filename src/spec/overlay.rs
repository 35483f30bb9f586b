//! Applies OpenAPI Overlays 1.0 and 1.1, which are an operator's changes to a spec that someone else maintains.

use std::cmp::Reverse;

use serde_json::Value;
use serde_json_path::{JsonPath, NormalizedPath, PathElement};

use super::document::Document;
use super::file::too_large;
use crate::diagnostic::{Code, Diagnostic};
use crate::json::{self, Kind, Node, Step, Tree};

/// The steps from the root of the spec to one of its nodes.
type NodePath = Vec<Step<'static>>;

/// Applies the overlays to `spec` in their order. An action that matches nothing is added to `findings`.
pub fn apply(
    spec: Document,
    overlays: &[Document],
    max_bytes: usize,
    findings: &mut Vec<Diagnostic>,
) -> Result<Document, Diagnostic> {
    if overlays.is_empty() {
        return Ok(spec);
    }
    let mut patcher = Patcher {
        spec: spec.tree.root().to_value(),
        bytes_left: max_bytes.saturating_sub(spec.tree.text().len()),
        max_bytes,
    };
    for overlay in overlays {
        for action in actions_of(overlay)?.items() {
            let place = overlay.place(action.get("target").unwrap_or(action));
            let matched = patcher.run(action).map_err(|finding| finding.at(place.clone()))?;
            if matched == 0 {
                let target = action.get_str("target").unwrap_or_default();
                let message = format!("the overlay action's target matches nothing: {target}");
                findings.push(Code::OverlayUnmatched.says(message).at(place));
            }
        }
    }
    let patched = Tree::parse(patcher.spec.to_string(), json::MAX_DEPTH)
        .map_err(|error| Code::BadOverlay.says(format!("after the overlays, {error}")))?;
    Ok(spec.patched(patched))
}

/// Checks the version of an overlay, and returns its list of actions.
fn actions_of(overlay: &Document) -> Result<Node<'_>, Diagnostic> {
    let root = overlay.tree.root();
    let invalid = |message: &str| Code::BadOverlay.says(message).at(overlay.place(root));
    let is_version_1 = root.get("overlay").is_some_and(|version| version.text().split('.').next() == Some("1"));
    if !is_version_1 {
        return Err(invalid("an overlay starts with `overlay: 1.0.0` or `overlay: 1.1.0`"));
    }
    match root.get("actions") {
        Some(actions) if actions.kind() == Kind::Array => Ok(actions),
        _ => Err(invalid("the overlay has no list of `actions`")),
    }
}

/// A spec that actions are changing.
struct Patcher {
    spec: Value,
    /// The bytes that updates may still add.
    bytes_left: usize,
    max_bytes: usize,
}

impl Patcher {
    /// Runs one action, and returns how many nodes its target matched.
    fn run(&mut self, action: Node<'_>) -> Result<usize, Diagnostic> {
        let targets = self.select(action, "target")?;
        let matched = targets.len();
        let remove = action.get("remove");
        if remove.is_some_and(|remove| remove.text() == "true") {
            self.remove(targets);
        } else if let Some(update) = action.get("update") {
            self.update(&targets, &update.to_value())?;
        } else if action.get("copy").is_some() {
            let copy = self.value_to_copy(action)?;
            self.update(&targets, &copy)?;
        } else if remove.is_none() {
            return Err(Code::BadOverlay.says("the action has none of `update`, `copy` and `remove`"));
        }
        Ok(matched)
    }

    fn remove(&mut self, mut targets: Vec<NodePath>) {
        // Deeper nodes and later items go first, so that the indexes of the others still hold.
        targets.sort_by_key(|path| Reverse((path.len(), last_index(path))));
        for path in &targets {
            let Some((last, parent)) = path.split_last() else { continue };
            match (self.value_at(parent), last) {
                (Some(Value::Object(members)), Step::Key(key)) => drop(members.shift_remove(&**key)),
                (Some(Value::Array(items)), Step::Index(index)) => drop(items.remove(*index)),
                _ => {}
            }
        }
    }

    fn value_to_copy(&mut self, action: Node<'_>) -> Result<Value, Diagnostic> {
        let sources = self.select(action, "copy")?;
        let [source] = sources.as_slice() else {
            return Err(Code::BadOverlay.says(format!("`copy` must match one node, and matches {}", sources.len())));
        };
        Ok(self.value_at(source).cloned().unwrap_or_default())
    }

    fn update(&mut self, targets: &[NodePath], update: &Value) -> Result<(), Diagnostic> {
        self.charge_update(targets, update)?;
        for path in targets {
            match self.value_at(path) {
                Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
                Some(Value::Object(_)) if !update.is_object() => {
                    return Err(Code::BadOverlay.says("only an object can update an object"));
                }
                Some(value) => merge(value, update),
                None => {}
            }
        }
        Ok(())
    }

    /// Takes the size of an update from the bytes that are left, and refuses one that would make the spec too
    /// large or too deep.
    fn charge_update(&mut self, targets: &[NodePath], update: &Value) -> Result<(), Diagnostic> {
        let text = update.to_string();
        let deepest = targets.iter().map(Vec::len).max().unwrap_or_default();
        Tree::parse(&*text, json::MAX_DEPTH.saturating_sub(deepest))
            .map_err(|error| Code::BadOverlay.says(error.to_string()))?;
        let added_bytes = text.len().saturating_mul(targets.len());
        if added_bytes > self.bytes_left {
            return Err(too_large(self.max_bytes));
        }
        self.bytes_left -= added_bytes;
        Ok(())
    }

    /// Returns the path of each node that the JSONPath under `key` selects.
    fn select(&self, action: Node<'_>, key: &str) -> Result<Vec<NodePath>, Diagnostic> {
        let text = action.get_str(key).ok_or_else(|| Code::BadOverlay.says(format!("the action has no `{key}`")))?;
        let query = JsonPath::parse(text.trim()).map_err(|error| {
            let finding = Code::BadOverlay.says(format!("`{key}` is not an RFC 9535 JSONPath: {error}"));
            finding.remedy("put names that have signs in brackets, as in $.paths['/users'].get['x-internal']")
        })?;
        Ok(query.query_located(&self.spec).dedup().locations().map(node_path).collect())
    }

    fn value_at(&mut self, path: &[Step<'_>]) -> Option<&mut Value> {
        let mut value = &mut self.spec;
        for step in path {
            value = match step {
                Step::Key(key) => value.get_mut(&**key)?,
                Step::Index(index) => value.get_mut(index)?,
            };
        }
        Some(value)
    }
}

fn node_path(location: &NormalizedPath<'_>) -> NodePath {
    let steps = location.iter().map(|element| match element {
        PathElement::Name(name) => Step::Key((*name).to_owned().into()),
        PathElement::Index(index) => Step::Index(*index),
    });
    steps.collect()
}

/// Returns the index of the item that a path ends at, or zero if it ends at a member.
fn last_index(path: &[Step<'_>]) -> usize {
    match path.last() {
        Some(Step::Index(index)) => *index,
        _ => 0,
    }
}

/// Merges objects member by member and joins arrays. Any other value is replaced.
fn merge(target: &mut Value, update: &Value) {
    match (target, update) {
        (Value::Object(members), Value::Object(changes)) => {
            for (key, change) in changes {
                merge(members.entry(key).or_insert(Value::Null), change);
            }
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more.iter().cloned()),
        (target, update) => *target = update.clone(),
    }
}
