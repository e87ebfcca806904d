"""A place holds whole files, and its messages hold no credentials."""

import os

import pytest

from ledger_core.archive.place import MissingFile, Place, PlaceError
from ledger_core.errors import SetupError


def test_a_folder_holds_files_by_name(tmp_path):
    place = Place(str(tmp_path / "new"))
    assert place.names() == []
    place.write("a/b.gz", b"first")
    place.write("a/b.gz", b"second")
    place.write("c", b"")
    assert place.read("a/b.gz").to_pybytes() == b"second"
    assert (place.names(), place.names("a")) == (["a/b.gz", "c"], ["a/b.gz"])
    assert (place.size("a/b.gz"), place.size("c"), place.size("d")) == (6, 0, None)
    place.delete("c")
    place.delete("c")
    with pytest.raises(MissingFile, match="new/c is missing"):
        place.read("c")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    place = Place(str(tmp_path))
    place.write("a", b"old")

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PlaceError, match=r"cannot write .*/a: No space left"):
        place.write("a", b"new")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a", b"old")]


def test_a_name_stays_inside_the_place(tmp_path):
    with pytest.raises(PlaceError, match="not a name inside"):
        Place(str(tmp_path / "inner")).write("../outer", b"")


LOOPBACK = "region=us-east-1&scheme=http&endpoint_override=127.0.0.1:1"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ftp://key:hunter2@127.0.0.1/a",
        f"s3://key:hunter2@?{LOOPBACK}",
        f"s3://key:hunter2/x@bucket?{LOOPBACK}",
        f"s3://key:hunter2@bucket?{LOOPBACK}&colour=red",
    ],
)
def test_a_bad_place_is_refused_without_its_credentials(text):
    with pytest.raises(SetupError) as refused:
        Place(text)
    assert "hunter2" not in str(refused.value)


def test_a_url_is_shown_without_its_credentials():
    assert str(Place(f"s3://key:hunter2@bucket/old/?{LOOPBACK}")) == "s3://bucket/old"
