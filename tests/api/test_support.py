"""Support's bounded powers, and the log of who did what."""

from functools import partial

import pytest

from ledger_core.errors import Refusal
from ledger_core.ledger import Context
from ledger_core.model.callers import Caller, Role
from ledger_core.reports import actions, balances
from ledger_core.rules.access import RevokeAllowances
from ledger_core.rules.top_ups import TopUp
from tests.api.calls import Counting, every, grant, outcome, samples, seconds, top_up
from tests.audit.tampering import superuser, tamper
from tests.support.api import RPCS, Api, Refused, at_once, order, refused, sale


def made(creator, **request):
    created = creator.CreateToken(**request)
    api = Api(creator.channel, created.token)
    api.id = created.token_id
    return api


def agent(studio, micros=100):
    return made(studio, role="ROLE_SUPPORT", label="kim", daily_limit_micros={"GEM": micros})


def log(studio, **filters):
    found = every(studio.ListActions, "actions", page_size=2, **filters)
    return [(action.method, action.summary) for action in found]


def test_support_reads_everything_and_makes_six_calls(shop):
    kim = agent(shop)
    # ExchangeCode takes a code in place of a token.
    allowed = {
        name
        for name in RPCS
        if outcome(getattr(kim, name), **samples().get(name, {})) not in ("FORBIDDEN", "BAD_TOKEN")
    }
    writes = {"Refund", "Release", "CancelSubscription", "SetFrozen", "RevokeAllowances", "TopUp"}
    assert allowed | {"TopUp"} == writes | {n for n in RPCS if n.startswith(("Get", "List"))}
    with refused("FORBIDDEN", "price"):
        kim.TopUp(**top_up("t", "ann", 1, price={"currency": "USD", "amount_micros": 1}))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"label": " "}, "INVALID_REQUEST"),
        ({"scope": "arena"}, "INVALID_REQUEST"),
        ({"daily_limit_micros": {"GEM": -1}}, "INVALID_REQUEST"),
        ({"daily_limit_micros": {"GME": 1}}, "UNKNOWN_CURRENCY"),
        ({"role": "ROLE_BACKEND", "daily_limit_micros": {"GEM": 1}}, "INVALID_REQUEST"),
    ],
)
def test_a_malformed_support_token_is_refused(studio, fields, reason):
    with refused(reason):
        studio.CreateToken(**{"role": "ROLE_SUPPORT", "label": "kim"} | fields)


def test_top_ups_and_refunds_share_a_limit_that_starts_again_each_day(shop, database_url):
    kim = agent(shop)
    shop.PutCurrency(currency={"code": "ORE"})
    shop.game_server("arena", {"ann": 500}).Record(sale=sale("o", "ann", 200, "cy"))
    with refused("SPENDING_LIMIT"):
        kim.Refund(refund_id="all", order=order("o", "ann"))
    for _ in range(2):
        kim.Refund(refund_id="part", order=order("o", "ann"), amount_micros=60)
        kim.TopUp(**top_up("sorry", "bob", 39))
    with refused("SPENDING_LIMIT", "only 1 more"):
        kim.TopUp(**top_up("more", "bob", 2))
    with refused("SPENDING_LIMIT"):
        kim.TopUp(**top_up("more", "bob", 1, currency="ORE"))
    agent(shop).TopUp(**top_up("another's", "bob", 100))
    with superuser(database_url) as connection:
        connection.execute("update daily_credits set day = day - 1")
    kim.TopUp(**top_up("more", "bob", 100))
    assert outcome(kim.TopUp, **top_up("yet more", "bob", 1)) == "SPENDING_LIMIT"


def test_the_limit_is_exact_across_replicas(shop, second_replica):
    here = agent(shop, 70)
    both = [here, Api(second_replica.channel, here.token)]
    replies = at_once(
        [partial(both[n % 2].TopUp, **top_up(f"t{n}", f"p{n}", 10)) for n in range(20)]
    )
    assert [r.reason for r in replies if isinstance(r, Refused)] == ["SPENDING_LIMIT"] * 13
    assert len(log(shop, token_id=here.id)) == 7


