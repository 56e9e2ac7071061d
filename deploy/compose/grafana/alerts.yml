groups:
  - name: sluice
    rules:
      - alert: SluiceProcessDown
        expr: up{job="sluice"} == 0
        for: 1m
      - alert: SluiceNotReady
        expr: sluice_ready == 0
        for: 1m
      - alert: SluiceServiceInactive
        expr: max by (service) (sluice_service_active) == 0
        for: 1m
      - alert: SluiceServiceHasNoStandby
        expr: count by (service) (sluice_service_active) < 2
        for: 1m
      - alert: SluiceLogRefusesWrites
        expr: rate(sluice_log_append_seconds_count{result="failed",writer!="barrier"}[1m]) > 0
        for: 1m
      - alert: SluiceLogSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(sluice_log_append_seconds_bucket[5m]))) > 0.1
        for: 1m
      - alert: SluiceHistoryBehind
        expr: sluice_history_lag_frames > 1000
        for: 1m
