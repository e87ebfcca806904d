"""`verify --archive`: proves all of history from its files, and then what PostgreSQL has."""

from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from ledger_core.archive import files, folding, proof
from ledger_core.archive.files import AlteredFile
from ledger_core.archive.openings import ScratchOpenings
from ledger_core.archive.place import MissingFile, Place
from ledger_core.archive.proof import Part
from ledger_core.audit.checkpoints import Checkpoint, FiledHeads
from ledger_core.audit.findings import Finding, Report, finding_at
from ledger_core.audit.pages import decoded
from ledger_core.audit.verifier import Audit, Progress
from ledger_core.model.cuts import Cut
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.postgres.rereading import read_whole
from ledger_core.spool import open_spool

_SQL = named_queries(__package__, "verifying")
_CUT = msgspec.json.Decoder(Cut)


def verify(
    database: Database,
    place: Place,
    tenant_id: int | None = None,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Report:
    """As `audit.verify`, which vouches for the cuts that the files are compared with."""

    def work(tx: Tx) -> Report:
        with open_spool(FiledHeads.TABLES) as spool:
            audit, filed = Audit(tx, progress, reads_files=True), FiledHeads(spool, checkpoint)
            for each_id, count in tx.documents(_SQL["tenants"], tuple[int, int]):
                with audit.stage("archive"):
                    audit.report.add(_tenant_findings(tx, place, each_id, count, audit, filed))
            return audit.run(checkpoint, filed)

    return read_whole(partial(database.transaction, tenant_id), Mode.STANDBY_SCAN, work)


def _tenant_findings(
    tx: Tx, place: Place, tenant_id: int, cut_count: int, audit: Audit, filed: FiledHeads
) -> Iterator[Finding]:
    previous = Cut(tenant_id)
    # Openings rest on all parts so far. After a bad one, later files are only checked by digest.
    is_whole = True
    with open_spool(ScratchOpenings.TABLES) as spool:
        openings = ScratchOpenings(spool)
        for number in range(1, cut_count + 1):
            cut = decoded(_CUT, tx.value(_SQL["cut"], str, id=tenant_id, number=number) or "")
            if cut is None:
                is_whole = False
                yield Finding(tenant_id, f"cut {number}", "cannot be read")
                continue
            findings = list(_file_findings(place, cut))
            if is_whole and not findings:
                part = proof.read_part(place, cut.files)
                again = replace(cut, heads=[], openings_sum="")
                findings += folding.fold(tx, previous, again, part, openings)
                if again != cut:
                    findings.append(Finding(tenant_id, f"cut {number}", "differs from its files"))
                settled = [(each.id, each.head_hash, each.settle_time) for each in part.settled]
                filed.add(part.transactions, part.segments, settled)
                yield from _kept_findings(tx, previous, cut, part)
                audit.count_filed(len(cut.files) + 1, len(part.transactions), len(part.lines))
                del part
            yield from findings
            previous, is_whole = cut, is_whole and not findings


def _file_findings(place: Place, cut: Cut) -> Iterator[Finding]:
    for file in files.files_of(cut):
        try:
            files.checked(place, file)
        except MissingFile:
            yield Finding(cut.tenant_id, f"file {file.name}", "is missing")
        except AlteredFile:
            yield Finding(cut.tenant_id, f"file {file.name}", "was altered")


def _kept_findings(tx: Tx, previous: Cut, cut: Cut, part: Part) -> Iterator[Finding]:
    """Plain `verify` proves the rows that stayed against their hashes, and this the hashes."""
    transactions = {each.header.id: each.hash for each in part.transactions}
    recorded = {each.first_line_id: each.hash for each in part.segments if each.session_id}
    for end in cut.heads:
        start = previous.head(end.shard_id)
        for noun, hashes, after, last in (
            ("transaction", transactions, start.last_transaction_id, end.last_transaction_id),
            ("line", recorded, start.last_line_id, end.last_line_id),
        ):
            query = _SQL[f"{noun}_hashes"]
            for kept_id, kept in tx.documents(query, tuple[int, str], after=after, last=last):
                if hashes.get(kept_id) != kept:
                    yield finding_at(noun, kept_id, "differs from its archived copy")
