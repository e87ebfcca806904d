"""Things that go on beside a measurement."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import psutil

T = TypeVar("T")


@contextmanager
def every(seconds: float, work: Callable[[], T]) -> Iterator[list[T]]:
    """Does the work at once and then again and again, and collects what it returns."""
    results: list[T] = []
    stop = threading.Event()

    def repeat() -> None:
        results.append(work())
        while not stop.wait(seconds):
            results.append(work())

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield results
        finally:
            stop.set()
        running.result()


class NewProcesses:
    """Those that this process starts from now on, and their own children."""

    def __init__(self) -> None:
        self._older = set(psutil.Process().children())

    def running(self) -> list[psutil.Process]:
        found = []
        for child in set(psutil.Process().children()) - self._older:
            with suppress(psutil.NoSuchProcess):
                found += [child, *child.children(recursive=True)]
        return found

    def processor_seconds(self) -> dict[str, float]:
        """Used so far. On a quiet machine that also runs PostgreSQL, the rest is PostgreSQL's."""
        machine, sender = psutil.cpu_times(), time.process_time()
        server = sum(sum(process.cpu_times()[:2]) for process in self.running())
        rest = machine.user + machine.system - server - sender
        return {"server": server, "sender": sender, "rest of the machine": rest}

    def largest_megabytes(self) -> float:
        largest = 0
        for process in self.running():
            with suppress(psutil.NoSuchProcess):
                largest = max(largest, process.memory_info().rss)
        return largest / 1e6
