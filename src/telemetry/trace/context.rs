//! Reads W3C trace context from a caller, and writes it for an upstream.

use http::{HeaderMap, HeaderValue};

use super::sampler::Sampler;
use crate::text;

const MAX_TRACESTATE_BYTES: usize = 512;

/// A call's place in a trace.
#[derive(Clone)]
pub struct Trace {
    pub(super) trace_id: [u8; 16],
    /// The id of the caller's span, if the caller sent one.
    pub(super) parent_span_id: Option<[u8; 8]>,
    /// The id of this call's own span. It has none if it only passes the caller's context on.
    pub(super) span_id: Option<[u8; 8]>,
    pub(super) is_sampled: bool,
    tracestate: Option<HeaderValue>,
}

impl Trace {
    /// Reads the two headers. Only a well-formed `traceparent` is taken, and it is written anew, never copied.
    pub fn parse(traceparent: &str, tracestate: Option<&str>) -> Option<Self> {
        let mut fields = traceparent.trim().split('-');
        let [version] = text::from_hex(fields.next()?)?;
        let trace_id = text::from_hex(fields.next()?)?;
        let parent_span_id = text::from_hex(fields.next()?)?;
        let [flags] = text::from_hex(fields.next()?)?;
        // Only a version later than 0 may have more fields.
        if version == 0xff || (version == 0 && fields.next().is_some()) {
            return None;
        }
        if trace_id == [0; 16] || parent_span_id == [0; 8] {
            return None;
        }
        Some(Self {
            trace_id,
            parent_span_id: Some(parent_span_id),
            span_id: None,
            is_sampled: flags & 1 == 1,
            tracestate: tracestate.and_then(parse_tracestate),
        })
    }

    /// Continues the caller's trace or starts a new one, and lets `sampler` decide whether the call's span is exported.
    pub(super) fn with_span(inherited: Option<Self>, sampler: Sampler) -> Self {
        let parent_is_sampled = inherited.as_ref().map(|trace| trace.is_sampled);
        let mut trace = inherited.unwrap_or_else(Self::new_root);
        trace.is_sampled = sampler.samples(trace.trace_id, parent_is_sampled);
        // A `traceparent` must name a span, so a new trace has one even if it is not sampled.
        if trace.is_sampled || trace.parent_span_id.is_none() {
            trace.span_id = Some(fastrand::u64(1..).to_be_bytes());
        }
        trace
    }

    fn new_root() -> Self {
        let trace_id = fastrand::u128(1..).to_be_bytes();
        Self { trace_id, parent_span_id: None, span_id: None, is_sampled: true, tracestate: None }
    }

    /// Returns the id of the trace in hexadecimal.
    pub fn id(&self) -> String {
        text::hex(&self.trace_id)
    }

    /// Sets `traceparent` and `tracestate` among the headers of a request to an upstream.
    pub fn add_to(&self, headers: &mut HeaderMap) {
        if let Ok(traceparent) = self.traceparent().parse() {
            headers.insert("traceparent", traceparent);
        }
        if let Some(tracestate) = &self.tracestate {
            headers.insert("tracestate", tracestate.clone());
        }
    }

    /// Returns the `traceparent` of a request that the gateway sends.
    pub fn traceparent(&self) -> String {
        let span_id = self.span_id.or(self.parent_span_id).unwrap_or_default();
        format!("00-{}-{}-{:02x}", self.id(), text::hex(&span_id), u8::from(self.is_sampled))
    }

    pub fn tracestate(&self) -> Option<&str> {
        self.tracestate.as_ref()?.to_str().ok()
    }
}

fn parse_tracestate(tracestate: &str) -> Option<HeaderValue> {
    if tracestate.len() > MAX_TRACESTATE_BYTES || !tracestate.is_ascii() {
        return None;
    }
    tracestate.parse().ok()
}
