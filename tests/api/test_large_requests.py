"""Large requests take turns, and one token cannot take them all."""

import pytest

from fleetledger_server.admission.large_requests import TOKEN_BYTES, TOTAL_BYTES, LargeRequests
from ledger_core.errors import Overloaded

PASSED = 0.0


def fits(large, token_id, size):
    try:
        with large.turn(token_id, size, PASSED):
            return True
    except Overloaded:
        return False


def test_a_token_has_a_share_and_all_tokens_a_total():
    large, rest = LargeRequests(), TOTAL_BYTES - 2 * TOKEN_BYTES
    with large.turn(1, TOKEN_BYTES, PASSED):
        assert not fits(large, 1, 1)
        with large.turn(2, TOKEN_BYTES, PASSED):
            assert fits(large, 3, rest)
            assert not fits(large, 3, rest + 1)


def test_a_failed_request_gives_its_turn_back():
    large = LargeRequests()
    with pytest.raises(KeyError), large.turn(1, TOKEN_BYTES, PASSED):
        raise KeyError
    assert fits(large, 1, TOKEN_BYTES)
