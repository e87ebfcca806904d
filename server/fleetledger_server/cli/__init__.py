"""The `fleetledger` command."""

from importlib import import_module
from typing import Any

import click
import psycopg

from fleetledger_server.telemetry.redaction import redacted, safe
from ledger_core.errors import LedgerError

# Each command's module, which is imported only when it is wanted, since gRPC is slow to load.
_COMMANDS = {
    "serve": "serve",
    "demo": "demo",
    "migrate": "migrate",
    "tenant": "tenant",
    "token": "token",
    "health": "health",
    "balance": "support",
    "statement": "support",
    "order": "support",
    "refund": "support",
    "top-up": "support",
    "freeze": "support",
    "activity": "support",
    "release": "staff",
    "cancel-subscription": "staff",
    "allowances": "staff",
    "revoke-allowances": "staff",
    "actions": "staff",
    "undo": "undo",
    "owner": "owner",
    "lots": "lots",
    "chargeback": "lots",
    "reverse-chargeback": "lots",
    "currency": "lots",
    "outstanding": "lots",
    "catalogue": "store",
    "items": "store",
    "spending-limit": "store",
    "resume": "store",
    "trial-balance": "finance",
    "capacity": "finance",
    "earnings": "finance",
    "payable": "finance",
    "payouts": "finance",
    "report": "finance",
    "verify": "audit",
    "checkpoint": "audit",
    "export": "export",
    "archive": "archive",
    "import": "adoption",
    "co-write": "adoption",
    "reconcile": "adoption",
    "bench": "bench",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(import_module(f"{__name__}.{_COMMANDS[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LedgerError as error:
            message = str(error)
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
            message = f"the database failed: {cause}"
        raise click.ClickException(safe(redacted(message)))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fleetledger", message="fleetledger %(version)s")
def main() -> None:
    """The money backend for game-server fleets.

    Start with `fleetledger demo`, or `fleetledger serve` for a ledger of your own.
    """
