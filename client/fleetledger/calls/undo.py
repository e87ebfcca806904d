"""Undoing what a token or a scope did in a period."""

from datetime import datetime
from decimal import Decimal

from fleetledger.calls.base import Calls
from fleetledger.calls.forms import call
from fleetledger.futures import Future
from fleetledger.inputs import aware
from fleetledger.records import Record
from fleetledger.v1 import undo_pb2 as pb


class UndoAmounts(Record, frozen=True):
    currency: str
    refunded: Decimal
    released: Decimal
    reversed: Decimal


class WalletChange(Record, frozen=True):
    owner_id: str
    currency: str
    amount: Decimal


class UndoFailure(Record, frozen=True):
    line_id: str
    message: str


class UndoPart(Record, frozen=True):
    line_count: int
    refund_count: int
    release_count: int
    reversal_count: int
    item_count: int
    done_count: int
    kept_count: int
    amounts: list[UndoAmounts]
    wallets: list[WalletChange]
    failures: list[UndoFailure]
    reached_time: datetime | None
    end_time: datetime
    next_page_token: str


class UndoCalls(Calls):
    """Each call covers about 1,000 lines. Repeat it with `next_page_token` until that is empty."""

    @call
    def undo_preview(
        self,
        start_time: datetime,
        end_time: datetime,
        *,
        token_id: str = "",
        scope: str = "",
        page_token: str = "",
    ) -> Future[UndoPart]:
        """What `undo` would do with a part of the token's or the scope's lines."""
        selection = _selection(token_id, scope, start_time, end_time)
        request = pb.GetUndoPreviewRequest(selection=selection, page_token=page_token)
        return self._whole(request, UndoPart)

    @call
    def undo(
        self,
        start_time: datetime,
        end_time: datetime,
        *,
        note: str,
        token_id: str = "",
        scope: str = "",
        page_token: str = "",
    ) -> Future[UndoPart]:
        """Refunds, releases and reverses a part of the token's or the scope's lines."""
        selection = _selection(token_id, scope, start_time, end_time)
        request = pb.UndoRequest(selection=selection, note=note, page_token=page_token)
        return self._whole(request, UndoPart)


def _selection(token_id: str, scope: str, start: datetime, end: datetime) -> pb.UndoSelection:
    return pb.UndoSelection(
        token_id=token_id, scope=scope, start_time=aware(start), end_time=aware(end)
    )
