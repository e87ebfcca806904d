import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class OrderState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ORDER_STATE_UNSPECIFIED: _ClassVar[OrderState]
    ORDER_STATE_HELD: _ClassVar[OrderState]
    ORDER_STATE_PAID: _ClassVar[OrderState]
    ORDER_STATE_RELEASED: _ClassVar[OrderState]
    ORDER_STATE_EXPIRED: _ClassVar[OrderState]
    ORDER_STATE_REFUNDED: _ClassVar[OrderState]

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_BAD_TOKEN: _ClassVar[Reason]
    REASON_FORBIDDEN: _ClassVar[Reason]
    REASON_INVALID_REQUEST: _ClassVar[Reason]
    REASON_UNKNOWN_CURRENCY: _ClassVar[Reason]
    REASON_NOT_FOUND: _ClassVar[Reason]
    REASON_NO_ALLOWANCE: _ClassVar[Reason]
    REASON_KEY_CONFLICT: _ClassVar[Reason]
    REASON_SESSION_SETTLED: _ClassVar[Reason]
    REASON_HOLD_EXPIRED: _ClassVar[Reason]
    REASON_ALREADY_REFUNDED: _ClassVar[Reason]
    REASON_WRONG_STATE: _ClassVar[Reason]
    REASON_REFUND_WINDOW_CLOSED: _ClassVar[Reason]
    REASON_AMOUNT_EXCEEDS_ORDER: _ClassVar[Reason]
    REASON_NOT_FOR_SALE: _ClassVar[Reason]
    REASON_WRONG_PRICE: _ClassVar[Reason]
    REASON_ALREADY_OWNED: _ClassVar[Reason]
    REASON_PURCHASE_LIMIT: _ClassVar[Reason]
    REASON_SOLD_OUT: _ClassVar[Reason]
    REASON_FROZEN: _ClassVar[Reason]
    REASON_ALLOWANCE_EXCEEDED: _ClassVar[Reason]
    REASON_SPENDING_LIMIT: _ClassVar[Reason]
    REASON_INSUFFICIENT_FUNDS: _ClassVar[Reason]
    REASON_NOT_ENOUGH_ITEMS: _ClassVar[Reason]
    REASON_BALANCE_LIMIT: _ClassVar[Reason]
    REASON_CHAIN_BROKEN: _ClassVar[Reason]
    REASON_CURSOR_LOST: _ClassVar[Reason]
    REASON_ARCHIVED: _ClassVar[Reason]

class SessionState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SESSION_STATE_UNSPECIFIED: _ClassVar[SessionState]
    SESSION_STATE_OPEN: _ClassVar[SessionState]
    SESSION_STATE_SEALED: _ClassVar[SessionState]
    SESSION_STATE_SETTLED: _ClassVar[SessionState]
ORDER_STATE_UNSPECIFIED: OrderState
ORDER_STATE_HELD: OrderState
ORDER_STATE_PAID: OrderState
ORDER_STATE_RELEASED: OrderState
ORDER_STATE_EXPIRED: OrderState
ORDER_STATE_REFUNDED: OrderState
REASON_UNSPECIFIED: Reason
REASON_BAD_TOKEN: Reason
REASON_FORBIDDEN: Reason
REASON_INVALID_REQUEST: Reason
REASON_UNKNOWN_CURRENCY: Reason
REASON_NOT_FOUND: Reason
REASON_NO_ALLOWANCE: Reason
REASON_KEY_CONFLICT: Reason
REASON_SESSION_SETTLED: Reason
REASON_HOLD_EXPIRED: Reason
REASON_ALREADY_REFUNDED: Reason
REASON_WRONG_STATE: Reason
REASON_REFUND_WINDOW_CLOSED: Reason
REASON_AMOUNT_EXCEEDS_ORDER: Reason
REASON_NOT_FOR_SALE: Reason
REASON_WRONG_PRICE: Reason
REASON_ALREADY_OWNED: Reason
REASON_PURCHASE_LIMIT: Reason
REASON_SOLD_OUT: Reason
REASON_FROZEN: Reason
REASON_ALLOWANCE_EXCEEDED: Reason
REASON_SPENDING_LIMIT: Reason
REASON_INSUFFICIENT_FUNDS: Reason
REASON_NOT_ENOUGH_ITEMS: Reason
REASON_BALANCE_LIMIT: Reason
REASON_CHAIN_BROKEN: Reason
REASON_CURSOR_LOST: Reason
REASON_ARCHIVED: Reason
SESSION_STATE_UNSPECIFIED: SessionState
SESSION_STATE_OPEN: SessionState
SESSION_STATE_SEALED: SessionState
SESSION_STATE_SETTLED: SessionState

