//! What an API offers beside its tools. Only an MCP server has such things: prompts, resources and instructions.

use super::access_rule::AccessRule;
use crate::config::secret_literals;
use crate::json;
use crate::spec::mcp::{Entry, Features, Withheld};

pub struct Offerings {
    /// A caller needs this in order to see any of them.
    pub access_rule: AccessRule,
    pub instructions: String,
    /// Of the server's features, these are the ones that config serves.
    pub features: Features,
    pub prompts: Vec<Offer>,
    pub templates: Vec<Offer>,
    pub resources: Vec<Offer>,
    /// Each digest changes whenever its lists do.
    pub prompts_digest: u64,
    pub resources_digest: u64,
    /// These differ from the reviewed listing. Tools are among them.
    pub withheld: Vec<Withheld>,
}

/// A prompt, a template or a resource, ready to be listed under either of its names.
#[derive(PartialEq, Hash)]
pub struct Offer {
    /// This is its name, its template or its URI.
    pub key: String,
    /// These are its other members, each after a comma, and the closing brace.
    pub rest: String,
}

impl Offer {
    /// `key_name` is the member that holds the entry's key.
    pub fn new(entry: Entry, key_name: &str) -> Self {
        let Entry { key, mut members } = entry;
        members.shift_remove(key_name);
        let separator = if members.is_empty() { "" } else { "," };
        Self { key, rest: format!("{separator}{}", &json::to_string(&members)[1..]) }
    }
}

impl Offerings {
    pub fn has_prompt(&self, name: &str) -> bool {
        self.prompts.iter().any(|prompt| prompt.key == name)
    }

    /// Returns whether a URI may be asked for. Servers do not list all that they link to, so only the URIs of a
    /// template that is withheld are refused.
    pub fn allows_uri(&self, uri: &str) -> bool {
        if !self.withheld.iter().filter_map(Withheld::template).any(|template| fits_template(uri, template)) {
            return true;
        }
        self.resources.iter().any(|resource| resource.key == uri)
            || self.templates.iter().any(|template| fits_template(uri, &template.key))
    }

    /// Returns the template that a URI fits, if that has a secret in its path, as `vault://{token}/notes` does.
    pub fn template_with_secret(&self, uri: &str) -> Option<&str> {
        let mut templates = self.templates.iter().map(|template| template.key.as_str());
        templates.find(|template| has_secret_in_path(template) && fits_template(uri, template))
    }
}

fn has_secret_in_path(template: &str) -> bool {
    let path = template.split(['?', '#']).next().unwrap_or_default();
    let expressions = path.split(['{', '}']).skip(1).step_by(2);
    expressions.flat_map(|expression| expression.split([',', '*', ':'])).any(secret_literals::is_secret_in_path)
}

/// Each expression of the template is taken to match anything.
fn fits_template(uri: &str, template: &str) -> bool {
    let literals: Vec<_> = template.split(['{', '}']).step_by(2).collect();
    crate::text::matches_glob(&literals.join("*"), uri)
}
