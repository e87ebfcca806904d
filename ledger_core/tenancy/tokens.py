"""Bearer tokens: random, stored only as hashes, and checked without a query per call."""

import hmac
import secrets
import threading
import time
from hashlib import sha256
from typing import NamedTuple

from ledger_core.errors import Reason, Refusal, Unavailable
from ledger_core.limits import DAY, MAX_DURATION
from ledger_core.model.callers import Caller, Role
from ledger_core.model.checks import check_duration, check_id, check_note, invalid
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.rules.spending import not_found

_SQL = named_queries(__package__, "tokens")
_PREFIX = "flt_"
_TAG_LENGTH = 12

# A token is looked up again after this long. Until then the list of revocations has to cover it,
# with time to spare for a revocation that was slow to commit.
_REMEMBER_SECONDS = 30
_REVOCATION_SECONDS = 45
_MOST_REMEMBERED = 100_000
# The list is renewed at the first age, and no call goes ahead on one that is past the second.
_RENEW_SECONDS = 1.0
_STALE_SECONDS = 1.8


class NewToken(NamedTuple):
    token_id: int
    token: str
    expire_time: int | None


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.transaction(None, Mode.HOUSEKEEPING) as tx:
            self._seal: bytes = tx.value(_SQL["seal"], str).encode()
        # A token's caller, or None if it is no good, and until when that answer holds.
        self._known: dict[str, tuple[Caller | None, float]] = {}
        self._revoked: set[int] = set()
        self._revoked_as_of = -_STALE_SECONDS
        self._renewing = threading.Lock()

    def create(
        self, tenant_id: int, role: Role, scope: str = "", ttl: int | None = None, label: str = ""
    ) -> NewToken:
        if role is Role.GAME_SERVER:
            check_id("scope", scope)
            ttl = DAY if ttl is None else ttl
        elif scope:
            raise invalid("scope", "must be empty, except for a game server")
        if ttl is not None:
            check_duration("ttl", ttl, 1, MAX_DURATION)
        check_note("label", label)
        secret = _PREFIX + secrets.token_hex(24)
        token = secret + self._tag(secret)
        with self._database.transaction(tenant_id, Mode.HOUSEKEEPING) as tx:
            token_id, expire_time = tx.value(
                _SQL["create"],
                tuple[int, int | None],
                hash=_hash(token),
                role=int(role),
                scope=scope,
                label=label,
                ttl=ttl,
            )
        return NewToken(token_id, token, expire_time)

    def revoke(self, tenant_id: int, token_id: int) -> None:
        with self._database.transaction(tenant_id, Mode.HOUSEKEEPING) as tx:
            if not tx.run(_SQL["revoke"], id=token_id).command_tuples:
                raise not_found("the token")
        with self._renewing:
            self._revoked.add(token_id)

    def authenticate(self, token: str) -> Caller:
        now = time.monotonic()
        caller, until = self._known.get(token) or (None, 0.0)
        if now >= until:
            caller = self._look_up(token, now)
        if caller is not None and now - self._revoked_as_of > _RENEW_SECONDS:
            self._renew_revocations(now)
        if caller is None or caller.token_id in self._revoked:
            raise Refusal(Reason.BAD_TOKEN, "the token is missing, unknown, expired or revoked")
        return caller

    def known_tenant(self, token: str) -> int | None:
        """From memory alone, however old: good for sorting callers into queues, and no more."""
        caller, _ = self._known.get(token) or (None, 0.0)
        return caller.tenant_id if caller else None

    def _tag(self, secret: str) -> str:
        return hmac.digest(self._seal, secret.encode(), "sha256").hex()[:_TAG_LENGTH]

    def _look_up(self, token: str, now: float) -> Caller | None:
        secret, tag = token[:-_TAG_LENGTH], token[-_TAG_LENGTH:]
        if not token.isascii() or not hmac.compare_digest(tag, self._tag(secret)):
            return None
        with self._database.transaction(None, Mode.HOUSEKEEPING) as tx:
            rows = tx.documents(
                _SQL["look_up"], tuple[int, int, Role, str, float | None], hash=_hash(token)
            )
        caller, seconds = None, float(_REMEMBER_SECONDS)
        for token_id, tenant_id, role, scope, seconds_left in rows:
            if seconds_left is None or seconds_left > 0:
                caller = Caller(tenant_id, role, scope, token_id)
                seconds = min(seconds, seconds_left or seconds)
        if len(self._known) >= _MOST_REMEMBERED:
            self._known = {}
        self._known[token] = (caller, now + seconds)
        return caller

    def _renew_revocations(self, now: float) -> None:
        must_wait = now - self._revoked_as_of > _STALE_SECONDS
        if not self._renewing.acquire(timeout=2.0 if must_wait else 0):
            if must_wait:
                raise Unavailable("the database cannot be reached")
            return
        try:
            if now - self._revoked_as_of > _RENEW_SECONDS:
                started = time.monotonic()
                # A standby's list may be behind. Every call needs this one, so none reads there.
                self._database.ping()
                with self._database.transaction(None, Mode.HOUSEKEEPING) as tx:
                    revoked = tx.documents(_SQL["lately_revoked"], int, seconds=_REVOCATION_SECONDS)
                self._revoked, self._revoked_as_of = set(revoked), started
        finally:
            self._renewing.release()


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
