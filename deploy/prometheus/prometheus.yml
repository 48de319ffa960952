global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

# The alerts know the jobs by these names.
scrape_configs:
  - job_name: gate
    static_configs:
      - targets: ["gate:9464"]
  - job_name: gate-monitor
    static_configs:
      - targets: ["monitor:9465"]
