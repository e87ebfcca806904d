"""An order's page, and those of the postings and sessions that it leads to."""

from starlette.responses import Response

from fleetledger_server.console.rendering import render
from fleetledger_server.console.visit import Visit

_LINES = 10


def order(visit: Visit) -> Response:
    key = visit.order_key()
    found = visit.call("GetOrder", order=key).order
    history = visit.page("ListOrderLines", "history", _LINES, order=key)
    shares = {share.seller_id: share for share in visit.call("GetOrderShares", order=key).shares}
    journal = found.session_id and visit.call("GetSession", session_id=found.session_id).session
    posting_ids = [
        *found.transaction_ids[:1],
        *(line.transaction_id for line in history.lines),
        *(share.transaction_id for share in shares.values()),
    ]
    postings = [
        visit.call("GetTransaction", transaction_id=posting_id).transaction
        for posting_id in dict.fromkeys(filter(None, posting_ids))
    ]
    postings.sort(key=lambda posting: posting.time.ToMicroseconds())
    # The worker deletes a game server's token some time after it has ended.
    token_ids = {line.token_id for line in history.lines if line.token_id}
    callers = [visit.find("GetToken", token_id=token_id) for token_id in token_ids]
    return render(
        visit,
        "order",
        order=found,
        history=history,
        tokens={each.token.token_id: each.token for each in callers if each},
        shares=shares,
        session=journal,
        postings={posting.transaction_id: posting for posting in postings},
        subscription=visit.find("GetSubscription", order=key),
    )


def transaction(visit: Visit) -> Response:
    found = visit.call("GetTransaction", transaction_id=visit.asked("id")).transaction
    return render(visit, "transaction", posting=found)


def session(visit: Visit) -> Response:
    found = visit.call("GetSession", session_id=visit.asked("id")).session
    return render(visit, "session", session=found)
