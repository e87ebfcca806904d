"""Removes ended allowances, dead grants and game-server tokens once no retry or audit needs them.

No index finds them by their age, which would tax every grant. The job walks the tables' pages
instead, a part at a time. Replicas start at random parts, so they need no claim and a restart loses
no place.
"""

import random
import time

from ledger_core.jobs.base import Progress, Sweep
from ledger_core.ledger import Ledger
from ledger_core.limits import DAY, MAX_TTL
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries

_SQL = named_queries(__package__, "cleanup")

# A late retry of a grant must neither revive a dead one nor reset what an ended one used. Both are
# kept for as long again as the longest grant lasts.
GRANTS_KEPT = MAX_TTL
# ListTokens and ListTokenLines need a token's row, and a dispute may come months after the match.
TOKENS_KEPT = 180 * DAY
# The pages of each table that one step walks: a few thousand rows.
PART_PAGES = 32
# The parts are spread over this time, but the worker does at most one in a tick.
LAP_SECONDS = 3_600.0


class CleanSweep(Sweep):
    task = "clean"

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self._part = random.getrandbits(32)
        self._next_at = time.monotonic()

    def step(self) -> Progress:
        if time.monotonic() >= self._next_at:
            part, parts = self._ledger.database.ask(
                None,
                Mode.JOB_WRITE,
                _SQL["remove_ended"],
                tuple[int, int],
                part=self._part,
                pages=PART_PAGES,
                grants_kept=GRANTS_KEPT,
                tokens_kept=TOKENS_KEPT,
            )
            self._part, self._next_at = part + 1, time.monotonic() + LAP_SECONDS / parts
        return Progress()
