"""Which coalesced calls travel together, and what each learns from the batch's answer.

Calls that share an owner keep their order. Others may pass each other, so that a wallet that is
locked in the database holds up only its own calls.
"""

import copy
from collections import deque
from collections.abc import Sequence
from typing import TypeAlias

import msgspec
from google.protobuf.message import Message

from fleetledger.connection import Connection, Stalled
from fleetledger.decoding import decoder
from fleetledger.errors import Forbidden, InvalidRequest, Refusal, ServerFault
from fleetledger.following import Label
from fleetledger.futures import Future
from fleetledger.results import Confirmation
from fleetledger.v1 import backend_pb2, types_pb2

MAX_BATCH_ITEMS = 1_000
MAX_REQUEST_BYTES = 4 * 1024 * 1024
# The server commits a batch whole, so one locked wallet stalls all of it. A batch of several
# owners gets this long, and is then split. The server drops the first try at its deadline.
_STALL_SECONDS = 1.0
_STALL_SECONDS_PER_ITEM = 0.001
_MOST_PIECES = 16

# Who submitted an item and whom it concerns: (thread id, number of owners, *owners, *sellers).
# A later call that is not batched looks here to see whether it must wait for the item.
Trail: TypeAlias = tuple[int | str, ...]

_decode_confirmation = decoder(Confirmation, types_pb2.Confirmation.DESCRIPTOR)
_REASON_NAMES = {number: name.removeprefix("REASON_") for name, number in types_pb2.Reason.items()}


class Item(msgspec.Struct):
    batch_class: type[Message]
    # An encoded batch of one. Protobuf reads several of them, joined, as one batch.
    data: bytes
    # Whose wallets it changes.
    owners: tuple[str, ...]
    trail: Trail
    future: Future[Confirmation]
    deadline: float
    traceparent: str = ""


class BatchQueue:
    """The calls that have not left yet. The caller locks it."""

    def __init__(self, deadline_spread_seconds: float) -> None:
        # A batch runs to its latest deadline, which must not be far past its others.
        self._deadline_spread_seconds = deadline_spread_seconds
        self.ready: deque[Item] = deque()
        self._owners_in_flight: set[str] = set()
        # Items behind a batch in flight. Kept apart, so that each `take` need not skip them again.
        self._held: list[Item] = []
        self._held_owners: set[str] = set()

    def take(self) -> list[Item]:
        """The oldest item that may leave, and those of its kind that may go with it."""
        batch: list[Item] = []
        passed_over: list[Item] = []
        passed_owners: set[str] = set()
        room = MAX_REQUEST_BYTES
        while self.ready and len(batch) + len(passed_over) < MAX_BATCH_ITEMS:
            item = self.ready.popleft()
            is_next = passed_owners.isdisjoint(item.owners)
            if is_next and self._must_wait(item):
                self._held.append(item)
                self._held_owners.update(item.owners)
            elif is_next and (not batch or self._fits(item, batch[0], room)):
                batch.append(item)
                room -= len(item.data)
            else:
                passed_over.append(item)
                passed_owners.update(item.owners)
        self.ready.extendleft(reversed(passed_over))
        self._owners_in_flight |= _owners_of(batch)
        return batch

    def answered(self, batch: list[Item]) -> None:
        owners = _owners_of(batch)
        self._owners_in_flight -= owners
        if not owners.isdisjoint(self._held_owners):
            self.ready.extendleft(reversed(self._held))
            self._held, self._held_owners = [], set()

    def _must_wait(self, item: Item) -> bool:
        owners = item.owners
        return not (
            self._owners_in_flight.isdisjoint(owners) and self._held_owners.isdisjoint(owners)
        )

    def _fits(self, item: Item, first: Item, room: int) -> bool:
        return (
            item.batch_class is first.batch_class
            and len(item.data) <= room
            and abs(item.deadline - first.deadline) <= self._deadline_spread_seconds
        )


def _owners_of(batch: list[Item]) -> set[str]:
    return {owner for item in batch for owner in item.owners}


