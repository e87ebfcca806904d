"""What a part of an undo did, or would do. Parts add up to the whole."""

from collections import Counter
from dataclasses import dataclass, field

from ledger_core.model.lines import Kind
from ledger_core.model.rows import Wallet


@dataclass
class Part:
    end_time: int = 0
    reached_time: int | None = None
    line_count: int = 0
    # By the kind of line that undoing makes: a refund, a release or a transfer's reversal.
    counts: Counter[Kind] = field(default_factory=Counter)
    # What returns to buyers and senders, by currency and that kind.
    returned: Counter[tuple[str, Kind]] = field(default_factory=Counter)
    wallets: Counter[Wallet] = field(default_factory=Counter)
    item_count: int = 0
    done_count: int = 0
    kept_count: int = 0
    # Why lines were left alone, by their ids.
    failures: dict[int, str] = field(default_factory=dict)
    next_token: str = ""

    @property
    def currencies(self) -> list[str]:
        return sorted({currency for currency, _ in self.returned})

    def count(self, kind: Kind, changes: dict[Wallet, int], item_count: int) -> None:
        self.counts[kind] += 1
        self.item_count += item_count
        for wallet, micros in changes.items():
            self.wallets[wallet] += micros
            self.returned[wallet[1], kind] += max(micros, 0)

    def add(self, later: "Part") -> None:
        self.end_time, self.next_token = later.end_time, later.next_token
        self.reached_time = later.reached_time or self.reached_time
        self.line_count += later.line_count
        self.counts.update(later.counts)
        self.returned.update(later.returned)
        self.wallets.update(later.wallets)
        self.item_count += later.item_count
        self.done_count += later.done_count
        self.kept_count += later.kept_count
        self.failures |= later.failures
