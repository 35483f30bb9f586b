//! How a spec says that its API is secured. It informs a draft config, and never a request.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::{Reader, parameters, texts};
use crate::json::Node;
use crate::spec::Location;

#[derive(Clone, Debug, Default)]
pub struct Security {
    /// The most often required first.
    pub schemes: Vec<Scheme>,
}

#[derive(Clone, Debug)]
pub struct Scheme {
    pub name: String,
    pub kind: SchemeKind,
    /// Other schemes that the spec requires along with this one.
    pub companions: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub enum SchemeKind {
    Bearer,
    Basic,
    ApiKey {
        location: Location,
        name: String,
    },
    /// With the scopes that operations require, or else all that it offers.
    ClientCredentials {
        token_url: String,
        scopes: Vec<String>,
    },
    /// An OAuth flow in which a person signs in, by its name.
    SignIn(String),
    Other(String),
}

/// What the security requirements say of one scheme.
#[derive(Default)]
struct Demand {
    count: usize,
    scopes: BTreeSet<String>,
    companions: BTreeSet<String>,
}

/// No real requirement has more schemes, and each is noted beside all the others.
const MAX_TOGETHER: usize = 8;

impl Reader<'_, '_> {
    pub(super) fn security(&mut self) -> Security {
        let components = self.documents.member(self.root, "components").ok().flatten();
        let declared = self.documents.member(components.unwrap_or(self.root), "securitySchemes").ok().flatten();
        let declared = declared.into_iter().chain(self.root.get("securityDefinitions")).flat_map(Node::members);
        let mut demands = demands(self.root);
        let mut schemes: Vec<_> = declared
            .filter_map(|(name, scheme)| {
                let Demand { count, scopes, companions } = demands.remove(&*name).unwrap_or_default();
                let kind = kind(self.documents.follow(scheme).ok()?, (count > 0).then_some(scopes))?;
                Some((Reverse(count), Scheme { name: name.into_owned(), kind, companions }))
            })
            .collect();
        schemes.sort_by_key(|(count, _)| *count);
        Security { schemes: schemes.into_iter().map(|(_, scheme)| scheme).collect() }
    }
}

fn demands(root: Node<'_>) -> HashMap<String, Demand> {
    let values = |node| Node::entries(node).map(|(_, value)| value);
    let operations = || root.get("paths").into_iter().flat_map(values).flat_map(values);
    let inheriting = operations().filter(|node| node.get("responses").is_some() && node.get("security").is_none());
    let of_root = root.get("security").map(|list| (list, inheriting.count().max(1)));
    let lists = of_root.into_iter().chain(operations().filter_map(|node| Some((node.get("security")?, 1))));

    let mut demands = HashMap::<_, Demand>::new();
    for (requirement, weight) in lists.flat_map(|(list, weight)| list.items().map(move |item| (item, weight))) {
        let together = || requirement.members().take(MAX_TOGETHER);
        for (name, scopes) in together() {
            let demand = demands.entry(name.to_string()).or_default();
            demand.count += weight;
            demand.scopes.extend(texts(Some(scopes)));
            demand.companions.extend(together().map(|(other, _)| other.into_owned()).filter(|other| *other != name));
        }
    }
    demands
}

fn kind(scheme: Node<'_>, required_scopes: Option<BTreeSet<String>>) -> Option<SchemeKind> {
    let lower_case = |key| scheme.get_str(key).map(|text| text.to_ascii_lowercase());
    let kind = lower_case("type").and_then(|kind| if kind == "http" { lower_case("scheme") } else { Some(kind) })?;
    Some(match &*kind {
        "bearer" => SchemeKind::Bearer,
        "basic" => SchemeKind::Basic,
        "apikey" => SchemeKind::ApiKey {
            location: parameters::location(&scheme.get_str("in")?)?,
            name: scheme.get_str("name")?.into_owned(),
        },
        "oauth2" => oauth(scheme, required_scopes),
        "openidconnect" => SchemeKind::SignIn("OpenID Connect".into()),
        _ => SchemeKind::Other(kind),
    })
}

fn oauth(scheme: Node<'_>, required_scopes: Option<BTreeSet<String>>) -> SchemeKind {
    // Swagger 2.0 has one flow, in the scheme itself, and names of its own for them.
    let of_swagger = scheme.get_str("flow").map(|name| (name, scheme));
    let flows: Vec<_> = scheme.get("flows").into_iter().flat_map(Node::members).chain(of_swagger).collect();
    let named = |names: [&str; 2]| flows.iter().find(|(name, _)| names.contains(&&**name)).map(|(_, flow)| *flow);
    match named(["clientCredentials", "application"]) {
        Some(flow) => {
            let offered = || flow.get("scopes").into_iter().flat_map(Node::members).map(|(name, _)| name.into());
            SchemeKind::ClientCredentials {
                token_url: flow.get_str("tokenUrl").unwrap_or_default().into_owned(),
                scopes: required_scopes.map_or_else(|| offered().collect(), Vec::from_iter),
            }
        }
        None if named(["authorizationCode", "accessCode"]).is_some() => {
            SchemeKind::SignIn("OAuth authorization code".into())
        }
        None => SchemeKind::SignIn(format!("OAuth {}", flows.first().map_or("2", |(name, _)| name))),
    }
}
