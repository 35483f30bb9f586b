//! W3C trace context, passed on to upstreams, and a span for each call, exported by OTLP over HTTP.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Request, Uri};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status, span, status};
use parking_lot::Mutex;
use prost::Message;

use crate::config::{Resolver, TelemetryConfig};
use crate::{net, text};

const EXPORT_EVERY: Duration = Duration::from_secs(1);
const MAX_WAITING: usize = 20_000;
const MAX_STATE: usize = 512;

/// A call's place in a trace.
#[derive(Clone)]
pub struct Trace {
    id: [u8; 16],
    parent: Option<[u8; 8]>,
    /// This call's own span, if one is exported.
    span: Option<[u8; 8]>,
    is_sampled: bool,
    state: Option<HeaderValue>,
}

impl Trace {
    /// Only a well-formed `traceparent` is taken, and it is written anew, never copied.
    pub fn parse(parent: &str, state: Option<&str>) -> Option<Self> {
        let mut parts = parent.trim().split('-');
        let ([version], id, parent, [flags]) = (
            text::from_hex(parts.next()?)?,
            text::from_hex(parts.next()?)?,
            text::from_hex(parts.next()?)?,
            text::from_hex(parts.next()?)?,
        );
        let is_valid = version != 0xff && (version != 0 || parts.next().is_none()) && id != [0; 16] && parent != [0; 8];
        let state =
            state.filter(|state| state.len() <= MAX_STATE && state.is_ascii()).and_then(|state| state.parse().ok());
        is_valid.then_some(Self { id, parent: Some(parent), span: None, is_sampled: flags & 1 == 1, state })
    }

    /// With a span of its own, in the caller's trace or a new one.
    pub fn with_span(inherited: Option<Self>) -> Self {
        let fresh =
            || Self { id: fastrand::u128(1..).to_be_bytes(), parent: None, span: None, is_sampled: true, state: None };
        let trace = inherited.unwrap_or_else(fresh);
        Self { span: trace.is_sampled.then(|| fastrand::u64(1..).to_be_bytes()), ..trace }
    }

    pub fn id(&self) -> String {
        text::hex(&self.id)
    }

    pub fn add_to(&self, headers: &mut HeaderMap) {
        let parent = format!(
            "00-{}-{}-{:02x}",
            self.id(),
            text::hex(&self.span.or(self.parent).unwrap_or_default()),
            u8::from(self.is_sampled)
        );
        for (name, value) in [("traceparent", parent.parse().ok()), ("tracestate", self.state.clone())] {
            value.map(|value| headers.insert(name, value));
        }
    }
}

pub struct Exporter {
    url: Uri,
    headers: HeaderMap,
    service_name: String,
    client: Arc<net::Client>,
    waiting: Mutex<Vec<Span>>,
}

impl Exporter {
    /// From gateway.toml, or else from OpenTelemetry's usual variables.
    pub fn resolve(
        config: &TelemetryConfig,
        client: Arc<net::Client>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Arc<Self>> {
        let (environment, key) = (resolver.environment, ["telemetry", "otlp_endpoint"]);
        let under = |base: String| format!("{}/v1/traces", base.trim_end_matches('/'));
        let url = match &config.otlp_endpoint {
            Some(base) => under(resolver.value(base, &key)?),
            None => environment
                .get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
                .or_else(|| environment.get("OTEL_EXPORTER_OTLP_ENDPOINT").map(under))?,
        };
        let url = resolver.check(
            url.parse::<Uri>()
                .ok()
                .filter(|url| url.scheme().is_some())
                .ok_or("expected a URL such as \"http://localhost:4318\""),
            &key,
        )?;
        let header = |pair: &str| {
            let (name, value) = pair.split_once('=')?;
            Some((
                name.trim().parse().ok()?,
                percent_encoding::percent_decode_str(value.trim()).decode_utf8().ok()?.parse().ok()?,
            ))
        };
        let mut headers: HeaderMap =
            environment.get("OTEL_EXPORTER_OTLP_HEADERS").unwrap_or_default().split(',').filter_map(header).collect();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        let service_name = environment.get("OTEL_SERVICE_NAME").unwrap_or_else(|| "toolgate".into());
        Some(Arc::new(Self { url, headers, service_name, client, waiting: Mutex::default() }))
    }

    pub fn record<'a>(
        self: &Arc<Self>,
        trace: &Trace,
        name: String,
        duration: Duration,
        error: Option<&str>,
        attributes: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) {
        let Some(id) = trace.span else { return };
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let span = Span {
            trace_id: trace.id.into(),
            span_id: id.into(),
            parent_span_id: trace.parent.map(Vec::from).unwrap_or_default(),
            name,
            kind: span::SpanKind::Server.into(),
            start_time_unix_nano: end.saturating_sub(duration).as_nanos() as u64,
            end_time_unix_nano: end.as_nanos() as u64,
            attributes: attributes.into_iter().map(attribute).collect(),
            status: error.map(|error| Status { code: status::StatusCode::Error.into(), message: error.into() }),
            ..Span::default()
        };
        let mut waiting = self.waiting.lock();
        match (waiting.len(), tokio::runtime::Handle::try_current()) {
            (MAX_WAITING.., _) => return metrics::counter!("toolgate_spans_dropped_total").increment(1),
            // The first span of a batch sees to its export.
            (0, Ok(runtime)) => {
                let exporter = self.clone();
                runtime.spawn(async move {
                    tokio::time::sleep(EXPORT_EVERY).await;
                    exporter.export().await;
                });
            }
            _ => {}
        }
        waiting.push(span);
    }

    pub async fn export(&self) {
        let spans = std::mem::take(&mut *self.waiting.lock());
        let count = spans.len() as u64;
        if count == 0 {
            return;
        }
        let resource =
            Resource { attributes: vec![attribute(("service.name", &self.service_name))], ..Resource::default() };
        let spans = ResourceSpans {
            resource: Some(resource),
            scope_spans: vec![ScopeSpans { spans, ..ScopeSpans::default() }],
            ..ResourceSpans::default()
        };
        let mut request =
            Request::new(ExportTraceServiceRequest { resource_spans: vec![spans] }.encode_to_vec().into());
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (http::Method::POST, self.url.clone(), self.headers.clone());
        let cause = match self.client.fetch(request, 3 * EXPORT_EVERY, 1 << 20).await {
            Ok(response) if response.status().is_success() => return,
            Ok(response) => format!("the collector answered {}", response.status()),
            Err(error) => error.to_string(),
        };
        metrics::counter!("toolgate_spans_dropped_total").increment(count);
        tracing::warn!(cause, count, "cannot export spans");
    }
}

fn attribute((key, value): (&str, &str)) -> KeyValue {
    KeyValue {
        key: key.into(),
        value: Some(AnyValue { value: Some(any_value::Value::StringValue(value.into())) }),
        ..KeyValue::default()
    }
}
