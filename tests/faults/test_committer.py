"""What goes wrong for one request of a group commit stays with that request."""

import weakref
from contextlib import contextmanager
from queue import SimpleQueue

import pytest

from ledger_core.commit import committer
from ledger_core.commit.committer import Committer
from ledger_core.commit.queue import Request
from ledger_core.errors import DeadlinePassed, Unavailable
from ledger_core.jobs import follow_ups
from ledger_core.ledger import Ledger
from ledger_core.model import chains
from ledger_core.model.callers import Caller
from ledger_core.postgres.database import COMMITTERS
from ledger_core.rules.chargebacks import Chargeback
from ledger_core.rules.purchases import RecordSales
from ledger_core.rules.top_ups import TopUp
from tests.faults.tools import Gate, available, new_tenant, sql, top_up, within
from tests.support.lots import charge
from tests.support.replica import eventually


@contextmanager
def committer_busy(tenant, background):
    """Whatever the tenant sends meanwhile goes into one commit afterwards."""
    gate = Gate()
    passing = background(tenant.run, gate)
    assert gate.entered.wait(20)
    try:
        yield
    finally:
        gate.opened.set()
        passing.result()


def test_a_call_whose_deadline_passed_in_the_queue_is_dropped(ledger, background):
    tenant = new_tenant(ledger)
    with committer_busy(tenant, background), pytest.raises(DeadlinePassed):
        top_up(within(tenant, 0.05), "ann", 100)
    assert top_up(tenant, "ann", 1).available_micros == 1


def test_a_recorded_sale_and_a_chargeback_that_overdraws_after_it_both_stand(ledger, background):
    """The database cannot tell their order within a commit, so it refuses one that has both."""
    tenant = new_tenant(ledger)
    top_up(tenant, "ann", 20, "disputed")
    with committer_busy(tenant, background):
        sale = background(charge, tenant, "hat", "ann", 10, RecordSales)
        eventually(lambda: ledger.committer.queue.weight == 1)
        taken = background(follow_ups.run, tenant, Chargeback(tenant.caller, "disputed"))
        eventually(lambda: ledger.committer.queue.weight > 1)
    assert (sale.result().available_micros, taken.result().available_micros) == (10, -10)


def test_a_caller_without_a_thread_is_answered_once_and_by_the_deadline(ledger, background):
    tenant, answers = new_tenant(ledger), SimpleQueue()
    with committer_busy(tenant, background):
        within(tenant, 0.05).start(TopUp(tenant.caller, "late", "ann", "GEM", 100), answers.put)
        assert isinstance(answers.get(timeout=20), DeadlinePassed)
    tenant.start(TopUp(tenant.caller, "in time", "ann", "GEM", 1), answers.put)
    assert answers.get(timeout=20).available_micros == 1
    assert answers.empty()


def test_an_answer_that_raises_keeps_no_other_caller_waiting(ledger, caplog):
    tenant, answers = new_tenant(ledger), SimpleQueue()
    tenant.start(TopUp(tenant.caller, "first", "ann", "GEM", 1), lambda _: 1 / 0)
    tenant.start(TopUp(tenant.caller, "second", "ann", "GEM", 1), answers.put)
    assert answers.get(timeout=20).available_micros == 2
    assert "ZeroDivisionError" in caplog.text


def test_a_commit_that_nobody_waits_for_any_more_is_rolled_back(ledger):
    tenant, gate = new_tenant(ledger), Gate()
    with pytest.raises(DeadlinePassed):
        within(tenant, 0.5).run_all([TopUp(tenant.caller, "late", "ann", "GEM", 100), gate])
    gate.opened.set()
    assert top_up(tenant, "ann", 1).available_micros == 1


def test_a_deadline_that_passes_during_the_write_stops_the_commit(ledger, database_url):
    tenant = new_tenant(ledger)
    top_up(tenant, "ann", 1)
    slow = """
        create function public.slow() returns trigger language plpgsql
            as 'begin perform pg_sleep(1); return new; end';
        create trigger slow before insert on tallies for each row
            when (new.amount_micros = 100) execute function public.slow()
    """
    sql(database_url, slow)
    try:
        with pytest.raises(DeadlinePassed):
            top_up(within(tenant, 0.5), "ann", 100)
        assert top_up(tenant, "ann", 1).available_micros == 2
    finally:
        sql(database_url, "drop function public.slow cascade")


class FailsToDeclare(TopUp):
    def declare(self, needs):
        raise KeyError("planted")


class FailsAfterWriting(TopUp):
    def apply(self, books):
        super().apply(books)
        raise ZeroDivisionError("planted")


def outcome_among_neighbours(tenant, background, operation):
    with committer_busy(tenant, background):
        calls = [background(top_up, tenant, f"neighbour-{n}") for n in range(4)]
        faulty = background(tenant.run, operation)
        calls += [background(top_up, tenant, f"neighbour-{n}") for n in range(4, 8)]
        eventually(lambda: tenant.ledger.committer.queue.weight == 9)
    assert [(c.result().replayed, c.result().available_micros) for c in calls] == [(False, 1)] * 8
    assert available(tenant, "faulty") == 0
    return faulty.exception()


