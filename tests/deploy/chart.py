"""Renders the Helm chart for tests."""

import json
import subprocess
from typing import Any

import yaml

from tests.support.tools import ROOT, require_tool

CHART = ROOT / "charts" / "fleetledger"
ALERTS = CHART / "files" / "alerts.yaml"
DASHBOARD = CHART / "files" / "dashboard.json"

Document = dict[str, Any]

REQUIRED: Document = {
    "image": {"repository": "registry.example.com:5000/fleetledger"},
    "database": {"existingSecret": "serving-url"},
    "tls": {"existingSecret": "server-tls"},
}
MESH: Document = {"tls": {"existingSecret": "", "allowPlaintext": True}}
CLOUDNATIVE_PG: Document = yaml.safe_load(
    (CHART / "examples" / "cloudnative-pg-values.yaml").read_text()
)
CRON_JOBS: Document = {
    "export": {
        "enabled": True,
        "s3Url": "s3://lake/ledger?region=eu-west-1",
        "s3Secret": "lake-keys",
        "serviceAccountName": "exporter",
        "egress": [{"ports": [{"port": 443}]}],
    },
    "archive": {
        "enabled": True,
        "tenants": ["My_Game", "g" * 63],
        "olderThanDays": 400,
        "existingClaim": "old-history",
    },
}
EVERYTHING: Document = {
    **CLOUDNATIVE_PG,
    **CRON_JOBS,
    "database": CLOUDNATIVE_PG["database"] | {"standbySecret": "standby-url"},
    "imagePullSecrets": [{"name": "pull"}],
    "tls": {"clientCASecret": "game-ca"},
    "migrations": {
        "existingSecret": "owner-url",
        "servingRole": "serving",
        "podAnnotations": {"mesh": "off"},
    },
    "server": {"processes": 2, "worker": False},
    "service": {
        "type": "LoadBalancer",
        "annotations": {"internal": "true"},
        "loadBalancerSourceRanges": ["10.0.0.0/8"],
    },
    "autoscaling": {"enabled": True},
    "podDisruptionBudget": {"maxUnavailable": "25%"},
    "networkPolicy": {"enabled": True},
    "serviceMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
    "prometheusRule": {"enabled": True, "labels": {"release": "monitoring"}},
    "dashboard": {"enabled": True, "annotations": {"grafana_folder": "Money"}},
    "serviceAccountName": "ledger",
    "podAnnotations": {"mesh": "on"},
    "podLabels": {"team": "economy"},
    "priorityClassName": "high",
    "nodeSelector": {"pool": "backend"},
    "tolerations": [{"key": "backend", "operator": "Exists"}],
    "affinity": {"nodeAffinity": {}},
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    ],
}


def helm(*arguments: str, values: Document) -> subprocess.CompletedProcess[str]:
    """Runs helm on the chart with the required values, overridden by `values`."""
    merged = values | {key: base | values.get(key, {}) for key, base in REQUIRED.items()}
    return subprocess.run(
        [require_tool("helm"), *arguments, str(CHART), "--namespace=money", "--values=-"],
        input=json.dumps(merged),
        capture_output=True,
        text=True,
        timeout=60,
    )


def render(values: Document, release: str = "eu") -> list[Document]:
    result = helm("template", release, values=values)
    assert result.returncode == 0, result.stderr
    return [document for document in yaml.safe_load_all(result.stdout) if document]


def only(documents: list[Document], kind: str) -> Document:
    (document,) = (document for document in documents if document["kind"] == kind)
    return document


def pod(documents: list[Document], kind: str) -> Document:
    """The metadata and spec of a Pod, or of the pods that a Deployment or Job makes."""
    document = only(documents, kind)
    return document if kind == "Pod" else dict(document["spec"]["template"])


def container(documents: list[Document], kind: str) -> Document:
    (found,) = pod(documents, kind)["spec"]["containers"]
    return dict(found)


def environment(documents: list[Document], kind: str) -> Document:
    """Each variable's value, or its reference to a Secret."""
    return {
        variable["name"]: variable.get("value") or variable["valueFrom"]["secretKeyRef"]
        for variable in container(documents, kind)["env"]
    }


def rules(rule_file: Document) -> dict[str, Document]:
    return {rule["alert"]: rule for group in rule_file["groups"] for rule in group["rules"]}
