"""`fleetledger verify` and `fleetledger checkpoint`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from fleetledger_server.cli.options import Where, with_database
from fleetledger_server.cli.output import progress, say
from fleetledger_server.runtime.tuning import tune_memory
from ledger_core import audit
from ledger_core.audit import checkpoints, signing
from ledger_core.postgres.database import Database
from ledger_core.tenancy.tenants import Tenants

_FILE = click.Path(dir_okay=False, path_type=Path)
# Never taken from the environment, where it would narrow an audit unnoticed.
_tenant = click.option("--tenant", metavar="NAME", help="Only this tenant. Default: all of them.")


@click.command()
@_tenant
@click.option("--checkpoint", type=_FILE, help="Also require the heads in this checkpoint.")
@click.option("--public-key", type=_FILE, help="The key that the checkpoint must be signed with.")
@click.option("--archive", metavar="PLACE", help="Also prove the history in these archive files.")
@with_database
def verify(
    where: Where,
    tenant: str | None,
    checkpoint: Path | None,
    public_key: Path | None,
    archive: str | None,
) -> None:
    """Recompute every hash, sum and balance. Exits 1 on a finding."""
    if (checkpoint is None) != (public_key is None):
        raise click.UsageError("--checkpoint and --public-key go together")
    heads = None
    if checkpoint and public_key:
        heads = signing.read_checkpoint(checkpoint, signing.read_public_key(public_key))
    tune_memory()
    # The thread that reads ahead needs the GIL only for moments, but needs it at once.
    sys.setswitchinterval(0.0002)
    with _opened(where, tenant) as (database, tenant_id), progress("Verifying") as advance:
        if heads and tenant and tenant_id:
            heads = heads.of_tenant(tenant_id, tenant)
        if archive is None:
            report = audit.verify(database, tenant_id, heads, advance)
        else:
            # These need pyarrow.
            from ledger_core.archive import verifying
            from ledger_core.archive.place import Place

            report = verifying.verify(database, Place(archive), tenant_id, heads, advance)
    for finding in report.findings:
        say(report.describe(finding))
    for note in report.archive_notes():
        say(note)
    click.echo(report.summary())
    if report.finding_count:
        sys.exit(1)
    if heads:
        say(f"The history extends the checkpoint of {heads.time}.")


@click.command()
@_tenant
@click.option("--private-key", type=_FILE, help="The Ed25519 key to sign with.")
@click.option("--output", type=_FILE, help="A new file to write. Default: standard output.")
@click.option("--new-key", type=_FILE, help="Only make a key pair, as FILE and FILE.pub.")
@with_database
def checkpoint(
    where: Where,
    tenant: str | None,
    private_key: Path | None,
    output: Path | None,
    new_key: Path | None,
) -> None:
    """Sign the heads of the hash chains, for `verify --checkpoint`."""
    if new_key and not (private_key or output or tenant):
        public_key = signing.create_key_pair(new_key)
        click.echo(f"Wrote the private key {new_key} and the public key {public_key}.")
        return
    if new_key or not private_key:
        raise click.UsageError("give --private-key FILE, or --new-key FILE alone to make one")
    key = signing.read_private_key(private_key)
    with _opened(where, tenant) as (database, tenant_id):
        signed = signing.sign(checkpoints.take(database, tenant_id), key)
    if output:
        signing.write_new(output, signed)
    else:
        click.echo(signed, nl=False)


@contextmanager
def _opened(where: Where, tenant: str | None) -> Iterator[tuple[Database, int | None]]:
    # Nothing is written, so a scratch copy with fsync off will do.
    with (
        where.url() as url,
        Database(url, allow_fsync_off=True, standby_url=where.standby_url) as database,
    ):
        yield database, None if tenant is None else Tenants(database).id_of(tenant)
