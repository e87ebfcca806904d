"""The tenant's tokens, without their secrets."""

from msgspec import Struct

from ledger_core.ledger import Context
from ledger_core.model.callers import Role, storage_budget
from ledger_core.model.checks import check_optional_id, not_found
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import paging
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "tokens")


class Token(Struct, array_like=True):
    id: int
    role: Role
    scope: str
    label: str
    create_time: int
    expire_time: int | None
    revoke_time: int | None
    stored_bytes_per_hour: int | None
    daily_limits: dict[str, int]
    creator_id: int | None
    creator: str
    last_use_time: int | None

    def __post_init__(self) -> None:
        self.stored_bytes_per_hour = storage_budget(self.role, self.stored_bytes_per_hour)


def tokens(
    context: Context,
    scope: str = "",
    include_ended: bool = False,
    page_size: int = 0,
    page_token: str = "",
) -> Page[Token]:
    check_optional_id("scope", scope)
    listing = paging.Listing(context.caller.tenant_id, "tokens", scope, include_ended)
    size, after = paging.page_size(page_size), listing.place(page_token, paging.Id, 0)
    with context.read(Mode.LOOKUP) as tx:
        found = tx.documents(
            _SQL["page"],
            Token,
            scope=scope,
            include_ended=include_ended,
            after=after,
            limit=size + 1,
        )
    return listing.cut(found, size, lambda token: token.id)


def by_id(context: Context, token_id: int) -> Token:
    with context.read(Mode.LOOKUP) as tx:
        found = tx.documents(
            _SQL["page"], Token, scope="", include_ended=True, after=token_id - 1, limit=1
        )
    if not found or found[0].id != token_id:
        raise not_found("the token")
    return found[0]
