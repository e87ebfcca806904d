"""One request for a page: what it asked for, who asked, and its way to the API."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from google.protobuf.message import Message
from grpc import StatusCode

from fleetledger.v1 import backend_pb2, report_pb2
from fleetledger_server.api.methods import Api, CallError, Exchange, Method
from fleetledger_server.api.request_ids import request_id_for
from fleetledger_server.console.sessions import Session
from ledger_core.errors import Reason
from ledger_core.model.times import parse_time

ZONE_COOKIE = "fleetledger_zone"
PAGE_SECONDS = 30.0


def url(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def order_url(buyer_id: str, order_id: str, renewal: int = 0, path: str = "/order") -> str:
    return url(path, buyer=buyer_id, id=order_id, renewal=renewal)


def bad_input(message: str) -> CallError:
    return CallError(StatusCode.INVALID_ARGUMENT, message, Reason.INVALID_REQUEST)


@dataclass
class Visit:
    api: Api
    methods: Mapping[str, Method]
    path: str
    query: Mapping[str, str]
    cookies: Mapping[str, str]
    is_post: bool
    is_secure: bool
    session: Session | None
    form: Mapping[str, str] = field(default_factory=dict)
    is_connected: Callable[[], bool] = lambda: True
    deadline: float = field(default_factory=lambda: time.monotonic() + PAGE_SECONDS)
    # Known once the token has been checked.
    staff: report_pb2.GetTokenResponse | None = None

    @property
    def authorization(self) -> str:
        return f"Bearer {self.session.token}" if self.session else ""

    def call(self, name: str, /, **fields: Any) -> Any:
        """The reply to one call of the API, by its name. Raises CallError."""
        method = self.methods[name]
        return self.send(method, method.request_class(**fields))

    def send(self, method: Method, request: Message) -> Any:
        replies: list[Message] = []

        def keep(reply: Message) -> bytes:
            replies.append(reply)
            return b""

        seconds = self.deadline - time.monotonic()
        size, request_id = request.ByteSize(), request_id_for(None)
        exchange = Exchange(
            lambda: request, keep, size, seconds, self.is_connected, request_id, by_staff=True
        )
        self.api.call(method, self.authorization, exchange)
        return replies[0]

    def find(self, name: str, /, **fields: Any) -> Any:
        """As `call`, but None for what does not exist."""
        try:
            return self.call(name, **fields)
        except CallError as error:
            if error.reason is Reason.NOT_FOUND:
                return None
            raise

    def page(self, name: str, place: str, size: int, /, **fields: Any) -> Any:
        """The page of a list that the query's field `place` points to."""
        return self.call(name, page_size=size, page_token=self.asked(place), **fields)

    def may(self, name: str) -> bool:
        return self.staff is not None and self.staff.token.role in self.methods[name].roles

    def asked(self, name: str) -> str:
        return self.query.get(name, "")

    def here(self, **changes: object) -> str:
        """This page's address with other values. A notice of what was done is shown only once."""
        return url(self.path, **{**self.query, "done": "", **changes})

    def order_key(self) -> dict[str, Any]:
        renewal = self.asked("renewal") or "0"
        if not (renewal.isascii() and renewal.isdigit() and len(renewal) < 10):
            raise bad_input("the renewal must be a whole number")
        names = {"buyer_id": self.asked("buyer"), "order_id": self.asked("id")}
        return {**names, "renewal": int(renewal)}

    def moment(self, text: str, name: str) -> datetime:
        """A date, or a date and a time, in the viewer's zone unless it names its own."""
        try:
            moment, _ = parse_time(text)
        except ValueError:
            raise bad_input(f"{name} must be a date, such as 2026-01-31") from None
        if not 1970 <= moment.year < 9999:
            raise bad_input(f"{name} must be from 1970 to 9998")
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)

    @cached_property
    def zone(self) -> tzinfo:
        try:
            return ZoneInfo(self.cookies.get(ZONE_COOKIE, "")[:64])
        except (KeyError, ValueError, OSError):
            return UTC

    @cached_property
    def now(self) -> datetime:
        return datetime.now(self.zone)

    @cached_property
    def currencies(self) -> dict[str, backend_pb2.Currency]:
        return {each.code: each for each in self.call("ListCurrencies").currencies}
