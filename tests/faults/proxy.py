"""A proxy in front of PostgreSQL, which breaks connections at chosen messages."""

import re
import threading
import time
from enum import Enum, auto

from fleetledger_server.bench.proxy import DelayingProxy

# For tests whose database is a network hop away.
ROUND_TRIP_MS = 1
_SYNC = b"S\0\0\0\x04"


def is_commit(message):
    """Whether it ends by running the prepared COMMIT, which a write may come before."""
    return re.search(rb"B....\0commit_\d+\0", message, re.DOTALL) is not None


def binds(text):
    """Matches a statement that has this among its parameters."""
    return lambda message: message.startswith(b"B") and text.encode() in message


class Break(Enum):
    # PostgreSQL never sees the message.
    CUT_BEFORE = auto()
    # PostgreSQL acts on it, and the reply is lost.
    CUT_AFTER = auto()
    # The client is cut off first, and the message arrives later all the same.
    CUT_THEN_DELIVER = auto()
    # These two keep the connection open and silent, as a frozen client does.
    FREEZE_BEFORE = auto()
    FREEZE_MID_STATEMENT = auto()


CUTS = (Break.CUT_BEFORE, Break.CUT_AFTER, Break.CUT_THEN_DELIVER)


class Proxy(DelayingProxy):
    def __init__(self, database_url, round_trip_ms=0):
        # Messages from clients so far: about one for each round trip.
        self.message_count = 0
        self.is_down = False
        self._planning = threading.Lock()
        self.plan()
        super().__init__(database_url, round_trip_ms)

    def plan(self, *breaks, when=is_commit, then_down=False):
        """Says what befalls each of the next matching messages. None lets one through."""
        with self._planning:
            self._plan, self._when = list(breaks), when
            self._then_down = then_down

    def has_struck(self):
        return not self._plan

    def is_up(self):
        return not self.is_down

    def passes(self, data, client, server):
        if how := self._break_for(data):
            self._strike(how, data, client, server)
        return not how

    def _break_for(self, message):
        with self._planning:
            self.message_count += 1
            if not self._plan or not self._when(message):
                return None
            how = self._plan.pop(0)
            self.is_down = self._then_down and not self._plan
            return how

    def _strike(self, how, message, client, server):
        if how is Break.CUT_THEN_DELIVER:
            client.close()
            time.sleep(0.1)
        if how in (Break.CUT_AFTER, Break.CUT_THEN_DELIVER):
            server.sendall(message)
            server.recv(1024)
        if how is Break.FREEZE_MID_STATEMENT:
            # Without its Sync the statement has run and is not over, so no timeout applies.
            server.sendall(message.removesuffix(_SYNC))
        if how not in CUTS:
            self._closed.wait()
