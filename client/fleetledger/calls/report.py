"""ReportService: what support, finance and downstream services read."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from fleetledger.amounts import Amount, to_micros
from fleetledger.calls.base import Calls
from fleetledger.calls.forms import call, listing
from fleetledger.decoding import decode
from fleetledger.futures import Future
from fleetledger.inputs import OrderKey, aware
from fleetledger.listing import Listing
from fleetledger.results import (
    Action,
    AllowanceUse,
    Balance,
    Capacity,
    Currency,
    EarningsLine,
    EventPage,
    Line,
    Lot,
    Outstanding,
    PayoutRecord,
    Subscription,
    Token,
    Transaction,
    TrialBalance,
)
from fleetledger.v1 import report_pb2 as pb

# Shorter than the time after which a client takes a replica for frozen.
_FOLLOW_WAIT = timedelta(seconds=1.5)


class ReportCalls(Calls):
    @listing
    def statement(
        self,
        owner_id: str,
        currency: str,
        *,
        start_time: datetime | None = None,
        end_time: datetime | None = None,
        with_balances: bool = False,
        page_size: int | None = 0,
    ) -> Listing[Line]:
        """A wallet's history, newest first."""
        request = pb.ListStatementRequest(
            owner_id=owner_id,
            currency=currency,
            start_time=aware(start_time),
            end_time=aware(end_time),
            with_balances=with_balances,
            page_size=page_size,
        )
        return self._pages(request, Line)

    @listing
    def events(
        self,
        cursor: str = "",
        *,
        start_time: datetime | None = None,
        follow: bool = False,
        poll_seconds: float = 0.5,
        page_size: int | None = 0,
    ) -> Listing[EventPage]:
        """The tenant's lines after the cursor. Store a page's cursor once its lines are handled.

        An empty cursor starts at `start_time`, or without one at the beginning. The listing ends
        when it has caught up, unless `follow` is set.
        """
        start_time = aware(start_time)

        def read(response: pb.ListEventsResponse) -> tuple[Sequence[EventPage], str | None]:
            if response.lines:
                return [decode(EventPage, response)], response.cursor
            return [], response.cursor if follow else None

        def fetch(cursor: str) -> Future[tuple[Sequence[EventPage], str | None]]:
            request = pb.ListEventsRequest(
                cursor=cursor,
                page_size=page_size,
                start_time=None if cursor else start_time,
                wait=_FOLLOW_WAIT if follow else None,
            )
            return self._dispatcher.submit(request, read)

        return Listing(fetch, cursor, poll_seconds)

    @listing
    def earnings(
        self, owner_id: str, currency: str, *, page_size: int | None = 0
    ) -> Listing[EarningsLine]:
        """A seller's history, newest first."""
        request = pb.ListEarningsRequest(owner_id=owner_id, currency=currency, page_size=page_size)
        return self._pages(request, EarningsLine)

    @listing
    def payable(
        self, currency: str, *, minimum: Amount = 0, page_size: int | None = 0
    ) -> Listing[Balance]:
        """The owners who could be paid out now."""
        request = pb.ListPayableRequest(
            currency=currency, minimum_micros=to_micros(minimum), page_size=page_size
        )
        return self._pages(request, Balance)

    @listing
    def payouts(
        self,
        currency: str,
        *,
        start_time: datetime | None = None,
        end_time: datetime | None = None,
        page_size: int | None = 0,
    ) -> Listing[PayoutRecord]:
        """External payouts, oldest first, with the state that each has now."""
        request = pb.ListPayoutsRequest(
            currency=currency,
            start_time=aware(start_time),
            end_time=aware(end_time),
            page_size=page_size,
        )
        return self._pages(request, PayoutRecord)

    @listing
    def tokens(
        self, *, scope: str = "", include_ended: bool = False, page_size: int | None = 0
    ) -> Listing[Token]:
        request = pb.ListTokensRequest(
            scope=scope, include_ended=include_ended, page_size=page_size
        )
        return self._pages(request, Token)

    @listing
    def allowances(
        self,
        scope: str = "",
        *,
        owner_id: str = "",
        every_scope: bool = False,
        page_size: int | None = 0,
    ) -> Listing[AllowanceUse]:
        """A scope's live allowances, or with `every_scope` all of one owner's."""
        request = pb.ListAllowancesRequest(
            scope=scope, owner_id=owner_id, every_scope=every_scope, page_size=page_size
        )
        return self._pages(request, AllowanceUse)

    @listing
    def actions(
        self, *, owner_id: str = "", token_id: str = "", page_size: int | None = 0
    ) -> Listing[Action]:
        """Who did what, newest first."""
        request = pb.ListActionsRequest(owner_id=owner_id, token_id=token_id, page_size=page_size)
        return self._pages(request, Action)

    @listing
    def token_lines(self, token_id: str, *, page_size: int | None = 0) -> Listing[Line]:
        """The statement lines that one game-server token caused, newest first."""
        return self._pages(pb.ListTokenLinesRequest(token_id=token_id, page_size=page_size), Line)

    @listing
    def lots(self, owner_id: str, currency: str, *, page_size: int | None = 0) -> Listing[Lot]:
        """What a wallet is made of, in spending order."""
        request = pb.ListLotsRequest(owner_id=owner_id, currency=currency, page_size=page_size)
        return self._pages(request, Lot)

    @call
    def outstanding(
        self, currency: str, *, end_time: datetime | None = None
    ) -> Future[list[Outstanding]]:
        """The paid money that is not spent yet, and its value, by source and real currency."""
        request = pb.GetOutstandingRequest(currency=currency, end_time=aware(end_time))
        return self._many(request, Outstanding)

    @call
    def transaction(self, transaction_id: str) -> Future[Transaction]:
        return self._one(pb.GetTransactionRequest(transaction_id=transaction_id), Transaction)

    @call
    def subscription(self, order: OrderKey) -> Future[Subscription]:
        return self._whole(pb.GetSubscriptionRequest(order=order.to_proto()), Subscription)

    @call
    def trial_balance(
        self, currency: str, *, end_time: datetime | None = None
    ) -> Future[TrialBalance]:
        """Posted totals by kind of account, which add up to zero."""
        request = pb.GetTrialBalanceRequest(currency=currency, end_time=aware(end_time))
        return self._whole(request, TrialBalance)

    @call
    def capacity(self) -> Future[Capacity]:
        return self._whole(pb.GetCapacityRequest(), Capacity)

    @call
    def currencies(self) -> Future[list[Currency]]:
        return self._many(pb.ListCurrenciesRequest(), Currency)
