"""LedgerService: what game servers call. Their tokens name the scope, so they may leave it out."""

from collections.abc import Iterable
from datetime import timedelta

from google.protobuf.message import Message

from fleetledger.amounts import ALL, All, Amount, optional_micros
from fleetledger.calls.base import Calls
from fleetledger.calls.forms import call, listing
from fleetledger.decoding import decode
from fleetledger.futures import Future
from fleetledger.inputs import OrderKey, Sale, Transfer
from fleetledger.listing import Listing
from fleetledger.results import Balance, Confirmation, Order, Refund, Session
from fleetledger.v1 import ledger_pb2 as pb


class LedgerCalls(Calls):
    @call
    def record(
        self, movement: Sale | Transfer, *, scope: str = "", session_id: str = ""
    ) -> Future[Confirmation]:
        """Appends to the scope's session. Wallets show it at once; sellers wait for `settle`."""
        batch = pb.BatchRecordRequest()
        request = batch.requests.add()
        request.scope = scope
        request.session_id = session_id
        if isinstance(movement, Sale):
            movement.write_to(request.sale)
            return self._coalesce_sale(batch, movement)
        movement.write_to(request.transfer)
        owners = tuple([leg.owner_id for leg in request.transfer.legs if leg.owner_id])
        return self._dispatcher.coalesce(batch, owners)

    @call
    def charge(self, sale: Sale, *, scope: str = "") -> Future[Confirmation]:
        """Posts a sale as a ledger transaction of its own."""
        batch = pb.BatchChargeRequest()
        sale.write_to(batch.requests.add(scope=scope).sale)
        return self._coalesce_sale(batch, sale)

    @call
    def settle(
        self, *, scope: str | None = None, session_id: str | None = None
    ) -> Future[list[Session]]:
        """Settles one session, or all of a scope's."""
        if scope is not None and session_id is not None:
            raise ValueError("give a scope or a session_id, not both")
        return self._many(pb.SettleRequest(scope=scope, session_id=session_id), Session)

    @call
    def refund(
        self, refund_id: str, order: OrderKey, amount: Amount | All = ALL, *, note: str | None = ""
    ) -> Future[Refund]:
        """Returns the amount to the buyer, or without one all that is left of the order."""
        request = pb.RefundRequest(
            refund_id=refund_id,
            order=order.to_proto(),
            amount_micros=optional_micros(amount),
            note=note,
        )
        return self._whole(request, Refund)

    @call
    def hold(
        self, sale: Sale, *, scope: str = "", ttl: timedelta | None = None
    ) -> Future[Confirmation]:
        """Sets the sale's amount aside until `capture`, `release` or expiry."""
        request = pb.HoldRequest(scope=scope, ttl=ttl)
        sale.write_to(request.sale)
        return self._confirm(request)

    @call
    def capture(self, order: OrderKey, amount: Amount | All = ALL) -> Future[Confirmation]:
        """Completes a held sale. The rest of a partial capture returns to the buyer."""
        return self._confirm(
            pb.CaptureRequest(order=order.to_proto(), amount_micros=optional_micros(amount))
        )

    @call
    def release(self, order: OrderKey, *, note: str | None = "") -> Future[Confirmation]:
        return self._confirm(pb.ReleaseRequest(order=order.to_proto(), note=note))

    @call
    def balance(self, owner_id: str, currency: str, *, platform: str = "") -> Future[Balance]:
        """`platform` decides `spendable`. For a game server, the allowance does."""
        request = pb.GetBalancesRequest(owner_ids=[owner_id], currency=currency, platform=platform)
        return self._dispatcher.submit(request, lambda r: decode(Balance, r.balances[0]))

    @call
    def balances(
        self, owner_ids: Iterable[str], currency: str, *, platform: str = ""
    ) -> Future[list[Balance]]:
        """Up to 1,000 balances from one snapshot, in the order asked."""
        if isinstance(owner_ids, str):
            raise TypeError("owner_ids is a list of ids; for one owner, call balance()")
        request = pb.GetBalancesRequest(owner_ids=owner_ids, currency=currency, platform=platform)
        return self._many(request, Balance)

    @call
    def order(self, order: OrderKey) -> Future[Order]:
        return self._one(pb.GetOrderRequest(order=order.to_proto()), Order)

    @call
    def session(self, session_id: str) -> Future[Session]:
        return self._one(pb.GetSessionRequest(session_id=session_id), Session)

    @listing
    def orders(self, *, scope: str = "", page_size: int | None = 0) -> Listing[Order]:
        """A scope's orders, newest first."""
        return self._pages(pb.ListOrdersRequest(scope=scope, page_size=page_size), Order)

    def _coalesce_sale(self, batch_of_one: Message, sale: Sale) -> Future[Confirmation]:
        owners = (sale.buyer_id, sale.recipient_id) if sale.recipient_id else (sale.buyer_id,)
        return self._dispatcher.coalesce(batch_of_one, owners, tuple(sale.shares))
