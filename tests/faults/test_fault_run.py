"""Replicas and a replicated database under load, while one thing after another is broken."""

import os
import random
import signal
import time
from contextlib import ExitStack, contextmanager

import pytest

from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from tests.faults.checker import check
from tests.faults.load import PLAYERS, Answer
from tests.faults.proxy import CUTS, ROUND_TRIP_MS, Proxy
from tests.faults.run import Run
from tests.faults.standby import Pair, url_with_hosts
from tests.faults.tools import sql
from tests.support.replica import Replica, run_command

SEED = int(os.environ.get("FAULT_SEED", "1"))
# The part of a soak to run, for trying it out.
SOAK_FRACTION = float(os.environ.get("SOAK_FRACTION", "1"))

SHORT = {"kill": 2, "cut": 2, "freeze": 1, "crash": 1, "fail_over": 1}
SOAK = {"kill": 36, "cut": 46, "freeze": 6, "crash": 10, "fail_over": 2}
MONEY_CALLS = {
    *("TopUp", "BatchTopUp", "Chargeback", "ReverseChargeback", "PostTransfer", "Payout"),
    *("ReversePayout", "Subscribe", "CancelSubscription", "DrainAccruals", "Record", "Settle"),
    *("BatchRecord", "Charge", "BatchCharge", "Refund", "Hold", "Capture", "Release", "Consume"),
}


class Fleet:
    """Each fault is a method, which returns once the service is whole again."""

    def __init__(self, exits, batch_size):
        self.random = random.Random(SEED)
        self.pair = Pair(exits)
        with Ledger(self.pair.url) as ledger:
            tenant_ids = [ledger.tenants.create(name) for name in ("north", "south")]
            tokens = {t: ledger.tokens.create(t, Role.BACKEND).token for t in tenant_ids}
        self.proxies = {
            member: exits.enter_context(Proxy(member.url, ROUND_TRIP_MS))
            for member in self.pair.members
        }
        proxied = url_with_hosts(proxy.port for proxy in self.proxies.values())
        # One replica is a network hop away, so it holds its locks longer than the other two.
        urls = (self.pair.url, self.pair.url, proxied)
        self.replicas = [exits.enter_context(Replica(url)) for url in urls]
        self.run = Run(tokens, self.replicas, SEED, batch_size)

    def kill(self):
        victim = self.random.choice(self.replicas)
        victim.kill()
        victim.start()

    def cut(self):
        proxy = self.proxies[self.pair.primary]
        proxy.plan(*self.random.choices([*CUTS, None, None], k=20))
        self.run.wait_for(proxy.has_struck)

    def freeze(self):
        victim, other = self.random.sample(self.replicas, 2)
        try:
            self.run.wait_for(lambda: self._freeze_with_locks(victim))
            with _at_most(10, "a frozen replica held the others up"):
                for tenant in self.run.tenants:
                    self.run.visitor(tenant, other).top_up_everyone()
        finally:
            os.killpg(victim.process.pid, signal.SIGCONT)

    def crash(self):
        self.pair.primary.crash()
        time.sleep(self.random.random())
        self.pair.primary.start()
        self.pair.wait_until_in_step()
        self._see_every_replica_resume()

    def fail_over(self):
        self.pair.fail_over()
        self._see_every_replica_resume()
        self.pair.attach_standby()

    def _freeze_with_locks(self, victim):
        os.killpg(victim.process.pid, signal.SIGSTOP)
        time.sleep(0.2)
        # The row locks of a commit give it a transaction id.
        stuck = """
            select from pg_stat_activity where backend_xid is not null
              and state = 'idle in transaction' and state_change < now() - interval '0.15 s'
        """
        if sql(self.pair.primary.url, stuck):
            return True
        os.killpg(victim.process.pid, signal.SIGCONT)
        return False

    def _see_every_replica_resume(self):
        with _at_most(5, "the service resumed after the database"):
            for replica in self.replicas:
                self.run.visitor(self.run.tenants[0], replica).top_up_everyone(owners=PLAYERS[:1])


@contextmanager
def _at_most(seconds, what):
    started = time.monotonic()
    yield
    assert (took := time.monotonic() - started) <= seconds, f"{what} by {took:.1f} s"


@pytest.fixture
def exits():
    with ExitStack() as stack:
        yield stack


def test_nothing_confirmed_is_lost_and_nothing_refused_is_kept(exits, pytestconfig):
    counts, operations, batch_size = SHORT, 5_000, 32
    if pytestconfig.getoption("--soak"):
        counts = {fault: max(1, round(count * SOAK_FRACTION)) for fault, count in SOAK.items()}
        operations, batch_size = round(1_000_000 * SOAK_FRACTION), 512
    fleet = Fleet(exits, batch_size)
    faults = [fault for fault, count in counts.items() for _ in range(count)]
    fleet.random.shuffle(faults)

    with fleet.run as run:
        for place, fault in enumerate(faults):
            # A fault strikes early in its share of the operations, so that it meets batches too.
            run.quota = operations * (place + 1) / len(faults)
            begun = operations * (place + 0.3) / len(faults)
            run.wait_for(lambda begun=begun: run.operation_count() >= begun)
            print(f"seed {SEED}: {fault} after {run.operation_count()} operations")
            getattr(fleet, fault)()
        run.quota = float("inf")
        run.wait_for(lambda: run.operation_count() >= operations)
        run.wait_for(lambda: run.confirmed().keys() >= MONEY_CALLS)

    assert any(client.retry_count for client in run.clients)
    for tenant in run.tenants:
        assert any(answer is Answer.REFUSED for _, answer, _ in tenant.answers)
        assert check(tenant, run.evidence(tenant, fleet.pair.primary.url)) == {}
    run_command(fleet.pair.url, "verify")
