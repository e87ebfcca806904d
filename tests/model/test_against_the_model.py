"""Every call, through gRPC, must answer as `economy.py` does. `--soak` runs many more seeds."""

import itertools
import os
from collections import Counter
from datetime import UTC, datetime, timedelta

from ledger_core.jobs.lot_expiry import ExpireLotsSweep
from tests.model import reads
from tests.model.economy import SESSION_SIZE, Economy
from tests.model.fleet import Fleet
from tests.model.orders import REFUND_WINDOW
from tests.model.steps import LIFETIME, OWNERS, PLATFORMS, SCOPES, STEPS, Steps
from tests.model.support import DAILY_LIMITS, SUPPORT
from tests.support.api import Api

FIRST_SEED = int(os.environ.get("MODEL_SEED", "1"))
STEP_COUNT = 150


def play(seed, new_studio, ledger, clock, outcomes, shelf_of):
    print("seed", seed)
    # Each seed has a year of its own, and begins shortly before the end of a month.
    start = datetime(2100 + seed, 1, 29, tzinfo=UTC)
    clock.advance(start - clock.now())
    studio = new_studio(shards=3, session_max_movements=SESSION_SIZE, refund_window=REFUND_WINDOW)
    apis = {None: studio}
    for scope in SCOPES:
        token = studio.CreateToken(role="ROLE_GAME_SERVER", scope=scope, ttl=LIFETIME).token
        apis[scope] = Api(studio.channel, token)
    staff = {"role": "ROLE_SUPPORT", "label": "desk", "daily_limit_micros": DAILY_LIMITS}
    support = Api(studio.channel, studio.CreateToken(**staff).token)
    model = Economy([*OWNERS, "dev"], start)
    steps = Steps(seed, Fleet(apis | {SUPPORT: support}, model, outcomes), clock)
    steps.begin()
    times = []
    for _ in range(STEP_COUNT):
        times.append(clock.now())
        steps.take_one()
        owner, currency = steps.pick(*OWNERS), steps.pick("GEM", "GEM", "GEM", "COIN")
        caller = steps.pick(*apis)
        reads.check_balances(studio, model, currency, steps.pick(*PLATFORMS))
        reads.check_lots(studio, model, owner, currency)
        reads.check_limit(studio, model, owner, currency)
        reads.check_entitlements(studio, model, owner)
        reads.check_offers(apis[caller], model, caller)
        reads.check_outstanding(studio, model, currency)
        reads.check_books(studio, model, currency)
    check_the_end(studio, model, ledger)
    check_archiving(studio, model, shelf_of(studio), [*times[50::50], clock.now()])


def check_archiving(studio, model, shelf, times):
    """Cuts in the midst of holds, sessions and subscriptions change nobody's money or items."""
    for time in times:
        shelf.archive((time - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1))
    assert shelf.findings() == []
    for currency in STEPS:
        reads.check_books(studio, model, currency, is_swept=True)
        reads.check_payable(studio, model, currency)
        reads.check_balances(studio, model, currency, "")
        reads.check_outstanding(studio, model, currency)
    for owner in OWNERS:
        reads.check_lots(studio, model, owner, "GEM")
        reads.check_entitlements(studio, model, owner)


def check_the_end(studio, model, ledger):
    sweep, line_ids = ExpireLotsSweep(ledger), []
    while sweep.step().has_more:
        pass
    for currency in STEPS:
        reads.check_books(studio, model, currency, is_swept=True)
        reads.check_payable(studio, model, currency)
    for owner, currency in itertools.product(model.owners, STEPS):
        reads.check_lots(studio, model, owner, currency)
        line_ids += reads.check_histories(studio, model, owner, currency)
    reads.check_orders(studio, model)
    events = studio.ListEvents(page_size=1_000).lines
    assert sorted(line.line_id for line in events) == sorted(line_ids)


def test_every_answer_matches_the_model(new_studio, ledger, clock, request, shelf_of):
    """The database fixture ends this with `verify`."""
    outcomes = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + (60 if request.config.getoption("--soak") else 3)):
        play(seed, new_studio, ledger, clock, outcomes, shelf_of)
    print(sorted(outcomes.items()))
    assert {"done", "replayed", "KEY_CONFLICT", "NO_ALLOWANCE"} <= {end for _, end in outcomes}
