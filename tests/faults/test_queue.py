"""Whose turn comes next in the committer's queue."""

from types import SimpleNamespace

from ledger_core.commit import queue as queueing
from ledger_core.commit.queue import Request, RequestQueue
from ledger_core.model.callers import Caller
from ledger_core.postgres.failures import Blocked
from ledger_core.rules.actions import Logged
from ledger_core.rules.catalogue import PutCatalogue
from ledger_core.rules.purchases import Charges
from tests.support.sales import sale_of


def request(tenant_id, token_id, weight=1, waits_for_locks=True):
    caller = Caller(tenant_id, token_id=token_id)
    return Request(
        caller,
        [SimpleNamespace(weight=weight, changes_offers=False)],
        float("inf"),
        waits_for_locks,
    )


def flood(queue, tenant_id, token_ids):
    for token_id in token_ids:
        queue.put(*[request(tenant_id, token_id, 256) for _ in range(16)])


def commits_until(queue, wanted):
    taken = None
    for count in range(1, 1_000):
        if wanted in (taken := queue.take(taken)):
            return count
    return None


def test_flooding_tokens_do_not_starve_another_of_their_tenant():
    queue = RequestQueue()
    flood(queue, 1, [1, 2])
    queue.put(modest := request(1, 3))
    assert commits_until(queue, modest) <= 3


def test_flooding_tenants_do_not_starve_another():
    queue = RequestQueue()
    for tenant_id in (1, 2, 3):
        flood(queue, tenant_id, range(tenant_id * 100, tenant_id * 100 + 5))
    queue.put(modest := request(4, 4))
    assert commits_until(queue, modest) <= 4


def test_the_workers_requests_go_on_under_a_flood():
    queue = RequestQueue()
    flood(queue, 1, [1, 2])
    queue.put(expiry := request(1, 0))
    assert commits_until(queue, expiry) <= 3


def test_a_request_heavier_than_a_commit_goes_alone_in_its_turn():
    queue = RequestQueue()
    queue.put(first := request(1, 1), request(1, 1, queueing.COMMIT_WEIGHT), request(1, 1))
    queue.put(heavy := request(1, 2, 5_000))
    assert (taken := queue.take(None)) == [first]
    assert queue.take(taken) == [heavy]


def test_only_so_many_requests_wait_for_a_stuck_lock():
    queue = RequestQueue()
    waits_for_locks = [request(1, 1) for _ in range(queueing.ASIDE_REQUESTS + 1)]
    queue.set_aside(
        [impatient := request(1, 0, waits_for_locks=False), *waits_for_locks], is_stuck=True
    )
    assert queue.take(None) == waits_for_locks[:-1]
    assert isinstance(waits_for_locks[-1].result, Blocked) and isinstance(impatient.result, Blocked)


def test_a_single_call_waits_for_a_light_commit_but_not_for_a_heavy_one():
    queue = RequestQueue()
    queue.put(request(1, 5, queueing.LIGHT_WEIGHT))
    queue.take(None)
    queue.put(first := request(1, 1))
    assert queue.take(None) == [first]
    queue.put(second := request(1, 2))
    queue.put(other_tenants := request(2, 3))
    assert queue.take(None) == [other_tenants]
    assert queue.take([first]) == [second]


def test_no_request_fails_while_its_lock_may_only_be_busy():
    queue = RequestQueue()
    waiting = [request(1, 0, waits_for_locks=False) for _ in range(queueing.ASIDE_REQUESTS + 1)]
    queue.set_aside(waiting, is_stuck=False)
    assert queue.take(None) == waiting


def test_light_commits_of_tenants_are_shared_unless_one_has_met_trouble():
    queue = RequestQueue()
    queue.put(*(light := [request(n, n) for n in range(1, 4)]), heavy := request(4, 4, 256))
    assert (taken := queue.take(None)) == light
    queue.put_back(light[:1])
    queue.put(later := request(5, 5))
    assert [queue.take(taken), queue.take(None), queue.take(None)] == [[heavy], light[:1], [later]]


def test_sales_from_a_stock_and_changes_to_offers_have_commits_of_their_own():
    caller, queue = Caller(1, token_id=1), RequestQueue()
    operations = [
        Charges(caller, "", [sale_of("o", "ann", "GEM", 1, sku=sku)]) for sku in ("hat", "rare", "")
    ]
    operations.append(Logged(caller, [PutCatalogue([("skin", 1)], [])]))
    hat, rare, plain, put = (
        Request(caller, [o], float("inf"), True, None, {"rare"}) for o in operations
    )
    queue.put(hat, rare, put, plain)
    assert [queue.take(None) for _ in range(3)] == [[hat, plain], [rare], [put]]
