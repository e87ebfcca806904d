"""The catalogue, and the log of actions."""

from starlette.responses import Response

from fleetledger_server.console.rendering import render
from fleetledger_server.console.visit import Visit


def catalogue(visit: Visit) -> Response:
    offers = visit.page("ListOffers", "offers", 50, sku_prefix=visit.asked("sku"))
    return render(visit, "catalogue", offers=offers)


def actions(visit: Visit) -> Response:
    which = {"owner_id": visit.asked("player"), "token_id": visit.asked("token")}
    return render(visit, "actions", actions=visit.page("ListActions", "actions", 50, **which))
