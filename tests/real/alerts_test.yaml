# For `promtool test rules`: everything is well for 20 minutes, and then nothing is.
rule_files: [../../monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="toolgate"}', values: 1x20 0x20 }
      - { series: 'toolgate_breaker_open{api="a"}', values: 0x20 1x20 }
      - { series: 'toolgate_tool_calls_total{api="a", outcome="ok"}', values: 0+100x41 }
      - { series: 'toolgate_tool_calls_total{api="a", outcome="upstream_timeout"}', values: 0+1x20 40+20x20 }
      - { series: 'toolgate_upstream_duration_seconds_bucket{api="a", le="1"}', values: 0+10x20 200x20 }
      - { series: 'toolgate_upstream_duration_seconds_bucket{api="a", le="10"}', values: 0+10x41 }
      - { series: 'toolgate_upstream_duration_seconds_bucket{api="a", le="+Inf"}', values: 0+10x41 }
      - { series: 'toolgate_refusals_total{reason="rate_limited"}', values: 0+10x41 }
      - { series: 'toolgate_refusals_total{reason="overloaded"}', values: 0x20 1+1x20 }
      - { series: 'toolgate_refusals_total{reason="issuer_unavailable"}', values: 0x20 1+1x20 }
      - { series: 'toolgate_token_exchanges_total{api="a", outcome="failed"}', values: 0x20 1+1x20 }
      - { series: 'toolgate_api_stale{api="a"}', values: 0x20 1x20 }
      - { series: toolgate_gateway_stale, values: 0x20 1x20 }
      - { series: toolgate_shared_store_up, values: 1x20 0x20 }
      - { series: toolgate_records_up, values: 1x20 0x20 }
      - { series: toolgate_audit_queue_ratio, values: 0.1x20 0.9x20 }
      - { series: toolgate_log_lines_dropped_total, values: 0x20 1+1x20 }
    promql_expr_test:
      - { eval_time: 20m, expr: ALERTS, exp_samples: [] }
      - { eval_time: 40m, expr: 'count(ALERTS{alertstate="firing"})', exp_samples: [{ labels: "{}", value: 13 }] }
