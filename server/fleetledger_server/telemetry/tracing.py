"""Turns tracing on if OpenTelemetry's settings ask for it. Otherwise none of it is imported."""

import logging
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetledger_server.telemetry.spans import Spans

log = logging.getLogger(__name__)


def spans_from_environment() -> "Spans | None":
    """A cluster may give these settings to every pod, so one that cannot be met only warns."""
    exporters = {name.strip() for name in _setting("TRACES_EXPORTER").split(",")} - {""}
    has_endpoint = _setting("EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_ENDPOINT")
    if _setting("SDK_DISABLED") == "true" or "none" in exporters or not (exporters or has_endpoint):
        return None
    protocol = _setting("EXPORTER_OTLP_TRACES_PROTOCOL", "EXPORTER_OTLP_PROTOCOL")
    if (exporters and "otlp" not in exporters) or protocol not in ("", "http/protobuf", "grpc"):
        log.warning("tracing is off: the only exporter is otlp, over http/protobuf or grpc")
        return None
    try:
        from fleetledger_server.telemetry.spans import Spans

        return Spans(over_grpc=protocol == "grpc")
    except ImportError:
        log.warning("tracing is off: install fleetledger with its extra, [tracing]")
    except (ValueError, OSError) as error:
        log.warning("tracing is off: an OTEL_ setting cannot be used: %s", error)
    return None


def _setting(*names: str) -> str:
    """The first of them that is set."""
    values = (os.environ.get(f"OTEL_{name}", "").strip().lower() for name in names)
    return next(filter(None, values), "")
