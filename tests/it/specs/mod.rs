//! Specs as people bring them: split, patched, sloppy or hostile.

mod frameworks;
mod hostile;
mod listing;
mod loading;
mod overlays;
mod risk;
mod secrets;

use crate::rig::*;

/// A spec whose one operation, `act`, takes a body of `schema`.
fn taking(schema: &Value, components: &Value) -> String {
    let operation = json!({"operationId": "act", "requestBody": {"content": {"application/json": {"schema": schema}}}});
    json!({"openapi": "3.1.0", "paths": {"/act": {"post": operation}}, "components": {"schemas": components}})
        .to_string()
}

fn component(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// Runs `print-tools --all` on `spec.yaml`, with these settings.
fn print(site: &Site, spec: impl AsRef<[u8]>, settings: &str) -> Output {
    site.write("spec.yaml", spec).write("api.toml", format!("spec = 'spec.yaml'\n{settings}"));
    site.run(&["print-tools", "--all", "--config", "api.toml"])
}

#[track_caller]
fn tools(output: &Output) -> Vec<Value> {
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    output.json()["tools"].as_array().unwrap().clone()
}

#[track_caller]
fn names(output: &Output) -> Vec<String> {
    tools(output).iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

/// The advertised schema of an argument of the first tool.
#[track_caller]
fn argument(output: &Output, name: &str) -> Value {
    tools(output)[0]["inputSchema"]["properties"][name].clone()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::copy(&mut flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()), &mut packed).unwrap();
    packed
}
