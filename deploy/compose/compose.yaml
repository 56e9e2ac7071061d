# A whole cluster, each part in a container of its own. docs/compose.md is the guide.
name: sluice

x-part: &part
  image: sluice
  pull_policy: never
  init: true
  restart: unless-stopped
  depends_on: &after-setup
    setup: { condition: service_completed_successfully }
  healthcheck: &ready
    test: [CMD, sluiced, probe, "http://127.0.0.1:9100/readyz"]
    interval: 5s
    timeout: 10s
    start_period: 2m

x-server: &server
  <<: *part
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# One instance works, and the other stands by. Neither keeps anything.
x-service: &service
  <<: *server
  deploy: { replicas: 2 }
  volumes: ["server-secrets:/secrets:ro"]

x-home: &home
  { type: volume, source: home, target: /home, volume: { nocopy: true } }

services:
  # Makes the keys and passwords on the first start, and gives each part its own.
  setup:
    image: sluice
    pull_policy: never
    build: { context: ../.., dockerfile: deploy/compose/Dockerfile }
    entrypoint: [bash, /setup.sh]
    network_mode: none
    volumes:
      - ./setup.sh:/setup.sh:ro
      - keys:/keys
      - server-secrets:/secrets/server
      - clickhouse-secrets:/secrets/clickhouse
      - login-secrets:/secrets/login
      - n1-secrets:/secrets/nodes/n1
      - n2-secrets:/secrets/nodes/n2
      - *home

  bus1:
    <<: *server
    command: sluiced bus --index 1 --cred /secrets/server.cred --state /var/lib/sluice --http :9100
    volumes: ["server-secrets:/secrets:ro", "bus1:/var/lib/sluice"]
  bus2:
    <<: *server
    command: sluiced bus --index 2 --cred /secrets/server.cred --state /var/lib/sluice --http :9100
    volumes: ["server-secrets:/secrets:ro", "bus2:/var/lib/sluice"]
  bus3:
    <<: *server
    command: sluiced bus --index 3 --cred /secrets/server.cred --state /var/lib/sluice --http :9100
    volumes: ["server-secrets:/secrets:ro", "bus3:/var/lib/sluice"]

  submission:
    <<: *service
    command: sluiced serve submission --cred /secrets/server.cred --http :9100
  scheduling:
    <<: *service
    command: sluiced serve scheduling --cred /secrets/server.cred --http :9100 --conf /etc/slurm/slurm.conf
    volumes: ["server-secrets:/secrets:ro", "./etc:/etc/slurm:ro"]
  node:
    <<: *service
    command: sluiced serve node --cred /secrets/server.cred --http :9100
  accounting:
    <<: *service
    command: sluiced serve accounting --cred /secrets/server.cred --http :9100 --clickhouse /clickhouse/dsn
    volumes: ["server-secrets:/secrets:ro", "clickhouse-secrets:/clickhouse:ro"]
    depends_on:
      <<: *after-setup
      clickhouse: { condition: service_healthy }
  archive:
    <<: *service
    command: sluiced serve archive --cred /secrets/server.cred --http :9100
  gateway:
    <<: *service
    command: sluiced serve gateway --cred /secrets/server.cred --http :9100

  clickhouse:
    image: clickhouse/clickhouse-server:25.8
    restart: unless-stopped
    depends_on: *after-setup
    environment:
      CLICKHOUSE_USER: sluice
      CLICKHOUSE_PASSWORD_FILE: /secrets/password
    ulimits: { nofile: 262144 }
    volumes: ["clickhouse-secrets:/secrets:ro", "clickhouse:/var/lib/clickhouse"]
    healthcheck:
      <<: *ready
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]

  n1: &compute
    <<: *part
    hostname: n1
    command: sluiced agent --cred /secrets/machine.cred --state /var/lib/sluice --http :9100
    volumes: ["n1-secrets:/secrets:ro", "n1:/var/lib/sluice", *home]
  n2:
    <<: *compute
    hostname: n2
    volumes: ["n2-secrets:/secrets:ro", "n2:/var/lib/sluice", *home]

  login:
    <<: *part
    hostname: login
    command: sluiced login --cred /secrets/machine.cred --state /var/lib/sluice
    volumes: ["login-secrets:/secrets:ro", *home]
    healthcheck:
      <<: *ready
      test: [CMD, sinfo]

volumes:
  keys:
  server-secrets:
  clickhouse-secrets:
  login-secrets:
  n1-secrets:
  n2-secrets:
  bus1:
  bus2:
  bus3:
  clickhouse:
  n1:
  n2:
  home:
