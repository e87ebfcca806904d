"""Changes to the catalogue."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ledger_core import limits
from ledger_core.model.actions import State, Subject
from ledger_core.model.catalogue import Item, Offer, Stock, Terms
from ledger_core.model.checks import (
    check_amount,
    check_count,
    check_currency_code,
    check_id,
    check_optional_id,
    check_range,
    invalid,
    not_found,
)
from ledger_core.model.lines import ItemKind
from ledger_core.model.rows import Scope
from ledger_core.rules import refusals
from ledger_core.rules.books import Books
from ledger_core.rules.entitlements import Grant, check_grants
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation
from ledger_core.rules.sales import check_fee, check_shares

# No caller can name this scope. Its lock makes changes to the catalogue take turns.
_CATALOGUE = ""


class NewOffer(NamedTuple):
    sku: str
    # Without grants, whose items' kinds only the commit knows.
    terms: Terms
    grants: Sequence[Grant] = ()

    def check(self, field: str) -> None:
        terms = self.terms
        check_id(f"{field}.sku", self.sku)
        check_currency_code(f"{field}.currency", terms.currency)
        check_amount(f"{field}.price_micros", terms.price_micros)
        check_shares(f"{field}.shares", terms.shares)
        check_fee(f"{field}.fee_basis_points", terms.fee_basis_points)
        check_grants(f"{field}.grants", self.grants, 0, limits.MAX_OFFER_GRANTS)
        if terms.end_time is not None and terms.end_time <= (terms.start_time or 0):
            raise invalid(f"{field}.end_time", "must be after start_time")
        check_range(f"{field}.stock", terms.stock or 0, 0, 2**64 - 1)
        check_range(f"{field}.per_buyer_limit", terms.per_buyer_limit, 0, 2**32 - 1)
        check_optional_id(f"{field}.scope_prefix", terms.scope_prefix)


class PutCatalogue(Operation[None]):
    is_always_logged = changes_offers = True

    def __init__(self, items: Sequence[tuple[str, int]], offers: Sequence[NewOffer]) -> None:
        check_count("items and offers", len(items) + len(offers), 1, limits.MAX_BATCH_ITEMS)
        for place, (item_id, kind) in enumerate(items):
            check_id(f"items[{place}].item_id", item_id)
            if kind not in list(ItemKind):
                raise invalid(f"items[{place}].kind", "must be durable, consumable or timed")
        for place, offer in enumerate(offers):
            offer.check(f"offers[{place}]")
        self.items = {item_id: Item(item_id, ItemKind(kind)) for item_id, kind in items}
        self.offers = offers
        if len(self.items) < len(items) or len({offer.sku for offer in offers}) < len(offers):
            raise invalid("items and offers", "must name each item and each sku once")
        self.weight = len(items) + len(offers)

    def declare(self, needs: Needs) -> None:
        needs[Scope].add(_CATALOGUE)
        needs[Item].update(self.items)
        needs[Item].update(grant.item_id for offer in self.offers for grant in offer.grants)
        needs[Offer].update(offer.sku for offer in self.offers)

    def logged_state(self, books: Books) -> State:
        found: State = {}
        for item in filter(None, map(books[Item].get, self.items)):
            found[Subject.ITEM, "", item.item_id] = {"kind": item.kind}
        for offer in filter(None, (books[Offer].get(new.sku) for new in self.offers)):
            found[Subject.OFFER, "", offer.sku] = {"terms": offer.terms}
        return found

    def apply(self, books: Books) -> None:
        for item_id, item in self.items.items():
            if (kind := books[Item].get(item_id, item).kind) is not item.kind:
                raise invalid(
                    f"the kind of {item_id!r}", f"is {kind.name.lower()} and cannot change"
                )
        items = books[Item] | self.items
        resolved = refusals.check_each("offers", self.offers, lambda new: _terms(books, new, items))

        books[Scope].setdefault(_CATALOGUE, Scope(_CATALOGUE))
        books[Item].update(self.items)
        for (sku, _, _), terms in zip(self.offers, resolved, strict=True):
            offer = Offer(sku, terms, [item_id for item_id, _, _ in terms.grants])
            before = books[Offer].get(sku, offer)
            if terms.stock is not None and not before.counts_stock:
                books[Stock][sku] = Stock(sku)
            offer.counts_stock = before.counts_stock or terms.stock is not None
            offer.counts_buyers = before.counts_buyers or terms.per_buyer_limit > 0
            books[Offer][sku] = offer


def _terms(books: Books, offer: NewOffer, items: dict[str, Item]) -> Terms:
    known = [(grant, items[grant.item_id].kind) for grant in offer.grants if grant.item_id in items]
    grants = tuple((grant.item_id, kind, grant.amount_for(kind)) for grant, kind in known)
    books.config.currency(offer.terms.currency, offer.terms.price_micros)
    for grant in offer.grants:
        if grant.item_id not in items:
            raise not_found(f"the item {grant.item_id!r}")
    return replace(offer.terms, grants=grants)
