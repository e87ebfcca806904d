import datetime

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

class ItemKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ITEM_KIND_UNSPECIFIED: _ClassVar[ItemKind]
    ITEM_KIND_DURABLE: _ClassVar[ItemKind]
    ITEM_KIND_CONSUMABLE: _ClassVar[ItemKind]
    ITEM_KIND_TIMED: _ClassVar[ItemKind]
ITEM_KIND_UNSPECIFIED: ItemKind
ITEM_KIND_DURABLE: ItemKind
ITEM_KIND_CONSUMABLE: ItemKind
ITEM_KIND_TIMED: ItemKind

class Item(_message.Message):
    __slots__ = ("item_id", "kind")
    ITEM_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    item_id: str
    kind: ItemKind
    def __init__(self, item_id: _Optional[str] = ..., kind: _Optional[_Union[ItemKind, str]] = ...) -> None: ...

class Grant(_message.Message):
    __slots__ = ("item_id", "count", "duration")
    ITEM_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    item_id: str
    count: int
    duration: _duration_pb2.Duration
    def __init__(self, item_id: _Optional[str] = ..., count: _Optional[int] = ..., duration: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class Offer(_message.Message):
    __slots__ = ("sku", "currency", "price_micros", "shares", "fee_basis_points", "grants", "start_time", "end_time", "stock", "per_buyer_limit", "scope_prefix", "paid_only", "withdrawn")
    SKU_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    PRICE_MICROS_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    FEE_BASIS_POINTS_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    STOCK_FIELD_NUMBER: _ClassVar[int]
    PER_BUYER_LIMIT_FIELD_NUMBER: _ClassVar[int]
    SCOPE_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PAID_ONLY_FIELD_NUMBER: _ClassVar[int]
    WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
    sku: str
    currency: str
    price_micros: int
    shares: _containers.RepeatedCompositeFieldContainer[_types_pb2.Share]
    fee_basis_points: int
    grants: _containers.RepeatedCompositeFieldContainer[Grant]
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    stock: int
    per_buyer_limit: int
    scope_prefix: str
    paid_only: bool
    withdrawn: bool
    def __init__(self, sku: _Optional[str] = ..., currency: _Optional[str] = ..., price_micros: _Optional[int] = ..., shares: _Optional[_Iterable[_Union[_types_pb2.Share, _Mapping]]] = ..., fee_basis_points: _Optional[int] = ..., grants: _Optional[_Iterable[_Union[Grant, _Mapping]]] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., stock: _Optional[int] = ..., per_buyer_limit: _Optional[int] = ..., scope_prefix: _Optional[str] = ..., paid_only: _Optional[bool] = ..., withdrawn: _Optional[bool] = ...) -> None: ...

class Entitlement(_message.Message):
    __slots__ = ("owner_id", "item_id", "kind", "count", "expire_time")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    ITEM_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    item_id: str
    kind: ItemKind
    count: int
    expire_time: _timestamp_pb2.Timestamp
    def __init__(self, owner_id: _Optional[str] = ..., item_id: _Optional[str] = ..., kind: _Optional[_Union[ItemKind, str]] = ..., count: _Optional[int] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ItemChange(_message.Message):
    __slots__ = ("item_id", "kind", "count", "count_after", "duration", "expire_time")
    ITEM_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    COUNT_AFTER_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    item_id: str
    kind: ItemKind
    count: int
    count_after: int
    duration: _duration_pb2.Duration
    expire_time: _timestamp_pb2.Timestamp
    def __init__(self, item_id: _Optional[str] = ..., kind: _Optional[_Union[ItemKind, str]] = ..., count: _Optional[int] = ..., count_after: _Optional[int] = ..., duration: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