def test_each_of_supports_changes_is_logged_once_with_its_reason(shop):
    kim, ann = agent(shop), {"owner_id": "ann"}
    shop.Charge(sale=sale("hat", "ann", 50))
    shop.Hold(sale=sale("bid", "ann", 20))
    shop.Subscribe(sale=sale("club", "ann", 5), period=seconds(999))
    shop.GrantAllowances(allowances=[grant("ann", 5)])
    for _ in range(2):
        kim.Refund(refund_id="ticket-1", order=order("hat", "ann"), note="a")
        kim.Release(order=order("bid", "ann"), note="b")
        kim.CancelSubscription(order=order("club", "ann"), note="c")
        kim.RevokeAllowances(**ann, every_scope=True, note="d")
        kim.TopUp(**top_up("ticket-2", "ann", 10, note="e"))
        kim.SetFrozen(**ann, frozen=True, note="f")
        assert outcome(kim.TopUp, **top_up("big", "ann", 999)) == "SPENDING_LIMIT"
    kim.SetFrozen(**ann, frozen=True, note="g")
    kim.SetFrozen(**ann, frozen=False, note="h")
    assert log(shop, **ann)[::-1] == [
        ("Refund", "refund ticket-1 of order hat for ann, 0.00005 GEM: a"),
        ("Release", "release bid for ann, 0.00002 GEM: b"),
        ("CancelSubscription", "subscription club of ann is now cancelled: c"),
        ("RevokeAllowances", "revoked the GEM allowance of ann in arena: d"),
        ("TopUp", "top-up ticket-2 for ann, 0.00001 GEM: e"),
        ("SetFrozen", "froze ann: f"),
        ("SetFrozen", "gave a new reason why ann is frozen: g"),
        ("SetFrozen", "unfroze ann: h"),
    ]
    assert log(shop, token_id=kim.id) == log(shop, token_id=kim.id, **ann) == log(shop, **ann)
    assert log(shop, token_id=kim.id, owner_id="bob") == []
    newest = kim.ListActions().actions[0]
    assert (newest.token_id, newest.actor, newest.owner_id) == (kim.id, "kim", "ann")
    lines = shop.ListStatement(**ann, currency="GEM").lines
    assert [line.note for line in lines[:3]] == ["e", "b", "a"]


def test_a_backend_is_logged_only_for_what_it_sets(shop, new_studio):
    before, limit = log(shop), {"cap_micros": 5_000_000, "period": "PERIOD_WEEK"}
    server = made(shop, role="ROLE_GAME_SERVER", scope="arena")
    shop.RevokeToken(token_id=server.id)
    shop.Charge(sale=sale("hat", "ann", 50))
    shop.Refund(refund_id="r", order=order("hat", "ann"))
    reader = made(shop, role="ROLE_READER", label="bi")
    offers = [{"sku": f"s{n}", "currency": "GEM", "price_micros": 10**6} for n in range(1_000)]
    for _ in range(2):
        shop.RevokeToken(token_id=reader.id)
        shop.PutCurrency(currency={"code": "GEM", "fee_basis_points": 0})
        shop.UpdateSettings(settings={"refund_window": seconds(60)})
        shop.SetSpendingLimit(owner_id="ann", currency="GEM", limit=limit)
        shop.PutCatalogue(offers=offers)
    shop.PutCatalogue(offers=[offers[0] | {"price_micros": 2 * 10**6}])
    new_studio().SetFrozen(owner_id="ann", frozen=True)
    first = "; ".join(f"created offer s{n} at 1 GEM" for n in range(3))
    assert log(shop) == [
        ("PutCatalogue", "offer s0 (price 1 to 2)"),
        ("PutCatalogue", f"{first}; and 997 more, 1,000 in all"),
        ("SetSpendingLimit", "limited ann to 5 GEM a week (UTC)"),
        ("UpdateSettings", "settings (refund_window 900 s to 60 s)"),
        ("PutCurrency", "currency GEM (fee_basis_points 1000 to 0)"),
        ("RevokeToken", f"revoked reader token {reader.id} (bi)"),
        ("CreateToken", f"created reader token {reader.id} (bi)"),
        *before,
    ]


def test_a_bulk_change_is_one_action_and_a_page_is_bounded(studio, ledger, monkeypatch):
    staff = Context(ledger, Caller(studio.tenant_id, actor="ops", is_staff=True))
    for batch in "ab":
        staff.run_all([TopUp(staff.caller, f"{batch}{n}", f"p{n}", "GEM", 1) for n in range(50)])
    newest, *_ = everything = actions.actions(staff).items
    assert newest.owner_id == "" and newest.summary.endswith("50 in all (0.00005 GEM)")
    assert log(studio, owner_id="p7")[0] == ("TopUp", "top-up b7 for p7, 0.000001 GEM")
    monkeypatch.setattr(actions, "PAGE_BYTES", 1_000)
    page = actions.actions(staff)
    assert page.items == [newest]
    assert actions.actions(staff, page_token=page.next_token).items == everything[1:2]


