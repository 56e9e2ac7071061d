apiVersion: 1
datasources:
  - name: Sluice metrics
    uid: sluice-metrics
    type: prometheus
    url: $PROMETHEUS_URL
  - name: Sluice history
    uid: sluice-history
    type: grafana-clickhouse-datasource
    jsonData: { host: $CLICKHOUSE_HOST, port: $CLICKHOUSE_PORT, protocol: native, username: analyst, defaultDatabase: sluice }
    secureJsonData: { password: $CLICKHOUSE_PASSWORD }
