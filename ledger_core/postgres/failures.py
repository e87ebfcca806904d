"""The driver's errors, translated once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import psycopg
from psycopg import errors

from ledger_core.errors import DeadlinePassed, Unavailable
from ledger_core.model import chains


class Raced(Unavailable):
    """Another commit changed what this one had read. Running it again will see that."""

    def __init__(self) -> None:
        super().__init__("the call kept losing races with other writers")


class KeyTaken(Raced):
    """A key that the commit took for new has a claim, so some call is a replay."""


class Blocked(Unavailable):
    """Somebody holds a lock for too long. Where it is known, this says which."""

    def __init__(self, scopes: Collection[str] = (), owners: Collection[str] = ()) -> None:
        super().__init__("another transaction holds a lock that the call needs")
        self.scopes = scopes
        self.owners = owners


class Disconnected(Unavailable):
    """The connection is gone, or leads to a server that is no longer the primary."""

    def __init__(self) -> None:
        super().__init__("the database cannot be reached")


class NeverBegan(Disconnected):
    """The connection turned out to be dead before anything ran on it. A new one may work."""


@contextmanager
def translated() -> Iterator[None]:
    """Leaves alone what it does not know: that is a fault."""
    try:
        yield
    except (errors.UniqueViolation, errors.DeadlockDetected) as error:
        raise (KeyTaken if error.diag.constraint_name == "claims_pkey" else Raced) from error
    except errors.CheckViolation as error:
        if error.diag.constraint_name == "in_time":
            raise DeadlinePassed from error
        # Nets come from the hashed bodies, and the database compares them with the tallies.
        if error.diag.constraint_name == "net_matches_journal":
            raise chains.broken("the session's journal") from error
        raise
    except errors.LockNotAvailable as error:
        raise Blocked from error
    except (errors.ProgramLimitExceeded, errors.StatementTooComplex):
        # The driver files these under operations, but one request is to blame.
        raise
    except (errors.QueryCanceled, errors.DiskFull, errors.OutOfMemory) as error:
        raise Unavailable("the database gave up on the call") from error
    except (
        errors.ReadOnlySqlTransaction,
        errors.IdleInTransactionSessionTimeout,
        psycopg.OperationalError,
        psycopg.InterfaceError,
    ) as error:
        raise Disconnected from error
