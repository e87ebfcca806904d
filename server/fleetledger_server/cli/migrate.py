"""`fleetledger migrate`."""

import click

from fleetledger_server.cli.options import Where, setting, with_database
from ledger_core.postgres import schema


@click.command()
@setting("--serving-role", metavar="ROLE", help="Also grant this role what `serve` needs.")
@with_database
def migrate(where: Where, serving_role: str | None) -> None:
    """Create or upgrade the schema. It is safe to run twice, or twice at once."""
    with where.url(may_create=True) as url:
        applied = schema.migrate(url, serving_role)
    verb = "Migrated the schema to" if applied else "The schema is at"
    click.echo(f"{verb} version {schema.VERSION}.")