@pytest.mark.parametrize(("old", "new"), [("{", "{["), ("step_micros", 'step_micros":"","x')])
def test_a_damaged_action_is_reported_as_such(studio, database_url, old, new):
    forge = "update transactions set memo = replace(memo, %s, %s) where tenant_id = %s"
    tamper(database_url, "transactions", forge, old, new, studio.tenant_id)
    reason = outcome(studio.ListActions)
    tamper(database_url, "transactions", forge, new, old, studio.tenant_id)
    assert reason == "CHAIN_BROKEN"


def test_an_owners_allowances_are_listed_and_revoked_in_every_scope(shop, ledger):
    mine = [grant("ann", 5, scope=scope) for scope in ("a", "B", "c")]
    shop.GrantAllowances(allowances=mine + [grant("bob", 5, scope=f"s{n}") for n in range(200)])
    ann = {"owner_id": "ann", "every_scope": True}
    listed = every(shop.ListAllowances, "allowances", page_size=2, **ann)
    assert [each.allowance.scope for each in listed] == ["B", "a", "c"]
    counting = Counting(ledger.tenant(shop.name), "allowances", "owner_allowances")
    balances.allowances(counting, "", "ann", every_scope=True)
    assert counting.rows_read <= 6
    for call in (shop.RevokeAllowances, shop.ListAllowances):
        assert outcome(call, every_scope=True) == "INVALID_REQUEST"
        assert outcome(call, owner_id="ann") == "INVALID_REQUEST"
        assert outcome(call, scope="a", **ann) == "INVALID_REQUEST"
    shop.RevokeAllowances(**ann, grant_id="another")
    assert len(shop.ListAllowances(**ann).allowances) == 3
    shop.RevokeAllowances(**ann)
    shop.GrantAllowances(allowances=mine)
    assert not shop.ListAllowances(**ann).allowances
    assert shop.ListAllowances(scope="s0").allowances


def test_a_grant_between_two_runs_of_a_revocation_is_revoked(shop, ledger):
    shop.GrantAllowances(allowances=[grant("ann", 5, scope="a")])
    late = ["b", "c"]

    class Overtaken(RevokeAllowances):
        def needs_more(self, books):
            if late:
                shop.GrantAllowances(allowances=[grant("ann", 5, scope=late.pop())])
            return super().needs_more(books)

    assert ledger.tenant(shop.name).run(Overtaken("", "ann", every_scope=True)) == 3


def test_revoking_a_token_can_take_all_that_it_made(studio, ledger):
    leaked, other = (made(studio, role="ROLE_BACKEND", label=label) for label in ("web", "jobs"))
    child = made(leaked, role="ROLE_BACKEND")
    grandchild, spared = (made(by, role="ROLE_GAME_SERVER", scope="a") for by in (child, other))
    tokens = {token.token_id: token for token in studio.ListTokens().tokens}
    assert (tokens[child.id].creator_token_id, tokens[child.id].creator) == (leaked.id, "web")
    studio.RevokeToken(token_id=child.id)
    assert outcome(grandchild.ListOrders) == "OK"
    studio.RevokeToken(token_id=leaked.id, with_created=True)
    assert {outcome(api.ListOrders) for api in (leaked, child, grandchild)} == {"BAD_TOKEN"}
    assert outcome(spared.ListOrders) == "OK"
    # A replica that has not heard yet.
    with pytest.raises(Refusal, match="revoked"):
        stale = Caller(studio.tenant_id, token_id=int(leaked.id))
        ledger.tokens.create(studio.tenant_id, Role.BACKEND, by=stale)


def test_tokens_of_several_tenants_show_their_last_use(new_studio, ledger):
    studios = [new_studio(), new_studio()]
    used, idle = agent(studios[0]), agent(studios[0])
    for api in (*studios, used):
        ledger.tokens.authenticate(api.token)
    ledger.tokens.uses.store()
    tokens = {t.token_id: t for studio in studios for t in studio.ListTokens().tokens}
    assert [t.token_id for t in tokens.values() if not t.HasField("last_use_time")] == [idle.id]
    first = tokens[used.id]
    assert first.last_use_time.ToMicroseconds() > first.create_time.ToMicroseconds()
    assert dict(first.daily_limit_micros) == {"GEM": 100}
    ledger.tokens.authenticate(used.token)
    ledger.tokens.uses.store()
    later = studios[0].ListTokens().tokens[1]
    assert later.last_use_time.ToMicroseconds() > first.last_use_time.ToMicroseconds()
