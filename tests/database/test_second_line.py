"""What PostgreSQL refuses by itself, from the serving role, the owner and a superuser alike."""

from functools import partial

import psycopg
import pytest
from psycopg import errors

from tests.database.writer import platform, violates, wallet

HISTORY = ("transactions", "entries", "segments", "tallies", "follow_ups")
DERIVED = ("balances", "past_totals", "latest_totals", "parked_totals", "scope_segments")
DERIVED += ("maturities", "late_maturities", "waiting_sellers")
SOUND = (wallet("ann", -10), wallet("bob", 10))
OVERDRAFT = (wallet("ann", -101), wallet("bob", 101))
CHARGEBACK = (wallet("ann", -100), platform("issuance", 100))


def refuses(writer, *rules):
    """Runs each decorated attempt in a transaction, which has to fail for one of the rules."""

    def attempt(write):
        with violates(*rules), writer.transaction():
            write()

    return attempt


def test_sound_postings_are_accepted_and_move_balances(writer):
    with writer.transaction():
        writer.post(*SOUND)
        in_pieces = writer.header(2)
        writer.entries(in_pieces, SOUND[0])
        writer.entries(in_pieces, SOUND[1])
    assert (writer.available("ann"), writer.available("bob")) == (80, 20)


def test_empty_one_legged_and_unbalanced_postings_are_refused(writer):
    unbalanced = refuses(writer, "balanced")
    unbalanced(lambda: writer.header(2))
    unbalanced(lambda: writer.entries(writer.header(2), wallet("bob", 10)))
    unbalanced(lambda: writer.entries(writer.header(3), *SOUND))
    unbalanced(lambda: writer.post(wallet("ann", -10), wallet("bob", 11)))
    unbalanced(lambda: writer.post(wallet("ann", -10), wallet("ann", 10, "GOLD")))
    refuses(writer, "transactions_leg_count_check")(lambda: writer.post(wallet("bob", 10)))
    refuses(writer, "entries_amount_micros_check")(lambda: writer.post(*SOUND, wallet("bob", 0)))
    refuses(writer, "leg_count")(lambda: writer.entries(writer.new_id(), *SOUND))


def test_entries_stay_in_their_tenant_and_currency(writer, new_writer):
    other = new_writer("superuser")
    with other.transaction():
        other.insert("balances", {"owner_id": "stranger", "currency": "GEM"})
    for legs in (
        (wallet("ann", -1), wallet("stranger", 1)),
        (wallet("bob", 1, "GOLD"), platform("issuance", -1, "GOLD")),
        (platform("revenue", 1, "LEAD"), platform("issuance", -1, "LEAD")),
    ):
        with (
            violates("account_exists", "latest_totals_tenant_id_currency_fkey"),
            writer.transaction(),
        ):
            writer.post(*legs)
    with pytest.raises((errors.CheckViolation, errors.InsufficientPrivilege)), writer.transaction():
        writer.entries(writer.header(2), *SOUND, tenant_id=other.tenant_id)


def test_nothing_overdraws_an_account(writer):
    overdrawn = refuses(writer, "not_overdrawn")
    overdrawn(lambda: writer.post(*OVERDRAFT))
    overdrawn(lambda: writer.record(writer.session(), ann=-101))
    overdrawn(lambda: (writer.record(writer.session(), ann=-95), writer.post(*SOUND)))
    for kind, figure in (("held", "held"), ("earned", "earned")):
        with violates(f"balances_{figure}_check"), writer.transaction():
            writer.post((kind, "ann", "GEM", -1), wallet("ann", 1))


def test_checking_constraints_early_leaves_no_room_for_another_leg(writer):
    for more in ([wallet("bob", 5)], SOUND):
        with violates("leg_count", "balanced"), writer.transaction():
            transaction_id = writer.post(*SOUND)
            writer.execute("set constraints all immediate")
            writer.entries(transaction_id, *more)


def test_one_statement_cannot_borrow_the_entries_of_a_neighbouring_transaction(writer):
    with violates("balanced"), writer.transaction():
        first, _, last = writer.new_id(), writer.post(*SOUND, *SOUND), writer.new_id()
        empty = {"time": "now", "kind": "transfer", "leg_count": 2, "hash": b""}
        writer.insert("transactions", empty | {"id": first}, empty | {"id": last})


