"""What staff may change. Each is a form that asks for a reason, and one call of the API.

A form that moves money carries an id that was made when it was shown, so sending it twice is a
replay. The other calls change nothing the second time.
"""

import secrets
from collections.abc import Callable
from typing import Any

from grpc import StatusCode
from starlette.responses import Response

from fleetledger.amounts import to_micros
from fleetledger_server.api.methods import CallError
from fleetledger_server.console.rendering import redirect, render
from fleetledger_server.console.visit import Visit, bad_input, order_url, url
from fleetledger_server.transports.connect_app import HTTP_STATUSES
from ledger_core.errors import Reason
from ledger_core.model.callers import BACKEND_PREFIX


def refund(visit: Visit) -> Response:
    def fields() -> dict[str, Any]:
        return {"refund_id": _form_id(visit), "amount_micros": _amount(visit)}

    return _of_order(visit, "refund", "Refund", fields)


def release(visit: Visit) -> Response:
    return _of_order(visit, "release", "Release", dict)


def cancel(visit: Visit) -> Response:
    return _of_order(visit, "cancel", "CancelSubscription", dict)


def goodwill(visit: Visit) -> Response:
    def fields() -> dict[str, Any]:
        money = {"currency": visit.form.get("currency", ""), "amount_micros": _amount(visit)}
        return {"top_up_id": _form_id(visit), "source": "goodwill", **money}

    return _of_player(visit, "goodwill", "TopUp", fields)


def set_frozen(visit: Visit, frozen: bool) -> Response:
    kind = "freeze" if frozen else "unfreeze"
    return _of_player(visit, kind, "SetFrozen", lambda: {"frozen": frozen})


def remove(visit: Visit) -> Response:
    return _of_player(visit, "remove", "RevokeAllowances", lambda: {"every_scope": True})


def reason(visit: Visit) -> str:
    if text := visit.form.get("reason", "").strip():
        return text
    raise bad_input("give a reason, such as the ticket's number")


def _of_order(visit: Visit, kind: str, call: str, fields: Callable[[], dict[str, Any]]) -> Response:
    key = visit.order_key()
    order = visit.call("GetOrder", order=key).order
    back = order_url(**key)
    return _change(visit, kind, call, lambda: {"order": key, **fields()}, back, order=order)


def _of_player(
    visit: Visit, kind: str, call: str, fields: Callable[[], dict[str, Any]]
) -> Response:
    if not (owner_id := visit.asked("id")):
        raise bad_input("the address names no player")
    # The page that follows a top-up shows its currency.
    currency = visit.form.get("currency", visit.asked("currency"))
    back = url("/player", id=owner_id, currency=currency)
    shown = {"owner_id": owner_id, "currency": currency, "currencies": visit.currencies}
    return _change(visit, kind, call, lambda: {"owner_id": owner_id, **fields()}, back, **shown)


def _change(
    visit: Visit,
    kind: str,
    call: str,
    fields: Callable[[], dict[str, Any]],
    back: str,
    **shown: Any,
) -> Response:
    """After a failure the form keeps its id: the call may have been committed all the same."""
    status, problem = 200, ""
    if visit.is_post:
        try:
            visit.call(call, **fields(), note=reason(visit))
            return redirect(f"{back}&done={kind}")
        except CallError as error:
            if error.reason is Reason.BAD_TOKEN:
                raise
            status, problem = HTTP_STATUSES[error.code], _explained(error)
    if not visit.may(call):
        raise CallError(StatusCode.PERMISSION_DENIED, "your token's role may not do this")
    form_id = visit.form.get("form_id") or secrets.token_hex(8)
    return render(
        visit, "change", status, kind=kind, back=back, form_id=form_id, problem=problem, **shown
    )


def _explained(error: CallError) -> str:
    if error.reason is Reason.KEY_CONFLICT:
        return "this form has already gone through, with another amount. Go back and see"
    if error.reason is None:
        return f"{error}. It may have gone through; sending this form again does nothing twice"
    return str(error)


def _form_id(visit: Visit) -> str:
    if not (form_id := visit.form.get("form_id")):
        raise bad_input("the form was incomplete; send it again")
    return f"{BACKEND_PREFIX}console-{form_id}"


def _amount(visit: Visit) -> int:
    try:
        return to_micros(visit.form.get("amount", "").strip())
    except ValueError:
        message = "the amount must be a number such as 12 or 0.25, with at most six decimal places"
        raise bad_input(message) from None
