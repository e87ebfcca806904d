"""The export of history that has left the database."""

import shutil

import pytest

from ledger_core.archive import export_archived, export_files
from ledger_core.archive.export_tables import SCHEMAS
from ledger_core.ledger import Ledger
from tests.archive import exported
from tests.archive.test_export import write_store
from tests.archive.test_export_runs import Killed, contents, copy_of, dying_at, run, sell
from tests.audit.history import write_history
from tests.cli.conftest import Commands
from tests.faults.tools import new_tenant, top_up
from tests.support.archive import Shelf, now
from tests.support.lots import write_lots


def everything(folder, tenant):
    columns = "* exclude (time), epoch_us(time)"
    return {t: sorted(exported.rows(folder, tenant, t, columns), key=repr) for t in SCHEMAS}


def test_the_archive_gives_the_rows_that_the_database_did(
    studio, shelf, database_url, tmp_path, monkeypatch
):
    """For exports that are new, behind, killed and up to date when two cuts are made."""
    new, behind, killed, current = (tmp_path / name for name in "nbkc")
    monkeypatch.setattr(export_files, "BATCH_IDS", 16)
    # So that each cut spans several.
    monkeypatch.setattr(export_archived, "DAY", 250_000)
    context, command = shelf.context, Commands(database_url, studio.name)
    write_lots(context)
    studio.Settle(scope="arena")
    run(context, behind)
    write_history(studio)
    first_cut = now()
    write_store(studio)
    second_cut = now()
    sell(context)
    with pytest.raises(Killed):
        run(context, dying_at(killed, 2))
    run(context, current)
    shelf.archive(first_cut)
    shelf.archive(second_cut)
    sell(context)
    assert run(context, current).line_count == 3
    for folder in (new, behind, killed):
        left, arguments = contents(folder), ("export", "--tenant", studio.name, "--to", folder)
        assert "archived before it was exported" in command(*arguments, expect=1).stderr
        assert contents(folder) == left
        command(*arguments, "--archive", shelf.folder)
        assert everything(folder, studio.name) == everything(current, studio.name)
    shelf.archive()
    shutil.rmtree(shelf.folder / "archive")
    assert "archived before it was exported" in run(context, tmp_path / "late").error
    assert run(context, new)[1::2] == (0, "")


def test_a_cut_in_the_middle_of_a_part_is_followed(shelf, database_url, monkeypatch):
    sell(shelf.context, 3)
    reads = export_files.database_reads

    def archive_first(starts, ends):
        monkeypatch.setattr(export_files, "database_reads", reads)
        shelf.archive()
        return reads(starts, ends)

    monkeypatch.setattr(export_files, "database_reads", archive_first)
    assert run(shelf.context, shelf.folder)[1::2] == (7, "")
    assert (
        len(
            set(
                exported.rows(
                    shelf.folder, run(shelf.context, shelf.folder).tenant, "lines", "line_id"
                )
            )
        )
        == 7
    )


def test_archiving_does_not_hide_a_restore(cluster, new_database, tmp_path):
    url = new_database()
    with Ledger(url) as ledger:
        name = run(new_tenant(ledger), tmp_path).tenant
    restored = copy_of(cluster, url)
    with Ledger(url) as ledger:
        top_up(context := ledger.tenant(name), "ann", 5, "twice")
        run(context, tmp_path)
    with Ledger(restored) as ledger:
        shelf = Shelf(restored, ledger, name, tmp_path)
        top_up(shelf.context, "ann", 6, "twice")
        sell(shelf.context, 2)
        shelf.archive()
        assert "history that this database lacks" in run(shelf.context, tmp_path).error