@pytest.mark.parametrize("kind", [FailsToDeclare, FailsAfterWriting])
def test_a_fault_in_one_request_does_not_fail_its_neighbours(ledger, background, kind):
    tenant = new_tenant(ledger)
    operation = kind(tenant.caller, "bad", "faulty", "GEM", 5)
    assert "planted" in str(outcome_among_neighbours(tenant, background, operation))


@pytest.mark.parametrize("code", ["check_violation", "program_limit_exceeded", "unique_violation"])
def test_a_row_that_the_database_refuses_does_not_fail_its_neighbours(
    ledger, database_url, background, code
):
    tenant = new_tenant(ledger)
    trap = f"""
        create function public.trap() returns trigger language plpgsql as 'begin raise {code}; end';
        create trigger trap before insert on tallies for each row
            when (new.owner_id = 'faulty') execute function public.trap()
    """
    sql(database_url, trap)
    try:
        operation = TopUp(tenant.caller, "bad", "faulty", "GEM", 5)
        assert outcome_among_neighbours(tenant, background, operation)
    finally:
        sql(database_url, "drop function public.trap cascade")


def raising(error):
    def planted(*_):
        raise error

    return planted


def test_a_committer_outlives_anything_and_answers_its_callers(ledger, monkeypatch):
    tenant = new_tenant(ledger)
    for fault in (SystemExit(), ValueError()):
        with monkeypatch.context() as patch:
            patch.setattr(committer, "write", raising(fault))
            patch.setattr(Committer, "_after", raising(MemoryError()))
            for _ in range(COMMITTERS + 1):
                with pytest.raises(Unavailable):
                    top_up(within(tenant, 20), "ann")
    assert top_up(within(tenant, 20), "ann").available_micros == 1


def test_a_failing_observer_changes_no_answer(ledger, monkeypatch):
    tenant = new_tenant(ledger)
    monkeypatch.setattr(ledger.database.observer, "committed", raising(ValueError()))
    assert not top_up(tenant, "ann").replayed


def test_closing_finishes_what_is_queued_and_refuses_the_rest(proxied, background):
    tenant = new_tenant(proxied)
    with committer_busy(tenant, background):
        queued = background(top_up, tenant, "ann")
        eventually(lambda: proxied.committer.queue.weight)
        proxied.committer.queue.close()
        with pytest.raises(Unavailable, match="shutting down"):
            top_up(tenant, "ann")
    assert queued.result().available_micros == 1


class CountingGate:
    def __init__(self, fault=None):
        self.in_flight, self.fault = 0, fault

    def begin_write(self, operations):
        self.in_flight += 1
        return self.end

    def end(self, result):
        self.in_flight -= 1
        if self.fault:
            raise self.fault


def test_a_write_that_is_started_on_a_closed_ledger_is_refused_and_not_left_waiting(database_url):
    with Ledger(database_url) as closing:
        tenant = new_tenant(closing)
    tenant.gate, answers = CountingGate(), SimpleQueue()
    with pytest.raises(Unavailable, match="shutting down"):
        tenant.start(TopUp(tenant.caller, "late", "ann", "GEM", 1), answers.put)
    assert tenant.gate.in_flight == 0
    assert answers.empty()


def test_a_fault_in_the_gate_does_not_keep_a_committed_write_from_its_caller(ledger):
    tenant, answers = new_tenant(ledger), SimpleQueue()
    tenant.gate = CountingGate(ZeroDivisionError())
    tenant.start(TopUp(tenant.caller, "first", "ann", "GEM", 1), answers.put)
    assert answers.get(timeout=5).available_micros == 1


def test_a_request_that_is_finished_after_its_deadline_is_freed_without_the_collector():
    operation = TopUp(Caller(1), "late", "ann", "GEM", 1)
    request, freed = Request(Caller(1), [operation], 0.0, False), weakref.ref(operation)
    assert isinstance(request.wait(), DeadlinePassed)
    request.finish([None])
    del request, operation
    assert freed() is None


def test_the_alarm_for_a_broken_chain_does_not_wait_for_the_database(ledger, monkeypatch):
    """The one thread that answers single writes raises it."""
    tenant, alarms = new_tenant(ledger), []
    name = ledger.tenants.config(tenant.caller.tenant_id).name
    ledger.tenants.forget(tenant.caller.tenant_id)
    monkeypatch.setattr(ledger.tenants, "_fetch", lambda _: pytest.fail("it asked the database"))
    monkeypatch.setattr(ledger.database.observer, "chain_broken", alarms.append)
    tenant.raise_alarm_if_broken(chains.broken("a row"))
    assert alarms == [name]
