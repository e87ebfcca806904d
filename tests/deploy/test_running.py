"""The chart's commands start a real server, and the dashboard reads a real Prometheus."""

import itertools
import json
import re
import subprocess
import urllib.parse
import urllib.request

import pytest
import yaml

from tests.deploy import chart
from tests.deploy.test_dashboard import PANELS
from tests.sdk.certificates import write_identity
from tests.server.probes import Scrape, status_of
from tests.server.test_tls import answers
from tests.support.api import order, refused, sale
from tests.support.postgres import HOST, free_port
from tests.support.replica import Replica, eventually, run_command
from tests.support.tools import ROOT, require_tool

QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
SUFFIXES = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}


@pytest.fixture(scope="module")
def replica(database_url):
    with Replica(database_url) as running:
        yield running


def test_the_rendered_pods_migrate_serve_and_pass_their_test(cluster, tmp_path):
    url = cluster.create_database()
    ports = {name: free_port() for name in ("grpc", "http", "ops")}
    console_port = free_port()
    documents = chart.render(
        {
            "ports": ports,
            "console": {"enabled": True, "port": console_port},
            "server": {"listenHost": HOST, "processes": 2, "worker": False},
            "tls": {"clientCASecret": "game-ca"},
        }
    )
    identity = write_identity(tmp_path, "server")

    def as_in_the_pod(kind):
        """Its arguments and environment, with the Secrets filled in."""
        container = chart.container(documents, kind)
        assert container["command"] == ["fleetledger"]
        mounts = tuple(mount["mountPath"] + "/" for mount in container.get("volumeMounts", ()))
        return container["args"], {
            name: url if isinstance(v, dict) else str(identity) if v.startswith(mounts) else v
            for name, v in chart.environment(documents, kind).items()
        }

    arguments, environment = as_in_the_pod("Job")
    run_command(None, *arguments, env=environment)

    arguments, environment = as_in_the_pod("Deployment")
    assert arguments == ["serve"]
    documented = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in environment if f"`{name}`" not in documented] == []

    class Pod(Replica):
        def start(self):
            self.address, self.http_address, self.ops_address = (
                f"{HOST}:{port}" for port in ports.values()
            )
            self.console_address = f"{HOST}:{console_port}"
            super().start()

    with Pod(None, env=environment) as pod:
        assert (answers(pod, identity, identity), answers(pod, identity)) == ({True}, {False})
        container = chart.container(documents, "Deployment")
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert status_of(pod, container[probe]["httpGet"]["path"]) == 200
        command, service = chart.container(documents, "Pod")["args"]
        run_command(None, command, f"{HOST}:{service.rpartition(':')[2]}")
        assert json.loads(pod.output().splitlines()[0])["level"] == "info"


def test_the_dashboard_and_the_alerts_name_only_real_metrics(replica):
    served = {f.name + suffix for f in Scrape(replica).families for suffix in SUFFIXES[f.type]}
    named = set(
        re.findall(r"\bfleetledger_\w+", chart.DASHBOARD.read_text() + chart.ALERTS.read_text())
    )
    assert len(named) > 20
    assert named <= served


@pytest.fixture
def prometheus(replica, tmp_path):
    """Gives a function that runs a query."""
    job = {"job_name": "fleetledger", "static_configs": [{"targets": [replica.ops_address]}]}
    config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"{HOST}:{free_port()}"
    command = [
        require_tool("prometheus"),
        "--config.file=prometheus.yml",
        f"--storage.tsdb.path={tmp_path / 'data'}",
        f"--web.listen-address={address}",
    ]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(text):
        text = re.sub(r"\$(namespace|job|tenant)", ".*", text).replace("$__rate_interval", "2m")
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
        try:
            with direct.open(url, timeout=20) as reply:
                return [float(each["value"][1]) for each in json.load(reply)["data"]["result"]]
        except OSError:
            return []

    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            yield query
        finally:
            process.kill()


def play_a_round(studio, number):
    studio.top_up("ada", 1_000)
    studio.Record(scope="arena", sale=sale(f"cape-{number}", "ada", 100, "maker"))
    studio.Charge(sale=sale(f"hat-{number}", "ada", 100, "maker"))
    studio.Refund(refund_id=f"back-{number}", order=order(f"hat-{number}", "ada"))
    studio.Hold(sale=sale(f"entry-{number}", "ada", 10), ttl={"seconds": 60})
    with refused("INSUFFICIENT_FUNDS"):
        studio.Charge(sale=sale("yacht", "bob", 10))


def test_every_panel_gets_data_from_a_loaded_server(prometheus, studio):
    rounds = itertools.count()

    def shows_sales():
        play_a_round(studio, next(rounds))
        rates = prometheus('rate(fleetledger_money_moved_micros_total{kind="hold"}[2m])')
        return rates and rates[0] > 0

    eventually(shows_sales, 60)
    assert [query for query in QUERIES if not prometheus(query)] == []
    # Many queries fall back to 0 when they match nothing. These had something to match.
    for matcher in ('"OK"', 'reason!~"OK', "top_up", '"sale"', '"refund|', '"hold|', '"Record|'):
        (query,) = (query for query in QUERIES if matcher in query)
        assert max(prometheus(query)) > 0, query
