"""One request's attempts, over the addresses in turn, until it is answered."""

import itertools
import math
import random
import time
from collections.abc import Sequence
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc import StatusCode

from fleetledger.endpoint import PROBE_SECONDS, Endpoint, Tls
from fleetledger.errors import LedgerError, OutcomeUnknown, Refusal, ServerFault
from fleetledger.following import Label

_FIRST_BACKOFF_SECONDS = 0.05
_MAX_BACKOFF_SECONDS = 2.0
_URL_SCHEMES = ("http://", "https://", "grpc://", "grpcs://")
_RETRIED_CODES = {
    StatusCode.UNAVAILABLE,
    StatusCode.RESOURCE_EXHAUSTED,
    StatusCode.DEADLINE_EXCEEDED,
    # What a call gets from a replica that stops under it.
    StatusCode.CANCELLED,
}
# These say nothing about the outcome, whatever reason a newer server may send with them.
_INCONCLUSIVE_CODES = {*_RETRIED_CODES, StatusCode.INTERNAL, StatusCode.UNKNOWN}


class Stalled(Exception):
    """A request was not answered within its `stall_seconds`, and may have been applied."""


class Connection:
    def __init__(
        self, addresses: Sequence[str], token: str, tls: Tls | None, attempt_seconds: float
    ) -> None:
        if not addresses:
            raise ValueError("give at least one address")
        # gRPC would take the scheme for a host's name, and every call would wait out its deadline.
        if any(address.lower().startswith(_URL_SCHEMES) for address in addresses):
            raise ValueError('an address is the gRPC port\'s "host:port", not a URL')
        self.set_token(token)
        self._endpoints = [Endpoint(address, tls) for address in addresses]
        self._attempt_seconds = attempt_seconds
        # A fleet that starts together must not all begin at the first replica.
        self._turns = itertools.count(random.randrange(len(addresses)))

    def set_token(self, token: str) -> None:
        if not isinstance(token, str):  # Such as the None of a variable that was not set.
            raise TypeError(f"a token is text, not {type(token).__name__}")
        token = token.strip()  # Tokens are often read from a file that ends in a newline.
        if not (token.isascii() and token.isprintable()):
            raise ValueError("a token is printable ASCII")
        self._metadata = (("authorization", f"Bearer {token}"),)

    def send(
        self,
        request_class: type[Message],
        data: bytes,
        deadline: float,
        label: Label,
        *,
        stall_seconds: float = math.inf,
    ) -> tuple[Any, bool]:
        """The response, and whether an earlier attempt went unanswered.

        With `stall_seconds`, Stalled is raised after that long, unless the server says it is busy.
        """
        try:
            return self._send(request_class, data, deadline, label, stall_seconds)
        except LedgerError as error:
            error.request_id = label.request_id
            if isinstance(error, OutcomeUnknown) and label.request_id not in str(error):
                error.args = (f"{error} (request id {label.request_id})",)
            raise

    def _send(
        self,
        request_class: type[Message],
        data: bytes,
        deadline: float,
        label: Label,
        stall_seconds: float,
    ) -> tuple[Any, bool]:
        failures, cause = 0, "it was still queued behind earlier calls"
        backoff = _FIRST_BACKOFF_SECONDS
        stall_time = time.monotonic() + stall_seconds
        while (left := deadline - time.monotonic()) > 0:
            if time.monotonic() >= stall_time:
                raise Stalled
            endpoint = self._next_endpoint()
            timeout = min(left, self._attempt_seconds, stall_seconds)
            metadata = self._metadata + label.metadata()
            try:
                response = endpoint.call(request_class, data, timeout=timeout, metadata=metadata)
                return response, failures > 0
            except grpc.RpcError as error:
                code = error.code()
                cause = f"{endpoint.address}: {code.name}: {error.details()}"
                if code not in _RETRIED_CODES:
                    refusal = _refusal_in(error, after_unknown=failures > 0)
                    raise refusal or ServerFault(cause) from None
            endpoint.shun()
            failures += 1
            # Another address is worth trying at once; only a whole round of failures earns a pause.
            if failures % len(self._endpoints) == 0:
                if code is StatusCode.DEADLINE_EXCEEDED:
                    endpoint.wait_for_check(_at_most(PROBE_SECONDS, deadline))
                time.sleep(_at_most(random.uniform(backoff / 2, backoff), deadline))
                backoff = min(backoff * 2, _MAX_BACKOFF_SECONDS)
            if code is StatusCode.RESOURCE_EXHAUSTED:
                # A busy server admits a request only if its deadline leaves time to queue.
                stall_seconds *= 2
                stall_time = time.monotonic() + stall_seconds
        raise OutcomeUnknown(f"no answer before the deadline; {cause}")

    def close(self) -> None:
        for endpoint in self._endpoints:
            endpoint.close()

    def _next_endpoint(self) -> Endpoint:
        for endpoint in self._endpoints:
            endpoint.check_if_due()
        now = time.monotonic()
        up = [endpoint for endpoint in self._endpoints if not endpoint.is_down] or self._endpoints
        best = [endpoint for endpoint in up if endpoint.shunned_until <= now] or up
        return best[next(self._turns) % len(best)]


def _at_most(seconds: float, deadline: float) -> float:
    return max(0, min(seconds, deadline - time.monotonic()))


def _refusal_in(error: grpc.RpcError, *, after_unknown: bool) -> Refusal | None:
    trailers: Any = error.trailing_metadata() or ()
    reason = dict(trailers).get("fleetledger-reason")
    if reason and error.code() not in _INCONCLUSIVE_CODES:
        return Refusal.of(reason, error.details() or "", after_unknown=after_unknown)
    return None
