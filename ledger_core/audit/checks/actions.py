"""What staff and backends can set is what the log of actions says, and the log's index is whole.

Spending limits also follow from debits, so spending_limits.py proves those.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
from msgspec.structs import asdict

from ledger_core.audit.check import Check
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.audit.pages import PostingPage, all_rows, decoded_memo
from ledger_core.model import ids
from ledger_core.model.actions import BASELINE, Fields, Subject
from ledger_core.model.config import Settings
from ledger_core.model.lines import Kind, encode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.spool import Spool

_SQL = named_queries("ledger_core.audit", "actions")
_PLACES = {
    Subject.FREEZE: "freeze of {owner_id!r}",
    Subject.ERASURE: "erasure of {owner_id!r}",
    Subject.CURRENCY: "currency {name}",
    Subject.SETTINGS: "settings",
    Subject.SHARDS: "number of shards",
    Subject.ITEM: "item {name!r}",
    Subject.OFFER: "offer {name!r}",
    Subject.TOKEN: "token {name}",
}
# Version 1 had these, and no log. One that has no action is wrong only once the baseline is whole.
_OF_VERSION_1 = (Subject.FREEZE, Subject.CURRENCY, Subject.SETTINGS, Subject.SHARDS)


class Actions(Check):
    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        spool.create(_SQL["create"].text)
        # By tenant: when its baseline was complete.
        self._complete_times: dict[int, int] = {}

    def postings(self, page: PostingPage) -> Iterator[Finding]:
        for stored in page.transactions:
            header = stored.header
            if header.kind is not Kind.ACTION:
                continue
            memo = decoded_memo(stored.memo_text)
            if memo is None or (action := memo.action) is None:
                yield finding_at("transaction", header.id, "is an action that cannot be read")
                continue
            tenant_id = ids.tenant_of(header.id)
            if any(fact.subject is Subject.COMPLETE for fact in action.facts):
                self._complete_times.setdefault(tenant_id, header.time)
            place = header.time, header.id, action.method == BASELINE
            facts = [
                (tenant_id, fact.subject, fact.owner_id, fact.name, *place, encode(fact.after))
                for fact in action.facts
                if fact.subject in _PLACES
            ]
            self._spool.add(_SQL["add_fact"].text, facts)
            row = f"{tenant_id} {memo.token_id} {header.time}"
            listed = [(header.id, owner_id, row, 1) for owner_id in action.listed_under()]
            self._spool.add(_SQL["add_listed"].text, listed)

    def finish(self, tx: Tx) -> Iterator[Finding]:
        self._spool.add(_SQL["add_listed"].text, all_rows(tx, _SQL["index"].text))
        for (posted_id,) in self._spool.read(_SQL["wrongly_listed"].text):
            yield finding_at(
                "transaction", posted_id, "its rows in action_index are missing, or are not its own"
            )

        self._spool.add(_SQL["add_row"].text, all_rows(tx, _SQL["rows"].text))
        for key, group in groupby(self._spool.read(_SQL["by_key"].text), itemgetter(0, 1, 2, 3)):
            tenant_id, subject, owner_id, name = key
            if problem := self._problem(tenant_id, Subject(subject), group):
                place = _PLACES[subject].format(owner_id=owner_id, name=name)
                yield Finding(tenant_id, place, problem)

    def _problem(self, tenant_id: int, subject: Subject, group: Iterator[Any]) -> str | None:
        """The group is one thing's row, if it has one, and then its facts, oldest first."""
        complete_time = self._complete_times.get(tenant_id)
        row: Fields | None = None
        logged: Fields | None = None
        is_logged = False
        for *_, time, is_baseline, document in group:
            fields = msgspec.json.decode(document, type=Fields | None)
            if time is None:
                row = fields
            elif not is_baseline:
                logged, is_logged = fields and (logged or {}) | fields, True
            # A baseline only fills gaps, so that a second one cannot make a forgery good.
            elif complete_time is None or time < complete_time:
                logged, is_logged = (fields or {}) | (logged or {}), True

        if not is_logged:
            is_older = subject in _OF_VERSION_1 and complete_time is None
            return None if is_older or subject is Subject.TOKEN or not row else "no action set it"
        return _difference(subject, row, logged)


def _difference(subject: Subject, row: Fields | None, logged: Fields | None) -> str | None:
    if subject is Subject.FREEZE:
        if (row is not None) == (logged or {}).get("frozen", row is not None):
            return None
        return "no action set it" if row else "is gone, but no action lifted it"
    if logged is None:
        return "is in force, but an action ended it" if row else None
    if row is None:
        # Ending a token is never a gain, and the worker removes old ones.
        return None if subject is Subject.TOKEN else "is gone, but no action removed it"
    if subject is Subject.SETTINGS:
        row = asdict(Settings()) | row
    wrong = [
        f"{field} is {_shown(row.get(field))}, but the actions say {_shown(value)}"
        for field, value in logged.items()
        if row.get(field) != value
    ]
    return "; ".join(wrong)


def _shown(value: object) -> str:
    return encode(value).decode()
