"""What can be checked of the image and the compose example without a container engine."""

import re
import shutil
import tomllib
from pathlib import Path

import yaml

from tests.deploy import chart
from tests.deploy.promtool import promtool
from tests.support.tools import ROOT

FOLDER = ROOT / "examples" / "compose"
SERVICES = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]


def bind_mounts(service: str) -> list[tuple[Path, Path]]:
    pairs = (volume.split(":")[:2] for volume in SERVICES[service]["volumes"])
    return [(FOLDER / source, Path(target)) for source, target in pairs]


def test_ports_are_published_on_loopback_only() -> None:
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_prometheus_accepts_its_mounted_files(tmp_path: Path) -> None:
    for source, target in bind_mounts("prometheus"):
        shutil.copy(source, tmp_path / target.name)
    assert "1 rule files found" in promtool("check", "config", tmp_path / "prometheus.yml")


def test_grafana_looks_for_the_dashboard_where_it_is_mounted() -> None:
    targets = {source.resolve(strict=True): target for source, target in bind_mounts("grafana")}
    (provider,) = yaml.safe_load((FOLDER / "grafana" / "dashboards.yaml").read_text())["providers"]
    assert targets[chart.DASHBOARD].parent == Path(provider["options"]["path"])


def test_the_build_context_holds_what_the_wheel_is_made_from() -> None:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = settings["project"]
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = ["pyproject.toml", "constraints.txt", project["readme"], *project["license-files"]]
    needed += packages
    allowed = set((ROOT / ".dockerignore").read_text().splitlines())
    assert {f"!{Path(path).parts[0]}" for path in needed} <= allowed


def test_the_image_installs_only_the_pinned_versions() -> None:
    installs = re.findall(r"pip install .*", (ROOT / "Dockerfile").read_text())
    assert installs
    assert [line for line in installs if "-c constraints.txt" not in line] == []
