"""Every suite at a tiny size. Nothing here depends on how fast it goes."""

import itertools
import math
from contextlib import nullcontext
from dataclasses import replace

import pytest

from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2
from fleetledger_server.bench import suites
from fleetledger_server.bench.calls import CASES
from fleetledger_server.bench.figures import BenchFailed, Figure, percentile, summarise
from fleetledger_server.bench.fleet import BATCH_CHARGE, open_fleet
from fleetledger_server.bench.rig import Rig, find_pgbench
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role

RPCS = {
    method.name
    for module in (ledger_pb2, backend_pb2, report_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# One figure that each must give. The command's own test runs `settle`.
EXPECTED = {
    "fleet": ("Charge, 1 a call, 64 callers", "sales/s"),
    "latency": ("Record at 50% of peak, p99", "ms"),
    "sdk": ("record, pipelined", "sales/s"),
    "drain": ("100 rows", "ms"),
    "storage": ("verify", "rows/s"),
    "hot-seller": ("Charge, one seller, split off", "of spread out"),
    "scopes": ("BatchCharge, 2 scopes, largest process", "MB"),
    "replicas": ("Charge, 2 replicas", "sales/s"),
    "overload": ("largest process, during", "MB"),
    "co-write": ("a charge, median", "ms"),
    "large": ("BatchRecord, 5,000 sales stored", "of fresh"),
}


@pytest.fixture(scope="module")
def rig(cluster):
    """Each deployment is a new tenant on the same two replicas, which are slow to start."""
    names = (f"studio-{number}" for number in itertools.count())
    with Rig(cluster.url).deploy(replicas=2) as shared, Ledger(shared.url) as ledger:

        class SharedRig(Rig):
            def deploy(self, replicas=1, **_):
                tenant = next(names)
                token = ledger.tokens.create(ledger.tenants.create(tenant), Role.BACKEND).token
                servers = shared.replicas[:replicas]
                return nullcontext(replace(shared, replicas=servers, tenant=tenant, token=token))

        yield SharedRig(cluster.url, scale=0.001)


def test_no_rpc_and_no_suite_is_left_out():
    assert sorted(case.method for case in CASES) == sorted(RPCS)
    assert {*EXPECTED, "calls", "settle"} == set(suites.SUITES)


def test_every_call_is_made_through_every_transport(rig):
    made = {(f["name"].partition(",")[0], f["through"]) for f in suites.run(rig, "calls", None)}
    assert made == {(rpc, way) for rpc in RPCS for way in ("gRPC", "JSON", "SDK", "library")}


@pytest.mark.parametrize("suite", EXPECTED)
def test_a_suite_gives_its_figures(rig, suite):
    figures = {(f["name"], f["unit"]): f for f in suites.run(rig, suite, b=1_000)}
    assert figures[EXPECTED[suite]]["median"] > 0
    for (_, unit), figure in figures.items():
        assert math.isfinite(figure["median"])
        assert figure["times_b"] == (figure["median"] / 1_000 if unit == "sales/s" else None)


def test_sales_that_were_refused_give_no_rate(rig):
    with open_fleet(rig) as worlds:
        worlds.backend.set_frozen("player-0", True)
        with pytest.raises(BenchFailed, match="were spent, but"):
            worlds.run(worlds.plan(BATCH_CHARGE.method, [1_000], world=0), callers=1)


def test_b_comes_from_pgbench(rig):
    if not (pgbench := find_pgbench()):
        pytest.skip("pgbench is not installed")
    (rate,) = rig.tpcb_rates(pgbench, scale=1, seconds=1)
    assert rate > 0


def test_repeats_give_their_median():
    figures = [Figure("a", value, "ms") for value in (9, 1, 2)] + [Figure("a", 7, "MB")]
    assert [(s.median, s.unit) for s in summarise(figures)] == [(2, "ms"), (7, "MB")]


def test_a_percentile_is_one_of_the_values():
    assert percentile(range(200, 0, -1), 99) == 198
    assert percentile([3, 8], 99) == 8
