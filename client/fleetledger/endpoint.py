"""One address of the ledger, and the gRPC channel to it, which is replaced when it goes bad.

A channel recovers slowly from two faults. It keeps giving calls to a frozen replica until a ping
times out, and after failing to resolve its name it waits up to two minutes, which no option
shortens. A new channel has neither problem: it resolves at once, and uses only the replicas that
complete a handshake.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2

PROBE_SECONDS = 2.0
_CHECK_INTERVAL_SECONDS = 2.0
_SLOW_SECONDS = 2.0
_SHUN_SECONDS = 5.0
_NO_REPLY = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED}
_CHANNEL_OPTIONS = {
    "grpc.service_config": json.dumps({"loadBalancingConfig": [{"round_robin": {}}]}),
    # The server drops a client that pings more often than this.
    "grpc.keepalive_time_ms": 10_000,
    # gRPC waits for the second of these, a minute by default, whatever the first one says.
    "grpc.keepalive_timeout_ms": 5_000,
    "grpc.http2.ping_timeout_ms": 5_000,
    # A game server that sells now and then should learn of a frozen replica between its sales.
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    # gRPC's own two minutes would outlast a call's deadline long after a replica is back.
    "grpc.max_reconnect_backoff_ms": 2_000,
    "grpc.dns_min_time_between_resolutions_ms": 2_000,
    "grpc.max_receive_message_length": 64 * 1024 * 1024,
    # Otherwise a new channel would share the old one's connections.
    "grpc.use_local_subchannel_pool": 1,
}
# Every method has a request message of its own, so the request says where it goes.
_METHODS = {
    GetMessageClass(method.input_type): method
    for module in (ledger_pb2, backend_pb2, report_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


@dataclass(frozen=True, slots=True)
class Tls:
    """PEM files. Without `ca`, the public roots are trusted. `cert` and `key` are the client's."""

    ca: str | PathLike[str] | None = None
    cert: str | PathLike[str] | None = None
    key: str | PathLike[str] | None = None
    server_name: str | None = None
    """The name to expect in the server's certificate, if it is not the one in the address."""

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("a client certificate needs both cert and key")


class _Channel:
    def __init__(self, channel: grpc.Channel) -> None:
        self.close = channel.close
        # When each call in flight began, by its thread's id, oldest first.
        self.start_times: dict[int, float] = {}
        self.methods: dict[type[Message], grpc.UnaryUnaryMultiCallable[bytes, Any]] = {
            request_class: channel.unary_unary(
                f"/{method.containing_service.full_name}/{method.name}",
                response_deserializer=GetMessageClass(method.output_type).FromString,
            )
            for request_class, method in _METHODS.items()
        }
        self._probe: Any = channel.unary_unary("/grpc.health.v1.Health/Check")

    def replies_within(self, seconds: float) -> bool:
        """Whether a replica can be reached. What it says of its health does not matter."""
        try:
            self._probe(b"", timeout=seconds)
        except grpc.RpcError as error:
            return error.code() not in _NO_REPLY
        return True


class Endpoint:
    """If the address is a name with several replicas behind it, gRPC takes them in turn."""

    def __init__(self, address: str, tls: Tls | None) -> None:
        self.address = address
        self.shunned_until = 0.0
        self.is_down = False
        # gRPC would send even a loopback address, and the token, to the proxy in `http_proxy`.
        is_local = address.startswith(("127.0.0.1:", "localhost:", "[::1]:"))
        self._options = {**_CHANNEL_OPTIONS, "grpc.enable_http_proxy": int(not is_local)}
        self._credentials = None
        if tls:
            files = (Path(p).read_bytes() if p else None for p in (tls.ca, tls.key, tls.cert))
            self._credentials = grpc.ssl_channel_credentials(*files)
            if tls.server_name:
                self._options["grpc.ssl_target_name_override"] = tls.server_name

        self._lock = threading.Lock()  # Guards what follows, and each channel's `start_times`.
        self._channel = self._open()
        self._needs_check = False
        self._may_be_frozen = False
        self._next_check = 0.0
        self._checker: threading.Thread | None = None

    def call(self, request_class: type[Message], data: bytes, **options: Any) -> Any:
        with self._using_channel() as channel:
            try:
                return channel.methods[request_class](data, **options)
            except grpc.RpcError as error:
                with self._lock:
                    if error.code() in _NO_REPLY and channel is self._channel:
                        self._needs_check = True
                        self._may_be_frozen |= error.code() is grpc.StatusCode.DEADLINE_EXCEEDED
                raise

    def replies_within(self, seconds: float) -> bool:
        with self._using_channel() as channel:
            replied = channel.replies_within(seconds)
        if not replied:
            self._needs_check = True
        return replied

    def shun(self) -> None:
        """Has calls prefer the other addresses for a while."""
        self.shunned_until = time.monotonic() + _SHUN_SECONDS
        self.check_if_due()

    def check_if_due(self) -> None:
        """After a call that got no reply, or is slow, finds a working channel in the background."""
        now = time.monotonic()
        with self._lock:
            is_slow = next(iter(self._channel.start_times.values()), now) < now - _SLOW_SECONDS
            if not (self._needs_check or is_slow) or now < self._next_check:
                return
            if self._checker and self._checker.is_alive():
                return
            self._may_be_frozen |= is_slow
            checker = threading.Thread(target=self._check, name="fleetledger-check", daemon=True)
            with suppress(RuntimeError):  # Python may refuse new threads as it exits.
                checker.start()
                self._checker = checker

    def wait_for_check(self, seconds: float | None = None) -> None:
        if self._checker:
            self._checker.join(seconds)

    def close(self) -> None:
        self.wait_for_check()
        self._channel.close()

    def _open(self) -> _Channel:
        options = [*self._options.items()]
        if self._credentials is None:
            return _Channel(grpc.insecure_channel(self.address, options))
        return _Channel(grpc.secure_channel(self.address, self._credentials, options))

    @contextmanager
    def _using_channel(self) -> Iterator[_Channel]:
        """The last one to use a channel that has been replaced closes it."""
        thread_id = threading.get_ident()
        with self._lock:
            channel = self._channel
            channel.start_times[thread_id] = time.monotonic()
        try:
            yield channel
        finally:
            with self._lock:
                del channel.start_times[thread_id]
                is_spent = channel is not self._channel and not channel.start_times
            if is_spent:
                channel.close()

    def _check(self) -> None:
        # If a replica may be frozen, a reply proves little: it may come from another one.
        is_sound = not self._may_be_frozen and self.replies_within(PROBE_SECONDS)
        is_up = is_sound or self._reconnect()
        with self._lock:
            self.is_down = self._needs_check = not is_up
            self._may_be_frozen = False
            self._next_check = time.monotonic() + _CHECK_INTERVAL_SECONDS

    def _reconnect(self) -> bool:
        """The old channel stays unless the new one works, since it may outlive a DNS outage."""
        new = self._open()
        if not new.replies_within(PROBE_SECONDS):
            new.close()
            return False
        with self._using_channel(), self._lock:
            self._channel = new
        return True