def split(batch: list[Item]) -> list[list[Item]]:
    """Pieces that have no owner in common, each in its original order."""
    # Owners that transfers connect form a group, and each points towards the group's leader.
    leaders: dict[str, str] = {}

    def leader_of(owner: str) -> str:
        while (leader := leaders.setdefault(owner, owner)) != owner:
            leaders[owner] = leaders[leader]  # Shortens the path for next time.
            owner = leader
        return owner

    for item in batch:
        for owner in item.owners[1:]:
            leaders[leader_of(owner)] = leader_of(item.owners[0])
    places: dict[str, int] = {}
    pieces: dict[int, list[Item]] = {}
    for item in batch:
        group = leader_of(item.owners[0]) if item.owners else ""
        place = places.setdefault(group, len(places) % _MOST_PIECES)
        pieces.setdefault(place, []).append(item)
    return list(pieces.values())


def send(
    connection: Connection, batch: list[Item], *, after_unknown: bool, may_stall: bool
) -> Sequence[Confirmation | Exception]:
    """Each item's outcome. With `may_stall`, raises Stalled if the batch should be split."""
    first = batch[0]
    data = b"".join([item.data for item in batch])
    # A call has one parent, so a batch continues the first trace among its items.
    label = Label.new(next((item.traceparent for item in batch if item.traceparent), ""))
    request = (first.batch_class, data, max([item.deadline for item in batch]), label)
    try:
        if may_stall and any(item.owners != first.owners for item in batch):
            seconds = _STALL_SECONDS + len(batch) * _STALL_SECONDS_PER_ITEM
            response, retried = connection.send(*request, stall_seconds=seconds)
        else:
            response, retried = connection.send(*request)
        if len(response.results) != len(batch):
            raise ServerFault(f"{len(response.results)} results for {len(batch)} items")
        return [_outcome(result, after_unknown or retried, label) for result in response.results]
    except Stalled:
        raise
    except Exception as error:
        if isinstance(error, Refusal):
            after_unknown |= error.after_unknown
        # A support token may call TopUp, and not BatchTopUp.
        if isinstance(error, Forbidden) and first.batch_class is backend_pb2.BatchTopUpRequest:
            return [_top_up_alone(connection, item, after_unknown) for item in batch]
        if len(batch) == 1 or not isinstance(error, InvalidRequest | ServerFault):
            return [_copy(error, after_unknown) for _ in batch]
        after_unknown |= isinstance(error, ServerFault)
    # One item may have spoilt the call. Halving finds it, and the ids make that safe.
    middle = len(batch) // 2
    return [
        outcome
        for half in (batch[:middle], batch[middle:])
        for outcome in send(connection, half, after_unknown=after_unknown, may_stall=False)
    ]


def _top_up_alone(
    connection: Connection, item: Item, after_unknown: bool
) -> Confirmation | Exception:
    (request,) = backend_pb2.BatchTopUpRequest.FromString(item.data).requests
    data, label = request.SerializeToString(), Label.new(item.traceparent)
    try:
        response, _ = connection.send(type(request), data, item.deadline, label)
    except Exception as error:
        return _copy(error, after_unknown or (isinstance(error, Refusal) and error.after_unknown))
    return _decode_confirmation(response.confirmation)


def _outcome(
    result: types_pb2.Result, after_unknown: bool, label: Label
) -> Confirmation | Exception:
    if result.HasField("confirmation"):
        return _decode_confirmation(result.confirmation)
    if not result.HasField("refusal"):
        return ServerFault("the result is neither a confirmation nor a refusal")
    reason = _REASON_NAMES.get(result.refusal.reason, f"UNKNOWN_{result.refusal.reason}")
    refusal = Refusal.of(reason, result.refusal.message, after_unknown=after_unknown)
    refusal.request_id = label.request_id
    return refusal


def _copy(error: Exception, after_unknown: bool) -> Exception:
    """An exception gathers the traceback of whoever raises it, so callers cannot share one."""
    if isinstance(error, Refusal):
        refusal = Refusal.of(error.reason, str(error), after_unknown=after_unknown)
        refusal.request_id = error.request_id
        return refusal
    return copy.copy(error)
