"""Bounds the writes that are queued or being committed. The commit queue only orders them."""

import threading
import time

from fleetledger_server.admission import limits
from ledger_core.errors import Overloaded
from ledger_core.model.callers import Caller


class _Tenant:
    """It exists while the tenant has writes in flight."""

    __slots__ = ("by_token", "seconds_per_weight", "weight")

    def __init__(self) -> None:
        self.weight = 0
        self.by_token: dict[int, int] = {}
        # How long recent writes took for each unit that was ahead of them.
        self.seconds_per_weight = 0.0


class Writes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tenants: dict[int, _Tenant] = {}
        self.weight = 0

    def check_room(self, caller: Caller, deadline: float) -> int:
        """Gives the weight that would be committed first, if that is enough to go by, or else 0.

        It refuses a write that would wait out half of its time: work that ends late helps nobody.
        """
        if self.weight >= limits.CEILING_WEIGHT:
            raise _full()
        if (tenant := self._tenants.get(caller.tenant_id)) is None:
            return 0
        of_token = tenant.by_token.get(caller.token_id, 0)
        if (
            of_token >= limits.TOKEN_WEIGHT
            or (tenant.weight >= limits.TENANT_WEIGHT and of_token)
            or (self.weight >= limits.TOTAL_WEIGHT and tenant.weight >= limits.LITTLE_WEIGHT)
        ):
            raise _full()
        # Tokens take turns, so each of the others has only so much ahead of this write.
        ahead = min(tenant.weight, len(tenant.by_token) * (of_token + limits.LITTLE_WEIGHT))
        if ahead < 2 * limits.LITTLE_WEIGHT:
            return 0
        if 0 < deadline - time.monotonic() < 2 * ahead * tenant.seconds_per_weight:
            raise _full()
        return ahead

    def enter(self, caller: Caller, weight: int, deadline: float) -> int:
        """As `check_room`, and counts the write until `leave`."""
        with self._lock:
            ahead = self.check_room(caller, deadline)
            if (tenant := self._tenants.get(caller.tenant_id)) is None:
                tenant = self._tenants[caller.tenant_id] = _Tenant()
            tenant.by_token[caller.token_id] = tenant.by_token.get(caller.token_id, 0) + weight
            tenant.weight += weight
            self.weight += weight
        return ahead

    def note_pace(self, caller: Caller, ahead: int, seconds: float) -> None:
        """For a write that has been committed, before it leaves."""
        tenant, pace = self._tenants[caller.tenant_id], seconds / ahead
        tenant.seconds_per_weight = (3 * (tenant.seconds_per_weight or pace) + pace) / 4

    def leave(self, caller: Caller, weight: int) -> None:
        with self._lock:
            tenant = self._tenants[caller.tenant_id]
            self.weight -= weight
            tenant.weight -= weight
            if not tenant.weight:
                del self._tenants[caller.tenant_id]
            elif left := tenant.by_token.pop(caller.token_id) - weight:
                tenant.by_token[caller.token_id] = left
            # Otherwise a slow spell could have every write refused, and so never be corrected.
            if tenant.weight < 2 * limits.LITTLE_WEIGHT:
                tenant.seconds_per_weight = 0.0


def _full() -> Overloaded:
    return Overloaded("too many writes are waiting; send the same request again soon")
