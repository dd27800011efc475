# Prometheus rules for queuelens. With the Prometheus Operator, put `groups` under a PrometheusRule's `spec`.
# A busy cluster (outlook "waiting") and a deliberate hold raise nothing.
# Replicas report the same figures, so they are joined with max or min, never with sum.
groups:
  - name: queuelens
    rules:
      - alert: QueuelensJobsStuckOnPlatform
        expr: max by (job, cluster, cause, queue) (queuelens_pending_jobs{outlook="stuck", party="platform", deliberate="false"}) > 0
        for: 15m
        labels:
          severity: page
        annotations:
          runbook_url: docs/runbooks.md#queuelensjobsstuckonplatform
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} job(s) in queue {{ $labels.queue }} are stuck: {{ $labels.cause }}"
          description: "Run `queuelens why`, and `queuelens explain {{ $labels.cause }}`."

      - alert: QueuelensJobsStuckOnTenant
        expr: max by (job, cluster, job_namespace, cause, queue) (queuelens_namespace_pending_jobs{outlook="stuck", party="tenant", deliberate="false"}) > 0
        for: 30m
        labels:
          severity: ticket
        annotations:
          runbook_url: docs/runbooks.md#queuelensjobsstuckontenant
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} job(s) in queue {{ $labels.queue }} need their submitter: {{ $labels.cause }}"
          description: "Run `queuelens why`, and `queuelens explain {{ $labels.cause }}`."

      - alert: QueuelensConfigurationError
        expr: max by (job, cluster, code) (queuelens_findings{severity="error", acknowledged="false"}) > 0
        for: 30m
        labels:
          severity: ticket
        annotations:
          runbook_url: docs/runbooks.md#queuelensconfigurationerror
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} object(s) have the error {{ $labels.code }}"
          description: "Run `queuelens check`. To accept it, annotate the object with queuelens/acknowledge={{ $labels.code }}."

      - alert: QueuelensStall
        expr: min by (job, cluster) (queuelens_stall_seconds) > 3600
        for: 5m
        labels:
          severity: ticket
        annotations:
          runbook_url: docs/runbooks.md#queuelensstall
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}No job has started for over an hour, although the nodes have room for one that waits"
          description: "Run `queuelens why`, and `queuelens changes --since 3h`."

      - alert: QueuelensJobUnexplained
        expr: max by (job, cluster, queue) (queuelens_unknown_seconds) > 3600
        for: 5m
        labels:
          severity: ticket
        annotations:
          runbook_url: docs/runbooks.md#queuelensjobunexplained
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}A job in queue {{ $labels.queue }} has waited for over an hour with no known cause"
          description: "Run `queuelens why`. It says what could not be checked."

      - alert: QueuelensJobEvictedRepeatedly
        expr: max by (job, cluster, queue) (queuelens_most_evictions) >= 3
        for: 5m
        labels:
          severity: ticket
        annotations:
          runbook_url: docs/runbooks.md#queuelensjobevictedrepeatedly
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}A job in queue {{ $labels.queue }} was evicted {{ $value }} times within an hour"
          description: "Run `queuelens changes --since 1h --type evicted`."

      - alert: QueuelensHistoryFailing
        expr: max by (job, cluster) (queuelens_history_failing) == 1
        for: 30m
        labels:
          severity: ticket
        annotations:
          runbook_url: docs/runbooks.md#queuelenshistoryfailing
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}queuelens cannot write its history"
          description: "The Changes page says why."

      - alert: QueuelensDataStale
        expr: min by (job, cluster) (queuelens_data_stale) == 1
        for: 10m
        labels:
          severity: page
        annotations:
          runbook_url: docs/runbooks.md#queuelensdatastale
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}queuelens no longer follows the cluster, so its other alerts are blind"
          description: "The dashboard's status bar says what is wrong. Run `queuelens doctor`."

      - alert: QueuelensAbsent
        expr: absent(queuelens_data_stale)
        for: 10m
        labels:
          severity: page
        annotations:
          runbook_url: docs/runbooks.md#queuelensabsent
          summary: queuelens is not being scraped, so its other alerts are blind
          description: Check the Deployment, the NetworkPolicy and the scrape's bearer token.
