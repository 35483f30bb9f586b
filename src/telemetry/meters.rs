//! Records Prometheus metrics. No label holds a caller, or anything that a caller chose.

use std::sync::OnceLock;
use std::time::Duration;

use metrics::{Counter, Histogram, describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

/// The upper bounds of every histogram's buckets, in seconds.
const HISTOGRAM_BUCKETS: [f64; 13] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];
/// Samples pile up until they are folded into their histograms, which happens this often.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(2);

static EXPORTER: OnceLock<PrometheusHandle> = OnceLock::new();

/// Starts recording. Until then, every metric is discarded.
pub fn start() {
    let builder = PrometheusBuilder::new().set_buckets(&HISTOGRAM_BUCKETS).expect("there are buckets");
    let recorder = builder.build_recorder();
    let exporter = EXPORTER.get_or_init(|| recorder.handle());
    _ = metrics::set_global_recorder(recorder);
    describe_metrics();
    // These are shown from the start, and not only once they have changed.
    metrics::counter!("toolgate_log_lines_dropped_total").absolute(0);
    metrics::counter!("toolgate_spans_dropped_total").absolute(0);
    metrics::counter!("toolgate_audit_records_dropped_total").absolute(0);
    metrics::counter!("toolgate_approval_webhooks_total", "outcome" => "failed").absolute(0);
    metrics::gauge!("toolgate_open_streams").set(0);
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(UPKEEP_INTERVAL);
            exporter.run_upkeep();
        }
    });
}

fn describe_metrics() {
    describe_counter!("toolgate_tool_calls_total", "Tool calls, by API, tool and outcome.");
    describe_histogram!("toolgate_tool_call_duration_seconds", "How long tool calls took, from arguments to result.");
    describe_histogram!("toolgate_upstream_duration_seconds", "How long single upstream requests took.");
    describe_counter!("toolgate_upstream_retries_total", "Upstream requests that were sent again.");
    describe_counter!("toolgate_refusals_total", "Requests and calls that the gateway refused, by reason.");
    describe_counter!("toolgate_token_exchanges_total", "Requests to token endpoints, by API and outcome.");
    describe_counter!("toolgate_approval_webhooks_total", "Announcements of requests for approval, by outcome.");
    describe_counter!("toolgate_reloads_total", "Loads of a pair or of gateway.toml, by outcome.");
    describe_counter!("toolgate_log_lines_dropped_total", "Log lines dropped because stderr did not take them.");
    describe_counter!("toolgate_spans_dropped_total", "Spans that could not be exported.");
    describe_counter!("toolgate_mcp_child_starts_total", "Child processes that were started, by API.");
    describe_gauge!("toolgate_mcp_children", "MCP servers that are running as child processes.");
    describe_gauge!("toolgate_mcp_sessions", "Sessions with an MCP server, by API.");
    describe_gauge!("toolgate_mcp_withheld", "Items of an MCP server that differ from its reviewed listing, by API.");
    describe_gauge!("toolgate_breaker_open", "1 while calls to an API fail at once.");
    describe_gauge!("toolgate_open_streams", "Clients that are listening for changes.");
    describe_gauge!("toolgate_api_stale", "1 while an API's files do not load.");
    describe_gauge!("toolgate_gateway_stale", "1 while gateway.toml is rejected.");
    describe_counter!(
        "toolgate_audit_records_dropped_total",
        "Records of reads and refusals that found the queue full."
    );
    describe_gauge!(
        "toolgate_audit_queue_ratio",
        "The part of the audit queue that is in use. At 1, writes are refused."
    );
    describe_gauge!("toolgate_records_up", "1 while the state file or PostgreSQL can be used.");
    describe_gauge!("toolgate_shared_store_up", "1 while Redis or Valkey is reachable.");
}

/// Returns every metric in Prometheus's text format.
pub fn render() -> String {
    EXPORTER.get().map(PrometheusHandle::render).unwrap_or_default()
}

/// Counts a request or a call that the gateway refused.
pub fn count_refusal(reason: &'static str) {
    metrics::counter!("toolgate_refusals_total", "reason" => reason).increment(1);
}

/// The metrics of one tool. Those that a successful call needs are looked up at the tool's first call, and kept.
#[derive(Default)]
pub struct ToolMeters(OnceLock<CachedHandles>);

struct CachedHandles {
    successes: Counter,
    durations: Histogram,
}

impl ToolMeters {
    /// Counts a call that succeeded, and its duration.
    pub fn record_success(&self, api: &str, tool: &str, duration: Duration) {
        let handles = self.handles(api, tool);
        handles.successes.increment(1);
        handles.durations.record(duration);
    }

    /// Counts a call that ended in any other way, and its duration. `outcome` is the label of that way.
    pub fn record_failure(&self, api: &str, tool: &str, outcome: &'static str, duration: Duration) {
        let handles = self.handles(api, tool);
        call_counter(api, tool, outcome).increment(1);
        handles.durations.record(duration);
    }

    fn handles(&self, api: &str, tool: &str) -> &CachedHandles {
        self.0.get_or_init(|| CachedHandles {
            successes: call_counter(api, tool, "ok"),
            durations: duration_histogram(api, tool),
        })
    }
}

fn call_counter(api: &str, tool: &str, outcome: &'static str) -> Counter {
    metrics::counter!(
        "toolgate_tool_calls_total",
        "api" => api.to_owned(),
        "tool" => tool.to_owned(),
        "outcome" => outcome
    )
}

fn duration_histogram(api: &str, tool: &str) -> Histogram {
    metrics::histogram!("toolgate_tool_call_duration_seconds", "api" => api.to_owned(), "tool" => tool.to_owned())
}
