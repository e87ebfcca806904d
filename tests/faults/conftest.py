from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger_core.ledger import Ledger
from tests.faults.proxy import ROUND_TRIP_MS, Proxy


@pytest.fixture
def proxy(database_url):
    with Proxy(database_url, ROUND_TRIP_MS) as running:
        yield running


@pytest.fixture
def proxied(proxy):
    """A further ledger, a network hop from the database. The test can break its connections."""
    with Ledger(proxy.url) as opened:
        yield opened


@pytest.fixture
def background():
    """Starts a call on another thread, and gives its future."""
    threads = ThreadPoolExecutor(32)
    yield threads.submit
    threads.shutdown(wait=False)
