"""The driver's errors, translated once."""

from collections.abc import Iterator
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
    """Somebody holds a lock for too long."""

    def __init__(self) -> None:
        super().__init__("another transaction holds a lock that the call needs")


class DatabaseTrouble(Unavailable):
    """Something that the operator should hear of. `cause` is a key of `TROUBLES`."""

    def __init__(self, cause: str) -> None:
        super().__init__(TROUBLES[cause])
        self.cause = cause


TROUBLES = {
    "disconnected": "the database cannot be reached",
    "read_only": "the database is a standby, or has been made read-only",
    "too_many_connections": "the database allows no more connections",
    "disk_full": "the database's disk is full",
    "out_of_memory": "the database is out of memory",
    "cancelled": "the database gave up on the call",
}
# The first that fits.
_CAUSES = {
    errors.ReadOnlySqlTransaction: "read_only",
    errors.DiskFull: "disk_full",
    errors.OutOfMemory: "out_of_memory",
    errors.QueryCanceled: "cancelled",
    errors.IdleInTransactionSessionTimeout: "disconnected",
    psycopg.OperationalError: "disconnected",
    psycopg.InterfaceError: "disconnected",
}


@contextmanager
def translated() -> Iterator[None]:
    """Leaves alone what it does not know: that is a fault."""
    try:
        yield
    except (errors.UniqueViolation, errors.DeadlockDetected) as error:
        raise (KeyTaken if error.diag.constraint_name == "claims_pkey" else Raced) from error
    except errors.CheckViolation as error:
        match error.diag.constraint_name:
            case "in_time":
                raise DeadlinePassed from error
            case "key_is_new":
                raise KeyTaken from error
            # Nets come from the hashed bodies, and the database compares them with the tallies.
            case "net_matches_journal":
                raise chains.broken("the session's journal") from error
        raise
    except errors.LockNotAvailable as error:
        raise Blocked from error
    except (errors.ProgramLimitExceeded, errors.StatementTooComplex):
        # The driver files these under operations, but one request is to blame.
        raise
    except tuple(_CAUSES) as error:
        if is_from_other_release(error):
            raise Unavailable(error.diag.message_primary) from error
        cause = next(cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
        # With no room for its log of writes, PostgreSQL says so and ends every connection.
        is_full = "No space left on device" in str(error)
        raise DatabaseTrouble("disk_full" if is_full else cause) from error


def is_from_other_release(error: BaseException) -> bool:
    """Whether a migration has made the schema one that this release may not serve."""
    return isinstance(error, psycopg.Error) and error.diag.constraint_name == "release_is_served"


def trouble_connecting(error: psycopg.Error) -> DatabaseTrouble:
    """libpq gives no SQLSTATE for a connection that it could not make, so this goes by the text."""
    signs = ("too many clients", "too many connections", "connection slots", "max_client_conn")
    is_full = any(sign in str(error) for sign in signs)
    return DatabaseTrouble("too_many_connections" if is_full else "disconnected")
