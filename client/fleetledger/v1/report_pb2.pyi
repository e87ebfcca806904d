import datetime

from fleetledger.v1 import backend_pb2 as _backend_pb2
from fleetledger.v1 import ledger_pb2 as _ledger_pb2
from fleetledger.v1 import store_pb2 as _store_pb2
from fleetledger.v1 import types_pb2 as _types_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LineKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LINE_KIND_UNSPECIFIED: _ClassVar[LineKind]
    LINE_KIND_TOP_UP: _ClassVar[LineKind]
    LINE_KIND_SALE: _ClassVar[LineKind]
    LINE_KIND_REFUND: _ClassVar[LineKind]
    LINE_KIND_HOLD: _ClassVar[LineKind]
    LINE_KIND_CAPTURE: _ClassVar[LineKind]
    LINE_KIND_RELEASE: _ClassVar[LineKind]
    LINE_KIND_TRANSFER: _ClassVar[LineKind]
    LINE_KIND_CHARGEBACK: _ClassVar[LineKind]
    LINE_KIND_PAYOUT: _ClassVar[LineKind]
    LINE_KIND_CHARGEBACK_REVERSAL: _ClassVar[LineKind]
    LINE_KIND_EXPIRY: _ClassVar[LineKind]
    LINE_KIND_LAPSE: _ClassVar[LineKind]
    LINE_KIND_TRANSFER_REVERSAL: _ClassVar[LineKind]

class AccountKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACCOUNT_KIND_UNSPECIFIED: _ClassVar[AccountKind]
    ACCOUNT_KIND_WALLET: _ClassVar[AccountKind]
    ACCOUNT_KIND_HELD: _ClassVar[AccountKind]
    ACCOUNT_KIND_EARNED: _ClassVar[AccountKind]
    ACCOUNT_KIND_RECEIVABLE: _ClassVar[AccountKind]
    ACCOUNT_KIND_ISSUANCE: _ClassVar[AccountKind]
    ACCOUNT_KIND_REVENUE: _ClassVar[AccountKind]
    ACCOUNT_KIND_SETTLEMENT_ACCRUAL: _ClassVar[AccountKind]
    ACCOUNT_KIND_NETTING_CLEARING: _ClassVar[AccountKind]
    ACCOUNT_KIND_PAID_OUT: _ClassVar[AccountKind]
    ACCOUNT_KIND_EXPIRED: _ClassVar[AccountKind]

class SubscriptionState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SUBSCRIPTION_STATE_UNSPECIFIED: _ClassVar[SubscriptionState]
    SUBSCRIPTION_STATE_ACTIVE: _ClassVar[SubscriptionState]
    SUBSCRIPTION_STATE_CANCELLED: _ClassVar[SubscriptionState]
    SUBSCRIPTION_STATE_LAPSED: _ClassVar[SubscriptionState]

class EarningsKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EARNINGS_KIND_UNSPECIFIED: _ClassVar[EarningsKind]
    EARNINGS_KIND_PARKED: _ClassVar[EarningsKind]
    EARNINGS_KIND_DRAINED: _ClassVar[EarningsKind]
    EARNINGS_KIND_SETTLED: _ClassVar[EarningsKind]
    EARNINGS_KIND_DIRECT: _ClassVar[EarningsKind]
    EARNINGS_KIND_REFUND: _ClassVar[EarningsKind]
    EARNINGS_KIND_PAYOUT: _ClassVar[EarningsKind]
    EARNINGS_KIND_PAYOUT_REVERSAL: _ClassVar[EarningsKind]

class ItemEventKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ITEM_EVENT_KIND_UNSPECIFIED: _ClassVar[ItemEventKind]
    ITEM_EVENT_KIND_SALE: _ClassVar[ItemEventKind]
    ITEM_EVENT_KIND_REFUND: _ClassVar[ItemEventKind]
    ITEM_EVENT_KIND_GRANT: _ClassVar[ItemEventKind]
    ITEM_EVENT_KIND_TAKE: _ClassVar[ItemEventKind]
    ITEM_EVENT_KIND_CONSUME: _ClassVar[ItemEventKind]
