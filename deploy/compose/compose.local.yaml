# Runs the cluster with no registry: the embedded ClickHouse, on the base image from base-image.sh.
#
#   ./base-image.sh && docker compose -f compose.yaml -f compose.local.yaml up --build --wait
services:
  setup:
    build: { context: ., dockerfile: Dockerfile.local }

  clickhouse:
    image: sluice
    pull_policy: never
    init: true
    command: sluiced clickhouse --cred /secrets/server.cred --state /var/lib/sluice --listen clickhouse --port 9000 --http :9100
    environment: !override
      CHDB_LIB_PATH: /usr/local/lib/libchdb.so
    ulimits: !reset {}
    volumes: !override
      - server-secrets:/secrets:ro
      - engine:/var/lib/sluice
      - ../../bin/libchdb.so:/usr/local/lib/libchdb.so:ro
    healthcheck:
      test: [CMD, sluiced, probe, "http://127.0.0.1:9100/readyz"]

  accounting:
    volumes: ["engine:/clickhouse:ro"]

volumes:
  engine:
