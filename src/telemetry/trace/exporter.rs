//! Collects a span for each call, and exports them in batches by OTLP over HTTP.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status, span, status};
use parking_lot::Mutex;
use prost::Message;

use super::context::Trace;
use super::settings::ExportSettings;
use crate::config::{Resolver, TelemetryConfig};
use crate::net;

/// A batch is sent this long after its first span.
const EXPORT_DELAY: Duration = Duration::from_secs(1);
const EXPORT_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_RESPONSE_BYTES: usize = 1 << 20;
const MAX_WAITING_SPANS: usize = 20_000;
const MAX_RETRIES: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
/// A collector that asks for a longer pause is tried again after this one.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

/// A client of an OpenTelemetry collector, with the spans that it has yet to send.
pub struct Exporter {
    settings: ExportSettings,
    client: Arc<net::Client>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    spans: Vec<Span>,
    /// Whether a task is running that will send these spans.
    has_sender: bool,
}

/// Why the collector did not take a batch.
struct ExportError {
    cause: String,
    /// This is set if the batch may be sent again, to the least time that must pass first.
    retry_after: Option<Duration>,
}

impl Exporter {
    /// Returns the exporter that gateway.toml asks for, or else the one that OpenTelemetry's usual variables do.
    pub fn resolve(
        config: &TelemetryConfig,
        client: Arc<net::Client>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Arc<Self>> {
        let settings = ExportSettings::resolve(config, resolver)?;
        Some(Arc::new(Self { settings, client, queue: Mutex::default() }))
    }

    /// Returns the trace of a call that begins now, within the caller's trace if there is one.
    pub fn begin(&self, inherited: Option<Trace>) -> Trace {
        Trace::with_span(inherited, self.settings.sampler)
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
        if !trace.is_sampled {
            return;
        }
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
        let mut queue = self.queue.lock();
        if queue.spans.len() >= MAX_WAITING_SPANS {
            count_dropped(1);
            return;
        }
        queue.spans.push(span);
        if !queue.has_sender
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            queue.has_sender = true;
            runtime.spawn(self.clone().send_until_empty());
        }
    }

    /// Sends one batch after another. Spans that may be sent again wait in the queue, where a stop finds them.
    async fn send_until_empty(self: Arc<Self>) {
        let mut pause = EXPORT_DELAY;
        let mut retries = 0;
        loop {
            tokio::time::sleep(pause).await;
            let mut spans = self.take_spans();
            match self.send(&mut spans).await {
                Err(ExportError { retry_after: Some(asked), .. }) if retries < MAX_RETRIES => {
                    self.put_back(spans);
                    pause = backoff(retries).max(asked).min(LONGEST_PAUSE);
                    retries += 1;
                    continue;
                }
                Err(error) => give_up(&spans, &error),
                Ok(()) => {}
            }
            pause = EXPORT_DELAY;
            retries = 0;
            let mut queue = self.queue.lock();
            if queue.spans.is_empty() {
                queue.has_sender = false;
                return;
            }
        }
    }

    /// Makes one attempt to send the spans that are waiting, before the process ends.
    pub async fn export(&self) {
        let mut spans = self.take_spans();
        if let Err(error) = self.send(&mut spans).await {
            give_up(&spans, &error);
        }
    }

    fn take_spans(&self) -> Vec<Span> {
        std::mem::take(&mut self.queue.lock().spans)
    }

    fn put_back(&self, mut spans: Vec<Span>) {
        let mut queue = self.queue.lock();
        let room = MAX_WAITING_SPANS - queue.spans.len();
        count_dropped(spans.len().saturating_sub(room));
        spans.truncate(room);
        queue.spans.append(&mut spans);
    }

    async fn send(&self, spans: &mut Vec<Span>) -> Result<(), ExportError> {
        if spans.is_empty() {
            return Ok(());
        }
        let request = self.request(spans);
        let started = Instant::now();
        let response = match self.client.fetch(request, EXPORT_TIMEOUT, MAX_RESPONSE_BYTES).await {
            Ok(response) => response,
            Err(error) => {
                // OTLP repeats a request whose connection failed. A slow collector may be working on the batch.
                let has_lost_connection = match error {
                    net::Error::NotSent(_) => true,
                    net::Error::TooLarge(_) => false,
                    _ => started.elapsed() < EXPORT_TIMEOUT,
                };
                let retry_after = if has_lost_connection { Some(Duration::ZERO) } else { None };
                return Err(ExportError { cause: error.to_string(), retry_after });
            }
        };
        let retry_after = match response.status().as_u16() {
            200..=299 => return Ok(()),
            429 | 502..=504 => Some(net::retry_after(response.headers()).unwrap_or_default()),
            _ => None,
        };
        Err(ExportError { cause: format!("the collector answered {}", response.status()), retry_after })
    }

    /// Builds the request for `spans`. They are moved into the message and back, which saves a copy of each.
    fn request(&self, spans: &mut Vec<Span>) -> Request<Bytes> {
        let attributes = vec![attribute("service.name", &self.settings.service_name)];
        let resource_spans = ResourceSpans {
            resource: Some(Resource { attributes, ..Resource::default() }),
            scope_spans: vec![ScopeSpans { spans: std::mem::take(spans), ..ScopeSpans::default() }],
            ..ResourceSpans::default()
        };
        let mut message = ExportTraceServiceRequest { resource_spans: vec![resource_spans] };
        let mut request = Request::new(message.encode_to_vec().into());
        *spans = std::mem::take(&mut message.resource_spans[0].scope_spans[0].spans);
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.settings.url.clone();
        *request.headers_mut() = self.settings.headers.clone();
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        request
    }
}

/// Returns a pause that doubles with each retry, and differs between replicas.
fn backoff(retries_so_far: u32) -> Duration {
    let jitter = 0.5 + fastrand::f64() / 2.0;
    (FIRST_BACKOFF * 2_u32.pow(retries_so_far)).mul_f64(jitter)
}

fn give_up(spans: &[Span], error: &ExportError) {
    count_dropped(spans.len());
    tracing::warn!(cause = error.cause, count = spans.len(), "cannot export spans");
}

fn count_dropped(count: usize) {
    metrics::counter!("toolgate_spans_dropped_total").increment(count as u64);
}

fn attribute(key: &str, value: &str) -> KeyValue {
    let value = AnyValue { value: Some(any_value::Value::StringValue(value.into())) };
    KeyValue { key: key.into(), value: Some(value), ..KeyValue::default() }
}
