"""A loopback TCP proxy in front of PostgreSQL, which breaks connections at chosen messages."""

import re
import select
import socket
import threading
import time
from contextlib import suppress
from enum import Enum, auto

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.support.postgres import HOST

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


class Proxy:
    def __init__(self, database_url):
        self._target = (HOST, int(conninfo_to_dict(database_url)["port"]))
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self.url = make_conninfo(database_url, port=self.port)
        # Messages from clients so far: about one for each statement.
        self.message_count = 0
        self.is_down = False
        self._planning = threading.Lock()
        self.plan()
        self._closed = threading.Event()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._closed.set()
        self._acceptor.join()
        self._listener.close()

    def plan(self, *breaks, when=is_commit, then_down=False):
        """Says what befalls each of the next matching messages. None lets one through."""
        with self._planning:
            self._plan, self._when = list(breaks), when
            self._then_down = then_down

    def has_struck(self):
        return not self._plan

    def _accept(self):
        while not self._closed.is_set():
            if select.select([self._listener], [], [], 0.05)[0]:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._closed.is_set():
                for source in select.select([client, server], [], [], 0.5)[0]:
                    message = source.recv(1 << 20)
                    if not message or self.is_down:
                        return
                    if source is server:
                        client.sendall(message)
                    elif how := self._break_for(message):
                        self._strike(how, message, client, server)
                        return
                    else:
                        server.sendall(message)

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
