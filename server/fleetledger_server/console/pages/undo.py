"""Undoing a token's or a scope's lines: choose a period, see what would happen, and confirm.

The API does a part at a time. A request does a few parts, and its page has a form that carries the
page token and the totals to the next, so any replica can go on and no request runs for long.
"""

import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec
from grpc import StatusCode
from msgspec import Struct
from starlette.responses import Response

from fleetledger_server.api.methods import CallError
from fleetledger_server.console.pages.changes import reason
from fleetledger_server.console.rendering import render
from fleetledger_server.console.visit import Visit, bad_input, url
from fleetledger_server.transports.connect_app import HTTP_STATUSES
from ledger_core.errors import Reason

STEP_SECONDS = 0.5
_SHOWN_FAILURES = 10


class Progress(Struct):
    """The browser could alter it, so its totals are only shown. The API checks the page token."""

    # The end of the period as the preview fixed it, so that nothing unseen is undone.
    end: str = ""
    page_token: str = ""
    previewed_lines: int = 0
    counts: dict[str, int] = {}
    # By currency: refunded, released and reversed.
    amounts: dict[str, tuple[int, int, int]] = {}
    failures: list[tuple[str, str]] = []

    def add(self, reply: Any) -> None:
        part = reply.part
        self.page_token = reply.next_page_token
        self.end = self.end or part.end_time.ToJsonString()
        counts = {f.name: value for f, value in part.ListFields() if f.name.endswith("_count")}
        for name, count in (counts | {"failure_count": len(part.failures)}).items():
            self.counts[name] = self.counts.get(name, 0) + count
        for each in part.amounts:
            refunded, released, reversed_ = self.amounts.get(each.currency, (0, 0, 0))
            self.amounts[each.currency] = (
                refunded + each.refunded_micros,
                released + each.released_micros,
                reversed_ + each.reversed_micros,
            )
        self.failures += [(each.line_id, each.message) for each in part.failures]
        del self.failures[_SHOWN_FAILURES:]

    def text(self) -> str:
        return msgspec.json.encode(self).hex()


def undo(visit: Visit) -> Response:
    scope, token_id = visit.asked("scope"), visit.asked("token")
    if bool(scope) == bool(token_id):
        raise bad_input("the address must name one game server or one token")
    if not visit.may("Undo"):
        raise CallError(StatusCode.PERMISSION_DENIED, "only a backend token may undo")
    # The form's fields have no seconds.
    soon = (visit.now + timedelta(minutes=1)).replace(tzinfo=None)
    period = {
        "from": visit.form.get("from", f"{soon - timedelta(hours=1):%Y-%m-%dT%H:%M}"),
        "to": visit.form.get("to", f"{soon:%Y-%m-%dT%H:%M}"),
    }
    stage, progress, status, problem = "choose", Progress(), 200, ""
    if visit.is_post:
        stage, progress = visit.form.get("stage", ""), _carried(visit)
        try:
            _advance(visit, stage, progress, {"scope": scope, "token_id": token_id})
            if not progress.page_token:
                stage = "done" if stage == "undo" else "confirm"
        except CallError as error:
            if error.reason is Reason.BAD_TOKEN:
                raise
            status, problem = HTTP_STATUSES[error.code], str(error)
            stage = stage if progress.end else "choose"
    return render(
        visit,
        "undo",
        status,
        back=url("/server", id=scope) if scope else url("/token", id=token_id),
        stage=stage,
        period=period,
        progress=progress,
        fresh=Progress(progress.end, previewed_lines=progress.counts.get("line_count", 0)),
        problem=problem,
    )


def _carried(visit: Visit) -> Progress:
    if visit.form.get("stage") in ("preview", "undo"):
        with suppress(ValueError, RecursionError):
            document = bytes.fromhex(visit.form.get("progress", ""))
            return msgspec.json.decode(document, type=Progress)
    raise bad_input("the form was incomplete; open it again")


def _advance(visit: Visit, stage: str, progress: Progress, which: dict[str, str]) -> None:
    start = visit.moment(visit.form.get("from", ""), "the start")
    # Every part of one pass names the same period.
    last = progress.end if stage == "undo" else visit.form.get("to", "")
    selection = {**which, "start_time": start, "end_time": visit.moment(last, "the end")}
    call, more = ("Undo", {"note": reason(visit)}) if stage == "undo" else ("GetUndoPreview", {})
    stop = time.monotonic() + STEP_SECONDS
    while True:
        progress.add(visit.call(call, selection=selection, page_token=progress.page_token, **more))
        if not progress.page_token or time.monotonic() > stop:
            return
