"""Bearer tokens: random, stored only as hashes, and checked without a query per call."""

import secrets
from typing import Any, NamedTuple

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY, INT64_MAX, MAX_BATCH_ITEMS, MAX_DURATION
from ledger_core.model import ids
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
from ledger_core.postgres.failures import Raced
from ledger_core.postgres.queries import named_queries
from ledger_core.tenancy import action_log
from ledger_core.tenancy.codes import Codes
from ledger_core.tenancy.seal import TOKEN_PREFIX, Seal, hash_of
from ledger_core.tenancy.tenants import read_config
from ledger_core.tenancy.token_cache import TokenCache
from ledger_core.tenancy.token_uses import TokenUses

_SQL = named_queries(__package__, "tokens")
# A new token's id, and when it expires.
_Made = tuple[int, int | None]


class NewToken(NamedTuple):
    token_id: int
    token: str
    expire_time: int | None


class TokenRequest(NamedTuple):
    """What makes asking for a token safe to repeat."""

    id: str
    # The asker's own token, from which the secret is made. With None, a code's exchange makes it.
    credential: str | None


class _Requested(NamedTuple):
    id: int
    expire_time: int | None
    hash: str
    terms: str
    salt: str


class _Named(NamedTuple):
    id: int
    hash: str
    role: Role
    label: str
    is_changed: bool


class Tokens:
    """A change is made `by` the given caller, or else by the operator."""

    def __init__(self, database: Database, operator: Caller) -> None:
        self._operator = operator
        self._database = database
        self._seal = Seal(database.ask(None, Mode.HOUSEKEEPING, _SQL["seal"], str))
        self.codes = Codes(database, self._seal)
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
        request: TokenRequest | None = None,
    ) -> NewToken:
        by = by or self._operator.in_tenant(tenant_id)
        if role is Role.GAME_SERVER and ttl is None:
            ttl = DAY
        _check_terms(role, scope, ttl, label, stored_bytes_per_hour)
        _check_support(role, label, daily_limits or {})
        terms: dict[str, Any] = {
            "role": role,
            "scope": scope,
            "label": label,
            "ttl": ttl,
            "stored_bytes_per_hour": stored_bytes_per_hour,
            "daily_limits": dict(sorted(daily_limits.items())) if daily_limits else None,
        }
        if request is None:
            token = self._seal.token_from(secrets.token_hex(), "")
            token_id, expire_time = self._insert(tenant_id, by, terms, hash_of(token))
            return NewToken(token_id, token, expire_time)
        return self._create_once(tenant_id, by, terms, request)

    def _create_once(
        self, tenant_id: int, by: Caller, terms: dict[str, Any], request: TokenRequest
    ) -> NewToken:
        check_id("request_id", request.id)
        key, salt = ids.digest(f"{tenant_id}\ntoken\n{request.id}"), secrets.token_hex(16)
        digest = ids.digest(encode([terms, request.credential is None]).decode())

        def token_of(salt: str) -> str:
            return self._seal.token_from(request.credential, salt) if request.credential else ""

        token = token_of(salt)
        # A token that awaits the exchange of a code has no secret, and a hash that none can have.
        token_hash = hash_of(token) if token else secrets.token_hex(16)
        try:
            made = self._insert(tenant_id, by, terms, token_hash, key, digest, salt)
            return NewToken(made[0], token, made[1])
        except Raced:
            first = self._database.ask(
                tenant_id, Mode.HOUSEKEEPING, _SQL["requested"], _Requested, key=key
            )
            if first is None:
                raise
        token = token_of(first.salt)
        if first.terms != digest or (token and hash_of(token) != first.hash):
            message = "request_id was already used on other terms, or by another token"
            raise Refusal(Reason.KEY_CONFLICT, message)
        return NewToken(first.id, token, first.expire_time)

    def _insert(
        self,
        tenant_id: int,
        by: Caller,
        terms: dict[str, Any],
        token_hash: str,
        key: str | None = None,
        digest: str = "",
        salt: str = "",
    ) -> _Made:
        """Raises Raced if the request's key is taken."""
        role, limits = terms["role"], terms["daily_limits"]
        row = terms | {
            "role": int(role),
            "daily_limits": limits and encode(limits).decode(),
            "hash": token_hash,
            "creator_id": by.token_id,
            "creator": by.actor,
            "key": key,
            "terms": digest,
            "salt": salt,
        }
        made: _Made | None
        if role is Role.GAME_SERVER and not by.is_staff:
            made = self._database.ask(tenant_id, Mode.HOUSEKEEPING, _SQL["create"], _Made, **row)
        else:
            with self._database.transaction(tenant_id, Mode.HOUSEKEEPING) as tx:
                if limits:
                    config = read_config(tx)
                    for code in limits:
                        config.currency(code)
                if made := tx.value(_SQL["create"], _Made, **row):
                    shown = {name: terms[name] for name in ("role", "label", "scope")}
                    fact = Fact(Subject.TOKEN, "", str(made[0]), None, shown | {"limits": limits})
                    action_log.log(tx, by, "CreateToken", [fact])
        if made is None:
            raise Refusal(Reason.BAD_TOKEN, "the token has been revoked")
        return made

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
        token_hash = hash_of(token)
        is_worth_asking = self._cache.last_known(token_hash) or self._is_genuine(token)
        if is_worth_asking and (caller := self._cache.caller(token_hash)):
            self.uses.note(caller)
            return caller
        raise Refusal(Reason.BAD_TOKEN, "the token is missing, unknown, expired or revoked")

    def known_caller(self, token: str) -> Caller | None:
        """As `authenticate`, but gives None where that would wait or refuse."""
        if caller := self._cache.caller(hash_of(token), may_wait=False):
            self.uses.note(caller)
        return caller

    def known_tenant(self, token: str) -> int | None:
        """NO_TENANT for a bad token, and None for one that has yet to be fetched.

        From memory alone, however old: good for sorting callers into queues, and no more.
        """
        if entry := self._cache.last_known(hash_of(token)):
            return entry.caller.tenant_id if entry.caller else NO_TENANT
        return None if self._is_genuine(token) else NO_TENANT

    def _is_genuine(self, token: str) -> bool:
        return token.startswith(TOKEN_PREFIX) and self._seal.is_genuine(token)

    def key_for(self, purpose: str) -> bytes:
        """A secret of 32 bytes that all replicas share, and that no token's tag gives away."""
        return self._seal.key_for(purpose)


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
