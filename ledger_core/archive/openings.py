"""Opening figures: what all of a tenant's history before a cut adds up to.

Each has a name, a key and a state. The key and the state are stored as JSON.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from ledger_core.model import cuts
from ledger_core.model.lines import encode
from ledger_core.postgres.queries import Tx, decode, named_queries
from ledger_core.spool import Spool

K = TypeVar("K")

_SQL = named_queries(__package__, "openings")


class Openings(ABC):
    """Keeps the sum that a cut records of them up to date."""

    def __init__(self, openings_sum: str) -> None:
        self._total = int(openings_sum, 16)
        # What the latest `get` of each name found, so that `put` need not ask again.
        self._found: dict[str, dict[str, str]] = {}

    @property
    def sum(self) -> str:
        return cuts.openings_sum(self._total)

    def get(self, name: str, keys: Collection[str]) -> dict[str, str]:
        self._found[name] = dict(self._read(name, keys)) if keys else {}
        return self._found[name]

    def put(self, name: str, states: Mapping[str, str | None]) -> None:
        """Call it after `get` of the same keys. None removes one."""
        before = self._found.pop(name)
        changed = {key: state for key, state in states.items() if state != before.get(key)}
        for key, state in changed.items():
            if key in before:
                self._total -= cuts.opening_term(name, key, before[key])
            if state is not None:
                self._total += cuts.opening_term(name, key, state)
        if changed:
            self._write(name, changed)

    def states(self, name: str, keys: Iterable[K], state_type: Any) -> dict[K, Any]:
        by_text = {encode(key).decode(): key for key in keys}
        found = self.get(name, by_text).items()
        return {by_text[text]: decode(state.encode(), state_type) for text, state in found}

    def put_states(self, name: str, states: Mapping[K, object]) -> None:
        self.put(
            name,
            {
                encode(key).decode(): None if state is None else encode(state).decode()
                for key, state in states.items()
            },
        )

    @abstractmethod
    def keys(self, name: str) -> Iterable[str]: ...

    @abstractmethod
    def _read(self, name: str, keys: Collection[str]) -> Iterable[tuple[str, str]]: ...

    @abstractmethod
    def _write(self, name: str, states: Mapping[str, str | None]) -> None: ...


class StoredOpenings(Openings):
    """Those in PostgreSQL, which move on in the transaction that records a cut."""

    def __init__(self, tx: Tx, openings_sum: str) -> None:
        super().__init__(openings_sum)
        self._tx = tx

    def keys(self, name: str) -> Iterable[str]:
        return self._tx.documents(_SQL["keys"], str, name=name)

    def _read(self, name: str, keys: Collection[str]) -> Iterable[tuple[str, str]]:
        return self._tx.documents(_SQL["read"], tuple[str, str], name=name, keys=list(keys))

    def _write(self, name: str, states: Mapping[str, str | None]) -> None:
        self._tx.run(_SQL["write"], name=name, keys=list(states), states=list(states.values()))


class ScratchOpenings(Openings):
    """Those that `verify --archive` works out anew, from nothing."""

    TABLES = _SQL["scratch_create"].text

    def __init__(self, spool: Spool) -> None:
        super().__init__("0")
        self._spool = spool

    def keys(self, name: str) -> Iterable[str]:
        return [key for (key,) in self._spool.read(_SQL["scratch_keys"].text, name)]

    def _read(self, name: str, keys: Collection[str]) -> Iterable[tuple[str, str]]:
        return self._spool.read(_SQL["scratch_read"].text, encode(list(keys)).decode(), name)

    def _write(self, name: str, states: Mapping[str, str | None]) -> None:
        self._spool.add(_SQL["scratch_write"].text, [(name, *each) for each in states.items()])
