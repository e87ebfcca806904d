"""`fleetledger bench`."""

import math
import os
import resource
import signal
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from decimal import Decimal
from statistics import median
from typing import Any

import click
import grpc
import psycopg

import fleetledger
from fleetledger_server.bench import suites
from fleetledger_server.bench.figures import BenchFailed
from fleetledger_server.bench.rig import Rig, find_pgbench, private_cluster
from fleetledger_server.cli import output
from fleetledger_server.runtime.tuning import tune_memory

_SUITE_LINES = (
    f"{'*' if name in suites.DEFAULT else ' '} {name:<11}{suite.__doc__}"
    for name, suite in suites.SUITES.items()
)
_EPILOG = "\b\nSuites (* runs by default):\n" + "\n".join(_SUITE_LINES)


def _not_nan(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if math.isnan(value):
        raise click.BadParameter("it must be a number")
    return value


# No option here can come from the environment, where a real database may be named.
@click.command(epilog=_EPILOG)
@click.argument("names", metavar="[SUITE]...", nargs=-1, type=click.Choice([*suites.SUITES]))
@click.option("--all", "everything", is_flag=True, help="Run every suite but `large`.")
@click.option(
    "--scale",
    type=click.FloatRange(0, 10, min_open=True),
    default=1.0,
    callback=_not_nan,
    help="Multiply the amount of work by this.",
)
@click.option(
    "--repeat", type=click.IntRange(1, 99), default=1, help="Give the median of this many runs."
)
@click.option("--processes", type=click.IntRange(1, 64), default=1, help="As for `serve`.")
@click.option(
    "--load-share",
    type=click.FloatRange(0.01, 1),
    default=0.5,
    callback=_not_nan,
    help="The share of peak load at which `latency` is measured. Default: 0.5.",
)
@click.option(
    "--scratch-on",
    metavar="URL",
    help="Load this PostgreSQL, in new databases that are dropped afterwards. PG* variables are "
    "ignored, so the password belongs in ~/.pgpass or the URL.",
)
@click.option("--no-baseline", is_flag=True, help="Do not measure B.")
@output.json_option
def bench(
    names: tuple[str, ...],
    everything: bool,
    scale: float,
    repeat: int,
    processes: int,
    load_share: float,
    scratch_on: str | None,
    no_baseline: bool,
    as_json: bool,
) -> None:
    """Measure this machine, on throwaway servers and data.

    Rates count settlement and the drain unless they say "until confirmed", and the books are
    checked after each run. B is pgbench's TPC-B rate on the same PostgreSQL, if it is installed.
    """
    if scratch_on is not None and not scratch_on.strip():
        raise click.BadParameter("it must name a PostgreSQL", param_hint="--scratch-on")
    if everything:
        names = (*(name for name in suites.SUITES if name != "large"), *names)
    _prepare_process()
    with _one_line_failures(), nullcontext(scratch_on) if scratch_on else private_cluster() as url:
        rig = Rig(url, scale, repeat, processes, load_share)
        setup, figures = suites.describe(rig), []
        pgbench = None if no_baseline else find_pgbench()
        with output.progress("B"):
            b = setup["B"] = round(median(rig.tpcb_rates(pgbench))) if pgbench else None
        if not as_json:
            output.print_record(setup)
        for name in dict.fromkeys(names or suites.DEFAULT):
            with output.progress(name):
                figures += (found := suites.run(rig, name, b))
            if not as_json:
                click.echo()
                output.print_table(_rows(found))
    if as_json:
        output.print_json({"setup": setup, "figures": figures})


def _prepare_process() -> None:
    # libpq would let PGHOSTADDR or PGSERVICE send a connection somewhere other than its URL says.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    # Thousands of connections need as many files, here and in the servers, which inherit this.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        wanted = 10_000 if most == resource.RLIM_INFINITY else most
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    # Unwinding is what drops the scratch database.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    tune_memory()


@contextmanager
def _one_line_failures() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise BenchFailed(f"a call failed with {error.code().name}: {error.details()}") from None
    except (fleetledger.LedgerError, psycopg.Error, OSError) as error:
        raise BenchFailed(str(error).partition("\n")[0]) from None


def _rows(figures: list[dict[str, Any]]) -> list[dict[str, object]]:
    """A row for each figure, except that those of one call share a row."""
    rows: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    with_b = any(figure["times_b"] for figure in figures)
    for figure in figures:
        row = rows[figure["name"], figure["unit"]]
        row[figure["suite"]] = figure["name"]
        row[figure["through"] or "median"] = _rounded(figure["median"])
        row.pop("unit", None)
        row["unit"] = figure["unit"]
        if with_b:
            row["x_B"] = figure["times_b"] and _rounded(figure["times_b"])
    return list(rows.values())


def _rounded(value: float) -> Decimal:
    return round(Decimal(value), 0 if value >= 100 else 2)
