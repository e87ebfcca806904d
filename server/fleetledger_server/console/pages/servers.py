"""Game servers: the list of them, a scope's page, and a token's."""

from starlette.responses import Response

from fleetledger_server.console.rendering import render
from fleetledger_server.console.visit import Visit


def servers(visit: Visit) -> Response:
    ended = bool(visit.asked("ended"))
    tokens = visit.page("ListTokens", "tokens", 50, include_ended=ended)
    return render(visit, "servers", tokens=tokens)


def server(visit: Visit) -> Response:
    scope = visit.asked("id")
    return render(
        visit,
        "server",
        scope=scope,
        orders=visit.page("ListOrders", "orders", 15, scope=scope),
        tokens=visit.page("ListTokens", "tokens", 8, scope=scope, include_ended=True),
        allowances=visit.page("ListAllowances", "allowances", 8, scope=scope),
        sessions=visit.page("ListSessions", "sessions", 8, scope=scope),
    )


def token(visit: Visit) -> Response:
    found = visit.call("GetToken", token_id=visit.asked("id")).token
    which = {"token_id": found.token_id}
    if found.scope:
        lines = visit.page("ListTokenLines", "lines", 25, **which)
        return render(visit, "token", token=found, lines=lines)
    actions = visit.page("ListActions", "actions", 25, **which)
    return render(visit, "token", token=found, actions=actions)
