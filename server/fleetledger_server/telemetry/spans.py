"""A call's spans, built once it has ended and sent by OTLP. Needs the extra `tracing`.

A commit serves many calls, so each call gets a span of its own for it, with the commit's id. Links
would show one tenant's trace ids to another. No span holds anything from a request's body, a
token, an error's message or `tracestate`.
"""

import os
import re
import time
from collections.abc import Mapping
from importlib.metadata import version

from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc_exporter
from opentelemetry.exporter.otlp.proto.http import trace_exporter as http_exporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from fleetledger_server.api.methods import Exchange, Method
from fleetledger_server.api.request_ids import TRACE_HEADER
from ledger_core.commit.timing import Wait
from ledger_core.errors import Reason
from ledger_core.ledger import Context

# A call such as DrainAccruals writes many times.
_MOST_WAITS = 16
# As minted, or a UUID. Any other id that a caller chose might name a player.
_OPAQUE_ID = re.compile(r"[0-9a-fA-F]{16,32}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_ANSWERS = {"OK", *Reason.__members__} - {Reason.CHAIN_BROKEN.name}


class Spans:
    def __init__(self, over_grpc: bool) -> None:
        exporter = (grpc_exporter if over_grpc else http_exporter).OTLPSpanExporter()
        ours = {"service.name": "fleetledger", "service.version": version("fleetledger")}
        resource = Resource.create(ours).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("fleetledger")
        self._propagator = TraceContextTextMapPropagator()

    def close(self) -> None:
        """Sends the spans that are waiting."""
        self._provider.shutdown()

    def trace(
        self, method: Method, exchange: Exchange, context: Context, outcome: str, started: float
    ) -> None:
        ended = time.monotonic()
        epoch = time.time() - ended
        name = method.path.removeprefix("/")
        parent = self._propagator.extract({TRACE_HEADER: exchange.traceparent})
        call = self._tracer.start_span(
            name, parent, SpanKind.SERVER, start_time=_nanoseconds(epoch + started)
        )
        if not call.is_recording():
            return
        call.set_attribute("rpc.method", name)
        call.set_attribute("fleetledger.outcome", outcome)
        call.set_attribute("fleetledger.tenant_id", context.caller.tenant_id)
        if _OPAQUE_ID.fullmatch(exchange.request_id):
            call.set_attribute("fleetledger.request_id", exchange.request_id)
        if outcome not in _ANSWERS:
            call.set_status(StatusCode.ERROR)
        for wait in (context.waits or [])[:_MOST_WAITS]:
            self._trace_wait(call, wait, epoch, ended)
        call.end(_nanoseconds(epoch + ended))

    def _trace_wait(self, call: Span, wait: Wait, epoch: float, call_ended: float) -> None:
        def add(
            name: str,
            parent: Span,
            start: float,
            end: float | None,
            attributes: Mapping[str, str | int] | None = None,
        ) -> Span:
            """A step that outlasts the call, whose deadline has passed, is cut at its end."""
            span = self._tracer.start_span(
                name,
                set_span_in_context(parent),
                attributes=attributes,
                start_time=_nanoseconds(epoch + min(start, call_ended)),
            )
            span.end(_nanoseconds(epoch + min(end or call_ended, call_ended)))
            return span

        add("queue", call, wait.queued, wait.first_tried)
        if (commit := wait.commit) is None or wait.first_tried is None:
            return
        if wait.tries > 1:
            retries = {"fleetledger.retries": wait.tries - 1}
            add("retries", call, wait.first_tried, commit.started, retries)
        about: dict[str, str | int] = {
            "fleetledger.commit.id": f"{os.getpid():x}-{_nanoseconds(commit.started):x}",
            "fleetledger.commit.requests": commit.request_count,
        }
        span = add("commit", call, commit.started, commit.ended, about)
        if commit.locking is not None:
            seconds = commit.lock_seconds
            locked = commit.ended if seconds is None else commit.locking + seconds
            add("locks", span, commit.locking, locked)
        if commit.writing is not None:
            add("write", span, commit.writing, commit.ended)


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
