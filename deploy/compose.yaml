# One machine: Kafka, Redis, two workers and the console. See docs/deployment.md.
# Nothing but the console asks for a password, so every port is published on 127.0.0.1 only.

x-streamnb: &streamnb
  image: streamnb:0.1.0
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  volumes: ["./streamnb.toml:/etc/streamnb/streamnb.toml:ro"]
  environment: &addresses
    STREAMNB_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    STREAMNB_REDIS__URL: redis://redis:6379/0

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # A day more than the week that `streamnb report` looks back.
      KAFKA_LOG_RETENTION_HOURS: "192"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      retries: 12

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  setup:
    <<: *streamnb
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [setup, --partitions, "12"]
    restart: on-failure
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}

  worker:
    <<: *streamnb
    command: [run]
    restart: unless-stopped
    stop_grace_period: 60s
    deploy:
      replicas: 2
    depends_on:
      setup: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz', timeout=4)"]
      interval: 15s
      start_period: 60s

  console:
    <<: *streamnb
    command: [console]
    restart: unless-stopped
    ports: ["127.0.0.1:8400:8400"]
    volumes: ["./streamnb.toml:/etc/streamnb/streamnb.toml:ro", "console:/var/lib/streamnb"]
    environment:
      <<: *addresses
      STREAMNB_CONSOLE__TOKEN: ${CONSOLE_TOKEN:?put CONSOLE_TOKEN, of 16 characters or more, in deploy/.env}
    depends_on:
      setup: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/healthz', timeout=4)"]
      interval: 15s
      start_period: 300s

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./monitoring:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # The dashboard comes from a file, so it needs viewers only, and no administrator's password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    volumes:
      - ./monitoring/grafana-source.yml:/etc/grafana/provisioning/datasources/streamnb.yml:ro
      - ./monitoring/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/streamnb.yml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/streamnb.json:ro

volumes:
  kafka:
  redis:
  console:
  prometheus:
