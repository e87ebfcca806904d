"""Whether this process should be sent calls. Asking never waits for the database."""

import logging
import threading
import time

from ledger_core.errors import LedgerError
from ledger_core.postgres.database import Database
from ledger_core.postgres.failures import TROUBLES

log = logging.getLogger(__name__)

_PING_SECONDS = 0.5
# A frozen database never fails a ping, so a good answer counts only for this long.
_TRUST_SECONDS = 3.0
_NO_ANSWER = TROUBLES["disconnected"]


class Readiness:
    def __init__(self, database: Database) -> None:
        self.is_stopping = False
        self._database = database
        self._trouble = _NO_ANSWER
        self._closed = threading.Event()
        # Opening the database has just shown that it answers.
        self._up_until = time.monotonic() + _TRUST_SECONDS
        threading.Thread(target=self._ping, name="readiness", daemon=True).start()

    @property
    def database_is_up(self) -> bool:
        return time.monotonic() < self._up_until

    @property
    def obstacle(self) -> str | None:
        """Why the process is not ready, or None if it is."""
        if self.is_stopping:
            return "stopping"
        return None if self.database_is_up else self._trouble

    def close(self) -> None:
        self._closed.set()

    def _ping(self) -> None:
        while not self._closed.wait(_PING_SECONDS):
            try:
                self._database.ping()
                self._up_until, self._trouble = time.monotonic() + _TRUST_SECONDS, _NO_ANSWER
            except LedgerError as error:
                self._trouble, self._up_until = str(error), 0.0
            except Exception as error:
                self._trouble, self._up_until = _NO_ANSWER, 0.0
                log.warning("the database refuses the readiness check: %s", error)
