"""The console as an ASGI application: its routes, and what every request passes through."""

import asyncio
import hmac
import logging
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl

from grpc import StatusCode
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from fleetledger_server.admission.limits import CONSOLE_PLACES
from fleetledger_server.admission.places import Places
from fleetledger_server.admission.threads import Threads
from fleetledger_server.api.methods import Api, CallError
from fleetledger_server.console.pages import (
    changes,
    lists,
    order,
    overview,
    player,
    report,
    search,
    servers,
    signing_in,
    undo,
)
from fleetledger_server.console.rendering import ASSET_TYPES, asset, redirect, render
from fleetledger_server.console.sessions import COOKIE, Sessions
from fleetledger_server.console.visit import Visit, bad_input, url
from fleetledger_server.transports.connect_app import BODY_SECONDS, HTTP_STATUSES, on_thread
from ledger_core.errors import Reason

log = logging.getLogger(__name__)

Page = Callable[[Visit], Response]

PAGES: dict[str, Page] = {
    "/": overview.overview,
    "/search": search.search,
    "/player": player.player,
    "/order": order.order,
    "/transaction": order.transaction,
    "/session": order.session,
    "/servers": servers.servers,
    "/server": servers.server,
    "/token": servers.token,
    "/catalogue": lists.catalogue,
    "/actions": lists.actions,
    "/report.csv": report.download,
}
# Each shows its form for a GET, and acts on a POST.
FORMS: dict[str, Page] = {
    "/refund": changes.refund,
    "/release": changes.release,
    "/cancel": changes.cancel,
    "/goodwill": changes.goodwill,
    "/freeze": partial(changes.set_frozen, frozen=True),
    "/unfreeze": partial(changes.set_frozen, frozen=False),
    "/remove": changes.remove,
    "/undo": undo.undo,
}
MAX_FORM_BYTES = 32 * 1024
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class Console:
    def __init__(self, api: Api, session_key: bytes) -> None:
        self._api = api
        self._methods = {method.name: method for method in api.methods.values()}
        self._sessions = Sessions(session_key)
        self._threads = Threads(Places(CONSOLE_PLACES))
        either = ["GET", "POST"]
        pages = [
            *((path, partial(_signed_in, page), ["GET"]) for path, page in PAGES.items()),
            *((path, partial(_signed_in, page), either) for path, page in FORMS.items()),
            ("/sign-in", partial(signing_in.sign_in, self._sessions), either),
            ("/sign-out", partial(_with_session, signing_in.sign_out), ["POST"]),
        ]
        routes = [Route(path, partial(self._serve, page), methods=m) for path, page, m in pages]
        self.app = Starlette(
            routes=[*routes, Route("/static/{name}", _static)],
            exception_handlers={HTTPException: self._no_route},
        )
        self.app.router.redirect_slashes = False

    async def _serve(self, page: Page, request: Request) -> Response:
        visit = self._visit(request)
        try:
            if visit.is_post and not _is_from_here(request):
                raise _forged()
            visit.form = await _form(request)
            return _guarded(await self._in_turn(page, visit, request))
        except CallError as error:
            return _guarded(_failed(visit, error))

    async def _no_route(self, request: Request, _: Exception) -> Response:
        missing = CallError(StatusCode.NOT_FOUND, "the console has no such page")
        return await self._serve(partial(_signed_in, partial(_failed, error=missing)), request)

    def _visit(self, request: Request) -> Visit:
        # Behind a proxy that ends TLS, only the Origin header shows that the browser uses HTTPS.
        origin = request.headers.get("origin", "")
        return Visit(
            self._api,
            self._methods,
            path=request.scope["path"],
            query=dict(request.query_params),
            cookies=request.cookies,
            is_post=request.method == "POST",
            is_secure=request.scope["scheme"] == "https" or origin.startswith("https:"),
            session=self._sessions.read(request.cookies.get(COOKIE, "")),
        )

    async def _in_turn(self, page: Page, visit: Visit, request: Request) -> Response:
        lane = self._api.known_tenant(visit.authorization)
        if not self._threads.places.has_room(lane, visit.authorization):
            raise CallError(StatusCode.RESOURCE_EXHAUSTED, "the server is busy")
        # After a whole body, the only event left is the end of the connection.
        hang_up = asyncio.ensure_future(request.receive())
        visit.is_connected = lambda: not hang_up.done()
        try:
            return await on_thread(self._threads, lane, visit.authorization, partial(page, visit))
        except CallError:
            raise
        except Exception:
            log.exception("a page of the console failed")
            message = "the server failed; its log has the cause"
            raise CallError(StatusCode.INTERNAL, message) from None
        finally:
            hang_up.cancel()


def _with_session(page: Page, visit: Visit) -> Response:
    if visit.session is None:
        raise CallError(StatusCode.UNAUTHENTICATED, "sign in first", Reason.BAD_TOKEN)
    given = visit.form.get("csrf", "").encode()
    if visit.is_post and not hmac.compare_digest(given, visit.session.csrf.encode()):
        raise _forged()
    return page(visit)


def _signed_in(page: Page, visit: Visit) -> Response:
    def checked(visit: Visit) -> Response:
        visit.staff = visit.call("GetToken")
        return page(visit)

    return _with_session(checked, visit)


def _is_from_here(request: Request) -> bool:
    """Goes by the browser's headers. This is the only guard of sign-in, which has no session."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")


def _forged() -> CallError:
    message = "the form came from another site or an earlier sign-in; open it again"
    return CallError(StatusCode.PERMISSION_DENIED, message)


async def _form(request: Request) -> dict[str, str]:
    body = b""
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_FORM_BYTES:
                    raise bad_input("the form is too large")
    except (TimeoutError, ClientDisconnect):
        raise bad_input("the form did not arrive whole") from None
    return dict(parse_qsl(body.decode(errors="replace")))


def _failed(visit: Visit, error: CallError) -> Response:
    if error.reason is Reason.BAD_TOKEN:
        back = visit.here() if visit.path in PAGES | FORMS and visit.path != "/" else ""
        return redirect(url("/sign-in", next=back, ended=int(COOKIE in visit.cookies)))
    status = HTTP_STATUSES[error.code]
    return render(visit, "error", status, status=status, message=str(error))


def _guarded(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("cache-control", "no-store")
    return response


async def _static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in ASSET_TYPES:
        raise HTTPException(404)
    keep = {"cache-control": "max-age=31536000, immutable"}
    return _guarded(Response(asset(name), headers=keep, media_type=ASSET_TYPES[name]))
