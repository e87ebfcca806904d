"""Bearer tokens: random, stored only as hashes, and checked without a query per call."""

import hmac
import secrets
from hashlib import sha256
from typing import NamedTuple

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY, MAX_DURATION
from ledger_core.model.callers import MAX_STORED_BYTES_PER_HOUR, Caller, Role
from ledger_core.model.checks import (
    check_duration,
    check_id,
    check_note,
    check_range,
    invalid,
    not_found,
)
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.tenancy.token_cache import TokenCache

_SQL = named_queries(__package__, "tokens")
_PREFIX = "flt_"
_TAG_LENGTH = 12
# Tenants are numbered from 1.
NO_TENANT = 0


class NewToken(NamedTuple):
    token_id: int
    token: str
    expire_time: int | None


class Tokens:
    """A token ends in a tag that the database's seal gives, so a made-up one costs no query."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seal: bytes = database.ask(None, Mode.HOUSEKEEPING, _SQL["seal"], str).encode()
        self._cache = TokenCache(database)

    def close(self) -> None:
        self._cache.close()

    def create(
        self,
        tenant_id: int,
        role: Role,
        scope: str = "",
        ttl: int | None = None,
        label: str = "",
        stored_bytes_per_hour: int | None = None,
    ) -> NewToken:
        if role is Role.GAME_SERVER:
            check_id("scope", scope)
            ttl = DAY if ttl is None else ttl
        elif scope:
            raise invalid("scope", "must be empty, except for a game server")
        elif stored_bytes_per_hour is not None:
            raise invalid("stored_bytes_per_hour", "must be unset, except for a game server")
        if ttl is not None:
            check_duration("ttl", ttl, 1, MAX_DURATION)
        check_note("label", label)
        if stored_bytes_per_hour is not None:
            check_range(
                "stored_bytes_per_hour", stored_bytes_per_hour, 1, MAX_STORED_BYTES_PER_HOUR
            )
        secret = _PREFIX + secrets.token_hex(24)
        token = secret + self._tag(secret)
        token_id, expire_time = self._database.ask(
            tenant_id,
            Mode.HOUSEKEEPING,
            _SQL["create"],
            tuple[int, int | None],
            hash=_hash(token),
            role=int(role),
            scope=scope,
            label=label,
            ttl=ttl,
            stored_bytes_per_hour=stored_bytes_per_hour,
        )
        return NewToken(token_id, token, expire_time)

    def revoke(self, tenant_id: int, token_id: int) -> None:
        revoked = self._database.ask(tenant_id, Mode.HOUSEKEEPING, _SQL["revoke"], str, id=token_id)
        if revoked is None:
            raise not_found("the token")
        self._cache.note_revoked(revoked)

    def authenticate(self, token: str) -> Caller:
        token_hash = _hash(token)
        is_worth_asking = self._cache.last_known(token_hash) or self._is_genuine(token)
        if is_worth_asking and (caller := self._cache.caller(token_hash)):
            return caller
        raise Refusal(Reason.BAD_TOKEN, "the token is missing, unknown, expired or revoked")

    def known_tenant(self, token: str) -> int | None:
        """NO_TENANT for a bad token, and None for one that has yet to be fetched.

        From memory alone, however old: good for sorting callers into queues, and no more.
        """
        if entry := self._cache.last_known(_hash(token)):
            return entry.caller.tenant_id if entry.caller else NO_TENANT
        return None if self._is_genuine(token) else NO_TENANT

    def _is_genuine(self, token: str) -> bool:
        secret, tag = token[:-_TAG_LENGTH], token[-_TAG_LENGTH:]
        return token.isascii() and hmac.compare_digest(tag, self._tag(secret))

    def _tag(self, secret: str) -> str:
        return hmac.digest(self._seal, secret.encode(), "sha256").hex()[:_TAG_LENGTH]


def _hash(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
