# Prometheus alert rules. They expect the scrape job to be named "fleetledger"; the chart puts its
# own job and namespace in that matcher's place, so every selector must carry it.
groups:
  - name: fleetledger-service
    rules:
      # absent(up == 1) would drop the labels that Alertmanager routes by.
      - alert: FleetledgerDown
        expr: |-
          max by (namespace, job) (up{job="fleetledger"}) == 0
            or absent(up{job="fleetledger"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No fleetledger replica answers scrapes.
          runbook_url: docs/runbooks.md#fleetledgerdown

      - alert: FleetledgerReplicaDown
        expr: |-
          up{job="fleetledger"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.instance }} does not answer scrapes.
          runbook_url: docs/runbooks.md#fleetledgerreplicadown

      - alert: FleetledgerDatabaseDown
        expr: |-
          max by (namespace, job) (fleetledger_database_up{job="fleetledger"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No replica can reach the database.
          runbook_url: docs/runbooks.md#fleetledgerdatabasedown

      - alert: FleetledgerReplicaCutOff
        expr: |-
          fleetledger_database_up{job="fleetledger"} == 0
            and on (namespace, job) fleetledger_database_up{job="fleetledger"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.instance }} cannot reach the database, but others can.
          runbook_url: docs/runbooks.md#fleetledgerreplicacutoff

      # One error is enough here. Those with `for` happen for a moment in any failover or rollout.
      - alert: FleetledgerDatabaseDiskFull
        expr: |-
          sum by (namespace, job) (increase(fleetledger_database_errors_total{job="fleetledger",cause="disk_full"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The database's disk is full.
          runbook_url: docs/runbooks.md#fleetledgerdatabasediskfull

      - alert: FleetledgerDatabaseConnectionLimit
        expr: |-
          sum by (namespace, job) (increase(fleetledger_database_errors_total{job="fleetledger",cause="too_many_connections"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The database is refusing connections, because it has too many.
          runbook_url: docs/runbooks.md#fleetledgerdatabaseconnectionlimit

      - alert: FleetledgerDatabaseOutOfMemory
        expr: |-
          sum by (namespace, job) (increase(fleetledger_database_errors_total{job="fleetledger",cause="out_of_memory"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The database ran out of memory.
          runbook_url: docs/runbooks.md#fleetledgerdatabaseoutofmemory

      - alert: FleetledgerDatabaseReadOnly
        expr: |-
          sum by (namespace, job) (increase(fleetledger_database_errors_total{job="fleetledger",cause="read_only"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The database refuses writes, because it is read-only.
          runbook_url: docs/runbooks.md#fleetledgerdatabasereadonly

      # A refusal such as INSUFFICIENT_FUNDS is an answer, so it does not count.
      - alert: FleetledgerCallsFailing
        expr: |-
          sum by (namespace, job) (rate(fleetledger_calls_total{job="fleetledger",reason=~"UNAVAILABLE|DEADLINE_EXCEEDED|INTERNAL|UNKNOWN"}[5m]))
            / sum by (namespace, job) (rate(fleetledger_calls_total{job="fleetledger"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of calls end in a fault.
          runbook_url: docs/runbooks.md#fleetledgercallsfailing

      # Settle is left out because a game server that calls it often is slowed on purpose.
      - alert: FleetledgerOverloaded
        expr: |-
          sum by (namespace, job) (rate(fleetledger_calls_total{job="fleetledger",method!="Settle",reason="RESOURCE_EXHAUSTED"}[5m]))
            / sum by (namespace, job) (rate(fleetledger_calls_total{job="fleetledger",method!="Settle"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of calls are turned away for lack of capacity.
          runbook_url: docs/runbooks.md#fleetledgeroverloaded

      - alert: FleetledgerPurchasesSlow
        expr: |-
          histogram_quantile(0.99, sum by (namespace, job, le) (
            rate(fleetledger_call_duration_seconds_bucket{job="fleetledger",method=~"Record|Charge|Hold|Capture"}[5m])
          )) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of purchases take over half a second.
          runbook_url: docs/runbooks.md#fleetledgerpurchasesslow

      - alert: FleetledgerPoolExhausted
        expr: |-
          histogram_quantile(0.99, sum by (namespace, job, le) (
            rate(fleetledger_pool_wait_seconds_bucket{job="fleetledger"}[5m])
          )) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Work waits over 100 ms for a database connection.
          runbook_url: docs/runbooks.md#fleetledgerpoolexhausted

      - alert: FleetledgerBadTokens
        expr: |-
          sum by (namespace, job) (rate(fleetledger_calls_total{job="fleetledger",reason="BAD_TOKEN"}[5m]))
            / sum by (namespace, job) (rate(fleetledger_calls_total{job="fleetledger"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of calls carry a bad token.
          runbook_url: docs/runbooks.md#fleetledgerbadtokens

  - name: fleetledger-ledger
    rules:
      # The series is born at 1, so increase() would miss the first finding.
      - alert: FleetledgerChainBroken
        expr: |-
          max by (namespace, job, tenant) (
            max_over_time(fleetledger_chain_findings_total{job="fleetledger"}[15m])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Stored rows of tenant {{ $labels.tenant }} do not match their hash chain.
          runbook_url: docs/runbooks.md#fleetledgerchainbroken

      # Every replica reports the same backlog, hence max.
      - alert: FleetledgerSessionBacklog
        expr: |-
          max by (namespace, job, tenant) (fleetledger_session_backlog_age_seconds{job="fleetledger"})
            > max by (namespace, job, tenant) (fleetledger_backlog_advisory_age_seconds{job="fleetledger"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Sessions of tenant {{ $labels.tenant }} are not settling.
          runbook_url: docs/runbooks.md#fleetledgersessionbacklog

      - alert: FleetledgerAccrualBacklog
        expr: |-
          max by (namespace, job, tenant) (fleetledger_accrual_backlog_age_seconds{job="fleetledger"})
            > max by (namespace, job, tenant) (fleetledger_backlog_advisory_age_seconds{job="fleetledger"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Parked shares of tenant {{ $labels.tenant }} are not draining.
          runbook_url: docs/runbooks.md#fleetledgeraccrualbacklog

      # Critical because, unlike the other backlogs, it keeps money from players.
      - alert: FleetledgerHoldsOverdue
        expr: |-
          max by (namespace, job, tenant) (fleetledger_overdue_holds_age_seconds{job="fleetledger"}) > 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Expired holds of tenant {{ $labels.tenant }} are not returning to wallets.
          runbook_url: docs/runbooks.md#fleetledgerholdsoverdue

      - alert: FleetledgerRenewalsOverdue
        expr: |-
          max by (namespace, job, tenant) (fleetledger_overdue_renewals_age_seconds{job="fleetledger"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Subscriptions of tenant {{ $labels.tenant }} are not renewing.
          runbook_url: docs/runbooks.md#fleetledgerrenewalsoverdue

      # An hour, since many lots end at the same moment, and none can be spent meanwhile.
      - alert: FleetledgerLotsOverdue
        expr: |-
          max by (namespace, job, tenant) (fleetledger_overdue_lots_age_seconds{job="fleetledger"}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Expired money of tenant {{ $labels.tenant }} is not being booked.
          runbook_url: docs/runbooks.md#fleetledgerlotsoverdue

      - alert: FleetledgerWorkerStalled
        expr: |-
          time() - max by (namespace, job, task) (
            fleetledger_worker_last_success_timestamp_seconds{job="fleetledger"}
          ) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica has finished the {{ $labels.task }} task for 10 minutes.
          runbook_url: docs/runbooks.md#fleetledgerworkerstalled

      - alert: FleetledgerWorkerFailing
        expr: |-
          sum by (namespace, job, task) (rate(fleetledger_worker_failures_total{job="fleetledger"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.task }} task keeps failing.
          runbook_url: docs/runbooks.md#fleetledgerworkerfailing
