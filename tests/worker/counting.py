"""Counts round trips to PostgreSQL, however the driver cuts its messages into packets."""

from tests.faults.proxy import Proxy

SYNC = b"S\0\0\0\x04"


class CountingProxy(Proxy):
    round_trips = 0

    def passes(self, data, client, server):
        # A client waits for an answer after a Sync, and after a simple query.
        self.round_trips += data.count(SYNC) + data.startswith(b"Q")
        return super().passes(data, client, server)
