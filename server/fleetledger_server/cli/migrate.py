"""`fleetledger migrate`."""

from functools import partial

import click

from fleetledger_server.cli.options import Where, setting, with_database
from ledger_core.postgres import schema


@click.command()
@setting("--serving-role", metavar="ROLE", help="Also grant this role what `serve` needs.")
@setting(
    "--wait-seconds",
    type=click.IntRange(1, 86_400),
    default=schema.DEFAULT_WAIT_SECONDS,
    help="How long to keep trying while other sessions hold the tables.",
)
@setting(
    "--pause-seconds",
    type=click.IntRange(1, 86_400),
    default=schema.DEFAULT_PAUSE_SECONDS,
    help="The longest that calls are held up at a time.",
)
@with_database
def migrate(where: Where, serving_role: str | None, wait_seconds: int, pause_seconds: int) -> None:
    """Create or upgrade the schema. It is safe to run twice, or twice at once."""
    with where.url(may_create=True) as url:
        done = schema.migrate(
            url,
            serving_role,
            wait_seconds=wait_seconds,
            pause_seconds=pause_seconds,
            on_wait=partial(click.echo, err=True),
        )
    verb = "Migrated the schema to" if done.found_version < done.version else "The schema is at"
    click.echo(f"{verb} version {done.version}.")
    if done.has_fenced_replicas:
        click.echo("Replicas of 0.1 now refuse every call. Replace them, then run this once more.")
