# For `promtool test rules`. Samples are a minute apart; a check without exp_alerts expects none.
rule_files: [../../charts/fleetledger/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one replica is enough
    interval: 1m
    input_series:
      - series: up{job="fleetledger",instance="a"}
        values: "0x41"
      - series: up{job="fleetledger",instance="b"}
        values: "1x20 0x20"
    alert_rule_test:
      - {alertname: FleetledgerDown, eval_time: 20m}
      - {alertname: FleetledgerDown, eval_time: 22m}
      - alertname: FleetledgerDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: critical}
            exp_annotations:
              summary: No fleetledger replica answers scrapes.
              runbook_url: docs/runbooks.md#fleetledgerdown

  - name: the targets vanish
    interval: 1m
    input_series:
      - series: up{job="fleetledger",instance="a"}
        values: "1x20 stale"
    alert_rule_test:
      - {alertname: FleetledgerDown, eval_time: 20m}
      - alertname: FleetledgerDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: critical}
            exp_annotations:
              summary: No fleetledger replica answers scrapes.
              runbook_url: docs/runbooks.md#fleetledgerdown

  - name: a replica stays down
    interval: 1m
    input_series:
      - series: up{job="fleetledger",instance="b"}
        values: "1x41"
      - series: up{job="fleetledger",instance="a"}
        values: "1x20 0x20"
    alert_rule_test:
      - {alertname: FleetledgerReplicaDown, eval_time: 20m}
      - {alertname: FleetledgerReplicaDown, eval_time: 25m}
      - alertname: FleetledgerReplicaDown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: fleetledger, instance: a, severity: warning}
            exp_annotations:
              summary: Replica a does not answer scrapes.
              runbook_url: docs/runbooks.md#fleetledgerreplicadown

  - name: the last replica loses the database
    interval: 1m
    input_series:
      - series: fleetledger_database_up{job="fleetledger",instance="a"}
        values: "0x41"
      - series: fleetledger_database_up{job="fleetledger",instance="b"}
        values: "1x20 0x20"
    alert_rule_test:
      - {alertname: FleetledgerDatabaseDown, eval_time: 20m}
      - {alertname: FleetledgerDatabaseDown, eval_time: 21m}
      - alertname: FleetledgerDatabaseDown
        eval_time: 23m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: critical}
            exp_annotations:
              summary: No replica can reach the database.
              runbook_url: docs/runbooks.md#fleetledgerdatabasedown

  - name: one replica is cut off, and then all
    interval: 1m
    input_series:
      - series: fleetledger_database_up{job="fleetledger",instance="a"}
        values: "1x5 0x35"
      - series: fleetledger_database_up{job="fleetledger",instance="b"}
        values: "1x20 0x20"
    alert_rule_test:
      - {alertname: FleetledgerReplicaCutOff, eval_time: 5m}
      - {alertname: FleetledgerReplicaCutOff, eval_time: 30m}
      - alertname: FleetledgerReplicaCutOff
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: fleetledger, instance: a, severity: warning}
            exp_annotations:
              summary: Replica a cannot reach the database, but others can.
              runbook_url: docs/runbooks.md#fleetledgerreplicacutoff

  - name: faults count and refusals do not
    interval: 1m
    input_series:
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Charge",reason="OK"}
        values: "0+600x41"
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Charge",reason="INSUFFICIENT_FUNDS"}
        values: "0+600x41"
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Charge",reason="UNAVAILABLE"}
        values: "0x20 0+60x20"
    alert_rule_test:
      - {alertname: FleetledgerCallsFailing, eval_time: 20m}
      - alertname: FleetledgerCallsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: critical}
            exp_annotations:
              summary: More than 1% of calls end in a fault.
              runbook_url: docs/runbooks.md#fleetledgercallsfailing

  - name: slowing Settle is not overload
    interval: 1m
    input_series:
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Charge",reason="OK"}
        values: "0+600x41"
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Settle",reason="RESOURCE_EXHAUSTED"}
        values: "0+600x41"
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Charge",reason="RESOURCE_EXHAUSTED"}
        values: "0x20 0+60x20"
    alert_rule_test:
      - {alertname: FleetledgerOverloaded, eval_time: 20m}
      - alertname: FleetledgerOverloaded
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: critical}
            exp_annotations:
              summary: More than 1% of calls are turned away for lack of capacity.
              runbook_url: docs/runbooks.md#fleetledgeroverloaded

  - name: purchases slow down
    interval: 1m
    input_series:
      - series: fleetledger_call_duration_seconds_bucket{job="fleetledger",instance="a",le="0.1",method="Record"}
        values: "0+600x20 12000x20"
      - series: fleetledger_call_duration_seconds_bucket{job="fleetledger",instance="a",le="2.5",method="Record"}
        values: "0+600x41"
      - series: fleetledger_call_duration_seconds_bucket{job="fleetledger",instance="a",le="+Inf",method="Record"}
        values: "0+600x41"
    alert_rule_test:
      - {alertname: FleetledgerPurchasesSlow, eval_time: 20m}
      - alertname: FleetledgerPurchasesSlow
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: warning}
            exp_annotations:
              summary: More than 1% of purchases take over half a second.
              runbook_url: docs/runbooks.md#fleetledgerpurchasesslow

  - name: the pool runs dry
    interval: 1m
    input_series:
      - series: fleetledger_pool_wait_seconds_bucket{job="fleetledger",instance="a",le="0.01"}
        values: "0+600x20 12000x20"
      - series: fleetledger_pool_wait_seconds_bucket{job="fleetledger",instance="a",le="1"}
        values: "0+600x41"
      - series: fleetledger_pool_wait_seconds_bucket{job="fleetledger",instance="a",le="+Inf"}
        values: "0+600x41"
    alert_rule_test:
      - {alertname: FleetledgerPoolExhausted, eval_time: 20m}
      - alertname: FleetledgerPoolExhausted
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: warning}
            exp_annotations:
              summary: Work waits over 100 ms for a database connection.
              runbook_url: docs/runbooks.md#fleetledgerpoolexhausted

  - name: bad tokens go from a trickle to a tenth
    interval: 1m
    input_series:
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Charge",reason="OK"}
        values: "0+600x41"
      - series: fleetledger_calls_total{job="fleetledger",instance="a",method="Charge",reason="BAD_TOKEN"}
        values: "0+1x20 21+60x20"
    alert_rule_test:
      - {alertname: FleetledgerBadTokens, eval_time: 20m}
      - alertname: FleetledgerBadTokens
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: warning}
            exp_annotations:
              summary: More than 5% of calls carry a bad token.
              runbook_url: docs/runbooks.md#fleetledgerbadtokens

  - name: the first finding pages, until its replica is gone
    interval: 1m
    input_series:
      - series: fleetledger_chain_findings_total{job="fleetledger",instance="a",tenant="t1"}
        values: "_x10 1x10 stale"
    alert_rule_test:
      - {alertname: FleetledgerChainBroken, eval_time: 9m}
      - {alertname: FleetledgerChainBroken, eval_time: 40m}
      - alertname: FleetledgerChainBroken
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: fleetledger, tenant: t1, severity: critical}
            exp_annotations:
              summary: Stored rows of tenant t1 do not match their hash chain.
              runbook_url: docs/runbooks.md#fleetledgerchainbroken

  - name: each tenant's sessions have their own threshold
    interval: 1m
    input_series:
      - series: fleetledger_session_backlog_age_seconds{job="fleetledger",instance="a",tenant="t1"}
        values: "200x20 400x20"
      - series: fleetledger_session_backlog_age_seconds{job="fleetledger",instance="b",tenant="t1"}
        values: "200x20 400x20"
      - series: fleetledger_backlog_advisory_age_seconds{job="fleetledger",instance="a",tenant="t1"}
        values: "300x41"
      - series: fleetledger_session_backlog_age_seconds{job="fleetledger",instance="a",tenant="t2"}
        values: "400x41"
      - series: fleetledger_backlog_advisory_age_seconds{job="fleetledger",instance="a",tenant="t2"}
        values: "3600x41"
    alert_rule_test:
      - {alertname: FleetledgerSessionBacklog, eval_time: 20m}
      - {alertname: FleetledgerSessionBacklog, eval_time: 23m}
      - alertname: FleetledgerSessionBacklog
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: fleetledger, tenant: t1, severity: warning}
            exp_annotations:
              summary: Sessions of tenant t1 are not settling.
              runbook_url: docs/runbooks.md#fleetledgersessionbacklog

  - name: each tenant's accruals have their own threshold
    interval: 1m
    input_series:
      - series: fleetledger_accrual_backlog_age_seconds{job="fleetledger",instance="a",tenant="t1"}
        values: "200x20 400x20"
      - series: fleetledger_accrual_backlog_age_seconds{job="fleetledger",instance="b",tenant="t1"}
        values: "200x20 400x20"
      - series: fleetledger_backlog_advisory_age_seconds{job="fleetledger",instance="a",tenant="t1"}
        values: "300x41"
      - series: fleetledger_accrual_backlog_age_seconds{job="fleetledger",instance="a",tenant="t2"}
        values: "400x41"
      - series: fleetledger_backlog_advisory_age_seconds{job="fleetledger",instance="a",tenant="t2"}
        values: "3600x41"
    alert_rule_test:
      - {alertname: FleetledgerAccrualBacklog, eval_time: 20m}
      - {alertname: FleetledgerAccrualBacklog, eval_time: 23m}
      - alertname: FleetledgerAccrualBacklog
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: fleetledger, tenant: t1, severity: warning}
            exp_annotations:
              summary: Parked shares of tenant t1 are not draining.
              runbook_url: docs/runbooks.md#fleetledgeraccrualbacklog

  - name: holds stop expiring
    interval: 1m
    input_series:
      - series: fleetledger_overdue_holds_age_seconds{job="fleetledger",instance="a",tenant="t1"}
        values: "100x20 160+60x20"
      - series: fleetledger_overdue_holds_age_seconds{job="fleetledger",instance="b",tenant="t1"}
        values: "100x20 160+60x20"
    alert_rule_test:
      - {alertname: FleetledgerHoldsOverdue, eval_time: 20m}
      - alertname: FleetledgerHoldsOverdue
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: fleetledger, tenant: t1, severity: critical}
            exp_annotations:
              summary: Expired holds of tenant t1 are not returning to wallets.
              runbook_url: docs/runbooks.md#fleetledgerholdsoverdue

  - name: renewals stop
    interval: 1m
    input_series:
      - series: fleetledger_overdue_renewals_age_seconds{job="fleetledger",instance="a",tenant="t1"}
        values: "500x20 660+60x20"
      - series: fleetledger_overdue_renewals_age_seconds{job="fleetledger",instance="b",tenant="t1"}
        values: "500x20 660+60x20"
    alert_rule_test:
      - {alertname: FleetledgerRenewalsOverdue, eval_time: 20m}
      - alertname: FleetledgerRenewalsOverdue
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: fleetledger, tenant: t1, severity: warning}
            exp_annotations:
              summary: Subscriptions of tenant t1 are not renewing.
              runbook_url: docs/runbooks.md#fleetledgerrenewalsoverdue

  - name: lots stop expiring
    interval: 1m
    input_series:
      - series: fleetledger_overdue_lots_age_seconds{job="fleetledger",instance="a",tenant="t1"}
        values: "0+60x80"
    alert_rule_test:
      - {alertname: FleetledgerLotsOverdue, eval_time: 60m}
      - alertname: FleetledgerLotsOverdue
        eval_time: 70m
        exp_alerts:
          - exp_labels: {job: fleetledger, tenant: t1, severity: warning}
            exp_annotations:
              summary: Expired money of tenant t1 is not being booked.
              runbook_url: docs/runbooks.md#fleetledgerlotsoverdue

  - name: the last working replica stalls
    interval: 1m
    input_series:
      - series: fleetledger_worker_last_success_timestamp_seconds{job="fleetledger",instance="a",task="drain"}
        values: "0x41"
      - series: fleetledger_worker_last_success_timestamp_seconds{job="fleetledger",instance="b",task="drain"}
        values: "0+60x20 1200x20"
    alert_rule_test:
      - {alertname: FleetledgerWorkerStalled, eval_time: 20m}
      - {alertname: FleetledgerWorkerStalled, eval_time: 28m}
      - alertname: FleetledgerWorkerStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: fleetledger, task: drain, severity: critical}
            exp_annotations:
              summary: No replica has finished the drain task for 10 minutes.
              runbook_url: docs/runbooks.md#fleetledgerworkerstalled

  - name: one failure is forgiven and a run of them is not
    interval: 1m
    input_series:
      - series: fleetledger_worker_failures_total{job="fleetledger",instance="a",task="settle"}
        values: "0x4 1x15 2+1x20"
    alert_rule_test:
      - {alertname: FleetledgerWorkerFailing, eval_time: 8m}
      - {alertname: FleetledgerWorkerFailing, eval_time: 16m}
      - alertname: FleetledgerWorkerFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: fleetledger, task: settle, severity: warning}
            exp_annotations:
              summary: The settle task keeps failing.
              runbook_url: docs/runbooks.md#fleetledgerworkerfailing

  - name: one disk_full, beside errors of another cause
    interval: 1m
    input_series:
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="cancelled"}
        values: "0+5x40"
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="disk_full"}
        values: "0x20 1x20"
    alert_rule_test:
      - {alertname: FleetledgerDatabaseDiskFull, eval_time: 20m}
      - alertname: FleetledgerDatabaseDiskFull
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: critical}
            exp_annotations:
              summary: The database's disk is full.
              runbook_url: docs/runbooks.md#fleetledgerdatabasediskfull
      - {alertname: FleetledgerDatabaseDiskFull, eval_time: 35m}

  - name: a blip of too_many_connections, and then a spell
    interval: 1m
    input_series:
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="cancelled"}
        values: "0+5x40"
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="too_many_connections"}
        values: "0x5 9x14 10+5x20"
    alert_rule_test:
      - {alertname: FleetledgerDatabaseConnectionLimit, eval_time: 11m}
      - alertname: FleetledgerDatabaseConnectionLimit
        eval_time: 28m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: warning}
            exp_annotations:
              summary: The database is refusing connections, because it has too many.
              runbook_url: docs/runbooks.md#fleetledgerdatabaseconnectionlimit

  - name: one out_of_memory, beside errors of another cause
    interval: 1m
    input_series:
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="cancelled"}
        values: "0+5x40"
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="out_of_memory"}
        values: "0x20 1x20"
    alert_rule_test:
      - {alertname: FleetledgerDatabaseOutOfMemory, eval_time: 20m}
      - alertname: FleetledgerDatabaseOutOfMemory
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: warning}
            exp_annotations:
              summary: The database ran out of memory.
              runbook_url: docs/runbooks.md#fleetledgerdatabaseoutofmemory
      - {alertname: FleetledgerDatabaseOutOfMemory, eval_time: 35m}

  - name: a blip of read_only, and then a spell
    interval: 1m
    input_series:
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="cancelled"}
        values: "0+5x40"
      - series: fleetledger_database_errors_total{job="fleetledger",instance="a",cause="read_only"}
        values: "0x5 9x14 10+5x20"
    alert_rule_test:
      - {alertname: FleetledgerDatabaseReadOnly, eval_time: 11m}
      - alertname: FleetledgerDatabaseReadOnly
        eval_time: 28m
        exp_alerts:
          - exp_labels: {job: fleetledger, severity: critical}
            exp_annotations:
              summary: The database refuses writes, because it is read-only.
              runbook_url: docs/runbooks.md#fleetledgerdatabasereadonly
