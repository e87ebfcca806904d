"""What Record, Charge, Hold and Subscribe have in common, and the first two of them.

They take a list of sales, so that a batch's fields are checked together.
"""

from abc import abstractmethod
from collections.abc import Sequence

from msgspec.structs import replace

from ledger_core.errors import Refusal
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.rows import (
    NO_DETAIL,
    Allowance,
    Balance,
    Detail,
    Kind,
    Line,
    LineRow,
    Session,
)
from ledger_core.rules import earnings, refusals, spending
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, OrderState, confirm
from ledger_core.rules.orders import Order, order_of
from ledger_core.rules.sales import Sale, check_sales

Outcomes = list[Confirmation | Refusal]
# Looking up an enum's member is slow enough to show in a loop.
_SALE = Kind.SALE


class Purchases(Operation[Outcomes]):
    """Debits each buyer for a new order, or recognises the order from earlier.

    The sales go in order, and each succeeds or is refused by itself.
    """

    state = OrderState.PAID
    needs_scope = False

    def __init__(
        self, caller: Caller, scope: str, sales: Sequence[Sale], session_id: int = 0
    ) -> None:
        caller.check_new_ids([sale.order_id for sale in sales])
        self.scope = caller.resolve_scope(scope, self.needs_scope)
        check_sales(sales)
        self.caller = caller
        self.sales = sales
        self.session_id = session_id
        self.weight = self.item_count = len(sales)
        tenant_id, order_key = caller.tenant_id, ids.order_key
        self.keys = [order_key(tenant_id, sale.buyer_id, sale.order_id) for sale in sales]

    @abstractmethod
    def write(self, books: Books, line: Line, key: str) -> LineRow:
        """Writes a new order's line, once every check has passed."""

    def replays(self, line: Line) -> bool:
        """Whether this kind of call made the line. Record and Charge replay each other."""
        return line.kind is Kind.SALE and not line.detail.period

    def state_of(self, books: Books, order: Order, key: str) -> OrderState:
        """For a replay."""
        return order.state

    def declare(self, needs: Needs) -> None:
        wallets = {(sale.buyer_id, sale.currency) for sale in self.sales}
        needs.new_claims += self.keys
        needs[Balance].update(wallets)
        if self.caller.scope:
            needs[Allowance].update([(self.scope, *wallet) for wallet in wallets])

    def apply(self, books: Books) -> Outcomes:
        outcomes: Outcomes = []
        for sale, key in zip(self.sales, self.keys, strict=True):
            try:
                outcomes.append(self._buy(books, sale, key))
            except Refusal as refusal:
                outcomes.append(refusal.with_traceback(None))
        return outcomes

    def _buy(self, books: Books, sale: Sale, key: str) -> Confirmation:
        buyer_id, code, amount, caller = (
            sale.buyer_id,
            sale.currency,
            sale.amount_micros,
            self.caller,
        )
        currency = books.config.currency(code, amount)
        named = self.session_id and refusals.named_session(books, self.scope, self.session_id)
        balance, claim = books.balances[buyer_id, code], books.claims.get(key)
        allowance = books.live_allowance(self.scope, buyer_id, code) if caller.scope else None
        if allowance is None and caller.scope:
            if claim is None or not caller.owns(claim.line()):
                raise refusals.no_allowance(buyer_id, code)
            return self._replay(books, sale, key, 0)
        if claim is not None:
            return self._replay(books, sale, key, balance.available)
        if named:
            refusals.check_open(named)
        spending.check_debit(books, balance, amount, allowance)

        spending.count_debit(amount, allowance)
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
            earnings.split(amount, currency.fee_basis_points, sale.shares),
            Detail(sale.metadata) if sale.metadata else NO_DETAIL,
        )
        return confirm(self.write(books, line, key), False, balance.available, self.state)

    def _replay(self, books: Books, sale: Sale, key: str, available: int) -> Confirmation:
        order = order_of(books, books.claims[key])
        line = order.line
        stored = (line.currency, order.amount_micros, line.sku, sorted(order.shares))
        asked = (sale.currency, sale.amount_micros, sale.sku, sorted(sale.shares))
        if stored != asked or not self.replays(line):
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
    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        earnings.declare_sellers(needs, ((sale.currency, sale.shares) for sale in self.sales))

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
