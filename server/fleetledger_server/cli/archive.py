"""`fleetledger archive`."""

import re
import time

import click

from fleetledger_server.cli import arguments
from fleetledger_server.cli.options import Where, with_database
from fleetledger_server.cli.output import json_option, moment, print_json, progress, say
from fleetledger_server.runtime.tuning import tune_memory
from ledger_core.ledger import Ledger
from ledger_core.limits import DAY
from ledger_core.model.cuts import time_text


def _time_or_age(text: str) -> int:
    if age := re.fullmatch(r"([0-9]{1,5})d", text):
        return max(time.time_ns() // 1_000 - int(age[1]) * DAY, 0)
    return arguments.time(text)


@click.command(epilog=arguments.TIME_HELP)
# None of these comes from the environment, so nothing is archived unless it is asked for.
@click.option("--tenant", metavar="NAME", required=True, help="The tenant.")
@click.option(
    "--before",
    metavar="TIME",
    type=_time_or_age,
    required=True,
    help="Where the archive ends: a time, or an age in days such as 400d.",
)
@click.option("--to", "to", metavar="PLACE", required=True, help="A folder or an S3 URL.")
@arguments.time_zone_option
@json_option
@with_database
def archive(where: Where, tenant: str, before: int, to: str, as_json: bool) -> None:
    """Move finished history out of PostgreSQL, into verified files.

    It needs the URL of the schema's owner, and is safe to kill and to run again.
    """
    # These need pyarrow, which `--help` must do without.
    from ledger_core.archive import run
    from ledger_core.archive.place import Place

    place = Place(to)
    tune_memory()
    with (
        where.url() as url,
        Ledger(url, allow_fsync_off=where.allow_fsync_off, is_staff=True) as ledger,
        progress("Archiving") as advance,
    ):
        done = run.archive(url, ledger.tenant(tenant), before, place, advance)
    if as_json:
        counts = {"lines": done.line_count, "transactions": done.transaction_count}
        ending = {"archived_before": moment(done.cut_time or None), "place": str(place)}
        print_json({"parts": done.part_count, **counts, **ending})
        return
    if done.part_count:
        say(f"Archived {done.line_count:,} lines and {done.transaction_count:,} transactions.")
    else:
        say("There was nothing new to archive.")
    if done.cut_time:
        say(f"The history of {tenant} before {time_text(done.cut_time)} is in {place}.")
