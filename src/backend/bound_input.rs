//! Inputs that the operator sets, to a fixed value or to a claim of the caller.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde_json::Value;

use crate::config::secret_literals::Suspicion;
use crate::config::{BoundValue, BoundValues, SettingValue, secret_literals};
use crate::json::{self, Tree};
use crate::spec::schema::{SchemaId, Schemas, Types};
use crate::text;
use crate::tool::{Claims, Failure, FailureCode, names_in};

/// This takes the place of each masked value in a message that is encoded to be shown. No encoding changes it, and no
/// caller can know it.
pub static STAND_IN: LazyLock<String> = LazyLock::new(|| {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    text::hex(&bytes)
});

/// Whom a message is shown to.
#[derive(Clone, Copy)]
pub enum Viewer {
    /// The caller sees no value that the operator has fixed.
    Caller,
    /// An approver sees all but secrets.
    Approver,
}

/// A parameter or a field that `bind` names. Its value is looked up at each call.
pub struct BoundInput {
    /// This is its key in `bind`.
    pub name: String,
    /// This is empty if its schema names no type.
    types: Types,
}

/// Where the values of bound inputs come from in one call.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    pub values: &'a BoundValues,
    pub caller: &'a dyn Claims,
    /// This is set if the message is encoded to be shown, and not to be sent.
    viewer: Option<Viewer>,
}

impl<'a> Bindings<'a> {
    pub fn new(values: &'a BoundValues, caller: &'a dyn Claims) -> Self {
        Self { values, caller, viewer: None }
    }

    /// Makes each input whose value the viewer must not see give [`STAND_IN`].
    pub fn masked_for(self, viewer: Option<Viewer>) -> Self {
        Self { viewer, ..self }
    }

    pub fn is_masked(self, name: &str) -> bool {
        let Some(viewer) = self.viewer else { return false };
        let Some(BoundValue::Fixed(value)) = self.values.get(name) else { return false };
        match (viewer, value) {
            (Viewer::Approver, SettingValue::Plain(text)) => secret_literals::judge(name, text) != Suspicion::None,
            (Viewer::Approver, SettingValue::Secret(_)) | (Viewer::Caller, _) => true,
        }
    }

    /// Returns the value that is bound to `name`, unless it is a claim that the caller lacks.
    pub fn text(self, name: &str) -> Option<Cow<'a, str>> {
        match self.values.get(name)? {
            BoundValue::Fixed(value) => Some(value.expose().into()),
            BoundValue::Claim(claim) => self.caller.claim(claim).filter(|text| !text.is_empty()),
        }
    }

    /// Returns the claim that `name` is bound to, whatever its shape.
    pub fn claim(self, name: &str) -> Option<Cow<'a, Value>> {
        match self.values.get(name)? {
            BoundValue::Fixed(_) => None,
            BoundValue::Claim(claim) => self.caller.claim_value(claim),
        }
    }

    /// Returns whether `name` is bound to a value of the operator's, and not to a claim.
    pub fn is_fixed(self, name: &str) -> bool {
        matches!(self.values.get(name), Some(BoundValue::Fixed(_)))
    }
}

impl BoundInput {
    pub fn new(name: &str, schema: SchemaId, schemas: &Schemas) -> Self {
        Self { name: name.into(), types: schemas.named_types(schema) }
    }

    /// Returns the value as JSON: a string, unless the input takes none and the text is a number or a boolean.
    pub fn value(&self, bindings: Bindings<'_>) -> Result<Tree<'static>, Failure> {
        if bindings.is_masked(&self.name) {
            return Tree::parse(json::quote(&STAND_IN), 1).map_err(|_| self.cannot_be_sent(bindings));
        }
        if let Some(collection) = self.collection(bindings) {
            return Tree::parse(collection, json::MAX_DEPTH).map_err(|_| self.cannot_be_sent(bindings));
        }
        let takes_string = self.types.is_empty() || self.types.contains(Types::STRING);
        let Some(text) = bindings.text(&self.name) else { return Err(self.failure("is missing", bindings)) };
        let is_scalar = !takes_string && (json::is_number(&text) || text == "true" || text == "false");
        let json = if is_scalar { text.into_owned() } else { json::quote(&text) };
        Tree::parse(json, 1).map_err(|_| self.cannot_be_sent(bindings))
    }

    /// Returns the JSON of a claim, if the input takes a list or an object and the claim can be one.
    fn collection(&self, bindings: Bindings<'_>) -> Option<String> {
        if !self.takes_collection() {
            return None;
        }
        let claim = bindings.claim(&self.name)?;
        if self.types.contains(Types::OBJECT) && claim.as_object().is_some_and(|members| !members.is_empty()) {
            return Some(claim.to_string());
        }
        let names = names_in(&claim);
        let takes_one_value = names.len() == 1 && self.types.intersects(Types::STRING | Types::NUMBER);
        // To many APIs an empty list means no filter at all.
        if !self.types.contains(Types::ARRAY) || names.is_empty() || takes_one_value {
            return None;
        }
        Some(match &*claim {
            Value::Array(items) if items.iter().all(Value::is_number) => claim.to_string(),
            Value::Number(number) => format!("[{number}]"),
            _ => json::to_string(&names),
        })
    }

    fn takes_collection(&self) -> bool {
        self.types.intersects(Types::ARRAY | Types::OBJECT)
    }

    /// Returns the failure for a value that does not fit its place in the request. It does not quote the value.
    pub fn cannot_be_sent(&self, bindings: Bindings<'_>) -> Failure {
        self.failure("cannot be sent", bindings)
    }

    fn failure(&self, why: &str, bindings: Bindings<'_>) -> Failure {
        let message = match bindings.values.get(&self.name) {
            Some(BoundValue::Claim(claim)) => {
                format!("This tool needs the `{claim}` claim of your credential, which {why}. Nothing was sent.")
            }
            _ => format!("A value that the operator set for this tool {why}. Nothing was sent."),
        };
        Failure::new(FailureCode::ClaimMissing, message, "Tell the user; no change of arguments will help.")
    }
}

/// Returns the names of those inputs that take a list or an object.
pub fn collections_among<'a>(inputs: impl IntoIterator<Item = &'a BoundInput>) -> Vec<String> {
    inputs.into_iter().filter(|input| input.takes_collection()).map(|input| input.name.clone()).collect()
}