LINE_KIND_UNSPECIFIED: LineKind
LINE_KIND_TOP_UP: LineKind
LINE_KIND_SALE: LineKind
LINE_KIND_REFUND: LineKind
LINE_KIND_HOLD: LineKind
LINE_KIND_CAPTURE: LineKind
LINE_KIND_RELEASE: LineKind
LINE_KIND_TRANSFER: LineKind
LINE_KIND_CHARGEBACK: LineKind
LINE_KIND_PAYOUT: LineKind
LINE_KIND_CHARGEBACK_REVERSAL: LineKind
LINE_KIND_EXPIRY: LineKind
LINE_KIND_LAPSE: LineKind
LINE_KIND_TRANSFER_REVERSAL: LineKind
ACCOUNT_KIND_UNSPECIFIED: AccountKind
ACCOUNT_KIND_WALLET: AccountKind
ACCOUNT_KIND_HELD: AccountKind
ACCOUNT_KIND_EARNED: AccountKind
ACCOUNT_KIND_RECEIVABLE: AccountKind
ACCOUNT_KIND_ISSUANCE: AccountKind
ACCOUNT_KIND_REVENUE: AccountKind
ACCOUNT_KIND_SETTLEMENT_ACCRUAL: AccountKind
ACCOUNT_KIND_NETTING_CLEARING: AccountKind
ACCOUNT_KIND_PAID_OUT: AccountKind
ACCOUNT_KIND_EXPIRED: AccountKind
SUBSCRIPTION_STATE_UNSPECIFIED: SubscriptionState
SUBSCRIPTION_STATE_ACTIVE: SubscriptionState
SUBSCRIPTION_STATE_CANCELLED: SubscriptionState
SUBSCRIPTION_STATE_LAPSED: SubscriptionState
EARNINGS_KIND_UNSPECIFIED: EarningsKind
EARNINGS_KIND_PARKED: EarningsKind
EARNINGS_KIND_DRAINED: EarningsKind
EARNINGS_KIND_SETTLED: EarningsKind
EARNINGS_KIND_DIRECT: EarningsKind
EARNINGS_KIND_REFUND: EarningsKind
EARNINGS_KIND_PAYOUT: EarningsKind
EARNINGS_KIND_PAYOUT_REVERSAL: EarningsKind
ITEM_EVENT_KIND_UNSPECIFIED: ItemEventKind
ITEM_EVENT_KIND_SALE: ItemEventKind
ITEM_EVENT_KIND_REFUND: ItemEventKind
ITEM_EVENT_KIND_GRANT: ItemEventKind
ITEM_EVENT_KIND_TAKE: ItemEventKind
ITEM_EVENT_KIND_CONSUME: ItemEventKind

