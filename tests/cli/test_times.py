"""Dates, months and zones, as the period report's first row spells them back."""

import zoneinfo
from datetime import UTC, datetime

import click
import pytest

from fleetledger_server.cli import arguments, main


def period(run, *args):
    return run("report", *args).stdout.splitlines()[1].split(",")[2].split("/")


@pytest.mark.parametrize(
    ("text", "zone", "in_utc"),
    [
        ("2025-03-01+09:00", "UTC", "2025-02-28T15:00"),
        ("2025-03-01-05:00", "UTC", "2025-03-01T05:00"),
        ("20250301+0530", "UTC", "2025-02-28T18:30"),
        ("2025-03-01Z", "Europe/Berlin", "2025-03-01T00:00"),
        ("2025-03-01", "+09:00", "2025-02-28T15:00"),
        ("2025-03-01", "Europe/Berlin", "2025-02-28T23:00"),
        ("2025-07-01 18:30", "Europe/Berlin", "2025-07-01T16:30"),
        ("2025-10-26T02:30+0100", "Europe/Berlin", "2025-10-26T01:30"),
        # A day that has no midnight, and one that has two.
        ("2018-11-04", "America/Sao_Paulo", "2018-11-04T03:00"),
        ("2024-11-03", "America/Havana", "2024-11-03T04:00"),
    ],
)
def test_a_time_is_read_in_its_zone(run, text, zone, in_utc):
    start, _ = period(run, "--from", text, "--time-zone", zone)
    assert f"{datetime.fromisoformat(start).astimezone(UTC):%Y-%m-%dT%H:%M}" == in_utc


def test_a_month_follows_daylight_saving_on_a_host_without_a_zone_database(run):
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache()
    try:
        ends = period(run, "--month", "2025-03", "--time-zone", "Europe/Berlin")
    finally:
        zoneinfo.reset_tzpath()
    assert ends == ["2025-03-01T00:00:00+01:00", "2025-04-01T00:00:00+02:00"]


@pytest.mark.parametrize(
    ("text", "zone", "message"),
    [
        ("2025-03-30T02:30", "Europe/Berlin", "+0100 or +0200"),
        ("2025-10-26T02:30", "Europe/Berlin", "+0200 or +0100"),
        ("2025-03-01/09", "UTC", "not a time"),
        ("2025-03-01T09.5", "UTC", "not a time"),
        *(("2025-03-01", zone, "not a zone") for zone in ("Berlin", "Europe", "", "../x", "+25")),
    ],
)
def test_an_unclear_time_is_refused(run, text, zone, message):
    assert message in run("report", "--from", text, "--time-zone", zone, expect=2).stderr


def test_every_command_that_takes_a_time_takes_a_zone():
    context, with_times = click.Context(main), {}
    for name in main.list_commands(context):
        options = main.get_command(context, name).params
        if any(getattr(option.type, "func", None) is arguments.time for option in options):
            with_times[name] = any("--time-zone" in option.opts for option in options)
    assert len(with_times) >= 4
    assert [name for name, has_zone in with_times.items() if not has_zone] == []
