"""The private PostgreSQL keeps its data, stays private, and never outlives its owner."""

import contextlib
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from fleetledger_server.embedded_postgres import (
    PrivatePostgres,
    binaries,
    default_data_dir,
    find_binaries,
    running_url,
)
from ledger_core.errors import SetupError
from tests.support.replica import eventually

# Stands in for `serve`: owns a database, and on Ctrl-C still has a write to finish.
OWNER = """
import signal, sys, time
from pathlib import Path
import psycopg
from fleetledger_server.embedded_postgres import PrivatePostgres

signal.signal(signal.SIGINT, signal.default_int_handler)
with PrivatePostgres(Path(sys.argv[1])) as database:
    connection = psycopg.connect(database.url, autocommit=True)
    connection.execute("CREATE TABLE notes AS SELECT 'started' AS note")
    try:
        print(database.url, flush=True)
        time.sleep(120)
    except KeyboardInterrupt:
        time.sleep(0.5)
        connection.execute("UPDATE notes SET note = 'drained'")
"""

only_as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def ask(url: str, query: str) -> Any:
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchall()[0][0]


def socket_dir(url: str) -> Path:
    return Path(str(conninfo_to_dict(url)["host"]))


def mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def postmaster_pid(data_dir: Path) -> int:
    return int((data_dir / "postgres" / "postmaster.pid").read_text().split()[0])


def refusal(database: PrivatePostgres) -> str:
    with pytest.raises(SetupError) as caught, database:
        pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


