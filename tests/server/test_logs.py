"""No record shows a secret or passes for another record."""

import json
import logging

import pytest

from fleetledger_server.telemetry.logs import FORMATTERS

TOKEN = "flt_" + "5a" * 30


def formatted(form, text):
    """With the text both in the message and in an exception."""
    failure = (ValueError, ValueError(text), None)
    record = logging.LogRecord("x", logging.ERROR, "", 0, "got %s", (text,), failure)
    return FORMATTERS[form]().format(record)


@pytest.mark.parametrize("form", FORMATTERS)
@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"Bearer {TOKEN}", "5a5a"),
        ("postgresql://ada:hunter2@db/x", "hunter2"),
        ("postgresql://ada:a@hunter2@db/x", "hunter2"),
        ("postgresql://db/x?password=hunter2&a=b", "hunter2"),
        ("host=db password='my hunter2'", "hunter2"),
    ],
)
def test_secrets_are_left_out(form, text, secret):
    line = formatted(form, text)
    assert secret not in line
    assert line.count("***") == 2


@pytest.mark.parametrize("trick", ["\n", "\r", "\x1b[2K", "\x85", "\u2028", "\u202e", "\ud800"])
def test_a_callers_text_cannot_forge_a_record(trick):
    text = f"ada{trick}2030-01-01 info forged"
    first, *rest = formatted("text", text).split("\n")
    assert "forged" in first
    assert all(line.startswith("    ") for line in rest)
    assert "".join([first, *rest]).isprintable()

    line = formatted("json", text)
    assert line.isprintable()
    assert json.loads(line)["message"] == f"got {text}"
