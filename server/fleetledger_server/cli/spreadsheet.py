"""Where a command writes a spreadsheet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import click

from fleetledger_server.telemetry.redaction import safe


@contextmanager
def destination(path: Path | None) -> Iterator[IO[str]]:
    """UTF-8 in the file, or else on stdout."""
    try:
        with _replacing(path) if path else click.open_file("-", "w", encoding="utf-8") as file:
            yield file
            file.flush()
    except BrokenPipeError:
        # The reader has seen enough, and click ends quietly.
        raise
    except OSError as error:
        message = f"cannot write {path or 'the output'}: {error.strerror}"
        raise click.ClickException(safe(message)) from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[str]]:
    """The new file takes the place of the old one only once it is whole."""
    if path.exists() and not path.is_file():
        raise click.UsageError("--output must be a regular file.")
    target = path.resolve()
    with TemporaryDirectory(dir=target.parent, prefix=".fleetledger-") as folder:
        draft = Path(folder, target.name)
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(target)
