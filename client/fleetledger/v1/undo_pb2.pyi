import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UndoSelection(_message.Message):
    __slots__ = ("token_id", "scope", "start_time", "end_time")
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    scope: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, token_id: _Optional[str] = ..., scope: _Optional[str] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class UndoPart(_message.Message):
    __slots__ = ("line_count", "refund_count", "release_count", "reversal_count", "item_count", "done_count", "kept_count", "amounts", "wallets", "failures", "reached_time", "end_time")
    LINE_COUNT_FIELD_NUMBER: _ClassVar[int]
    REFUND_COUNT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_COUNT_FIELD_NUMBER: _ClassVar[int]
    REVERSAL_COUNT_FIELD_NUMBER: _ClassVar[int]
    ITEM_COUNT_FIELD_NUMBER: _ClassVar[int]
    DONE_COUNT_FIELD_NUMBER: _ClassVar[int]
    KEPT_COUNT_FIELD_NUMBER: _ClassVar[int]
    AMOUNTS_FIELD_NUMBER: _ClassVar[int]
    WALLETS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    REACHED_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    line_count: int
    refund_count: int
    release_count: int
    reversal_count: int
    item_count: int
    done_count: int
    kept_count: int
    amounts: _containers.RepeatedCompositeFieldContainer[UndoAmounts]
    wallets: _containers.RepeatedCompositeFieldContainer[WalletChange]
    failures: _containers.RepeatedCompositeFieldContainer[UndoFailure]
    reached_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, line_count: _Optional[int] = ..., refund_count: _Optional[int] = ..., release_count: _Optional[int] = ..., reversal_count: _Optional[int] = ..., item_count: _Optional[int] = ..., done_count: _Optional[int] = ..., kept_count: _Optional[int] = ..., amounts: _Optional[_Iterable[_Union[UndoAmounts, _Mapping]]] = ..., wallets: _Optional[_Iterable[_Union[WalletChange, _Mapping]]] = ..., failures: _Optional[_Iterable[_Union[UndoFailure, _Mapping]]] = ..., reached_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class UndoAmounts(_message.Message):
    __slots__ = ("currency", "refunded_micros", "released_micros", "reversed_micros")
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    REFUNDED_MICROS_FIELD_NUMBER: _ClassVar[int]
    RELEASED_MICROS_FIELD_NUMBER: _ClassVar[int]
    REVERSED_MICROS_FIELD_NUMBER: _ClassVar[int]
    currency: str
    refunded_micros: int
    released_micros: int
    reversed_micros: int
    def __init__(self, currency: _Optional[str] = ..., refunded_micros: _Optional[int] = ..., released_micros: _Optional[int] = ..., reversed_micros: _Optional[int] = ...) -> None: ...

class WalletChange(_message.Message):
    __slots__ = ("owner_id", "currency", "amount_micros")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    amount_micros: int
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ...) -> None: ...

class UndoFailure(_message.Message):
    __slots__ = ("line_id", "message")
    LINE_ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    line_id: str
    message: str
    def __init__(self, line_id: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class GetUndoPreviewRequest(_message.Message):
    __slots__ = ("selection", "page_token")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    selection: UndoSelection
    page_token: str
    def __init__(self, selection: _Optional[_Union[UndoSelection, _Mapping]] = ..., page_token: _Optional[str] = ...) -> None: ...

class GetUndoPreviewResponse(_message.Message):
    __slots__ = ("part", "next_page_token")
    PART_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    part: UndoPart
    next_page_token: str
    def __init__(self, part: _Optional[_Union[UndoPart, _Mapping]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class UndoRequest(_message.Message):
    __slots__ = ("selection", "note", "page_token")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    selection: UndoSelection
    note: str
    page_token: str
    def __init__(self, selection: _Optional[_Union[UndoSelection, _Mapping]] = ..., note: _Optional[str] = ..., page_token: _Optional[str] = ...) -> None: ...

class UndoResponse(_message.Message):
    __slots__ = ("part", "next_page_token")
    PART_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    part: UndoPart
    next_page_token: str
    def __init__(self, part: _Optional[_Union[UndoPart, _Mapping]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
