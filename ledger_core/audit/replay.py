"""Checks that replay history, one key at a time, and compare the outcome with a table's row."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar, get_args

from ledger_core.audit.check import Check
from ledger_core.audit.edge import Edge
from ledger_core.audit.findings import MOST_LISTED, Finding
from ledger_core.audit.pages import LinePage, PostingPage, all_rows, decoded_memo
from ledger_core.model import ids
from ledger_core.model.history import Memo
from ledger_core.model.lines import Kind, Line, encode
from ledger_core.postgres.queries import Tx, decode, named_queries

Row = TypeVar("Row")
Fact = TypeVar("Fact")
State = TypeVar("State")
# What names a row within its tenant.
Key = tuple[str, ...]

_SPOOL = named_queries(__package__, "spool")
# An opening state sorts after the stored row, and before every fact.
_OPENING_TIME = -1


class Step(NamedTuple, Generic[Fact]):
    time: int
    line_id: int
    # Zero for a line. Otherwise this transaction came after that line, and before the next.
    transaction_id: int
    fact: Fact

    @property
    def place(self) -> str:
        posted = self.transaction_id
        return f"transaction {posted}" if posted else f"line {self.line_id}"


class Openings(Protocol):
    """One tenant's states at a cut, by name and key. Keys and states are JSON."""

    def get(self, name: str, keys: Collection[str]) -> dict[str, str]: ...

    def put(self, name: str, states: Mapping[str, str | None]) -> None: ...


class Replay(Check, ABC, Generic[Row, Fact, State]):
    """Folds each key's facts, oldest first, into a small state that JSON can hold.

    The facts wait in the spool, so its memory is fixed. The archive stores each state as it is at
    the cut, under the name of the class, and the fold goes on from there. So neither that name nor
    the form of a key or a state may change.
    """

    # Gives each row's tenant, its key as a JSON array of text, and the row as JSON.
    query: ClassVar[str]
    row_type: ClassVar[Any]
    fact_type: ClassVar[Any]
    # The kinds of transaction whose memos it is shown. It sees all of them before any line.
    memo_kinds: ClassVar[Collection[Kind]] = ()
    # The state of a key that has no facts. No step may change a state in place.
    start: State
    # False if no state outlives its commit or its caller's id, so that none is stored at a cut.
    has_openings: ClassVar[bool] = True
    # Whether `show_keys` is called.
    needs_opening_keys: ClassVar[bool] = False

    @abstractmethod
    def facts_of_line(self, line_id: int, time: int, line: Line) -> Iterable[tuple[Key, Fact]]: ...

    def facts_of_memo(self, tenant_id: int, time: int, memo: Memo) -> Iterable[tuple[Key, Fact]]:
        return ()

    @abstractmethod
    def step(self, state: State, step: Step[Fact]) -> tuple[State, str]:
        """The next state, and what is wrong with the step, if anything."""

    @abstractmethod
    def compare(self, row: Row | None, state: State) -> str:
        """What is wrong, if anything. It is called for each key that a row or a fact has."""

    @abstractmethod
    def place(self, key: Key, row: Row | None, state: State) -> str:
        """What a finding calls the row."""

    def show_keys(self, keys: Iterable[tuple[int, str]]) -> None:
        """Before any page: the tenant and the key, as JSON, of each opening state."""

    def begin(self, tx: Tx, edge: Edge) -> None:
        super().begin(tx, edge)
        if self.needs_opening_keys and edge.heads:
            self.show_keys((int(tenant_id), key) for tenant_id, key, _ in self._stored_openings(tx))

    def postings(self, page: PostingPage) -> Iterable[Finding]:
        # A memo that cannot be read fails its hash.
        memos = (
            (each.header.id, each.header.time, memo)
            for each in page.transactions
            if each.header.kind in self.memo_kinds
            and not self._edge.has_transaction(each.header.id)
            and (memo := decoded_memo(each.memo_text))
        )
        self._add(
            (ids.tenant_of(posted_id), key, time, memo.after_line_id, posted_id, encode(fact))
            for posted_id, time, memo in memos
            for key, fact in self.facts_of_memo(ids.tenant_of(posted_id), time, memo)
        )
        return ()

    def lines(self, page: LinePage) -> Iterable[Finding]:
        self._add(
            (ids.tenant_of(line_id), key, segment.time, line_id, 0, encode(fact))
            for segment, lines in page.segments
            if not self._edge.has_line(segment.first_line_id)
            for line_id, line in lines
            for key, fact in self.facts_of_line(line_id, segment.time, line)
        )
        return ()

    def finish(self, tx: Tx) -> Iterator[Finding]:
        self._add(
            (int(tenant_id or 0), decode(key.encode(), Key), None, 0, 0, row.encode())
            for tenant_id, key, row in all_rows(tx, self.query)
        )
        if self._edge.heads:
            self._add_openings((int(t), key, state) for t, key, state in self._stored_openings(tx))
        for tenant_id, key, row, state, findings in self._folded():
            yield from findings
            if problem := self.compare(row, state):
                yield Finding(tenant_id, self.place(key, row, state), problem)

    def carry(self, tenant_id: int, openings: Openings) -> Iterator[Finding]:
        """In place of `finish`: moves the openings on by the pages that it was shown."""
        name = type(self).__name__
        keys = [key.decode() for (key,) in self._spool.read(_SPOOL["keys"].text, name)]
        self._add_openings((tenant_id, *each) for each in openings.get(name, keys).items())
        states = {}
        for _, key, _, state, findings in self._folded():
            yield from findings
            states[encode(key).decode()] = None if state == self.start else encode(state).decode()
        openings.put(name, states)

    def _folded(self) -> Iterator[tuple[int, Key, Row | None, State, list[Finding]]]:
        state_type = get_args(type(self).__orig_bases__[0])[-1]  # type: ignore[attr-defined]
        spooled = self._spool.read(_SPOOL["in_order"].text, type(self).__name__)
        for (tenant_id, key_text), group in groupby(spooled, itemgetter(0, 1)):
            key, row, state = decode(key_text, Key), None, self.start
            findings: list[Finding] = []
            for _, _, time, line_id, posted_id, document in group:
                if time is None:
                    row = decode(document, self.row_type)
                elif time == _OPENING_TIME:
                    state = decode(document, state_type)
                else:
                    fact = decode(document, self.fact_type)
                    state, problem = self.step(state, Step(time, line_id, posted_id, fact))
                    if problem and len(findings) <= MOST_LISTED:
                        findings.append(Finding(tenant_id, self.place(key, row, state), problem))
            yield tenant_id, key, row, state, findings

    def _stored_openings(self, tx: Tx) -> Iterator[list[str]]:
        query = "select tenant_id, key, state from archive_openings where name = '{}'"
        return all_rows(tx, query.format(type(self).__name__))

    def _add_openings(self, openings: Iterable[tuple[int, str, str]]) -> None:
        self._add(
            (tenant_id, decode(key.encode(), Key), _OPENING_TIME, 0, 0, state.encode())
            for tenant_id, key, state in openings
        )

    def _add(self, rows: Iterable[tuple[int, Key, int | None, int, int, bytes]]) -> None:
        name = type(self).__name__
        self._spool.add(
            _SPOOL["add"].text,
            (
                # A forged memo may have a number that SQLite cannot store.
                (name, tenant_id, encode(key), time, line_id % 2**63, *rest)
                for tenant_id, key, time, line_id, *rest in rows
            ),
        )
