"""A small history with every kind of row, written through the API."""

from ledger_core.model.callers import Role
from tests.support.api import Studio, order, sale, transfer

UNIT = 1_000_000
DAY = {"seconds": 86_400}
# It has to survive JSON, SQL arrays, COPY and the patterns that verify matches bodies with.
AWKWARD = 'zoë "\\", {a}'


def create_studio(ledger, replica, name, shards=2):
    tenant_id = ledger.tenants.create(name, shards)
    token = ledger.tokens.create(tenant_id, Role.BACKEND).token
    return Studio(replica.channel, token, name, tenant_id)


def write_history(studio):
    studio.PutCurrency(currency={"code": "GEM", "fee_basis_points": 1_000, "step_micros": 1})
    studio.PutCurrency(currency={"code": "GOLD", "step_micros": 1, "earnings_wait": DAY})
    for owner_id in ("ann", "bob", AWKWARD):
        top_up(studio, f"first-{owner_id}", owner_id, 1_000 * UNIT)
    top_up(studio, "gold", "ann", 50 * UNIT, "GOLD")
    _sessions(studio)
    _charges(studio)
    _holds(studio)
    _backend(studio)


def top_up(studio, top_up_id, owner_id, micros, currency="GEM"):
    studio.TopUp(top_up_id=top_up_id, owner_id=owner_id, currency=currency, amount_micros=micros)


def _sessions(studio):
    server = studio.game_server(
        "arena", {"ann": 500 * UNIT, "bob": 500 * UNIT}, allow_transfers=True
    )
    for name in ("settled", "open"):
        server.Record(sale=sale(f"{name}-1", "ann", 10 * UNIT, "maker", sku="sword"))
        server.BatchRecord(
            requests=[
                {"sale": sale(f"{name}-2", "bob", 4 * UNIT, {"maker": 7_000, "smith": 3_000})},
                {"transfer": transfer(f"{name}-3", {"ann": -3 * UNIT, "bob": 2 * UNIT, "": UNIT})},
            ]
        )
        if name == "settled":
            server.Settle(scope="arena")
    studio.Refund(refund_id="r-settled", order=order("settled-1", "ann"), amount_micros=UNIT)
    studio.Record(scope="zero", transfer=transfer("there", {"ann": -UNIT, "bob": UNIT}))
    studio.Record(scope="zero", transfer=transfer("back", {"ann": UNIT, "bob": -UNIT}))
    studio.Settle(scope="zero")
    studio.game_server("lobby", {"ann": UNIT})
    studio.RevokeAllowances(scope="lobby", owner_id="ann", grant_id="visit")


def _charges(studio):
    studio.Charge(sale=sale("drained", "ann", 20 * UNIT, {"maker": 5_000, "smith": 5_000}))
    studio.Charge(sale=sale("waiting", "ann", 5 * UNIT, "maker", currency="GOLD"))
    studio.Refund(refund_id="r-parked", order=order("drained", "ann"), amount_micros=2 * UNIT)
    studio.DrainAccruals()
    studio.Refund(refund_id="r-drained", order=order("drained", "ann"), amount_micros=UNIT)
    studio.Charge(scope="shop", sale=sale("parked", "bob", 8 * UNIT, "tailor"))
    studio.Refund(refund_id="r-pending", order=order("parked", "bob"), amount_micros=UNIT)
    studio.UpdateSettings(settings={"accrual_split": False})
    metadata = {"period": "1", "end_time": '"end_time":5'}
    studio.Charge(sale=sale(AWKWARD, AWKWARD, 6 * UNIT, "maker", metadata=metadata))
    studio.UpdateSettings(settings={"accrual_split": True})
    studio.Subscribe(sale=sale("club", "bob", 2 * UNIT), period={"seconds": 365 * 86_400})


def _holds(studio):
    for order_id in ("captured", "released", "held"):
        studio.Hold(sale=sale(order_id, "ann", 7 * UNIT, "miner"), ttl={"seconds": 29 * 86_400})
    studio.Capture(order=order("captured", "ann"))
    studio.Release(order=order("released", "ann"))


def _backend(studio):
    studio.PostTransfer(transfer=transfer("gift", {"ann": -5 * UNIT, "bob": 4 * UNIT, "": UNIT}))
    top_up(studio, "disputed", "cid", 9 * UNIT)
    studio.Chargeback(top_up_id="disputed", note="card\nstolen")
    studio.ReverseChargeback(top_up_id="disputed")
    for where in ("EXTERNAL", "WALLET"):
        studio.Payout(
            payout_id=where,
            owner_id="maker",
            currency="GEM",
            amount_micros=UNIT,
            destination=f"PAYOUT_DESTINATION_{where}",
        )
    studio.ReversePayout(payout_id="EXTERNAL", note="bounced")
    studio.SetFrozen(owner_id="cid", frozen=True, note="under review")
