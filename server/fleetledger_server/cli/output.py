"""What commands print: tables for people, JSON for scripts, and progress for a terminal.

A record maps names to values: text, int, bool, None, `units(...)`, `moment(...)`, and lists and
maps of those. Nothing here reads markup, and nothing is cut or wrapped, so an id can be copied.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from itertools import chain, islice

import click
from rich.cells import cell_len

from fleetledger_server.telemetry.redaction import safe
from ledger_core.importing.amounts import in_units
from ledger_core.model.times import to_datetime

Record = Mapping[str, object]

# A table takes its widths from this many rows, so that a long one needs no more memory.
_MEASURED_ROWS = 1_000

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def units(micros: int) -> Decimal:
    """Exact at any size. JSON gets it as a string, which no parser rounds."""
    return Decimal(in_units(micros))


def moment(microseconds: int | None) -> datetime | None:
    """One of the ledger's times."""
    return None if microseconds is None else to_datetime(microseconds)


def cell(value: object) -> str:
    """A value as people see it, on one line."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case Decimal():
            return f"{value:f}"
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        case Mapping():
            return " ".join(f"{cell(name)}={cell(item)}" for name, item in value.items())
        case list() | tuple():
            return ", ".join(map(cell, value))
    return safe(str(value))


def say(text: str, err: bool = False) -> None:
    """One line, which may have users' text in it."""
    click.echo(safe(text), err=err)


def print_json(document: object) -> None:
    click.echo(_json(document))


def print_sections(heading: Record, sections: Iterable[tuple[str, Iterable[Record]]]) -> None:
    """Streams one JSON object: the heading's fields, and then an array for each section."""
    click.echo(_json(heading).removesuffix("}"), nl=False)
    for name, records in sections:
        click.echo(f",{_json(name)}: ", nl=False)
        _print_array(records)
    click.echo("}")


def print_record(record: Record, as_json: bool = False) -> None:
    """A JSON object, or a line for each field that has something in it."""
    if as_json:
        print_json(record)
        return
    fields = [(_title(name), text) for name, value in record.items() if (text := cell(value))]
    width = max((len(title) for title, _ in fields), default=0)
    for title, text in fields:
        click.echo(f"{title:<{width}}  {text}")


def print_table(
    records: Iterable[Record],
    as_json: bool = False,
    columns: Sequence[str] | None = None,
    empty: str = "Nothing to show.",
) -> None:
    """Streams a JSON array of whole records, or a table of `columns` (by default, of all)."""
    rest = iter(records)
    first = list(islice(rest, _MEASURED_ROWS))
    if as_json:
        _print_array(chain(first, rest))
        return
    if not first:
        say(empty)
        return
    names = columns or list(first[0])
    widths = [max(len(name), *(cell_len(cell(r[name])) for r in first)) for name in names]
    numeric = [any(type(r[name]) in (int, Decimal) for r in first) for name in names]
    heading = {name: _title(name).upper() for name in names}
    for record in chain([heading], first, rest):
        texts = (cell(record[name]) for name in names)
        click.echo("  ".join(map(_padded, texts, widths, numeric)).rstrip())


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Gives `advance(steps=1, total=None)`. The bar is on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda steps=1, total=None: None
        return
    # Slow to import, and scripts never get here.
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(safe(description), total=total)
        yield lambda steps=1, total=None: bar.update(task, advance=steps, total=total)


def _title(name: str) -> str:
    return name.replace("_", " ")


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if to_the_right else text + padding


def _print_array(records: Iterable[Record]) -> None:
    click.echo("[", nl=False)
    for number, record in enumerate(records):
        click.echo((",\n " if number else "") + _json(record), nl=False)
    click.echo("]")


def _json(document: object) -> str:
    # All ASCII, so it is as safe on a terminal as a table is.
    return json.dumps(document, default=_json_text)


def _json_text(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    if isinstance(value, Decimal):
        return cell(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")
