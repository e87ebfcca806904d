"""A waiting line for something scarce, in which whoever has used it least goes first."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable

from fleetledger_server.admission import limits
from ledger_core.errors import DeadlinePassed, Overloaded
from ledger_core.model.callers import Caller

# Use that has faded below this is forgotten, which bounds the memory.
_NEGLIGIBLE_SECONDS = 0.001


class Turn:
    __slots__ = ("granted", "since", "size", "tenant_id", "token_id")

    def __init__(self, caller: Caller, size: int) -> None:
        self.tenant_id, self.token_id, self.size = caller.tenant_id, caller.token_id, size
        # When it was granted.
        self.since: float | None = None
        self.granted = threading.Lock()
        self.granted.acquire()


class _Tally:
    """For each tenant, or for each token: what it holds now, and for how long it lately held."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.held: Counter[int] = Counter()
        self.seconds: dict[int, float] = {}

    def give_back(self, key: int, size: int, seconds: float) -> None:
        self.held[key] -= size
        if not self.held[key]:
            del self.held[key]
        self.seconds[key] = self.seconds.get(key, 0.0) + seconds

    def fade(self, factor: float) -> None:
        faded = ((key, seconds * factor) for key, seconds in self.seconds.items())
        self.seconds = {key: seconds for key, seconds in faded if seconds > _NEGLIGIBLE_SECONDS}


class Turns:
    """The next turn goes to the tenant that has lately held least, and within it to the token."""

    def __init__(
        self, what: str, token: int, tenant: int, total: int, token_waiters: int = limits.PLACES
    ) -> None:
        self._refusal = f"too many {what} are being served; retry after a pause"
        self._tokens, self._tenants = _Tally(max(1, token)), _Tally(max(1, tenant))
        self._free = max(1, total)
        self._token_waiters = token_waiters
        self._lock = threading.Lock()
        self._waiting: dict[int, deque[Turn]] = {}
        self._faded_at = time.monotonic()

    def take(self, caller: Caller, is_wanted: Callable[[], bool], size: int = 1) -> Turn:
        """Waits until that much fits beside what is held. Give the turn back afterwards."""
        turn = Turn(caller, min(size, self._tokens.most))
        with self._lock:
            # Whoever waits does not fit, so this passes nobody who could have gone.
            if turn.token_id not in self._waiting and self._fits(turn):
                self._grant(turn)
                return turn
            if len(self._waiting.get(turn.token_id, ())) >= self._token_waiters:
                raise Overloaded(self._refusal)
            self._waiting.setdefault(turn.token_id, deque()).append(turn)
        give_up = time.monotonic() + limits.TURN_WAIT_SECONDS
        while True:
            is_granted = turn.granted.acquire(timeout=limits.CHECK_CALLER_SECONDS)
            if not is_wanted():
                self.give_back(turn)
                raise DeadlinePassed("the deadline passed while the call waited for its turn")
            if is_granted:
                return turn
            if time.monotonic() > give_up:
                self.give_back(turn)
                raise Overloaded(self._refusal)

    def give_back(self, turn: Turn) -> None:
        now = time.monotonic()
        with self._lock:
            if (half_lives := (now - self._faded_at) / limits.USE_HALF_LIFE_SECONDS) > 1:
                self._faded_at = now
                self._tokens.fade(0.5**half_lives)
                self._tenants.fade(0.5**half_lives)
            if turn.since is None:
                self._stop_waiting(turn)
            else:
                self._free += turn.size
                self._tokens.give_back(turn.token_id, turn.size, now - turn.since)
                self._tenants.give_back(turn.tenant_id, turn.size, now - turn.since)
            while self._free and (following := self._next()):
                self._stop_waiting(following)
                self._grant(following)

    def _next(self) -> Turn | None:
        firsts = (turns[0] for turns in self._waiting.values())
        return min(filter(self._fits, firsts), key=self._use, default=None)

    def _use(self, turn: Turn) -> tuple[float, float]:
        of_tenant = self._tenants.seconds.get(turn.tenant_id, 0.0)
        return of_tenant, self._tokens.seconds.get(turn.token_id, 0.0)

    def _fits(self, turn: Turn) -> bool:
        return (
            turn.size <= self._free
            and self._tenants.held.get(turn.tenant_id, 0) + turn.size <= self._tenants.most
            and self._tokens.held.get(turn.token_id, 0) + turn.size <= self._tokens.most
        )

    def _grant(self, turn: Turn) -> None:
        self._free -= turn.size
        self._tenants.held[turn.tenant_id] += turn.size
        self._tokens.held[turn.token_id] += turn.size
        turn.since = time.monotonic()
        turn.granted.release()

    def _stop_waiting(self, turn: Turn) -> None:
        self._waiting[turn.token_id].remove(turn)
        if not self._waiting[turn.token_id]:
            del self._waiting[turn.token_id]
