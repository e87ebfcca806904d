"""A web shop's backend, on FastAPI and AsyncClient.

    pip install fastapi
    LEDGER_TOKEN=<a backend token> uvicorn --app-dir examples web_shop:app

It sells the ledger's offers, and trusts the X-Player header: see `signed_in_player`.
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from typing import Annotated

from fastapi import Depends, FastAPI, Header, Query, Request
from fastapi.responses import JSONResponse

from fleetledger import (
    AlreadyOwned,
    AsyncClient,
    Balance,
    Confirmation,
    Frozen,
    InsufficientFunds,
    InvalidRequest,
    KeyConflict,
    NotForSale,
    NotFound,
    Order,
    OrderKey,
    OutcomeUnknown,
    PurchaseLimit,
    QueueFull,
    Refusal,
    SoldOut,
    SpendingLimit,
    WrongPrice,
)

CURRENCY = "GEM"
# Refusals that are the player's business. Any other, such as BadToken, is the shop's own fault.
STATUSES = {
    InvalidRequest: 400,
    InsufficientFunds: 402,
    Frozen: 403,
    SpendingLimit: 403,
    NotFound: 404,
    KeyConflict: 409,
    WrongPrice: 409,
    AlreadyOwned: 409,
    PurchaseLimit: 409,
    NotForSale: 410,
    SoldOut: 410,
}


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    address = os.environ.get("LEDGER_ADDRESS", "127.0.0.1:50051")
    async with AsyncClient(address, os.environ["LEDGER_TOKEN"]) as app.state.ledger:
        yield


async def the_ledger(request: Request) -> AsyncClient:
    ledger: AsyncClient = request.app.state.ledger
    return ledger


async def signed_in_player(x_player: Annotated[str, Header()]) -> str:
    """Anybody can send this header. Put your own sign-in here before players can reach the shop."""
    return x_player


app = FastAPI(lifespan=lifespan)
Ledger = Annotated[AsyncClient, Depends(the_ledger)]
Player = Annotated[str, Depends(signed_in_player)]
ShownPrice = Annotated[Decimal, Query(gt=0, le=10**9, decimal_places=6)]


def order_id_of(checkout_id: str) -> str:
    # Game servers may neither take nor read an id with this prefix.
    return f"backend:shop/{checkout_id}"


@app.get("/wallet")
async def wallet(player: Player, ledger: Ledger) -> Balance:
    return await ledger.balance(player, CURRENCY)


@app.get("/offers/{sku:path}")
async def product_page(sku: str, ledger: Ledger) -> dict[str, str]:
    offer = await ledger.offer(sku)
    return {"currency": offer.currency, "price": str(offer.price)}


@app.put("/orders/{checkout_id}")
async def buy(
    checkout_id: str, sku: str, price: ShownPrice, player: Player, ledger: Ledger
) -> Confirmation:
    """The page makes up one id for each checkout, so a repeated request charges nothing more.

    It also sends the price that it showed, which the ledger refuses unless it is still the offer's.
    """
    shown = (await ledger.offer(sku)).replace(price=price)
    return await ledger.charge(shown.sale(order_id_of(checkout_id), player))


@app.get("/orders/{checkout_id}")
async def receipt(checkout_id: str, player: Player, ledger: Ledger) -> Order:
    return await ledger.order(OrderKey(player, order_id_of(checkout_id)))


@app.exception_handler(Refusal)
async def refused(request: Request, refusal: Refusal) -> JSONResponse:
    if refusal.after_unknown:  # An earlier attempt may have been charged.
        return await try_again(request, refusal)
    if type(refusal) not in STATUSES:
        raise refusal
    return JSONResponse({"reason": refusal.reason}, STATUSES[type(refusal)])


@app.exception_handler(OutcomeUnknown)
@app.exception_handler(QueueFull)
async def try_again(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": "send the same request again"}, 503, {"Retry-After": "1"})
