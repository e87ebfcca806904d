"""A month's report, as the file that `fleetledger report` writes."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from tempfile import TemporaryFile
from typing import IO

from google.protobuf.message import Message
from starlette.responses import Response, StreamingResponse

from fleetledger_server import report_file
from fleetledger_server.console.visit import Visit, bad_input
from ledger_core.errors import Reason, Refusal
from ledger_core.ledger import Context
from ledger_core.model.times import from_datetime
from ledger_core.reports import books, period

# Long, because the report reads every line of the month.
_REPORT_SECONDS = 30 * 60


def download(visit: Visit) -> Response:
    first = visit.moment(visit.asked("month") + "-01", "the month")
    if first > visit.now:
        raise bad_input("that month has not begun")
    after = (first + timedelta(days=31)).replace(day=1)
    codes = list(visit.currencies)
    file = TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115

    def write(context: Context, request: Message) -> Message:
        start, end = from_datetime(first), min(from_datetime(after), books.now(context))
        rows = period.report(context, codes, start, end)
        if report_file.write(file, report_file.interval(start, end, visit.zone), rows):
            message = "the report does not tie out to the trial balance; run `fleetledger verify`"
            raise Refusal(Reason.CHAIN_BROKEN, message)
        return request

    # The report has no bound on its size, so it is no call of the API. It passes the edge all the
    # same, with the trial balance's roles.
    method = replace(visit.methods["GetTrialBalance"], name="Report", handler=write)
    visit.deadline = time.monotonic() + _REPORT_SECONDS
    try:
        visit.send(method, method.request_class())
    except BaseException:
        file.close()
        raise
    name = f"report-{first:%Y-%m}{'-so-far' if after > visit.now else ''}.csv"
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(_chunks(file), headers=headers, media_type="text/csv")


def _chunks(file: IO[str]) -> Iterator[str]:
    with file:
        file.seek(0)
        while chunk := file.read(64 * 1024):
            yield chunk
