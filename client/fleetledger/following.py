"""What lets a call be found again in the server's log and traces."""

import secrets
import sys
from typing import NamedTuple


class Label(NamedTuple):
    """The headers that name a request. All attempts at it carry the same ones."""

    request_id: str
    traceparent: str

    @classmethod
    def new(cls, traceparent: str = "") -> "Label":
        # Not `random`, which a game may seed alike on every server.
        return cls(secrets.token_hex(8), traceparent)

    def metadata(self) -> tuple[tuple[str, str], ...]:
        named = ("x-request-id", self.request_id)
        return (named, ("traceparent", self.traceparent)) if self.traceparent else (named,)


def current_traceparent() -> str:
    """The header for the caller's OpenTelemetry span, or "". Call it on the caller's thread."""
    # A program that has not imported OpenTelemetry has no span, and need not have it installed.
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if current_span is None or not (span := current_span().get_span_context()).is_valid:
        return ""
    return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"
