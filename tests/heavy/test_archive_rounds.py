"""The benchmark's ten rounds of writing and archiving, at a size where the bytes mean something."""

from benchmarks.archiving import archive
from fleetledger_server.bench.rig import Rig


def test_an_archived_sale_leaves_at_most_a_hundred_bytes(cluster):
    figures = archive(Rig(cluster.url, scale=0.04))
    left = [each.value for each in figures if "left in PostgreSQL" in each.name]
    assert len(left) == 2
    # The keys alone are about 93.
    assert all(80 < size <= 100 for size in left), left
