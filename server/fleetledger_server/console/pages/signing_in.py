"""Signing in with a token, and out."""

import re

from starlette.responses import Response

from fleetledger_server.api.methods import CallError
from fleetledger_server.console.rendering import redirect, render
from fleetledger_server.console.sessions import COOKIE, LIFE_SECONDS, Session, Sessions
from fleetledger_server.console.visit import Visit
from ledger_core.errors import Reason

_OWN_PAGE = re.compile(r"/[a-z.]*(\?[\w%=&+.~-]*)?", re.ASCII)
_ADVICE: dict[Reason | None, str] = {
    Reason.BAD_TOKEN: "That token is unknown, has expired or was revoked.",
    Reason.FORBIDDEN: "A game server's token cannot sign in. Use your own.",
}


def sign_in(sessions: Sessions, visit: Visit) -> Response:
    if not visit.is_post:
        return render(visit, "sign_in", problem="")
    token = visit.form.get("token", "").strip()
    visit.session = Session(token, "")
    try:
        own = visit.call("GetToken").token
    except CallError as error:
        if error.reason not in _ADVICE:
            raise
        return render(visit, "sign_in", 403, problem=_ADVICE[error.reason])
    life = LIFE_SECONDS
    if own.HasField("expire_time"):
        life = min(life, own.expire_time.seconds - int(visit.now.timestamp()) + 1)
    response = redirect(visit.asked("next") if _OWN_PAGE.fullmatch(visit.asked("next")) else "/")
    # Lax, so that a link in a ticket opens its page. No GET changes anything.
    cookie = sessions.new_cookie(token)
    response.set_cookie(COOKIE, cookie, life, secure=visit.is_secure, httponly=True, samesite="lax")
    return response


def sign_out(visit: Visit) -> Response:
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE, secure=visit.is_secure, httponly=True)
    return response
