"""A game server's budget of stored bytes, and what each of its writes costs.

A write pays for all that follows from it, such as its rows in a settlement and in the drain, since
the worker writes those with no token. tests/server/test_storage.py holds the prices to the growth
of a real database.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from operator import itemgetter
from typing import Any

from ledger_core.errors import Overloaded, Refusal
from ledger_core.model.callers import Caller
from ledger_core.model.lines import Kind, Line, encode
from ledger_core.postgres.failures import Blocked
from ledger_core.rules.entitlements import Consume, ItemsChanged
from ledger_core.rules.holds import Hold, Release
from ledger_core.rules.netting import PostNets
from ledger_core.rules.operation import Confirmation, Operation
from ledger_core.rules.orders import FollowUp
from ledger_core.rules.purchases import Purchases, RecordSales
from ledger_core.rules.refunds import Refund, SettleFirst
from ledger_core.rules.sales import Sale
from ledger_core.rules.transfers import RecordTransfer

_HOUR_SECONDS = 3_600
# Bytes of rows and of their index entries, besides the caller's own text.
_WRITE_BYTES = 300
_LINE_BYTES = 100
# The salt and the digest of a line's notes and metadata.
_TEXT_BYTES = 100
_POSTING_BYTES = 400
_ACCOUNT_BYTES = 200
_NEW_ACCOUNT_BYTES = 400
# An entitlement, a buyer's count or a row of item history, besides its key. That is in the row
# and in an index whose pages may be half empty, so it counts three times.
_ITEM_BYTES = 100
# An owner's id is in about this many rows and index entries, for each of the last two prices.
_ID_COPIES = 5
_MOST_KNOWN_ACCOUNTS = 200_000

# An owner and a currency.
_Account = tuple[str, str]
_OWNER_ID = itemgetter(0)


class Bill:
    """What some operations store."""

    __slots__ = ("bytes", "credited", "opened")

    def __init__(self) -> None:
        self.bytes = 0
        self.credited: set[_Account] = set()
        # Those of them that are not known to have been paid before, and so need new rows.
        self.opened: set[_Account] = set()

    def add(self, operation: Operation[Any], scope: str, outcome: Any = None) -> None:
        """With no outcome, it takes every item for accepted."""
        if isinstance(operation, Purchases):
            if isinstance(outcome, list):
                stored = list(compress(operation.sales, map(_stores, outcome)))
                self._add_sales(operation, stored, scope)
            elif _stores(outcome):
                self._add_sales(operation, operation.sales, scope)
        elif not _stores(outcome):
            return
        elif isinstance(operation, RecordTransfer):
            transfer = operation.transfer
            self.bytes += _TEXT_BYTES if transfer.metadata else 0
            # Each leg is a line, which repeats the transfer's id.
            self._add_lines(len(transfer.legs), scope, len(encode(transfer)))
            self.bytes += len(transfer.legs) * len(encode(transfer.transfer_id))
            self._add_accounts((), {(leg.owner_id, leg.currency) for leg in transfer.legs})
        elif isinstance(operation, FollowUp):
            # Its line repeats the ids of the line that it follows.
            origin = operation.seen.line
            more = operation.note + (operation.refund_id if isinstance(operation, Refund) else "")
            self._add_lines(1, scope, _POSTING_BYTES + len(encode((origin, more))))
            self.bytes += _TEXT_BYTES if operation.note or origin.detail.metadata else 0
            parts = [] if isinstance(operation, Release) else origin.parts
            sellers = {(part[0], origin.currency) for part in parts}
            self._add_accounts([(origin.owner_id, origin.currency)], sellers)
            owner_id = origin.detail.recipient_id or origin.owner_id
            self.bytes += _items_price(origin, len(owner_id.encode()))
        elif isinstance(operation, Consume):
            memo = operation.reference_id, operation.owner_id, operation.grants
            self._add_lines(1, scope, len(encode(memo)) + 2 * len(encode(operation.owner_id)))
        else:
            # A settlement, whose owners' ids the sales have paid for.
            accounts = operation.account_count if isinstance(operation, PostNets) else 0
            self._add_lines(1 + accounts, scope, _POSTING_BYTES)

    def add_offers(self, lines: Sequence[Line]) -> None:
        """What offers added to these sales, besides what the requests had.

        One commit sells an offer on one set of terms, so one line stands for all of its sku.
        """
        skus = [line.sku for line in lines]
        owners = {line.detail.recipient_id or line.owner_id for line in lines}
        owner_bytes, counts = max(map(len, map(str.encode, owners))), Counter(skus)
        for sku, line in dict(zip(skus, lines, strict=True)).items():
            self.bytes += counts[sku] * len(encode((line.parts, line.detail.items)))
            if line.kind is not Kind.HOLD:
                self.bytes += counts[sku] * _items_price(line, owner_bytes)
                self._add_accounts((), {(part[0], line.currency) for part in line.parts})

    def _add_sales(self, operation: Purchases, sales: Sequence[Sale], scope: str) -> None:
        if not sales:
            return
        summary, is_posted = operation.summary, type(operation) is not RecordSales
        self._add_lines(
            len(sales), scope, is_posted * len(sales) * _POSTING_BYTES + len(encode(sales))
        )
        if summary.has_rarer_fields:
            self.bytes += _TEXT_BYTES * len([sale for sale in sales if sale.terms.metadata])
        buyers: Collection[_Account] = summary.wallets
        sellers = summary.sellers
        if len(sales) < len(operation.sales):
            buyers = {(sale.buyer_id, sale.terms.currency) for sale in sales}
            sellers = {
                (share[0], sale.terms.currency) for sale in sales for share in sale.terms.shares
            }
        if is_posted:
            buyers = [(sale.buyer_id, sale.terms.currency) for sale in sales]
        self._add_accounts(buyers, set() if isinstance(operation, Hold) else sellers)

    def _add_lines(self, count: int, scope: str, other_bytes: int) -> None:
        scopes = (count + _ID_COPIES) * len(scope.encode())
        self.bytes += _WRITE_BYTES + count * _LINE_BYTES + scopes + other_bytes

    def _add_accounts(self, debited: Collection[_Account], credited: set[_Account]) -> None:
        self.bytes += _price([*debited, *credited], _ACCOUNT_BYTES)
        self.credited |= credited


def _price(accounts: Collection[_Account], each: int) -> int:
    return len(accounts) * each + _ID_COPIES * len("".join(map(_OWNER_ID, accounts)).encode())


def _items_price(line: Line, owner_bytes: int) -> int:
    """Each item has a row, and their history one more."""
    if not (items := line.detail.items):
        return 0
    item_bytes = len("".join([each.item_id for each in items]).encode())
    return (len(items) + 1) * (_ITEM_BYTES + 3 * owner_bytes) + 3 * item_bytes


def _stores(outcome: object) -> bool:
    """A write whose outcome is unknown may have been committed, so it counts."""
    if isinstance(outcome, (Confirmation, ItemsChanged)):
        return not outcome.replayed
    return not isinstance(outcome, Refusal | Blocked | SettleFirst)


class Storage:
    """A token may store an hour's budget at once, and earns it back evenly over an hour."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # By token, when it will have earned back all that it has spent.
        self._repaid_at: dict[int, float] = {}
        self._next_pruning = 0.0
        # Hashes of accounts that have been paid. One that is forgotten is only charged for again.
        self._known_accounts: set[int] = set()

    def check_room(self, caller: Caller) -> None:
        over = self._repaid_at.get(caller.token_id, -math.inf) - time.monotonic() - _HOUR_SECONDS
        if over > 0:
            raise Overloaded(
                f"this token has used its {caller.stored_bytes_per_hour:,} stored_bytes_per_hour; "
                f"it may write again in {math.ceil(over):,} s"
            )

    def reserve(self, caller: Caller, operations: Sequence[Operation[Any]]) -> Bill:
        """Charges before the write, so that calls in flight cannot overrun the budget together."""
        self.check_room(caller)
        bill = self._bill(caller, operations, [None] * len(operations))
        self._charge(caller, bill.bytes)
        return bill

    def correct(
        self,
        caller: Caller,
        operations: Sequence[Operation[Any]],
        outcomes: Sequence[Any],
        reserved: Bill,
    ) -> None:
        """Gives back what was reserved for refusals and replays, or with no operations all.

        It also charges for what offers added, which only the commit knows.
        """
        bill, charged = reserved, reserved.bytes
        is_as_reserved, offered = bool(outcomes), []
        for outcome in outcomes:
            for item in outcome if type(outcome) is list else (outcome,):
                if type(item) is not Confirmation or item.replayed:
                    is_as_reserved = False
                elif item.offer_line:
                    offered.append(item.offer_line)
        if not is_as_reserved:
            bill = self._bill(caller, operations, outcomes)
        if offered:
            bill.add_offers(offered)
            self._add_new_accounts(caller, bill)
        if bill.bytes != charged:
            self._charge(caller, bill.bytes - charged)
        if bill.opened:
            if len(self._known_accounts) > _MOST_KNOWN_ACCOUNTS:
                self._known_accounts = set()
            self._known_accounts.update([hash((caller.tenant_id, each)) for each in bill.opened])

    def _bill(
        self, caller: Caller, operations: Sequence[Operation[Any]], outcomes: Sequence[Any]
    ) -> Bill:
        bill = Bill()
        for operation, outcome in zip(operations, outcomes, strict=True):
            bill.add(operation, caller.scope, outcome)
        self._add_new_accounts(caller, bill)
        return bill

    def _add_new_accounts(self, caller: Caller, bill: Bill) -> None:
        for account in bill.credited - bill.opened:
            if hash((caller.tenant_id, account)) not in self._known_accounts:
                bill.opened.add(account)
                bill.bytes += _price([account], _NEW_ACCOUNT_BYTES)

    def _charge(self, caller: Caller, stored_bytes: int) -> None:
        seconds = _HOUR_SECONDS * stored_bytes / (caller.stored_bytes_per_hour or math.inf)
        now = time.monotonic()
        with self._lock:
            if now > self._next_pruning:
                self._next_pruning = now + 60
                self._repaid_at = {key: at for key, at in self._repaid_at.items() if at > now}
            repaid_at = max(self._repaid_at.get(caller.token_id, now), now)
            self._repaid_at[caller.token_id] = repaid_at + seconds
