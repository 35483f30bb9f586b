//! A call becomes the right request, and the reply the right result.
//!
//! Each YAML file here is a table of [`Case`]s. One gateway serves a table, with an API for each case.

mod guard;
mod styles;

use std::collections::BTreeMap;

use base64::Engine;
use serde::Deserialize;

use crate::rig::*;

/// The value of the variable `API_KEY`, which no result or log may show.
const KEY: &str = "sk-7d41c09be2";

/// One operation, and calls to it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    /// A method and a path template.
    route: String,
    operation: serde_json::Map<String, Value>,
    /// Members of the document's top level, and of the operation's path item.
    document: serde_json::Map<String, Value>,
    item: serde_json::Map<String, Value>,
    /// What follows the origin in `base_url`.
    base: String,
    /// Lines for the top of the config, and for the tool's own table.
    config: String,
    rule: String,
    calls: Vec<Call>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Call {
    with: Value,
    /// The request as it was sent. A null header must be absent, and a multipart boundary reads `B`.
    target: Option<String>,
    headers: BTreeMap<String, Option<String>>,
    body: Option<String>,
    /// Or the paths of the issues for which nothing was sent.
    refused: Option<Vec<String>>,
    reply: Option<Answer>,
    /// Text that the result has, and text that it must not have.
    shows: Vec<String>,
    hides: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Answer {
    status: Option<u16>,
    media_type: String,
    headers: BTreeMap<String, String>,
    text: String,
    base64: Option<String>,
}

impl Case {
    fn write(&self, site: &Site, api: &str, upstream: &Upstream) {
        let (method, path) = self.route.split_once(' ').unwrap();
        let mut spec = Value::from(self.document.clone());
        if spec.get("swagger").is_none() && spec.get("openapi").is_none() {
            spec["openapi"] = "3.0.4".into();
        }
        spec["paths"][path] = self.item.clone().into();
        let item = &mut spec["paths"][path];
        let operation =
            if method == "COPY" { &mut item["additionalOperations"][method] } else { &mut item[method.to_lowercase()] };
        *operation = self.operation.clone().into();
        operation["operationId"] = "act".into();
        let (url, Self { base, config, rule, .. }) = (upstream.url(), self);
        let tool = format!("[tools.act]\nenabled = true\nrisk = 'write'\n{rule}");
        site.write(&format!("{api}.json"), spec.to_string());
        site.write(&format!("{api}.toml"), format!("spec = '{api}.json'\nbase_url = '{url}{base}'\n{config}\n{tool}"));
    }
}

impl Answer {
    fn reply(&self) -> Reply {
        let decode = |text| base64::prelude::BASE64_STANDARD.decode(text).unwrap();
        let body = self.base64.as_ref().map_or_else(|| self.text.clone().into(), decode);
        let reply = Reply::bytes(&self.media_type, body).with_status(self.status.unwrap_or(200));
        self.headers.iter().fold(reply, |reply, (name, value)| reply.header(name, value))
    }
}

impl Call {
    /// Makes the call, and returns how it differs from what was expected.
    fn faults(&self, route: &str, client: &Client, upstream: &Upstream) -> Vec<String> {
        upstream.reply(self.reply.as_ref().map_or_else(|| Reply::json("{}"), Answer::reply));
        let before = upstream.requests().len();
        let result = client.call("act", self.with.clone());
        let blocks = result.0["content"].as_array().unwrap().iter();
        let shown: String =
            blocks.map(|block| block["text"].as_str().map_or(block.to_string(), String::from)).collect();
        let mut faults = Vec::new();
        let mut compare = |what: &str, got: Value, wanted: Value| {
            faults.extend((got != wanted).then(|| format!("{what} is {got}, not {wanted}; the result is {shown}")));
        };
        let status = self.reply.as_ref().and_then(|reply| reply.status);
        compare("isError", json!(result.is_error()), json!(self.refused.is_some() || status >= Some(400)));
        let requests = upstream.requests().split_off(before);
        compare("the number of requests", json!(requests.len()), json!(usize::from(self.refused.is_none())));
        if let (Some(paths), true) = (&self.refused, result.is_error()) {
            let failure = result.failure("INVALID_ARGUMENTS");
            let issues = failure["issues"].as_array().unwrap().iter();
            compare("the list of issues", issues.map(|issue| issue["path"].clone()).collect(), json!(paths));
        }
        if let Some(request) = requests.first() {
            let (method, path) = route.split_once(' ').unwrap();
            compare("the method", json!(request.method.as_str()), json!(method));
            compare("the target", json!(request.target), json!(self.target.as_deref().unwrap_or(path)));
            let boundary = request.header("content-type").and_then(|value| value.split_once("boundary="));
            let plain =
                |text: &str| boundary.map_or(text.into(), |(_, mark)| text.replace(mark, "B").replace("\r\n", "\n"));
            for (name, value) in &self.headers {
                compare(name, json!(request.header(name).map(plain)), json!(value));
            }
            let body = plain(&String::from_utf8_lossy(&request.body));
            compare("the body", json!(body), json!(self.body.as_deref().unwrap_or_default()));
        }
        for (texts, is_wanted) in [(&self.shows, true), (&self.hides, false)] {
            texts
                .iter()
                .for_each(|text| compare(&format!("showing `{text}`"), json!(shown.contains(text)), json!(is_wanted)));
        }
        faults
    }
}

#[track_caller]
fn check(cases: &BTreeMap<String, Case>) {
    let (site, upstream) = (Site::new(), Upstream::start());
    site.secret_env("API_KEY", KEY).env("REGION", "north/2");
    cases.values().enumerate().for_each(|(n, case)| case.write(&site, &format!("api{n}"), &upstream));
    let gateway = site.serve();
    let mut client = gateway.client("").bearer("the-callers-own").header("cookie", "visitor=1").header("x-hop", "1");
    let mut faults = Vec::new();
    for (n, (name, case)) in cases.iter().enumerate() {
        assert!(!case.calls.is_empty(), "{name} has no calls");
        client.url = format!("{}/mcp/api{n}", gateway.address);
        for call in &case.calls {
            let found = call.faults(&case.route, &client, &upstream);
            faults.extend(found.iter().map(|fault| format!("{name}, with {}: {fault}", call.with)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[track_caller]
fn check_table(yaml: &str) {
    check(&serde_saphyr::from_str(yaml).unwrap());
}

#[test]
fn parameters_reach_their_places() {
    check_table(include_str!("parameters.yaml"));
}

#[test]
fn bodies_are_sent_in_their_media_types() {
    check_table(include_str!("bodies.yaml"));
}

#[test]
fn arguments_are_repaired_and_then_checked() {
    check_table(include_str!("arguments.yaml"));
}

#[test]
fn what_the_operator_sets_is_beyond_the_agents_reach() {
    check_table(include_str!("operator.yaml"));
}

#[test]
fn a_path_value_reaches_no_other_route() {
    check_table(include_str!("routes.yaml"));
}

#[test]
fn path_templates_are_read_as_their_frameworks_mean_them() {
    check_table(include_str!("templates.yaml"));
}

#[test]
fn bodies_and_queries_are_sent_as_their_frameworks_take_them() {
    check_table(include_str!("frameworks.yaml"));
}

#[test]
fn a_bound_name_is_found_however_it_is_spelled() {
    check_table(include_str!("names.yaml"));
}

#[test]
fn replies_become_results() {
    check_table(include_str!("replies.yaml"));
}