class Line(_message.Message):
    __slots__ = ("line_id", "kind", "owner_id", "currency", "amount_micros", "reference_id", "renewal", "sku", "scope", "token_id", "time", "metadata", "source", "note", "transaction_id", "session_id", "order_state", "order_paid_micros", "shares", "refund_id", "quantity", "recipient_id", "items", "paid_until_time", "balance_micros", "chargeback_id", "price", "bonus_micros", "expire_time", "platform", "lots", "repaid", "unlisted_move_count")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    LINE_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_ID_FIELD_NUMBER: _ClassVar[int]
    RENEWAL_FIELD_NUMBER: _ClassVar[int]
    SKU_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    ORDER_STATE_FIELD_NUMBER: _ClassVar[int]
    ORDER_PAID_MICROS_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    REFUND_ID_FIELD_NUMBER: _ClassVar[int]
    QUANTITY_FIELD_NUMBER: _ClassVar[int]
    RECIPIENT_ID_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PAID_UNTIL_TIME_FIELD_NUMBER: _ClassVar[int]
    BALANCE_MICROS_FIELD_NUMBER: _ClassVar[int]
    CHARGEBACK_ID_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    BONUS_MICROS_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    LOTS_FIELD_NUMBER: _ClassVar[int]
    REPAID_FIELD_NUMBER: _ClassVar[int]
    UNLISTED_MOVE_COUNT_FIELD_NUMBER: _ClassVar[int]
    line_id: str
    kind: LineKind
    owner_id: str
    currency: str
    amount_micros: int
    reference_id: str
    renewal: int
    sku: str
    scope: str
    token_id: str
    time: _timestamp_pb2.Timestamp
    metadata: _containers.ScalarMap[str, str]
    source: str
    note: str
    transaction_id: str
    session_id: str
    order_state: _types_pb2.OrderState
    order_paid_micros: int
    shares: _containers.RepeatedCompositeFieldContainer[_types_pb2.Share]
    refund_id: str
    quantity: int
    recipient_id: str
    items: _containers.RepeatedCompositeFieldContainer[_store_pb2.ItemChange]
    paid_until_time: _timestamp_pb2.Timestamp
    balance_micros: int
    chargeback_id: str
    price: _types_pb2.Price
    bonus_micros: int
    expire_time: _timestamp_pb2.Timestamp
    platform: str
    lots: _containers.RepeatedCompositeFieldContainer[LotMove]
    repaid: _containers.RepeatedCompositeFieldContainer[LotMove]
    unlisted_move_count: int
    def __init__(self, line_id: _Optional[str] = ..., kind: _Optional[_Union[LineKind, str]] = ..., owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ..., reference_id: _Optional[str] = ..., renewal: _Optional[int] = ..., sku: _Optional[str] = ..., scope: _Optional[str] = ..., token_id: _Optional[str] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., source: _Optional[str] = ..., note: _Optional[str] = ..., transaction_id: _Optional[str] = ..., session_id: _Optional[str] = ..., order_state: _Optional[_Union[_types_pb2.OrderState, str]] = ..., order_paid_micros: _Optional[int] = ..., shares: _Optional[_Iterable[_Union[_types_pb2.Share, _Mapping]]] = ..., refund_id: _Optional[str] = ..., quantity: _Optional[int] = ..., recipient_id: _Optional[str] = ..., items: _Optional[_Iterable[_Union[_store_pb2.ItemChange, _Mapping]]] = ..., paid_until_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., balance_micros: _Optional[int] = ..., chargeback_id: _Optional[str] = ..., price: _Optional[_Union[_types_pb2.Price, _Mapping]] = ..., bonus_micros: _Optional[int] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., platform: _Optional[str] = ..., lots: _Optional[_Iterable[_Union[LotMove, _Mapping]]] = ..., repaid: _Optional[_Iterable[_Union[LotMove, _Mapping]]] = ..., unlisted_move_count: _Optional[int] = ...) -> None: ...

class LotMove(_message.Message):
    __slots__ = ("top_up_id", "paid", "amount_micros", "held_micros", "value")
    TOP_UP_ID_FIELD_NUMBER: _ClassVar[int]
    PAID_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    HELD_MICROS_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    top_up_id: str
    paid: bool
    amount_micros: int
    held_micros: int
    value: _types_pb2.Price
    def __init__(self, top_up_id: _Optional[str] = ..., paid: _Optional[bool] = ..., amount_micros: _Optional[int] = ..., held_micros: _Optional[int] = ..., value: _Optional[_Union[_types_pb2.Price, _Mapping]] = ...) -> None: ...

class ListStatementRequest(_message.Message):
    __slots__ = ("owner_id", "currency", "start_time", "end_time", "page_size", "page_token", "with_balances")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    WITH_BALANCES_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    page_size: int
    page_token: str
    with_balances: bool
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., with_balances: _Optional[bool] = ...) -> None: ...

