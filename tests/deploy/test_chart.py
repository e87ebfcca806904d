"""What the chart renders. Nothing here needs a cluster."""

import json
import tomllib
from pathlib import Path

import pytest
import yaml
from kubernetes_validate.utils import validate  # type: ignore[import-untyped]

from fleetledger_server.cli.serve import serve
from tests.deploy import chart
from tests.deploy.chart import Document, container, environment, only, pod, render
from tests.deploy.promtool import promtool
from tests.support.tools import ROOT

POD_KINDS = ["Deployment", "Job", "Pod"]
# kubernetes-validate has no schemas for custom resources.
CUSTOM_KINDS = {"ServiceMonitor", "PrometheusRule"}
each_profile = pytest.mark.parametrize(
    "values",
    [{}, chart.MESH, chart.CLOUDNATIVE_PG, chart.EVERYTHING],
    ids=["required", "mesh", "cloudnative-pg", "everything"],
)


@pytest.fixture(scope="module")
def default() -> list[Document]:
    return render({})


@pytest.fixture(scope="module")
def everything() -> list[Document]:
    return render(chart.EVERYTHING)


@each_profile
def test_lint_passes(values: Document) -> None:
    result = chart.helm("lint", "--strict", values=values)
    assert result.returncode == 0, result.stdout + result.stderr


@each_profile
@pytest.mark.parametrize("version", ["1.27", "1.36"])
def test_manifests_match_the_kubernetes_schemas(values: Document, version: str) -> None:
    documents = [document for document in render(values) if document["kind"] not in CUSTOM_KINDS]
    assert {validate(document, version, strict=True) for document in documents} == {version}


def test_the_default_image_tag_is_the_project_version(default: list[Document]) -> None:
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert container(default, "Deployment")["image"].endswith(f"/fleetledger:{version}")


def test_values_reach_every_setting_of_serve(everything: list[Document]) -> None:
    switches = {"server": {"pinning": False}, "database": {"allowFsyncOff": True}}
    containers = [
        container(each, "Deployment") for each in (everything, render(chart.MESH | switches))
    ]
    reached = {variable["name"] for each in containers for variable in each["env"]}
    # A pod never runs a private database.
    assert {option.envvar for option in serve.params} - reached == {"FLEETLEDGER_DATA_DIR"}


def test_a_digest_wins_over_the_tag() -> None:
    digest = "sha256:" + "a" * 64
    documents = render({"image": {"tag": "old", "digest": digest}})
    assert container(documents, "Job")["image"].endswith(f"/fleetledger@{digest}")


def test_optional_resources_are_off_until_asked_for(
    default: list[Document], everything: list[Document]
) -> None:
    kinds = {document["kind"] for document in default}
    assert kinds == {*POD_KINDS, "Service", "PodDisruptionBudget", "NetworkPolicy"}
    added = {document["kind"] for document in everything} - kinds
    assert added == {*CUSTOM_KINDS, "HorizontalPodAutoscaler", "ConfigMap", "CronJob"}


