"""What Record, Charge, Hold and Subscribe have in common, and the first two of them.

They take a list of sales, because what a batch has in common is then worked out only once.
"""

from abc import abstractmethod
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ledger_core.errors import Refusal
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.rows import (
    NO_DETAIL,
    Allowance,
    Detail,
    Kind,
    Line,
    LineRow,
    SessionState,
    Wallet,
)
from ledger_core.rules import earnings, spending
from ledger_core.rules.books import Books, Needs
from ledger_core.rules.earnings import split
from ledger_core.rules.operation import Confirmation, Operation, OrderState, confirm
from ledger_core.rules.orders import Order, order_of
from ledger_core.rules.sales import Sale, check_sales

Outcomes = list[Confirmation | Refusal]


class _Purse(Struct, gc=False):
    """A buyer's wallet, less the sales that have been accepted and not yet written."""

    available: int
    step_micros: int
    is_frozen: bool
    allowance: Allowance | None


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
        self._wallets = {(sale.buyer_id, sale.currency) for sale in sales}

    @abstractmethod
    def write(self, books: Books, bought: dict[str, Sale]) -> list[LineRow]:
        """Writes the new orders, by their keys, once every check has passed."""

    def replays(self, line: Line) -> bool:
        """Whether this kind of call made the line. Record and Charge replay each other."""
        return line.kind is Kind.SALE and not line.detail.period

    def declare(self, needs: Needs) -> None:
        needs.new_claims += self.keys
        needs.wallets |= self._wallets
        if self.caller.scope:
            needs.allowances.update([(self.scope, *wallet) for wallet in self._wallets])

    def apply(self, books: Books) -> Outcomes:
        outcomes: Outcomes = []
        while len(outcomes) < len(self.sales):
            outcomes += self._buy_from(books, len(outcomes))
        return outcomes

    def lines(
        self, books: Books, bought: dict[str, Sale], detail: Detail = NO_DETAIL
    ) -> list[Line]:
        """`detail` is what all of them have. Each sale adds its own metadata."""
        kind, scope, currencies = Kind.SALE, self.scope, books.config.currencies
        token_id, by_game_server = self.caller.token_id, self.caller.scope != ""
        return [
            Line(
                kind,
                sale.buyer_id,
                sale.currency,
                -sale.amount_micros,
                sale.order_id,
                scope,
                token_id,
                by_game_server,
                sale.sku,
                split(sale.amount_micros, currencies[sale.currency].fee_basis_points, sale.shares),
                replace(detail, metadata=sale.metadata) if sale.metadata else detail,
            )
            for sale in bought.values()
        ]

    def _buy_from(self, books: Books, start: int) -> Outcomes:
        """Goes as far as it can before a sale depends on the writing of an earlier one."""
        room = len(self.sales)
        if (named := books.sessions.get(self.session_id)) and named.state is SessionState.OPEN:
            room = books.room_in(named)
        purses: dict[Wallet, _Purse] = {}
        bought: dict[str, Sale] = {}
        # For a new order, what it leaves available.
        decided: list[Confirmation | Refusal | int] = []
        for place in range(start, len(self.sales)):
            sale, key = self.sales[place], self.keys[place]
            if key in bought or len(bought) == room:
                break
            try:
                wallet = sale.buyer_id, sale.currency
                if (purse := purses.get(wallet)) is None:
                    purse = purses[wallet] = self._purse(books, wallet)
                if (replay := self._buy(books, sale, key, purse)) is None:
                    bought[key] = sale
                decided.append(replay or purse.available)
            except Refusal as refusal:
                decided.append(refusal.with_traceback(None))
        books.changes.used_allowances.update(
            (self.scope, *wallet)
            for wallet, purse in purses.items()
            if purse.allowance and purse.available != books.balances[wallet].available
        )
        rows, state = iter(self.write(books, bought) if bought else ()), self.state
        return [confirm(next(rows), False, d, state) if isinstance(d, int) else d for d in decided]

    def _purse(self, books: Books, wallet: Wallet) -> _Purse:
        buyer_id, code = wallet
        return _Purse(
            books.balances[wallet].available,
            books.config.currency(code).step_micros,
            buyer_id in books.frozen,
            books.live_allowance((self.scope, buyer_id, code)) if self.caller.scope else None,
        )

    def _buy(self, books: Books, sale: Sale, key: str, purse: _Purse) -> Confirmation | None:
        """Takes a new order's amount out of the purse, or answers for an earlier order."""
        amount, allowance = sale.amount_micros, purse.allowance
        if amount % purse.step_micros:
            raise books.config.currencies[sale.currency].off_step()
        named = self.session_id and spending.named_session(books, self.scope, self.session_id)
        claim = books.claims.get(key)
        if allowance is None and self.caller.scope:
            if claim is None or not self.caller.owns(claim.line()):
                raise spending.no_allowance(sale.buyer_id, sale.currency)
            return self._replay(sale, order_of(books, claim), 0)
        if claim is not None:
            return self._replay(sale, order_of(books, claim), purse.available)
        if named:
            spending.check_open(named)
        if purse.is_frozen:
            raise spending.frozen(sale.buyer_id)
        if allowance is not None and allowance.used_micros + amount > allowance.cap_micros:
            raise spending.allowance_exceeded(sale.buyer_id, sale.currency)
        if amount > purse.available:
            raise spending.insufficient_funds(sale.buyer_id, sale.currency)

        purse.available -= amount
        if allowance is not None:
            allowance.used_micros += amount
        return None

    def _replay(self, sale: Sale, order: Order, available: int) -> Confirmation:
        line = order.line
        stored = (line.currency, order.amount_micros, line.sku, sorted(order.shares))
        asked = (sale.currency, sale.amount_micros, sale.sku, sorted(sale.shares))
        if stored != asked or not self.replays(line):
            raise spending.conflict("sale.order_id")
        return confirm(order.row, True, available, order.state)


class RecordSales(Purchases):
    needs_scope = True

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs.latest_sessions.add(self.scope)
        if self.session_id:
            needs.sessions.add(self.session_id)

    def write(self, books: Books, bought: dict[str, Sale]) -> list[LineRow]:
        return books.record(self.scope, list(bought), self.lines(books, bought))


class Charges(Purchases):
    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        earnings.declare_sellers(needs, ((sale.currency, sale.shares) for sale in self.sales))

    def detail(self, books: Books) -> Detail:
        return Detail(direct=not books.config.settings.accrual_split)

    def write(self, books: Books, bought: dict[str, Sale]) -> list[LineRow]:
        return earnings.post_sales(
            books, self.lines(books, bought, self.detail(books)), list(bought)
        )


class Single(Operation[Confirmation]):
    """The purchase of one sale, whose refusal is the whole operation's."""

    def __init__(self, purchase: Purchases) -> None:
        self._purchase = purchase
        (self.key,) = purchase.keys

    def declare(self, needs: Needs) -> None:
        self._purchase.declare(needs)

    def apply(self, books: Books) -> Confirmation:
        (outcome,) = self._purchase.apply(books)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome
