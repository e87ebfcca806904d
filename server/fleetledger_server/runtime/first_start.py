"""Gives a new private database something to sell with, and its user a first call."""

import json
import os
import shlex
from pathlib import Path

from fleetledger_server.runtime.settings import Settings
from ledger_core.errors import SetupError
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role

TENANT = "my-game"
CURRENCY = "GEM"
TOKEN_FILE = "backend-token"

# Not a player of the README or the manual, whose examples print their balances.
_PLAYER = "zoe"
_TOP_UP = {
    "topUpId": "first",
    "ownerId": _PLAYER,
    "currency": CURRENCY,
    "amountMicros": "100000000",
}
_SALE = {"orderId": "hat-1", "buyerId": _PLAYER, "currency": CURRENCY, "amountMicros": "30000000"}


def set_up(ledger: Ledger, data_dir: Path) -> Path | None:
    """Returns the new token's file, or None if the database already had a tenant."""
    path = data_dir / TOKEN_FILE
    # The draft is made before the tenant and renamed last, so it marks an interrupted first start.
    draft = path.with_suffix(".new")
    tenants = {config.name for config in ledger.tenants.all()}
    if tenants and not draft.exists():
        return None
    try:
        with open(draft, "w", opener=_open_privately) as file:
            if TENANT not in tenants:
                ledger.tenants.create(TENANT)
            tenant_id = ledger.tenants.id_of(TENANT)
            ledger.tenants.put_currency(tenant_id, CURRENCY)
            print(ledger.tokens.create(tenant_id, Role.BACKEND, label="first").token, file=file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None
    return path


def welcome(settings: Settings, token_path: Path) -> str:
    origin = settings.origin(settings.http_listen)

    def curl(method: str, body: object) -> str:
        return (
            f"  curl {shlex.quote(f'{origin}/fleetledger.v1.{method}')} -w '\\n' \\\n"
            f"    -H \"Authorization: Bearer $TOKEN\" -H 'Content-Type: application/json' \\\n"
            f"    -d {shlex.quote(json.dumps(body))}\n"
        )

    return (
        f"\nCreated the tenant {TENANT}, with the currency {CURRENCY}.\n"
        f"Paste this in another terminal to give {_PLAYER} 100 {CURRENCY} "
        "and sell her a hat for 30:\n\n"
        f"  TOKEN=$(cat {shlex.quote(str(token_path))})\n"
        + curl("BackendService/TopUp", _TOP_UP)
        + curl("LedgerService/Charge", {"sale": _SALE})
    )


def way_to_sign_in(data_dir: Path | None) -> str:
    """It names no secret, since this goes to the log."""
    if data_dir and (data_dir / TOKEN_FILE).exists():
        return f"the token in {data_dir / TOKEN_FILE}"
    return "a token from `fleetledger token create`"


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
