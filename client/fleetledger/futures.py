"""Calls that have not been answered yet, and the ways to wait for them."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Tag = TypeVar("Tag")

_log = logging.getLogger("fleetledger")
# One lock for all futures: a Condition each, as in concurrent.futures, would cost more than
# everything else that a coalesced call does.
_lock = threading.Lock()
_this_thread = threading.local()


def mark_sdk_thread() -> None:
    _this_thread.serves_calls = True


def refuse_to_block_sdk_thread() -> None:
    if getattr(_this_thread, "serves_calls", False):
        raise RuntimeError("a done callback must not wait for the ledger; use .future() there")


class Future(Generic[T]):
    """A call's eventual answer: poll it, wait for it or `await` it.

    It cannot be cancelled, since a call that has left may be applied whether or not anyone waits.
    """

    __slots__ = ("_callbacks", "_done", "_error", "_value")
    _value: T

    def __init__(self) -> None:
        self._done = False
        self._error: Exception | None = None
        self._callbacks: tuple[Callable[[Future[T]], object], ...] = ()

    def done(self) -> bool:
        return self._done

    def cancelled(self) -> bool:
        """`asyncio.wait` asks this."""
        return False

    def result(self, timeout: float | None = None) -> T:
        """The answer, or the call's error. TimeoutError ends only the wait, not the call."""
        if error := self.exception(timeout):
            raise error
        return self._value

    def exception(self, timeout: float | None = None) -> Exception | None:
        if not self._done:
            refuse_to_block_sdk_thread()
            answered = threading.Event()
            self.add_done_callback(lambda _: answered.set())
            if not answered.wait(timeout):
                raise TimeoutError("the call has not been answered yet")
        return self._error

    def add_done_callback(self, callback: Callable[["Future[T]"], object]) -> None:
        """Runs the callback on one of the SDK's threads, or at once if the answer is here."""
        # `asyncio.wait` takes this for one of its own futures. Its callback works only on the loop.
        if getattr(callback, "__module__", None) == "asyncio.tasks":
            callback = partial(_call_on_loop, asyncio.get_running_loop(), callback)
        with _lock:
            if not self._done:
                self._callbacks += (callback,)
                return
        callback(self)

    def remove_done_callback(self, callback: Callable[["Future[T]"], object]) -> None:
        with _lock:
            self._callbacks = tuple(kept for kept in self._callbacks if _as_given(kept) != callback)

    def __await__(self) -> Generator[Any, None, T]:
        if not self._done:
            loop, answered = asyncio.get_running_loop(), asyncio.Event()
            self.add_done_callback(partial(_call_on_loop, loop, lambda _: answered.set()))
            yield from answered.wait().__await__()
        return self.result()

    def _finish(self, outcome: T | Exception) -> None:
        if isinstance(outcome, Exception):
            self._error = outcome
        else:
            self._value = outcome
        with _lock:
            self._done = True
            callbacks, self._callbacks = self._callbacks, ()
        for callback in callbacks:
            try:
                callback(self)
            except BaseException:  # Even sys.exit() must not end the thread that others wait on.
                _log.exception("a done callback raised")


def _call_on_loop(
    loop: asyncio.AbstractEventLoop, callback: Callable[[Future[T]], object], future: Future[T]
) -> None:
    with suppress(RuntimeError):  # The loop has closed, so nobody waits.
        loop.call_soon_threadsafe(callback, future)


def _as_given(callback: object) -> object:
    """Without the wrapper that `add_done_callback` may have put around it."""
    if isinstance(callback, partial) and callback.func is _call_on_loop:
        return callback.args[1]
    return callback


def when_all_done(futures: list[Future[T]], action: Callable[[], None]) -> None:
    """Empties the list as its futures are answered, and then acts."""
    while futures:
        if not (future := futures.pop()).done():
            future.add_done_callback(lambda _: when_all_done(futures, action))
            return
    action()


class Inbox(Generic[Tag]):
    """Brings answers back to a game loop's own thread, each with the tag that it was given."""

    def __init__(self) -> None:
        self._answered: deque[tuple[Tag, Future[Any]]] = deque()

    def add(self, tag: Tag, future: Future[Any]) -> None:
        future.add_done_callback(lambda done: self._answered.append((tag, done)))

    def drain(self) -> Iterator[tuple[Tag, Future[Any]]]:
        """What has been answered so far. Never waits."""
        for _ in range(len(self._answered)):
            yield self._answered.popleft()
