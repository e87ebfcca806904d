"""The chart's CronJobs for export and archive."""

import json

import pytest

from tests.deploy.chart import CRON_JOBS, EVERYTHING, helm, only, render
from tests.faults.tools import top_up
from tests.support.replica import run_command

EXPORT, ARCHIVE = CRON_JOBS["export"], CRON_JOBS["archive"]


@pytest.fixture(scope="module")
def documents():
    return render(EVERYTHING, release="r" * 53)


@pytest.fixture(scope="module")
def jobs(documents):
    return [document for document in documents if document["kind"] == "CronJob"]


def pod_of(job):
    return job["spec"]["jobTemplate"]["spec"]["template"]


def container_of(job):
    (container,) = pod_of(job)["spec"]["containers"]
    return container


def secrets_of(job):
    variables = [each for each in container_of(job)["env"] if "valueFrom" in each]
    return {each["name"]: each["valueFrom"]["secretKeyRef"]["name"] for each in variables}


def test_each_has_its_command_and_a_valid_name_and_never_overlaps(jobs):
    assert [container_of(job)["args"] for job in jobs] == [
        ["export", "--to", EXPORT["s3Url"]],
        ["archive", "--tenant", "My_Game", "--before", "400d", "--to", "/files"],
        ["archive", "--tenant", "g" * 63, "--before", "400d", "--to", "/files"],
    ]
    names = {job["metadata"]["name"] for job in jobs}
    assert (len(names), max(map(len, names))) == (3, 52)
    assert {job["spec"]["concurrencyPolicy"] for job in jobs} == {"Forbid"}


def test_the_commands_run(jobs, ledger, database_url, tmp_path):
    ledger.tenants.put_currency(ledger.tenants.create("My_Game"), "GEM")
    top_up(ledger.tenant("My_Game"), "ann")
    _, archived = (
        run_command(database_url, *container_of(job)["args"][:-1], tmp_path) for job in jobs[:2]
    )
    assert len(list(tmp_path.glob("lines/tenant=My_Game/*/*.parquet"))) == 1
    assert "nothing new to archive" in archived.stdout


def test_only_the_archive_gets_the_owners_url_and_only_the_export_its_keys(documents, jobs):
    export, archive, _ = jobs
    assert secrets_of(export) == {
        "FLEETLEDGER_DATABASE_URL": "fleetledger-db-app",
        "FLEETLEDGER_STANDBY_URL": "standby-url",
    }
    assert secrets_of(archive) == {"FLEETLEDGER_DATABASE_URL": "owner-url"}
    assert container_of(export)["envFrom"] == [{"secretRef": {"name": "lake-keys"}}]
    for word in ("lake-keys", "exporter"):
        assert [each for each in documents if word in json.dumps(each)] == [export]
    assert pod_of(archive)["spec"]["serviceAccountName"] == "ledger"


def test_a_folder_is_on_the_claim_and_the_pod_is_as_confined_as_the_server(documents, jobs):
    spec, container = pod_of(jobs[1])["spec"], container_of(jobs[1])
    assert {"name": "files", "mountPath": "/files"} in container["volumeMounts"]
    claim = {"name": "files", "persistentVolumeClaim": {"claimName": "old-history"}}
    assert claim in spec["volumes"]
    server = only(documents, "Deployment")["spec"]["template"]["spec"]
    assert spec["securityContext"] == server["securityContext"]
    assert container["securityContext"] == server["containers"][0]["securityContext"]
    assert container["resources"]["limits"] == {"memory": "2Gi"}
    assert server["containers"][0]["resources"]["limits"] == {"memory": "1Gi"}


def test_nobody_may_connect_to_their_pods(documents, jobs):
    policies = [each["spec"] for each in documents if each["kind"] == "NetworkPolicy"]
    found = [
        (policy["policyTypes"], policy.get("ingress"), policy.get("egress"))
        for job in jobs
        for policy in policies
        if policy["podSelector"]["matchLabels"].items() <= pod_of(job)["metadata"]["labels"].items()
    ]
    shut = (["Ingress"], None, None)
    assert found == [(["Ingress", "Egress"], None, EXPORT["egress"]), shut, shut]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"export": {"enabled": True}}, "exactly one of export.s3Url"),
        ({"archive": ARCHIVE | {"s3Url": "s3://b"}}, "exactly one of archive.s3Url"),
        ({"archive": ARCHIVE | {"olderThanDays": 0}}, "Set archive.tenants and"),
        ({"archive": ARCHIVE | {"tenants": []}}, "Set archive.tenants and"),
        ({"archive": {"s3Url": "/tmp/archive"}}, "s3Url"),
        ({"export": {"s3Url": "s3://key:secret@lake"}}, "s3Url"),
        ({"export": {"tenants": ["my-game"]}}, "tenants"),
    ],
)
def test_mistakes_are_refused(values, message):
    result = helm("template", values=values)
    assert (result.returncode, message in result.stderr) == (1, True), result.stderr
