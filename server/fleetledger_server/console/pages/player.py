"""A player's page."""

from datetime import timedelta
from typing import Any

from starlette.responses import Response

from fleetledger.v1 import ledger_pb2, report_pb2
from fleetledger_server.console.rendering import render
from fleetledger_server.console.visit import Visit, bad_input

_LINES, _ROWS = 15, 8
# A filter by kind searches so many lines at a time, so a rare kind costs no more than a common one.
_SEARCHED_LINES = 250
_MOST_WALLETS = 8
_KINDS = {
    name.removeprefix("LINE_KIND_").lower(): number
    for name, number in report_pb2.LineKind.items()
    if number
}


def player(visit: Visit) -> Response:
    owner_id = visit.asked("id")
    owner = {"owner_id": owner_id}
    sections = {
        "items": visit.page("ListEntitlements", "items", _ROWS, **owner),
        "item_history": visit.page("ListItemHistory", "item_history", _ROWS, **owner),
        "holds": visit.page("ListHolds", "holds", _ROWS, **owner),
        "subscriptions": visit.page("ListSubscriptions", "subscriptions", _ROWS, **owner),
        "matches": visit.page("ListAllowances", "matches", _ROWS, **owner, every_scope=True),
        "actions": visit.page("ListActions", "actions", _ROWS, **owner),
    }
    found = wallets(visit, owner_id)
    asked = [each for each in found if each.currency == visit.asked("currency")]
    wallet = next(iter(asked or list(filter(has_money, found)) or found), None)
    if wallet:
        sections |= _of_wallet(visit, {**owner, "currency": wallet.currency})
    return render(visit, "player", owner_id=owner_id, wallets=found, wallet=wallet, **sections)


def wallets(visit: Visit, owner_id: str) -> list[ledger_pb2.Balance]:
    """In the first few currencies, and the one that was asked for."""
    codes = [*list(visit.currencies)[:_MOST_WALLETS], visit.asked("currency")]
    return [
        visit.call("GetBalances", owner_ids=[owner_id], currency=code).balances[0]
        for code in dict.fromkeys(filter(None, codes))
    ]


def has_money(balance: ledger_pb2.Balance) -> bool:
    return any(field.name.endswith("_micros") for field, _ in balance.ListFields())


def _of_wallet(visit: Visit, wallet: dict[str, str]) -> dict[str, Any]:
    kind, period = visit.asked("kind"), {}
    if kind and kind not in _KINDS:
        raise bad_input("there is no such kind of line")
    if first := visit.asked("from"):
        period["start_time"] = visit.moment(first, "the first day")
    if last := visit.asked("to"):
        period["end_time"] = visit.moment(last, "the last day") + timedelta(days=1)
    size = _SEARCHED_LINES if kind else _LINES
    page = visit.page("ListStatement", "statement", size, **wallet, **period, with_balances=True)
    return {
        "statement": page,
        "lines": [line for line in page.lines if not kind or line.kind == _KINDS[kind]],
        "kinds": _KINDS,
        "orders": visit.page("ListOwnerOrders", "orders", _ROWS, **wallet),
        "lots": visit.page("ListLots", "lots", _ROWS, **wallet),
        "earnings": visit.page("ListEarnings", "earnings", _ROWS, **wallet),
        "limit": visit.call("GetSpendingLimit", **wallet),
    }
