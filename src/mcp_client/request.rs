//! A request to a server, which is written for whichever revision its session speaks.

use http::{HeaderMap, HeaderName, HeaderValue};

use crate::json;
use crate::protocol::jsonrpc::put;
use crate::protocol::{
    Abilities, CAPABILITIES_KEY, CLIENT_INFO_KEY, LOG_LEVEL_KEY, LogLevel, OWN_INFO, VERSION_KEY, Version, header_value,
};
use crate::telemetry::trace::Trace;

const METHOD_HEADER: HeaderName = HeaderName::from_static("mcp-method");
const NAME_HEADER: HeaderName = HeaderName::from_static("mcp-name");
pub const VERSION_HEADER: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// All of a request beside its params fits into this many bytes, as a rule.
const ENVELOPE_BYTES: usize = 512;

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub method: &'static str,
    /// The members of `params`, as JSON without its braces and without line breaks.
    pub params: &'a str,
    /// More members, which answer the server's questions. Only 2026-07-28 has them in a request.
    pub answers: &'a str,
    /// The name or URI that 2026-07-28 repeats in a header.
    pub name: Option<&'a str>,
    /// The arguments that 2026-07-28 repeats in headers.
    pub argument_headers: &'a [(HeaderName, HeaderValue)],
    /// This is `None` for a request of the gateway's own, during which nobody can be asked.
    pub audience: Option<Audience>,
    pub trace: Option<&'a Trace>,
}

/// What the client behind a request wants to hear while it runs, and what it can be asked.
#[derive(Clone, Copy, Default)]
pub struct Audience {
    pub abilities: Abilities,
    pub wants_progress: bool,
    pub log_level: Option<LogLevel>,
}

impl<'a> Request<'a> {
    pub fn own(method: &'static str, params: &'a str) -> Self {
        Self { method, params, ..Self::default() }
    }

    /// Returns a request that any server answers at once, and that changes nothing.
    pub(super) fn ping(is_modern: bool) -> Self {
        Self::own(if is_modern { "server/discover" } else { "ping" }, "")
    }

    /// Returns a request that is made for a caller who cannot be asked anything, so that no other is asked instead.
    pub(super) fn unattended(method: &'static str, params: &'a str) -> Self {
        Self { audience: Some(Audience::default()), ..Self::own(method, params) }
    }

    /// Returns the text of the request. Its id is also its token for progress.
    pub(super) fn body(&self, id: u64, is_modern: bool) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.params.len() + self.answers.len() + ENVELOPE_BYTES);
        put(&mut out, [r#"{"jsonrpc":"2.0","id":"#]);
        json::write(&mut out, &id);
        put(&mut out, [r#","method":""#, self.method, r#"","params":{"#]);
        let answers = if is_modern { self.answers } else { "" };
        for members in [self.params, answers] {
            if !members.is_empty() {
                put(&mut out, [members, ","]);
            }
        }
        let before_meta = out.len();
        put(&mut out, [r#""_meta":{"#]);
        if self.write_meta(&mut out, id, is_modern) {
            close_object(&mut out);
        } else {
            out.truncate(before_meta);
        }
        close_object(&mut out);
        out.push(b'}');
        out
    }

    /// Appends the members of `_meta`, each with a comma after it. Returns whether there is any.
    fn write_meta(&self, out: &mut Vec<u8>, id: u64, is_modern: bool) -> bool {
        let start = out.len();
        if is_modern {
            put(out, ["\"", VERSION_KEY, "\":\"", Version::V2026_07_28.as_str(), "\","]);
            put(out, ["\"", CLIENT_INFO_KEY, "\":", OWN_INFO, ",\"", CAPABILITIES_KEY, "\":"]);
            self.audience.map_or(Abilities::OF_GATEWAY, |audience| audience.abilities).write(out);
            out.push(b',');
            if let Some(level) = self.audience.and_then(|audience| audience.log_level) {
                put(out, ["\"", LOG_LEVEL_KEY, "\":\"", level.into(), "\","]);
            }
        }
        if self.audience.is_some_and(|audience| audience.wants_progress) {
            put(out, [r#""progressToken":"#, &id.to_string(), ","]);
        }
        if let Some(trace) = self.trace {
            put(out, [r#""traceparent":""#, &trace.traceparent(), "\","]);
            if let Some(state) = trace.tracestate() {
                put(out, [r#""tracestate":"#, &json::quote(state), ","]);
            }
        }
        out.len() > start
    }

    /// Adds the headers that speak of this request.
    pub(super) fn add_headers(&self, headers: &mut HeaderMap, is_modern: bool) {
        if let Some(trace) = self.trace {
            trace.add_to(headers);
        }
        if !is_modern {
            return;
        }
        headers.insert(VERSION_HEADER, HeaderValue::from_static(Version::V2026_07_28.as_str()));
        headers.insert(METHOD_HEADER, HeaderValue::from_static(self.method));
        if let Some(name) = self.name {
            headers.insert(NAME_HEADER, header_value::encode(name));
        }
        for (name, value) in self.argument_headers {
            headers.insert(name, value.clone());
        }
    }
}

/// Ends an object whose last member, if it has any, is followed by a comma.
fn close_object(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}
