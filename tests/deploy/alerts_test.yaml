rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a lasting platform fault pages once, however many replicas report it
    interval: 1m
    input_series:
      - series: queuelens_pending_jobs{job="queuelens", instance="a", cause="kueue/controller-down", queue="llm", outlook="stuck", party="platform", deliberate="false"}
        values: 3x60
      - series: queuelens_pending_jobs{job="queuelens", instance="b", cause="kueue/controller-down", queue="llm", outlook="stuck", party="platform", deliberate="false"}
        values: 3x60
    alert_rule_test:
      - {eval_time: 14m, alertname: QueuelensJobsStuckOnPlatform}
      - eval_time: 16m
        alertname: QueuelensJobsStuckOnPlatform
        exp_alerts:
          - exp_labels: {severity: page, job: queuelens, cause: kueue/controller-down, queue: llm}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensjobsstuckonplatform
              summary: "3 job(s) in queue llm are stuck: kueue/controller-down"
              description: "Run `queuelens why`, and `queuelens explain kueue/controller-down`."
      - {eval_time: 50m, alertname: QueuelensJobsStuckOnTenant}

  - name: a tenant's mistake opens a ticket and pages nobody
    interval: 1m
    input_series:
      - series: queuelens_namespace_pending_jobs{job="queuelens", job_namespace="team-a", cause="node/pod-too-large", queue="llm", outlook="stuck", party="tenant", deliberate="false"}
        values: 1x60
    alert_rule_test:
      - eval_time: 31m
        alertname: QueuelensJobsStuckOnTenant
        exp_alerts:
          - exp_labels: {severity: ticket, job: queuelens, job_namespace: team-a, cause: node/pod-too-large, queue: llm}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensjobsstuckontenant
              summary: "1 job(s) in queue llm need their submitter: node/pod-too-large"
              description: "Run `queuelens why`, and `queuelens explain node/pod-too-large`."
      - {eval_time: 50m, alertname: QueuelensJobsStuckOnPlatform}

  - name: a busy cluster, a deliberate hold and an acknowledged finding are quiet
    interval: 1m
    input_series:
      - series: queuelens_pending_jobs{job="queuelens", cause="kueue/quota-in-use", queue="llm", outlook="waiting", party="platform", deliberate="false"}
        values: 500x60
      - series: queuelens_pending_jobs{job="queuelens", cause="kueue/queue-stopped", queue="eval", outlook="stuck", party="platform", deliberate="true"}
        values: 20x60
      - series: queuelens_namespace_pending_jobs{job="queuelens", job_namespace="team-a", cause="kueue/deactivated", queue="eval", outlook="stuck", party="tenant", deliberate="true"}
        values: 1x60
      - series: queuelens_findings{job="queuelens", code="config/cohort-cycle", severity="error", acknowledged="true"}
        values: 2x60
      - series: queuelens_data_stale{job="queuelens"}
        values: 0x60
    promql_expr_test:
      - {eval_time: 50m, expr: ALERTS, exp_samples: []}

  - name: an error in the configuration opens a ticket
    interval: 1m
    input_series:
      - series: queuelens_findings{job="queuelens", code="config/cohort-cycle", severity="error", acknowledged="false"}
        values: 2x60
    alert_rule_test:
      - eval_time: 31m
        alertname: QueuelensConfigurationError
        exp_alerts:
          - exp_labels: {severity: ticket, job: queuelens, code: config/cohort-cycle}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensconfigurationerror
              summary: 2 object(s) have the error config/cohort-cycle
              description: "Run `queuelens check`. To accept it, annotate the object with queuelens/acknowledge=config/cohort-cycle."

  - name: QueuelensStall waits for its threshold
    interval: 1m
    input_series:
      - series: queuelens_stall_seconds{job="queuelens"}
        values: 0+60x90
    alert_rule_test:
      - {eval_time: 64m, alertname: QueuelensStall}
      - eval_time: 67m
        alertname: QueuelensStall
        exp_alerts:
          - exp_labels: {severity: ticket, job: queuelens}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensstall
              summary: "No job has started for over an hour, although the nodes have room for one that waits"
              description: "Run `queuelens why`, and `queuelens changes --since 3h`."

  - name: QueuelensJobUnexplained waits for its threshold
    interval: 1m
    input_series:
      - series: queuelens_unknown_seconds{job="queuelens", queue="llm"}
        values: 0+60x90
    alert_rule_test:
      - {eval_time: 64m, alertname: QueuelensJobUnexplained}
      - eval_time: 67m
        alertname: QueuelensJobUnexplained
        exp_alerts:
          - exp_labels: {severity: ticket, job: queuelens, queue: llm}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensjobunexplained
              summary: "A job in queue llm has waited for over an hour with no known cause"
              description: "Run `queuelens why`. It says what could not be checked."

  - name: QueuelensJobEvictedRepeatedly waits for its threshold
    interval: 1m
    input_series:
      - series: queuelens_most_evictions{job="queuelens", queue="llm"}
        values: 2x20 3x20
    alert_rule_test:
      - {eval_time: 20m, alertname: QueuelensJobEvictedRepeatedly}
      - eval_time: 27m
        alertname: QueuelensJobEvictedRepeatedly
        exp_alerts:
          - exp_labels: {severity: ticket, job: queuelens, queue: llm}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensjobevictedrepeatedly
              summary: "A job in queue llm was evicted 3 times within an hour"
              description: "Run `queuelens changes --since 1h --type evicted`."

  - name: QueuelensHistoryFailing waits for its threshold
    interval: 1m
    input_series:
      - series: queuelens_history_failing{job="queuelens"}
        values: 1x60
    alert_rule_test:
      - {eval_time: 29m, alertname: QueuelensHistoryFailing}
      - eval_time: 31m
        alertname: QueuelensHistoryFailing
        exp_alerts:
          - exp_labels: {severity: ticket, job: queuelens}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelenshistoryfailing
              summary: "queuelens cannot write its history"
              description: "The Changes page says why."

  - name: stale data pages only when no replica is current
    interval: 1m
    input_series:
      - series: queuelens_data_stale{job="queuelens", instance="a"}
        values: 1x60
      - series: queuelens_data_stale{job="queuelens", instance="b"}
        values: 0x29 1x30
    alert_rule_test:
      - {eval_time: 25m, alertname: QueuelensDataStale}
      - eval_time: 41m
        alertname: QueuelensDataStale
        exp_alerts:
          - exp_labels: {severity: page, job: queuelens}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensdatastale
              summary: queuelens no longer follows the cluster, so its other alerts are blind
              description: "The dashboard's status bar says what is wrong. Run `queuelens doctor`."

  - name: one stale cluster pages although another is current
    interval: 1m
    input_series:
      - {series: 'queuelens_data_stale{job="queuelens", cluster="east"}', values: 1x20}
      - {series: 'queuelens_data_stale{job="queuelens", cluster="west"}', values: 0x20}
    alert_rule_test:
      - eval_time: 11m
        alertname: QueuelensDataStale
        exp_alerts:
          - exp_labels: {severity: page, job: queuelens, cluster: east}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensdatastale
              summary: "east: queuelens no longer follows the cluster, so its other alerts are blind"
              description: "The dashboard's status bar says what is wrong. Run `queuelens doctor`."

  - name: no scrape at all pages
    interval: 1m
    alert_rule_test:
      - eval_time: 11m
        alertname: QueuelensAbsent
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              runbook_url: docs/runbooks.md#queuelensabsent
              summary: queuelens is not being scraped, so its other alerts are blind
              description: Check the Deployment, the NetworkPolicy and the scrape's bearer token.
