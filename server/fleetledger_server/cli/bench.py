"""`fleetledger bench`."""

import math
import os
import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from statistics import median
from typing import Any

import click
import psycopg

import fleetledger
from fleetledger_server.bench import live
from fleetledger_server.bench.figures import BenchFailed, summarise
from fleetledger_server.bench.rig import Rig, find_pgbench, private_cluster
from fleetledger_server.bench.suites import DEFAULT, SUITES, Suite
from fleetledger_server.cli import output
from fleetledger_server.runtime.tuning import raise_open_files_limit, tune_memory


def _not_nan(
    _context: click.Context, _option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("it must be a number")
    return value


# No option here can come from the environment, where a real database may be named.
_COMMON_OPTIONS = [
    click.Option(["--all", "everything"], is_flag=True, help="Run every suite."),
    click.Option(
        ["--scale"],
        type=click.FloatRange(0, 10, min_open=True),
        default=1.0,
        callback=_not_nan,
        help="Multiply the amount of work by this.",
    ),
    click.Option(
        ["--repeat", "repeats"],
        type=click.IntRange(1, 99),
        default=1,
        help="Give the median of this many runs.",
    ),
    click.Option(["--processes"], type=click.IntRange(1, 64), default=1, help="As for `serve`."),
    click.Option(
        ["--scratch-on"],
        metavar="URL",
        help="Load this PostgreSQL, in new databases that are dropped afterwards. PG* variables "
        "are ignored, so the password belongs in ~/.pgpass or the URL.",
    ),
    click.Option(["--no-baseline"], is_flag=True, help="Do not measure B."),
]
_SUITE_OPTIONS = [
    click.Option(
        ["--worlds"],
        type=click.IntRange(1, 25_000),
        help=f"Game servers in `live`. Default: {live.WORLDS:,}.",
    ),
    click.Option(
        ["--rate"],
        type=click.IntRange(1, 20_000),
        help=f"Sales a second in `live`, from all servers together. Default: {Rig.rate}.",
    ),
    click.Option(
        ["--round-trip-ms"],
        type=click.FloatRange(0, 200),
        callback=_not_nan,
        help="How much further away `live` puts the database. "
        f"Default: {Rig.round_trip_ms}, or 0 with --scratch-on.",
    ),
    click.Option(
        ["--load-share"],
        type=click.FloatRange(0.01, 1),
        callback=_not_nan,
        help=f"The share of peak load at which `latency` is measured. Default: {Rig.load_share}.",
    ),
]
_HELP = """Measure this machine, on throwaway servers and data.

Rates count settlement and the drain unless they say "until confirmed", and the books are checked
after each run. B is pgbench's TPC-B rate on the same PostgreSQL, if it is installed.
"""


def suite_command(
    offered: Sequence[Suite], default: Sequence[Suite], options: Sequence[click.Option] = ()
) -> click.Command:
    """A command that runs suites by name. Each further option sets the Rig's field of its name."""
    by_name = {_name_of(suite): suite for suite in offered}
    lines = [f"{'*' if s in default else ' '} {name:<11}{s.__doc__}" for name, s in by_name.items()]
    names = click.Argument(["names"], metavar="[SUITE]...", nargs=-1, type=click.Choice(by_name))

    def run(names: Sequence[str], everything: bool, **rest: Any) -> None:
        _run(offered if everything else [by_name[name] for name in names] or default, **rest)

    command = click.Command(
        "bench",
        callback=run,
        params=[names, *_COMMON_OPTIONS, *options],
        help=_HELP,
        epilog="\b\nSuites (* runs by default):\n" + "\n".join(lines),
    )
    output.json_option(command)
    return command


def measure(rig: Rig, suite: Suite, b: float | None) -> list[dict[str, Any]]:
    return [
        {
            "suite": _name_of(suite),
            **summary._asdict(),
            "times_b": summary.median / b if b and summary.is_rate else None,
        }
        for summary in summarise(suite(rig))
    ]


def _name_of(suite: Suite) -> str:
    return suite.__name__.replace("_", "-")


def _run(
    chosen: Sequence[Suite], scratch_on: str | None, no_baseline: bool, as_json: bool, **asked: Any
) -> None:
    if scratch_on is not None and not scratch_on.strip():
        raise click.BadParameter("it must name a PostgreSQL", param_hint="--scratch-on")
    # The user's own database has its real round trip, so none is added by default.
    shape: dict[str, Any] = {"round_trip_ms": 0} if scratch_on else {}
    shape |= {name: value for name, value in asked.items() if value is not None}
    _prepare_process()
    with _one_line_failures(), nullcontext(scratch_on) if scratch_on else private_cluster() as url:
        rig = Rig(url, **shape)
        setup, figures = rig.describe(), []
        pgbench = None if no_baseline else find_pgbench()
        with output.progress("B"):
            b = setup["B"] = round(median(rig.tpcb_rates(pgbench))) if pgbench else None
        if not as_json:
            output.print_record(setup)
        for suite in dict.fromkeys(chosen):
            with output.progress(_name_of(suite)):
                figures += (found := measure(rig, suite, b))
            if not as_json:
                click.echo()
                output.print_table(_rows(found))
    if as_json:
        output.print_json({"setup": setup, "figures": figures})


def _prepare_process() -> None:
    # libpq would let PGHOSTADDR or PGSERVICE send a connection somewhere other than its URL says.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    raise_open_files_limit()
    # Unwinding is what drops the scratch database.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    tune_memory()


@contextmanager
def _one_line_failures() -> Iterator[None]:
    try:
        yield
    except (fleetledger.LedgerError, psycopg.Error, OSError) as error:
        raise BenchFailed(str(error).partition("\n")[0]) from None


def _rows(figures: list[dict[str, Any]]) -> list[dict[str, object]]:
    """A row for each figure, except that those measured in several ways share a row."""
    rows: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    with_b = any(figure["times_b"] for figure in figures)
    for figure in figures:
        row = rows[figure["name"], figure["unit"]]
        row[figure["suite"]] = figure["name"]
        row[figure["through"] or "median"] = _rounded(figure["median"])
        row["unit"] = figure["unit"]
        if with_b:
            row["x_B"] = figure["times_b"] and _rounded(figure["times_b"])
    last = ("unit", "x_B") if with_b else ("unit",)
    # Not every figure is measured in every way.
    names = dict.fromkeys(name for row in rows.values() for name in row if name not in last)
    return [{name: row.get(name) for name in (*names, *last)} for row in rows.values()]


def _rounded(value: float) -> Decimal:
    return round(Decimal(value), 0 if value >= 100 or value % 1 == 0 else 2)


bench = suite_command(SUITES, DEFAULT, _SUITE_OPTIONS)
