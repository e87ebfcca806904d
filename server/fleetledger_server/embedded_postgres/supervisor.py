"""Runs one PostgreSQL program, and stops it when the process that asked for it is gone.

This file runs as a script in an interpreter of its own, and imports only the standard library.
Changing user takes a real fork, which is safe here and not beside gRPC's threads.

Standard input is a pipe from the parent. A byte on it is a signal number to pass on. End of file
means that the parent died, which the kernel reports on every Unix and even after SIGKILL.
"""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

_PR_SET_PDEATHSIG = 1
_FAST_SHUTDOWN = signal.SIGINT


def _die_with_supervisor() -> None:
    """Covers the supervisor itself being killed, where the kernel offers a way."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(_FAST_SHUTDOWN))


def _relay(child: subprocess.Popen[bytes]) -> None:
    while request := os.read(sys.stdin.fileno(), 1):
        child.send_signal(request[0])
    child.send_signal(_FAST_SHUTDOWN)


def main() -> int:
    job = json.loads(sys.argv[1])
    uid, gid = job["account"] or (None, None)
    # A service manager signals every process at once, and the parent still has calls to drain.
    # Unlike SIG_IGN, handlers are not inherited by the child.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        child = subprocess.Popen(
            job["command"],
            stdin=subprocess.DEVNULL,
            pass_fds=[job["folder_fd"]],
            user=uid,
            group=gid,
            extra_groups=None if uid is None else [],
            preexec_fn=_die_with_supervisor,
        )
        threading.Thread(target=_relay, args=[child], daemon=True).start()
        return child.wait()
    except OSError as error:
        user = os.geteuid() if uid is None else uid
        print(f"FATAL: user {user} cannot run {job['command'][0]}: {error.strerror}")
        return 1
    finally:
        if job["scratch"]:
            shutil.rmtree(job["scratch"], ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main())
