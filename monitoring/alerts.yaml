# Prometheus alert rules. docs/telemetry.md says what each means and what to do.
groups:
  - name: toolgate
    rules:
      - alert: ToolgateDown
        expr: up{job=~".*toolgate.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} does not answer." }

      - alert: ToolgateBreakerOpen
        expr: max by (job, api) (toolgate_breaker_open) == 1
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The upstream of {{ $labels.api }} keeps failing." }

      - alert: ToolgateCallsFailing
        expr: |
          sum by (job, api) (rate(toolgate_tool_calls_total{outcome=~"upstream_unreachable|upstream_timeout|unavailable"}[5m]))
            / sum by (job, api) (rate(toolgate_tool_calls_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.api }} get no reply." }

      - alert: ToolgateUpstreamSlow
        expr: histogram_quantile(0.95, sum by (job, api, le) (rate(toolgate_upstream_duration_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The upstream of {{ $labels.api }} is slow." }

      - alert: ToolgateShedding
        expr: sum by (job) (rate(toolgate_refusals_total{reason="overloaded"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Calls are being shed because too many are in flight. }

      - alert: ToolgateIssuerUnavailable
        expr: sum by (job) (rate(toolgate_refusals_total{reason="issuer_unavailable"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: Tokens cannot be checked. }

      - alert: ToolgateTokenExchangeFailing
        expr: sum by (job, api) (rate(toolgate_token_exchanges_total{outcome="failed"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "No token can be had for {{ $labels.api }}." }

      - alert: ToolgateApiStale
        expr: max by (job, api) (toolgate_api_stale) == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The files of {{ $labels.api }} do not load." }

      - alert: ToolgateGatewayStale
        expr: max by (job) (toolgate_gateway_stale) == 1
        for: 2m
        labels: { severity: critical }
        annotations: { summary: gateway.toml is rejected. }

      - alert: ToolgateSharedStoreDown
        expr: toolgate_shared_store_up == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} counts quotas alone." }

      - alert: ToolgateRecordsDown
        expr: toolgate_records_up == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot use its store of records." }

      - alert: ToolgateAuditQueueFilling
        expr: toolgate_audit_queue_ratio > 0.5
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} will refuse writes unless it can store its audit records." }

      - alert: ToolgateLogLinesDropped
        expr: increase(toolgate_log_lines_dropped_total[10m]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has lost log lines." }
