global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sluice
    static_configs:
      # The --http of each service, bus server and ClickHouse. Agents, on 7814, may be added.
      - targets: ["ctl1:7812", "ctl2:7812", "ctl1:7811", "ctl2:7811", "ctl3:7811", "ctl3:7813"]
