"""Which writes are let through to the commit queue."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from fleetledger_server.admission import limits
from fleetledger_server.admission.writes import Writes
from fleetledger_server.api.edge import Edge
from fleetledger_server.api.methods import CallError, Exchange
from fleetledger_server.telemetry.metrics import Metrics
from ledger_core.errors import Overloaded
from ledger_core.model.callers import Caller, Role
from tests.faults.tools import available, holding_every_shard, new_tenant
from tests.support.replica import eventually

NEVER = float("inf")


def flood(writes, tenant_id, token_ids):
    for token_id in token_ids:
        with pytest.raises(Overloaded):
            for _ in range(1_000):
                writes.enter(Caller(tenant_id, token_id=token_id), 256, NEVER)


def test_a_flood_leaves_room_for_other_tokens_and_tenants():
    writes = Writes()
    flood(writes, 1, [1])
    assert writes.weight == limits.TOKEN_WEIGHT
    flood(writes, 1, [2, 3])
    assert writes.weight == limits.TENANT_WEIGHT + 256
    flood(writes, 2, range(10, 60))
    flood(writes, 3, [4])
    assert writes.weight == 2 * limits.TENANT_WEIGHT + limits.LITTLE_WEIGHT


def test_no_number_of_callers_takes_the_queue_past_its_ceiling():
    writes = Writes()
    for tenant_id in range(1, 1_000):
        flood(writes, tenant_id, [tenant_id])
    assert writes.weight == limits.CEILING_WEIGHT


def test_a_write_that_would_wait_out_half_of_its_deadline_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 100.0)
    writes, flooder = Writes(), Caller(1, token_id=1)
    for _ in range(11):
        ahead = writes.enter(flooder, 1_024, NEVER)
    writes.note_pace(flooder, ahead, seconds=2.0)
    writes.leave(flooder, 1_024)

    # Ten commits of a fifth of a second each are ahead of the flooding token's next write.
    with pytest.raises(Overloaded):
        writes.check_room(flooder, 103.9)
    writes.check_room(flooder, 104.1)
    writes.check_room(Caller(1, token_id=2), 100.5)


def test_a_full_queue_answers_resource_exhausted(database_url, ledger, monkeypatch):
    monkeypatch.setattr(limits, "TOKEN_WEIGHT", 1)
    tenant = new_tenant(ledger)
    flooder, other = (ledger.tokens.create(tenant.caller.tenant_id, Role.BACKEND) for _ in "ab")
    edge = Edge(ledger, Metrics(), pool_size=1)
    method = edge.methods["/fleetledger.v1.BackendService/TopUp"]

    def send(token, top_up_id):
        request = method.request_class(
            top_up_id=top_up_id, owner_id="ann", currency="GEM", amount_micros=1
        )
        exchange = Exchange(lambda: request, str, 0, 30, lambda: True)
        return edge.call(method, f"Bearer {token.token}", exchange)

    with ThreadPoolExecutor() as threads:
        with holding_every_shard(database_url, tenant.caller.tenant_id):
            admitted = [threads.submit(send, flooder, "first"), threads.submit(send, other, "b")]
            eventually(lambda: edge.admission.writes.weight == 2)
            with pytest.raises(CallError) as refusal:
                send(flooder, "second")
        assert refusal.value.code is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert all(call.result() for call in admitted)
    assert (available(tenant, "ann"), edge.admission.writes.weight) == (2, 0)
