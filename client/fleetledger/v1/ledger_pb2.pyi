import datetime

from fleetledger.v1 import store_pb2 as _store_pb2
from fleetledger.v1 import types_pb2 as _types_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ExchangeCodeRequest(_message.Message):
    __slots__ = ("nonce",)
    NONCE_FIELD_NUMBER: _ClassVar[int]
    nonce: str
    def __init__(self, nonce: _Optional[str] = ...) -> None: ...

class ExchangeCodeResponse(_message.Message):
    __slots__ = ("token_id", "token", "expire_time", "scope")
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    token: str
    expire_time: _timestamp_pb2.Timestamp
    scope: str
    def __init__(self, token_id: _Optional[str] = ..., token: _Optional[str] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., scope: _Optional[str] = ...) -> None: ...

class RecordRequest(_message.Message):
    __slots__ = ("scope", "sale", "transfer", "session_id")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    SALE_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    scope: str
    sale: _types_pb2.Sale
    transfer: _types_pb2.Transfer
    session_id: str
    def __init__(self, scope: _Optional[str] = ..., sale: _Optional[_Union[_types_pb2.Sale, _Mapping]] = ..., transfer: _Optional[_Union[_types_pb2.Transfer, _Mapping]] = ..., session_id: _Optional[str] = ...) -> None: ...

class RecordResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class BatchRecordRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[RecordRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[RecordRequest, _Mapping]]] = ...) -> None: ...

class BatchRecordResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ...) -> None: ...

class SettleRequest(_message.Message):
    __slots__ = ("scope", "session_id")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    scope: str
    session_id: str
    def __init__(self, scope: _Optional[str] = ..., session_id: _Optional[str] = ...) -> None: ...

class SettleResponse(_message.Message):
    __slots__ = ("sessions",)
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[_types_pb2.Session]
    def __init__(self, sessions: _Optional[_Iterable[_Union[_types_pb2.Session, _Mapping]]] = ...) -> None: ...

class ChargeRequest(_message.Message):
    __slots__ = ("scope", "sale")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    SALE_FIELD_NUMBER: _ClassVar[int]
    scope: str
    sale: _types_pb2.Sale
    def __init__(self, scope: _Optional[str] = ..., sale: _Optional[_Union[_types_pb2.Sale, _Mapping]] = ...) -> None: ...

class ChargeResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class BatchChargeRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[ChargeRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[ChargeRequest, _Mapping]]] = ...) -> None: ...

class BatchChargeResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ...) -> None: ...

class RefundRequest(_message.Message):
    __slots__ = ("refund_id", "order", "amount_micros", "note")
    REFUND_ID_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    refund_id: str
    order: _types_pb2.OrderKey
    amount_micros: int
    note: str
    def __init__(self, refund_id: _Optional[str] = ..., order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., amount_micros: _Optional[int] = ..., note: _Optional[str] = ...) -> None: ...

class RefundResponse(_message.Message):
    __slots__ = ("confirmation", "refunded_micros")
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    REFUNDED_MICROS_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    refunded_micros: int
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ..., refunded_micros: _Optional[int] = ...) -> None: ...

class HoldRequest(_message.Message):
    __slots__ = ("scope", "sale", "ttl")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    SALE_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    scope: str
    sale: _types_pb2.Sale
    ttl: _duration_pb2.Duration
    def __init__(self, scope: _Optional[str] = ..., sale: _Optional[_Union[_types_pb2.Sale, _Mapping]] = ..., ttl: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class HoldResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class CaptureRequest(_message.Message):
    __slots__ = ("order", "amount_micros")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    amount_micros: int
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., amount_micros: _Optional[int] = ...) -> None: ...

class CaptureResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class ReleaseRequest(_message.Message):
    __slots__ = ("order", "note")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    note: str
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., note: _Optional[str] = ...) -> None: ...

class ReleaseResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class GetBalancesRequest(_message.Message):
    __slots__ = ("owner_ids", "currency", "platform")
    OWNER_IDS_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    owner_ids: _containers.RepeatedScalarFieldContainer[str]
    currency: str
    platform: str
    def __init__(self, owner_ids: _Optional[_Iterable[str]] = ..., currency: _Optional[str] = ..., platform: _Optional[str] = ...) -> None: ...

class GetBalancesResponse(_message.Message):
    __slots__ = ("balances",)
    BALANCES_FIELD_NUMBER: _ClassVar[int]
    balances: _containers.RepeatedCompositeFieldContainer[Balance]
    def __init__(self, balances: _Optional[_Iterable[_Union[Balance, _Mapping]]] = ...) -> None: ...

class Balance(_message.Message):
    __slots__ = ("owner_id", "currency", "available_micros", "unsettled_micros", "held_micros", "earned_micros", "parked_micros", "debt_micros", "payable_micros", "frozen", "paid_micros", "spendable_micros")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_MICROS_FIELD_NUMBER: _ClassVar[int]
    UNSETTLED_MICROS_FIELD_NUMBER: _ClassVar[int]
    HELD_MICROS_FIELD_NUMBER: _ClassVar[int]
    EARNED_MICROS_FIELD_NUMBER: _ClassVar[int]
    PARKED_MICROS_FIELD_NUMBER: _ClassVar[int]
    DEBT_MICROS_FIELD_NUMBER: _ClassVar[int]
    PAYABLE_MICROS_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    PAID_MICROS_FIELD_NUMBER: _ClassVar[int]
    SPENDABLE_MICROS_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    available_micros: int
    unsettled_micros: int
    held_micros: int
    earned_micros: int
    parked_micros: int
    debt_micros: int
    payable_micros: int
    frozen: bool
    paid_micros: int
    spendable_micros: int
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., available_micros: _Optional[int] = ..., unsettled_micros: _Optional[int] = ..., held_micros: _Optional[int] = ..., earned_micros: _Optional[int] = ..., parked_micros: _Optional[int] = ..., debt_micros: _Optional[int] = ..., payable_micros: _Optional[int] = ..., frozen: _Optional[bool] = ..., paid_micros: _Optional[int] = ..., spendable_micros: _Optional[int] = ...) -> None: ...

