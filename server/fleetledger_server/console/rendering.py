"""The templates, and the files that every page loads."""

from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse, RedirectResponse, Response

from fleetledger_server.console import wording
from fleetledger_server.console.visit import Visit, order_url, url
from fleetledger_server.telemetry.redaction import safe

ASSET_TYPES = {
    "console.css": "text/css",
    "console.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}


@cache
def asset(name: str) -> bytes:
    return files(__package__).joinpath("static", name).read_bytes()


@cache
def _asset_url(name: str) -> str:
    """It changes with the file, so a browser may keep each for good."""
    return url(f"/static/{name}", v=sha256(asset(name)).hexdigest()[:12])


def _spelled_out(value: Any) -> Any:
    """Beyond escaping: an invisible or direction-changing character is shown by its code."""
    return safe(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=PackageLoader(str(__package__)),
    autoescape=True,
    finalize=_spelled_out,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(url=url, order_url=order_url, asset_url=_asset_url)
_TEMPLATES.filters.update(
    units=wording.units,
    signed=wording.signed,
    counted=wording.counted,
    span=wording.span,
    word=wording.word,
    sentence=wording.sentence,
)


def render(visit: Visit, template: str, status: int = 200, /, **values: Any) -> Response:
    page = _TEMPLATES.get_template(f"{template}.html").render(visit=visit, **values)
    return HTMLResponse(page, status)


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)
