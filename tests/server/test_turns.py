"""Who goes next when reads or large requests have to wait."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from fleetledger_server.admission import limits, turns
from fleetledger_server.admission.gate import Admission, CallGate
from fleetledger_server.admission.limits import TOKEN_REQUEST_BYTES, TOTAL_REQUEST_BYTES
from fleetledger_server.admission.reads import Reads
from fleetledger_server.admission.turns import Turns
from ledger_core.errors import DeadlinePassed, Overloaded
from ledger_core.model.callers import Caller
from tests.support.replica import eventually


def wanted():
    return True


def caller(tenant_id, token_id):
    return Caller(tenant_id, token_id=token_id)


def fits(turn):
    try:
        with turn:
            return True
    except Overloaded:
        return False


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(limits, "TURN_WAIT_SECONDS", 0)
    monkeypatch.setattr(limits, "CHECK_CALLER_SECONDS", 0.01)


def test_large_requests_have_a_share_for_a_token_and_a_total(no_waiting):
    admission, rest = Admission(1), TOTAL_REQUEST_BYTES - 2 * TOKEN_REQUEST_BYTES

    def request(token_id, size):
        gate = CallGate(admission, caller(1, token_id), "BatchRecord", float("inf"), wanted)
        return gate.whole_call(size, only_reads=False)

    with pytest.raises(KeyError), request(1, TOKEN_REQUEST_BYTES):
        raise KeyError
    with request(1, TOKEN_REQUEST_BYTES):
        assert not fits(request(1, limits.LARGE_REQUEST_BYTES + 1))
        with request(2, TOKEN_REQUEST_BYTES):
            assert fits(request(3, rest))
            assert not fits(request(3, rest + 1))


def test_whoever_has_lately_held_least_goes_first(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now))
    line, order = Turns("reads", 1, 1, 1), []
    heavy, neighbour, light = caller(1, 1), caller(1, 2), caller(2, 3)
    for who, seconds in [(heavy, 1.0), (neighbour, 0.1), (light, 0.5)]:
        turn = line.take(who, wanted)
        clock.now += seconds
        line.give_back(turn)

    def wait_and_go(who):
        turn = line.take(who, wanted)
        order.append(who)
        line.give_back(turn)

    with ThreadPoolExecutor(3) as threads:
        blocking = line.take(caller(3, 4), wanted)
        for who in (heavy, neighbour, light):
            threads.submit(wait_and_go, who)
            eventually(lambda who=who: who.token_id in line._waiting)
        line.give_back(blocking)
    assert order == [light, neighbour, heavy]


def test_a_caller_who_has_gone_leaves_the_line():
    line = Turns("reads", 1, 1, 1)
    held = line.take(caller(1, 1), wanted)
    with pytest.raises(DeadlinePassed):
        line.take(caller(1, 2), lambda: False)
    line.give_back(held)
    assert line.take(caller(1, 3), lambda: False).since


def test_a_method_that_proved_costly_goes_one_at_a_time_for_its_token(no_waiting, monkeypatch):
    reads = Reads(6)

    def turn(token_id, method):
        return reads.turn(caller(1, token_id), method, wanted)

    with turn(1, "ListOrders"):
        assert fits(turn(1, "ListOrders"))
        monkeypatch.setattr(limits, "COSTLY_READ_CPU_SECONDS", -1)
    with turn(1, "ListOrders"):
        assert not fits(turn(1, "ListOrders"))
        assert fits(turn(1, "GetBalances")) and fits(turn(2, "ListOrders"))
