"""Finds the machine's PostgreSQL server programs."""

import glob
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from ledger_core.errors import SetupError

OLDEST_MAJOR = 15
BINDIR_VARIABLE = "FLEETLEDGER_PG_BINDIR"

# Most packagers keep the server programs off PATH, so that versions can sit side by side.
_USUAL_PLACES = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/local/pgsql/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
    "/opt/conda/bin",
)


def find_binaries(*, prefer_major: int | None = None) -> Path:
    """The folder holding `postgres` and `initdb`: the one configured, or else the newest.

    `prefer_major` keeps existing data usable after a newer PostgreSQL is installed beside its own.
    """
    if configured := os.environ.get(BINDIR_VARIABLE):
        bindir = Path(configured).expanduser().absolute()
        if (major_version(bindir) or 0) < OLDEST_MAJOR:
            raise SetupError(
                f"{BINDIR_VARIABLE} is {configured}, "
                f"which holds no postgres and initdb of version {OLDEST_MAJOR} or later"
            )
        return bindir

    by_major: dict[int, Path] = {}
    for bindir in _candidates():
        major = major_version(bindir)
        if major is not None and major >= OLDEST_MAJOR:
            by_major.setdefault(major, bindir)
    if not by_major:
        raise SetupError(
            f"PostgreSQL {OLDEST_MAJOR} or later was not found: install it (apt install postgresql,"
            " dnf install postgresql-server or brew install postgresql@18), "
            f"or set {BINDIR_VARIABLE} or FLEETLEDGER_DATABASE_URL"
        )
    return by_major[prefer_major if prefer_major in by_major else max(by_major)]


def major_version(bindir: Path) -> int | None:
    """The version of the server in `bindir`, or None if there is no working one."""
    if not os.access(bindir / "initdb", os.X_OK):
        return None
    try:
        answer = subprocess.run(
            [bindir / "postgres", "--version"], capture_output=True, text=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(match[1]) if match else None


def _candidates() -> Iterator[Path]:
    # The interpreter's own folder counts, since an environment may be used without activating it.
    for folder in (*os.get_exec_path(), os.path.dirname(sys.executable)):
        if program := shutil.which("postgres", path=folder):
            # A link on PATH may have no initdb beside it, but its target does.
            yield Path(program).resolve().parent
    for pattern in _USUAL_PLACES:
        yield from map(Path, sorted(glob.glob(pattern)))
    if conda_prefix := os.environ.get("CONDA_PREFIX"):
        yield Path(conda_prefix, "bin")