class Sale(_message.Message):
    __slots__ = ("order_id", "buyer_id", "currency", "amount_micros", "shares", "sku", "metadata", "quantity", "recipient_id", "fee_basis_points", "platform")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    BUYER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    SKU_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    QUANTITY_FIELD_NUMBER: _ClassVar[int]
    RECIPIENT_ID_FIELD_NUMBER: _ClassVar[int]
    FEE_BASIS_POINTS_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    order_id: str
    buyer_id: str
    currency: str
    amount_micros: int
    shares: _containers.RepeatedCompositeFieldContainer[Share]
    sku: str
    metadata: _containers.ScalarMap[str, str]
    quantity: int
    recipient_id: str
    fee_basis_points: int
    platform: str
    def __init__(self, order_id: _Optional[str] = ..., buyer_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ..., shares: _Optional[_Iterable[_Union[Share, _Mapping]]] = ..., sku: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., quantity: _Optional[int] = ..., recipient_id: _Optional[str] = ..., fee_basis_points: _Optional[int] = ..., platform: _Optional[str] = ...) -> None: ...

class Share(_message.Message):
    __slots__ = ("seller_id", "basis_points")
    SELLER_ID_FIELD_NUMBER: _ClassVar[int]
    BASIS_POINTS_FIELD_NUMBER: _ClassVar[int]
    seller_id: str
    basis_points: int
    def __init__(self, seller_id: _Optional[str] = ..., basis_points: _Optional[int] = ...) -> None: ...

class Transfer(_message.Message):
    __slots__ = ("transfer_id", "legs", "metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TRANSFER_ID_FIELD_NUMBER: _ClassVar[int]
    LEGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    transfer_id: str
    legs: _containers.RepeatedCompositeFieldContainer[Leg]
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, transfer_id: _Optional[str] = ..., legs: _Optional[_Iterable[_Union[Leg, _Mapping]]] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Leg(_message.Message):
    __slots__ = ("owner_id", "currency", "amount_micros")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    amount_micros: int
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ...) -> None: ...

class Price(_message.Message):
    __slots__ = ("currency", "amount_micros")
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    currency: str
    amount_micros: int
    def __init__(self, currency: _Optional[str] = ..., amount_micros: _Optional[int] = ...) -> None: ...

class OrderKey(_message.Message):
    __slots__ = ("buyer_id", "order_id", "renewal")
    BUYER_ID_FIELD_NUMBER: _ClassVar[int]
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    RENEWAL_FIELD_NUMBER: _ClassVar[int]
    buyer_id: str
    order_id: str
    renewal: int
    def __init__(self, buyer_id: _Optional[str] = ..., order_id: _Optional[str] = ..., renewal: _Optional[int] = ...) -> None: ...

class Confirmation(_message.Message):
    __slots__ = ("replayed", "transaction_id", "session_id", "sequence", "available_micros", "order_state")
    REPLAYED_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_MICROS_FIELD_NUMBER: _ClassVar[int]
    ORDER_STATE_FIELD_NUMBER: _ClassVar[int]
    replayed: bool
    transaction_id: str
    session_id: str
    sequence: int
    available_micros: int
    order_state: OrderState
    def __init__(self, replayed: _Optional[bool] = ..., transaction_id: _Optional[str] = ..., session_id: _Optional[str] = ..., sequence: _Optional[int] = ..., available_micros: _Optional[int] = ..., order_state: _Optional[_Union[OrderState, str]] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("confirmation", "refusal")
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    confirmation: Confirmation
    refusal: Refusal
    def __init__(self, confirmation: _Optional[_Union[Confirmation, _Mapping]] = ..., refusal: _Optional[_Union[Refusal, _Mapping]] = ...) -> None: ...

class Refusal(_message.Message):
    __slots__ = ("reason", "message")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: Reason
    message: str
    def __init__(self, reason: _Optional[_Union[Reason, str]] = ..., message: _Optional[str] = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ("session_id", "scope", "epoch", "state", "movement_count", "head_hash", "transaction_ids", "open_time", "settle_time")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    MOVEMENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    HEAD_HASH_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_IDS_FIELD_NUMBER: _ClassVar[int]
    OPEN_TIME_FIELD_NUMBER: _ClassVar[int]
    SETTLE_TIME_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    scope: str
    epoch: int
    state: SessionState
    movement_count: int
    head_hash: bytes
    transaction_ids: _containers.RepeatedScalarFieldContainer[str]
    open_time: _timestamp_pb2.Timestamp
    settle_time: _timestamp_pb2.Timestamp
    def __init__(self, session_id: _Optional[str] = ..., scope: _Optional[str] = ..., epoch: _Optional[int] = ..., state: _Optional[_Union[SessionState, str]] = ..., movement_count: _Optional[int] = ..., head_hash: _Optional[bytes] = ..., transaction_ids: _Optional[_Iterable[str]] = ..., open_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., settle_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