def test_an_old_transaction_takes_no_balanced_pair(writer):
    with writer.transaction():
        transaction_id = writer.post(*SOUND)
    refuses(writer, "leg_count")(lambda: writer.entries(transaction_id, *SOUND))


def test_temporary_tables_shadow_nothing(writer):
    with violates("balanced"), writer.transaction():
        writer.execute("create temp table entries (like fleetledger.entries)")
        transaction_id = writer.post(wallet("bob", 1), wallet("bob", 1))
        writer.execute(
            "insert into pg_temp.entries (transaction_id, amount_micros, tenant_id, kind, leg, "
            "currency) select %s, unnest('{1,-1}'::int[]), 1, 'wallet', 0, 'GEM'",
            [transaction_id],
        )
    with violates("not_overdrawn"), writer.transaction():
        writer.execute("create temp table balances as select * from fleetledger.balances")
        writer.post(*OVERDRAFT)


def test_a_temporary_row_type_does_not_disguise_a_chargeback(writer):
    with writer.transaction():
        writer.execute("create temp table transactions (like fleetledger.transactions)")
        writer.execute("alter table pg_temp.transactions rename kind to hidden")
        writer.execute("alter table pg_temp.transactions rename memo to kind")
    with violates("balanced"), writer.transaction():
        writer.execute("select check_transaction(0)")
    refuses(writer, "chargeback_mirrors_top_up")(lambda: writer.post(*OVERDRAFT, kind="chargeback"))


def test_a_temporary_domain_runs_nothing_with_the_owners_rights(new_writer):
    writer = new_writer("serving")
    writer.execute("create domain pg_temp.text as pg_catalog.text check (user = session_user)")
    with writer.transaction():
        writer.execute("select current_tenant()")
        writer.post(*SOUND)
    assert writer.available("bob") == 10


@pytest.mark.parametrize("tenant", [60_000, "all", ""])
def test_switching_the_tenant_before_commit_hides_nothing(writer, tenant):
    for legs in (OVERDRAFT, (wallet("bob", 1), wallet("bob", 1))):
        refusals = (errors.CheckViolation, errors.InsufficientPrivilege)
        with pytest.raises(refusals), writer.transaction():
            writer.post(*legs)
            writer.set_tenant(tenant)
    assert writer.available("bob") == 0


def test_history_and_derived_figures_cannot_be_edited(writer):
    tables = (*HISTORY, *DERIVED, "accruals", "sessions")
    statements = [f"update {table} set tenant_id = tenant_id" for table in tables]
    statements += [f"delete from {table}" for table in (*tables, "claims", "shards")]
    statements += [
        f"truncate {table} cascade" for table in (*tables, "claims", "shards", "tenants")
    ]
    statements += [f"insert into {table} select * from {table}" for table in DERIVED[1:]]
    statements += [
        "update balances set available = 1000",
        "update claims set line_id = line_id",
        "update accruals set transaction_ids = '{1}'",
        f"insert into balances values ('cid', 'GEM', {writer.tenant_id}, 1000)",
    ]
    for statement in statements:
        with pytest.raises(psycopg.Error) as caught, writer.transaction():
            writer.execute(statement)
        denied = isinstance(caught.value, errors.InsufficientPrivilege)
        assert denied or caught.value.diag.constraint_name == "append_only", statement


def test_sessions_settle_once_and_accruals_drain_once(writer):
    mine = f"where tenant_id = {writer.tenant_id}"
    with writer.transaction():
        session_id = writer.session("sealed")
        share = {"block": writer.new_id(), "time": "now", "transaction_ids": [1], "amounts": [1]}
        writer.insert("accruals", share | {"seller_id": "bob", "currency": "GEM", "drain_id": 1})
    edit = refuses(writer, "append_only")
    edit(lambda: writer.execute(f"update accruals set drain_id = null {mine}"))
    edit(lambda: writer.execute(f"update sessions set state = 'open' {mine}"))
    with writer.transaction():
        writer.execute(f"update sessions set state = 'settled' {mine}")
    edit(lambda: writer.execute(f"update sessions set state = 'sealed' {mine}"))
    refuses(writer, "movement_placed")(lambda: writer.record(session_id, ann=-1))


