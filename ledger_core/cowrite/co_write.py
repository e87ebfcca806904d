"""Posts to the journal inside a transaction that belongs to the caller."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from weakref import WeakKeyDictionary

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from ledger_core.commit.reader import StaleConfig
from ledger_core.commit.write import Batch, write
from ledger_core.cowrite.borrowing import Connection, check_usable, is_idle, savepoint
from ledger_core.cowrite.outcomes import KeyConflict, Posted, Receipt, Skip, Skipped, SkipReason
from ledger_core.cowrite.postings import Posting, Rule
from ledger_core.cowrite.receipts import find_receipt
from ledger_core.errors import Reason, Refusal, SetupError
from ledger_core.jobs.follow_ups import show_origins
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.config import Config
from ledger_core.postgres import schema
from ledger_core.postgres.failures import Raced, is_from_other_release
from ledger_core.rules.needs import Features
from ledger_core.rules.purchases import only
from ledger_core.rules.refunds import Refund, SettleFirst
from ledger_core.tenancy.tenants import find_tenant_id, read_config

log = logging.getLogger("ledger_core.co_write")

_ATTEMPTS = 4
_OFF = Skipped(SkipReason.OFF, "co-write is off for this tenant")
_REASONS = {
    Reason.ARCHIVED: SkipReason.ARCHIVED,
    Reason.INVALID_REQUEST: SkipReason.MALFORMED,
    Reason.UNKNOWN_CURRENCY: SkipReason.UNKNOWN_CURRENCY,
    Reason.INSUFFICIENT_FUNDS: SkipReason.UNKNOWN_BALANCE,
    Reason.NOT_FOUND: SkipReason.UNKNOWN_ORDER,
}
_RACES = (Raced, errors.UniqueViolation, errors.DeadlockDetected)
_TIMEOUTS = (*_RACES, errors.LockNotAvailable, errors.QueryCanceled)


class CoWriter:
    """Co-writes for one tenant of one database. Keep one, and share it between threads.

    It owns no connection and no thread, and does nothing until the tenant's `co_write` is on.
    """

    def __init__(
        self,
        tenant: str,
        *,
        lock_seconds: float = 0.2,
        statement_seconds: float = 1.0,
        recheck_seconds: float = 1.0,
    ) -> None:
        """
        Args:
            lock_seconds: The longest wait for a lock. Keep it under `deadlock_timeout`, so that
                the co-write gives way before PostgreSQL picks a transaction to abort.
            statement_seconds: The longest that one of its statements may take.
            recheck_seconds: How long "off" is believed without asking the database again.
        """
        if not (lock_seconds > 0 and statement_seconds > 0 and recheck_seconds >= 0):
            raise ValueError("the timeouts must be above zero, and recheck_seconds not below")
        self.tenant = tenant
        self._timeouts = {
            "lock_timeout": f"{math.ceil(lock_seconds * 1000)}ms",
            "statement_timeout": f"{math.ceil(statement_seconds * 1000)}ms",
        }
        self._recheck_seconds = recheck_seconds
        # What the last look at the tenant found, and until when that is believed.
        self._known: tuple[Config | Skipped | None, float] = (None, -math.inf)
        # Each connection's latest transaction, and the shard that it took.
        self._shards: WeakKeyDictionary[Connection, tuple[str, int]] = WeakKeyDictionary()
        self._features = Features()
        self._counts: Counter[str] = Counter()
        self._counting = threading.Lock()

    def post(self, connection: Connection, posting: Posting) -> Posted | Skipped:
        """Posts in the connection's open transaction. Make it the last step before the commit.

        Raises:
            KeyConflict: The posting's id is already used for other money.
            psycopg.Error: The connection was lost, and the caller's transaction with it.
        """
        try:
            outcome = self._post(connection, posting)
        except Exception as error:
            if isinstance(error, Refusal) and error.reason is Reason.KEY_CONFLICT:
                self._count("key_conflict")
                log.error("%s: %s", self._name(posting), error)
                raise KeyConflict(f"{self._name(posting)}: {error}") from None
            # psycopg leaves a `with` block on a dead connection quietly, as if it had committed.
            if isinstance(error, psycopg.Error) and _is_lost(connection):
                raise
            outcome = _skipped_for(error)
            fault = error if outcome.reason is SkipReason.FAULT else None
            message = "%s is skipped (%s): %s"
            log.warning(
                message, self._name(posting), outcome.reason, outcome.detail, exc_info=fault
            )
        if isinstance(outcome, Skipped):
            self._count(outcome.reason.value)
        else:
            self._count("replayed" if outcome.replayed else "posted")
        return outcome

    def link_receipt(
        self, connection: Connection, posting: Posting, save: Callable[[Receipt], object]
    ) -> Receipt | None:
        """After the commit, finds the posting's receipt and calls `save` in a new transaction.

        It never raises, and gives None if nothing was linked. Any later call, from any process,
        finds the same receipt.
        """
        try:
            config = self._config(connection)
            if isinstance(config, Skipped):
                return None
            check_usable(connection)
            if not is_idle(connection):
                raise Skip(SkipReason.UNSUITABLE_TRANSACTION, "a transaction is still open")
            with savepoint(connection) as point:
                tx = point.act_for(config.tenant_id, self._timeouts)
                receipt = find_receipt(tx, Caller(config.tenant_id), posting)
            if receipt:
                with connection.transaction():
                    save(receipt)
                    if _is_lost(connection):
                        raise Skip(SkipReason.FAULT, "the transaction of `save` has failed")
        except Exception as error:
            self._count("receipt_failed")
            log.warning("%s has no receipt linked: %r", self._name(posting), error)
            return None
        self._count("receipt_linked" if receipt else "receipt_absent")
        return receipt

    def counts(self) -> dict[str, int]:
        """How calls have ended so far: "posted", "replayed", each reason to skip, and so on."""
        with self._counting:
            return dict(self._counts)

    def _post(self, connection: Connection, posting: Posting) -> Posted | Skipped:
        attempts_left, rule = _ATTEMPTS, None
        while isinstance(config := self._config(connection), Config):
            # A rule remembers for its next run what it found that it has to lock.
            if rule is None or rule.caller.tenant_id != config.tenant_id:
                rule = _rule_of(posting, Caller(config.tenant_id))
            _join_transaction(connection)
            try:
                return self._write(connection, config, rule)
            except _RACES as race:
                if isinstance(race, StaleConfig):
                    self._known = (config, -math.inf)
                attempts_left -= 1
                if not attempts_left:
                    raise
        return config

    def _write(self, connection: Connection, config: Config, rule: Rule) -> Posted:
        with savepoint(connection) as point:
            facts = point.facts
            # At a higher level, what is read under the locks could be older than they are.
            if facts.read_only or facts.isolation not in ("read committed", "read uncommitted"):
                found = "read only" if facts.read_only else facts.isolation
                raise Skip(SkipReason.UNSUITABLE_TRANSACTION, f"the transaction is {found}")
            role = {"role": schema.CONFINED_ROLE} if facts.ignores_row_security else {}
            tx = point.act_for(config.tenant_id, self._timeouts | role)
            if isinstance(rule, Refund) and (refusal := show_origins(tx, [rule])[0]):
                raise refusal
            # A transaction keeps to one shard, or a long one would come to hold them all.
            xid, shard = self._shards.get(connection, ("", 0))
            shards = range(shard, shard + 1) if xid == facts.xid else ids.CO_WRITE_SHARDS
            (written,) = write(tx, [Batch(config, [rule], shards, self._features)])
            if isinstance(written, Exception):
                raise written
            tx.flush()
            (outcome,) = written.outcomes
            if isinstance(outcome, list):
                outcome = only(outcome)
            if isinstance(outcome, Refusal):
                raise outcome
            if isinstance(outcome, SettleFirst):
                detail = f"session {outcome.session_id} has to settle first"
                raise Skip(SkipReason.UNSETTLED_SALE, detail)
            # A replay wrote nothing, so its locks can go at once.
            if not outcome.replayed:
                self._shards[connection] = (point.keep(), written.shard)
            return Posted(outcome.replayed)

    def _config(self, connection: Connection) -> Config | Skipped:
        """The tenant's configuration if co-write is on. A commit notices when it is turned off."""
        known, good_until = self._known
        if known and time.monotonic() < good_until:
            return known
        check_usable(connection)
        try:
            known = self._look(connection)
        except _TIMEOUTS:
            # A migration may hold the tables. While off, that must not slow every call.
            if known is None:
                raise
        self._known = (known, time.monotonic() + self._recheck_seconds)
        return known

    def _look(self, connection: Connection) -> Config | Skipped:
        try:
            with savepoint(connection) as point:
                tx = point.act_for(None, self._timeouts)
                schema.check_version(tx)
                tx.tenant_id = find_tenant_id(tx, self.tenant)
                config = read_config(tx)
        except (SetupError, Refusal, errors.InsufficientPrivilege) as error:
            skipped = Skipped(SkipReason.NOT_SET_UP, _first_line(error))
            if skipped != self._known[0]:
                log.warning("co-write for %r is not set up: %s", self.tenant, skipped.detail)
            return skipped
        return config if config.settings.co_write else _OFF

    def _name(self, posting: Posting) -> str:
        reference_id = getattr(posting, "reference_id", None)
        return f"{type(posting).__name__} {reference_id!r:.300} of {self.tenant!r}"

    def _count(self, outcome: str) -> None:
        with self._counting:
            self._counts[outcome] += 1


