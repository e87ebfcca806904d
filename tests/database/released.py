"""The latest release, taken from git's history."""

import subprocess
import sys
from pathlib import Path

from tests.support.tools import ROOT, go_without, require_tool

COMMIT = (ROOT / "scripts" / "released_commit").read_text().strip()
SCHEMA_VERSION = 1
