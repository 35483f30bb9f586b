//! Codes, keys and TOML examples.

use std::collections::BTreeSet;
use std::fs;

use toolgate::config::{ApiConfig, GatewayConfig};
use toolgate::diagnostic::Code;

use super::page::Page;
use super::{assert_none, captures, entries, repository};
use crate::rig::*;

#[track_caller]
fn assert_lists(listed: &[&str], real: impl Iterator<Item = String>) {
    let (listed, real) = (BTreeSet::from_iter(listed.iter().map(ToString::to_string)), BTreeSet::from_iter(real));
    let missing = real.difference(&listed).map(|item| format!("the page lacks {item}"));
    let stale = listed.difference(&real).map(|item| format!("the code has no {item}"));
    assert_none(&Vec::from_iter(missing.chain(stale)));
}

#[test]
fn troubleshooting_has_a_line_for_each_diagnostic_code_with_its_severity() {
    let page = Page::read("docs/troubleshooting.md");
    let listed = captures(r"(?m)^\| (`[A-Z]+-\d+` \| \w+) \|", &page.prose);
    let line = |code: &Code| format!("`{}` | {}", code.id(), json!(code.says("").severity).as_str().unwrap());
    assert_lists(&listed, Code::ALL.iter().map(line));
}

#[test]
fn each_way_that_a_call_fails_has_a_line() {
    let source = fs::read_to_string(repository().join("src/tool/failure.rs")).unwrap();
    let variants = captures(r"(?m)^    (\w+),", captures(r"(?s)enum FailureCode \{(.*?)\n\}", &source)[0]);
    let codes = variants.iter().map(|name| toolgate::text::words(name).join("_").to_uppercase());
    assert_lists(&captures(r"(?m)^\| `([A-Z_]+)` \|", &Page::read("docs/tools.md").prose), codes);
}

#[test]
fn each_config_key_is_mentioned() {
    fn collect_keys(schema: &Value, keys: &mut BTreeSet<String>) {
        keys.extend(schema["properties"].as_object().into_iter().flat_map(|members| members.keys().cloned()));
        let members = schema.as_object().into_iter().flat_map(|members| members.values());
        members.chain(schema.as_array().into_iter().flatten()).for_each(|inner| collect_keys(inner, keys));
    }
    let mut keys = BTreeSet::new();
    for file in entries(&repository().join("schemas")) {
        collect_keys(&serde_json::from_slice(&fs::read(file).unwrap()).unwrap(), &mut keys);
    }
    assert!(keys.contains("listen") && keys.contains("allow_slashes"), "{keys:?}");

    let pages = Page::all();
    let code =
        Vec::from_iter(pages.iter().flat_map(|page| [page.code_spans(), page.blocks("toml")].concat())).join(" ");
    let mentioned = BTreeSet::from_iter(captures(r"(\w+)", &code));
    keys.retain(|key| !mentioned.contains(key.as_str()));
    assert_eq!(keys, BTreeSet::new(), "no page mentions these keys");
}

#[test]
fn each_toml_example_is_a_config_or_a_part_of_one() {
    const ISSUER: &str = "[[access.issuers]]\nissuer = 'https://id.example.com'\n";
    let mut faults = Vec::new();
    for page in Page::all() {
        for example in page.blocks("toml") {
            let above = if example.starts_with("[access.issuers.") { ISSUER } else { "" };
            let as_gateway = toml::from_str::<GatewayConfig>(&format!("{above}{example}"));
            if let (Err(of_api), Err(of_gateway)) = (toml::from_str::<ApiConfig>(example), as_gateway) {
                faults.push(format!("{}\nas an API's config: {of_api}\nas gateway.toml: {of_gateway}", page.name));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_settings_in_the_comments_of_the_sample_config_are_valid() {
    let sample = fs::read_to_string(repository().join("config/gateway.toml")).unwrap();
    let settings = captures(r"(?m)^(?:# )?(\[.*|\w+ = .*)", &sample).join("\n");
    assert!(toml::from_str::<GatewayConfig>(&settings).unwrap().admin_listen.is_some(), "{settings}");
}
