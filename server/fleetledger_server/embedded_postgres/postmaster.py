"""Creates, starts and stops one PostgreSQL cluster, as a child that cannot outlive this process."""

import contextlib
import fcntl
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from ledger_core.errors import SetupError

SUPERUSER = "postgres"

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_UNPRIVILEGED_USERS = ("fleetledger", "postgres", "nobody")
_POLL_SECONDS = 0.02
_HANDOVER_SECONDS = 60
_SHUTDOWN_SECONDS = 120
_LOG_ROTATION_BYTES = 8 * 1024 * 1024


def wait_for_lock(fd: int, seconds: float) -> bool:
    """Takes an exclusive lock that lasts until every copy of `fd` is closed."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        else:
            return True


def read_pid_file(folder: Path) -> tuple[int, str] | None:
    """The port and socket folder of a cluster that says it takes connections."""
    try:
        lines = (folder / "postmaster.pid").read_text(errors="replace").splitlines()
    except OSError:
        return None
    if len(lines) < 8 or lines[7].strip() not in ("ready", "standby"):
        return None
    return int(lines[3]), lines[4]


class Postmaster:
    """The cluster in `folder`. Its log lies beside the folder."""

    def __init__(self, bindir: Path, folder: Path) -> None:
        self._bindir = bindir
        self._folder = folder
        self.log_path = folder.with_suffix(".log")
        self._account = _choose_account(folder)
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    @property
    def running(self) -> bool:
        return self._supervisor is not None and self._supervisor.poll() is None

    def hand_over(self, path: Path) -> None:
        """Gives something that this process has just made to the user PostgreSQL runs as."""
        if self._account is not None:
            os.chown(path, *self._account, follow_symlinks=False)

    def create(self, *initdb_options: str) -> None:
        """Runs initdb. The folder appears whole or not at all, whenever this is interrupted."""
        draft = self._folder.with_suffix(".new")
        if draft.exists():
            os.close(_claim(draft))
            shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        self.hand_over(draft)
        options = [f"--username={SUPERUSER}", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        initdb = self._spawn("initdb", draft, [*options, *initdb_options])
        try:
            if initdb.wait() != 0:
                raise self._failure("could not be set up")
        finally:
            self.stop()
        draft.rename(self._folder)
        parent_fd = os.open(self._folder.parent, os.O_RDONLY)
        try:
            os.fsync(parent_fd)
        finally:
            os.close(parent_fd)

    def start(self, settings: Mapping[str, str], *, scratch: Path | None = None) -> None:
        """Returns once connections are accepted. `scratch` is removed when the server ends."""
        self.stop()
        options = [f"--{name}={value}" for name, value in settings.items()]
        began = _pid_file_stamp(self._folder)
        self._spawn("postgres", self._folder, options, scratch)
        try:
            # No time limit: crash recovery takes as long as it takes, and a failure ends the child.
            # A crash leaves a pid file that says "ready", so only a rewritten one counts.
            while _pid_file_stamp(self._folder) == began or not read_pid_file(self._folder):
                if not self.running:
                    raise self._failure("did not start")
                time.sleep(_POLL_SECONDS)
        except BaseException:
            self.stop()
            raise

    def stop(self, *, checkpoint: bool = True) -> None:
        """Ends the server. Without a checkpoint, the next start recovers as after a crash."""
        supervisor, self._supervisor = self._supervisor, None
        if supervisor is None:
            return
        assert supervisor.stdin is not None
        with supervisor.stdin as pipe:
            for number in (signal.SIGINT, signal.SIGQUIT) if checkpoint else (signal.SIGQUIT,):
                with contextlib.suppress(BrokenPipeError, subprocess.TimeoutExpired):
                    pipe.write(bytes([number]))
                    supervisor.wait(_SHUTDOWN_SECONDS)
        supervisor.poll()

    def _spawn(
        self, program: str, folder: Path, options: list[str], scratch: Path | None = None
    ) -> subprocess.Popen[bytes]:
        folder_fd = _claim(folder)
        try:
            # PostgreSQL insists on an absolute path, and its user may be unable to walk this one
            # (below /root, say). An inherited descriptor leads there without opening the parents.
            by_descriptor = f"/proc/self/fd/{folder_fd}"
            use_descriptor = self._account is not None and os.path.isdir(by_descriptor)
            path = by_descriptor if use_descriptor else str(folder)
            job = {
                "command": [str(self._bindir / program), "-D", path, *options],
                "account": self._account,
                "folder_fd": folder_fd,
                "scratch": scratch and str(scratch),
            }
            if self.log_path.exists() and self.log_path.stat().st_size > _LOG_ROTATION_BYTES:
                self.log_path.replace(self.log_path.with_suffix(".log.old"))
            with open(self.log_path, "ab", opener=_open_privately) as log:
                self._log_start = log.tell()
                self._supervisor = subprocess.Popen(
                    [sys.executable, "-I", "-S", _SUPERVISOR, json.dumps(job)],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    # Another user's process has no business with this one's secrets or PG* values.
                    env={"PATH": os.defpath, "LC_ALL": "C", **_loader_variables()},
                    pass_fds=[folder_fd],
                    # Out of the terminal's reach: Ctrl-C must let the service drain first.
                    start_new_session=True,
                )
            return self._supervisor
        finally:
            os.close(folder_fd)

    def _failure(self, what: str) -> SetupError:
        output = self.log_path.read_bytes()[self._log_start :].decode(errors="replace")
        cause = re.search(r"(?:FATAL|PANIC|error): +(.+)", output)
        detail = cause[1] if cause else output.strip().rpartition("\n")[2]
        return SetupError(f"PostgreSQL {what}: {detail} (see {self.log_path})")


def _claim(folder: Path) -> int:
    """Opens and locks `folder`, first waiting out a server whose parent has just died.

    Every PostgreSQL process inherits the descriptor, so the lock is free only when all are gone.
    """
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    if not wait_for_lock(fd, _HANDOVER_SECONDS):
        os.close(fd)
        raise SetupError(f"{folder} is in use by a PostgreSQL that has not finished stopping")
    return fd


def _choose_account(folder: Path) -> tuple[int, int] | None:
    """The user and group to switch to, since PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    if folder.exists() and (status := folder.stat()).st_uid != 0:
        return status.st_uid, status.st_gid
    for name in _UNPRIVILEGED_USERS:
        with contextlib.suppress(KeyError):
            user = pwd.getpwnam(name)
            return user.pw_uid, user.pw_gid
    raise SetupError("PostgreSQL cannot run as root: add a user named fleetledger for it")


def _pid_file_stamp(folder: Path) -> int | None:
    try:
        return (folder / "postmaster.pid").stat().st_mtime_ns
    except FileNotFoundError:
        return None


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _loader_variables() -> dict[str, str]:
    names = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
    return {name: os.environ[name] for name in names if name in os.environ}
