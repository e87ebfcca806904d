"""The catalogue, and what owners have of it."""

from typing import Annotated

from msgspec import Struct

from ledger_core.model.lines import ItemKind
from ledger_core.model.tables import CommitTime, Integers, Lock, Numeric, Row, Stored, Table, Texts


class Item(Row):
    table = Table("items", ("item_id",))

    item_id: str
    kind: Annotated[ItemKind, Stored.NUMERIC]


class Terms(Struct, omit_defaults=True, gc=False):
    """An offer as the backend last put it."""

    currency: str
    price_micros: int
    shares: tuple[tuple[str, int], ...] = ()
    fee_basis_points: int | None = None
    # Each item's id and kind, and its count or duration.
    grants: tuple[tuple[str, ItemKind, int], ...] = ()
    start_time: int | None = None
    end_time: int | None = None
    stock: int | None = None
    per_buyer_limit: int = 0
    scope_prefix: str = ""
    paid_only: bool = False
    withdrawn: bool = False


class Offer(Row):
    table = Table("offers", ("sku",))

    sku: str
    terms: Annotated[Terms, Stored.JSON]
    # Those of its grants, so that one statement can go on to read a buyer's entitlements.
    item_ids: Texts
    # Sales are counted from when it first had a stock or a limit, whatever its terms say later.
    counts_stock: bool = False
    counts_buyers: bool = False


class Stock(Row):
    """A commit has the row of each one that it locks."""

    table = Table("stocks", ("sku",), (Lock.STOCK, "sku"))

    sku: str
    sold: int = 0


class BuyerCount(Row):
    """How many of an offer one owner has bought."""

    table = Table("buyer_counts", ("owner_id", "sku"), (Lock.OWNER, "owner_id"))

    owner_id: str
    sku: str
    bought: int = 0


class Entitlement(Row):
    table = Table("entitlements", ("owner_id", "item_id"), (Lock.OWNER, "owner_id"))

    owner_id: str
    item_id: str
    kind: Annotated[ItemKind, Stored.NUMERIC]
    # As in ItemChange.
    figure: Numeric = 0


class ItemHistory(Row):
    """The lines and transactions by which one commit changed one owner's items."""

    table = Table("item_history", ("owner_id",))

    owner_id: str
    time: CommitTime
    line_ids: Integers
    transaction_ids: Integers
