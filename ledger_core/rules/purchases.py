"""What Record, Charge, Hold and Subscribe have in common, and the first two of them.

They take a list of sales, so that a batch's fields are checked together.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
from ledger_core.model import cuts, ids
from ledger_core.model.callers import Caller
from ledger_core.model.catalogue import Offer, Stock
from ledger_core.model.history import LineRow
from ledger_core.model.lines import NO_DETAIL, Detail, Kind, Line
from ledger_core.model.rows import Allowance, Balance, Session
from ledger_core.rules import earnings, offers, refusals, spending
from ledger_core.rules.books import Books
from ledger_core.rules.earnings import Share
from ledger_core.rules.lots import UNBOUND, Use
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, OrderState, confirm
from ledger_core.rules.orders import Order, order_of
from ledger_core.rules.sales import Sale, check_sales

Outcomes = list[Confirmation | Refusal]
# Looking up an enum's member is slow enough to show in a loop.
_SALE, _HELD = Kind.SALE, OrderState.HELD


class Purchases(Operation[Outcomes]):
    """Debits each buyer for a new order, or recognises the order from earlier.

    The sales go in order, and each succeeds or is refused by itself.
    """

    state = OrderState.PAID
    needs_scope = False
    # Whether later lines of the order use the rate that it was sold at.
    keeps_fee = False

    def __init__(
        self, caller: Caller, scope: str, sales: Sequence[Sale], session_id: int = 0
    ) -> None:
        caller.check_new_ids([sale.order_id for sale in sales])
        self.scope = caller.resolve_scope(scope, self.needs_scope)
        if caller.scope and any(s.platform or s.fee_basis_points is not None for s in sales):
            raise Refusal(Reason.FORBIDDEN, "only a backend may give a sale's fee or platform")
        check_sales(sales)
        self.caller = caller
        self.sales = sales
        self.session_id = session_id
        self.weight = self.item_count = len(sales)
        tenant_id, order_key = caller.tenant_id, ids.order_key
        self.keys = [order_key(tenant_id, sale.buyer_id, sale.order_id) for sale in sales]
        self.skus = {sale.sku for sale in sales} - {""}

    @abstractmethod
    def write(self, books: Books, line: Line, key: str) -> LineRow:
        """Writes a new order's line, once every check has passed."""

    def replays(self, line: Line) -> bool:
        """Whether this kind of call made the line. Record and Charge replay each other."""
        return line.kind is Kind.SALE and not line.detail.is_subscription

    def made(self, line: Line, sale: Sale) -> bool:
        """Whether the line is for the same money, as the caller sent it."""
        terms = line.detail
        shares = (
            [part[:2] for part in line.parts] if terms.shares_given or not terms.quantity else []
        )
        fee = terms.fee_basis_points if terms.fee_given else None
        return (
            self.replays(line)
            and (line.currency, -line.amount_micros) == (sale.currency, sale.amount_micros)
            and (line.sku, sorted(shares), fee)
            == (sale.sku, sorted(sale.shares), sale.fee_basis_points)
            and (terms.quantity or 1, terms.recipient_id) == (sale.quantity, sale.recipient_id)
        )

    def state_of(self, books: Books, order: Order, key: str) -> OrderState:
        """For a replay."""
        return order.state

    def declare(self, needs: Needs) -> None:
        wallets = {(sale.buyer_id, sale.currency) for sale in self.sales}
        needs.new_claims += self.keys
        needs[Balance].update(wallets)
        if self.caller.scope:
            needs[Allowance].update([(self.scope, *wallet) for wallet in wallets])
        if needs.features.lots:
            for sale in self.sales:
                needs.debits[sale.buyer_id, sale.currency] += sale.amount_micros
        offers.declare_sales(needs, self.sales, self.skus)

    def needs_more(self, books: Books) -> bool:
        """An offer may have got its first stock just after the locks were taken."""
        if not (catalogue := books[Offer]):
            return False
        unlocked = (self.skus & catalogue.keys()) - books[Stock].keys()
        return any(catalogue[sku].counts_stock for sku in unlocked)

    def apply(self, books: Books) -> Outcomes:
        outcomes: Outcomes = []
        catalogue = books[Offer]
        for sale, key in zip(self.sales, self.keys, strict=True):
            try:
                outcomes.append(self._buy(books, sale, key, catalogue.get(sale.sku)))
            except Refusal as refusal:
                outcomes.append(refusal.with_traceback(None))
        return outcomes

    def _buy(self, books: Books, sale: Sale, key: str, offer: Offer | None) -> Confirmation:
        buyer_id, code, amount = sale.buyer_id, sale.currency, sale.amount_micros
        caller, claim = self.caller, books.claims.get(key)
        # Only a true retry is spared, or the answer would tell anybody which ids are taken.
        if (sale.quantity > 1 or sale.recipient_id) and not (
            claim and self.made(claim.line(), sale)
        ):
            offers.check_fields(sale, offer)
        currency = books.config.currency(code, amount)
        is_archived = key in books.archived
        named = (
            self.session_id
            and not is_archived
            and refusals.named_session(books, self.scope, self.session_id)
        )
        balance = books.balances[buyer_id, code]
        allowance = books.live_allowance(self.scope, buyer_id, code) if caller.scope else None
        if allowance is None and caller.scope:
            if claim is None or not caller.owns(claim.line()):
                raise refusals.no_allowance(buyer_id, code)
            return self._replay(books, sale, key, 0)
        if claim is not None:
            return self._replay(books, sale, key, balance.available)
        if is_archived:
            raise cuts.archived("sale.order_id")
        if named:
            refusals.check_open(named)
        shares, fee, paid_only = sale.shares, sale.fee_basis_points, False
        if offer is not None:
            offers.check_sale(books, sale, offer, caller.scope)
            terms = offer.terms
            shares, paid_only = terms.shares, terms.paid_only
            fee = terms.fee_basis_points if fee is None else fee
        elif allowance is not None and allowance.offers_only:
            raise Refusal(
                Reason.NOT_FOR_SALE, "the allowance is for offers, and the sku names none"
            )
        platform = sale.platform if allowance is None else allowance.platform
        use = Use(platform, paid_only) if platform or paid_only else UNBOUND
        portions = spending.check_debit(books, balance, amount, allowance, use)

        is_hold = self.state is _HELD
        taken = spending.debit(books, balance, amount, allowance, portions, False, is_hold)
        if offer is not None:
            detail = offers.sell(books, sale, offer, is_hold)
            detail = replace(detail, lots=taken) if taken else detail
        else:
            detail = Detail(sale.metadata, lots=taken) if sale.metadata or taken else NO_DETAIL
        if sale.platform:
            detail = replace(detail, platform=sale.platform)
        fee = currency.fee_basis_points if fee is None else fee
        if (fee_given := sale.fee_basis_points is not None) or self.keeps_fee:
            detail = replace(detail, fee_basis_points=fee, fee_given=fee_given)
        line = Line(
            _SALE,
            buyer_id,
            code,
            -amount,
            sale.order_id,
            self.scope,
            caller.token_id,
            caller.scope != "",
            sale.sku,
            earnings.split(amount, fee, shares),
            detail,
        )
        confirmation = confirm(self.write(books, line, key), False, balance.available, self.state)
        if offer is not None:
            confirmation.offer_line = line
        return confirmation

    def _replay(self, books: Books, sale: Sale, key: str, available: int) -> Confirmation:
        order = order_of(books, books.claims[key])
        if not self.made(order.line, sale):
            raise refusals.conflict("sale.order_id")
        return confirm(order.row, True, available, self.state_of(books, order, key))


