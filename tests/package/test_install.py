"""The project as a user gets it: installed in a clean environment outside the checkout."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.manual import blocks
from tests.support.replica import Replica, environment
from tests.support.tools import ROOT, require_tool

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
UV = [find_uv_bin(), "--no-python-downloads"]


def run(*command, **options):
    env = {k: v for k, v in environment(None).items() if not k.startswith(("PYTHON", "GIT_DIR"))}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def pythons():
    """The supported interpreters at hand, oldest first."""
    names = [f"python3.{minor}" for minor in range(11, 16)]
    paths = {sys.executable, *filter(None, map(shutil.which, names))}
    if pyenv := shutil.which("pyenv"):  # Its shims lead only to the selected version.
        root = Path(run(pyenv, "root").strip())
        paths.update(path for name in names for path in root.glob(f"versions/*/bin/{name}"))
    ask = "import json, sys; print(json.dumps([sys.implementation.name, *sys.version_info[:4]]))"
    found = []
    for path in paths:
        answer = subprocess.run([path, "-c", ask], capture_output=True).stdout
        match json.loads(answer or "null"):
            case ["cpython", 3, minor, micro, "final"] if 11 <= minor < 16:
                found.append((minor, micro, str(path)))
    return [path for *_, path in sorted(found)]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the work tree as it is now, without what git ignores."""
    git, folder = require_tool("git"), tmp_path_factory.mktemp("repository")
    run(git, "init", folder)
    run(git, "--git-dir", folder / ".git", "--work-tree", ROOT, "add", "--all", cwd=ROOT)
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(git, *settings, "commit", "--no-verify", "--no-gpg-sign", "-m", "Snapshot", cwd=folder)
    run(git, "checkout", ".", cwd=folder)
    return folder


def new_environment(python, folder, *packages):
    """uv fetches the pinned dependencies, which takes pip much longer."""
    run(*UV, "venv", "--no-project", "--python", python, folder / "venv")
    install = ["pip", "install", "--python", folder / "venv"]
    run(*UV, *install, "--constraints", ROOT / "constraints.txt", *packages)
    return folder / "venv/bin"


def check_the_command(bin_folder, folder):
    command = bin_folder / "fleetledger"
    assert run(command, "--version", cwd=folder) == f"fleetledger {VERSION}\n"
    assert "trial-balance" in run(command, "--help", cwd=folder)
    assert "bo gets 25 back" in run(command, "demo", cwd=folder)
    with Replica(None, "--data-dir", folder / "data", command=[command]) as replica:
        assert replica.fetch("/metrics")
        replica.process.terminate()
        assert replica.process.wait(60) == 0


def test_the_wheel_works_on_the_newest_python(pythons, repository, tmp_path):
    run(*UV, "build", "--wheel", "--python", sys.executable, "-o", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    bin_folder = new_environment(pythons[-1], tmp_path, wheel, "pytest")
    check_the_command(bin_folder, tmp_path)

    # The manual's example of a studio's own test, which finds the fixtures by their entry point.
    (example,) = (b.code for b in blocks("docs/python-sdk.md") if "fleetledger_backend" in b.code)
    (tmp_path / "test_shop.py").write_text(example)
    assert "1 passed" in run(bin_folder / "pytest", "test_shop.py", cwd=tmp_path)


def test_pip_installs_from_git_on_the_oldest_python(pythons, repository, tmp_path):
    bin_folder = new_environment(pythons[0], tmp_path, "pip", "-r", repository / "pyproject.toml")
    run(bin_folder / "python", "-m", "pip", "install", f"git+{repository.as_uri()}", cwd=tmp_path)
    check_the_command(bin_folder, tmp_path)


def test_the_changelog_has_this_version():
    assert f"\n## {VERSION}" in (ROOT / "CHANGELOG.md").read_text()
