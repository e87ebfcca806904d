"""BackendService: what the studio's trusted services call."""

import secrets
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from fleetledger.amounts import ALL, All, Amount, optional_micros, to_micros
from fleetledger.calls.base import Calls
from fleetledger.calls.forms import call
from fleetledger.futures import Future
from fleetledger.inputs import Allowance, OrderKey, Price, Sale, Transfer, aware, each_to_proto
from fleetledger.results import (
    Confirmation,
    Currency,
    Drain,
    NewToken,
    Payout,
    PayoutDestination,
    Role,
    Settings,
)
from fleetledger.v1 import backend_pb2 as pb


class BackendCalls(Calls):
    @call
    def put_currency(
        self,
        code: str,
        *,
        step: Amount | None = None,
        fee_basis_points: int | None = None,
        earnings_wait: timedelta | None = None,
        paid_first: bool | None = None,
    ) -> Future[Currency]:
        """Creates a currency, or changes the fields that are given."""
        currency = pb.Currency(
            code=code,
            step_micros=optional_micros(step),
            fee_basis_points=fee_basis_points,
            earnings_wait=earnings_wait,
            paid_first=paid_first,
        )
        return self._one(pb.PutCurrencyRequest(currency=currency), Currency)

    @call
    def update_settings(
        self,
        *,
        accrual_split: bool | None = None,
        drain_interval: timedelta | None = None,
        session_max_age: timedelta | None = None,
        session_max_movements: int | None = None,
        refund_window: timedelta | None = None,
        backlog_advisory_age: timedelta | None = None,
        co_write: bool | None = None,
    ) -> Future[Settings]:
        """Changes the settings that are given, and returns them all."""
        settings = pb.Settings(
            accrual_split=accrual_split,
            drain_interval=drain_interval,
            session_max_age=session_max_age,
            session_max_movements=session_max_movements,
            refund_window=refund_window,
            backlog_advisory_age=backlog_advisory_age,
            co_write=co_write,
        )
        return self._one(pb.UpdateSettingsRequest(settings=settings), Settings)

    @call
    def create_token(
        self,
        role: Role,
        *,
        scope: str = "",
        ttl: timedelta | None = None,
        label: str | None = "",
        stored_bytes_per_hour: int | None = None,
        daily_limit: Mapping[str, Amount] | None = None,
        request_id: str | None = None,
    ) -> Future[NewToken]:
        """The SDK's retries give the same token. With a `request_id`, so do your own.

        `daily_limit` is what a support token may credit in a UTC day, by currency.
        """
        role = Role(role)
        request = pb.CreateTokenRequest(
            role=f"ROLE_{role.name}",
            scope=scope,
            ttl=ttl,
            label=label,
            stored_bytes_per_hour=stored_bytes_per_hour,
            daily_limit_micros={code: to_micros(cap) for code, cap in (daily_limit or {}).items()},
            request_id=request_id or secrets.token_hex(16),
        )
        return self._whole(request, NewToken)

    @call
    def revoke_token(self, token_id: str, *, with_created: bool = False) -> Future[None]:
        """`with_created` also revokes the tokens that it made, and theirs."""
        return self._nothing(pb.RevokeTokenRequest(token_id=token_id, with_created=with_created))

    @call
    def grant_allowances(self, allowances: Iterable[Allowance]) -> Future[None]:
        """Grants up to 1,000 allowances, all or nothing."""
        request = pb.GrantAllowancesRequest(allowances=each_to_proto("allowances", allowances))
        return self._nothing(request)

    @call
    def revoke_allowances(
        self,
        scope: str = "",
        *,
        owner_id: str = "",
        grant_id: str = "",
        every_scope: bool = False,
        note: str | None = "",
    ) -> Future[None]:
        """Revokes all of a scope's allowances, or only one owner's or one grant's.

        With `every_scope` in place of a scope, it revokes the owner's wherever they are.
        """
        return self._nothing(
            pb.RevokeAllowancesRequest(
                scope=scope,
                owner_id=owner_id,
                grant_id=grant_id,
                every_scope=every_scope,
                note=note,
            )
        )

    @call
    def set_frozen(self, owner_id: str, frozen: bool, *, note: str | None = "") -> Future[None]:
        return self._nothing(pb.SetFrozenRequest(owner_id=owner_id, frozen=frozen, note=note))

    @call
    def top_up(
        self,
        top_up_id: str,
        owner_id: str,
        currency: str,
        amount: Amount,
        *,
        source: str | None = "",
        metadata: Mapping[str, str] | None = None,
        price: Price | None = None,
        bonus: Amount = 0,
        expire_time: datetime | None = None,
        platform: str = "",
        note: str | None = "",
    ) -> Future[Confirmation]:
        """Issues money into a wallet.

        With a `price` it is paid money, except for `bonus`, which is a part of `amount`. Free money
        ends at `expire_time`. With a `platform`, all of it can be spent only there.
        """
        batch = pb.BatchTopUpRequest()
        batch.requests.add(
            top_up_id=top_up_id,
            owner_id=owner_id,
            currency=currency,
            amount_micros=to_micros(amount),
            source=source,
            metadata=metadata,
            price=None if price is None else price.to_proto(),
            bonus_micros=to_micros(bonus),
            expire_time=aware(expire_time),
            platform=platform,
            note=note,
        )
        return self._dispatcher.coalesce(batch, (owner_id,))

    @call
    def chargeback(
        self,
        top_up_id: str,
        amount: Amount | All = ALL,
        *,
        chargeback_id: str = "",
        note: str | None = "",
    ) -> Future[Confirmation]:
        """Takes back the amount, or without one all that is left of a top-up, even if it was spent.

        Several chargebacks of one top-up each need a `chargeback_id`.
        """
        request = pb.ChargebackRequest(
            top_up_id=top_up_id,
            chargeback_id=chargeback_id,
            amount_micros=optional_micros(amount),
            note=note,
        )
        return self._confirm(request)

    @call
    def reverse_chargeback(
        self, top_up_id: str, *, chargeback_id: str = "", note: str | None = ""
    ) -> Future[Confirmation]:
        return self._confirm(
            pb.ReverseChargebackRequest(top_up_id=top_up_id, chargeback_id=chargeback_id, note=note)
        )

    @call
    def post_transfer(self, transfer: Transfer) -> Future[Confirmation]:
        """Posts a transfer as a ledger transaction of its own."""
        request = pb.PostTransferRequest()
        transfer.write_to(request.transfer)
        return self._confirm(request)

    @call
    def payout(
        self,
        payout_id: str,
        owner_id: str,
        currency: str,
        amount: Amount,
        destination: PayoutDestination,
    ) -> Future[Payout]:
        """Moves payable earnings out of the economy, or into the owner's wallet."""
        request = pb.PayoutRequest(
            payout_id=payout_id,
            owner_id=owner_id,
            currency=currency,
            amount_micros=to_micros(amount),
            destination=f"PAYOUT_DESTINATION_{PayoutDestination(destination).name}",
        )
        return self._whole(request, Payout)

    @call
    def reverse_payout(self, payout_id: str, *, note: str | None = "") -> Future[Confirmation]:
        return self._confirm(pb.ReversePayoutRequest(payout_id=payout_id, note=note))

    @call
    def subscribe(
        self,
        sale: Sale,
        period: timedelta | None = None,
        *,
        months: int = 0,
        grace: timedelta | None = None,
    ) -> Future[Confirmation]:
        """Charges the sale now, and again every `period` or every so many calendar `months`.

        A renewal that fails is tried again for as long as `grace`.
        """
        request = pb.SubscribeRequest(period=period, months=months, grace=grace)
        sale.write_to(request.sale)
        return self._confirm(request)

    @call
    def cancel_subscription(self, order: OrderKey, *, note: str | None = "") -> Future[None]:
        return self._nothing(pb.CancelSubscriptionRequest(order=order.to_proto(), note=note))

    @call
    def resume_subscription(self, order: OrderKey) -> Future[None]:
        """Undoes a cancellation while the paid time lasts, and charges nothing."""
        return self._nothing(pb.ResumeSubscriptionRequest(order=order.to_proto()))

    @call
    def drain_accruals(self) -> Future[Drain]:
        """Credits sellers' parked shares now."""
        return self._whole(pb.DrainAccrualsRequest(), Drain)
