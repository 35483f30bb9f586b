//! Prometheus metrics. No label holds a caller, or anything that a caller chose.

use std::sync::OnceLock;
use std::time::Duration;

use metrics::{Counter, Histogram, describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

const SECONDS: [f64; 13] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];
/// Samples pile up until they are folded into their histograms.
const UPKEEP_EVERY: Duration = Duration::from_secs(2);

static EXPORTER: OnceLock<PrometheusHandle> = OnceLock::new();

pub fn start() {
    let recorder = PrometheusBuilder::new().set_buckets(&SECONDS).expect("there are buckets").build_recorder();
    let exporter = EXPORTER.get_or_init(|| recorder.handle());
    _ = metrics::set_global_recorder(recorder);
    describe_counter!("toolgate_tool_calls_total", "Tool calls, by API, tool and outcome.");
    describe_histogram!("toolgate_tool_call_duration_seconds", "How long tool calls took, from arguments to result.");
    describe_histogram!("toolgate_upstream_duration_seconds", "How long single upstream requests took.");
    describe_counter!("toolgate_upstream_retries_total", "Upstream requests that were sent again.");
    describe_counter!("toolgate_refusals_total", "Requests and calls that the gateway refused, by reason.");
    describe_counter!("toolgate_token_exchanges_total", "Requests to token endpoints, by API and outcome.");
    describe_counter!("toolgate_reloads_total", "Loads of a pair or of gateway.toml, by outcome.");
    describe_counter!("toolgate_log_lines_dropped_total", "Log lines dropped because stderr did not take them.");
    describe_counter!("toolgate_spans_dropped_total", "Spans that could not be exported.");
    describe_gauge!("toolgate_breaker_open", "1 while calls to an API fail at once.");
    describe_gauge!("toolgate_open_streams", "Clients that are listening for changes.");
    describe_gauge!("toolgate_api_stale", "1 while an API's files do not load.");
    describe_gauge!("toolgate_gateway_stale", "1 while gateway.toml is rejected.");
    describe_gauge!("toolgate_shared_store_up", "1 while Redis or Valkey is reachable.");
    metrics::counter!("toolgate_log_lines_dropped_total").absolute(0);
    metrics::counter!("toolgate_spans_dropped_total").absolute(0);
    metrics::gauge!("toolgate_open_streams").set(0);
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(UPKEEP_EVERY);
            exporter.run_upkeep();
        }
    });
}

pub fn render() -> String {
    EXPORTER.get().map(PrometheusHandle::render).unwrap_or_default()
}

pub fn count_refusal(reason: &'static str) {
    metrics::counter!("toolgate_refusals_total", "reason" => reason).increment(1);
}

/// The handles that a successful call needs, looked up at a tool's first call and kept.
#[derive(Default)]
pub struct ToolMeters(OnceLock<(Counter, Histogram)>);

impl ToolMeters {
    pub fn record(&self, api: &str, tool: &str, outcome: &'static str, duration: Duration) {
        let calls = |outcome| metrics::counter!("toolgate_tool_calls_total", "api" => api.to_owned(), "tool" => tool.to_owned(), "outcome" => outcome);
        let durations = || metrics::histogram!("toolgate_tool_call_duration_seconds", "api" => api.to_owned(), "tool" => tool.to_owned());
        let (successes, durations) = self.0.get_or_init(|| (calls("ok"), durations()));
        if outcome == "ok" {
            successes.increment(1)
        } else {
            calls(outcome).increment(1)
        }
        durations.record(duration);
    }
}
