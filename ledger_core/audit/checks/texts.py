"""Free text matches its digest, or an erasure accounts for its absence.

actions.py proves the erasures by the log. A note that was altered fails its transaction's hash.
"""

from collections.abc import Iterable, Iterator

from ledger_core.audit.check import Check
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.audit.pages import LinePage, PostingPage, all_rows, decoded_memo
from ledger_core.model import ids, texts
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.spool import Spool

_SQL = named_queries("ledger_core.audit", "texts")


class Texts(Check):
    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        spool.create(_SQL["create"].text)

    def postings(self, page: PostingPage) -> Iterable[Finding]:
        for stored in page.transactions:
            memo = decoded_memo(stored.memo_text) if stored.memo_text else None
            if memo and memo.text_digest and not stored.note:
                header = stored.header
                owner_ids = {memo.owner_id, *[entry.owner_id or "" for entry in header.entries]}
                owner_ids |= memo.action.listed_under() if memo.action else set()
                self._note_lost("transaction", header.id, header.time, owner_ids)
        return ()

    def lines(self, page: LinePage) -> Iterator[Finding]:
        for segment, lines in page.segments:
            if len(segment.texts) > len(segment.bodies):
                yield finding_at("line", segment.first_line_id, "its segment has text of no line")
            for line_id, line in lines:
                digest = line.detail.text_digest
                if not digest and not segment.texts:
                    continue
                text = segment.text_at(line_id - segment.first_line_id)
                if not texts.is_sound(digest, text):
                    yield finding_at("line", line_id, "its text does not match its digest")
                elif digest and not text:
                    # The legs of a transfer share their text.
                    sharing = [each for _, each in lines] if segment.item_count == 1 else [line]
                    self._note_lost("line", line_id, segment.time, {n.owner_id for n in sharing})

    def finish(self, tx: Tx) -> Iterator[Finding]:
        self._spool.add(_SQL["add_erasure"].text, all_rows(tx, _SQL["erasures"].text))
        for noun, lost_id in self._spool.read(_SQL["unaccounted"].text):
            yield finding_at(noun, lost_id, "its text is gone, but no erasure covers it")

    def _note_lost(self, noun: str, lost_id: int, time: int, owner_ids: set[str]) -> None:
        rows = [(noun, lost_id, time, ids.tenant_of(lost_id), each) for each in owner_ids]
        self._spool.add(_SQL["add_lost"].text, rows)