@contextlib.contextmanager
def owner_process(data_dir: Path) -> Iterator[tuple[subprocess.Popen[str], str]]:
    command = [sys.executable, "-c", OWNER, str(data_dir)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as owner:
        try:
            assert owner.stdout is not None
            url = owner.stdout.readline().strip()
            assert url
            yield owner, url
        finally:
            owner.kill()


def fake_installation(bindir: Path, version: str) -> Path:
    bindir.mkdir()
    for program in ("postgres", "initdb"):
        (bindir / program).write_text(f"#!/bin/sh\necho '{program} (PostgreSQL) {version}'\n")
        (bindir / program).chmod(0o755)
    return bindir


@pytest.fixture
def data_dir(tmp_path: Path) -> Iterator[Path]:
    """Long, awkwardly spelled, and below a folder that other users cannot enter."""
    tmp_path.chmod(0o700)
    yield tmp_path / ("a long name " * 12) / "it's $spelled, é" / "data"
    shutil.rmtree(tmp_path)


def test_it_is_durable_and_private(data_dir: Path) -> None:
    with PrivatePostgres(data_dir, settings={"work_mem": "7MB"}) as database:
        url = database.url
        for setting in ("fsync", "synchronous_commit", "full_page_writes", "data_checksums"):
            assert ask(url, f"SHOW {setting}") == "on"
        assert ask(url, "SHOW server_encoding") == "UTF8"
        assert ask(url, "SHOW listen_addresses") == ""
        assert ask(url, "SHOW work_mem") == "7MB"
        assert mode(socket_dir(url)) == mode(data_dir) == 0o700
        assert (data_dir / "postgres").stat().st_uid != 0
    assert not socket_dir(url).exists()
    assert mode(data_dir.parents[2]) == 0o700


def test_a_second_command_can_join_it_but_not_start_it(data_dir: Path) -> None:
    assert running_url(data_dir) is None
    with PrivatePostgres(data_dir) as database:
        assert "in use" in refusal(PrivatePostgres(data_dir))
        assert running_url(data_dir) == database.url
    assert running_url(data_dir) is None


def test_ctrl_c_lets_the_owner_drain_and_a_restart_finds_the_data(data_dir: Path) -> None:
    with owner_process(data_dir) as (owner, _):
        os.killpg(owner.pid, signal.SIGINT)
        assert owner.wait(60) == 0
    assert running_url(data_dir) is None
    with PrivatePostgres(data_dir) as database:
        assert ask(database.url, "TABLE notes") == "drained"


def test_it_stops_when_its_owner_is_killed(data_dir: Path) -> None:
    with owner_process(data_dir) as (owner, url):
        owner.kill()
        eventually(lambda: not socket_dir(url).exists())
    assert not (data_dir / "postgres" / "postmaster.pid").exists()


def test_a_restart_straight_after_a_kill_waits_for_the_old_server(data_dir: Path) -> None:
    with owner_process(data_dir) as (owner, _):
        owner.kill()
    with PrivatePostgres(data_dir) as database:
        assert ask(database.url, "TABLE notes") == "started"


def test_commits_survive_a_crash_of_postgres(data_dir: Path) -> None:
    with owner_process(data_dir) as (_, url):
        os.kill(postmaster_pid(data_dir), signal.SIGKILL)
        eventually(lambda: not socket_dir(url).exists())
        assert running_url(data_dir) is None
    with PrivatePostgres(data_dir) as database:
        assert ask(database.url, "TABLE notes") == "started"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a parent-death signal")
def test_it_stops_when_its_supervisor_is_killed(data_dir: Path) -> None:
    with PrivatePostgres(data_dir):
        status = Path(f"/proc/{postmaster_pid(data_dir)}/stat").read_text()
        os.kill(int(status.rpartition(")")[2].split()[1]), signal.SIGKILL)
        eventually(lambda: not (data_dir / "postgres" / "postmaster.pid").exists())


def test_an_interrupted_set_up_is_redone_and_permissions_are_kept(data_dir: Path) -> None:
    (data_dir / "postgres.new" / "base").mkdir(parents=True)
    data_dir.chmod(0o750)
    with PrivatePostgres(data_dir) as database:
        assert ask(database.url, "SELECT current_database()") == "fleetledger"
    assert mode(data_dir) == 0o750


def test_a_failed_start_gives_the_cause_and_frees_the_folder(data_dir: Path) -> None:
    assert "work_mem" in refusal(PrivatePostgres(data_dir, settings={"work_mem": "lots"}))
    with PrivatePostgres(data_dir) as database:
        assert ask(database.url, "SELECT 1") == 1


def test_data_of_another_major_version_is_refused(data_dir: Path) -> None:
    (data_dir / "postgres").mkdir(parents=True)
    (data_dir / "postgres" / "PG_VERSION").write_text("12\n")
    assert "made by PostgreSQL 12" in refusal(PrivatePostgres(data_dir))


def test_a_file_is_no_data_folder(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    assert "FLEETLEDGER_DATA_DIR" in refusal(PrivatePostgres(tmp_path / "file"))


@only_as_root
def test_programs_out_of_the_unprivileged_users_reach_are_named(tmp_path: Path) -> None:
    tmp_path.chmod(0o700)
    bindir = fake_installation(tmp_path / "bin", "17.2")
    assert f"cannot run {bindir}" in refusal(PrivatePostgres(tmp_path / "data", bindir=bindir))


@only_as_root
def test_an_ordinary_user_can_run_it_and_root_can_take_over() -> None:
    user = pwd.getpwnam("nobody")
    # Root's interpreter and checkout may be out of that user's reach, so both are loaded first,
    # and the supervisor runs from a copy on the system's Python.
    if not os.access("/usr/bin/python3", os.X_OK):
        pytest.skip("needs /usr/bin/python3")
    script = f"""
import encodings.idna, os, shutil, sys
from pathlib import Path
import psycopg
from fleetledger_server.embedded_postgres import PrivatePostgres, postmaster

home = Path(sys.argv[1])
postmaster._SUPERVISOR = shutil.copy(postmaster._SUPERVISOR, home)
sys.executable = "/usr/bin/python3"
os.setgid({user.pw_gid})
os.setuid({user.pw_uid})
with PrivatePostgres(home / "my data") as database, psycopg.connect(database.url) as connection:
    connection.execute("CREATE TABLE notes AS SELECT 'mine' AS note")
"""
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, user.pw_uid, user.pw_gid)
        subprocess.run([sys.executable, "-c", script, home], check=True, timeout=120)
        with PrivatePostgres(Path(home, "my data")) as database:
            assert ask(database.url, "TABLE notes") == "mine"
        assert Path(home, "my data", "postgres").stat().st_uid == user.pw_uid


def test_which_binaries_are_chosen(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    old, usable, newest = (fake_installation(tmp_path / v, v) for v in ("14.9", "15.1", "19beta1"))
    monkeypatch.setattr(binaries, "_USUAL_PLACES", ())
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.delenv("FLEETLEDGER_PG_BINDIR", raising=False)

    monkeypatch.setenv("PATH", str(old))
    with pytest.raises(SetupError, match="apt install postgresql"):
        find_binaries()

    monkeypatch.setenv("PATH", f"{old}:{usable}:{newest}")
    assert find_binaries() == newest
    assert find_binaries(prefer_major=15) == usable

    monkeypatch.setenv("FLEETLEDGER_PG_BINDIR", str(usable))
    assert find_binaries() == usable
    monkeypatch.setenv("FLEETLEDGER_PG_BINDIR", str(old))
    with pytest.raises(SetupError, match="FLEETLEDGER_PG_BINDIR"):
        find_binaries()


def test_the_default_folder_follows_xdg(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    assert default_data_dir() == tmp_path / ".local/share/fleetledger"
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert default_data_dir() == tmp_path / "data/fleetledger"
