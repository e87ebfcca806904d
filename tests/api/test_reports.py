"""Statements, the event feed and the trial balance."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from fleetledger.v1.report_pb2 import LINE_KIND_REFUND, LINE_KIND_TOP_UP, LINE_KIND_TRANSFER
from tests.api.calls import events, every, seconds, top_up
from tests.support.api import Api, order, refused, sale, transfer

ANN = {"owner_id": "ann", "currency": "GEM"}


def references(lines):
    return [line.reference_id for line in lines]


def test_a_statement_pages_through_one_commit_and_survives_settlement(shop):
    shop.BatchRecord(requests=[{"scope": "arena", "sale": sale(n, "ann", 10)} for n in "abcde"])
    before = every(shop.ListStatement, "lines", **ANN, page_size=2)
    shop.Settle(scope="arena")
    assert every(shop.ListStatement, "lines", **ANN, page_size=3) == before
    assert references(before) == [*"edcba", "receipt"]
    assert shop.ListStatement(**ANN, page_size=6).next_page_token == ""


def test_a_statement_includes_its_start_and_excludes_its_end(shop):
    for name in "abc":
        shop.Charge(sale=sale(name, "ann", 1))
    c, b, a, _ = (line.time for line in shop.ListStatement(**ANN).lines)

    def between(**bounds):
        return references(every(shop.ListStatement, "lines", **ANN, **bounds, page_size=1))

    assert between(start_time=a, end_time=c) == ["b", "a"]
    assert between(start_time={"seconds": b.seconds, "nanos": b.nanos + 1}) == ["c"]
    assert between(start_time=b, end_time={"seconds": b.seconds, "nanos": b.nanos + 1}) == ["b"]
    assert between(start_time=c, end_time=a) == between(end_time=seconds(-5)) == []


def test_lines_say_who_did_what(shop):
    shop.TopUp(**top_up("t", "bob", 5, source="steam", metadata={"a": "1"}))
    shop.PostTransfer(transfer=transfer("gift", {"ann": -5, "bob": 5}, metadata={"b": "2"}))
    shop.Charge(sale=sale("o", "bob", 3, sku="hat", metadata={"c": "3"}))
    shop.Refund(refund_id="r", order=order("o", "bob"), note="sorry\nagain")
    refund, _, gift, receipt = shop.ListStatement(owner_id="bob", currency="GEM").lines
    assert (receipt.kind, receipt.source, receipt.metadata) == (
        LINE_KIND_TOP_UP,
        "steam",
        {"a": "1"},
    )
    assert (gift.kind, gift.amount_micros, gift.metadata) == (LINE_KIND_TRANSFER, 5, {"b": "2"})
    assert (refund.kind, refund.sku, refund.note) == (LINE_KIND_REFUND, "hat", "sorry\nagain")
    assert refund.token_id == shop.ListTokens().tokens[0].token_id


def test_a_tokens_lines_are_its_own(shop):
    other = shop.game_server("arena", {"ann": 100}, allow_transfers=True)
    created = shop.CreateToken(role="ROLE_GAME_SERVER", scope="arena")
    server = Api(shop.channel, created.token)
    server.Record(sale=sale("a", "ann", 1))
    other.Record(sale=sale("b", "ann", 1))
    server.Charge(sale=sale("c", "ann", 1))
    server.Refund(refund_id="r", order=order("b", "ann"))
    server.Record(transfer=transfer("d", {"ann": -1, "eve": 1}))
    shop.Refund(refund_id="r", order=order("c", "ann"))
    lines = every(shop.ListTokenLines, "lines", token_id=created.token_id, page_size=1)
    assert references(lines) == [*"ddbca"]


def test_the_feed_gives_each_line_once_while_replicas_commit(studio, second_replica):
    def write(writer):
        api = studio.through(second_replica) if writer % 2 else studio
        for number in range(15):
            api.BatchTopUp(
                requests=[top_up(f"{writer}-{number}-{n}", str(writer), 1) for n in "ab"]
            )

    seen, cursor = [], ""
    with ThreadPoolExecutor(6) as threads:
        writers = [threads.submit(write, writer) for writer in range(6)]
        while not all(writer.done() for writer in writers):
            lines, cursor = events(studio, cursor, page_size=7)
            seen += lines
    seen += events(studio.through(second_replica), cursor, page_size=1)[0]
    assert [writer.exception() for writer in writers] == [None] * 6
    assert len(seen) == len(set(references(seen))) == 180


def test_a_caught_up_reader_keeps_a_cursor(studio):
    cursor = studio.ListEvents().cursor
    assert cursor
    receipt = studio.top_up("ann", 1)
    lines, cursor = events(studio, cursor)
    assert (references(lines), events(studio, cursor)) == ([receipt], ([], cursor))


def test_past_books_tie_out_with_statements_across_a_session_and_never_change(shop):
    def tied_out(cutoff):
        trial = shop.GetTrialBalance(currency="GEM", end_time=cutoff)
        books = shop.books(end_time=cutoff)
        stated = sum(
            line.amount_micros
            for owner_id in ("ann", "bob")
            for line in shop.ListStatement(owner_id=owner_id, currency="GEM", end_time=cutoff).lines
        )
        assert (len(trial.totals), sum(books.values())) == (10, 0)
        assert books.get("wallet", 0) + int(trial.unsettled_wallet_micros) == stated
        return books, int(trial.unsettled_wallet_micros)

    shop.Record(scope="arena", sale=sale("a", "ann", 100, "cy"))
    shop.Record(scope="arena", transfer=transfer("b", {"ann": -30, "bob": 20, "": 10}))
    shop.Record(scope="arena", sale=sale("c", "ann", 5))
    cutoffs = [line.time for line in shop.ListStatement(**ANN).lines]
    before = [tied_out(cutoff) for cutoff in cutoffs]
    assert [unsettled for _, unsettled in before] == [-110, -100, 0, 0]
    shop.Refund(refund_id="r", order=order("a", "ann"))
    assert [tied_out(cutoff) for cutoff in cutoffs] == before
    settled, unsettled = tied_out(shop.ListStatement(**ANN).lines[0].time)
    assert (settled["wallet"], unsettled) == (885, 0)
    with refused("INVALID_REQUEST", "end_time"):
        shop.books(end_time=seconds(2**33))


def test_currencies_change_only_the_fields_given(studio):
    studio.PutCurrency(currency={"code": "A_1", "step_micros": 5, "fee_basis_points": 7})
    changed = studio.PutCurrency(currency={"code": "A_1", "earnings_wait": seconds(9)}).currency
    assert (changed.step_micros, changed.fee_basis_points, changed.earnings_wait.seconds) == (
        5,
        7,
        9,
    )
    first, second = studio.ListCurrencies().currencies
    assert (first, second.code) == (changed, "GEM")


def test_history_stays_in_order_when_the_clock_has_stepped_back(shop, database_url):
    def count_of(statement):
        with psycopg.connect(database_url) as connection:
            return connection.execute(statement, [shop.tenant_id << 8]).rowcount

    assert count_of("update fleetledger.shards set last_time = now() + '1 hour' where id = %s")
    names = [f"o{n}" for n in range(20)]
    for name in names:
        shop.Record(scope="arena", sale=sale(name, "ann", 1))
    listed = every(shop.ListOrders, "orders", scope="arena", page_size=2)
    assert [each.sale.order_id for each in listed] == names[::-1]
    assert references(every(shop.ListStatement, "lines", **ANN))[:-1] == names[::-1]
    # That shard's own next write brings its time back in line with its history, for `verify`.
    behind = "select from fleetledger.segments where first_line_id >> 39 = %s and time > now()"
    while not count_of(behind):
        shop.top_up("bob", 1)