class RecordSales(Purchases):
    needs_scope = True

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs.by(Session, "scope").add(self.scope)
        if self.session_id:
            needs[Session].add(self.session_id)

    def write(self, books: Books, line: Line, key: str) -> LineRow:
        return books.record(line, key)


class Charges(Purchases):
    # The currency and shares of the offers that an earlier run met.
    _offered: frozenset[tuple[str, tuple[Share, ...]]] = frozenset()

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        asked = ((sale.currency, sale.shares) for sale in self.sales)
        earnings.declare_sellers(needs, chain(asked, self._offered))

    def needs_more(self, books: Books) -> bool:
        """Without parking, an offer's sellers have to be locked, and only the offer names them."""
        known = self._offered
        if not books.config.settings.accrual_split:
            found = [books[Offer][sku].terms for sku in self.skus & books[Offer].keys()]
            self._offered = known.union([(terms.currency, terms.shares) for terms in found])
        return self._offered != known or super().needs_more(books)

    def write(self, books: Books, line: Line, key: str) -> LineRow:
        if not books.config.settings.accrual_split:
            line.detail = replace(line.detail, direct=True)
        return earnings.post_sale(books, line, key)


def only(outcomes: Outcomes) -> Confirmation:
    """The outcome of a purchase of one sale. A refusal is raised."""
    (outcome,) = outcomes
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome
