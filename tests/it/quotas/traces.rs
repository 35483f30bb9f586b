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

/// Makes one call under each `traceparent` with these variables, and returns what a collector got and what was logged.
fn exported_with(variables: &[(&str, &str)], parents: &[&str]) -> (Upstream, Upstream, String) {
    let upstream = Upstream::start();
    let collector = Upstream::start();
    let site = site_with(&upstream, "");
    site.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url());
    for (name, value) in variables {
        site.env(name, value);
    }
    let gateway = site.serve();
    for parent in parents {
        read(&gateway.client("/mcp/notes").header("traceparent", parent)).json();
    }
    let log = gateway.stop().stderr;
    (collector, upstream, log)
}

#[test]
fn variables_turn_export_off_and_an_unusable_one_is_named_and_stops_nothing() {
    let cases = [
        ("OTEL_SDK_DISABLED", "TRUE", 0, false),
        ("OTEL_SDK_DISABLED", "false", 1, false),
        ("OTEL_TRACES_EXPORTER", "none", 0, false),
        ("OTEL_TRACES_EXPORTER", "zipkin", 0, true),
        ("OTEL_TRACES_EXPORTER", "console, otlp", 1, false),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1:9", 0, true),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "grpc://127.0.0.1:9", 0, true),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", 1, true),
        ("OTEL_EXPORTER_OTLP_HEADERS", "nonsense", 1, true),
        ("OTEL_TRACES_SAMPLER", "xray", 1, true),
    ];
    for (name, value, spans, is_named) in cases {
        let (collector, _, log) = exported_with(&[(name, value)], &[""]);
        assert_eq!((spans_at(&collector).len(), log.contains(name)), (spans, is_named), "{name}={value}: {log}");
        assert!(!log.contains("otlp_endpoint"), "{log}");
    }
}

#[test]
fn the_headers_for_traces_replace_those_for_all_signals() {
    let variables = [("OTEL_EXPORTER_OTLP_HEADERS", "a=all,b=all"), ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "a=traces")];
    let request = exported_with(&variables, &[""]).0.only_request();
    assert_eq!([request.header("a"), request.header("b")], [Some("traces"), None]);
}

#[test]
fn the_sampler_decides_which_calls_have_a_span_and_tells_the_upstream() {
    let low_id = format!("00-{:032}-{PARENT}-01", 1);
    let parents = ["", &parent("01"), &parent("00"), &low_id];
    let cases = [
        ("always_on", "", ["01", "01", "01", "01"]),
        ("always_off", "", ["00", "00", "00", "00"]),
        ("parentbased_always_off", "", ["00", "01", "00", "01"]),
        ("parentbased_traceidratio", "0", ["00", "01", "00", "01"]),
        ("traceidratio", "0.9999999999", ["01", "01", "01", "00"]),
        ("traceidratio", "7", ["01", "01", "01", "01"]),
    ];
    for (sampler, ratio, expected) in cases {
        let variables = [("OTEL_TRACES_SAMPLER", sampler), ("OTEL_TRACES_SAMPLER_ARG", ratio)];
        let (collector, upstream, _) = exported_with(&variables, &parents);
        for (request, flags) in upstream.requests().iter().zip(expected) {
            let sent = request.header("traceparent").unwrap();
            assert!(sent.ends_with(flags) && !sent.contains("-0000000000000000-"), "{sampler}: {sent}");
        }
        assert_eq!(spans_at(&collector).len(), expected.iter().filter(|flags| **flags == "01").count(), "{sampler}");
    }
}

#[test]
fn a_batch_is_sent_again_after_a_transient_error_and_dropped_after_another() {
    let upstream = Upstream::start();
    let collector = Upstream::replying(Reply::status(503));
    let gateway = exporting_to(&collector, &upstream).serve();
    read(&gateway.client("/mcp/notes")).json();
    collector.wait_for_requests(2);
    collector.reply(Reply::status(400));
    gateway.wait_for_log(&["cannot export spans", "400"]);
    let requests = collector.requests();
    assert!(requests.iter().all(|request| request.body == requests[0].body));
    assert_eq!(metric(&gateway, "toolgate_spans_dropped_total", &[]), 1.0);
}

#[test]
fn a_span_holds_no_bound_secret() {
    let upstream = Upstream::answering(|request| Reply::json(json!({"url": request.target})).with_status(404));
    let collector = Upstream::start();
    let site = exporting_to(&collector, &upstream);
    site.api("notes", &upstream, "tools.get_note.bind.id = { env = 'NOTE' }").secret_env("NOTE", "hunter2-hunter2");
    let gateway = site.serve();
    gateway.client("/mcp/notes").call("get_note", json!({})).failure("UPSTREAM_ERROR");
    assert_eq!(upstream.only_request().path(), "/notes/hunter2-hunter2");
    let export = collector.wait_for_requests(1).remove(0);
    assert_eq!(spans_at(&collector)[0].name, "tools/call get_note");
    site.assert_no_secret_in(&String::from_utf8_lossy(&export.body));
}
