# Each alert has an entry in docs/runbook.md, and a test in alerts.test.yml.
#
# A counter first appears with a count already in it, which `increase` does not see. Alerts on
# rare events therefore also look for a series that is new on a gateway that is not.
groups:
  - name: shapegate-gateway
    rules:
      - alert: ShapegateDown
        expr: up{job="shapegate"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The gateway {{ $labels.instance }} does not answer."
          runbook: docs/runbook.md#shapegatedown

      - alert: ShapegateDatabaseUnreachable
        expr: sum by (instance, upstream) (rate(shapegate_connect_failures_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} keeps failing to connect to {{ $labels.upstream }}."
          runbook: docs/runbook.md#shapegatedatabaseunreachable

      - alert: ShapegateRefusingConnections
        expr: sum by (instance, upstream) (increase(shapegate_connections_refused_total[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is turning clients of {{ $labels.upstream }} away."
          runbook: docs/runbook.md#shapegaterefusingconnections

      - alert: ShapegateReloadFailed
        expr: shapegate_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The map or configuration on disk is not in force on {{ $labels.instance }}."
          runbook: docs/runbook.md#shapegatereloadfailed

      - alert: ShapegateProbesFailing
        expr: |
          sum by (upstream) (rate(shapegate_probes_total{result!="answered"}[5m]))
            / sum by (upstream) (rate(shapegate_probes_total[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Most probes of {{ $labels.upstream }} fail, so scans may go unseen."
          runbook: docs/runbook.md#shapegateprobesfailing

  - name: shapegate-policy
    rules:
      - alert: ShapegateDenyingMappedPattern
        expr: |
          sum by (engine, pattern) (rate(shapegate_requests_total{verdict="denied", pattern!~"unmapped:.+|system"}[2m]))
            / sum by (engine, pattern) (rate(shapegate_requests_total[2m])) > 0.05
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.pattern }} is denied."
          runbook: docs/runbook.md#shapegatedenyingmappedpattern

      - alert: ShapegateDenyingUnmappedQueries
        expr: |
          sum by (engine) (rate(shapegate_requests_total{verdict="denied", pattern=~"unmapped:.+|system"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.engine }} queries that no pattern names keep being denied."
          runbook: docs/runbook.md#shapegatedenyingunmappedqueries

      - alert: ShapegateInjectionAttempt
        expr: |
          sum by (engine, rule) (
            increase(shapegate_violations_total{rule=~"operator-injection|server-js"}[10m]) > 0
            or (
              shapegate_violations_total{rule=~"operator-injection|server-js"}
                unless shapegate_violations_total offset 10m
                and on (job, instance) up offset 10m
            )
          )
        labels: { severity: warning }
        annotations:
          summary: "A {{ $labels.engine }} request broke the rule {{ $labels.rule }}."
          runbook: docs/runbook.md#shapegateinjectionattempt

      - alert: ShapegateAllowExpired
        expr: min by (engine, pattern) (shapegate_allow_expiry_timestamp_seconds) < time()
        labels: { severity: warning }
        annotations:
          summary: "The exception for {{ $labels.pattern }} has expired."
          runbook: docs/runbook.md#shapegateallowexpired

  - name: shapegate-patterns
    rules:
      - alert: ShapegateOverBudget
        # A pattern with little traffic drops out of the gauge between its requests.
        expr: max by (engine, pattern, limit) (max_over_time(shapegate_over_budget[2m]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pattern }} is over its budget for {{ $labels.limit }}."
          runbook: docs/runbook.md#shapegateoverbudget

      - alert: ShapegateHotKey
        expr: max by (engine, pattern) (shapegate_hot_key_share)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One key takes {{ $value | humanizePercentage }} of {{ $labels.pattern }}."
          runbook: docs/runbook.md#shapegatehotkey

      - alert: ShapegateTombstones
        expr: sum by (engine, pattern) (rate(shapegate_violations_total{rule="tombstones"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Cassandra keeps warning of tombstones or batch sizes in {{ $labels.pattern }}."
          runbook: docs/runbook.md#shapegatetombstones

      - alert: ShapegateDatabaseErrors
        # The class `other` is the application's own business: duplicate keys, failed conditions.
        expr: |
          sum by (engine, pattern, class) (rate(shapegate_upstream_errors_total{class!="other"}[5m]))
            / on (engine, pattern) group_left
          sum by (engine, pattern) (rate(shapegate_requests_total[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.pattern }} ends as {{ $labels.class }}."
          runbook: docs/runbook.md#shapegatedatabaseerrors
