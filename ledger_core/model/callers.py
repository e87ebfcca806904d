"""Who is calling, and what that lets them name."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import repeat

from msgspec import Struct
from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
from ledger_core.model.checks import check_id, check_optional_id
from ledger_core.model.lines import Line

BACKEND_PREFIX = "backend:"
# Tenants are numbered from 1.
NO_TENANT = 0
# Some 50,000 ordinary sales, where a busy match makes a few thousand.
DEFAULT_STORED_BYTES_PER_HOUR = 64 * 1024 * 1024
MAX_STORED_BYTES_PER_HOUR = 2**64 - 1


class Role(IntEnum):
    GAME_SERVER = 1
    BACKEND = 2
    READER = 3
    SUPPORT = 4


def storage_budget(role: Role, stored_bytes_per_hour: int | None) -> int | None:
    """What a token may store in an hour, given what it was created with. None is no limit."""
    if role is not Role.GAME_SERVER:
        return None
    return stored_bytes_per_hour or DEFAULT_STORED_BYTES_PER_HOUR


class Caller(Struct, frozen=True, gc=False):
    """With only a tenant, the service itself or a trusted user of the library."""

    tenant_id: int
    role: Role = Role.BACKEND
    # A game server's one scope. Nobody else has any.
    scope: str = ""
    token_id: int = 0
    stored_bytes_per_hour: int | None = None
    # For the log of actions: the token's label, or else the database role and the system user.
    actor: str = ""
    # Support, and the command line. All that they change is logged.
    is_staff: bool = False
    # Support's: each currency, with the micros that it may credit in a day.
    daily_limits: tuple[tuple[str, int], ...] | None = None

    def in_tenant(self, tenant_id: int) -> "Caller":
        return replace(self, tenant_id=tenant_id)

    def check_new_ids(self, new_ids: Iterable[str]) -> None:
        if self.scope and any(map(str.startswith, new_ids, repeat(BACKEND_PREFIX))):
            raise Refusal(Reason.FORBIDDEN, f"only a backend may use an id in {BACKEND_PREFIX!r}")

    def resolve_scope(self, scope: str, required: bool = False) -> str:
        """The scope that a request means."""
        if not self.scope:
            (check_id if required else check_optional_id)("scope", scope)
            return scope
        if scope and scope != self.scope:
            raise Refusal(Reason.FORBIDDEN, "scope is not the one that this token is bound to")
        return self.scope

    def owns(self, line: Line) -> bool:
        """Whether the caller may act on what this line began."""
        return not self.scope or (line.by_game_server and line.scope == self.scope)
