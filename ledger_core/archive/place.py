"""A PLACE: a folder or an S3 URL that holds whole files, by names such as `a/b.parquet`."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from ledger_core.errors import LedgerError, SetupError

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(?:(.*)@)?([^?]*)(\?.*)?", re.DOTALL)
_S3_FORM = "s3://BUCKET/PREFIX?region=REGION, with &endpoint_override=HOST:PORT for another server"
_UNFINISHED = ".unfinished"


class PlaceError(LedgerError):
    """A file could not be read or written."""


class MissingFile(PlaceError):
    """The place answered, and has no such file."""


class Place:
    """Where files go. `str(place)` and every message leave out a URL's credentials."""

    def __init__(self, text: str) -> None:
        if not text.strip():
            raise SetupError("the place is empty: give a folder or an S3 URL")
        self._secrets: list[str] = []
        url = _URL.fullmatch(text)
        self._local = url is None
        if url is None:
            self._shown = self._root = str(Path(text).expanduser().absolute())
            self._files = fs.LocalFileSystem()
            return
        scheme, credentials, path, _ = url.groups()
        if scheme != "s3":
            raise SetupError(f"a place is a folder or an s3:// URL, not {scheme}://")
        self._shown = f"s3://{path.rstrip('/')}"
        parts = [part for part in (credentials or "").split(":", 1) if part]
        self._secrets = [*parts, *map(unquote, parts)]
        if not path.split("/")[0] or "/" in (credentials or ""):
            raise SetupError(f"an S3 URL is {_S3_FORM}. Percent-encode any credentials in it")
        try:
            self._files, root = fs.FileSystem.from_uri(text)
        except pa.ArrowInvalid:
            # Its message may quote the URL.
            raise SetupError(f"{self} is not valid: an S3 URL is {_S3_FORM}") from None
        except OSError as error:
            raise PlaceError(f"cannot reach {self}: {self._reason(error)}") from None
        self._root = root.rstrip("/")

    def __str__(self) -> str:
        return self._shown

    def write(self, name: str, data: bytes | pa.Buffer) -> None:
        """Make or replace a file. Readers see all of it or none, and it is durable on return."""
        with self._errors("write", name):
            if self._local:
                _write_durably(Path(self._path(name)), data)
                return
            # S3 shows an object only once its upload is complete.
            with self._files.open_output_stream(self._path(name), compression=None) as stream:
                stream.write(data)

    def read(self, name: str) -> pa.Buffer:
        """Return a whole file, or raise MissingFile."""
        with self._errors("read", name):
            try:
                with self._files.open_input_file(self._path(name)) as file:
                    return file.read_buffer()
            except FileNotFoundError:
                raise MissingFile(f"{self}/{name} is missing") from None

    def size(self, name: str) -> int | None:
        """Return a file's length in bytes, or None if there is no such file."""
        with self._errors("read", name):
            info = self._files.get_file_info(self._path(name))
        return int(info.size) if info.is_file else None

    def names(self, folder: str = "") -> list[str]:
        """Return the names of all files under a folder, sorted. A missing folder has none."""
        selector = fs.FileSelector(self._path(folder), allow_not_found=True, recursive=True)
        with self._errors("list", folder):
            found = self._files.get_file_info(selector)
        return sorted(
            info.path.removeprefix(self._root).lstrip("/")
            for info in found
            if info.is_file and not info.path.endswith(_UNFINISHED)
        )

    def delete(self, name: str) -> None:
        """Remove a file, if it is there."""
        if self.size(name) is None:
            return
        with self._errors("delete", name):
            self._files.delete_file(self._path(name))
            if self._local:
                _sync_folder(Path(self._path(name)).parent)

    def _path(self, name: str) -> str:
        if name.startswith("/") or ".." in name.split("/"):
            raise PlaceError(f"{name!r} is not a name inside {self}")
        return f"{self._root}/{name}" if name else self._root

    @contextmanager
    def _errors(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise PlaceError(f"cannot {verb} {self}/{name}: {self._reason(error)}") from None

    def _reason(self, error: Exception) -> str:
        text = str(error)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return " ".join(text.split())


def _write_durably(path: Path, data: bytes | pa.Buffer) -> None:
    """pyarrow's local files have no fsync, and history is deleted on the strength of these."""
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    # The leading dot hides from Spark what a kill leaves behind.
    unfinished = path.with_name(f".{uuid.uuid4().hex}{_UNFINISHED}")
    try:
        with unfinished.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    for folder in {path.parent, *(new.parent for new in new_folders)}:
        _sync_folder(folder)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
