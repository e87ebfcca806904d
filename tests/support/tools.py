"""Finds the outside programs that some tests drive."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
_TOOLS_BIN = ROOT / ".tools" / "bin"


def require_tool(name: str) -> str:
    """The path of a program."""
    folders = [*os.get_exec_path(), str(_TOOLS_BIN), "/usr/sbin"]
    if path := shutil.which(name, path=os.pathsep.join(folders)):
        return path
    return go_without(name)


def go_without(name: str) -> NoReturn:
    """Skips the test, except in CI, where nobody would see."""
    reason = f"{name} is not installed; the make targets install it where they can"
    if in_ci():
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() in ("true", "1")
