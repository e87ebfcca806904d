"""A period's report as CSV that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Iterable
from datetime import tzinfo
from typing import IO

from fleetledger_server.telemetry.redaction import safe
from ledger_core.importing.amounts import in_units
from ledger_core.model.times import to_datetime
from ledger_core.reports import period

_HEADING = ("currency", "section", "item", "count", "amount", "trial_balance")
_PAID_HEADING = ("price_currency", "source", "value")
# Of what starts with a letter, a spreadsheet still takes these for a truth value or a date.
_CONVERTED_WORDS = re.compile(
    r"(true|false) *|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ]*\d[-/.,: \d]*",
    re.IGNORECASE,
)


def text_cell(text: str) -> str:
    """Puts an apostrophe before whatever could be read as a formula, a number or a date."""
    text = safe(text)
    is_plain = not text or (text[0].isalpha() and not _CONVERTED_WORDS.fullmatch(text))
    return text if is_plain else f"'{text}"


def interval(start_time: int, end_time: int, zone: tzinfo) -> str:
    ends = (to_datetime(time) for time in (start_time, end_time))
    return "/".join(each.astimezone(zone).isoformat() for each in ends)


def write(file: IO[str], interval: str, rows: Iterable[tuple[str, period.Row]]) -> list[str]:
    """Returns the names of the rows that do not tie out."""
    writer, untied = csv.writer(file, lineterminator="\n"), []
    writer.writerows([_HEADING + _PAID_HEADING, ("", "period", interval, *[""] * 6)])
    for code, row in rows:
        micros = (row.amount_micros, row.trial_balance_micros, row.value_micros)
        *amounts, value = ["" if figure is None else in_units(figure) for figure in micros]
        paid = row.price_currency, text_cell(row.source), value
        writer.writerow([code, row.section, text_cell(row.item), row.times, *amounts, *paid])
        if not row.ties_out:
            untied.append(f"{code} {row.section} {row.item} {row.price_currency}".rstrip())
    return untied
