# For `promtool test rules`. Each case lists every alert that fires at a time.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy gate, with a steady fifth discarded
    interval: 1m
    input_series:
      - { series: 'up{job="gate"}', values: 1x90 }
      - { series: 'gate_records_total{topic="t",route="use"}', values: 0+80000x90 }
      - { series: 'gate_records_total{topic="t",route="discard"}', values: 0+20000x90 }
      - { series: 'gate_defects_total{id="a",severity="critical"}', values: 0x90 }
      - { series: 'gate_defects_total{id="b",severity="warning"}', values: 0+9x90 }
      - { series: 'gate_consumer_lag{topic="t"}', values: 2000x90 }
      - { series: gate_commits_total, values: 0+100x90 }
      - { series: gate_target_met, values: 1x90 }
      - { series: gate_silent_keys, values: 0x90 }
      - { series: 'gate_source_changes{direction="down"}', values: 3x90 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 60m, exp_samples: [] }

  - name: the very first critical defect, counted before the first scrape or after it
    interval: 1m
    input_series:
      - { series: 'up{job="gate"}', values: 1x30 }
      - { series: 'gate_defects_total{id="early",severity="critical",notify="n"}', values: _x10 1x20 }
      - { series: 'gate_defects_total{id="late",severity="critical",notify="n"}', values: 0x9 1x20 }
    promql_expr_test:
      - expr: count by (id, notify) (ALERTS{alertname="GateCriticalDefect", alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - { labels: '{id="early",notify="n"}', value: 1 }
          - { labels: '{id="late",notify="n"}', value: 1 }
      - { expr: ALERTS, eval_time: 25m, exp_samples: [] }

  - name: a failed scrape does not make old defects new
    interval: 1m
    input_series:
      - { series: 'up{job="gate"}', values: 1x70 }
      - { series: 'gate_defects_total{severity="critical"}', values: 7x39 stale 7x30 }
      - { series: gate_missed_records_total, values: 7x39 stale 7x30 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS[30m])', eval_time: 65m, exp_samples: [] }

  - name: everything else goes wrong after an hour
    interval: 1m
    input_series:
      - { series: 'up{job="gate"}', values: 1x60 0x20 }
      - { series: 'gate_records_total{topic="t",route="use"}', values: 0+100x80 }
      - { series: 'gate_records_total{topic="t",route="discard"}', values: 0+1x60 60+50x20 }
      - { series: 'gate_consumer_lag{topic="t"}', values: 0x60 5000x20 }
      - { series: gate_commits_total, values: 0+1x60 60x20 }
      - { series: gate_rules_stale, values: 0x60 1x20 }
      - { series: gate_registry_unavailable, values: 0x60 1x20 }
      - { series: gate_missed_records_total, values: _x61 7x20 }
      - { series: 'gate_silent_keys{notify="field"}', values: 0x60 2x20 }
      - { series: 'gate_target_met{notify="plant"}', values: 1x60 0x20 }
      - { series: gate_source_stale, values: 0x60 1x20 }
      - { series: 'gate_source_changes{direction="down"}', values: 0x60 1x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 59m, exp_samples: [] }
      - expr: count by (alertname, notify) (ALERTS{alertstate="firing"})
        eval_time: 72m
        exp_samples:
          - { labels: '{alertname="GateSilentKeys",notify="field"}', value: 1 }
          - { labels: '{alertname="GateCertaintyLost",notify="plant"}', value: 1 }
          - { labels: '{alertname="GateDiscardSurge",notify="stewards"}', value: 1 }
          - { labels: '{alertname="GateSourceStale",notify="stewards"}', value: 1 }
          - { labels: '{alertname="GateSourceWorse",notify="stewards"}', value: 1 }
          - { labels: '{alertname="GateReloadFailed",notify="stewards"}', value: 1 }
          - { labels: '{alertname="GateLagging",notify="operators"}', value: 1 }
          - { labels: '{alertname="GateStalled",notify="operators"}', value: 1 }
          - { labels: '{alertname="GateDown",notify="operators"}', value: 1 }
          - { labels: '{alertname="GateRegistryUnavailable",notify="operators"}', value: 1 }
          - { labels: '{alertname="GateMissedRecords",notify="operators"}', value: 1 }
