"""The JSON API in front of an Api that only remembers what it was asked."""

import json
import ssl
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from typing import Any, Self

from google.protobuf.message import Message
from grpc import StatusCode

from fleetledger.v1 import ledger_pb2
from fleetledger_server.api.methods import CallError, Exchange, Method
from fleetledger_server.transports.connect_app import ConnectApp
from fleetledger_server.transports.json_api import HttpServer
from ledger_core.errors import Reason, Refusal

PATH = "/fleetledger.v1.LedgerService/Refund"
HEADERS = {"content-type": "application/json", "authorization": "Bearer good"}


class FakeApi:
    def __init__(self) -> None:
        method = Method("Refund", PATH, ledger_pb2.RefundRequest, frozenset(), self._refund)
        self.methods = {PATH: method}
        self.reset()

    def reset(self) -> None:
        self.requests: list[Any] = []
        self.timeout_seconds: float | None = None
        self.error: Exception | None = None
        self.entered = threading.Event()
        self.may_return = threading.Event()
        self.may_return.set()

    def known_tenant(self, authorization: str) -> None:
        return None

    def turned_away(self, method: Method) -> None:
        pass

    def call(self, method: Method, authorization: str, exchange: Exchange) -> bytes:
        if authorization != HEADERS["authorization"]:
            raise CallError(StatusCode.UNAUTHENTICATED, "unknown token", Reason.BAD_TOKEN)
        self.timeout_seconds = exchange.timeout_seconds
        try:
            return exchange.encode(method.handler(exchange.decode()))
        except Refusal as refusal:
            raise CallError(StatusCode.INVALID_ARGUMENT, str(refusal), refusal.reason) from None

    def _refund(self, request: ledger_pb2.RefundRequest) -> Message:
        self.requests.append(request)
        self.entered.set()
        self.may_return.wait(10)
        if self.error:
            raise self.error
        return ledger_pb2.RefundResponse(confirmation={}, refunded_micros=request.amount_micros)


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    body: Any


class Served:
    def __init__(self, tls: Callable[[], ssl.SSLContext] | None = None, threads: int = 4) -> None:
        self.api = FakeApi()
        self.server = HttpServer(
            ConnectApp(self.api, threads), "127.0.0.1", 0, tls=tls, reuse_port=False
        )

    def __enter__(self) -> Self:
        self.server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.api.may_return.set()
        self.server.stop(0)

    def post(
        self,
        body: Any = b"{}",
        headers: dict[str, str] | None = None,
        *,
        path: str = PATH,
        method: str = "POST",
        tls: ssl.SSLContext | None = None,
    ) -> Reply:
        address = f"127.0.0.1:{self.server.port}"
        connection = (
            HTTPSConnection(address, timeout=10, context=tls)
            if tls
            else HTTPConnection(address, timeout=10)
        )
        with closing(connection):
            connection.request(method, path, body, HEADERS | (headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, json.load(response))
