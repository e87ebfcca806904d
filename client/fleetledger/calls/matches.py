"""Handing a match its token: the backend's call, and the game server's."""

import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from fleetledger.calls.base import Calls
from fleetledger.calls.forms import call
from fleetledger.connection import Connection
from fleetledger.decoding import decode
from fleetledger.futures import Future
from fleetledger.inputs import Allowance, each_to_proto
from fleetledger.records import Record
from fleetledger.results import NewToken
from fleetledger.v1 import backend_pb2, ledger_pb2


class Match(Record, frozen=True):
    token_id: str
    expire_time: datetime
    # Empty once a server has the token.
    code: str
    code_expire_time: datetime | None

    def __repr__(self) -> str:
        return f"Match(token_id={self.token_id!r})"


class MatchToken(NewToken, frozen=True):
    scope: str


class MatchCalls(Calls):
    _connection: Connection

    @call
    def start_match(
        self,
        request_id: str,
        scope: str,
        allowances: Iterable[Allowance] = (),
        *,
        ttl: timedelta | None = None,
        code_ttl: timedelta | None = None,
        label: str | None = "",
        stored_bytes_per_hour: int | None = None,
    ) -> Future[Match]:
        """Makes the scope a token, grants the allowances, and gives a code for the server."""
        request = backend_pb2.StartMatchRequest(
            request_id=request_id,
            scope=scope,
            allowances=each_to_proto("allowances", allowances),
            ttl=ttl,
            code_ttl=code_ttl,
            label=label,
            stored_bytes_per_hour=stored_bytes_per_hour,
        )
        return self._whole(request, Match)

    @call
    def exchange_code(self, nonce: str | None = None) -> Future[MatchToken]:
        """For a client that was given a code as its token. From then on it uses the real one.

        The client has a nonce of its own. Give one only if another process may have to ask again.
        """

        def adopt(response: Any) -> MatchToken:
            self._connection.set_token(response.token)
            return decode(MatchToken, response)

        request = ledger_pb2.ExchangeCodeRequest(nonce=self._nonce if nonce is None else nonce)
        return self._dispatcher.submit(request, adopt)

    @cached_property
    def _nonce(self) -> str:
        return secrets.token_hex(16)