def _rule_of(posting: Posting, caller: Caller) -> Rule:
    try:
        return posting.rule(caller)
    except (ValueError, TypeError, AttributeError) as error:
        # An old ledger's values can be of any type, such as None for a currency.
        raise Skip(SkipReason.MALFORMED, _first_line(error)) from None


def _join_transaction(connection: Connection) -> None:
    check_usable(connection)
    if is_idle(connection):
        if connection.autocommit:
            raise Skip(SkipReason.NO_TRANSACTION, "the connection has no open transaction")
        # psycopg begins the caller's transaction, in the caller's way, at its first statement.
        connection.execute("select", prepare=False)


def _is_lost(connection: Connection) -> bool:
    return connection.closed or connection.pgconn.transaction_status == TransactionStatus.INERROR


def _skipped_for(error: Exception) -> Skipped:
    if isinstance(error, Skip):
        return error.skipped
    if isinstance(error, Refusal):
        reason = _REASONS.get(error.reason, SkipReason.REFUSED)
    elif isinstance(error, errors.InsufficientPrivilege) or is_from_other_release(error):
        reason = SkipReason.NOT_SET_UP
    elif isinstance(error, _TIMEOUTS):
        reason = SkipReason.TIMED_OUT
    else:
        reason = SkipReason.FAULT
    return Skipped(reason, _first_line(error))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
