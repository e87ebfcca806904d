"""The two clients: their settings and their lifetimes."""

from collections.abc import Sequence
from typing import Self

from fleetledger.calls.backend import BackendCalls
from fleetledger.calls.forms import Awaiting, Blocking
from fleetledger.calls.ledger import LedgerCalls
from fleetledger.calls.lookups import LookupCalls
from fleetledger.calls.matches import MatchCalls
from fleetledger.calls.report import ReportCalls
from fleetledger.calls.store import StoreCalls
from fleetledger.calls.undo import UndoCalls
from fleetledger.connection import Connection
from fleetledger.dispatcher import Dispatcher
from fleetledger.endpoint import Tls
from fleetledger.futures import refuse_to_block_sdk_thread


class _BaseClient(
    LedgerCalls, LookupCalls, BackendCalls, ReportCalls, StoreCalls, MatchCalls, UndoCalls
):
    def __init__(
        self,
        address: str | Sequence[str],
        token: str,
        *,
        tls: Tls | None = None,
        timeout_seconds: float = 30,
        attempt_seconds: float = 10,
        max_pending_bytes: int = 64 * 1024 * 1024,
    ) -> None:
        """Connects on the first call.

        Args:
            address: "host:port", or several. Calls go in turn to every replica behind them.
            tls: Without it, the token travels in the clear.
            timeout_seconds: How long a call may take, with its queueing and retries.
            attempt_seconds: How long to wait for one replica before trying again.
            max_pending_bytes: The memory for unanswered calls; beyond it they raise QueueFull.
        """
        if not (timeout_seconds > 0 and attempt_seconds > 0):
            raise ValueError("timeout_seconds and attempt_seconds must be above zero")
        addresses = [address] if isinstance(address, str) else address
        self._connection = Connection(addresses, token, tls, attempt_seconds)
        # An event loop's thread runs unrelated tasks, so its calls do not wait for each other.
        self._dispatcher = Dispatcher(
            self._connection,
            timeout_seconds,
            max_pending_bytes,
            by_thread=isinstance(self, Blocking),
        )

    def set_token(self, token: str) -> None:
        """Uses another token from the next attempt on, as when the old one nears its expiry."""
        self._connection.set_token(token)


class Client(_BaseClient, Blocking):
    """Every call of the API under one token. Share it between threads, but not across a fork.

    `client.record(sale)` blocks, and `client.record.future(sale)` returns a Future at once.
    """

    def close(self) -> None:
        """Waits until every submitted call is answered or out of time, then disconnects."""
        refuse_to_block_sdk_thread()
        self._dispatcher.close().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient, Awaiting):
    """Client's calls as coroutines: `await client.record(sale)`. Read listings with `async for`.

    Cancelling a coroutine ends the wait, and the call goes on.
    """

    async def close(self) -> None:
        """Waits until every submitted call is answered or out of time, then disconnects."""
        await self._dispatcher.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
