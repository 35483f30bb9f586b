//! A mutation fuzzer for the parsers that we wrote: nothing panics or hangs, and what comes out is well formed.
//!
//! The seeds are fixed. To search further: `TOOLGATE_FUZZ_SEED=7 TOOLGATE_FUZZ_ROUNDS=100 cargo test fuzz`.
//! A round is the default run's worth of inputs. Each fault that it finds gets a test of its own.

mod calls;
mod descriptions;
mod messages;
mod mutate;

use std::fmt::Debug;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use toolgate::diagnostic::has_errors;
use toolgate::spec::Additions;

use super::*;

const OPENAPI: &str = include_str!("fuzz/openapi.yaml");
const GRAPHQL: &str = include_str!("../graphql/shop.graphql");
const API_CONFIG: &str = include_str!("fuzz/api.toml");

/// An input takes milliseconds, so only a fault runs into this.
const PATIENCE: Duration = Duration::from_secs(30);

/// Checks `count` inputs in each round, and shows the one that panics or hangs.
///
/// `check` tells whether the input was taken. Inputs that are all refused would test only the first check.
fn fuzz<T: Clone + Debug + Send + 'static>(
    count: u64,
    mut make: impl FnMut(&mut Rng) -> T + Send + 'static,
    mut check: impl FnMut(T) -> bool + Send + 'static,
) {
    let setting = |name| std::env::var(name).map_or(1, |number| number.parse::<u64>().expect(name));
    let (seed, rounds) = (setting("TOOLGATE_FUZZ_SEED"), setting("TOOLGATE_FUZZ_ROUNDS"));
    let (announce, inputs) = mpsc::sync_channel(64);
    let worker = std::thread::spawn(move || {
        let mut rng = Rng::with_seed(seed);
        let inputs = (0..count * rounds).map(|_| make(&mut rng));
        inputs.inspect(|input| announce.send(input.clone()).unwrap()).map(|input| u64::from(check(input))).sum::<u64>()
    });
    let mut last = None;
    loop {
        match inputs.recv_timeout(PATIENCE) {
            Ok(input) => last = Some(input),
            Err(RecvTimeoutError::Timeout) => panic!("with seed {seed}, this hangs: {last:?}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let taken = worker.join().unwrap_or_else(|_| panic!("with seed {seed}, this fails: {last:?}"));
    println!("{taken} of {} inputs were taken", count * rounds);
    assert!(taken * 20 >= count * rounds);
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

#[track_caller]
fn parsed(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(json)))
}

/// Also for what may nest deeper than `parsed` reads.
#[track_caller]
fn assert_json(json: &[u8]) {
    let read = serde_json::from_slice::<serde::de::IgnoredAny>(json);
    assert!(read.is_ok() && str::from_utf8(json).is_ok(), "{read:?}: {}", String::from_utf8_lossy(json));
}

fn file(name: &str, bytes: impl Into<bytes::Bytes>) -> spec::File {
    spec::File { address: format!("file:///{name}").parse().unwrap(), name: name.into(), bytes: bytes.into() }
}

/// `None` if the spec is refused. Every finding is rendered, as that too reads the input.
fn compile(spec: spec::File, additions: Additions, config: &ApiConfig, source: &Source) -> Option<Tools> {
    compile_for(None, spec, additions, config, source)
}

fn compile_for(
    management: Option<ManagementService>,
    spec: spec::File,
    additions: Additions,
    config: &ApiConfig,
    source: &Source,
) -> Option<Tools> {
    let options = spec::Options { max_bytes: 1 << 20, server_variables: &config.server_variables };
    let mut findings = Vec::new();
    let description = spec::read(spec, additions, &mut Nothing, &options, &mut findings);
    let description = description.map_err(|finding| findings.push(finding)).ok();
    let tools =
        description.map(|read| Tools::new(read, config, management, &mut Reporter { source, findings: &mut findings }));
    findings.iter().for_each(|finding| assert!(!finding.render(false).is_empty()));
    for tool in tools.iter().flat_map(|tools| &tools.table.tools) {
        assert!((1..=64).contains(&tool.name.len()) || has_errors(&findings), "{}", tool.name);
    }
    tools
}

/// The tools of the two descriptions, as they are written.
fn openapi_table() -> Tools {
    let source = Source::new("api.toml", API_CONFIG);
    compile(file("spec.yaml", OPENAPI), Additions::default(), &source.read(&mut Vec::new()).unwrap(), &source).unwrap()
}

fn graphql_table(schema: spec::File, operations: Vec<spec::File>) -> Option<Tools> {
    let source = Source::new("api.toml", "base_url = 'http://api.invalid'\nresults.max_chars = 300");
    compile(schema, Additions { operations, ..Additions::default() }, &source.read(&mut Vec::new()).unwrap(), &source)
}

fn shop_table() -> Tools {
    graphql_table(file("shop.graphql", GRAPHQL), Vec::new()).unwrap()
}

fn listed(tool: &Tool) -> Vec<u8> {
    let mut out = Vec::new();
    tool.definition().write(&mut out, &tool.name);
    out
}
