"""The top-ups that give a wallet its opening balance, and how they are committed."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import msgspec

from ledger_core.errors import LedgerError, Refusal
from ledger_core.importing.amounts import quoted
from ledger_core.importing.lot_cells import SOURCE, Portion
from ledger_core.ledger import Context
from ledger_core.limits import MAX_AMOUNT_MICROS, MAX_BATCH_ITEMS
from ledger_core.model import ids
from ledger_core.model.config import Config
from ledger_core.model.lines import Kind, Line
from ledger_core.model.texts import IMPORT_PREFIX, OPENING_MICROS
from ledger_core.rules.top_ups import TopUp

# So that the rules run for one batch while PostgreSQL writes the others.
_BATCHES_IN_FLIGHT = 3


class Credit(NamedTuple):
    owner_id: str
    currency: str
    micros: int
    # As JSON, the portions of that amount which are lots. Empty if all of it is plain money.
    lots: str = ""

    def parts(self, config: Config) -> dict[str, Portion]:
        """Its top-ups, by id: the plain money, in several if it is much, and then each lot."""
        most = MAX_AMOUNT_MICROS - MAX_AMOUNT_MICROS % config.currencies[self.currency].step_micros
        lots = decode_lots(self.lots)
        plain = self.micros - sum([lot.micros for lot in lots])
        portions = [Portion(min(most, plain - done)) for done in range(0, plain, most)] + lots
        first_id = first_top_up_id(self.owner_id, self.currency)
        return {
            f"{first_id}:{place + 1}" if place else first_id: portion
            for place, portion in enumerate(portions)
        }


def encode_lots(lots: list[Portion]) -> str:
    return msgspec.json.encode(lots).decode() if lots else ""


def decode_lots(text: str) -> list[Portion]:
    return msgspec.json.decode(text, type=list[Portion]) if text else []


def first_top_up_id(owner_id: str, currency: str) -> str:
    """From the wallet alone, so that no file, in any order, can credit it a second time."""
    return IMPORT_PREFIX + ids.digest(f"{owner_id}\n{currency}")


def is_opening_balance(line: Line) -> bool:
    return (
        line.detail.source == SOURCE
        and line.kind is Kind.TOP_UP
        and line.reference_id.startswith(first_top_up_id(line.owner_id, line.currency))
    )


def whole_balance(part: Line) -> int:
    """The opening balance that this top-up is all or a part of."""
    whole = (part.detail.metadata or {}).get(OPENING_MICROS, "")
    return int(whole) if whole.isdecimal() else part.amount_micros


def commit_all(
    context: Context, config: Config, credits: Iterable[Credit]
) -> Iterator[tuple[Credit, bool]]:
    """Gives each one back once it is committed, and whether another import got there first."""

    def commit(batch: dict[Credit, list[TopUp]]) -> list[tuple[Credit, bool]]:
        owned = [(credit, top_up) for credit, top_ups in batch.items() for top_up in top_ups]
        replayed = dict.fromkeys(batch, True)
        outcomes = context.run_all([top_up for _, top_up in owned])
        for (credit, _), outcome in zip(owned, outcomes, strict=True):
            if isinstance(outcome, Refusal):
                raise LedgerError(f"{quoted(credit.owner_id)} was refused: {outcome}")
            replayed[credit] &= outcome.replayed
        return list(replayed.items())

    with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as threads:
        in_flight: deque[Future[list[tuple[Credit, bool]]]] = deque()
        for batch in _batches(context, config, credits):
            in_flight.append(threads.submit(commit, batch))
            if len(in_flight) > _BATCHES_IN_FLIGHT:
                yield from in_flight.popleft().result()
        for future in in_flight:
            yield from future.result()


def _batches(
    context: Context, config: Config, credits: Iterable[Credit]
) -> Iterator[dict[Credit, list[TopUp]]]:
    """An owner's top-ups share a batch, since two commits that both add the owner would race."""
    batch: dict[Credit, list[TopUp]] = {}
    size, last_owner_id = 0, ""
    for credit in credits:
        if size >= MAX_BATCH_ITEMS and credit.owner_id != last_owner_id:
            yield batch
            batch, size = {}, 0
        parts = credit.parts(config)
        metadata = {OPENING_MICROS: str(credit.micros)} if len(parts) > 1 else None
        batch[credit] = [
            portion.top_up(context.caller, top_up_id, credit[:2], metadata)
            for top_up_id, portion in parts.items()
        ]
        size, last_owner_id = size + len(parts), credit.owner_id
    if batch:
        yield batch
