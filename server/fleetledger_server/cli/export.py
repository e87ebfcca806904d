"""`fleetledger export`."""

import sys

import click

from fleetledger_server.cli.options import Where, with_database
from fleetledger_server.cli.output import json_option, moment, print_table, progress, say
from fleetledger_server.runtime.tuning import tune_memory
from ledger_core.postgres.database import Database


@click.command()
@click.option("--to", required=True, metavar="PLACE", help="A folder, or an s3:// URL.")
# Never taken from the environment, where it would leave tenants out unnoticed.
@click.option("--tenant", metavar="NAME", help="Only this tenant. Default: all of them.")
@click.option(
    "--archive",
    metavar="PLACE",
    help="Where to read history that was archived before it was exported. Default: as --to.",
)
@json_option
@with_database
def export(where: Where, to: str, tenant: str | None, archive: str | None, as_json: bool) -> None:
    """Copy new history to Parquet files.

    It goes on from where the last export to PLACE stopped, and is safe to kill or repeat.

    \b
    Example:
      fleetledger export --to 's3://warehouse/ledger?region=eu-west-1'
    """
    # These need pyarrow, which `--help` must do without.
    from ledger_core.archive.export import export as export_history
    from ledger_core.archive.place import Place

    place, archived = Place(to), None if archive is None else Place(archive)
    tune_memory()
    # Nothing is written to the ledger, so a scratch copy with fsync off will do.
    with (
        where.url() as url,
        Database(url, allow_fsync_off=True, standby_url=where.standby_url) as database,
        progress("Exporting lines") as advance,
    ):
        outcomes = list(export_history(database, place, tenant, advance, archived))
    records = (
        {"tenant": each.tenant, "new_lines": each.line_count, "until": moment(each.until_time)}
        for each in outcomes
        if not each.error
    )
    print_table(records, as_json, empty="Nothing was exported.")
    failed = [each for each in outcomes if each.error]
    for each in failed:
        say(f"Error: tenant {each.tenant}: {each.error}", err=True)
    if failed:
        sys.exit(1)
