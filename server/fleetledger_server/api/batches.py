"""Runs the items of a batch in one commit. Each succeeds or is refused by itself."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from fleetledger_server.api import replies
from ledger_core.errors import Refusal
from ledger_core.ledger import Context
from ledger_core.limits import MAX_BATCH_ITEMS
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_count
from ledger_core.rules.operation import Operation
from ledger_core.rules.sales import Sale

Item = TypeVar("Item")
Reply = TypeVar("Reply")
# Makes one operation of an item and the sales of its group. With sales, its outcome is a list.
Build = Callable[[Caller, Item, list[Sale]], Operation[Any]]


def run(
    context: Context,
    items: Sequence[Item],
    build: Build[Item],
    reply_class: type[Reply],
    groups: Iterable[tuple[Item, list[Sale]]] | None = None,
) -> Reply:
    """Each of `groups` makes one operation. With none, each item does."""
    check_count("requests", len(items), 1, MAX_BATCH_ITEMS)
    context.check_room()
    built = [
        each
        for item, sales in groups or [(item, []) for item in items]
        for each in _built(context.caller, item, sales, build)
    ]
    answers = iter(context.run_all([each for each in built if isinstance(each, Operation)]))
    outcomes: list[Any] = []
    for each in built:
        answer = each if isinstance(each, Refusal) else next(answers)
        outcomes += answer if isinstance(answer, list) else [answer]
    return replies.results(reply_class, outcomes, context.refused_items)


def _built(
    caller: Caller, item: Item, sales: list[Sale], build: Build[Item]
) -> Iterator[Operation[Any] | Refusal]:
    """One malformed sale refuses its whole group, so then each is tried alone."""
    try:
        yield build(caller, item, sales)
    except Refusal as refusal:
        if len(sales) <= 1:
            yield refusal.with_traceback(None)
        else:
            for sale in sales:
                yield from _built(caller, item, [sale], build)
