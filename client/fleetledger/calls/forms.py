"""Gives each call, which is written once, the form that its client needs.

A method that returns a Future takes `@call`, and one that returns a Listing takes `@listing`.
Both refuse None for a parameter whose annotation does not allow it.
"""

import inspect
from collections.abc import Callable, Coroutine
from functools import partial, update_wrapper, wraps
from types import MethodType, NoneType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_args, overload

from fleetledger.futures import Future, refuse_to_block_sdk_thread

T = TypeVar("T")
P = ParamSpec("P")


class Blocking:
    """Marks a client whose calls block."""


class Awaiting:
    """Marks a client whose calls are coroutines."""


def _refusing_none(method: Callable[P, T]) -> Callable[P, T]:
    """Protobuf sends None as an absent field, which often means "all" or "everyone"."""
    signature = inspect.signature(method)

    def refuse_none(args: Any, kwargs: Any) -> None:
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            parameter = signature.parameters[name]
            if value is None and NoneType not in get_args(parameter.annotation):
                advice = "" if parameter.default is parameter.empty else ", or leave it out"
                raise TypeError(f"{method.__name__}(): {name} is None; give a value{advice}")

    @wraps(method)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        for value in (*args, *kwargs.values()):
            if value is None:
                refuse_none(args, kwargs)
                break
        return method(*args, **kwargs)

    return checked


listing = _refusing_none


class Call(Generic[P, T]):
    """One of a Client's calls. Calling it blocks; `.future(...)` takes the same and does not."""

    def __init__(self, start: Callable[P, Future[T]]) -> None:
        update_wrapper(self, start)
        self.future = start

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        refuse_to_block_sdk_thread()
        return self.future(*args, **kwargs).result()


def _coroutine_function(start: Callable[P, Future[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(start)
    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        return await start(*args, **kwargs)

    return run


class call(Generic[P, T]):
    def __init__(self, start: Callable[Concatenate[Any, P], Future[T]]) -> None:
        self._start = _refusing_none(start)

    @overload
    def __get__(self, client: Blocking, owner: type) -> Call[P, T]: ...

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...

    def __get__(self, client: object, owner: type) -> Any:
        form: Any = _coroutine_function if issubclass(owner, Awaiting) else Call
        if client is None:
            return form(update_wrapper(partial(self._start), self._start))
        bound = form(MethodType(self._start, client))
        vars(client)[self._start.__name__] = bound  # Later look-ups skip this method.
        return bound
