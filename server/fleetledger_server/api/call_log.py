"""The log of slow and failed calls, which no caller and no outage can flood."""

import logging
import threading
import time
from collections import Counter

from ledger_core.errors import Reason, Refusal
from ledger_core.model.callers import Caller

log = logging.getLogger(__name__)

SLOW_SECONDS = 1.0
WINDOW_SECONDS = 60.0
# Each outcome has lines of its own in a window, so that a flood of one does not hide another.
LINES_PER_OUTCOME = 20
LINES_PER_TOKEN = 5
# These take long because the caller asks them to.
_WAITING_METHODS = {"ListEvents"}
_ALARMS = {"INTERNAL", Reason.CHAIN_BROKEN.name}


class CallLog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._window_end = 0.0
        # By outcome, and by outcome and token. Only a line that is written adds a key.
        self._lines: Counter[str | tuple[str, int]] = Counter()
        self._left_out: Counter[str] = Counter()

    def note(
        self,
        method: str,
        request_id: str,
        caller: Caller | None,
        outcome: str,
        seconds: float,
        error: Exception | None = None,
    ) -> None:
        """Names the call. A refusal's message may hold players' text, and is left out."""
        if outcome in _ALARMS:
            level, verdict, kind = logging.ERROR, "failed", outcome
        elif error is not None and not isinstance(error, Refusal):
            level, verdict, kind = logging.WARNING, "failed", outcome
        elif seconds >= SLOW_SECONDS and method not in _WAITING_METHODS:
            level, verdict, kind = logging.WARNING, "was slow", "slow"
        elif error is not None:
            level, verdict, kind = logging.DEBUG, "was refused", outcome
        else:
            return
        if not log.isEnabledFor(level):
            return
        if (left_out := self._take_line(kind, caller.token_id if caller else 0)) is None:
            return
        parts = [f"{method} {verdict}: {outcome} after {seconds:.3f} s", f"request id {request_id}"]
        if caller:
            parts.append(f"token id {caller.token_id}")
        if left_out:
            parts.append(f"{left_out} more like it were not logged")
        fault = error if outcome == "INTERNAL" else None
        cause = f": {error}" if verdict == "failed" and not fault else ""
        extra = {"request_id": request_id}
        log.log(level, "%s%s", ", ".join(parts), cause, exc_info=fault, extra=extra)

    def _take_line(self, kind: str, token_id: int) -> int | None:
        """How many of this kind were left out since its last line, or None if this one is too."""
        now = time.monotonic()
        with self._lock:
            if now >= self._window_end:
                self._window_end = now + WINDOW_SECONDS
                self._lines.clear()
            lines = self._lines
            if lines[kind] >= LINES_PER_OUTCOME or lines[kind, token_id] >= LINES_PER_TOKEN:
                self._left_out[kind] += 1
                return None
            lines.update([kind, (kind, token_id)])
            return self._left_out.pop(kind, 0)
