"""The ledger's hooks for metrics. Each is called on the working thread, so it must be quick."""

from collections.abc import Mapping


class Observer:
    """Ignores everything. Override what you want to count."""

    def committed(self, operations: int, seconds: float, lock_seconds: float) -> None:
        """One group commit ended well; `lock_seconds` of it went on taking locks."""

    def moved(self, tenant: str, micros: Mapping[tuple[str, str], int]) -> None:
        """A commit changed wallets by these sums, keyed by currency and kind of line."""

    def commit_retried(self, cause: str) -> None:
        """A commit was rolled back to run again: "race", "replay", "lock" or "fault"."""

    def pool_waited(self, seconds: float) -> None:
        """A database connection was handed out after this long."""

    def database_failed(self, cause: str) -> None:
        """A statement or an attempt to connect failed, for a cause in `failures.TROUBLES`."""

    def report_read(self, source: str, reason: str) -> None:
        """A read that the standby may serve went to the "standby" or the "primary"."""

    def chain_broken(self, tenant: str) -> None:
        """Stored rows did not match their hash, so money was left where it is."""
