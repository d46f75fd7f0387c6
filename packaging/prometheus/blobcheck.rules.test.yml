# promtool test rules blobcheck.rules.test.yml
rule_files: [blobcheck.rules.yml]
evaluation_interval: 5m
tests:
  - name: an intact store that is audited daily raises no alert
    interval: 5m
    input_series:
      - {series: 'up{instance="a"}', values: 1x720}
      - {series: 'blobcheck_damaged{instance="a",store="/s"}', values: 0x720}
      - {series: 'blobcheck_complete{instance="a",store="/s"}', values: 1x287 0x287 1x144}
      - series: 'blobcheck_last_run_timestamp_seconds{instance="a",store="/s"}'
        values: 0x287 86400x287 172800x144
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[60h])', eval_time: 60h, exp_samples: []}

  - name: damage alerts at once, an incomplete audit after a day, a stopped one after two
    interval: 5m
    input_series:
      - {series: 'blobcheck_damaged{store="/s"}', values: 1x720}
      - {series: 'blobcheck_complete{store="/s"}', values: 0x720}
      - {series: 'blobcheck_last_run_timestamp_seconds{store="/s"}', values: 0x720}
    alert_rule_test:
      - alertname: BlobcheckDamage
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical, store: /s}
            exp_annotations:
              summary: /s has damaged model files. Run blobcheck repair on it.
              description: "The metric changes only with the next audit. After a repair, run: sudo systemctl start blobcheck-audit"
      - alertname: BlobcheckIncomplete
        eval_time: 27h
        exp_alerts:
          - exp_labels: {severity: warning, store: /s}
            exp_annotations:
              summary: The audit could not check all of /s.
              description: "journalctl -u blobcheck-audit shows why. Once that is fixed, run: sudo systemctl start blobcheck-audit"
      - {alertname: BlobcheckAuditStopped, eval_time: 49h, exp_alerts: []}
      - alertname: BlobcheckAuditStopped
        eval_time: 51h
        exp_alerts:
          - exp_labels: {severity: warning, store: /s}
            exp_annotations: {summary: The last audit of /s is over two days old.}

  - name: a host whose metrics vanish alerts, unless it is down
    interval: 5m
    input_series:
      - {series: 'up{instance="a"}', values: 1x48}
      - {series: 'up{instance="down"}', values: 1x12 0x36}
      - {series: 'blobcheck_last_run_timestamp_seconds{instance="a",store="/s"}', values: 0x12}
      - {series: 'blobcheck_last_run_timestamp_seconds{instance="down",store="/s"}', values: 0x12}
    alert_rule_test:
      - alertname: BlobcheckReportVanished
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a no longer reports any audit.}

  - name: an audit that never reported alerts after a day
    interval: 5m
    input_series:
      - {series: 'up{instance="a"}', values: 1x360}
    alert_rule_test:
      - {alertname: BlobcheckNeverReported, eval_time: 25h, exp_alerts: []}
      - alertname: BlobcheckNeverReported
        eval_time: 27h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No host reports an audit.}
