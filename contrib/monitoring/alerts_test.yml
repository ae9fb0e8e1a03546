# promtool test rules alerts_test.yml. Each case has one cluster that is well and one that is not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'dovetail_status_timestamp_seconds{cluster="well"}', values: 0+60x20}
      - {series: 'dovetail_status_timestamp_seconds{cluster="ill"}', values: 0+0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: DovetailMetricsMissing}
      - eval_time: 12m
        alertname: DovetailMetricsMissing
        exp_alerts:
          - exp_labels: {cluster: ill, severity: warning}
            exp_annotations:
              summary: No fresh metrics. Look at slurmctld and at dovetail-metrics.service.
  - interval: 1m
    input_series:
      - {series: 'dovetail_in_charge{cluster="well"}', values: 1+0x10}
      - {series: 'dovetail_in_charge{cluster="ill"}', values: 1+0x10}
      - {series: 'dovetail_in_charge{cluster="stock"}', values: 0+0x10}
      - {series: 'dovetail_problems{cluster="well"}', values: 0 0 0 0 0 1 1 0 0}
      - {series: 'dovetail_problems{cluster="ill"}', values: 1+0x10}
      - {series: 'dovetail_problems{cluster="stock"}', values: 1+0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: DovetailNotInCharge
        exp_alerts:
          - exp_labels: {cluster: stock, severity: critical}
            exp_annotations: {summary: stock runs Slurm's own scheduler. Run dovetail check.}
      - eval_time: 6m
        alertname: DovetailUnwell
        exp_alerts:
          - exp_labels: {cluster: ill, severity: critical}
            exp_annotations: {summary: dovetail status names a problem on ill.}
  - interval: 1m
    input_series:
      - {series: 'dovetail_cycles_total{cluster="well"}', values: 0+4x30}
      - {series: 'dovetail_cycles_total{cluster="ill"}', values: 0+4x30}
      - {series: 'dovetail_cycle_seconds_total{cluster="well"}', values: 0+16x30}
      - {series: 'dovetail_cycle_seconds_total{cluster="ill"}', values: 0+24x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: DovetailSlowCycles
        exp_alerts:
          - exp_labels: {cluster: ill, severity: warning}
            exp_annotations: {summary: A planning cycle on ill takes more than 5 s on average.}
  - interval: 1m
    input_series:
      - {series: 'dovetail_cores{cluster="well"}', values: 100+0x70}
      - {series: 'dovetail_cores{cluster="ill"}', values: 100+0x70}
      - {series: 'dovetail_idle_cores{cluster="well",cause="no_demand"}', values: 90+0x70}
      - {series: 'dovetail_idle_cores{cluster="well",cause="rule"}', values: 10+0x70}
      - {series: 'dovetail_idle_cores{cluster="ill",cause="rule"}', values: 10+0x70}
      - {series: 'dovetail_idle_cores{cluster="ill",cause="stranded_by_memory"}', values: 15+0x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: DovetailCoresStranded
        exp_alerts:
          - exp_labels: {cluster: ill, severity: info}
            exp_annotations:
              summary: No job can use a fifth of the cores of ill. Run dovetail status.
