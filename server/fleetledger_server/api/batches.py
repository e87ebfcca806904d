"""Runs the items of a batch in one commit. Each succeeds or is refused by itself."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

from fleetledger_server.api import replies
from ledger_core.errors import Refusal
from ledger_core.ledger import Context
from ledger_core.limits import MAX_BATCH_ITEMS
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_count
from ledger_core.rules.operation import Operation

Item = TypeVar("Item")
# Makes one operation of some items. Its outcome is a list, unless it is always given just one.
Build = Callable[[Caller, Sequence[Item]], Operation[Any]]


def run(
    context: Context,
    items: Sequence[Item],
    build: Build[Item],
    results: Any,
    likeness: Callable[[Item], Hashable] = lambda _: None,
) -> None:
    """Adds each item's outcome to `results`.

    Neighbouring items with the same `likeness` make one operation. One with None stands alone.
    """
    check_count("requests", len(items), 1, MAX_BATCH_ITEMS)
    context.check_room()
    built: list[Operation[Any] | Refusal] = []
    for like, neighbours in groupby(items[:], likeness):
        alike = list(neighbours)
        for group in [[item] for item in alike] if like is None else [alike]:
            built += _built(context.caller, group, build)
    answers = iter(context.run_all([each for each in built if isinstance(each, Operation)]))
    add = results.add
    for each in built:
        answer = each if isinstance(each, Refusal) else next(answers)
        for outcome in answer if isinstance(answer, list) else [answer]:
            if isinstance(outcome, Refusal):
                add(refusal={"reason": outcome.reason, "message": str(outcome)})
                context.refused_items.append(outcome.reason)
            else:
                replies.fill(add().confirmation, outcome)


def _built(
    caller: Caller, items: Sequence[Item], build: Build[Item]
) -> Iterator[Operation[Any] | Refusal]:
    """One malformed item refuses its whole group, so then each is tried alone."""
    try:
        yield build(caller, items)
    except Refusal as refusal:
        if len(items) == 1:
            yield refusal.with_traceback(None)
        else:
            for item in items:
                yield from _built(caller, [item], build)
