"""The export and the archive against a real S3 server."""

import json
import subprocess
from contextlib import suppress

import pytest
from pyarrow import fs

from ledger_core.archive.place import Place
from ledger_core.model.cuts import time_text
from ledger_core.reports import books
from tests.archive import exported
from tests.archive.test_export_runs import sell
from tests.audit.history import create_studio, write_history
from tests.faults.tools import sql
from tests.support.postgres import HOST, free_port
from tests.support.replica import COMMAND, environment, eventually, run_command
from tests.support.tools import require_tool

KEY, SECRET = "ledger", "hush-hush"
CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_EC2_METADATA_DISABLED": "true",
}


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    """Of a server that has the bucket `books`."""
    weed, folder = require_tool("weed"), tmp_path_factory.mktemp("s3")
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": KEY, "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = ports | {
        "ip": HOST,
        "ip.bind": HOST,
        "dir": folder,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 16,
        "volume.max": 32,
        "volume.minFreeSpace": "10MiB",
        "filer.localSocket": folder / "filer",
        "s3": "true",
        "s3.config": folder / "users.json",
        "s3.localSocket": folder / "s3",
        "s3.port.iceberg": 0,
    }
    address = f"{HOST}:{ports['s3.port']}"
    files = fs.S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        endpoint_override=address,
        scheme="http",
        region="us-east-1",
        allow_bucket_creation=True,
    )

    def takes_files():
        with suppress(OSError):
            files.create_dir("books")
            with files.open_output_stream("books/ready") as stream:
                return stream.write(b"yes")
        return False

    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(takes_files, 120)
            yield address
        finally:
            server.kill()


def url_of(endpoint, path, login=""):
    return f"s3://{login}{path}?region=us-east-1&scheme=http&endpoint_override={endpoint}"


def opened(endpoint, path):
    return Place(url_of(endpoint, path, f"{KEY}:{SECRET}@"))


def download(place, folder):
    copy = Place(str(folder))
    for name in place.names():
        copy.write(name, place.read(name))
    return folder


def test_an_export_survives_being_killed(endpoint, ledger, replica, database_url, tmp_path):
    write_history(create_studio(ledger, replica, "killed"))
    context, place = ledger.tenant("killed"), opened(endpoint, "books/killed")
    arguments = ("export", "--tenant", "killed", "--to", url_of(endpoint, "books/killed"))
    env = environment(database_url, **CREDENTIALS)
    for new_files in (1, 2, 3):
        sell(context, 3)
        wanted = len(place.names()) + new_files
        with subprocess.Popen([*COMMAND, *arguments], env=env) as running:
            while running.poll() is None and len(place.names()) < wanted:
                pass
            running.kill()
    sell(context)
    run_command(database_url, *arguments, env=CREDENTIALS)
    exported.check_rows(download(place, tmp_path), database_url, "killed")
    ((end,),) = sql(database_url, "select micros(max(time)) + 1 from lines")
    printed = exported.printed_report(database_url, "killed", 0, end)
    assert exported.documented_report(tmp_path, "killed", 0, end) == printed


def test_a_wrong_secret_is_a_plain_error(endpoint, ledger, database_url):
    ledger.tenants.create("refused")
    place = url_of(endpoint, "books/x", f"{KEY}:mistyped@")
    arguments = ("export", "--tenant", "refused", "--to", place)
    done = run_command(database_url, *arguments, env=CREDENTIALS, expect=1)
    assert done.stderr.startswith("Error: cannot read s3://books/x/")
    assert "mistyped" not in done.stderr


def test_an_archive_is_written_verified_and_exported(
    endpoint, ledger, replica, database_url, tmp_path
):
    def command(*arguments, expect=0):
        arguments += ("--tenant", "filed")
        return run_command(database_url, *arguments, env=CREDENTIALS, expect=expect).stdout

    write_history(create_studio(ledger, replica, "filed"))
    end, archive = books.now(ledger.tenant("filed")), url_of(endpoint, "books/archive")
    printed = exported.printed_report(database_url, "filed", 0, end)
    assert "Archived" in command("archive", "--before", time_text(end), "--to", archive)
    command("verify", "--archive", archive)
    command("export", "--to", url_of(endpoint, "books/filed"), "--archive", archive)
    download(opened(endpoint, "books/filed"), tmp_path)
    assert exported.documented_report(tmp_path, "filed", 0, end) == printed

    place = opened(endpoint, "books/archive")
    lost = next(name for name in place.names() if "segments" in name)
    place.delete(lost)
    assert f"{lost}: is missing" in command("verify", "--archive", archive, expect=1)
