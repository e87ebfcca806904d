"""A statement with the balance that each line left.

No line stores one. The first page works back from the wallet's balance, and each page's token
carries the figure on, so that a later page costs no more than it returns.
"""

from collections.abc import Callable
from itertools import accumulate
from operator import sub

from ledger_core.ledger import Context
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import archived, paging
from ledger_core.reports.lines import StatementLine
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "running_balance")


def with_balances(
    context: Context, read_page: Callable[[str], Page[StatementLine]], page_token: str
) -> tuple[Page[StatementLine], list[int]]:
    inner_token, carried = paging.decode_token(page_token, tuple[str, int], ("", 0))
    page = read_page(inner_token)
    if not page.items:
        return Page([], page.next_token and paging.encode_token((page.next_token, 0))), []
    if not inner_token:
        row, line = page.items[0]
        wallet = {"owner_id": line.owner_id, "currency": line.currency}
        # A later line changes both sides of the difference, so any snapshot will do.
        with context.read() as tx:
            archived.floor(tx).check(row.time, "the statement")
            carried = tx.value(_SQL["after_line"], int, **wallet, time=row.time, id=row.id)
    amounts = [line.amount_micros for _, line in page.items]
    *balances, before = accumulate(amounts, sub, initial=carried)
    next_token = page.next_token and paging.encode_token((page.next_token, before))
    return Page(page.items, next_token), balances
