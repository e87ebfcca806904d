"""A check that is written in Python. One instance serves one audit."""

from collections.abc import Iterable

from ledger_core.audit.edge import Edge
from ledger_core.audit.findings import Finding
from ledger_core.audit.pages import LinePage, PostingPage, SessionPage
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.spool import Spool

SPOOL_TABLES = named_queries(__package__, "spool")["create"].text


class Check:
    """Is shown all transactions, then all sessions, then all lines, in the order of their ids."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._edge = Edge()

    def begin(self, tx: Tx, edge: Edge) -> None:
        """Of the history before the edge, it is shown only the rows that have stayed."""
        self._edge = edge

    def postings(self, page: PostingPage) -> Iterable[Finding]:
        return ()

    def sessions(self, page: SessionPage) -> Iterable[Finding]:
        return ()

    def lines(self, page: LinePage) -> Iterable[Finding]:
        return ()

    def finish(self, tx: Tx) -> Iterable[Finding]:
        """It may query only here and in `begin`. In between, the next page is being read."""
        return ()
