"""Where a write's time went, for a caller who traces it. Times are by time.monotonic().

The committer only notes times. Whatever is made of them is made later, on the caller's thread.
"""

import time
from dataclasses import dataclass, field


@dataclass(slots=True)
class CommitTiming:
    """One try at a commit, shared by the requests in it. None is a step that it has not reached."""

    request_count: int
    started: float = field(default_factory=time.monotonic)
    # It has a connection, and asks for its locks.
    locking: float | None = None
    # As PostgreSQL measured it.
    lock_seconds: float | None = None
    # The rules have run, and the changes and COMMIT leave.
    writing: float | None = None
    ended: float | None = None


@dataclass(slots=True, eq=False)
class Wait:
    """A caller's wait for one write. It keeps only the last try, since there may be hundreds."""

    queued: float = field(default_factory=time.monotonic)
    first_tried: float | None = None
    tries: int = 0
    commit: CommitTiming | None = None

    def join(self, commit: CommitTiming) -> None:
        self.first_tried = self.first_tried or commit.started
        self.tries += 1
        self.commit = commit
