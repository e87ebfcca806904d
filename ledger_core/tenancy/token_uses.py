"""When tokens were last used. Calls note it in memory, and one statement stores it for all."""

import logging
import threading
import time

from ledger_core.limits import SECOND
from ledger_core.model.callers import Caller
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries

log = logging.getLogger(__name__)

_SQL = named_queries(__package__, "tokens")
STORE_SECONDS = 30.0


class TokenUses:
    def __init__(self, database: Database) -> None:
        self._database = database
        # By token: its tenant, and time.monotonic().
        self._uses: dict[int, tuple[int, float]] = {}
        self._one_store = threading.Lock()
        self._closing = threading.Event()
        threading.Thread(target=self._work, name="token-uses", daemon=True).start()

    def note(self, caller: Caller) -> None:
        self._uses[caller.token_id] = caller.tenant_id, time.monotonic()

    def close(self) -> None:
        self._closing.set()
        self.store()

    def store(self) -> None:
        """It never raises. What cannot be stored is kept for the next time."""
        with self._one_store:
            taken = {token_id: self._uses.pop(token_id) for token_id in list(self._uses)}
            if not taken:
                return
            now = time.monotonic()
            try:
                self._database.ask(
                    None,
                    Mode.JOB_WRITE,
                    _SQL["note_uses"],
                    bool,
                    token_ids=list(taken),
                    tenant_ids=[tenant_id for tenant_id, _ in taken.values()],
                    ages=[int((now - used_at) * SECOND) for _, used_at in taken.values()],
                )
            except Exception as error:
                log.warning("could not store when tokens were used: %s", error)
                for token_id, use in taken.items():
                    self._uses.setdefault(token_id, use)

    def _work(self) -> None:
        while not self._closing.wait(STORE_SECONDS):
            self.store()
