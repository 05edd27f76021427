# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a gateway that is gone, and not one that restarts
    interval: 1m
    input_series:
      - series: 'up{job="shapegate", instance="a"}'
        values: 1 0 1 1 0x5
    alert_rule_test:
      - { alertname: ShapegateDown, eval_time: 2m }
      - alertname: ShapegateDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, job: shapegate, instance: a }
            exp_annotations:
              summary: The gateway a does not answer.
              runbook: docs/runbook.md#shapegatedown

  - name: lasting failures to connect, and not one failover
    interval: 1m
    input_series:
      - series: 'shapegate_connect_failures_total{instance="a", upstream="shop"}'
        values: 0+5x10
      - series: 'shapegate_connect_failures_total{instance="a", upstream="blog"}'
        values: 0 9x10
    alert_rule_test:
      - { alertname: ShapegateDatabaseUnreachable, eval_time: 3m }
      - alertname: ShapegateDatabaseUnreachable
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, upstream: shop }
            exp_annotations:
              summary: a keeps failing to connect to shop.
              runbook: docs/runbook.md#shapegatedatabaseunreachable

  - name: any client that is turned away
    interval: 1m
    input_series:
      - series: 'shapegate_connections_refused_total{instance="a", upstream="shop"}'
        values: 0 0 0 1x10
    alert_rule_test:
      - { alertname: ShapegateRefusingConnections, eval_time: 2m }
      - alertname: ShapegateRefusingConnections
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, upstream: shop }
            exp_annotations:
              summary: a is turning clients of shop away.
              runbook: docs/runbook.md#shapegaterefusingconnections
      - { alertname: ShapegateRefusingConnections, eval_time: 10m }

  - name: a bad file that stays
    interval: 1m
    input_series:
      - series: 'shapegate_last_reload_successful{instance="a"}'
        values: 1 0x8 1
    alert_rule_test:
      - { alertname: ShapegateReloadFailed, eval_time: 3m }
      - alertname: ShapegateReloadFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: The map or configuration on disk is not in force on a.
              runbook: docs/runbook.md#shapegatereloadfailed
      - { alertname: ShapegateReloadFailed, eval_time: 10m }

  - name: most probes failing, and not a few
    interval: 1m
    input_series:
      - series: 'shapegate_probes_total{upstream="shop", result="answered"}'
        values: 0+1x15
      - series: 'shapegate_probes_total{upstream="shop", result="timeout"}'
        values: 0+9x15
      - series: 'shapegate_probes_total{upstream="blog", result="answered"}'
        values: 0+9x15
      - series: 'shapegate_probes_total{upstream="blog", result="failed"}'
        values: 0+1x15
    alert_rule_test:
      - { alertname: ShapegateProbesFailing, eval_time: 5m }
      - alertname: ShapegateProbesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, upstream: shop }
            exp_annotations:
              summary: Most probes of shop fail, so scans may go unseen.
              runbook: docs/runbook.md#shapegateprobesfailing

  - name: denials, and not what observe would deny
    interval: 1m
    input_series:
      - series: 'shapegate_requests_total{engine="cql", pattern="feed", verdict="allowed"}'
        values: 0+30x15
      - series: 'shapegate_requests_total{engine="cql", pattern="feed", verdict="denied"}'
        values: 0+30x15
      - series: 'shapegate_requests_total{engine="cql", pattern="post", verdict="would_deny"}'
        values: 0+30x15
      - series: 'shapegate_requests_total{engine="cql", pattern="unmapped:3fa9c2d1", verdict="denied"}'
        values: 0+1x15
    alert_rule_test:
      - { alertname: ShapegateDenyingMappedPattern, eval_time: 2m }
      - alertname: ShapegateDenyingMappedPattern
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, engine: cql, pattern: feed }
            exp_annotations:
              summary: 50% of feed is denied.
              runbook: docs/runbook.md#shapegatedenyingmappedpattern
      - { alertname: ShapegateDenyingUnmappedQueries, eval_time: 5m }
      - alertname: ShapegateDenyingUnmappedQueries
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, engine: cql }
            exp_annotations:
              summary: cql queries that no pattern names keep being denied.
              runbook: docs/runbook.md#shapegatedenyingunmappedqueries

  - name: the first injection of a shape, and a later one
    interval: 1m
    input_series:
      - series: 'up{job="shapegate", instance="a"}'
        values: 1x60
      - series: 'shapegate_violations_total{job="shapegate", instance="a", engine="mongodb", pattern="unmapped:3fa9c2d1", rule="operator-injection"}'
        values: _x15 1x19 2x20
      - series: 'shapegate_violations_total{job="shapegate", instance="a", engine="mongodb", pattern="login", rule="scan"}'
        values: 0+1x60
    alert_rule_test:
      - { alertname: ShapegateInjectionAttempt, eval_time: 14m }
      - alertname: ShapegateInjectionAttempt
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, engine: mongodb, rule: operator-injection }
            exp_annotations:
              summary: A mongodb request broke the rule operator-injection.
              runbook: docs/runbook.md#shapegateinjectionattempt
      - { alertname: ShapegateInjectionAttempt, eval_time: 30m }
      - alertname: ShapegateInjectionAttempt
        eval_time: 37m
        exp_alerts:
          - exp_labels: { severity: warning, engine: mongodb, rule: operator-injection }
            exp_annotations:
              summary: A mongodb request broke the rule operator-injection.
              runbook: docs/runbook.md#shapegateinjectionattempt

  - name: an exception past its last day
    interval: 1m
    input_series:
      - series: 'shapegate_allow_expiry_timestamp_seconds{engine="cql", pattern="export"}'
        values: 300x10
    alert_rule_test:
      - { alertname: ShapegateAllowExpired, eval_time: 4m }
      - alertname: ShapegateAllowExpired
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, engine: cql, pattern: export }
            exp_annotations:
              summary: The exception for export has expired.
              runbook: docs/runbook.md#shapegateallowexpired

  - name: a breach that keeps coming back, and not a spike
    interval: 1m
    input_series:
      - series: 'shapegate_over_budget{engine="cql", pattern="feed", limit="p99"}'
        values: 1 stale 1 stale 1 stale 1 stale
      - series: 'shapegate_over_budget{engine="cql", pattern="post", limit="rows"}'
        values: 1 1 stale
    alert_rule_test:
      - { alertname: ShapegateOverBudget, eval_time: 3m }
      - alertname: ShapegateOverBudget
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, engine: cql, pattern: feed, limit: p99 }
            exp_annotations:
              summary: feed is over its budget for p99.
              runbook: docs/runbook.md#shapegateoverbudget
      - { alertname: ShapegateOverBudget, eval_time: 10m }

  - name: a key that stays hot, under any replica's hash
    interval: 1m
    input_series:
      - series: 'shapegate_hot_key_share{engine="cql", pattern="feed", key="aa"}'
        values: 0.25x5 stale
      - series: 'shapegate_hot_key_share{engine="cql", pattern="feed", key="bb"}'
        values: _x5 0.25x10
    alert_rule_test:
      - { alertname: ShapegateHotKey, eval_time: 5m }
      - alertname: ShapegateHotKey
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, engine: cql, pattern: feed }
            exp_annotations:
              summary: One key takes 25% of feed.
              runbook: docs/runbook.md#shapegatehotkey

  - name: tombstones that do not go away
    interval: 1m
    input_series:
      - series: 'shapegate_violations_total{job="shapegate", instance="a", engine="cql", pattern="feed", rule="tombstones"}'
        values: 0+1x20
      - series: 'shapegate_violations_total{job="shapegate", instance="a", engine="cql", pattern="post", rule="tombstones"}'
        values: 0 5x20
    alert_rule_test:
      - { alertname: ShapegateTombstones, eval_time: 10m }
      - alertname: ShapegateTombstones
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: warning, engine: cql, pattern: feed }
            exp_annotations:
              summary: Cassandra keeps warning of tombstones or batch sizes in feed.
              runbook: docs/runbook.md#shapegatetombstones

  - name: timeouts, and not the application's own errors
    interval: 1m
    input_series:
      - series: 'shapegate_requests_total{engine="cql", pattern="feed", verdict="allowed"}'
        values: 0+100x15
      - series: 'shapegate_upstream_errors_total{engine="cql", pattern="feed", class="timeout"}'
        values: 0+25x15
      - series: 'shapegate_upstream_errors_total{engine="cql", pattern="feed", class="other"}'
        values: 0+25x15
    alert_rule_test:
      - { alertname: ShapegateDatabaseErrors, eval_time: 5m }
      - alertname: ShapegateDatabaseErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, engine: cql, pattern: feed, class: timeout }
            exp_annotations:
              summary: 25% of feed ends as timeout.
              runbook: docs/runbook.md#shapegatedatabaseerrors