class ListStatementResponse(_message.Message):
    __slots__ = ("lines", "next_page_token")
    LINES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedCompositeFieldContainer[Line]
    next_page_token: str
    def __init__(self, lines: _Optional[_Iterable[_Union[Line, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListEventsRequest(_message.Message):
    __slots__ = ("cursor", "page_size", "start_time", "wait")
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    cursor: str
    page_size: int
    start_time: _timestamp_pb2.Timestamp
    wait: _duration_pb2.Duration
    def __init__(self, cursor: _Optional[str] = ..., page_size: _Optional[int] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., wait: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ListEventsResponse(_message.Message):
    __slots__ = ("lines", "cursor")
    LINES_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedCompositeFieldContainer[Line]
    cursor: str
    def __init__(self, lines: _Optional[_Iterable[_Union[Line, _Mapping]]] = ..., cursor: _Optional[str] = ...) -> None: ...

class GetTransactionRequest(_message.Message):
    __slots__ = ("transaction_id",)
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    transaction_id: str
    def __init__(self, transaction_id: _Optional[str] = ...) -> None: ...

class GetTransactionResponse(_message.Message):
    __slots__ = ("transaction",)
    TRANSACTION_FIELD_NUMBER: _ClassVar[int]
    transaction: Transaction
    def __init__(self, transaction: _Optional[_Union[Transaction, _Mapping]] = ...) -> None: ...

class Transaction(_message.Message):
    __slots__ = ("transaction_id", "entries", "shard", "sequence", "previous_hash", "hash", "session_id", "journal_head_hash", "time")
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    SHARD_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_HASH_FIELD_NUMBER: _ClassVar[int]
    HASH_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_HEAD_HASH_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    transaction_id: str
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    shard: int
    sequence: int
    previous_hash: bytes
    hash: bytes
    session_id: str
    journal_head_hash: bytes
    time: _timestamp_pb2.Timestamp
    def __init__(self, transaction_id: _Optional[str] = ..., entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., shard: _Optional[int] = ..., sequence: _Optional[int] = ..., previous_hash: _Optional[bytes] = ..., hash: _Optional[bytes] = ..., session_id: _Optional[str] = ..., journal_head_hash: _Optional[bytes] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("kind", "owner_id", "currency", "amount_micros")
    KIND_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    kind: AccountKind
    owner_id: str
    currency: str
    amount_micros: int
    def __init__(self, kind: _Optional[_Union[AccountKind, str]] = ..., owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ...) -> None: ...

class GetSubscriptionRequest(_message.Message):
    __slots__ = ("order",)
    ORDER_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ...) -> None: ...

class GetSubscriptionResponse(_message.Message):
    __slots__ = ("state", "renewal_count", "paid_until_time", "retry_time")
    STATE_FIELD_NUMBER: _ClassVar[int]
    RENEWAL_COUNT_FIELD_NUMBER: _ClassVar[int]
    PAID_UNTIL_TIME_FIELD_NUMBER: _ClassVar[int]
    RETRY_TIME_FIELD_NUMBER: _ClassVar[int]
    state: SubscriptionState
    renewal_count: int
    paid_until_time: _timestamp_pb2.Timestamp
    retry_time: _timestamp_pb2.Timestamp
    def __init__(self, state: _Optional[_Union[SubscriptionState, str]] = ..., renewal_count: _Optional[int] = ..., paid_until_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., retry_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class GetTrialBalanceRequest(_message.Message):
    __slots__ = ("currency", "end_time")
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    currency: str
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, currency: _Optional[str] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class GetTrialBalanceResponse(_message.Message):
    __slots__ = ("totals", "unsettled_wallet_micros")
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    UNSETTLED_WALLET_MICROS_FIELD_NUMBER: _ClassVar[int]
    totals: _containers.RepeatedCompositeFieldContainer[Total]
    unsettled_wallet_micros: str
    def __init__(self, totals: _Optional[_Iterable[_Union[Total, _Mapping]]] = ..., unsettled_wallet_micros: _Optional[str] = ...) -> None: ...

class Total(_message.Message):
    __slots__ = ("kind", "amount_micros")
    KIND_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    kind: AccountKind
    amount_micros: str
    def __init__(self, kind: _Optional[_Union[AccountKind, str]] = ..., amount_micros: _Optional[str] = ...) -> None: ...

class GetCapacityRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetCapacityResponse(_message.Message):
    __slots__ = ("accruals", "sessions", "advisories")
    ACCRUALS_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    ADVISORIES_FIELD_NUMBER: _ClassVar[int]
    accruals: Backlog
    sessions: Backlog
    advisories: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, accruals: _Optional[_Union[Backlog, _Mapping]] = ..., sessions: _Optional[_Union[Backlog, _Mapping]] = ..., advisories: _Optional[_Iterable[str]] = ...) -> None: ...

class Backlog(_message.Message):
    __slots__ = ("count", "oldest_age", "amount_micros")
    class AmountMicrosEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    COUNT_FIELD_NUMBER: _ClassVar[int]
    OLDEST_AGE_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    count: int
    oldest_age: _duration_pb2.Duration
    amount_micros: _containers.ScalarMap[str, str]
    def __init__(self, count: _Optional[int] = ..., oldest_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., amount_micros: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ListEarningsRequest(_message.Message):
    __slots__ = ("owner_id", "currency", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListEarningsResponse(_message.Message):
    __slots__ = ("lines", "next_page_token")
    LINES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedCompositeFieldContainer[EarningsLine]
    next_page_token: str
    def __init__(self, lines: _Optional[_Iterable[_Union[EarningsLine, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class EarningsLine(_message.Message):
    __slots__ = ("kind", "amount_micros", "order", "sku", "payout_id", "time", "transaction_id", "session_id")
    KIND_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    SKU_FIELD_NUMBER: _ClassVar[int]
    PAYOUT_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    kind: EarningsKind
    amount_micros: int
    order: _types_pb2.OrderKey
    sku: str
    payout_id: str
    time: _timestamp_pb2.Timestamp
    transaction_id: str
    session_id: str
    def __init__(self, kind: _Optional[_Union[EarningsKind, str]] = ..., amount_micros: _Optional[int] = ..., order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., sku: _Optional[str] = ..., payout_id: _Optional[str] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., transaction_id: _Optional[str] = ..., session_id: _Optional[str] = ...) -> None: ...

class ListPayableRequest(_message.Message):
    __slots__ = ("currency", "minimum_micros", "page_size", "page_token")
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    MINIMUM_MICROS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    currency: str
    minimum_micros: int
    page_size: int
    page_token: str
    def __init__(self, currency: _Optional[str] = ..., minimum_micros: _Optional[int] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListPayableResponse(_message.Message):
    __slots__ = ("balances", "next_page_token")
    BALANCES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    balances: _containers.RepeatedCompositeFieldContainer[_ledger_pb2.Balance]
    next_page_token: str
    def __init__(self, balances: _Optional[_Iterable[_Union[_ledger_pb2.Balance, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListPayoutsRequest(_message.Message):
    __slots__ = ("currency", "start_time", "end_time", "page_size", "page_token")
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    currency: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    page_size: int
    page_token: str
    def __init__(self, currency: _Optional[str] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListPayoutsResponse(_message.Message):
    __slots__ = ("payouts", "next_page_token")
    PAYOUTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    payouts: _containers.RepeatedCompositeFieldContainer[PayoutRecord]
    next_page_token: str
    def __init__(self, payouts: _Optional[_Iterable[_Union[PayoutRecord, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class PayoutRecord(_message.Message):
    __slots__ = ("payout_id", "owner_id", "currency", "amount_micros", "state", "time", "transaction_id")
    PAYOUT_ID_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    payout_id: str
    owner_id: str
    currency: str
    amount_micros: int
    state: _backend_pb2.PayoutState
    time: _timestamp_pb2.Timestamp
    transaction_id: str
    def __init__(self, payout_id: _Optional[str] = ..., owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ..., state: _Optional[_Union[_backend_pb2.PayoutState, str]] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., transaction_id: _Optional[str] = ...) -> None: ...

class ListCurrenciesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListCurrenciesResponse(_message.Message):
    __slots__ = ("currencies",)
    CURRENCIES_FIELD_NUMBER: _ClassVar[int]
    currencies: _containers.RepeatedCompositeFieldContainer[_backend_pb2.Currency]
    def __init__(self, currencies: _Optional[_Iterable[_Union[_backend_pb2.Currency, _Mapping]]] = ...) -> None: ...

class ListTokensRequest(_message.Message):
    __slots__ = ("scope", "include_ended", "page_size", "page_token")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_ENDED_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    scope: str
    include_ended: bool
    page_size: int
    page_token: str
    def __init__(self, scope: _Optional[str] = ..., include_ended: _Optional[bool] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListTokensResponse(_message.Message):
    __slots__ = ("tokens", "next_page_token")
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    tokens: _containers.RepeatedCompositeFieldContainer[Token]
    next_page_token: str
    def __init__(self, tokens: _Optional[_Iterable[_Union[Token, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Token(_message.Message):
    __slots__ = ("token_id", "role", "scope", "label", "create_time", "expire_time", "revoke_time", "stored_bytes_per_hour", "daily_limit_micros", "creator_token_id", "creator", "last_use_time")
    class DailyLimitMicrosEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    REVOKE_TIME_FIELD_NUMBER: _ClassVar[int]
    STORED_BYTES_PER_HOUR_FIELD_NUMBER: _ClassVar[int]
    DAILY_LIMIT_MICROS_FIELD_NUMBER: _ClassVar[int]
    CREATOR_TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    CREATOR_FIELD_NUMBER: _ClassVar[int]
    LAST_USE_TIME_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    role: _backend_pb2.Role
    scope: str
    label: str
    create_time: _timestamp_pb2.Timestamp
    expire_time: _timestamp_pb2.Timestamp
    revoke_time: _timestamp_pb2.Timestamp
    stored_bytes_per_hour: int
    daily_limit_micros: _containers.ScalarMap[str, int]
    creator_token_id: str
    creator: str
    last_use_time: _timestamp_pb2.Timestamp
    def __init__(self, token_id: _Optional[str] = ..., role: _Optional[_Union[_backend_pb2.Role, str]] = ..., scope: _Optional[str] = ..., label: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., revoke_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., stored_bytes_per_hour: _Optional[int] = ..., daily_limit_micros: _Optional[_Mapping[str, int]] = ..., creator_token_id: _Optional[str] = ..., creator: _Optional[str] = ..., last_use_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListAllowancesRequest(_message.Message):
    __slots__ = ("scope", "owner_id", "page_size", "page_token", "every_scope")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    EVERY_SCOPE_FIELD_NUMBER: _ClassVar[int]
    scope: str
    owner_id: str
    page_size: int
    page_token: str
    every_scope: bool
    def __init__(self, scope: _Optional[str] = ..., owner_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., every_scope: _Optional[bool] = ...) -> None: ...

class ListAllowancesResponse(_message.Message):
    __slots__ = ("allowances", "next_page_token")
    ALLOWANCES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    allowances: _containers.RepeatedCompositeFieldContainer[AllowanceUse]
    next_page_token: str
    def __init__(self, allowances: _Optional[_Iterable[_Union[AllowanceUse, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class AllowanceUse(_message.Message):
    __slots__ = ("allowance", "used_micros", "expire_time")
    ALLOWANCE_FIELD_NUMBER: _ClassVar[int]
    USED_MICROS_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    allowance: _backend_pb2.Allowance
    used_micros: int
    expire_time: _timestamp_pb2.Timestamp
    def __init__(self, allowance: _Optional[_Union[_backend_pb2.Allowance, _Mapping]] = ..., used_micros: _Optional[int] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListTokenLinesRequest(_message.Message):
    __slots__ = ("token_id", "page_size", "page_token")
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    page_size: int
    page_token: str
    def __init__(self, token_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListTokenLinesResponse(_message.Message):
    __slots__ = ("lines", "next_page_token")
    LINES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedCompositeFieldContainer[Line]
    next_page_token: str
    def __init__(self, lines: _Optional[_Iterable[_Union[Line, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListOwnerOrdersRequest(_message.Message):
    __slots__ = ("owner_id", "currency", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListOwnerOrdersResponse(_message.Message):
    __slots__ = ("orders", "next_page_token")
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    orders: _containers.RepeatedCompositeFieldContainer[_ledger_pb2.Order]
    next_page_token: str
    def __init__(self, orders: _Optional[_Iterable[_Union[_ledger_pb2.Order, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListItemHistoryRequest(_message.Message):
    __slots__ = ("owner_id", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListItemHistoryResponse(_message.Message):
    __slots__ = ("events", "next_page_token")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[ItemEvent]
    next_page_token: str
    def __init__(self, events: _Optional[_Iterable[_Union[ItemEvent, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ItemEvent(_message.Message):
    __slots__ = ("kind", "items", "reference_id", "order", "sku", "scope", "token_id", "note", "time", "transaction_id", "session_id")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_ID_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    SKU_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    kind: ItemEventKind
    items: _containers.RepeatedCompositeFieldContainer[_store_pb2.ItemChange]
    reference_id: str
    order: _types_pb2.OrderKey
    sku: str
    scope: str
    token_id: str
    note: str
    time: _timestamp_pb2.Timestamp
    transaction_id: str
    session_id: str
    def __init__(self, kind: _Optional[_Union[ItemEventKind, str]] = ..., items: _Optional[_Iterable[_Union[_store_pb2.ItemChange, _Mapping]]] = ..., reference_id: _Optional[str] = ..., order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., sku: _Optional[str] = ..., scope: _Optional[str] = ..., token_id: _Optional[str] = ..., note: _Optional[str] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., transaction_id: _Optional[str] = ..., session_id: _Optional[str] = ...) -> None: ...

class GetSpendingLimitRequest(_message.Message):
    __slots__ = ("owner_id", "currency")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ...) -> None: ...

class GetSpendingLimitResponse(_message.Message):
    __slots__ = ("limit", "used_micros", "period_end_time")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    USED_MICROS_FIELD_NUMBER: _ClassVar[int]
    PERIOD_END_TIME_FIELD_NUMBER: _ClassVar[int]
    limit: _backend_pb2.SpendingLimit
    used_micros: int
    period_end_time: _timestamp_pb2.Timestamp
    def __init__(self, limit: _Optional[_Union[_backend_pb2.SpendingLimit, _Mapping]] = ..., used_micros: _Optional[int] = ..., period_end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListLotsRequest(_message.Message):
    __slots__ = ("owner_id", "currency", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListLotsResponse(_message.Message):
    __slots__ = ("lots", "next_page_token")
    LOTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    lots: _containers.RepeatedCompositeFieldContainer[Lot]
    next_page_token: str
    def __init__(self, lots: _Optional[_Iterable[_Union[Lot, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Lot(_message.Message):
    __slots__ = ("top_up_id", "amount_micros", "value", "expire_time", "platform")
    TOP_UP_ID_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    top_up_id: str
    amount_micros: int
    value: _types_pb2.Price
    expire_time: _timestamp_pb2.Timestamp
    platform: str
    def __init__(self, top_up_id: _Optional[str] = ..., amount_micros: _Optional[int] = ..., value: _Optional[_Union[_types_pb2.Price, _Mapping]] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., platform: _Optional[str] = ...) -> None: ...

class GetOutstandingRequest(_message.Message):
    __slots__ = ("currency", "end_time")
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    currency: str
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, currency: _Optional[str] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class GetOutstandingResponse(_message.Message):
    __slots__ = ("outstanding",)
    OUTSTANDING_FIELD_NUMBER: _ClassVar[int]
    outstanding: _containers.RepeatedCompositeFieldContainer[Outstanding]
    def __init__(self, outstanding: _Optional[_Iterable[_Union[Outstanding, _Mapping]]] = ...) -> None: ...

class Outstanding(_message.Message):
    __slots__ = ("source", "price_currency", "paid_micros", "value_micros")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PRICE_CURRENCY_FIELD_NUMBER: _ClassVar[int]
    PAID_MICROS_FIELD_NUMBER: _ClassVar[int]
    VALUE_MICROS_FIELD_NUMBER: _ClassVar[int]
    source: str
    price_currency: str
    paid_micros: str
    value_micros: str
    def __init__(self, source: _Optional[str] = ..., price_currency: _Optional[str] = ..., paid_micros: _Optional[str] = ..., value_micros: _Optional[str] = ...) -> None: ...

class ListActionsRequest(_message.Message):
    __slots__ = ("owner_id", "token_id", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    token_id: str
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., token_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListActionsResponse(_message.Message):
    __slots__ = ("actions", "next_page_token")
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedCompositeFieldContainer[Action]
    next_page_token: str
    def __init__(self, actions: _Optional[_Iterable[_Union[Action, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Action(_message.Message):
    __slots__ = ("time", "token_id", "actor", "method", "owner_id", "summary")
    TIME_FIELD_NUMBER: _ClassVar[int]
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    token_id: str
    actor: str
    method: str
    owner_id: str
    summary: str
    def __init__(self, time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., token_id: _Optional[str] = ..., actor: _Optional[str] = ..., method: _Optional[str] = ..., owner_id: _Optional[str] = ..., summary: _Optional[str] = ...) -> None: ...

class GetTokenRequest(_message.Message):
    __slots__ = ("token_id",)
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    def __init__(self, token_id: _Optional[str] = ...) -> None: ...

class GetTokenResponse(_message.Message):
    __slots__ = ("token", "tenant", "archived_before")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    ARCHIVED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    token: Token
    tenant: str
    archived_before: _timestamp_pb2.Timestamp
    def __init__(self, token: _Optional[_Union[Token, _Mapping]] = ..., tenant: _Optional[str] = ..., archived_before: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListHoldsRequest(_message.Message):
    __slots__ = ("owner_id", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListHoldsResponse(_message.Message):
    __slots__ = ("orders", "next_page_token")
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    orders: _containers.RepeatedCompositeFieldContainer[_ledger_pb2.Order]
    next_page_token: str
    def __init__(self, orders: _Optional[_Iterable[_Union[_ledger_pb2.Order, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListSubscriptionsRequest(_message.Message):
    __slots__ = ("owner_id", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSubscriptionsResponse(_message.Message):
    __slots__ = ("subscriptions", "next_page_token")
    SUBSCRIPTIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    subscriptions: _containers.RepeatedCompositeFieldContainer[SubscriptionRecord]
    next_page_token: str
    def __init__(self, subscriptions: _Optional[_Iterable[_Union[SubscriptionRecord, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SubscriptionRecord(_message.Message):
    __slots__ = ("order", "sku", "currency", "amount_micros", "state", "renewal_count", "paid_until_time", "retry_time")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    SKU_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    RENEWAL_COUNT_FIELD_NUMBER: _ClassVar[int]
    PAID_UNTIL_TIME_FIELD_NUMBER: _ClassVar[int]
    RETRY_TIME_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    sku: str
    currency: str
    amount_micros: int
    state: SubscriptionState
    renewal_count: int
    paid_until_time: _timestamp_pb2.Timestamp
    retry_time: _timestamp_pb2.Timestamp
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., sku: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ..., state: _Optional[_Union[SubscriptionState, str]] = ..., renewal_count: _Optional[int] = ..., paid_until_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., retry_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListOrderLinesRequest(_message.Message):
    __slots__ = ("order", "page_size", "page_token")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    page_size: int
    page_token: str
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListOrderLinesResponse(_message.Message):
    __slots__ = ("lines", "next_page_token")
    LINES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedCompositeFieldContainer[Line]
    next_page_token: str
    def __init__(self, lines: _Optional[_Iterable[_Union[Line, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetOrderSharesRequest(_message.Message):
    __slots__ = ("order",)
    ORDER_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ...) -> None: ...

class GetOrderSharesResponse(_message.Message):
    __slots__ = ("shares",)
    SHARES_FIELD_NUMBER: _ClassVar[int]
    shares: _containers.RepeatedCompositeFieldContainer[SharePayment]
    def __init__(self, shares: _Optional[_Iterable[_Union[SharePayment, _Mapping]]] = ...) -> None: ...

class SharePayment(_message.Message):
    __slots__ = ("seller_id", "kind", "amount_micros", "transaction_id")
    SELLER_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    seller_id: str
    kind: EarningsKind
    amount_micros: int
    transaction_id: str
    def __init__(self, seller_id: _Optional[str] = ..., kind: _Optional[_Union[EarningsKind, str]] = ..., amount_micros: _Optional[int] = ..., transaction_id: _Optional[str] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = ("scope", "page_size", "page_token")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    scope: str
    page_size: int
    page_token: str
    def __init__(self, scope: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ("sessions", "next_page_token")
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[_types_pb2.Session]
    next_page_token: str
    def __init__(self, sessions: _Optional[_Iterable[_Union[_types_pb2.Session, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetSupplyRequest(_message.Message):
    __slots__ = ("currency", "times")
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    currency: str
    times: _containers.RepeatedCompositeFieldContainer[_timestamp_pb2.Timestamp]
    def __init__(self, currency: _Optional[str] = ..., times: _Optional[_Iterable[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]]] = ...) -> None: ...

class GetSupplyResponse(_message.Message):
    __slots__ = ("supplies",)
    SUPPLIES_FIELD_NUMBER: _ClassVar[int]
    supplies: _containers.RepeatedCompositeFieldContainer[Supply]
    def __init__(self, supplies: _Optional[_Iterable[_Union[Supply, _Mapping]]] = ...) -> None: ...

class Supply(_message.Message):
    __slots__ = ("time", "issued_micros", "spent_micros", "expired_micros", "outstanding_micros")
    TIME_FIELD_NUMBER: _ClassVar[int]
    ISSUED_MICROS_FIELD_NUMBER: _ClassVar[int]
    SPENT_MICROS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_MICROS_FIELD_NUMBER: _ClassVar[int]
    OUTSTANDING_MICROS_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    issued_micros: str
    spent_micros: str
    expired_micros: str
    outstanding_micros: str
    def __init__(self, time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., issued_micros: _Optional[str] = ..., spent_micros: _Optional[str] = ..., expired_micros: _Optional[str] = ..., outstanding_micros: _Optional[str] = ...) -> None: ...
