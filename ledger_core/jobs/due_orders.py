"""What expiry and renewals share: each runs one follow-up for every order that is due."""

from contextlib import suppress
from typing import Any, ClassVar

import msgspec

from ledger_core.commit import evidence
from ledger_core.errors import Refusal
from ledger_core.jobs.base import Progress, QueueSweep
from ledger_core.jobs.claims import Item
from ledger_core.model import chains
from ledger_core.model.callers import Caller
from ledger_core.model.lines import line_decoder
from ledger_core.postgres.queries import Query
from ledger_core.rules.holds import Expire
from ledger_core.rules.orders import FollowUp, OrderKey
from ledger_core.rules.subscriptions import Renew


class OrderSweep(QueueSweep):
    """An item's id is that of the line which began the order."""

    slice_weight = 500
    # Given the items' `tenant_ids`, `ids` and `due_times`, the ids that are still due, each with
    # its line's body and the number of its latest renewal.
    orders: ClassVar[Query]
    operation: ClassVar[type[Expire | Renew]]

    def _work(self, items: list[Item]) -> Progress:
        tenant_ids, ids, due_times = zip(*items, strict=True)
        columns = {"tenant_ids": tenant_ids, "ids": ids, "due_times": due_times}
        with self._actor.read() as tx:
            rows = tx.documents(self.orders, tuple[int, str | None, int], **columns)
        by_id = {item.id: item for item in items}
        found = {by_id[line_id]: (body, renewal) for line_id, body, renewal in rows}
        asked: dict[Item, FollowUp[Any]] = {}
        for item, (body, renewal) in found.items():
            with suppress(msgspec.DecodeError, Refusal):
                line = line_decoder.decode(body or "")
                order = OrderKey(line.owner_id, line.reference_id, renewal)
                asked[item] = self.operation(Caller(item.tenant_id), order)

        keys = [operation.origin_key for operation in asked.values()]
        claims = self._actor.read_readable(evidence.verified_claims, keys)
        ready, errors = [], dict[Item, Exception]()
        for item in found:
            claim = claims.get(asked[item].origin_key) if item in asked else None
            if isinstance(claim, evidence.Claim):
                asked[item].see(claim.row, claim.follow_ups)
                ready.append(item)
            else:
                # Only the service queues work, so whatever has no sound order was altered.
                errors[item] = chains.broken(f"line {item.id}")

        outcomes = self._actor.run([(item.tenant_id, asked[item]) for item in ready])
        for item, outcome in zip(ready, outcomes, strict=True):
            if isinstance(outcome, Exception):
                errors[item] = outcome
        return self._retry_later(errors)
