"""The calls. Each is served by the function of its name in snake case, in any module here."""

import re
from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def handler_of(method: str) -> Callable[..., Any]:
    name = re.sub("(?<=.)(?=[A-Z])", "_", method).lower()
    modules = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)]
    found: list[Callable[..., Any]] = [
        vars(module)[name] for module in modules if callable(vars(module).get(name))
    ]
    (handler,) = found
    return handler