class GetOrderRequest(_message.Message):
    __slots__ = ("order",)
    ORDER_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ...) -> None: ...

class GetOrderResponse(_message.Message):
    __slots__ = ("order",)
    ORDER_FIELD_NUMBER: _ClassVar[int]
    order: Order
    def __init__(self, order: _Optional[_Union[Order, _Mapping]] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("sale", "scope", "state", "paid_micros", "platform_micros", "seller_micros", "refunded_micros", "session_id", "transaction_ids", "create_time", "expire_time", "renewal")
    SALE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PAID_MICROS_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_MICROS_FIELD_NUMBER: _ClassVar[int]
    SELLER_MICROS_FIELD_NUMBER: _ClassVar[int]
    REFUNDED_MICROS_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_IDS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    RENEWAL_FIELD_NUMBER: _ClassVar[int]
    sale: _types_pb2.Sale
    scope: str
    state: _types_pb2.OrderState
    paid_micros: int
    platform_micros: int
    seller_micros: _containers.RepeatedScalarFieldContainer[int]
    refunded_micros: int
    session_id: str
    transaction_ids: _containers.RepeatedScalarFieldContainer[str]
    create_time: _timestamp_pb2.Timestamp
    expire_time: _timestamp_pb2.Timestamp
    renewal: int
    def __init__(self, sale: _Optional[_Union[_types_pb2.Sale, _Mapping]] = ..., scope: _Optional[str] = ..., state: _Optional[_Union[_types_pb2.OrderState, str]] = ..., paid_micros: _Optional[int] = ..., platform_micros: _Optional[int] = ..., seller_micros: _Optional[_Iterable[int]] = ..., refunded_micros: _Optional[int] = ..., session_id: _Optional[str] = ..., transaction_ids: _Optional[_Iterable[str]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., renewal: _Optional[int] = ...) -> None: ...

class GetSessionRequest(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class GetSessionResponse(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: _types_pb2.Session
    def __init__(self, session: _Optional[_Union[_types_pb2.Session, _Mapping]] = ...) -> None: ...

class ListOrdersRequest(_message.Message):
    __slots__ = ("scope", "page_size", "page_token")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    scope: str
    page_size: int
    page_token: str
    def __init__(self, scope: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListOrdersResponse(_message.Message):
    __slots__ = ("orders", "next_page_token")
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    orders: _containers.RepeatedCompositeFieldContainer[Order]
    next_page_token: str
    def __init__(self, orders: _Optional[_Iterable[_Union[Order, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListOffersRequest(_message.Message):
    __slots__ = ("sku_prefix", "page_size", "page_token")
    SKU_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    sku_prefix: str
    page_size: int
    page_token: str
    def __init__(self, sku_prefix: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListOffersResponse(_message.Message):
    __slots__ = ("listings", "next_page_token")
    LISTINGS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    listings: _containers.RepeatedCompositeFieldContainer[Listing]
    next_page_token: str
    def __init__(self, listings: _Optional[_Iterable[_Union[Listing, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Listing(_message.Message):
    __slots__ = ("offer", "stock_left")
    OFFER_FIELD_NUMBER: _ClassVar[int]
    STOCK_LEFT_FIELD_NUMBER: _ClassVar[int]
    offer: _store_pb2.Offer
    stock_left: int
    def __init__(self, offer: _Optional[_Union[_store_pb2.Offer, _Mapping]] = ..., stock_left: _Optional[int] = ...) -> None: ...

class ListEntitlementsRequest(_message.Message):
    __slots__ = ("owner_id", "item_ids", "page_size", "page_token")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    ITEM_IDS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    item_ids: _containers.RepeatedScalarFieldContainer[str]
    page_size: int
    page_token: str
    def __init__(self, owner_id: _Optional[str] = ..., item_ids: _Optional[_Iterable[str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListEntitlementsResponse(_message.Message):
    __slots__ = ("entitlements", "next_page_token")
    ENTITLEMENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entitlements: _containers.RepeatedCompositeFieldContainer[_store_pb2.Entitlement]
    next_page_token: str
    def __init__(self, entitlements: _Optional[_Iterable[_Union[_store_pb2.Entitlement, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ConsumeRequest(_message.Message):
    __slots__ = ("consume_id", "owner_id", "item_id", "count")
    CONSUME_ID_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    ITEM_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    consume_id: str
    owner_id: str
    item_id: str
    count: int
    def __init__(self, consume_id: _Optional[str] = ..., owner_id: _Optional[str] = ..., item_id: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class ConsumeResponse(_message.Message):
    __slots__ = ("replayed", "count")
    REPLAYED_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    replayed: bool
    count: int
    def __init__(self, replayed: _Optional[bool] = ..., count: _Optional[int] = ...) -> None: ...
