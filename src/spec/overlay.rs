//! OpenAPI Overlays 1.0 and 1.1: an operator's changes to a spec that someone else maintains.

use std::cmp::Reverse;

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::document::Document;
use crate::diagnostic::{Code, Diagnostic};
use crate::json::{self, Kind, Node, Step, Tree};

pub fn apply(
    spec: Document,
    overlays: &[Document],
    max_bytes: usize,
    findings: &mut Vec<Diagnostic>,
) -> Result<Document, Diagnostic> {
    let mut target = Target {
        value: spec.tree.root().to_value(),
        room: max_bytes.saturating_sub(spec.tree.text().len()),
        max_bytes,
    };
    for overlay in overlays {
        let root = overlay.tree.root();
        let invalid = |message: &str| Code::BadOverlay.says(message).at(overlay.place(root));
        if root.get("overlay").is_none_or(|version| version.text().split('.').next() != Some("1")) {
            return Err(invalid("an overlay starts with `overlay: 1.0.0` or `overlay: 1.1.0`"));
        }
        let actions = root.get("actions").filter(|actions| actions.kind() == Kind::Array);
        for action in actions.ok_or_else(|| invalid("the overlay has no list of `actions`"))?.items() {
            let place = overlay.place(action.get("target").unwrap_or(action));
            if target.act(action).map_err(|finding| finding.at(place.clone()))? == 0 {
                let path = action.get_str("target").unwrap_or_default();
                findings.push(
                    Code::OverlayUnmatched
                        .says(format!("the overlay action's target matches nothing: {path}"))
                        .at(place),
                );
            }
        }
    }
    let patched = Tree::parse(target.value.to_string(), json::MAX_DEPTH);
    Ok(spec.patched(patched.map_err(|error| Code::BadOverlay.says(format!("after the overlays, {error}")))?))
}

struct Target {
    value: Value,
    /// Bytes that updates may still add.
    room: usize,
    max_bytes: usize,
}

impl Target {
    /// Returns how many nodes the action changed.
    fn act(&mut self, action: Node<'_>) -> Result<usize, Diagnostic> {
        let mut ways = self.select(action, "target")?;
        if action.get("remove").is_some_and(|remove| remove.text() == "true") {
            // Later items go first, so that the indexes of the others still hold.
            ways.sort_by_key(|way| Reverse((way.len(), if let Some(Step::Index(n)) = way.last() { *n } else { 0 })));
            for (last, parent) in ways.iter().filter_map(|way| way.split_last()) {
                match (self.at(parent), last) {
                    (Some(Value::Object(members)), Step::Key(key)) => drop(members.shift_remove(&**key)),
                    (Some(Value::Array(items)), Step::Index(n)) => drop(items.remove(*n)),
                    _ => {}
                }
            }
            return Ok(ways.len());
        }
        let update = match (action.get("update"), action.get("copy")) {
            (Some(update), _) => update.to_value(),
            (None, Some(_)) => match &*self.select(action, "copy")? {
                [source] => self.at(source).cloned().unwrap_or_default(),
                sources => {
                    return Err(
                        Code::BadOverlay.says(format!("`copy` must match one node, and matches {}", sources.len()))
                    );
                }
            },
            (None, None) if action.get("remove").is_some() => return Ok(ways.len()),
            (None, None) => return Err(Code::BadOverlay.says("the action has none of `update`, `copy` and `remove`")),
        };
        let text = update.to_string();
        let deepest = ways.iter().map(Vec::len).max().unwrap_or_default();
        Tree::parse(&*text, json::MAX_DEPTH.saturating_sub(deepest))
            .map_err(|error| Code::BadOverlay.says(error.to_string()))?;
        self.room = self
            .room
            .checked_sub(text.len().saturating_mul(ways.len()))
            .ok_or_else(|| super::too_large(self.max_bytes))?;
        for way in &ways {
            match self.at(way) {
                Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
                Some(Value::Object(_)) if !update.is_object() => {
                    return Err(Code::BadOverlay.says("only an object can update an object"));
                }
                Some(node) => merge(node, &update),
                None => {}
            }
        }
        Ok(ways.len())
    }

    /// The way to each node that the JSONPath under `key` selects.
    fn select(&self, action: Node<'_>, key: &str) -> Result<Vec<Vec<Step<'static>>>, Diagnostic> {
        let text = action.get_str(key).ok_or_else(|| Code::BadOverlay.says(format!("the action has no `{key}`")))?;
        let path = JsonPath::parse(text.trim()).map_err(|error| {
            let finding = Code::BadOverlay.says(format!("`{key}` is not an RFC 9535 JSONPath: {error}"));
            finding.remedy("put names that have signs in brackets, as in $.paths['/users'].get['x-internal']")
        })?;
        let step = |element: &PathElement<'_>| match element {
            PathElement::Name(name) => Step::Key((*name).to_owned().into()),
            PathElement::Index(n) => Step::Index(*n),
        };
        Ok(path.query_located(&self.value).dedup().locations().map(|way| way.iter().map(step).collect()).collect())
    }

    fn at(&mut self, way: &[Step<'_>]) -> Option<&mut Value> {
        way.iter().try_fold(&mut self.value, |value, step| match step {
            Step::Key(key) => value.get_mut(&**key),
            Step::Index(n) => value.get_mut(n),
        })
    }
}

fn merge(target: &mut Value, update: &Value) {
    match (target, update) {
        (Value::Object(members), Value::Object(changes)) => {
            changes.iter().for_each(|(key, change)| merge(members.entry(key).or_insert(Value::Null), change));
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more.iter().cloned()),
        (target, update) => *target = update.clone(),
    }
}
