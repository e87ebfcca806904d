"""The gauges that a scrape reads from the database, so that they grow when every worker is dead."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from importlib.metadata import version

from prometheus_client.core import GaugeMetricFamily, Metric

from fleetledger_server.telemetry.readiness import Readiness
from ledger_core.limits import SECOND
from ledger_core.postgres.database import Database
from ledger_core.reports.capacity import Backlogs, every_tenants_backlogs

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 2.0

# A gauge's name, its field of Backlogs, and its help.
_BY_TENANT = (
    ("accrual_backlog_age_seconds", "accrual_age", "Age of the oldest parked share."),
    ("session_backlog_age_seconds", "session_age", "Age of the oldest unsettled session."),
    ("backlog_advisory_age_seconds", "advisory_age", "The age at which a backlog is too old."),
    ("overdue_holds_age_seconds", "overdue_hold_age", "How late the oldest expired hold is."),
    ("overdue_renewals_age_seconds", "overdue_renewal_age", "How late the oldest renewal is."),
    ("overdue_lots_age_seconds", "overdue_lot_age", "How late the oldest expired lot is."),
    ("unsettled_sessions", "session_count", "Sessions that are open or sealed."),
)
_BY_CURRENCY = (
    ("accrual_backlog_micros", "accrual_micros", "Sellers' shares that are parked."),
    ("session_backlog_micros", "session_micros", "Sales in unsettled sessions."),
)


class Gauges:
    def __init__(self, database: Database, readiness: Readiness) -> None:
        self._database = database
        self._readiness = readiness
        self._version = version("fleetledger")
        self._lock = threading.Lock()
        self._reading: Future[list[Backlogs] | None] | None = None

    def collect(self) -> Iterator[Metric]:
        """Without an answer from the database the backlogs are left out: zero would be a lie."""
        build = GaugeMetricFamily("fleetledger_build_info", "Always 1.", labels=["version"])
        build.add_metric([self._version], 1)
        yield build
        backlogs = self._backlogs() if self._readiness.database_is_up else None
        is_up = backlogs is not None
        yield GaugeMetricFamily("fleetledger_database_up", "1 if the database answered.", is_up)
        if backlogs is not None:
            yield from _backlog_gauges(backlogs)

    def _backlogs(self) -> list[Backlogs] | None:
        # Scrapes share one query, so a frozen database holds one thread however many come.
        with self._lock:
            if self._reading is None or self._reading.done():
                self._reading = Future()
                threading.Thread(target=self._read, args=(self._reading,), daemon=True).start()
            reading = self._reading
        try:
            return reading.result(_PATIENCE_SECONDS)
        except TimeoutError:
            return None

    def _read(self, reading: Future[list[Backlogs] | None]) -> None:
        try:
            reading.set_result(every_tenants_backlogs(self._database))
        except Exception as error:
            log.warning("could not read the backlogs: %s", error)
            reading.set_result(None)


def _backlog_gauges(backlogs: list[Backlogs]) -> Iterator[Metric]:
    for name, field, about in _BY_TENANT:
        gauge = GaugeMetricFamily(f"fleetledger_{name}", about, labels=["tenant"])
        unit = SECOND if name.endswith("_seconds") else 1
        for each in backlogs:
            gauge.add_metric([each.tenant], getattr(each, field) / unit)
        yield gauge
    for name, field, about in _BY_CURRENCY:
        gauge = GaugeMetricFamily(f"fleetledger_{name}", about, labels=["tenant", "currency"])
        for each in backlogs:
            for currency in each.accrual_micros:
                gauge.add_metric([each.tenant, currency], getattr(each, field).get(currency, 0))
        yield gauge
