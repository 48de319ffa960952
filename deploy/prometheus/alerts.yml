groups:
  # These take their severity and notify labels from the pack.
  - name: gate-data
    rules:
      - alert: GateCriticalDefect
        # increase() needs two samples, so it misses what a series had counted when it was first seen.
        expr: |
          sum by (topic, id, severity, notify) (
            (gate_defects_total{severity="critical"} > 0 unless last_over_time(gate_defects_total[1d] offset 5m))
            or increase(gate_defects_total{severity="critical"}[5m]) > 0
          )
        annotations:
          summary: 'About {{ printf "%.0f" $value }} of {{ $labels.id }} on {{ $labels.topic }} in five minutes.'

      - alert: GateSilentKeys
        expr: sum by (severity, notify) (gate_silent_keys) > 0
        annotations:
          summary: "{{ $value }} keys have fallen silent. The console's Devices page names them."

      - alert: GateCertaintyLost
        expr: max by (environment, group, target, severity, notify) (gate_target_met) == 0
        for: 1m
        annotations:
          summary: "{{ $labels.target }} misses its requirement. The console's Models page says which source to improve."

  - name: gate-stewards
    rules:
      - alert: GateDiscardSurge
        # Over a tenth of the records, and three times the share of the hours before, if there were any.
        expr: |
          (
            sum by (topic) (rate(gate_records_total{route="discard"}[5m]))
            / sum by (topic) (rate(gate_records_total[5m]))
          ) > 0.1
          unless
          (
            sum by (topic) (rate(gate_records_total{route="discard"}[5m]))
            / sum by (topic) (rate(gate_records_total[5m]))
          ) < 3 * (
            sum by (topic) (rate(gate_records_total{route="discard"}[6h] offset 30m))
            / sum by (topic) (rate(gate_records_total[6h] offset 30m))
          )
        for: 5m
        labels: { severity: warning, notify: stewards }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.topic }} is being discarded."

      - alert: GateSourceStale
        expr: max by (environment, group, source) (gate_source_stale) == 1
        for: 1m
        labels: { severity: warning, notify: stewards }
        annotations:
          summary: "{{ $labels.source }} has been silent for longer than its model predicts."

      - alert: GateSourceWorse
        expr: |
          max by (environment, group, source) (
            gate_source_changes{direction="down"} - min_over_time(gate_source_changes[15m])
          ) > 0
        labels: { severity: warning, notify: stewards }
        annotations:
          summary: "The accuracy of {{ $labels.source }} fell further than its model predicts."

      - alert: GateReloadFailed
        expr: gate_rules_stale == 1
        labels: { severity: warning, notify: stewards }
        annotations:
          summary: "The pack's files do not load, so {{ $labels.instance }} runs older rules. Its log says why."

  - name: gate-operators
    rules:
      - alert: GateLagging
        expr: |
          sum by (topic) (gate_consumer_lag) > 1000
          and sum by (topic) (gate_consumer_lag) > 60 * sum by (topic) (rate(gate_records_total[5m]))
        for: 5m
        labels: { severity: warning, notify: operators }
        annotations:
          summary: "{{ $value | humanize }} records of {{ $labels.topic }} wait, which is over a minute's work."

      - alert: GateStalled
        expr: |
          sum by (job, instance) (gate_consumer_lag) > 0
          and sum by (job, instance) (increase(gate_commits_total[3m])) == 0
        for: 2m
        labels: { severity: critical, notify: operators }
        annotations:
          summary: "Records wait, and {{ $labels.instance }} commits nothing."

      - alert: GateDown
        expr: up{job=~"gate|gate-monitor"} == 0 or absent(up{job="gate"})
        for: 2m
        labels: { severity: critical, notify: operators }
        annotations:
          summary: "{{ $labels.job }} {{ $labels.instance }} does not answer."

      - alert: GateRegistryUnavailable
        expr: gate_registry_unavailable == 1
        for: 2m
        labels: { severity: critical, notify: operators }
        annotations:
          summary: "{{ $labels.instance }} is paused until the schema registry answers."

      - alert: GateMissedRecords
        expr: |
          sum by (topic) (
            (gate_missed_records_total > 0 unless last_over_time(gate_missed_records_total[1d] offset 15m))
            or increase(gate_missed_records_total[15m]) > 0
          )
        labels: { severity: critical, notify: operators }
        annotations:
          summary: "Retention deleted records of {{ $labels.topic }} before the gate read them."
