"""Helm installs the released chart on a real API server, upgrades it, and rolls back.

No pod can run, so the test stands in for the Job controller, and asks whether each pod would be
admitted under the restricted Pod Security level.
"""

import json
import time
import tomllib
import urllib.error

import pytest

from tests.database.released import check_out
from tests.deploy.chart import CHART, CRON_JOBS, REQUIRED
from tests.heavy.kubernetes import api_server
from tests.support.tools import ROOT

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
PODS = "/api/v1/namespaces/money/pods"
JOBS = "/apis/batch/v1/namespaces/money/jobs"
SCHEDULES = "/apis/batch/v1/namespaces/money/cronjobs"
DEPLOYMENT = "/apis/apps/v1/namespaces/money/deployments/fleetledger"
POLICIES = "/apis/networking.k8s.io/v1/namespaces/money/networkpolicies"
MOMENT = "2020-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as running:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        running.ask("POST", "/api/v1/namespaces", {"metadata": {"name": "money", "labels": labels}})
        yield running


def admitted_tag(server, template):
    """Raises unless such a pod may be created. Gives its image's tag."""
    pod = {"metadata": {"name": "trial"}, "spec": template["spec"]}
    (container,) = server.ask("POST", f"{PODS}?dryRun=All", pod)["spec"]["containers"]
    return container["image"].rpartition(":")[2]


def finish(server, job, succeeds):
    kinds = ("SuccessCriteriaMet", "Complete") if succeeds else ("FailureTarget", "Failed")
    status = {"startTime": MOMENT, "conditions": [{"type": k, "status": "True"} for k in kinds]}
    status |= {"succeeded": 1, "completionTime": MOMENT} if succeeds else {"failed": 1}
    server.ask("PATCH", f"{JOBS}/{job['metadata']['name']}/status", {"status": status})


def helm(server, *arguments, migration_succeeds=True):
    """Gives the tags of the migration Jobs that it ran, and the Deployment's tag afterwards."""
    migrations = []
    with server.helm(*arguments, "--namespace=money", "--timeout=60s") as process:
        while process.poll() is None:
            for job in server.ask("GET", JOBS)["items"]:
                if not job["status"]:
                    migrations.append(admitted_tag(server, job["spec"]["template"]))
                    finish(server, job, migration_succeeds)
            time.sleep(0.1)
        assert (process.returncode == 0) == migration_succeeds, process.stdout.read()
    return migrations, admitted_tag(server, server.ask("GET", DEPLOYMENT)["spec"]["template"])


def test_the_namespace_refuses_an_unrestricted_pod(server):
    with pytest.raises(urllib.error.HTTPError) as caught:
        admitted_tag(server, {"spec": {"containers": [{"name": "any", "image": "any:1"}]}})
    assert b"violates PodSecurity" in caught.value.read()


def test_the_released_chart_upgrades_and_rolls_back(server, tmp_path):
    released = check_out(tmp_path, "charts") / "charts" / "fleetledger"
    values = tmp_path / "values.json"
    values.write_text(json.dumps(REQUIRED))
    assert helm(server, "install", "fleetledger", released, "-f", values) == (["0.1.0"], "0.1.0")
    assert server.ask("GET", POLICIES)["items"] == []

    upgrade = ("upgrade", "fleetledger", CHART, "--reset-then-reuse-values")
    assert helm(server, *upgrade, migration_succeeds=False) == ([VERSION], "0.1.0")
    assert helm(server, *upgrade) == ([VERSION], VERSION)
    assert len(server.ask("GET", POLICIES)["items"]) == 1

    # Revision 3 is this chart. Its Job keeps a later release's pods if it cannot serve the schema.
    assert helm(server, *upgrade, "--set=image.tag=later") == (["later"], "later")
    back = ("rollback", "fleetledger", "3")
    assert helm(server, *back, migration_succeeds=False) == ([VERSION], "later")
    assert helm(server, *back) == ([VERSION], VERSION)
    assert helm(server, "rollback", "fleetledger", "1") == ([], "0.1.0")
    assert server.ask("GET", POLICIES)["items"] == []


def test_the_cron_jobs_are_accepted_and_their_pods_admitted(server, tmp_path):
    account = {"metadata": {"name": CRON_JOBS["export"]["serviceAccountName"]}}
    server.ask("POST", "/api/v1/namespaces/money/serviceaccounts", account)
    values = tmp_path / "values.json"
    values.write_text(json.dumps(REQUIRED | CRON_JOBS))
    helm(server, "upgrade", "--install", "fleetledger", CHART, "-f", values)
    jobs = [each["spec"]["jobTemplate"] for each in server.ask("GET", SCHEDULES)["items"]]
    assert [admitted_tag(server, job["spec"]["template"]) for job in jobs] == [VERSION] * 3
    assert len(server.ask("GET", POLICIES)["items"]) == 3
