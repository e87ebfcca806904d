"""The four ways to make a call. Each turns a request into work that can be timed.

The work includes what a caller has to do: encoding the request and decoding the reply.
"""

import json
import re
import select
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC
from functools import partial
from http.client import HTTPConnection
from typing import Any

import grpc
from google.protobuf import json_format, message_factory

from fleetledger import (
    Allowance,
    Client,
    Grant,
    Leg,
    Listing,
    Offer,
    OrderKey,
    PayoutDestination,
    Period,
    Role,
    Sale,
    Transfer,
    from_micros,
)
from fleetledger.v1 import backend_pb2
from fleetledger_server.api.calls import handler_of
from fleetledger_server.bench.figures import BenchFailed
from fleetledger_server.bench.load import (
    CHANNEL_OPTIONS,
    METHODS,
    PATIENCE_SECONDS,
    bearer,
    path_of,
)
from fleetledger_server.bench.rig import Deployment
from ledger_core.ledger import Context, Ledger

Transport = Callable[[str, Any], Callable[[], Any]]


def new_request(method: str, **fields: Any) -> Any:
    return message_factory.GetMessageClass(METHODS[method].input_type)(**fields)


@contextmanager
def open_transports(deployment: Deployment) -> Iterator[dict[str, Transport]]:
    server = deployment.server
    with (
        grpc.insecure_channel(server.address, CHANNEL_OPTIONS) as channel,
        closing(HTTPConnection(server.http_address, timeout=PATIENCE_SECONDS)) as connection,
        Client(server.address, deployment.token) as client,
        Ledger(deployment.url) as ledger,
    ):
        yield {
            "gRPC": partial(_grpc, channel, deployment.token),
            "JSON": partial(_json, connection, deployment.token),
            "SDK": partial(_sdk, client),
            "library": partial(_library, ledger.tenant(deployment.tenant)),
        }


def _snake_case(method: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", method).lower()


def _grpc(channel: grpc.Channel, token: str, method: str, request: Any) -> Callable[[], Any]:
    decode = message_factory.GetMessageClass(METHODS[method].output_type).FromString
    stub = channel.unary_unary(path_of(method), type(request).SerializeToString, decode)
    return partial(stub, request, PATIENCE_SECONDS, bearer(token))


def _json(connection: HTTPConnection, token: str, method: str, request: Any) -> Callable[[], Any]:
    document = json_format.MessageToDict(request)
    headers = dict(bearer(token)) | {"content-type": "application/json"}
    # The server hangs up on an idle connection, which then has its end waiting to be read.
    if connection.sock and select.select([connection.sock], [], [], 0)[0]:
        connection.close()

    def call() -> Any:
        connection.request("POST", path_of(method), json.dumps(document).encode(), headers)
        reply = connection.getresponse()
        answer = json.load(reply)
        if reply.status != 200:
            raise BenchFailed(f"{method} failed through JSON: {answer['message']}")
        return answer

    return call


def _library(context: Context, method: str, request: Any) -> Callable[[], Any]:
    """The method's handler, on a ledger in this process: no transport and no token."""
    return partial(handler_of(method), context, request)


def _sdk(client: Client, method: str, request: Any) -> Callable[[], Any]:
    call = getattr(client, re.sub("^(get|list|batch)_", "", _snake_case(method)))
    if method.startswith("Batch"):
        # The SDK has no batch calls. It makes batches of the calls that are in flight together.
        items = [_sdk_arguments(item) for item in request.requests]
        return lambda: [future.result() for future in [call.future(**item) for item in items]]
    arguments = _sdk_arguments(request)

    def first_page_or_result() -> Any:
        result = call(**arguments)
        return next(iter(result), None) if isinstance(result, Listing) else result

    return first_page_or_result


def sdk_sale(sale: Any) -> Sale:
    shares = {share.seller_id: share.basis_points for share in sale.shares}
    amount = from_micros(sale.amount_micros)
    return Sale(sale.order_id, sale.buyer_id, sale.currency, amount, shares, sale.sku)


def _sdk_transfer(transfer: Any) -> Transfer:
    legs = [
        Leg(leg.owner_id, leg.currency, from_micros(leg.amount_micros)) for leg in transfer.legs
    ]
    return Transfer(transfer.transfer_id, legs)


def _sdk_period(value: Any) -> Any:
    """A spending limit's is a calendar period, and a subscription's a duration."""
    if isinstance(value, int):
        return Period[backend_pb2.Period.Name(value).removeprefix("PERIOD_")]
    return value.ToTimedelta()


_SDK_FORMS: dict[str, Callable[[Any], Any]] = {
    "sale": sdk_sale,
    "transfer": _sdk_transfer,
    "order": lambda key: OrderKey(key.buyer_id, key.order_id),
    "allowances": lambda grants: [Allowance(**_sdk_arguments(grant)) for grant in grants],
    "offers": lambda offers: [
        Offer(o.sku, o.currency, from_micros(o.price_micros)) for o in offers
    ],
    "grants": lambda grants: [Grant(grant.item_id, count=grant.count) for grant in grants],
    "amount_micros": from_micros,
    "start_time": lambda time: time.ToDatetime(UTC),
    "end_time": lambda time: time.ToDatetime(UTC),
    "times": lambda times: [time.ToDatetime(UTC) for time in times],
    "cap_micros": from_micros,
    "period": _sdk_period,
    "role": lambda number: Role[backend_pb2.Role.Name(number).removeprefix("ROLE_")],
    "destination": lambda number: PayoutDestination[
        backend_pb2.PayoutDestination.Name(number).removeprefix("PAYOUT_DESTINATION_")
    ],
}


def _sdk_arguments(request: Any) -> dict[str, Any]:
    """The SDK's parameters are named after the request's fields."""
    arguments = {}
    for field, value in request.ListFields():
        if field.name in _SDK_FORMS:
            name = field.containing_oneof.name if "Record" in type(request).__name__ else field.name
            arguments[name.removesuffix("_micros")] = _SDK_FORMS[field.name](value)
        elif field.message_type:
            arguments |= _sdk_arguments(value)
        else:
            arguments[field.name] = value
    return arguments
