"""Each cut is the one that the log of actions has, and what stays of its history agrees with it."""

from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from ledger_core.audit.check import Check
from ledger_core.audit.findings import Finding
from ledger_core.audit.pages import PostingPage, all_rows, decoded, decoded_memo
from ledger_core.model import cuts, ids
from ledger_core.model.actions import Subject
from ledger_core.model.chains import GENESIS
from ledger_core.model.cuts import Cut, Head
from ledger_core.model.lines import Kind
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.spool import Spool

_SQL = named_queries("ledger_core.audit", "edge")
_CUT = msgspec.json.Decoder(Cut)


class Cuts(Check):
    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        # The digest that an action logged for each cut, by tenant and number.
        self._logged: dict[tuple[int, str], object] = {}
        # By shard: a hash over the transactions from before the cut that are never pruned.
        self._kept_hashes: dict[int, str] = {}

    def postings(self, page: PostingPage) -> Iterator[Finding]:
        for stored in page.transactions:
            header = stored.header
            if header.kind not in cuts.KEPT_KINDS:
                continue
            if self._edge.has_transaction(header.id):
                shard_id = header.id >> ids.COUNT_BITS
                so_far = self._kept_hashes.get(shard_id, GENESIS)
                self._kept_hashes[shard_id] = cuts.next_kept_hash(so_far, stored.hash)
            memo = decoded_memo(stored.memo_text) if header.kind is Kind.ACTION else None
            for fact in memo.action.facts if memo and memo.action else ():
                if fact.subject is Subject.ARCHIVE:
                    tenant_id, digest = ids.tenant_of(header.id), (fact.after or {}).get("digest")
                    if self._logged.setdefault((tenant_id, fact.name), digest) != digest:
                        yield Finding(tenant_id, f"cut {fact.name}", "is logged twice")

    def finish(self, tx: Tx) -> Iterator[Finding]:
        latest: dict[int, Cut] = {}
        for tenant, number, end_time, text in all_rows(tx, _SQL["cuts"].text):
            tenant_id, cut = int(tenant), decoded(_CUT, text)
            previous = latest.get(tenant_id) or Cut(tenant_id)
            if self._logged.pop((tenant_id, number), None) != cuts.digest(text) or cut is None:
                yield Finding(tenant_id, f"cut {number}", "is not the one that an action logged")
            elif (cut.tenant_id, cut.number, cut.start_time, cut.end_time) != (
                tenant_id,
                previous.number + 1,
                previous.end_time,
                int(end_time),
            ):
                yield Finding(tenant_id, f"cut {number}", "does not follow the one before it")
            latest[tenant_id] = cut or previous
        for tenant_id, number in self._logged:
            yield Finding(tenant_id, f"cut {number}", "is missing")
        yield from self._opening_findings(tx, latest)
        yield from self._head_findings(tx, latest)

    def _opening_findings(self, tx: Tx, latest: dict[int, Cut]) -> Iterator[Finding]:
        sums: Counter[int] = Counter()
        for tenant, name, key, state in all_rows(tx, _SQL["openings"].text):
            sums[int(tenant)] += cuts.opening_term(name, key, state)
        for tenant_id in sorted({*sums, *latest}):
            cut = latest.get(tenant_id) or Cut(tenant_id)
            if cuts.openings_sum(sums[tenant_id]) != cut.openings_sum:
                yield Finding(tenant_id, f"cut {cut.number}", "its opening figures were altered")

    def _head_findings(self, tx: Tx, latest: dict[int, Cut]) -> Iterator[Finding]:
        recorded = {head.shard_id: head for cut in latest.values() for head in cut.heads}
        sums = dict(tx.documents(_SQL["key_sums"], tuple[int, int], kinds=cuts.KEYED_KINDS))
        for shard_id in sorted({*recorded, *self._edge.heads, *sums}):
            head, problems = recorded.get(shard_id) or Head.at_start(shard_id), []
            if self._edge.heads.get(shard_id) != replace(head, kept_hash=GENESIS, key_sum=0):
                problems.append("its row in archive_heads differs from the latest cut")
            if self._kept_hashes.get(shard_id, GENESIS) != head.kept_hash:
                problems.append("a top-up, payout or action from before the cut is gone or forged")
            if sums.get(shard_id, 0) % cuts.KEY_SUM_MODULUS != head.key_sum:
                problems.append("the key of an id from before the cut is gone or forged")
            start = shard_id << ids.COUNT_BITS
            for problem in problems:
                yield Finding(ids.tenant_of(start), f"shard {ids.shard_of(start)}", problem)
