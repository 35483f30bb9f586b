//! Reads the security schemes of a spec, and how often its operations require each.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::reader::Reader;
use crate::json::Node;
use crate::spec::lenient;
use crate::spec::model::Location;
use crate::spec::security::{Scheme, SchemeKind, Security};
use crate::text;

/// The most schemes that are read of one requirement. No real one has more, and each is noted beside all the others.
const MAX_SCHEMES_PER_REQUIREMENT: usize = 8;
/// After one of these words, "deprecated" is not said of the scheme itself, as in "replaces the deprecated key".
const WORDS_BEFORE_ANOTHER_SCHEME: [&str; 7] = ["the", "not", "non", "of", "over", "replaces", "unlike"];

/// What the security requirements say of one scheme.
#[derive(Default)]
struct SchemeUsage {
    /// The number of operations that require it.
    operations: usize,
    scopes: BTreeSet<String>,
    /// Each set of schemes that is required along with it, with the number of operations that accept that set.
    companions: BTreeMap<BTreeSet<String>, usize>,
}

impl SchemeUsage {
    /// Returns the companions that serve the most operations. Of sets that serve as many, it is the smallest.
    fn usual_companions(self) -> BTreeSet<String> {
        let best = self.companions.into_iter().min_by_key(|(names, operations)| (Reverse(*operations), names.len()));
        best.unwrap_or_default().0
    }
}

/// Reads the schemes that the spec declares.
pub fn read(reader: &mut Reader<'_>) -> Security {
    let mut usages = count_usages(reader.root);
    let mut schemes = Vec::new();
    for (name, written) in declared_schemes(reader) {
        let usage = usages.remove(&*name).unwrap_or_default();
        let Ok(scheme) = reader.documents.follow(written) else { continue };
        let Some(kind) = kind_of(scheme, &usage) else { continue };
        schemes.push(Scheme {
            name: name.into_owned(),
            kind,
            operations: usage.operations,
            is_deprecated: is_deprecated(scheme),
            companions: usage.usual_companions(),
        });
    }
    schemes.sort_by_key(|scheme| Reverse(scheme.operations));
    Security { schemes }
}

/// Returns whether a scheme is deprecated. Before OpenAPI 3.2, only an extension or its description could say so.
fn is_deprecated(scheme: Node<'_>) -> bool {
    if lenient::is_true(scheme, "deprecated") || lenient::is_true(scheme, "x-deprecated") {
        return true;
    }
    let words = text::words(&scheme.get_str("description").unwrap_or_default());
    let mut previous = "";
    for word in &words {
        if word == "deprecated" && !WORDS_BEFORE_ANOTHER_SCHEME.contains(&previous) {
            return true;
        }
        previous = word;
    }
    false
}

/// Returns the location and name of each parameter in which a scheme puts its key.
pub fn credential_parameters(reader: &mut Reader<'_>) -> Vec<(Location, String)> {
    let mut parameters = Vec::new();
    for (_, written) in declared_schemes(reader) {
        if let Ok(scheme) = reader.documents.follow(written)
            && let Some(parameter) = key_parameter(scheme)
        {
            parameters.push(parameter);
        }
    }
    parameters
}

/// Returns the schemes of OpenAPI 3 and those of Swagger, each with its name.
fn declared_schemes<'a>(reader: &mut Reader<'a>) -> impl Iterator<Item = (Cow<'a, str>, Node<'a>)> + use<'a> {
    let root = reader.root;
    let components = reader.documents.usable_member(root, "components").unwrap_or(root);
    let schemes = reader.documents.usable_member(components, "securitySchemes");
    lenient::members(schemes).chain(lenient::members(root.get("securityDefinitions")))
}

fn key_parameter(scheme: Node<'_>) -> Option<(Location, String)> {
    let location = Location::named(&scheme.get_str("in")?)?;
    Some((location, scheme.get_str("name")?.into_owned()))
}

/// Goes through the security requirements of the root and of every operation, and returns what they say of each
/// scheme, by its name.
fn count_usages(root: Node<'_>) -> HashMap<String, SchemeUsage> {
    let mut usages = HashMap::new();
    let mut inheriting_operations = 0;
    for (_, path_item) in lenient::members(root.get("paths")) {
        for (_, operation) in path_item.entries() {
            if let Some(requirements) = operation.get("security") {
                add_requirements(requirements, 1, &mut usages);
            } else if operation.get("responses").is_some() {
                inheriting_operations += 1;
            }
        }
    }
    if let Some(requirements) = root.get("security") {
        add_requirements(requirements, inheriting_operations.max(1), &mut usages);
    }
    usages
}

/// Adds to `usages` a list of requirements that this many `operations` have.
fn add_requirements(requirements: Node<'_>, operations: usize, usages: &mut HashMap<String, SchemeUsage>) {
    for requirement in requirements.items() {
        let schemes = requirement.members().take(MAX_SCHEMES_PER_REQUIREMENT);
        for (name, scopes) in schemes.clone() {
            let usage = usages.entry(name.to_string()).or_default();
            usage.operations += operations;
            usage.scopes.extend(lenient::strings(Some(scopes)));
            let others = schemes.clone().map(|(other, _)| other.into_owned()).filter(|other| *other != *name);
            *usage.companions.entry(others.collect()).or_default() += operations;
        }
    }
}

fn kind_of(scheme: Node<'_>, usage: &SchemeUsage) -> Option<SchemeKind> {
    let mut name = scheme.get_str("type")?.to_ascii_lowercase();
    if name == "http" {
        name = scheme.get_str("scheme")?.to_ascii_lowercase();
    }
    let kind = match &*name {
        "bearer" => SchemeKind::Bearer,
        "basic" => SchemeKind::Basic,
        "apikey" => {
            let (location, name) = key_parameter(scheme)?;
            SchemeKind::ApiKey { location, name }
        }
        "oauth2" => oauth_kind(scheme, usage),
        "openidconnect" => SchemeKind::SignIn("OpenID Connect".into()),
        _ => SchemeKind::Other(name),
    };
    Some(kind)
}

/// Picks among the flows of an OAuth scheme. It prefers client credentials, which need no person.
fn oauth_kind(scheme: Node<'_>, usage: &SchemeUsage) -> SchemeKind {
    let mut flows: Vec<_> = lenient::members(scheme.get("flows")).collect();
    // Swagger 2.0 has one flow, in the scheme itself, and names of its own for them.
    if let Some(name) = scheme.get_str("flow") {
        flows.push((name, scheme));
    }
    if let Some((_, flow)) = flows.iter().find(|(name, _)| matches!(&**name, "clientCredentials" | "application")) {
        let scopes = if usage.operations > 0 {
            usage.scopes.iter().cloned().collect()
        } else {
            lenient::members(flow.get("scopes")).map(|(name, _)| name.into_owned()).collect()
        };
        let token_url = flow.get_str("tokenUrl").unwrap_or_default().into_owned();
        return SchemeKind::ClientCredentials { token_url, scopes };
    }
    if flows.iter().any(|(name, _)| matches!(&**name, "authorizationCode" | "accessCode")) {
        return SchemeKind::SignIn("OAuth authorization code".into());
    }
    SchemeKind::SignIn(format!("OAuth {}", flows.first().map_or("2", |(name, _)| name)))
}
