groups:
  - name: dovetail
    rules:
      - alert: DovetailMetricsMissing
        expr: time() - dovetail_status_timestamp_seconds > 300 or absent(dovetail_status_timestamp_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No fresh metrics. Look at slurmctld and at dovetail-metrics.service.
      - alert: DovetailNotInCharge
        expr: dovetail_in_charge == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} runs Slurm's own scheduler. Run dovetail check."
      - alert: DovetailUnwell
        expr: dovetail_problems > 0 and dovetail_in_charge == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "dovetail status names a problem on {{ $labels.cluster }}."
      - alert: DovetailSlowCycles
        expr: rate(dovetail_cycle_seconds_total[15m]) / rate(dovetail_cycles_total[15m]) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A planning cycle on {{ $labels.cluster }} takes more than 5 s on average."
      - alert: DovetailCoresStranded
        expr: sum without (cause) (dovetail_idle_cores{cause=~"stranded_.*|rule"}) / dovetail_cores > 0.2
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "No job can use a fifth of the cores of {{ $labels.cluster }}. Run dovetail status."