def test_the_replica_role_switches_no_guard_off(new_writer):
    writer = new_writer("superuser")
    writer.execute("set session_replication_role = replica")
    refuses(writer, "balanced")(lambda: writer.post(wallet("bob", 1), wallet("bob", 1)))
    refuses(writer, "not_overdrawn")(lambda: writer.post(*OVERDRAFT))
    refuses(writer, "append_only")(lambda: writer.execute("delete from entries"))
    no_account = refuses(writer, "account_exists")
    no_account(lambda: writer.post(wallet("nobody", -5), wallet("bob", 5)))
    no_account(
        lambda: writer.post(platform("revenue", 1, "LEAD"), platform("issuance", -1, "LEAD"))
    )


def test_a_net_is_only_what_its_sealed_journal_says(writer):
    with writer.transaction():
        session_id = writer.session()
        writer.record(session_id, ann=-30)

    def net(*legs):
        return lambda: writer.post(*legs, kind="net", session_id=session_id)

    true_net = net(wallet("ann", -30), platform("revenue", 30))
    mismatch = refuses(writer, "net_matches_journal")
    mismatch(true_net)
    with writer.transaction():
        writer.seal(session_id)
    mismatch(net(wallet("ann", -500), platform("revenue", 500)))
    mismatch(net(wallet("ann", -30), wallet("bob", 30)))
    with writer.transaction():
        true_net()
    mismatch(true_net)
    assert writer.available("ann") == 70


def test_only_the_mirror_of_a_top_up_may_overdraw(writer):
    def chargeback(*legs, origin_id=writer.top_up_line_id):
        return lambda: writer.post(*legs, kind="chargeback", origin_id=origin_id)

    with writer.transaction():
        writer.post(*SOUND)
    no_mirror = refuses(writer, "chargeback_mirrors_top_up")
    no_mirror(chargeback(*CHARGEBACK, origin_id=None))
    no_mirror(chargeback(wallet("ann", -500), platform("issuance", 500)))
    no_mirror(chargeback(wallet("ann", -100), wallet("bob", 100)))
    no_mirror(chargeback(wallet("bob", -100), platform("issuance", 100)))
    with writer.transaction():
        chargeback(*CHARGEBACK)()
    assert writer.available("ann") == -10
    no_mirror(chargeback(*CHARGEBACK))
    refuses(writer, "not_overdrawn")(lambda: writer.post(*SOUND))


def test_a_movement_mints_nothing(writer):
    with writer.transaction():
        session_id = writer.session()
        writer.record(session_id, ann=-30, bob=20)
    mints = refuses(writer, "balanced")
    mints(lambda: writer.record(session_id, bob=1))
    mints(lambda: writer.record(session_id, ann=-1, bob=2))
    for micros in ("-0.5", "NaN", "-Infinity"):
        refuses(writer, "tallies_amount_micros_check")(
            partial(writer.record, session_id, ann=micros)
        )
    misplaced = refuses(writer, "movement_placed")
    misplaced(lambda: writer.record(session_id, nobody=-5, bob=5))
    misplaced(lambda: writer.record(writer.new_id(), ann=-1))
    assert (writer.available("ann"), writer.available("bob")) == (70, 20)


def test_a_segment_stands_in_for_no_line_and_joins_no_settled_journal(writer):
    def segment(line_id, **more):
        place = {"first_line_id": line_id, "first_number": 1, "item_count": 3, "time": "now"}
        row = place | {"token_id": 0, "scope": "", "bodies": "[]\n[]\n[]"} | more
        return lambda: writer.insert("segments", row)

    first = (writer.tenant_id << 47) + (1 << 39) + 10
    with writer.transaction():
        segment(first)()
        settled = writer.session("settled")
    for line_id in (first - 1, first + 1, first + 2):
        refuses(writer, "append_only")(segment(line_id))
    for session_id in (settled, writer.new_id()):
        refuses(writer, "movement_placed")(segment(first + 3, session_id=session_id))
    with writer.transaction():
        segment(first + 3)()
