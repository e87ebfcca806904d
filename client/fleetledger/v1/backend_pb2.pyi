import datetime

from fleetledger.v1 import store_pb2 as _store_pb2
from fleetledger.v1 import types_pb2 as _types_pb2
from fleetledger.v1 import undo_pb2 as _undo_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROLE_UNSPECIFIED: _ClassVar[Role]
    ROLE_GAME_SERVER: _ClassVar[Role]
    ROLE_BACKEND: _ClassVar[Role]
    ROLE_READER: _ClassVar[Role]
    ROLE_SUPPORT: _ClassVar[Role]

class PayoutDestination(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PAYOUT_DESTINATION_UNSPECIFIED: _ClassVar[PayoutDestination]
    PAYOUT_DESTINATION_EXTERNAL: _ClassVar[PayoutDestination]
    PAYOUT_DESTINATION_WALLET: _ClassVar[PayoutDestination]

class PayoutState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PAYOUT_STATE_UNSPECIFIED: _ClassVar[PayoutState]
    PAYOUT_STATE_PAID: _ClassVar[PayoutState]
    PAYOUT_STATE_REVERSED: _ClassVar[PayoutState]

class Period(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PERIOD_UNSPECIFIED: _ClassVar[Period]
    PERIOD_DAY: _ClassVar[Period]
    PERIOD_WEEK: _ClassVar[Period]
    PERIOD_MONTH: _ClassVar[Period]
ROLE_UNSPECIFIED: Role
ROLE_GAME_SERVER: Role
ROLE_BACKEND: Role
ROLE_READER: Role
ROLE_SUPPORT: Role
PAYOUT_DESTINATION_UNSPECIFIED: PayoutDestination
PAYOUT_DESTINATION_EXTERNAL: PayoutDestination
PAYOUT_DESTINATION_WALLET: PayoutDestination
PAYOUT_STATE_UNSPECIFIED: PayoutState
PAYOUT_STATE_PAID: PayoutState
PAYOUT_STATE_REVERSED: PayoutState
PERIOD_UNSPECIFIED: Period
PERIOD_DAY: Period
PERIOD_WEEK: Period
PERIOD_MONTH: Period

class Currency(_message.Message):
    __slots__ = ("code", "step_micros", "fee_basis_points", "earnings_wait", "paid_first")
    CODE_FIELD_NUMBER: _ClassVar[int]
    STEP_MICROS_FIELD_NUMBER: _ClassVar[int]
    FEE_BASIS_POINTS_FIELD_NUMBER: _ClassVar[int]
    EARNINGS_WAIT_FIELD_NUMBER: _ClassVar[int]
    PAID_FIRST_FIELD_NUMBER: _ClassVar[int]
    code: str
    step_micros: int
    fee_basis_points: int
    earnings_wait: _duration_pb2.Duration
    paid_first: bool
    def __init__(self, code: _Optional[str] = ..., step_micros: _Optional[int] = ..., fee_basis_points: _Optional[int] = ..., earnings_wait: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., paid_first: _Optional[bool] = ...) -> None: ...

class PutCurrencyRequest(_message.Message):
    __slots__ = ("currency",)
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    currency: Currency
    def __init__(self, currency: _Optional[_Union[Currency, _Mapping]] = ...) -> None: ...

class PutCurrencyResponse(_message.Message):
    __slots__ = ("currency",)
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    currency: Currency
    def __init__(self, currency: _Optional[_Union[Currency, _Mapping]] = ...) -> None: ...

class Settings(_message.Message):
    __slots__ = ("accrual_split", "drain_interval", "session_max_age", "session_max_movements", "refund_window", "backlog_advisory_age", "co_write")
    ACCRUAL_SPLIT_FIELD_NUMBER: _ClassVar[int]
    DRAIN_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    SESSION_MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    SESSION_MAX_MOVEMENTS_FIELD_NUMBER: _ClassVar[int]
    REFUND_WINDOW_FIELD_NUMBER: _ClassVar[int]
    BACKLOG_ADVISORY_AGE_FIELD_NUMBER: _ClassVar[int]
    CO_WRITE_FIELD_NUMBER: _ClassVar[int]
    accrual_split: bool
    drain_interval: _duration_pb2.Duration
    session_max_age: _duration_pb2.Duration
    session_max_movements: int
    refund_window: _duration_pb2.Duration
    backlog_advisory_age: _duration_pb2.Duration
    co_write: bool
    def __init__(self, accrual_split: _Optional[bool] = ..., drain_interval: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., session_max_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., session_max_movements: _Optional[int] = ..., refund_window: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., backlog_advisory_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., co_write: _Optional[bool] = ...) -> None: ...

class UpdateSettingsRequest(_message.Message):
    __slots__ = ("settings",)
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    settings: Settings
    def __init__(self, settings: _Optional[_Union[Settings, _Mapping]] = ...) -> None: ...

class UpdateSettingsResponse(_message.Message):
    __slots__ = ("settings",)
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    settings: Settings
    def __init__(self, settings: _Optional[_Union[Settings, _Mapping]] = ...) -> None: ...

class StartMatchRequest(_message.Message):
    __slots__ = ("request_id", "scope", "allowances", "ttl", "code_ttl", "label", "stored_bytes_per_hour")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    ALLOWANCES_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    CODE_TTL_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    STORED_BYTES_PER_HOUR_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    scope: str
    allowances: _containers.RepeatedCompositeFieldContainer[Allowance]
    ttl: _duration_pb2.Duration
    code_ttl: _duration_pb2.Duration
    label: str
    stored_bytes_per_hour: int
    def __init__(self, request_id: _Optional[str] = ..., scope: _Optional[str] = ..., allowances: _Optional[_Iterable[_Union[Allowance, _Mapping]]] = ..., ttl: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., code_ttl: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., label: _Optional[str] = ..., stored_bytes_per_hour: _Optional[int] = ...) -> None: ...

class StartMatchResponse(_message.Message):
    __slots__ = ("token_id", "expire_time", "code", "code_expire_time")
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    CODE_EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    expire_time: _timestamp_pb2.Timestamp
    code: str
    code_expire_time: _timestamp_pb2.Timestamp
    def __init__(self, token_id: _Optional[str] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., code: _Optional[str] = ..., code_expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class CreateTokenRequest(_message.Message):
    __slots__ = ("role", "scope", "ttl", "label", "daily_limit_micros", "stored_bytes_per_hour", "request_id")
    class DailyLimitMicrosEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ROLE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    DAILY_LIMIT_MICROS_FIELD_NUMBER: _ClassVar[int]
    STORED_BYTES_PER_HOUR_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    role: Role
    scope: str
    ttl: _duration_pb2.Duration
    label: str
    daily_limit_micros: _containers.ScalarMap[str, int]
    stored_bytes_per_hour: int
    request_id: str
    def __init__(self, role: _Optional[_Union[Role, str]] = ..., scope: _Optional[str] = ..., ttl: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., label: _Optional[str] = ..., daily_limit_micros: _Optional[_Mapping[str, int]] = ..., stored_bytes_per_hour: _Optional[int] = ..., request_id: _Optional[str] = ...) -> None: ...

class CreateTokenResponse(_message.Message):
    __slots__ = ("token_id", "token", "expire_time")
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    token: str
    expire_time: _timestamp_pb2.Timestamp
    def __init__(self, token_id: _Optional[str] = ..., token: _Optional[str] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class RevokeTokenRequest(_message.Message):
    __slots__ = ("token_id", "with_created")
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    WITH_CREATED_FIELD_NUMBER: _ClassVar[int]
    token_id: str
    with_created: bool
    def __init__(self, token_id: _Optional[str] = ..., with_created: _Optional[bool] = ...) -> None: ...

class RevokeTokenResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Allowance(_message.Message):
    __slots__ = ("grant_id", "scope", "owner_id", "currency", "cap_micros", "ttl", "allow_transfers", "offers_only", "allow_consume", "platform")
    GRANT_ID_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    CAP_MICROS_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    ALLOW_TRANSFERS_FIELD_NUMBER: _ClassVar[int]
    OFFERS_ONLY_FIELD_NUMBER: _ClassVar[int]
    ALLOW_CONSUME_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    grant_id: str
    scope: str
    owner_id: str
    currency: str
    cap_micros: int
    ttl: _duration_pb2.Duration
    allow_transfers: bool
    offers_only: bool
    allow_consume: bool
    platform: str
    def __init__(self, grant_id: _Optional[str] = ..., scope: _Optional[str] = ..., owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., cap_micros: _Optional[int] = ..., ttl: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., allow_transfers: _Optional[bool] = ..., offers_only: _Optional[bool] = ..., allow_consume: _Optional[bool] = ..., platform: _Optional[str] = ...) -> None: ...

class GrantAllowancesRequest(_message.Message):
    __slots__ = ("allowances",)
    ALLOWANCES_FIELD_NUMBER: _ClassVar[int]
    allowances: _containers.RepeatedCompositeFieldContainer[Allowance]
    def __init__(self, allowances: _Optional[_Iterable[_Union[Allowance, _Mapping]]] = ...) -> None: ...

class GrantAllowancesResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RevokeAllowancesRequest(_message.Message):
    __slots__ = ("scope", "owner_id", "grant_id", "every_scope", "note")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    GRANT_ID_FIELD_NUMBER: _ClassVar[int]
    EVERY_SCOPE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    scope: str
    owner_id: str
    grant_id: str
    every_scope: bool
    note: str
    def __init__(self, scope: _Optional[str] = ..., owner_id: _Optional[str] = ..., grant_id: _Optional[str] = ..., every_scope: _Optional[bool] = ..., note: _Optional[str] = ...) -> None: ...

class RevokeAllowancesResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SetFrozenRequest(_message.Message):
    __slots__ = ("owner_id", "frozen", "note")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    frozen: bool
    note: str
    def __init__(self, owner_id: _Optional[str] = ..., frozen: _Optional[bool] = ..., note: _Optional[str] = ...) -> None: ...

class SetFrozenResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class TopUpRequest(_message.Message):
    __slots__ = ("top_up_id", "owner_id", "currency", "amount_micros", "source", "metadata", "price", "bonus_micros", "expire_time", "platform", "note")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TOP_UP_ID_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    BONUS_MICROS_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    top_up_id: str
    owner_id: str
    currency: str
    amount_micros: int
    source: str
    metadata: _containers.ScalarMap[str, str]
    price: _types_pb2.Price
    bonus_micros: int
    expire_time: _timestamp_pb2.Timestamp
    platform: str
    note: str
    def __init__(self, top_up_id: _Optional[str] = ..., owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ..., source: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., price: _Optional[_Union[_types_pb2.Price, _Mapping]] = ..., bonus_micros: _Optional[int] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., platform: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class TopUpResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class BatchTopUpRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[TopUpRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[TopUpRequest, _Mapping]]] = ...) -> None: ...

class BatchTopUpResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ...) -> None: ...

class ChargebackRequest(_message.Message):
    __slots__ = ("top_up_id", "note", "chargeback_id", "amount_micros")
    TOP_UP_ID_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    CHARGEBACK_ID_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    top_up_id: str
    note: str
    chargeback_id: str
    amount_micros: int
    def __init__(self, top_up_id: _Optional[str] = ..., note: _Optional[str] = ..., chargeback_id: _Optional[str] = ..., amount_micros: _Optional[int] = ...) -> None: ...

class ChargebackResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class ReverseChargebackRequest(_message.Message):
    __slots__ = ("top_up_id", "note", "chargeback_id")
    TOP_UP_ID_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    CHARGEBACK_ID_FIELD_NUMBER: _ClassVar[int]
    top_up_id: str
    note: str
    chargeback_id: str
    def __init__(self, top_up_id: _Optional[str] = ..., note: _Optional[str] = ..., chargeback_id: _Optional[str] = ...) -> None: ...

class ReverseChargebackResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class PostTransferRequest(_message.Message):
    __slots__ = ("transfer",)
    TRANSFER_FIELD_NUMBER: _ClassVar[int]
    transfer: _types_pb2.Transfer
    def __init__(self, transfer: _Optional[_Union[_types_pb2.Transfer, _Mapping]] = ...) -> None: ...

class PostTransferResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class PayoutRequest(_message.Message):
    __slots__ = ("payout_id", "owner_id", "currency", "amount_micros", "destination")
    PAYOUT_ID_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_MICROS_FIELD_NUMBER: _ClassVar[int]
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    payout_id: str
    owner_id: str
    currency: str
    amount_micros: int
    destination: PayoutDestination
    def __init__(self, payout_id: _Optional[str] = ..., owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., amount_micros: _Optional[int] = ..., destination: _Optional[_Union[PayoutDestination, str]] = ...) -> None: ...

class PayoutResponse(_message.Message):
    __slots__ = ("confirmation", "state")
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    state: PayoutState
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ..., state: _Optional[_Union[PayoutState, str]] = ...) -> None: ...

class ReversePayoutRequest(_message.Message):
    __slots__ = ("payout_id", "note")
    PAYOUT_ID_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    payout_id: str
    note: str
    def __init__(self, payout_id: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class ReversePayoutResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class SubscribeRequest(_message.Message):
    __slots__ = ("sale", "period", "months", "grace")
    SALE_FIELD_NUMBER: _ClassVar[int]
    PERIOD_FIELD_NUMBER: _ClassVar[int]
    MONTHS_FIELD_NUMBER: _ClassVar[int]
    GRACE_FIELD_NUMBER: _ClassVar[int]
    sale: _types_pb2.Sale
    period: _duration_pb2.Duration
    months: int
    grace: _duration_pb2.Duration
    def __init__(self, sale: _Optional[_Union[_types_pb2.Sale, _Mapping]] = ..., period: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., months: _Optional[int] = ..., grace: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class SubscribeResponse(_message.Message):
    __slots__ = ("confirmation",)
    CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    confirmation: _types_pb2.Confirmation
    def __init__(self, confirmation: _Optional[_Union[_types_pb2.Confirmation, _Mapping]] = ...) -> None: ...

class CancelSubscriptionRequest(_message.Message):
    __slots__ = ("order", "note")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    note: str
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ..., note: _Optional[str] = ...) -> None: ...

class CancelSubscriptionResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ResumeSubscriptionRequest(_message.Message):
    __slots__ = ("order",)
    ORDER_FIELD_NUMBER: _ClassVar[int]
    order: _types_pb2.OrderKey
    def __init__(self, order: _Optional[_Union[_types_pb2.OrderKey, _Mapping]] = ...) -> None: ...

class ResumeSubscriptionResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DrainAccrualsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DrainAccrualsResponse(_message.Message):
    __slots__ = ("posting_count", "failed_seller_ids")
    POSTING_COUNT_FIELD_NUMBER: _ClassVar[int]
    FAILED_SELLER_IDS_FIELD_NUMBER: _ClassVar[int]
    posting_count: int
    failed_seller_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, posting_count: _Optional[int] = ..., failed_seller_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class PutCatalogueRequest(_message.Message):
    __slots__ = ("items", "offers")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    OFFERS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_store_pb2.Item]
    offers: _containers.RepeatedCompositeFieldContainer[_store_pb2.Offer]
    def __init__(self, items: _Optional[_Iterable[_Union[_store_pb2.Item, _Mapping]]] = ..., offers: _Optional[_Iterable[_Union[_store_pb2.Offer, _Mapping]]] = ...) -> None: ...

class PutCatalogueResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GrantItemsRequest(_message.Message):
    __slots__ = ("grant_id", "owner_id", "grants", "note")
    GRANT_ID_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    grant_id: str
    owner_id: str
    grants: _containers.RepeatedCompositeFieldContainer[_store_pb2.Grant]
    note: str
    def __init__(self, grant_id: _Optional[str] = ..., owner_id: _Optional[str] = ..., grants: _Optional[_Iterable[_Union[_store_pb2.Grant, _Mapping]]] = ..., note: _Optional[str] = ...) -> None: ...

class GrantItemsResponse(_message.Message):
    __slots__ = ("replayed",)
    REPLAYED_FIELD_NUMBER: _ClassVar[int]
    replayed: bool
    def __init__(self, replayed: _Optional[bool] = ...) -> None: ...

class TakeItemsRequest(_message.Message):
    __slots__ = ("take_id", "owner_id", "grants", "note")
    TAKE_ID_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    take_id: str
    owner_id: str
    grants: _containers.RepeatedCompositeFieldContainer[_store_pb2.Grant]
    note: str
    def __init__(self, take_id: _Optional[str] = ..., owner_id: _Optional[str] = ..., grants: _Optional[_Iterable[_Union[_store_pb2.Grant, _Mapping]]] = ..., note: _Optional[str] = ...) -> None: ...

class TakeItemsResponse(_message.Message):
    __slots__ = ("replayed",)
    REPLAYED_FIELD_NUMBER: _ClassVar[int]
    replayed: bool
    def __init__(self, replayed: _Optional[bool] = ...) -> None: ...

class SetSpendingLimitRequest(_message.Message):
    __slots__ = ("owner_id", "currency", "limit", "remove")
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    owner_id: str
    currency: str
    limit: SpendingLimit
    remove: bool
    def __init__(self, owner_id: _Optional[str] = ..., currency: _Optional[str] = ..., limit: _Optional[_Union[SpendingLimit, _Mapping]] = ..., remove: _Optional[bool] = ...) -> None: ...

class SetSpendingLimitResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SpendingLimit(_message.Message):
    __slots__ = ("cap_micros", "period", "time_zone")
    CAP_MICROS_FIELD_NUMBER: _ClassVar[int]
    PERIOD_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    cap_micros: int
    period: Period
    time_zone: str
    def __init__(self, cap_micros: _Optional[int] = ..., period: _Optional[_Union[Period, str]] = ..., time_zone: _Optional[str] = ...) -> None: ...
