"""What `verify` checks. Every file here is found by itself, so a new check is one new file.

- A `.py` file defines a `Check`, which is shown each page of history. For a table whose rows follow
  from history, define a `Replay`, as holds.py does.
- A `.sql` file has named queries over whole tables. Each gives a tenant's id, a place and a problem
  for up to `most` findings. Row-level security narrows it to one tenant, if one is set, and the ids
  above `after` and up to `last` are that tenant's, for where that lets it use an index. Compare by
  FULL JOIN or GROUP BY, which no statistics can turn into a nested loop. A body may be corrupt, so
  whatever needs its fields belongs in Python.
"""

from importlib import import_module
from importlib.resources import files
from inspect import getmembers, isabstract, isclass

from ledger_core.audit.check import Check
from ledger_core.postgres.queries import Query, named_queries


def check_types() -> list[type[Check]]:
    modules = [import_module(f"{__name__}.{stem}") for stem in _stems(".py")]
    return [
        member
        for module in modules
        for _, member in getmembers(module, isclass)
        if issubclass(member, Check)
        and member.__module__ == module.__name__
        and not isabstract(member)
    ]


def queries() -> list[tuple[str, Query]]:
    return [named for stem in _stems(".sql") for named in named_queries(__name__, stem).items()]


def _stems(suffix: str) -> list[str]:
    names = sorted(path.name for path in files(__name__).iterdir())
    return [n.removesuffix(suffix) for n in names if n.endswith(suffix) and n[0].isalpha()]