@pytest.mark.parametrize("kind", POD_KINDS)
def test_pods_are_unprivileged(default: list[Document], kind: str) -> None:
    spec = pod(default, kind)["spec"]
    assert spec["securityContext"]["runAsNonRoot"] is True
    assert spec["enableServiceLinks"] is False
    assert spec["automountServiceAccountToken"] is False
    assert container(default, kind)["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def test_selectors_match_server_pods_only() -> None:
    documents = render({"podLabels": {"app.kubernetes.io/component": "mine"}})
    selectors = [item["spec"]["selector"] for item in documents if item["kind"] == "Service"]
    selectors.append(only(documents, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"])
    labels = {kind: pod(documents, kind)["metadata"]["labels"].items() for kind in POD_KINDS}
    matches = [[kind for kind in labels if each.items() <= labels[kind]] for each in selectors]
    assert matches == [["Deployment"]] * 3


def test_only_readiness_follows_the_database(default: list[Document]) -> None:
    server = container(default, "Deployment")
    probes = [server[f"{name}Probe"]["httpGet"] for name in ("startup", "liveness", "readiness")]
    assert [probe["path"] for probe in probes] == ["/healthz", "/healthz", "/readyz"]


def test_kubernetes_waits_longer_than_the_shutdown_takes() -> None:
    documents = render({"server": {"shutdownDelaySeconds": 30, "shutdownGraceSeconds": 90}})
    assert pod(documents, "Deployment")["spec"]["terminationGracePeriodSeconds"] > 120


def test_large_numbers_are_not_written_with_an_exponent() -> None:
    documents = render({"server": {"maxConnectionAgeSeconds": 2_000_000}})
    settings = environment(documents, "Deployment")
    assert settings["FLEETLEDGER_MAX_CONNECTION_AGE_SECONDS"] == "2000000"


def test_tls_files_lie_in_mounts_that_follow_renewals(everything: list[Document]) -> None:
    settings = environment(everything, "Deployment")
    mounts = container(everything, "Deployment")["volumeMounts"]
    folders = {Path(mount["mountPath"]) for mount in mounts if "subPath" not in mount}
    for name in ("CERT", "KEY", "CLIENT_CA"):
        assert Path(settings[f"FLEETLEDGER_TLS_{name}"]).parent in folders
    assert "FLEETLEDGER_ALLOW_PLAINTEXT" not in settings


def test_a_mesh_gets_plaintext() -> None:
    settings = environment(render(chart.MESH), "Deployment")
    assert settings["FLEETLEDGER_ALLOW_PLAINTEXT"] == "true"
    assert "FLEETLEDGER_TLS_CERT" not in settings


def test_migrations_use_the_serving_url_by_default(default: list[Document]) -> None:
    url = environment(default, "Job")["FLEETLEDGER_DATABASE_URL"]
    assert url == {"name": "serving-url", "key": "uri"}


def test_the_server_never_sees_the_migration_url(everything: list[Document]) -> None:
    settings = environment(everything, "Job")
    assert settings["FLEETLEDGER_DATABASE_URL"]["name"] == "owner-url"
    assert settings["FLEETLEDGER_SERVING_ROLE"] == "serving"
    assert "owner-url" not in json.dumps(only(everything, "Deployment"))


def test_an_upgrade_leaves_the_replica_count_to_the_autoscaler(everything: list[Document]) -> None:
    assert "replicas" not in only(everything, "Deployment")["spec"]


def test_metrics_are_scraped_once_and_not_through_the_load_balancer(
    everything: list[Document],
) -> None:
    selector = only(everything, "ServiceMonitor")["spec"]["selector"]["matchLabels"].items()
    services = [document for document in everything if document["kind"] == "Service"]
    (scraped,) = (item for item in services if selector <= item["metadata"]["labels"].items())
    with_ops = [item for item in services if "ops" in {p["name"] for p in item["spec"]["ports"]}]
    assert with_ops == [scraped]
    assert scraped["spec"]["clusterIP"] == "None"


def test_by_default_anybody_may_call_and_only_monitoring_may_scrape(
    default: list[Document],
) -> None:
    calls, scrapes = only(default, "NetworkPolicy")["spec"]["ingress"]
    assert calls == {"ports": [{"port": "grpc"}, {"port": "http"}]}
    assert scrapes["ports"] == [{"port": "ops"}]
    helm_test, monitoring = scrapes["from"]
    assert helm_test["podSelector"]["matchLabels"]["app.kubernetes.io/component"] == "test"
    namespace = {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}
    assert monitoring == {"namespaceSelector": namespace}


def test_metrics_are_opened_only_by_name() -> None:
    kinds = {document["kind"] for document in render({"networkPolicy": {"openMetrics": True}})}
    assert "NetworkPolicy" not in kinds
    documents = render({"networkPolicy": {"openMetrics": True, "enabled": True}})
    calls, scrapes = only(documents, "NetworkPolicy")["spec"]["ingress"]
    assert (calls["from"], scrapes) == ([{"podSelector": {}}], {"ports": [{"port": "ops"}]})


def test_the_migration_guards_rollbacks_and_gives_up_before_its_deadline(
    default: list[Document],
) -> None:
    job = only(default, "Job")
    assert "pre-rollback" in job["metadata"]["annotations"]["helm.sh/hook"].split(",")
    wait_seconds = int(environment(default, "Job")["FLEETLEDGER_WAIT_SECONDS"])
    assert (job["spec"]["backoffLimit"] + 1) * wait_seconds < job["spec"]["activeDeadlineSeconds"]


def test_the_example_database_promotes_only_a_standby_that_has_every_commit() -> None:
    cluster = yaml.safe_load((chart.CHART / "examples" / "cloudnative-pg-cluster.yaml").read_text())
    synchronous = cluster["spec"]["postgresql"]["synchronous"]
    assert synchronous == {"method": "any", "number": 1, "failoverQuorum": True}


def test_empty_peer_lists_admit_only_the_helm_test() -> None:
    documents = render({"networkPolicy": {"enabled": True, "clients": [], "monitoring": []}})
    (rule,) = only(documents, "NetworkPolicy")["spec"]["ingress"]
    (peer,) = rule["from"]
    assert rule["ports"] == [{"port": "ops"}]
    labels = pod(documents, "Pod")["metadata"]["labels"]
    assert peer["podSelector"]["matchLabels"].items() <= labels.items()


def test_alerts_select_this_release(everything: list[Document], tmp_path: Path) -> None:
    (endpoint,) = only(everything, "ServiceMonitor")["spec"]["endpoints"]
    selector = f'{{job="{endpoint["relabelings"][0]["replacement"]}",namespace="money"'
    spec = only(everything, "PrometheusRule")["spec"]
    rules = chart.rules(spec)
    assert rules.keys() == chart.rules(yaml.safe_load(chart.ALERTS.read_text())).keys()
    for rule in rules.values():
        assert rule["expr"].count(selector) == rule["expr"].count("{") > 0
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(spec))
    assert f"{len(rules)} rules found" in promtool("check", "rules", tmp_path / "rules.yaml")


def test_alerts_can_be_left_out_and_linked_elsewhere() -> None:
    url = "https://wiki.example.com/runbooks"
    settings = {"enabled": True, "disabled": ["FleetledgerBadTokens"], "runbookUrl": url}
    rules = chart.rules(only(render({"prometheusRule": settings}), "PrometheusRule")["spec"])
    assert "FleetledgerBadTokens" not in rules
    assert rules["FleetledgerDown"]["annotations"]["runbook_url"] == f"{url}#fleetledgerdown"


def test_the_config_map_holds_the_dashboard_unchanged(everything: list[Document]) -> None:
    assert only(everything, "ConfigMap")["data"]["fleetledger.json"] == chart.DASHBOARD.read_text()


def test_the_longest_release_name_gives_valid_names() -> None:
    documents = render(chart.EVERYTHING, release="r" * 53)
    assert max(len(document["metadata"]["name"]) for document in documents) <= 63
