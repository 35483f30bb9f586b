//! Trace context on its way to the upstream, and spans on their way to a collector.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use toolgate::text::hex;

use super::*;

const TRACE: &str = "11223344556677889900aabbccddeeff";
const PARENT: &str = "0102030405060708";

fn parent(flags: &str) -> String {
    format!("00-{TRACE}-{PARENT}-{flags}")
}

fn exporting_to(collector: &Upstream, upstream: &Upstream) -> Site {
    site_with(upstream, &format!("{ADMIN}telemetry.otlp_endpoint = \"{}\"", collector.url()))
}

fn spans_at(collector: &Upstream) -> Vec<Span> {
    let batches =
        collector.requests().into_iter().map(|request| ExportTraceServiceRequest::decode(request.body).unwrap());
    batches
        .flat_map(|batch| batch.resource_spans)
        .flat_map(|spans| spans.scope_spans)
        .flat_map(|scope| scope.spans)
        .collect()
}

#[test]
fn context_goes_on_to_the_upstream_and_meta_beats_the_headers() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, "").serve();
    let client = gateway.client("/mcp/notes").header("traceparent", &parent("01")).header("tracestate", "a=1");
    let sent = || ["traceparent", "tracestate"].map(|name| upstream.last_request().header(name).unwrap().to_owned());
    read(&client).json();
    assert_eq!(sent(), [&parent("01"), "a=1"]);
    assert_eq!(gateway.wait_for_log(&["tool call"])["trace_id"], TRACE);

    let meta = json!({"traceparent": parent("00"), "tracestate": "b=2"});
    client.request("tools/call", json!({"name": "list_notes", "_meta": meta}));
    assert_eq!(sent(), [&parent("00"), "b=2"]);
}

#[test]
fn malformed_context_is_left_behind_and_the_call_goes_on() {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, "").serve();
    let send = |parent: &str, state: &str| {
        let params = json!({"name": "list_notes", "_meta": {"traceparent": parent, "tracestate": state}});
        ToolResult::of(gateway.client("/mcp/notes").request("tools/call", params)).json();
        ["traceparent", "tracestate"].map(|name| upstream.last_request().headers.contains_key(name))
    };
    let zero = format!("00-{:032}-{PARENT}-01", 0);
    for bad in ["", "nonsense", &zero, &parent("01-more"), &parent("1"), &format!("ff-{TRACE}-{PARENT}-01")] {
        assert_eq!(send(bad, "a=1"), [false; 2], "{bad}");
    }
    for bad in ["a=1\r\nb: 2", "a=é", &"a".repeat(600)] {
        assert_eq!(send(&parent("01"), bad), [true, false], "{bad}");
    }
}

#[test]
fn a_span_lies_between_the_callers_and_the_upstreams() {
    let (upstream, collector) = (Upstream::start(), Upstream::start());
    let gateway = exporting_to(&collector, &upstream).serve();
    read(&gateway.client("/mcp/notes").header("traceparent", &parent("01"))).json();

    let request = collector.wait_for_requests(1).remove(0);
    assert_eq!((request.path(), request.header("content-type")), ("/v1/traces", Some("application/x-protobuf")));
    let span = spans_at(&collector).remove(0);
    assert_eq!([hex(&span.trace_id), hex(&span.parent_span_id), span.name], [TRACE, PARENT, "tools/call list_notes"]);
    assert!(span.start_time_unix_nano < span.end_time_unix_nano && span.status.is_none());
    assert_eq!(upstream.only_request().header("traceparent").unwrap(), format!("00-{TRACE}-{}-01", hex(&span.span_id)));
}

#[test]
fn the_usual_variables_configure_export_and_the_last_spans_leave_at_exit() {
    let (upstream, collector) = (Upstream::replying(Reply::status(404)), Upstream::start());
    let site = site_with(&upstream, "");
    site.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url()).env("OTEL_SERVICE_NAME", "edge-gateway");
    let gateway = site.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b").serve();
    read(&gateway.client("/mcp/notes").header("traceparent", &parent("00")));
    read(&gateway.client("/mcp/notes"));
    gateway.stop();

    let request = collector.wait_for_requests(1).remove(0);
    assert_eq!(request.header("x-team"), Some("a b"));
    assert_contains(String::from_utf8_lossy(&request.body), &["edge-gateway"]);
    let [span] = &spans_at(&collector)[..] else { panic!("only the call that is not unsampled has a span") };
    assert!(span.parent_span_id.is_empty());
    assert_eq!(span.status.as_ref().unwrap().message, "upstream_error");
}

#[test]
fn a_hung_collector_holds_no_call_up_and_lost_spans_are_counted() {
    let (upstream, collector) = (Upstream::start(), Upstream::replying(Reply::hang()));
    let gateway = exporting_to(&collector, &upstream).serve();
    read(&gateway.client("/mcp/notes")).json();
    collector.wait_for_requests(1);
    read(&gateway.client("/mcp/notes")).json();
    wait_until("both spans to be dropped", || metric(&gateway, "toolgate_spans_dropped_total", &[]) == 2.0);
}
