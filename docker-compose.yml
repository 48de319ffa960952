# Simulated devices and everything that watches them. docs/deploy.md has the addresses.
name: gate

x-gate: &gate
  image: gate:0.1.0
  build: { context: ., dockerfile: deploy/Dockerfile }
  pull_policy: never
  # Each ends if its topic is not there yet, and the next start finds it.
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  depends_on:
    kafka: { condition: service_healthy }

services:
  kafka:
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "localhost:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  devices:
    <<: *gate
    command: [simulate, readings, --bootstrap, "kafka:19092"]

  gate:
    <<: *gate
    command: [run, /etc/gate/pack, --input, readings, --bootstrap, "kafka:19092"]
    environment: { GATE_METRICS_HOST: 0.0.0.0, GATE_METRICS_PORT: "9464" }
    volumes: ["./rules/sensors:/etc/gate/pack:ro"]

  monitor:
    <<: *gate
    command: [monitor, --input, readings, --bootstrap, "kafka:19092", --store, /var/lib/gate/store]
    environment:
      GATE_METRICS_HOST: 0.0.0.0
      GATE_METRICS_PORT: "9465"
      GATE_CONSOLE_HOST: 0.0.0.0
      GATE_CONSOLE_PORT: "8464"
      GATE_CONSOLE_TOKEN: ${GATE_CONSOLE_TOKEN:?choose a password of 16 characters or more}
    # Like Kafka's data, the store lasts as long as its container.
    volumes: [/var/lib/gate]
    ports: ["127.0.0.1:8464:8464"]

  prometheus:
    image: prom/prometheus:v3.13.2
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: quay.io/prometheus/alertmanager:v0.34.0
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes: ["./deploy/alertmanager:/etc/alertmanager:ro"]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:13.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stewards.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
