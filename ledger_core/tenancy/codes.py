"""Short-lived codes, each of which one game server can exchange for its match's token.

The token's secret is made from the code and the server's nonce. So a retry with that nonce gives
the same token, nobody else can work it out, and only its hash is ever stored.
"""

import re
import secrets
from typing import NamedTuple

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY, MINUTE, SECOND
from ledger_core.model.checks import check_duration, check_id, invalid
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.tenancy.seal import CODE_PREFIX, Seal, hash_of

_SQL = named_queries(__package__, "codes")
# In hex: the tenant's id, the token's id, 128 random bits and the tag.
_FORM = re.compile(CODE_PREFIX + "[0-9a-f]{4}[0-7][0-9a-f]{15}[0-9a-f]{44}")

DEFAULT_TTL = 2 * MINUTE
MIN_NONCE_LENGTH = 32


class Code(NamedTuple):
    text: str
    tenant_id: int
    token_id: int


class Exchanged(NamedTuple):
    token: str
    scope: str
    expire_time: int


def checked_ttl(ttl: int | None) -> int:
    ttl = DEFAULT_TTL if ttl is None else ttl
    check_duration("code_ttl", ttl, SECOND, DAY)
    return ttl


def _bad_code() -> Refusal:
    message = "the code is missing, unknown or expired, or another server has exchanged it"
    return Refusal(Reason.BAD_TOKEN, message)


class Codes:
    def __init__(self, database: Database, seal: Seal) -> None:
        self._database = database
        self._seal = seal

    def issue(self, tenant_id: int, token_id: int, ttl: int) -> tuple[str, int] | None:
        """A new code and when it expires, unless the token has been handed over."""
        code = self._seal.tagged(
            f"{CODE_PREFIX}{tenant_id:04x}{token_id:016x}{secrets.token_hex(16)}"
        )
        row = {"id": token_id, "hash": hash_of(code), "ttl": ttl}
        expire_time = self._database.ask(tenant_id, Mode.HOUSEKEEPING, _SQL["issue"], int, **row)
        return (code, expire_time) if expire_time else None

    def was_issued(self, text: str) -> bool:
        """Goes by the code's tag, so a made-up code costs no query."""
        return bool(_FORM.fullmatch(text)) and self._seal.is_genuine(text)

    def parse(self, text: str) -> Code:
        if not self.was_issued(text):
            raise _bad_code()
        ids = text.removeprefix(CODE_PREFIX)
        return Code(text, int(ids[:4], 16), int(ids[4:20], 16))

    def exchange(self, code: Code, nonce: str) -> Exchanged:
        check_id("nonce", nonce)
        if len(nonce) < MIN_NONCE_LENGTH:
            raise invalid("nonce", f"must be at least {MIN_NONCE_LENGTH} random characters")
        token = self._seal.token_from(nonce, code.text)
        found = self._database.ask(
            code.tenant_id,
            Mode.HOUSEKEEPING,
            _SQL["exchange"],
            tuple[str, int],
            id=code.token_id,
            code_hash=hash_of(code.text),
            hash=hash_of(token),
        )
        if found is None:
            raise _bad_code()
        return Exchanged(token, *found)
