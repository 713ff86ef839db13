# Each rule treats one `job` as one model: scrape each model's workers under a job of its own.
groups:
  - name: streamnb-service
    rules:
      - alert: StreamnbWorkersGone
        expr: count by (job) (last_over_time(streamnb_ready[1d])) unless count by (job) (streamnb_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers. The last log line of one that stopped by itself says why.

      - alert: StreamnbNotServing
        expr: max by (job) (streamnb_ready) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker is scoring. /status tells whether they replay, wait for labels or reconnect.

      - alert: StreamnbKafkaUnreachable
        expr: streamnb_kafka_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: This worker cannot reach Kafka.

      - alert: StreamnbFallingBehind
        expr: max by (job) (streamnb_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Messages wait for over five minutes. Add workers, up to half the number of partitions.

      - alert: StreamnbInputExpired
        expr: sum by (job, topic) (increase(streamnb_expired_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Messages left their topic before they were scored. The workers' logs have the offsets.

      - alert: StreamnbCommitsFailing
        expr: sum by (job) (increase(streamnb_commits_total{outcome="failed"}[10m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits keep failing, so batches are scored again and again.

      - alert: StreamnbManyDeadLetters
        expr: >-
          sum by (job) (rate(streamnb_dead_letters_total[10m]))
          > 0.01 * sum by (job) (rate(streamnb_messages_total[10m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the records are malformed. `streamnb tail --dead-letters` shows the causes.

      - alert: StreamnbSnapshotStale
        # An unchanged model is not written again, so age alone is no fault.
        expr: min by (job) (streamnb_snapshot_age_seconds) > 900 and min by (job) (streamnb_snapshot_lag_records) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: New labels are in no snapshot. Check Redis and the snapshot directory.

      - alert: StreamnbSnapshotStoreFailing
        expr: sum by (job, store) (increase(streamnb_snapshots_total{outcome="failed"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One of the stores keeps refusing snapshots. Scoring goes on.

  - name: streamnb-model
    rules:
      - alert: StreamnbLabelsBehind
        expr: streamnb_label_lag_records > 1000 and streamnb_ready == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: This worker scores with a model that lacks many published labels.

      - alert: StreamnbLabelsRefused
        expr: max by (job) (increase(streamnb_labels_total{outcome="refused"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The model is at one of its limits. The labels are still in the log; `streamnb status` has more.

      - alert: StreamnbPrecisionShort
        expr: >-
          max by (job, task, class) (streamnb_audited_precision{bound="high"})
          < min by (job, task, class) (streamnb_class_target)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Audits put this class's precision under its target, beyond sampling error. Label more of it.

      - alert: StreamnbDrift
        expr: max by (job, task, signal) (streamnb_drift_alarm) == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The traffic has changed. `streamnb status` and the console show the surging terms.
