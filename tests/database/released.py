"""The latest release, installed from git's history."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.replica import Replica, environment
from tests.support.tools import ROOT, in_ci, require_tool

COMMIT = (ROOT / "scripts" / "released_commit").read_text().strip()
SCHEMA_VERSION = 1


def check_out(folder, *paths):
    """Writes the release's files, or only those below the paths, to the folder."""
    command = [require_tool("git"), "archive", COMMIT, *paths]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        reason = f"git's history lacks the released commit {COMMIT}; try `git fetch --unshallow`"
        (pytest.fail if in_ci() else pytest.skip)(reason)
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


class Release:
    """Its own packages in a folder, with this environment's dependencies."""

    def __init__(self, folder):
        source, target = check_out(folder / "source"), folder / "installed"
        install = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable]
        options = ["--offline", "--no-deps", "--no-build-isolation", "--target", target]
        subprocess.run([*install, *options, source], check=True)
        self._env = {"PYTHONPATH": str(target)}
        # -P keeps the working folder, and so today's packages, off the path.
        self._python = [sys.executable, "-P"]
        self._command = [*self._python, "-m", "fleetledger_server"]

    def run(self, url, *arguments):
        command, env = [*self._command, *arguments], environment(url, **self._env)
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

    def serve(self, url, *flags):
        return Replica(url, *flags, env=self._env, command=self._command)

    def start(self, script, *arguments):
        """Runs a program that imports the release, with pipes to its stdin and stdout."""
        command, env = [*self._python, script, *arguments], environment(None, **self._env)
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True)
