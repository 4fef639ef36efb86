# Prometheus alert rules. Every replica reports the same shared figures, hence the max().
groups:
  - name: attache
    rules:
      - alert: AttacheDeadLetters
        expr: max(attache_dead_letters) > 0
        labels: { severity: warning }
        annotations:
          summary: Cleanup has given up on {{ $value }} files.
          description: GET /v1/admin/dead-letters gives each reason. Mend the cause, then retry them.

      - alert: AttacheNeedsReview
        expr: max(attache_needs_review) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Something needs an operator's review.
          description: Run `attache status` to see the alarm.

      - alert: AttacheCleanupStopped
        expr: >
          time() - max(attache_job_last_run_timestamp_seconds{name="cleanup"}) > 3600
          or absent(attache_job_last_run_timestamp_seconds{name="cleanup"})
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Cleanup has not finished a round for an hour.

      - alert: AttacheDailyJobStopped
        expr: time() - max by (name) (attache_job_last_run_timestamp_seconds{name=~"purge-bin|reconcile"}) > 2 * 86400
        labels: { severity: warning }
        annotations:
          summary: The daily job {{ $labels.name }} has not run for two days.

      - alert: AttacheWebhooksFailing
        expr: >
          sum(rate(attache_webhook_tries_total{outcome="failed"}[15m]))
          > 0.5 * sum(rate(attache_webhook_tries_total[15m]))
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Most tries to send a webhook are failing.
          description: GET /v1/webhooks, or a tenant's, shows each one's backlog and last error.
