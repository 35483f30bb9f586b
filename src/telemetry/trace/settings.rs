//! Reads the settings of span export from gateway.toml and from OpenTelemetry's usual variables.
//!
//! A platform often sets those variables for every process that it runs. So one that cannot be used gets a warning
//! that names it, and never stops the gateway. No warning quotes a value, which may hold a secret.

use http::{HeaderMap, HeaderName, HeaderValue, Uri};

use super::sampler::Sampler;
use crate::config::{Resolver, TelemetryConfig};
use crate::diagnostic::Code;

const ENDPOINT_KEY: [&str; 2] = ["telemetry", "otlp_endpoint"];
const NO_SPANS: &str = "so no spans are exported";

/// Where spans go, and which of them.
pub struct ExportSettings {
    pub url: Uri,
    pub headers: HeaderMap,
    pub service_name: String,
    pub sampler: Sampler,
}

/// One of the exporter's variables, which is set.
struct Variable {
    name: String,
    value: String,
    /// Whether it is the variable for traces alone, and not the one for all signals.
    is_for_traces: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a URL such as \"http://localhost:4318\"")]
struct InvalidCollectorUrl;

impl ExportSettings {
    /// Returns the settings, or `None` if no spans are to be exported.
    pub fn resolve(config: &TelemetryConfig, resolver: &mut Resolver<'_>) -> Option<Self> {
        if let Some(variable) = variable_that_disables_export(resolver) {
            if config.otlp_endpoint.is_some() {
                warn(variable, &format!("overrides `telemetry.otlp_endpoint`, {NO_SPANS}"), resolver);
            }
            return None;
        }
        let url = match &config.otlp_endpoint {
            Some(endpoint) => {
                let base = resolver.value(endpoint, &ENDPOINT_KEY)?;
                resolver.check(parse_url(&traces_url(&base)), &ENDPOINT_KEY)?
            }
            None => url_from_variables(resolver)?,
        };
        let service_name = resolver.environment.get("OTEL_SERVICE_NAME").unwrap_or_else(|| "toolgate".into());
        Some(Self { url, headers: headers(resolver), service_name, sampler: sampler(resolver) })
    }
}

fn variable_that_disables_export(resolver: &Resolver<'_>) -> Option<&'static str> {
    if keyword("OTEL_SDK_DISABLED", resolver).as_deref() == Some("true") {
        return Some("OTEL_SDK_DISABLED");
    }
    if keyword("OTEL_TRACES_EXPORTER", resolver).as_deref() == Some("none") {
        return Some("OTEL_TRACES_EXPORTER");
    }
    None
}

fn url_from_variables(resolver: &mut Resolver<'_>) -> Option<Uri> {
    let endpoint = exporter_variable("ENDPOINT", resolver)?;
    if let Some(exporters) = keyword("OTEL_TRACES_EXPORTER", resolver)
        && !exporters.split(',').any(|exporter| exporter.trim() == "otlp")
    {
        warn(
            "OTEL_TRACES_EXPORTER",
            &format!("does not name `otlp`, the only exporter there is, {NO_SPANS}"),
            resolver,
        );
        return None;
    }
    let text = if endpoint.is_for_traces { endpoint.value } else { traces_url(&endpoint.value) };
    let Ok(url) = parse_url(&text) else {
        warn(&endpoint.name, &format!("is no HTTP or HTTPS URL, and gRPC is not supported, {NO_SPANS}"), resolver);
        return None;
    };
    if let Some(protocol) = exporter_variable("PROTOCOL", resolver)
        && !protocol.value.eq_ignore_ascii_case("http/protobuf")
    {
        warn(&protocol.name, "is ignored, because spans are always sent as `http/protobuf`", resolver);
    }
    Some(url)
}

fn traces_url(base: &str) -> String {
    format!("{}/v1/traces", base.trim_end_matches('/'))
}

fn parse_url(url: &str) -> Result<Uri, InvalidCollectorUrl> {
    match url.parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => Err(InvalidCollectorUrl),
    }
}

fn headers(resolver: &mut Resolver<'_>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let Some(variable) = exporter_variable("HEADERS", resolver) else { return headers };
    for pair in variable.value.split(',').filter(|pair| !pair.trim().is_empty()) {
        match parse_header(pair) {
            Some((name, value)) => _ = headers.append(name, value),
            None => warn(&variable.name, "has an entry that is not `name=value`, which is left out", resolver),
        }
    }
    headers
}

/// Reads `name=value`, where the value is percent-encoded.
fn parse_header(pair: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = pair.split_once('=')?;
    let value = percent_encoding::percent_decode_str(value.trim()).decode_utf8().ok()?;
    Some((name.trim().parse().ok()?, value.parse().ok()?))
}

fn sampler(resolver: &mut Resolver<'_>) -> Sampler {
    let Some(name) = keyword("OTEL_TRACES_SAMPLER", resolver) else { return Sampler::default() };
    let for_new_traces = name.strip_prefix("parentbased_");
    let ratio = match for_new_traces.unwrap_or(&name) {
        "always_on" => 1.0,
        "always_off" => 0.0,
        "traceidratio" => sampling_ratio(resolver),
        _ => {
            warn("OTEL_TRACES_SAMPLER", "names no known sampler, so `parentbased_always_on` is used", resolver);
            return Sampler::default();
        }
    };
    Sampler { follows_parent: for_new_traces.is_some(), ratio }
}

fn sampling_ratio(resolver: &mut Resolver<'_>) -> f64 {
    let Some(text) = keyword("OTEL_TRACES_SAMPLER_ARG", resolver) else { return 1.0 };
    match text.parse() {
        Ok(ratio) if (0.0..=1.0).contains(&ratio) => ratio,
        _ => {
            warn("OTEL_TRACES_SAMPLER_ARG", "is no number from 0 to 1, so 1 is used", resolver);
            1.0
        }
    }
}

/// Returns the variable that sets one of the exporter's options. The one for traces beats the one for all signals.
fn exporter_variable(option: &str, resolver: &Resolver<'_>) -> Option<Variable> {
    for (signal, is_for_traces) in [("TRACES_", true), ("", false)] {
        let name = format!("OTEL_EXPORTER_OTLP_{signal}{option}");
        if let Some(value) = resolver.environment.get(&name) {
            return Some(Variable { name, value: value.trim().into(), is_for_traces });
        }
    }
    None
}

/// Returns the value of a variable whose case does not matter, in lower case.
fn keyword(variable: &str, resolver: &Resolver<'_>) -> Option<String> {
    Some(resolver.environment.get(variable)?.trim().to_ascii_lowercase())
}

fn warn(variable: &str, problem: &str, resolver: &mut Resolver<'_>) {
    let finding = Code::BadValue.says(format!("the variable {variable} {problem}"));
    resolver.findings.push(finding.remedy("correct the variable, or unset it for toolgate").as_warning());
}
