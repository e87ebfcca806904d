"""Bearer tokens: random, stored only as hashes, and checked without a query per call."""

import hmac
import secrets
from hashlib import sha256
from typing import Any, NamedTuple

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY, INT64_MAX, MAX_BATCH_ITEMS, MAX_DURATION
from ledger_core.model.actions import Fact, Subject
from ledger_core.model.callers import MAX_STORED_BYTES_PER_HOUR, NO_TENANT, Caller, Role
from ledger_core.model.checks import (
    check_count,
    check_currency_code,
    check_duration,
    check_id,
    check_note,
    check_range,
    invalid,
    not_found,
)
from ledger_core.model.lines import encode
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.tenancy import action_log
from ledger_core.tenancy.tenants import read_config
from ledger_core.tenancy.token_cache import TokenCache
from ledger_core.tenancy.token_uses import TokenUses

_SQL = named_queries(__package__, "tokens")
_PREFIX = "flt_"
_TAG_LENGTH = 12
# A new token's id, and when it expires.
_Made = tuple[int, int | None]


class NewToken(NamedTuple):
    token_id: int
    token: str
    expire_time: int | None


class _Named(NamedTuple):
    id: int
    hash: str
    role: Role
    label: str
    is_changed: bool


class Tokens:
    """A token ends in a tag that the database's seal gives, so a made-up one costs no query.

    A change is made `by` the given caller, or else by the operator.
    """

    def __init__(self, database: Database, operator: Caller) -> None:
        self._operator = operator
        self._database = database
        self._seal: bytes = database.ask(None, Mode.HOUSEKEEPING, _SQL["seal"], str).encode()
        self._cache = TokenCache(database)
        self.uses = TokenUses(database)

    def close(self) -> None:
        self._cache.close()
        self.uses.close()

    def create(
        self,
        tenant_id: int,
        role: Role,
        scope: str = "",
        ttl: int | None = None,
        label: str = "",
        stored_bytes_per_hour: int | None = None,
        daily_limits: dict[str, int] | None = None,
        by: Caller | None = None,
    ) -> NewToken:
        by = by or self._operator.in_tenant(tenant_id)
        if role is Role.GAME_SERVER and ttl is None:
            ttl = DAY
        _check_terms(role, scope, ttl, label, stored_bytes_per_hour)
        _check_support(role, label, daily_limits or {})
        secret = _PREFIX + secrets.token_hex(24)
        token = secret + self._tag(secret)
        row: dict[str, Any] = {
            "hash": _hash(token),
            "role": int(role),
            "scope": scope,
            "label": label,
            "ttl": ttl,
            "stored_bytes_per_hour": stored_bytes_per_hour,
            "daily_limits": encode(daily_limits).decode() if daily_limits else None,
            "creator_id": by.token_id,
            "creator": by.actor,
        }
        if role is Role.GAME_SERVER and not by.is_staff:
            made = self._database.ask(tenant_id, Mode.HOUSEKEEPING, _SQL["create"], _Made, **row)
        else:
            with self._database.transaction(tenant_id, Mode.HOUSEKEEPING) as tx:
                if daily_limits:
                    config = read_config(tx)
                    for code in daily_limits:
                        config.currency(code)
                if made := tx.value(_SQL["create"], _Made, **row):
                    terms = {"role": role, "label": label, "scope": scope, "limits": daily_limits}
                    fact = Fact(Subject.TOKEN, "", str(made[0]), None, terms)
                    action_log.log(tx, by, "CreateToken", [fact])
        if made is None:
            raise Refusal(Reason.BAD_TOKEN, "the token has been revoked")
        return NewToken(made[0], token, made[1])

    def revoke(
        self, tenant_id: int, token_id: int, with_created: bool = False, by: Caller | None = None
    ) -> int:
        """Gives how many it revoked. `with_created` takes what it made, and what those made."""
        by = by or self._operator.in_tenant(tenant_id)
        with self._database.transaction(tenant_id, Mode.HOUSEKEEPING) as tx:
            tx.queue(_SQL["lock"])
            named = tx.documents(_SQL["revoke"], _Named, id=token_id, with_created=with_created)
            if not named:
                raise not_found("the token")
            facts = [
                Fact(
                    Subject.TOKEN, "", str(each.id), {"role": each.role, "label": each.label}, None
                )
                for each in named
                if each.is_changed and (by.is_staff or each.role is not Role.GAME_SERVER)
            ]
            action_log.log(tx, by, "RevokeToken", facts)
        for each in named:
            self._cache.note_revoked(each.hash)
        return sum(each.is_changed for each in named)

    def authenticate(self, token: str) -> Caller:
        token_hash = _hash(token)
        is_worth_asking = self._cache.last_known(token_hash) or self._is_genuine(token)
        if is_worth_asking and (caller := self._cache.caller(token_hash)):
            self.uses.note(caller)
            return caller
        raise Refusal(Reason.BAD_TOKEN, "the token is missing, unknown, expired or revoked")

    def known_tenant(self, token: str) -> int | None:
        """NO_TENANT for a bad token, and None for one that has yet to be fetched.

        From memory alone, however old: good for sorting callers into queues, and no more.
        """
        if entry := self._cache.last_known(_hash(token)):
            return entry.caller.tenant_id if entry.caller else NO_TENANT
        return None if self._is_genuine(token) else NO_TENANT

    def key_for(self, purpose: str) -> bytes:
        """A secret of 32 bytes that all replicas share, and that no token's tag gives away."""
        return hmac.digest(self._seal + b" keys", purpose.encode(), "sha256")

    def _is_genuine(self, token: str) -> bool:
        secret, tag = token[:-_TAG_LENGTH], token[-_TAG_LENGTH:]
        return token.isascii() and hmac.compare_digest(tag, self._tag(secret))

    def _tag(self, secret: str) -> str:
        return hmac.digest(self._seal, secret.encode(), "sha256").hex()[:_TAG_LENGTH]


def _check_terms(
    role: Role, scope: str, ttl: int | None, label: str, stored_bytes_per_hour: int | None
) -> None:
    if role is Role.GAME_SERVER:
        check_id("scope", scope)
    elif scope:
        raise invalid("scope", "must be empty, except for a game server")
    elif stored_bytes_per_hour is not None:
        raise invalid("stored_bytes_per_hour", "must be unset, except for a game server")
    if ttl is not None:
        check_duration("ttl", ttl, 1, MAX_DURATION)
    check_note("label", label)
    if stored_bytes_per_hour is not None:
        check_range("stored_bytes_per_hour", stored_bytes_per_hour, 1, MAX_STORED_BYTES_PER_HOUR)


def _check_support(role: Role, label: str, daily_limits: dict[str, int]) -> None:
    if role is Role.SUPPORT and not label.strip():
        raise invalid("label", "must name the member of staff who has a support token")
    if role is not Role.SUPPORT and daily_limits:
        raise invalid("daily_limit_micros", "must be empty, except for support")
    check_count("daily_limit_micros", len(daily_limits), 0, MAX_BATCH_ITEMS)
    for code, micros in daily_limits.items():
        check_currency_code("daily_limit_micros", code)
        check_range("daily_limit_micros", micros, 0, INT64_MAX)


def _hash(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
