"""ReportService: what staff look up about one owner, order, scope, token or currency."""

from collections.abc import Iterable
from datetime import datetime

from fleetledger.calls.base import Calls
from fleetledger.calls.forms import call, listing
from fleetledger.futures import Future
from fleetledger.inputs import OrderKey, aware
from fleetledger.listing import Listing
from fleetledger.lookups import SharePayment, SubscriptionRecord, Supply, TenantToken
from fleetledger.results import Line, Order, Session
from fleetledger.v1 import report_pb2 as pb


class LookupCalls(Calls):
    @call
    def token(self, token_id: str = "") -> Future[TenantToken]:
        """With no id, the client's own token."""
        return self._whole(pb.GetTokenRequest(token_id=token_id), TenantToken)

    @listing
    def holds(self, owner_id: str, *, page_size: int | None = 0) -> Listing[Order]:
        """An owner's open holds, soonest to expire first."""
        return self._pages(pb.ListHoldsRequest(owner_id=owner_id, page_size=page_size), Order)

    @listing
    def subscriptions(
        self, owner_id: str, *, page_size: int | None = 0
    ) -> Listing[SubscriptionRecord]:
        """An owner's subscriptions, with those that have ended."""
        request = pb.ListSubscriptionsRequest(owner_id=owner_id, page_size=page_size)
        return self._pages(request, SubscriptionRecord)

    @listing
    def order_lines(self, order: OrderKey, *, page_size: int | None = 0) -> Listing[Line]:
        """The sale or hold and all that followed it, oldest first."""
        request = pb.ListOrderLinesRequest(order=order.to_proto(), page_size=page_size)
        return self._pages(request, Line)

    @call
    def order_shares(self, order: OrderKey) -> Future[list[SharePayment]]:
        """How far each seller's share has got."""
        return self._many(pb.GetOrderSharesRequest(order=order.to_proto()), SharePayment)

    @listing
    def sessions(self, scope: str, *, page_size: int | None = 0) -> Listing[Session]:
        """A scope's sessions, newest first."""
        return self._pages(pb.ListSessionsRequest(scope=scope, page_size=page_size), Session)

    @call
    def supply(self, currency: str, times: Iterable[datetime]) -> Future[list[Supply]]:
        """What had been issued and spent by each time, and what was then outstanding."""
        request = pb.GetSupplyRequest(currency=currency)
        for time in times:
            aware(time)
            request.times.add().FromDatetime(time)
        return self._many(request, Supply)
