//! Seeded property tests. They call the library, so that thousands of cases take a moment.

mod fuzz;
mod readers;
mod requests;
mod validation;

use std::borrow::Cow;
use std::collections::BTreeMap;

use fastrand::Rng;
use toolgate::config::{ApiConfig, SchemaStyle, Source};
use toolgate::json::Tree;
use toolgate::spec::{self, Description};
use toolgate::tool::{self, Failure, Request, Selection, Tool};
use url::Url;

use crate::rig::{Value, json};

/// Pieces that mean something in a URL, a header, JSON or YAML.
const PIECES: [&str; 36] = [
    "a", "b", "7", "", ".", "..", "/", "\\", "?", "#", "&", "=", ";", ",", "%", "%2F", "%2e", "+", " ", "\t", "\r\n",
    "\n", "\0", "\"", "'", "[", "]", "{", "}", ":", ": ", "- ", "é", "😀", "fixed", "null",
];

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..4)).map(|_| rng.choice(PIECES).unwrap()).collect()
}

fn value(rng: &mut Rng, depth: usize, text: fn(&mut Rng) -> String) -> Value {
    match rng.usize(..if depth == 0 { 6 } else { 10 }) {
        0 => json!(rng.choice([None, Some(true), Some(false)]).unwrap()),
        1 => json!(rng.i8(-2..5)),
        2 => json!(f64::from(rng.i8(-4..9)) / 2.0),
        3..6 => text(rng).into(),
        6..8 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1, text)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (text(rng), value(rng, depth - 1, text))).collect(),
    }
}

/// No other files, and no claims.
struct Nothing;

impl spec::Loader for Nothing {
    fn load(&mut self, address: &Url) -> Result<spec::File, String> {
        Err(format!("there is no {address}"))
    }
}

impl tool::Claims for Nothing {
    fn claim(&self, _: &str) -> Option<Cow<'_, str>> {
        None
    }
}

fn read(text: &str) -> Description {
    let file =
        spec::File { address: "file:///spec".parse().unwrap(), name: "spec".into(), bytes: text.to_owned().into() };
    let options = spec::Options { max_bytes: 1 << 20, server_variables: &BTreeMap::new() };
    spec::read(file, spec::Additions::default(), &mut Nothing, &options, &mut Vec::new())
        .unwrap_or_else(|flaw| panic!("{flaw}\n{text}"))
}

fn tool_of(path: &str, operation: &Value, schemas: SchemaStyle) -> std::sync::Arc<Tool> {
    let spec =
        json!({"openapi": "3.2.0", "servers": [{"url": "http://api.invalid"}], "paths": {path: {"post": operation}}});
    let (description, config) = (read(&spec.to_string()), ApiConfig { schemas, ..ApiConfig::default() });
    tool::compile("api", description, &config, &Source::default(), Selection::All, &mut Vec::new()).tools.remove(0)
}

fn request(tool: &Tool, arguments: &Value) -> Result<Request, Failure> {
    tool.prepare(Some(Tree::parse(arguments.to_string(), 64).unwrap().root()), &Nothing)
        .map(|prepared| prepared.request)
}
