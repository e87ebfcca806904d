"""Logs on stderr, as JSON or text. No record can show a secret or pass for another record."""

import json
import logging
import os
import threading
from datetime import UTC, datetime

from fleetledger_server.telemetry.redaction import redacted, safe


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record))

    def fields(self, record: logging.LogRecord) -> dict[str, str | int | None]:
        fields: dict[str, str | int | None] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "logger": record.name,
            "message": redacted(record.getMessage()),
        }
        if request_id := getattr(record, "request_id", None):
            fields["request_id"] = request_id
        if record.exc_info:
            fields["exception"] = redacted(self.formatException(record.exc_info))
        return fields


class TextFormatter(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        head = "{time} {level} [{pid}] {message}".format_map(fields)
        # Only a record's first line starts at the margin.
        trace = [f"    {line}" for line in str(fields.get("exception", "")).splitlines()]
        return "\n".join(map(safe, [head, *trace]))


FORMATTERS = {"text": TextFormatter, "json": JsonFormatter}
LEVELS = ("debug", "info", "warning", "error")


def configure(level: str, form: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(FORMATTERS[form]())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    # gRPC's core writes to stderr itself, by default a line for each handshake that anybody fails.
    os.environ.setdefault("GRPC_VERBOSITY", "INFO" if level == "debug" else "ERROR")
    if level != "debug":
        # The pool reports every connection that it lends or drops. The ledger logs what failed.
        logging.getLogger("psycopg").setLevel(logging.ERROR)
    threading.excepthook = lambda failure: logging.critical(
        "a thread has died", exc_info=failure.exc_value
    )
