"""The search box. Ids have no form that tells them apart, so it tries each meaning."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from starlette.responses import Response

from fleetledger_server.api.methods import CallError
from fleetledger_server.console.pages.player import wallets
from fleetledger_server.console.rendering import redirect, render
from fleetledger_server.console.visit import Visit, order_url, url
from fleetledger_server.telemetry.redaction import redacted
from ledger_core.errors import Reason
from ledger_core.limits import MAX_ID_BYTES

_MOST_SPLITS = 4


class Match(NamedTuple):
    kind: str
    name: str
    address: str


def search(visit: Visit) -> Response:
    text = visit.asked("q").strip()
    if redacted(text) != text:
        return render(visit, "search", text="", matches=[], is_secret=True)
    matches = [*_named(visit, text), *_orders(visit, text)]
    if len(matches) == 1:
        return redirect(matches[0].address)
    return render(visit, "search", text=text, matches=matches, is_secret=False)


def _is_id(text: str) -> bool:
    return 0 < len(text.encode()) <= MAX_ID_BYTES


def _exists(visit: Visit, call: str, **fields: object) -> bool:
    """What has been archived counts as existing, and its page says that it is archived."""
    try:
        return visit.find(call, **fields) is not None
    except CallError as error:
        if error.reason is Reason.ARCHIVED:
            return True
        raise


def _named(visit: Visit, text: str) -> Iterator[Match]:
    if not _is_id(text):
        return
    if _is_player(visit, text):
        yield Match("Player", text, url("/player", id=text))
    if (
        visit.call("ListTokens", scope=text, include_ended=True, page_size=1).tokens
        or visit.call("ListSessions", scope=text, page_size=1).ByteSize()
        or visit.call("ListOrders", scope=text, page_size=1).ByteSize()
    ):
        yield Match("Game server", text, url("/server", id=text))
    offers = visit.call("ListOffers", sku_prefix=text, page_size=1).listings
    if offers and offers[0].offer.sku == text:
        yield Match("Offer", text, url("/catalogue", sku=text))
    for kind in ("token", "transaction", "session") if text.isdigit() else ():
        if _exists(visit, f"Get{kind.title()}", **{f"{kind}_id": text}):
            yield Match(kind.title(), text, url(f"/{kind}", id=text))


def _is_player(visit: Visit, owner_id: str) -> bool:
    """Players do not register, so this looks for any trace, even a token for archived lines."""
    one = {"owner_id": owner_id, "page_size": 1}
    return bool(
        any(
            visit.call(name, **one, currency=wallet.currency).ByteSize()
            for wallet in wallets(visit, owner_id)
            for name in ("ListStatement", "ListEarnings")
        )
        or visit.call("ListActions", **one).actions
        or visit.call("ListAllowances", **one, every_scope=True).allowances
        or visit.call("ListEntitlements", **one).entitlements
    )


def _orders(visit: Visit, text: str) -> Iterator[Match]:
    """An order's id is unique only for its buyer, so it takes both, and either may hold a space."""
    for gap in list(re.finditer(" +", text))[:_MOST_SPLITS]:
        buyer_id, order_id = text[: gap.start()], text[gap.end() :]
        key = {"buyer_id": buyer_id, "order_id": order_id}
        if _is_id(buyer_id) and _is_id(order_id) and _exists(visit, "GetOrder", order=key):
            yield Match("Order", f"{order_id} of {buyer_id}", order_url(buyer_id, order_id))
