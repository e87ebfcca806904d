"""What an audit found, in bounded form."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger_core.model import ids
from ledger_core.model.cuts import time_text

MOST_LISTED = 100
_LONGEST_TEXT = 600


class Finding(NamedTuple):
    # Zero if it is not known.
    tenant_id: int
    # Such as "transaction 140737488355329".
    place: str
    problem: str


def finding_at(noun: str, minted_id: int, problem: str) -> Finding:
    return Finding(ids.tenant_of(minted_id), f"{noun} {minted_id}", problem)


@dataclass
class Report:
    tenant_names: dict[int, str] = field(default_factory=dict)
    deleted_count: int = 0
    # Tenants whose rows are being deleted. What is missing of those is no news.
    half_deleted: set[int] = field(default_factory=set)
    transaction_count: int = 0
    session_count: int = 0
    line_count: int = 0
    # By tenant: the time before which its history is archived.
    cut_times: dict[int, int] = field(default_factory=dict)
    # None unless the archive was read.
    file_count: int | None = None
    filed_transaction_count: int = 0
    filed_line_count: int = 0
    finding_count: int = 0
    # The first MOST_LISTED of them.
    findings: list[Finding] = field(default_factory=list)

    def add(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.tenant_id in self.half_deleted:
                continue
            self.finding_count += 1
            if len(self.findings) < MOST_LISTED:
                self.findings.append(finding)

    def describe(self, finding: Finding) -> str:
        """Whoever altered the rows chose some of this text, so escape it for where it goes."""
        tenant = self.tenant_names.get(finding.tenant_id, f"#{finding.tenant_id}")
        prefix = f"tenant {tenant}: " if finding.tenant_id else ""
        return f"{prefix}{finding.place}: {finding.problem}"[:_LONGEST_TEXT]

    def archive_notes(self) -> list[str]:
        """What was, or was not, checked of archived history."""
        if self.file_count is None:
            return [
                f"The history of {self.tenant_names.get(tenant_id)} before {time_text(time)} is "
                "archived, and only `verify --archive PLACE` checks all of it."
                for tenant_id, time in sorted(self.cut_times.items())
            ]
        return [
            f"Proved {_counted(self.filed_transaction_count, 'transaction')} and "
            f"{_counted(self.filed_line_count, 'line')} from {_counted(self.file_count, 'file')}."
        ]

    def summary(self) -> str:
        if not self.tenant_names and not self.finding_count:
            if self.deleted_count:
                return "Nothing was checked: every tenant of this ledger has been deleted."
            return (
                "Nothing was checked: this ledger is new, and has never had a tenant. "
                "If it was meant to be a restored one, the restore failed."
            )
        checked = (
            f"Checked {_counted(len(self.tenant_names), 'tenant')}, "
            f"{_counted(self.transaction_count, 'transaction')}, "
            f"{_counted(self.session_count, 'session')} and {_counted(self.line_count, 'line')}"
        )
        if not self.finding_count:
            return f"{checked}: no findings."
        unlisted = self.finding_count > len(self.findings)
        rest = f" or more, of which the first {MOST_LISTED} are listed" if unlisted else ""
        return f"{checked}: {_counted(self.finding_count, 'finding')}{rest}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
