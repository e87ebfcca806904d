"""One PostgreSQL for the run, one database and replica for each file, one tenant for each test."""

import itertools
import os

import pytest

from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from ledger_core.postgres.schema import migrate
from tests.support.api import Studio
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import Cluster
from tests.support.replica import Replica, run_command

_tenant_numbers = itertools.count(1)
# Given no credentials, an S3 client would ask a cloud's metadata address for some.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run the fault tests at full length")


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture(scope="session")
def pgbouncer(cluster):
    with PgBouncer(cluster) as running:
        yield running


@pytest.fixture(scope="session")
def new_database(cluster):
    """Makes a migrated, empty database and returns its URL."""
    template = cluster.create_database()
    migrate(template)
    return lambda: cluster.create_database(template)


@pytest.fixture(scope="module")
def database_url(new_database, request):
    """Whatever a file's tests did, `verify` must find nothing afterwards."""
    url = new_database()
    if os.environ.get("FLEETLEDGER_TEST_PGBOUNCER"):
        url = request.getfixturevalue("pgbouncer").in_front_of(url)
    yield url
    run_command(url, "verify")


@pytest.fixture(scope="module")
def ledger(database_url):
    """The library, in the test's own process."""
    with Ledger(database_url) as opened:
        yield opened


@pytest.fixture(scope="module")
def replica(database_url):
    """With no worker, so that nothing happens unless the test makes it."""
    with Replica(database_url, "--no-worker") as running:
        yield running


@pytest.fixture
def worker(database_url):
    """A further replica that does the background work."""
    with Replica(database_url) as running:
        yield running


@pytest.fixture
def new_studio(ledger, replica):
    """Makes a tenant with the currency GEM. Other keywords are the API's settings."""

    def create(fee=1_000, step=1, shards=16, **settings):
        name = f"studio-{next(_tenant_numbers)}"
        tenant_id = ledger.tenants.create(name, shards)
        token = ledger.tokens.create(tenant_id, Role.BACKEND).token
        studio = Studio(replica.channel, token, name, tenant_id)
        studio.PutCurrency(currency={"code": "GEM", "fee_basis_points": fee, "step_micros": step})
        if settings:
            studio.UpdateSettings(settings=settings)
        return studio

    return create


@pytest.fixture
def shelf_of(database_url, ledger, tmp_path):
    """Gives what archives a studio's history into a folder of the test's own."""
    # Only here, so that the other tests run without the extra for Parquet.
    from tests.support.archive import Shelf

    return lambda studio: Shelf(database_url, ledger, studio.name, tmp_path / "place")


@pytest.fixture
def studio(new_studio):
    return new_studio()
