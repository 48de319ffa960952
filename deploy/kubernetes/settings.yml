apiVersion: v1
kind: ConfigMap
metadata: { name: gate-settings }
data:
  GATE_BOOTSTRAP: kafka:9092
  GATE_INPUT: readings
  GATE_ENVIRONMENT: production
  GATE_METRICS_HOST: 0.0.0.0
  GATE_LOG_FORMAT: json
