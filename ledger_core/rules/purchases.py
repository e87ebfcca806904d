"""What Record, Charge, Hold and Subscribe have in common, and the first two of them.

They take a list of sales, so that a batch's fields are checked together. Each sale is decided and
paid for by itself. Neighbouring new orders make a run, whose lines are written together.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
from ledger_core.model import cuts
from ledger_core.model.callers import Caller
from ledger_core.model.catalogue import Offer, Stock
from ledger_core.model.config import Currency
from ledger_core.model.history import AccountKind
from ledger_core.model.lines import NO_DETAIL, Detail, Kind, Line
from ledger_core.model.rows import Allowance, Balance, Session, Wallet
from ledger_core.model.segments import POSTED_LINES
from ledger_core.rules import earnings, offers, refusals, spending
from ledger_core.rules.books import Books
from ledger_core.rules.earnings import Share
from ledger_core.rules.lots import UNBOUND, Use
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, OrderState, confirm, confirm_run
from ledger_core.rules.orders import Order, order_of
from ledger_core.rules.sales import Sale, SaleTerms, check_sales

Outcomes = list[Confirmation | Refusal]
# Looking up an enum's member is slow enough to show in a loop.
_SALE, _REVENUE = Kind.SALE, AccountKind.REVENUE
# Where the first of some orders went: a session and a sequence, or None and a transaction.
Landing = tuple[int | None, int]
# A wallet, a game server's allowance of it, and its currency if the tenant has that.
_Payer = tuple[Balance, Allowance | None, Currency | None]


class _Run(Struct, gc=False):
    """New orders that have been paid for and are yet to be written."""

    lines: dict[str, Line]
    # What each left in its wallet.
    availables: list[int]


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
        self.scope = caller.resolve_scope(scope, self.needs_scope)
        self.summary = summary = check_sales(caller, sales)
        self.keys, self.skus = summary.keys, summary.skus
        self.has_details = summary.has_rarer_fields or self.keeps_fee
        self.is_hold = self.state is OrderState.HELD
        self.caller = caller
        self.sales = sales
        self.session_id = session_id
        self.weight = self.item_count = len(sales)

    @abstractmethod
    def write(self, books: Books, lines: dict[str, Line]) -> Landing:
        """Writes new orders, by their keys. Every check has passed, and their wallets have paid."""

    def room(self, books: Books) -> int:
        """How many orders `write` may be given next."""
        return POSTED_LINES

    def replays(self, line: Line) -> bool:
        """Whether this kind of call made the line. Record and Charge replay each other."""
        return line.kind is Kind.SALE and not line.detail.is_subscription

    def made(self, line: Line, sale: Sale) -> bool:
        """Whether the line is for the same money, as the caller sent it."""
        terms, asked = line.detail, sale.terms
        shares = (
            [part[:2] for part in line.parts] if terms.shares_given or not terms.quantity else []
        )
        fee = terms.fee_basis_points if terms.fee_given else None
        return (
            self.replays(line)
            and (line.currency, -line.amount_micros) == (asked.currency, sale.amount_micros)
            and (line.sku, sorted(shares), fee)
            == (asked.sku, sorted(asked.shares), asked.fee_basis_points)
            and (terms.quantity or 1, terms.recipient_id) == (asked.quantity, asked.recipient_id)
        )

    def state_of(self, books: Books, order: Order, key: str) -> OrderState:
        """For a replay."""
        return order.state

    def declare(self, needs: Needs) -> None:
        needs.new_claims += self.keys
        needs[Balance].update(self.summary.wallets)
        if self.caller.scope:
            needs[Allowance].update([(self.scope, *wallet) for wallet in self.summary.wallets])
        if needs.features.lots:
            for sale in self.sales:
                needs.debits[sale.buyer_id, sale.terms.currency] += sale.amount_micros
        offers.declare_sales(needs, self.sales, self.skus)

    def needs_more(self, books: Books) -> bool:
        """An offer may have got its first stock just after the locks were taken."""
        if not (catalogue := books[Offer]):
            return False
        unlocked = (self.skus & catalogue.keys()) - books[Stock].keys()
        return any(catalogue[sku].counts_stock for sku in unlocked)

    def apply(self, books: Books) -> Outcomes:
        """A run ends when it is full, before a key that it holds, and at a replay or a refusal."""
        outcomes: Outcomes = []
        payers, catalogue = self._payers(books), books[Offer]
        run, room = _Run({}, []), self.room(books)
        for sale, key in zip(self.sales, self.keys, strict=True):
            if key in run.lines or len(run.lines) == room:
                outcomes += self._write_run(books, run)
                room = self.room(books)
            try:
                payer = payers[sale.buyer_id, sale.terms.currency]
                unsold = self._buy(books, sale, key, payer, catalogue.get(sale.terms.sku), run)
            except Refusal as refusal:
                unsold = refusal.with_traceback(None)
            if unsold is not None:
                outcomes += *self._write_run(books, run), unsold
                room = self.room(books)
        return [*outcomes, *self._write_run(books, run)]

    def _payers(self, books: Books) -> dict[Wallet, _Payer]:
        payers, scope = {}, self.caller.scope
        for wallet in self.summary.wallets:
            allowance = books.live_allowance(scope, *wallet) if scope else None
            currency = books.config.currencies.get(wallet[1])
            payers[wallet] = books.balances[wallet], allowance, currency
        return payers

    def _buy(
        self, books: Books, sale: Sale, key: str, payer: _Payer, offer: Offer | None, run: _Run
    ) -> Confirmation | Refusal | None:
        """Debits the wallet and adds the order to the run, or else answers for an earlier order."""
        (balance, allowance, currency), amount, asked = payer, sale.amount_micros, sale.terms
        scope, is_hold = self.caller.scope, self.is_hold
        if self.has_details and (asked.quantity > 1 or asked.recipient_id):
            # Only a true retry is spared, or the answer would tell anybody which ids are taken.
            claim = books.claim(key)
            if not (claim and self.made(claim.line(), sale)):
                offers.check_fields(sale, offer)
        if currency is None or amount % currency.step_micros:
            # This refuses, and says why.
            currency = books.config.currency(asked.currency, amount)
        # Most sales have none of these, and so are spared the call.
        if (
            key in books.new_claims
            or key in books.earlier_claims
            or books.archived
            or self.session_id
            or (allowance is None and scope)
        ) and (replay := self._earlier(books, sale, key, payer)):
            return replay

        shares, fee, paid_only = asked.shares, asked.fee_basis_points, False
        if offer is not None:
            offers.check_sale(books, sale, offer, scope)
            terms = offer.terms
            shares, paid_only = terms.shares, terms.paid_only
            fee = terms.fee_basis_points if fee is None else fee
        elif allowance is not None and allowance.offers_only:
            raise Refusal(
                Reason.NOT_FOR_SALE, "the allowance is for offers, and the sku names none"
            )
        platform = asked.platform if allowance is None else allowance.platform
        use = Use(platform, paid_only) if platform or paid_only else UNBOUND
        portions = spending.check_debit(books, balance, amount, allowance, use)

        taken = spending.debit(books, balance, amount, allowance, portions, False, is_hold)
        balance.available -= amount
        fee = currency.fee_basis_points if fee is None else fee
        if offer is not None:
            # The id that its line will get, after those of the run so far.
            line_id = books.next_line_id + len(run.lines)
            detail = offers.sell(books, sale, offer, None if is_hold else line_id, taken)
        else:
            detail = Detail(lots=taken) if taken else NO_DETAIL
        run.lines[key] = Line(
            _SALE,
            sale.buyer_id,
            asked.currency,
            -amount,
            sale.order_id,
            self.scope,
            self.caller.token_id,
            scope != "",
            asked.sku,
            earnings.split(amount, fee, shares),
            self._with_details(detail, asked, fee) if self.has_details else detail,
        )
        run.availables.append(balance.available)
        return None

    def _earlier(self, books: Books, sale: Sale, key: str, payer: _Payer) -> Confirmation | None:
        """Replays the order if there is one, and refuses if the caller may not make it now."""
        (balance, allowance, _), claim = payer, books.claim(key)
        is_archived, available = key in books.archived, balance.available
        named = (
            self.session_id
            and not is_archived
            and refusals.named_session(books, self.scope, self.session_id)
        )
        if allowance is None and self.caller.scope:
            if claim is None or not self.caller.owns(claim.line()):
                raise refusals.no_allowance(sale.buyer_id, sale.terms.currency)
            available = 0
        if claim is not None:
            order = order_of(books, claim)
            if not self.made(order.line, sale):
                raise refusals.conflict("sale.order_id")
            return confirm(order.row, True, available, self.state_of(books, order, key))
        if is_archived:
            raise cuts.archived("sale.order_id")
        if named:
            refusals.check_open(named)
        return None

    def _with_details(self, detail: Detail, asked: SaleTerms, fee: int) -> Detail:
        fee_given = asked.fee_basis_points is not None
        return replace(
            detail,
            metadata=asked.metadata or None,
            platform=asked.platform,
            fee_basis_points=fee if fee_given or self.keeps_fee else 0,
            fee_given=fee_given,
        )

    def _write_run(self, books: Books, run: _Run) -> list[Confirmation]:
        """Leaves the run empty."""
        if not run.lines:
            return []
        session_id, first = self.write(books, run.lines)
        confirmed = confirm_run(session_id, first, run.availables, self.state)
        if books[Offer]:
            for confirmation, line in zip(confirmed, run.lines.values(), strict=True):
                confirmation.offer_line = line if line.detail.quantity else None
        run.lines, run.availables = {}, []
        return confirmed


class RecordSales(Purchases):
    needs_scope = True

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs.by(Session, "scope").add(self.scope)
        if self.session_id:
            needs[Session].add(self.session_id)

    def room(self, books: Books) -> int:
        return books.room_in(self.scope)

    def write(self, books: Books, lines: dict[str, Line]) -> Landing:
        return books.record_purchases(self.scope, lines)


class Charges(Purchases):
    # The currency and shares of the offers that an earlier run met.
    _offered: frozenset[tuple[str, tuple[Share, ...]]] = frozenset()

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        asked = ((sale.terms.currency, sale.terms.shares) for sale in self.sales)
        earnings.declare_sellers(needs, chain(asked, self._offered))

    def needs_more(self, books: Books) -> bool:
        """Without parking, an offer's sellers have to be locked, and only the offer names them."""
        known = self._offered
        if not books.config.settings.accrual_split:
            found = [books[Offer][sku].terms for sku in self.skus & books[Offer].keys()]
            self._offered = known.union([(terms.currency, terms.shares) for terms in found])
        return self._offered != known or super().needs_more(books)

    def write(self, books: Books, lines: dict[str, Line]) -> Landing:
        if not books.config.settings.accrual_split:
            for line in lines.values():
                line.detail = replace(line.detail, direct=True)
        first = books.next_transaction_id
        for line, line_id, body in books.add_purchases(lines):
            books.post_added(line, line_id, body, earnings.legs_of_sale(books, line), _REVENUE)
        return None, first


def only(outcomes: Outcomes) -> Confirmation:
    """The outcome of a purchase of one sale. A refusal is raised."""
    (outcome,) = outcomes
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome
