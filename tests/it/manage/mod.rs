//! The management API, and revisions.

pub mod description;
mod drafts;
mod edits;
mod kills;
mod listener;
mod reads;
mod revisions;
mod roles;
mod secrets;

use std::collections::HashMap;

use http::Method;

use crate::access::api_key;
use crate::rig::*;

const ADMIN_LISTEN: &str = "admin_listen = \"127.0.0.1:0\"\n";
/// These operations are never served as tools.
const NO_TOOLS: [&str; 3] = ["tools_try", "approvals_approve", "approvals_reject"];
const ALL_SCOPES: &str = r#"scopes = ["toolgate:read", "toolgate:write", "notes:read", "notes:write"]"#;

/// Every tool of the built-in spec, and on the public endpoint all that may be there.
fn management_pair() -> String {
    let rule = |operation: &toolgate::manage::ManagementOperation| {
        format!("[tools.{}]\nenabled = true\npublic = true\n", operation.id)
    };
    format!("spec = \"builtin:management\"\n{}", toolgate::manage::OPERATIONS.iter().map(rule).collect::<String>())
}

/// A secured gateway that serves `notes`, and its own API as `ops`, and lets admins edit.
struct Office {
    site: Site,
    upstream: Upstream,
    gateway: Gateway,
    keys: HashMap<&'static str, String>,
}

impl Office {
    fn open() -> Self {
        Self::with("", |_, _| ())
    }

    fn with(settings: &str, prepare: impl FnOnce(&Site, &Upstream)) -> Self {
        let (site, upstream) = (Site::new(), Upstream::start());
        let people = [
            ("admin", format!("org = 'acme'\nroles = ['admin']\n{ALL_SCOPES}")),
            ("auditor", "org = 'acme'\nroles = ['admin']\nscopes = ['toolgate:read']".into()),
            ("member", format!("org = 'acme'\nowner = 'mia'\n{ALL_SCOPES}")),
            ("reader", "org = 'acme'\nowner = 'ray'\nscopes = ['toolgate:read', 'notes:read']".into()),
            ("unscoped", "org = 'acme'\nroles = ['admin']\nscopes = ['notes:read', 'ops:read', 'ops:write']".into()),
            ("rival", format!("org = 'globex'\nowner = 'mia'\nroles = ['admin']\n{ALL_SCOPES}")),
            ("spare", "org = 'acme'\nowner = 'mia'\nscopes = ['notes:read']".into()),
        ];
        let mut config = format!(
            "{ADMIN_LISTEN}management = {{ edit_apis = true, api_origins = ['{}'] }}\n{settings}\n",
            upstream.url()
        );
        let mut keys = HashMap::new();
        for (id, settings) in people {
            let (key, block) = api_key(&site, id, &settings);
            config += &block;
            keys.insert(id, key);
        }
        site.write("gateway.toml", config).write("ops.toml", management_pair());
        site.api("notes", &upstream, "docs.feedback = true");
        prepare(&site, &upstream);
        Self { gateway: site.serve(), site, upstream, keys }
    }

    /// `route` is a method and a target.
    #[track_caller]
    fn ask(&self, who: &str, route: &str, body: &Value) -> Response {
        let (method, target) = route.split_once(' ').unwrap();
        let client = self.gateway.admin(target);
        let client = self.keys.get(who).map_or(client.clone(), |key| client.bearer(key));
        client.send(method.parse().unwrap(), if body.is_null() { String::new() } else { body.to_string() })
    }

    #[track_caller]
    fn get(&self, who: &str, target: &str) -> Value {
        ok(&self.ask(who, &format!("GET {target}"), &Value::Null))
    }

    fn client(&self, who: &str, path: &str) -> Client {
        self.gateway.client(path).bearer(&self.keys[who])
    }

    fn revision(&self, api: &str) -> String {
        self.get("admin", &format!("/api/apis/{api}"))["revision"].as_str().unwrap().into()
    }
}

#[track_caller]
fn ok(response: &Response) -> Value {
    assert_eq!(response.status, 200, "{}", response.body);
    response.json()
}

#[track_caller]
fn assert_refused(response: &Response, status: u16, why: &str) {
    assert_eq!(response.status, status, "expected `{why}`: {}", response.body);
    assert_contains(response.json()["message"].as_str().unwrap(), &[why]);
}

/// One member of each item.
fn column(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}
