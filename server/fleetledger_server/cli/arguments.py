"""Amounts and times as people type them, turned into micros and microseconds."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from fleetledger_server.cli.output import units
from ledger_core.limits import END_OF_TIME, MAX_AMOUNT_MICROS
from ledger_core.model.times import OFFSET_PATTERN, from_datetime, parse_time

TIME_HELP = (
    "A time is 2026-01-31 or 2026-01-31T18:30. It is in --time-zone, or else in UTC, unless it "
    "ends in an offset like +02:00."
)

_ZONE_KEY = "fleetledger.time_zone"


def amount(text: str) -> int:
    # The SDK brings gRPC with it, which `--help` need not wait for.
    from fleetledger.amounts import to_micros

    try:
        micros = to_micros(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if not 0 < micros <= MAX_AMOUNT_MICROS:
        raise click.BadParameter(f"must be above 0 and at most {units(MAX_AMOUNT_MICROS):,}")
    return micros


def _keep_zone(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is None:
        return
    try:
        is_offset = re.fullmatch(OFFSET_PATTERN, name)
        found = (
            datetime.fromisoformat(f"2000-01-01T00{name}").tzinfo if is_offset else ZoneInfo(name)
        )
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a zone like Europe/Berlin or +09:00") from None
    context.meta[_ZONE_KEY] = found


# For every command that takes a `time`. It is eager, so that it is read before the times are.
time_zone_option = click.option(
    "--time-zone",
    metavar="ZONE",
    is_eager=True,
    expose_value=False,
    callback=_keep_zone,
    help="The zone of the dates and times given, such as Europe/Berlin. Default: UTC.",
)


def zone() -> tzinfo:
    """The running command's --time-zone."""
    found: tzinfo = click.get_current_context().meta.get(_ZONE_KEY, UTC)
    return found


def time(text: str) -> int:
    try:
        when, has_clock = parse_time(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time such as 2026-01-31T18:30") from None
    if has_clock and not when.tzinfo:
        first, second = (when.replace(tzinfo=zone(), fold=fold) for fold in (0, 1))
        if first.utcoffset() != second.utcoffset():
            raise click.BadParameter(
                f"the clocks of {zone()} skip or repeat {text}; "
                f"add the offset that you mean, {first:%z} or {second:%z}"
            )
    if not 0 <= (parsed := microseconds(when)) <= END_OF_TIME:
        raise click.BadParameter("must be in the years 1970 to 9999")
    return parsed


def microseconds(when: datetime) -> int:
    """A midnight that the clocks skip or repeat gives the first moment of its day."""
    return from_datetime(when.replace(tzinfo=when.tzinfo or zone()))


def check_order(start: int | None, end: int | None) -> None:
    if start is not None and end is not None and start >= end:
        raise click.UsageError("--from must be before --to.")
