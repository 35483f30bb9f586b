//! Collects a span for each call, and exports them in batches by OTLP over HTTP.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status, span, status};
use parking_lot::Mutex;
use prost::Message;

use super::context::Trace;
use crate::config::{Resolver, TelemetryConfig};
use crate::net;

/// A batch is sent this long after its first span.
const EXPORT_DELAY: Duration = Duration::from_secs(1);
const EXPORT_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_RESPONSE_BYTES: usize = 1 << 20;
const MAX_WAITING_SPANS: usize = 20_000;
const ENDPOINT_KEY: [&str; 2] = ["telemetry", "otlp_endpoint"];

/// A client of an OpenTelemetry collector, with the spans that it has yet to send.
pub struct Exporter {
    url: Uri,
    headers: HeaderMap,
    service_name: String,
    client: Arc<net::Client>,
    waiting: Mutex<Vec<Span>>,
}

impl Exporter {
    /// Returns the exporter that gateway.toml asks for, or else the one that OpenTelemetry's usual variables do.
    pub fn resolve(
        config: &TelemetryConfig,
        client: Arc<net::Client>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Arc<Self>> {
        let url = configured_url(config, resolver)?;
        let url = resolver.check(parse_url(&url), &ENDPOINT_KEY)?;
        let environment = resolver.environment;
        let header_list = environment.get("OTEL_EXPORTER_OTLP_HEADERS").unwrap_or_default();
        let mut headers: HeaderMap = header_list.split(',').filter_map(parse_header).collect();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        let service_name = environment.get("OTEL_SERVICE_NAME").unwrap_or_else(|| "toolgate".into());
        Some(Arc::new(Self { url, headers, service_name, client, waiting: Mutex::default() }))
    }

    /// Queues the span of a call that has just ended, unless its trace is not sampled.
    pub fn record<'a>(
        self: &Arc<Self>,
        trace: &Trace,
        name: String,
        duration: Duration,
        error: Option<&str>,
        attributes: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) {
        let Some(span_id) = trace.span_id else { return };
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.enqueue(Span {
            trace_id: trace.trace_id.into(),
            span_id: span_id.into(),
            parent_span_id: trace.parent_span_id.map(Vec::from).unwrap_or_default(),
            name,
            kind: span::SpanKind::Server.into(),
            start_time_unix_nano: end.saturating_sub(duration).as_nanos() as u64,
            end_time_unix_nano: end.as_nanos() as u64,
            attributes: attributes.into_iter().map(|(key, value)| attribute(key, value)).collect(),
            status: error.map(|error| Status { code: status::StatusCode::Error.into(), message: error.into() }),
            ..Span::default()
        });
    }

    fn enqueue(self: &Arc<Self>, span: Span) {
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MAX_WAITING_SPANS {
            metrics::counter!("toolgate_spans_dropped_total").increment(1);
            return;
        }
        // The first span of a batch schedules its export.
        if waiting.is_empty()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let exporter = self.clone();
            runtime.spawn(async move {
                tokio::time::sleep(EXPORT_DELAY).await;
                exporter.export().await;
            });
        }
        waiting.push(span);
    }

    /// Sends the spans that are waiting. If the collector does not take them, they are dropped and counted.
    pub async fn export(&self) {
        let spans = std::mem::take(&mut *self.waiting.lock());
        if spans.is_empty() {
            return;
        }
        let count = spans.len() as u64;
        let mut request = Request::new(self.encode(spans).into());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.url.clone();
        *request.headers_mut() = self.headers.clone();
        let cause = match self.client.fetch(request, EXPORT_TIMEOUT, MAX_RESPONSE_BYTES).await {
            Ok(response) if response.status().is_success() => return,
            Ok(response) => format!("the collector answered {}", response.status()),
            Err(error) => error.to_string(),
        };
        metrics::counter!("toolgate_spans_dropped_total").increment(count);
        tracing::warn!(cause, count, "cannot export spans");
    }

    fn encode(&self, spans: Vec<Span>) -> Vec<u8> {
        let resource =
            Resource { attributes: vec![attribute("service.name", &self.service_name)], ..Resource::default() };
        let resource_spans = ResourceSpans {
            resource: Some(resource),
            scope_spans: vec![ScopeSpans { spans, ..ScopeSpans::default() }],
            ..ResourceSpans::default()
        };
        ExportTraceServiceRequest { resource_spans: vec![resource_spans] }.encode_to_vec()
    }
}

/// Returns the URL that spans are posted to, if there is one.
fn configured_url(config: &TelemetryConfig, resolver: &mut Resolver<'_>) -> Option<String> {
    if let Some(endpoint) = &config.otlp_endpoint {
        let base = resolver.value(endpoint, &ENDPOINT_KEY)?;
        return Some(traces_url(&base));
    }
    if let Some(url) = resolver.environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
        return Some(url);
    }
    let base = resolver.environment.get("OTEL_EXPORTER_OTLP_ENDPOINT")?;
    Some(traces_url(&base))
}

fn traces_url(base: &str) -> String {
    format!("{}/v1/traces", base.trim_end_matches('/'))
}

#[derive(Debug, thiserror::Error)]
#[error("expected a URL such as \"http://localhost:4318\"")]
struct InvalidCollectorUrl;

fn parse_url(url: &str) -> Result<Uri, InvalidCollectorUrl> {
    match url.parse::<Uri>() {
        Ok(url) if url.scheme().is_some() => Ok(url),
        _ => Err(InvalidCollectorUrl),
    }
}

/// Reads `name=value`, where the value is percent-encoded.
fn parse_header(pair: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = pair.split_once('=')?;
    let value = percent_encoding::percent_decode_str(value.trim()).decode_utf8().ok()?;
    Some((name.trim().parse().ok()?, value.parse().ok()?))
}

fn attribute(key: &str, value: &str) -> KeyValue {
    let value = AnyValue { value: Some(any_value::Value::StringValue(value.into())) };
    KeyValue { key: key.into(), value: Some(value), ..KeyValue::default() }
}
