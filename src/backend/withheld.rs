//! The inputs that are never arguments: those that hold a credential, and those that could impersonate or reroute.

use crate::config::{ApiConfig, Auth, Binding, KeyLocation};
use crate::field_path::reads_as;
use crate::spec::Location;
use crate::text;

/// These headers say who is asking or where the request goes, or they frame it. `*` ends a prefix.
const GUARDED_HEADERS: [&str; 41] = [
    "accept",
    "accept-encoding",
    "as-user",
    "authorization",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "impersonate-*",
    "keep-alive",
    "on-behalf-of",
    "proxy-*",
    "remote-user",
    "sudo",
    "te",
    "trailer",
    "transfer-encoding",
    "true-client-ip",
    "upgrade",
    "x-act-as*",
    "x-auth-request-*",
    "x-client-ip",
    "x-envoy-*",
    "x-forwarded-*",
    "x-host",
    "x-http-method*",
    "x-impersonate-*",
    "x-method-override",
    "x-method",
    "x-on-behalf-of",
    "x-original-*",
    "x-real-ip",
    "x-remote-*",
    "x-rewrite-url",
    "x-run-as*",
    "x-sudo",
    "x-webauth-*",
];

/// Frameworks take these from a query or a form in place of the request's method.
pub const METHOD_FIELDS: [&str; 4] = ["_method", "_httpmethod", "x-http-method", "x-http-method-override"];
/// Servers take these from a query or a form in place of the headers that say who is asking.
pub const IDENTITY_FIELDS: [&str; 1] = ["sudo"];

/// The places of one API's requests that no agent may fill.
pub struct WithheldInputs {
    /// Each of these holds a credential or a configured header.
    places: Vec<(Location, String)>,
    /// The spec's security schemes have keys in these places, and config has no credential or header for them.
    unfilled: Vec<(Location, String)>,
}

impl WithheldInputs {
    /// `spec_credentials` are the places where the spec's security schemes put their keys.
    pub fn new(spec_credentials: Vec<(Location, String)>, config: &ApiConfig) -> Self {
        let mut places = Vec::new();
        for name in config.headers.keys() {
            places.push((Location::Header, name.clone()));
        }
        if let Some((location, name)) = config.auth.as_ref().and_then(Auth::key_place) {
            places.push((location_of(location), name.to_owned()));
        }
        for (name, extra) in &config.extra_credentials {
            places.push((location_of(extra.location), name.clone()));
        }
        let mut unfilled = spec_credentials.clone();
        unfilled.retain(|(_, name)| !places.iter().any(|(_, filled)| filled.eq_ignore_ascii_case(name)));
        places.extend(spec_credentials);
        Self { places, unfilled }
    }

    /// Returns where one of the spec's security schemes wants the value of a binding, if that is a secret which has
    /// the name of its key.
    pub fn place_of_bound_key(&self, name: &str, binding: &Binding) -> Option<Location> {
        if !binding.is_secret(name) {
            return None;
        }
        let is_named = |(location, key): &&(Location, String)| {
            key == name || (*location == Location::Header && key.eq_ignore_ascii_case(name))
        };
        // Of several places, a header is the one that stays out of logs.
        let locations = self.unfilled.iter().filter(is_named).map(|(location, _)| *location);
        locations.filter(|location| *location != Location::Path).min_by_key(|location| *location != Location::Header)
    }

    pub fn contains(&self, location: Location, name: &str) -> bool {
        if is_guarded(location, name) {
            return true;
        }
        self.places.iter().any(|(place, withheld)| *place == location && withheld.eq_ignore_ascii_case(name))
    }

    /// Returns the names of the credentials and configured headers, which no key of an object may bring into a request.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.places.iter().map(|(_, name)| name.as_str())
    }
}

fn location_of(location: KeyLocation) -> Location {
    match location {
        KeyLocation::Header => Location::Header,
        KeyLocation::Query => Location::Query,
        KeyLocation::Cookie => Location::Cookie,
    }
}

fn is_guarded(location: Location, name: &str) -> bool {
    match location {
        Location::Header => {
            // Servers that speak CGI read `_` in a header's name as `-`.
            let header = name.to_ascii_lowercase().replace('_', "-");
            GUARDED_HEADERS.iter().any(|pattern| text::matches_glob(pattern, &header))
        }
        Location::Query => METHOD_FIELDS.iter().chain(&IDENTITY_FIELDS).any(|field| reads_as(name, field)),
        Location::Path | Location::Cookie => false,
    }
}
