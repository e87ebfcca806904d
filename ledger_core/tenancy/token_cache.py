"""What a process knows of tokens, and the one thread that keeps that up to date.

Twice a second, or as soon as a call brings an unknown token, the thread runs one statement. It
gives the tokens that calls are waiting for, and those that changed since the statement before.
"""

import math
import threading
import time
from collections import OrderedDict
from typing import NamedTuple

from msgspec import Struct

from ledger_core.errors import Unavailable
from ledger_core.limits import MINUTE, SECOND
from ledger_core.model.callers import Caller, Role, storage_budget
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries

_SQL = named_queries(__package__, "tokens")

MOST_REMEMBERED = 100_000
RENEW_SECONDS = 0.5
# No call goes ahead on older news than this, so a revocation takes at most two seconds.
TRUST_SECONDS = 1.8
_WAIT_SECONDS = 3.0
# The worker deletes an ended token, and the note of its revocation, only long after this.
_LONGEST_GAP = MINUTE


class Entry(NamedTuple):
    caller: Caller | None
    # By the database's clock.
    expire_time: float = math.inf


_ENDED = Entry(None)


class _Found(Struct, array_like=True):
    hash: str
    tenant_id: int
    role: Role
    scope: str
    id: int
    stored_bytes_per_hour: int | None
    expire_time: int | None
    label: str
    daily_limits: dict[str, int] | None

    def caller(self) -> Caller:
        is_support = self.role is Role.SUPPORT
        limits = tuple((self.daily_limits or {}).items()) if is_support else None
        budget = storage_budget(self.role, self.stored_bytes_per_hour)
        return Caller(
            self.tenant_id, self.role, self.scope, self.id, budget, self.label, is_support, limits
        )


class _News(Struct):
    snapshot: str
    time: int
    server_start_time: int
    changed: list[str]
    found: list[_Found]

    def follows(self, earlier: "_News") -> bool:
        """Whether `changed` is complete. After a failover, transaction ids may be used again."""
        is_same_server = self.server_start_time == earlier.server_start_time
        return is_same_server and abs(self.time - earlier.time) < _LONGEST_GAP


class _Fetch:
    """The tokens that go in one statement, by their hashes."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.error: Exception | None = None
        self.done = threading.Event()


class TokenCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Guards every change. Calls read without it.
        self._lock = threading.Lock()
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self._trusted_until = -math.inf
        # The database's clock less time.monotonic(), so that this machine's date plays no part.
        self._clock_offset = 0.0
        self._last: _News | None = None
        self._next = _Fetch()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()

    def caller(self, token_hash: str, may_wait: bool = True) -> Caller | None:
        """None unless the token is in force. It waits only for an unknown token or stale news."""
        # `_trusted_until` is read before the entry, since `_run` applies changes before raising it.
        now = time.monotonic()
        entry = self._entries.get(token_hash) if now < self._trusted_until else None
        if entry is None:
            entry, now = self._wait_for(token_hash) if may_wait else _ENDED, time.monotonic()
        return entry.caller if now * SECOND + self._clock_offset < entry.expire_time else None

    def last_known(self, token_hash: str) -> Entry | None:
        return self._entries.get(token_hash)

    def note_revoked(self, token_hash: str) -> None:
        with self._lock:
            if self._thread:
                self._entries[token_hash] = _ENDED

    def _wait_for(self, token_hash: str) -> Entry:
        with self._lock:
            if self._thread is None:
                thread = threading.Thread(target=self._work, name="tokens", daemon=True)
                thread.start()
                self._thread = thread
            fetch = self._next
            fetch.entries[token_hash] = _ENDED
            self._wake.set()
        if not fetch.done.wait(_WAIT_SECONDS):
            raise Unavailable("the database cannot be reached")
        if isinstance(fetch.error, Unavailable):
            raise Unavailable(str(fetch.error))
        if fetch.error:
            raise RuntimeError("tokens cannot be read") from fetch.error
        return fetch.entries[token_hash]

    def _work(self) -> None:
        while not self._is_closed:
            with self._lock:
                fetch, self._next = self._next, _Fetch()
                self._wake.clear()
            started = time.monotonic()
            try:
                self._run(fetch, started)
            except Exception as error:
                fetch.error, self._last = error, None
            fetch.done.set()
            self._wake.wait(started + RENEW_SECONDS - time.monotonic())

    def _run(self, fetch: _Fetch, started: float) -> None:
        last, hashes = self._last, list(fetch.entries)
        seen = last.snapshot if last else None
        news: _News = self._database.ask(
            None, Mode.HOUSEKEEPING, _SQL["news"], _News, seen=seen, hashes=hashes
        )
        offset = news.time - time.monotonic() * SECOND
        for found in news.found:
            fetch.entries[found.hash] = Entry(found.caller(), found.expire_time or math.inf)
        with self._lock:
            if not (last and news.follows(last)):
                self._entries.clear()
            for token_hash in news.changed:
                self._entries.pop(token_hash, None)
            for token_hash, entry in fetch.entries.items():
                # An entry that is there now may be a revocation that is newer than the snapshot.
                self._entries.setdefault(token_hash, entry)
            while len(self._entries) > MOST_REMEMBERED:
                self._entries.popitem(last=False)
            self._last, self._clock_offset = news, offset
            self._trusted_until = started + TRUST_SECONDS
