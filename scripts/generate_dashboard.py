"""Writes the Grafana dashboard that the chart ships. With --check, exits 1 if it is stale."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as common_models
from grafana_foundation_sdk.models import dashboard as models

OUTPUT = Path(__file__).resolve().parents[1] / "charts/fleetledger/files/dashboard.json"
DATA_SOURCE = common_models.DataSourceRef(type_val="prometheus", uid="${datasource}")
TENANT = 'tenant=~"$tenant"'
FAULTS = "UNAVAILABLE|DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|INTERNAL|UNKNOWN"
PURCHASES = 'method=~"Record|Charge|Hold|Capture"'

Panel = stat.Panel | timeseries.Panel


def metric(name: str, *matchers: str) -> str:
    selector = ",".join(['namespace=~"$namespace"', 'job=~"$job"', *matchers])
    return f"fleetledger_{name}{{{selector}}}"


def rate(name: str, *matchers: str, by: str = "") -> str:
    total = f"sum by ({by}) " if by else "sum"
    return f"{total}(rate({metric(name, *matchers)}[$__rate_interval]))"


def quantile(fraction: float, name: str, *matchers: str, by: str = "le") -> str:
    return f"histogram_quantile({fraction}, {rate(f'{name}_bucket', *matchers, by=by)})"


def quantiles(name: str) -> dict[str, str]:
    return {"median": quantile(0.5, name), "p99": quantile(0.99, name)}


def backlog(name: str, by: str = "tenant") -> str:
    # Every replica reads the same figure from the database, so a sum would multiply it.
    return f"max by ({by}) ({metric(name, TENANT)})"


def or_zero(query: str) -> str:
    """A counter is absent until its first event. That means zero only while a replica answers."""
    return f"({query} or on () 0 * max({metric('build_info')}))"


def backlog_amount(name: str) -> str:
    """An empty backlog has no currencies. That means zero only while the database answers."""
    amounts = backlog(name, by="tenant, currency")
    return f"{amounts} / 1e6 or on () 0 * max({metric('database_up')} == 1)"


def money(kinds: str) -> str:
    moved = rate(
        "money_moved_micros_total", TENANT, f'kind=~"{kinds}"', by="tenant, currency, kind"
    )
    return or_zero(f"{moved} / 1e6")


def thresholds(base: str, *steps: tuple[float, str]) -> dashboard.ThresholdsConfig:
    levels = [models.Threshold(value=value, color=color) for value, color in [(None, base), *steps]]
    return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(levels)


def figure(title: str, unit: str, query: str, colors: dashboard.ThresholdsConfig) -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .unit(unit)
        .datasource(DATA_SOURCE)
        # Instant, or a figure that has gone missing would go on showing its last value.
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(common_models.BigValueGraphMode.NONE)
        .thresholds(colors)
        .no_value("Unknown")
        .span(6)
        .height(4)
    )


def graph(title: str, unit: str, description: str, queries: dict[str, str]) -> timeseries.Panel:
    """`queries` maps each legend to its query."""
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(common_models.LegendDisplayMode.LIST)
        .placement(common_models.LegendPlacement.BOTTOM)
    )
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .unit(unit)
        .datasource(DATA_SOURCE)
        .legend(legend)
        .fill_opacity(10)
        .min(0)
        .span(8)
        .height(8)
    )
    for ref_id, (label, query) in zip(ascii_uppercase, queries.items(), strict=False):
        target = prometheus.Dataquery().ref_id(ref_id).expr(query).legend_format(label).range()
        panel.with_target(target)
    return panel


def overview() -> Iterator[Panel]:
    needed = thresholds("red", (1, "green"))
    yield figure("Database reachable", "bool_yes_no", f"max({metric('database_up')})", needed)
    yield figure("Replicas on the database", "none", f"sum({metric('database_up')})", needed)
    succeeded = or_zero(rate("calls_total", 'reason="OK"'))
    yield figure("Successful calls", "reqps", succeeded, thresholds("blue"))
    faults = or_zero(rate("calls_total", f'reason=~"{FAULTS}"'))
    share = or_zero(f"{faults} / ({rate('calls_total')} > 0)")
    yield figure("Faults", "percentunit", share, thresholds("green", (0.01, "red")))
    latency = quantile(0.99, "call_duration_seconds", PURCHASES)
    slow = thresholds("green", (0.5, "red"))
    yield figure("Purchase latency, p99", "s", or_zero(f"{latency} >= 0"), slow)
    old = thresholds("green", (300, "orange"))
    for title, name in [
        ("Oldest unsettled session", "session_backlog_age_seconds"),
        ("Oldest parked share", "accrual_backlog_age_seconds"),
    ]:
        yield figure(title, "s", f"max({metric(name, TENANT)})", old)
    findings = or_zero(f"sum({metric('chain_findings_total', TENANT)})")
    yield figure("Hash chain findings", "none", findings, thresholds("green", (1, "red")))


def traffic() -> Iterator[Panel]:
    yield graph(
        "Calls",
        "reqps",
        "For all tenants. A batch is one call.",
        {"{{method}}": rate("calls_total", by="method")},
    )
    refusals = rate("calls_total", f'reason!~"OK|{FAULTS}"', by="reason")
    refused_items = rate("batch_items_refused_total", by="reason")
    yield graph(
        "Refusals",
        "ops",
        "A refusal is an answer, such as a player who cannot afford an item.",
        {"calls {{reason}}": or_zero(refusals), "batch items {{reason}}": or_zero(refused_items)},
    )
    yield graph(
        "Faults by status",
        "reqps",
        "The caller does not know the outcome and has to send the request again.",
        {"faults {{reason}}": or_zero(rate("calls_total", f'reason=~"{FAULTS}"', by="reason"))},
    )
    for title, fraction in [("Latency, median", 0.5), ("Latency, p99", 0.99)]:
        latency = quantile(fraction, "call_duration_seconds", by="method, le")
        yield graph(title, "s", "Measured in the server, commit included.", {"{{method}}": latency})
    yield graph(
        "Calls by replica",
        "reqps",
        "Uneven lines mean that clients are not balancing their calls.",
        {"{{instance}}": rate("calls_total", by="instance")},
    )


def backlogs() -> Iterator[Panel]:
    advisory = {"{{tenant}} advisory age": backlog("backlog_advisory_age_seconds")}
    yield graph(
        "Session backlog age",
        "s",
        "The oldest unsettled session. It should stay near the tenant's session_max_age.",
        {"{{tenant}}": backlog("session_backlog_age_seconds"), **advisory},
    )
    yield graph(
        "Unsettled sessions",
        "short",
        "About one for each scope with recent sales.",
        {"{{tenant}}": backlog("unsettled_sessions")},
    )
    yield graph(
        "Sales awaiting settlement",
        "short",
        "In units of currency. Wallets already show these sales; sellers are not paid yet.",
        {"unsettled {{tenant}} {{currency}}": backlog_amount("session_backlog_micros")},
    )
    yield graph(
        "Accrual backlog age",
        "s",
        "The oldest parked share. It should stay near the tenant's drain_interval.",
        {"{{tenant}}": backlog("accrual_backlog_age_seconds"), **advisory},
    )
    yield graph(
        "Parked shares",
        "short",
        "In units of currency: what the next drain credits to sellers.",
        {"parked {{tenant}} {{currency}}": backlog_amount("accrual_backlog_micros")},
    )
    yield graph(
        "Overdue holds, renewals and lots",
        "s",
        "How late the oldest one is.",
        {
            "{{tenant}} holds": backlog("overdue_holds_age_seconds"),
            "{{tenant}} renewals": backlog("overdue_renewals_age_seconds"),
            "{{tenant}} lots": backlog("overdue_lots_age_seconds"),
        },
    )
    last_success = f"max by (task) ({metric('worker_last_success_timestamp_seconds')})"
    yield graph(
        "Time since each worker task succeeded",
        "s",
        "On any replica.",
        {"{{task}}": f"time() - {last_success}"},
    ).span(12)
    yield graph(
        "Worker failures",
        "ops",
        "The replica's log gives the cause.",
        {"failures {{task}}": or_zero(rate("worker_failures_total", by="task"))},
    ).span(12)


def database() -> Iterator[Panel]:
    yield graph(
        "Commits and operations",
        "ops",
        "Operations that wait together share a commit.",
        {"commits": rate("commit_operations_count"), "operations": rate("commit_operations_sum")},
    )
    yield graph(
        "Operations in a commit", "short", "Grows with load.", quantiles("commit_operations")
    )
    yield graph(
        "Commit time", "s", "Waiting for locks included.", quantiles("commit_duration_seconds")
    )
    yield graph(
        "Lock and pool waits, p99",
        "s",
        "Time spent taking locks, and waiting for a database connection.",
        {"locks": quantile(0.99, "lock_wait_seconds"), "pool": quantile(0.99, "pool_wait_seconds")},
    )
    yield graph(
        "Queue depth",
        "short",
        "Operations that wait for a commit.",
        {"{{instance}}": f"sum by (instance) ({metric('queue_depth')})"},
    )
    yield graph(
        "Commit retries",
        "ops",
        "Commits that were rolled back and run again.",
        {"retries {{cause}}": or_zero(rate("commit_retries_total", by="cause"))},
    )
    yield graph(
        "Database errors",
        "ops",
        "Why PostgreSQL failed a call or refused a connection, such as a full disk.",
        {"errors {{cause}}": or_zero(rate("database_errors_total", by="cause"))},
    ).span(24)


def economy() -> Iterator[Panel]:
    for title, kinds in [
        ("Top-ups", "top_up"),
        ("Sales", "sale"),
        ("Refunds and chargebacks", "refund|chargeback|chargeback_reversal"),
        ("Holds", "hold|capture|release"),
        ("Transfers", "transfer"),
        ("Payouts", "payout"),
    ]:
        yield graph(
            title,
            "short",
            "Units of currency a second, through wallets. For accounting, use the trial balance.",
            {"{{tenant}} {{currency}} {{kind}}": money(kinds)},
        )


def variable(label: str, source: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATA_SOURCE)
        .query(f"label_values({source}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        # This also matches a missing label, as namespace is outside Kubernetes.
        .all_value(".*")
        .current(models.VariableOption(text="All", value="$__all"))
    )


def render() -> str:
    board = (
        dashboard.Dashboard("fleetledger")
        .uid("fleetledger")
        .tags(["fleetledger"])
        .refresh("30s")
        .time("now-1h", "now")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(variable("namespace", "fleetledger_build_info"))
        .with_variable(variable("job", 'fleetledger_build_info{namespace=~"$namespace"}'))
        .with_variable(variable("tenant", metric("backlog_advisory_age_seconds")))
    )
    ids = itertools.count(1)
    for row in (overview, traffic, backlogs, database, economy):
        board.with_row(dashboard.Row(row.__name__.capitalize()).id(next(ids)))
        for panel in row():
            board.with_panel(panel.id(next(ids)))
    return JSONEncoder(sort_keys=True, indent=2).encode(board.build()) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    parser.add_argument("--output", type=Path, default=OUTPUT)
    arguments = parser.parse_args()
    output: Path = arguments.output
    if not arguments.check:
        output.write_text(render())
    elif not output.exists() or output.read_text() != render():
        print(f"{output} is stale: run scripts/generate_dashboard.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
