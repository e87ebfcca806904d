"""The store's calls, from all three services: the catalogue, items and spending limits."""

from collections.abc import Iterable

from fleetledger.amounts import Amount, to_micros
from fleetledger.calls.base import Calls
from fleetledger.calls.forms import call, listing
from fleetledger.catalogue import (
    Consumption,
    Entitlement,
    Grant,
    Item,
    ItemEvent,
    ItemsChanged,
    ListedOffer,
    Offer,
    Period,
    SpendingLimitUse,
)
from fleetledger.decoding import decode
from fleetledger.errors import NotFound
from fleetledger.futures import Future
from fleetledger.inputs import each_to_proto
from fleetledger.listing import Listing
from fleetledger.results import Order
from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2


class StoreCalls(Calls):
    @call
    def put_catalogue(
        self, *, items: Iterable[Item] = (), offers: Iterable[Offer] = ()
    ) -> Future[None]:
        """Creates items, and creates or replaces offers whole: up to 1,000, all or nothing."""
        request = backend_pb2.PutCatalogueRequest(
            items=each_to_proto("items", items), offers=each_to_proto("offers", offers)
        )
        return self._nothing(request)

    @listing
    def offers(self, *, sku_prefix: str = "", page_size: int | None = 0) -> Listing[ListedOffer]:
        """In the order of their skus. A game server sees those that it may sell now."""
        request = ledger_pb2.ListOffersRequest(sku_prefix=sku_prefix, page_size=page_size)
        return self._pages(request, ListedOffer)

    @call
    def offer(self, sku: str) -> Future[ListedOffer]:
        """Raises NotFound if `offers()` would not list it."""

        def read(response: ledger_pb2.ListOffersResponse) -> ListedOffer:
            # A sku sorts before every other that starts with it.
            if not response.listings or response.listings[0].offer.sku != sku:
                raise NotFound(f"no offer {sku!r} is listed")
            return decode(ListedOffer, response.listings[0])

        request = ledger_pb2.ListOffersRequest(sku_prefix=sku, page_size=1)
        return self._dispatcher.submit(request, read)

    @listing
    def entitlements(
        self, owner_id: str, *, item_ids: Iterable[str] = (), page_size: int | None = 0
    ) -> Listing[Entitlement]:
        """What the owner has now: all of it, or what they have of `item_ids`."""
        if isinstance(item_ids, str):
            raise TypeError("item_ids is a list of ids; for one item, call entitlement()")
        request = ledger_pb2.ListEntitlementsRequest(
            owner_id=owner_id, item_ids=item_ids, page_size=page_size
        )
        return self._pages(request, Entitlement)

    @call
    def entitlement(self, owner_id: str, item_id: str) -> Future[Entitlement | None]:
        """None if the owner does not have the item now."""
        request = ledger_pb2.ListEntitlementsRequest(owner_id=owner_id, item_ids=[item_id])
        return self._dispatcher.submit(
            request, lambda r: decode(Entitlement, r.entitlements[0]) if r.entitlements else None
        )

    @listing
    def item_history(self, owner_id: str, *, page_size: int | None = 0) -> Listing[ItemEvent]:
        """Every change to the owner's items, newest first."""
        request = report_pb2.ListItemHistoryRequest(owner_id=owner_id, page_size=page_size)
        return self._pages(request, ItemEvent)

    @listing
    def owner_orders(
        self, owner_id: str, currency: str, *, page_size: int | None = 0
    ) -> Listing[Order]:
        """A wallet's orders in every scope and in none, newest first."""
        request = report_pb2.ListOwnerOrdersRequest(
            owner_id=owner_id, currency=currency, page_size=page_size
        )
        return self._pages(request, Order)

    @call
    def consume(
        self, consume_id: str, owner_id: str, item_id: str, count: int = 1
    ) -> Future[Consumption]:
        request = ledger_pb2.ConsumeRequest(
            consume_id=consume_id, owner_id=owner_id, item_id=item_id, count=count
        )
        return self._whole(request, Consumption)

    @call
    def grant_items(
        self, grant_id: str, owner_id: str, grants: Iterable[Grant], *, note: str | None = ""
    ) -> Future[ItemsChanged]:
        """Gives items without a sale."""
        request = backend_pb2.GrantItemsRequest(
            grant_id=grant_id, owner_id=owner_id, grants=each_to_proto("grants", grants), note=note
        )
        return self._whole(request, ItemsChanged)

    @call
    def take_items(
        self, take_id: str, owner_id: str, grants: Iterable[Grant], *, note: str | None = ""
    ) -> Future[ItemsChanged]:
        """Takes items back without a refund, as far as the owner has them."""
        request = backend_pb2.TakeItemsRequest(
            take_id=take_id, owner_id=owner_id, grants=each_to_proto("grants", grants), note=note
        )
        return self._whole(request, ItemsChanged)

    @call
    def set_spending_limit(
        self, owner_id: str, currency: str, cap: Amount, period: Period, *, time_zone: str = ""
    ) -> Future[None]:
        """Caps what the owner spends in each calendar period. The zone is an IANA name, or UTC."""
        limit = backend_pb2.SpendingLimit(
            cap_micros=to_micros(cap), period=f"PERIOD_{Period(period).name}", time_zone=time_zone
        )
        return self._nothing(
            backend_pb2.SetSpendingLimitRequest(owner_id=owner_id, currency=currency, limit=limit)
        )

    @call
    def spending_limit(self, owner_id: str, currency: str) -> Future[SpendingLimitUse | None]:
        """The limit, with what is used of it in this period. None if the owner has none."""
        request = report_pb2.GetSpendingLimitRequest(owner_id=owner_id, currency=currency)
        return self._dispatcher.submit(
            request, lambda r: decode(SpendingLimitUse, r) if r.HasField("limit") else None
        )

    @call
    def remove_spending_limit(self, owner_id: str, currency: str) -> Future[None]:
        return self._nothing(
            backend_pb2.SetSpendingLimitRequest(owner_id=owner_id, currency=currency, remove=True)
        )
