# Alerts on the metrics of a daily audit. For another schedule, change the times.
groups:
  - name: blobcheck
    rules:
      - alert: BlobcheckDamage
        expr: blobcheck_damaged == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.store }} has damaged model files. Run blobcheck repair on it."
          description: "The metric changes only with the next audit. After a repair, run: sudo systemctl start blobcheck-audit"

      # One audit that meets its deadline is no cause for alarm, since the next one carries on.
      - alert: BlobcheckIncomplete
        expr: blobcheck_complete == 0
        for: 26h
        labels:
          severity: warning
        annotations:
          summary: "The audit could not check all of {{ $labels.store }}."
          description: "journalctl -u blobcheck-audit shows why. Once that is fixed, run: sudo systemctl start blobcheck-audit"

      - alert: BlobcheckAuditStopped
        expr: time() - blobcheck_last_run_timestamp_seconds > 50 * 3600
        labels:
          severity: warning
        annotations:
          summary: "The last audit of {{ $labels.store }} is over two days old."

      # A host that is still scraped, and whose file of metrics is gone.
      - alert: BlobcheckReportVanished
        expr: >
          group by (job, instance) (last_over_time(blobcheck_last_run_timestamp_seconds[7d]))
          unless on (job, instance) blobcheck_last_run_timestamp_seconds
          and on (job, instance) up == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} no longer reports any audit."

      # To watch one host, copy this rule and add {instance="..."} to the metric.
      - alert: BlobcheckNeverReported
        expr: absent(blobcheck_last_run_timestamp_seconds)
        for: 26h
        labels:
          severity: warning
        annotations:
          summary: "No host reports an audit."
