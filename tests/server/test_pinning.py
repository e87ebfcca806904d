"""Keeping a process's Python threads on one core."""

import os
import random
import subprocess
import sys

import psutil
import pytest

from fleetledger_server.runtime import tuning
from fleetledger_server.runtime.tuning import choose_core
from tests.support.replica import Replica, eventually


def choices(current, room, own_use):
    random.seed(1)
    return {choose_core(current, room, own_use) for _ in range(100)}


def test_a_process_stays_on_a_core_that_it_fills_by_itself():
    assert choices(0, {0: 0.0, 1: 1.0}, own_use=1.0) == {0}


def test_a_process_that_shares_its_core_sometimes_moves_to_an_idle_one():
    assert choices(0, {0: 0.0, 1: 0.1, 2: 1.0}, own_use=0.5) == {0, 2}


def test_processes_that_start_together_spread_over_the_idle_cores():
    assert choices(None, {0: 0.0, 1: 1.0, 2: 0.95}, own_use=0.0) == {1, 2}


def test_a_process_leaves_a_core_that_it_may_no_longer_use():
    assert choices(7, {0: 0.0}, own_use=1.0) == {0}


needs_two_cores = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two Linux cores"
)


def widths(pid):
    return [len(os.sched_getaffinity(thread.id)) for thread in psutil.Process(pid).threads()]


@needs_two_cores
def test_one_failed_look_at_the_cores_does_not_end_pinning(monkeypatch):
    core, placed = min(os.sched_getaffinity(0)), []
    monkeypatch.setattr(tuning, "_idle_seconds", iter([{core: 1.0}, {}, {core: 2.0}]).__next__)
    monkeypatch.setattr(tuning, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(tuning.OneCore, "_place", lambda _, core, is_crowded: placed.append(core))
    one_core = tuning.OneCore()
    one_core.tick()
    one_core.tick()
    assert placed == [core]


@needs_two_cores
def test_a_further_process_inherits_every_core_and_pins_its_own_threads(database_url):
    with Replica(database_url, "--processes=2") as replica:
        (child,) = psutil.Process(replica.process.pid).children()
        eventually(lambda: widths(child.pid).count(1) > 5)
        assert os.sched_getaffinity(child.pid) == os.sched_getaffinity(0)


@needs_two_cores
def test_only_the_main_thread_keeps_every_core_unless_pinning_is_off(database_url):
    with Replica(database_url, "--no-pinning") as free, Replica(database_url) as pinned:
        eventually(lambda: widths(pinned.process.pid).count(1) > 5)
        assert os.sched_getaffinity(pinned.process.pid) == os.sched_getaffinity(0)
        assert 1 not in widths(free.process.pid)


@needs_two_cores
def test_woken_threads_preempt_others_only_while_those_crowd_the_core():
    script = """
import os, threading, time
from fleetledger_server.runtime import tuning

core, clock = min(os.sched_getaffinity(0)), {"now": 0, "own": 0, "idle": 0}
time.monotonic, time.process_time = lambda: clock["now"], lambda: clock["own"]
tuning._idle_seconds = lambda: {core: clock["idle"]}
other, one_core = threading.Thread(target=time.sleep, args=(60,), daemon=True), tuning.OneCore()
other.start()
preempts = []
for own, others in ((0, 0), (1, 0), (0.4, 0.5), (0.1, 0.9), (0.4, 0.5), (0, 0.2)):
    for name, seconds in {"now": 1, "own": own, "idle": 1 - own - others}.items():
        clock[name] += seconds
    one_core.tick()
    preempts.append(os.sched_getscheduler(other.native_id) != os.SCHED_BATCH)
assert preempts == [False, False, False, True, True, False], preempts
assert os.sched_getscheduler(0) == os.SCHED_OTHER
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
