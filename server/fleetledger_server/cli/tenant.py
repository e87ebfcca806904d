"""`fleetledger tenant`."""

import click

from fleetledger_server.cli.options import Where, with_database
from fleetledger_server.cli.output import json_option, print_table, progress, say
from ledger_core.model.callers import Role
from ledger_core.privacy.deleting import deletion_of
from ledger_core.tenancy.tenants import DEFAULT_SHARDS


@click.group()
def tenant() -> None:
    """Create, list, grow and delete tenants: economies that share nothing."""


@tenant.command()
@click.argument("name")
@click.option("--shards", default=DEFAULT_SHARDS, show_default=True, help="Writers at one time.")
@with_database
def create(where: Where, name: str, shards: int) -> None:
    """Create a tenant, and print its first backend token."""
    with where.ledger(may_create=True) as ledger:
        tenant_id = ledger.tenants.create(name, shards)
        click.echo(ledger.tokens.create(tenant_id, Role.BACKEND, label="first").token)


@tenant.command("list")
@json_option
@with_database
def list_tenants(where: Where, as_json: bool) -> None:
    """List the tenants."""
    with where.ledger() as ledger:
        records = [
            {"name": each.name, "shards": each.shard_count, "currencies": list(each.currencies)}
            for each in ledger.tenants.all()
        ]
    print_table(
        records, as_json, empty="There are no tenants; try `fleetledger tenant create NAME`."
    )


@tenant.command()
@click.argument("name")
@click.option("--shards", type=int, required=True, help="The new number. It can never fall.")
@with_database
def grow(where: Where, name: str, shards: int) -> None:
    """Let a tenant have more writers at one time. Replicas may keep running."""
    with where.ledger() as ledger:
        ledger.tenants.grow(ledger.tenants.id_of(name), shards)
    say(f"{name} has {shards} shards.")


@tenant.command()
@click.argument("name")
@click.option("--confirm", metavar="NAME", help="The name again, in place of typing it.")
@with_database
def delete(where: Where, name: str, confirm: str | None) -> None:
    """Delete a tenant and all of its history, for good. Only the schema's owner can.

    If it is interrupted, run it again.
    """
    with where.url() as url, deletion_of(url, name) as deletion:
        if deletion is None:
            say(f"{name} has been deleted already.")
            return
        if confirm is None:
            say(f"This deletes {name}, with its money and history. It cannot be undone.", err=True)
            confirm = click.prompt("Type its name to go on", err=True)
        if confirm != name:
            raise click.ClickException("that is not the tenant's name; nothing was deleted")
        with progress("Deleting") as advance:
            row_count = deletion.run(advance)
    say(f"Deleted {name}: {row_count:,} rows. Exports, archives and backups still have theirs.")
