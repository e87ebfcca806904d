"""Memory, file and scheduler settings for a process that serves calls."""

import ctypes
import gc
import os
import platform
import random
import resource
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_M_ARENA_MAX = -8
_OPEN_FILES = 65_536
_LOOK_SECONDS = 0.3
# How much more of a core another one must offer to be worth moving to.
_MARGIN = 0.2
# A core is crowded from when other processes use the larger share of it until they use the smaller.
_CROWDED_USE, _QUIET_USE = 0.6, 0.45


def tune_memory() -> None:
    """Call it once in each serving process, after its imports and before its calls."""
    # A batch makes thousands of short-lived objects, and none of them is in a cycle.
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    # Hundreds of threads would otherwise reserve 8 MiB each. Python's recursion limit counts on
    # more, so whatever parses a caller's nested input must bound its depth first.
    threading.stack_size(2**20)
    # With a heap for each thread, every one of them would keep room for the largest request.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def raise_open_files_limit() -> None:
    """Each connection is a file, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class OneCore:
    """Keeps Python's threads together on whichever core has the most room. Linux only.

    They take turns at the GIL anyway, and handing it from core to core costs more than a call's own
    work. The main thread stays free, so that it says which cores are allowed, and so that child
    processes inherit all of them.
    """

    def __init__(self) -> None:
        self._core: int | None = None
        self._is_crowded = False
        self._placed: set[tuple[int, bool]] = set()
        self._looked_at = time.monotonic()
        self._used = time.process_time()
        self._idle = _idle_seconds()

    def tick(self) -> None:
        """Call it often, from the main thread."""
        if not self._idle or (seconds := time.monotonic() - self._looked_at) < _LOOK_SECONDS:
            return
        idle, used = _idle_seconds(), time.process_time()
        if not idle:  # Out of file descriptors, say. The next tick looks again.
            return
        allowed = os.sched_getaffinity(0) & idle.keys() & self._idle.keys()
        room = {core: (idle[core] - self._idle[core]) / seconds for core in allowed}
        own_use = (used - self._used) / seconds
        self._looked_at, self._idle, self._used = self._looked_at + seconds, idle, used
        if (core := choose_core(self._core, room, own_use)) is not None:
            others_use = 1 - room[core] - (own_use if core == self._core else 0)
            self._place(core, others_use > (_QUIET_USE if self._is_crowded else _CROWDED_USE))

    def _place(self, core: int, is_crowded: bool) -> None:
        pythons = {thread.native_id for thread in threading.enumerate()}
        # Each thread's id, and whether it is Python's.
        threads = {(thread, thread in pythons) for thread in _other_threads()}
        is_as_before = (core, is_crowded) == (self._core, self._is_crowded)
        # A thread that is woken must wait for the GIL, so it should not preempt its holder. But on
        # a crowded core it has to preempt other processes, or each call would wait for them.
        policy = os.SCHED_OTHER if is_crowded else os.SCHED_BATCH
        for thread, is_pythons in threads - self._placed if is_as_before else threads:
            # The thread may have ended, or a sandbox may forbid this. Either costs only speed.
            with suppress(OSError):
                if is_pythons:
                    os.sched_setaffinity(thread, {core})
                os.sched_setscheduler(thread, policy, os.sched_param(0))
        self._core, self._is_crowded, self._placed = core, is_crowded, threads


def choose_core(current: int | None, room: dict[int, float], own_use: float) -> int | None:
    """`room` is each allowed core's idle share, and `own_use` this process's share of a core."""
    roomy = [core for core in room if room[core] >= max(room.values()) - _MARGIN / 2]
    if not roomy:
        return None
    # It chooses at random, or processes that see the same figures would all move to one core.
    if current not in room or (
        max(room.values()) > room[current] + own_use + _MARGIN and random.random() < 0.5
    ):
        return random.choice(roomy)
    return current


def _other_threads() -> set[int]:
    """All but the main one. Empty if /proc is another namespace's, whose ids are not ours."""
    with suppress(OSError):
        if Path("/proc/self").readlink().name == str(os.getpid()):
            return {int(task.name) for task in Path("/proc/self/task").iterdir()} - {os.getpid()}
    return set()


def _idle_seconds() -> dict[int, float]:
    """Each core's time without work since the machine started. Empty where that is not known."""
    if sys.platform != "linux":
        return {}
    idle = {}
    with suppress(OSError):
        for line in Path("/proc/stat").read_text().splitlines():
            name, *ticks = line.split(maxsplit=6)
            if name.startswith("cpu") and name != "cpu":
                idle[int(name[3:])] = (int(ticks[3]) + int(ticks[4])) / os.sysconf("SC_CLK_TCK")
    return idle
