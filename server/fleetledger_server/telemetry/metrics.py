"""What one process counts. docs/metrics.md lists every metric."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector

from ledger_core.observer import Observer
from ledger_core.postgres.failures import TROUBLES

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)
_OPERATIONS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
# Those of the process's own metrics that make sense when added up.
_PROCESS_METRICS = ("process_cpu_seconds", "process_resident_memory_bytes", "process_open_fds")

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics(Observer):
    """Observes the ledger, the calls and the worker. `cache` spares a call the cost of `labels`."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._process = ProcessCollector(registry=None)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"fleetledger_{name}_total", about, labels, registry=registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(f"fleetledger_{name}", about, labels, registry=registry)

        def histogram(name: str, about: str, *labels: str) -> Histogram:
            buckets = _SECONDS if name.endswith("_seconds") else _OPERATIONS
            full_name = f"fleetledger_{name}"
            return Histogram(full_name, about, labels, registry=registry, buckets=buckets)

        self._calls = cache(counter("calls", "Calls that ended.", "method", "reason").labels)
        self._call_seconds = cache(
            histogram("call_duration_seconds", "Time to answer a call.", "method").labels
        )
        self._items_refused = cache(
            counter("batch_items_refused", "Refused items of batches.", "method", "reason").labels
        )
        self._moved = cache(
            counter(
                "money_moved_micros", "Changes to wallets.", "tenant", "currency", "kind"
            ).labels
        )
        self._operations = histogram("commit_operations", "Operations in a group commit.")
        self._commit_seconds = histogram("commit_duration_seconds", "Time for a group commit.")
        self._lock_seconds = histogram("lock_wait_seconds", "Time for a commit to take its locks.")
        self._pool_seconds = histogram("pool_wait_seconds", "Time to get a database connection.")
        self._retries = counter("commit_retries", "Commits rolled back to run again.", "cause")
        self._troubles = counter("database_errors", "Failures of the database.", "cause")
        # Starting at zero, so that the first failure shows as an increase.
        for cause in TROUBLES:
            self._troubles.labels(cause)
        self._report_reads = counter(
            "report_reads", "Where reads went that a standby may serve.", "source", "reason"
        )
        self._findings = counter("chain_findings", "Rows found not to match their hash.", "tenant")
        self._failures = counter("worker_failures", "Failures of background work.", "task")
        self._last_success = gauge(
            "worker_last_success_timestamp_seconds", "When a task last finished a round.", "task"
        )
        self.queue_depth = gauge("queue_depth", "Work that is queued or being committed.")

    def collect(self) -> list[Metric]:
        process = [metric for metric in self._process.collect() if metric.name in _PROCESS_METRICS]
        return [*self._registry.collect(), *process]

    def called(self, method: str, outcome: str, seconds: float) -> None:
        self._calls(method, outcome).inc()
        self._call_seconds(method).observe(seconds)

    def items_refused(self, method: str, reason: str, count: int) -> None:
        self._items_refused(method, reason).inc(count)

    def committed(self, operations: int, seconds: float, lock_seconds: float) -> None:
        self._operations.observe(operations)
        self._commit_seconds.observe(seconds)
        self._lock_seconds.observe(lock_seconds)

    def moved(self, tenant: str, micros: Mapping[tuple[str, str], int]) -> None:
        for (currency, kind), amount in micros.items():
            self._moved(tenant, currency, kind).inc(amount)

    def commit_retried(self, cause: str) -> None:
        self._retries.labels(cause).inc()

    def pool_waited(self, seconds: float) -> None:
        self._pool_seconds.observe(seconds)

    def database_failed(self, cause: str) -> None:
        self._troubles.labels(cause).inc()

    def report_read(self, source: str, reason: str) -> None:
        self._report_reads.labels(source, reason).inc()

    def chain_broken(self, tenant: str) -> None:
        self._findings.labels(tenant).inc()

    def expect_tasks(self, tasks: Iterable[str]) -> None:
        """Counts each as just done, so that one that never succeeds has a metric to alert on."""
        for task in tasks:
            self.swept(task)
            self.sweep_failed(task, 0)

    def swept(self, task: str) -> None:
        self._last_success.labels(task).set_to_current_time()

    def sweep_failed(self, task: str, count: int) -> None:
        self._failures.labels(task).inc(count)


def added_up(metrics: Iterable[Metric]) -> list[Metric]:
    """Sums the processes' metrics. That suits the worker's timestamps too: only one has them."""
    merged: dict[str, Metric] = {}
    sums: dict[tuple[str, str, tuple[tuple[str, str], ...]], float] = defaultdict(float)
    for metric in metrics:
        if metric.name not in merged:
            merged[metric.name] = Metric(metric.name, metric.documentation, metric.type)
        for sample in metric.samples:
            sums[metric.name, sample.name, tuple(sample.labels.items())] += sample.value
    for (family, name, labels), value in sums.items():
        merged[family].add_sample(name, dict(labels), value)
    return list(merged.values())
