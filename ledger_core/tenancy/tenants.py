"""Tenants, and changes to their settings and currencies."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from ledger_core.errors import Reason, Refusal, Unavailable
from ledger_core.limits import MAX_SHARDS
from ledger_core.model import ids
from ledger_core.model.actions import BASELINE, Fact, State, Subject, changes
from ledger_core.model.callers import NO_TENANT, Caller
from ledger_core.model.checks import check_range, invalid
from ledger_core.model.config import Config, Currency, Settings
from ledger_core.model.lines import encode
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.tenancy import action_log

T = TypeVar("T")

DEFAULT_SHARDS = 16

_SQL = named_queries(__package__, "tenants")
# It becomes a metric's label and a command's argument.
_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
_CHANGE_WAIT_SECONDS = 3.0
_COMPLETE = Fact(Subject.COMPLETE, "", "", None, {})
_NOBODY = Caller(NO_TENANT)


class TenantDeleted(Refusal):
    """Every writer reads its tenant's configuration, so this stops a deleted tenant's writers."""


def read_config(tx: Tx) -> Config:
    return _only(tx.documents(_SQL["configs"], Config, ids=[tx.tenant_id]))


def _only(configs: list[T]) -> T:
    if not configs:
        raise TenantDeleted(Reason.NOT_FOUND, "the tenant has been deleted")
    return configs[0]


def find_tenant_id(tx: Tx, name: str) -> int:
    tenant_id: int | None = (
        tx.value(_SQL["id_of"], int, name=name) if _NAME.fullmatch(name) else None
    )
    if tenant_id is None:
        raise Refusal(Reason.NOT_FOUND, f"there is no tenant named {name!r}")
    return tenant_id


class Tenants:
    """Keeps each tenant's configuration in memory. A commit notices when that is out of date.

    A change is logged as made `by` the given caller, or else by the operator.
    """

    def __init__(self, database: Database, operator: Caller = _NOBODY) -> None:
        self._operator = operator
        self._database = database
        self._configs: dict[int, Config] = {}
        self._names: dict[int, str] = {}
        self._one_change = threading.Lock()

    def config(self, tenant_id: int) -> Config:
        return self._configs.get(tenant_id) or self.fresh_config(tenant_id)

    def name(self, tenant_id: int) -> str:
        """It never waits for a tenant whose configuration has once been read."""
        return self._names.get(tenant_id) or self.config(tenant_id).name

    def fresh_config(self, tenant_id: int) -> Config:
        return self._keep(_only(self._fetch([tenant_id])))

    def configs(self, tenant_ids: Iterable[int]) -> dict[int, Config]:
        """In one round trip at most. A tenant whose settings cannot be read is left out."""
        found = {tenant_id: self._configs.get(tenant_id) for tenant_id in tenant_ids}
        if missing := [tenant_id for tenant_id, config in found.items() if config is None]:
            for document in self._fetch(missing):
                with suppress(msgspec.DecodeError):
                    config = self._keep(document)
                    found[config.tenant_id] = config
        return {tenant_id: config for tenant_id, config in found.items() if config}

    def forget(self, tenant_id: int) -> None:
        self._configs.pop(tenant_id, None)

    def all(self) -> list[Config]:
        with self._database.transaction(None, Mode.READ) as tx:
            return tx.documents(_SQL["configs"], Config, ids=tx.documents(_SQL["all_ids"], int))

    def id_of(self, name: str) -> int:
        with self._database.transaction(None, Mode.HOUSEKEEPING) as tx:
            return find_tenant_id(tx, name)

    def create(self, name: str, shard_count: int = DEFAULT_SHARDS) -> int:
        if not _NAME.fullmatch(name):
            raise invalid(
                "a tenant's name", "is 1 to 63 letters, digits, dots, dashes or underscores"
            )
        check_range("shards", shard_count, 1, MAX_SHARDS)
        taken = Refusal(Reason.KEY_CONFLICT, f"there is already a tenant named {name!r}")
        with self._database.transaction(None, Mode.HOUSEKEEPING) as tx:
            # Asking first, so that a script which is run again and again uses up no ids.
            if tx.value(_SQL["id_of"], int, name=name):
                raise taken
            tenant_id: int = tx.value(_SQL["next_id"], int)
        with self._database.transaction(tenant_id, Mode.HOUSEKEEPING) as tx:
            settings = encode(Settings()).decode()
            added = tx.run(_SQL["create"], name=name, shard_count=shard_count, settings=settings)
            if not added.command_tuples:
                raise taken
            _add_shards(tx, tenant_id, range(shard_count))
            facts = [*changes({}, _state_of(read_config(tx))), _COMPLETE]
            action_log.log(tx, self._operator.in_tenant(tenant_id), "CreateTenant", facts)
        return tenant_id

    def grow(self, tenant_id: int, shard_count: int) -> None:
        with self._changing(tenant_id, "GrowTenant", None) as (tx, config):
            check_range("shards", shard_count, config.shard_count, MAX_SHARDS)
            tx.run(_SQL["put_shard_count"], shard_count=shard_count)
            _add_shards(tx, tenant_id, range(shard_count))

    def update_settings(self, tenant_id: int, by: Caller | None = None, **fields: Any) -> Settings:
        with self._changing(tenant_id, "UpdateSettings", by) as (tx, config):
            settings = replace(config.settings, **fields)
            settings.check()
            tx.run(_SQL["put_settings"], settings=encode(settings).decode())
            if settings.co_write:
                _add_shards(tx, tenant_id, ids.CO_WRITE_SHARDS)
        return settings

    def put_currency(
        self, tenant_id: int, code: str, by: Caller | None = None, **fields: int
    ) -> Currency:
        with self._changing(tenant_id, "PutCurrency", by) as (tx, config):
            before = config.currencies.get(code)
            currency = replace(before or Currency(code), **fields)
            currency.check()
            if before and before.step_micros != currency.step_micros:
                _check_new_step(tx, before, currency.step_micros)
            tx.run(_SQL["put_currency"], **asdict(currency))
        return currency

    def log_baseline(self, tenant_id: int, is_complete: bool) -> None:
        """Logs the configuration as it stands, or that the baseline has been completed."""
        with self._database.transaction(tenant_id, Mode.JOB_WRITE) as tx:
            tx.queue(_SQL["bump_version"])
            facts = [_COMPLETE] if is_complete else changes({}, _state_of(read_config(tx)))
            action_log.log(tx, self._operator.in_tenant(tenant_id), BASELINE, facts)

    def _fetch(self, tenant_ids: list[int]) -> list[msgspec.Raw]:
        documents = list[msgspec.Raw]
        query = _SQL["configs"]
        return self._database.ask(None, Mode.HOUSEKEEPING, query, documents, ids=tenant_ids) or []

    def _keep(self, document: msgspec.Raw) -> Config:
        config = msgspec.json.decode(document, type=Config)
        self._configs[config.tenant_id] = config
        self._names[config.tenant_id] = config.name
        return config

    @contextmanager
    def _changing(
        self, tenant_id: int, method: str, by: Caller | None
    ) -> Iterator[tuple[Tx, Config]]:
        """One at a time: a change may wait for a lock, and token checks share its small pool."""
        if not self._one_change.acquire(timeout=_CHANGE_WAIT_SECONDS):
            raise Unavailable("other changes to settings are taking too long")
        try:
            with self._database.transaction(tenant_id, Mode.HOUSEKEEPING) as tx:
                tx.run(_SQL["bump_version"])
                before = read_config(tx)
                yield tx, before
                facts = changes(_state_of(before), _state_of(read_config(tx)))
                action_log.log(tx, by or self._operator.in_tenant(tenant_id), method, facts)
        finally:
            self._one_change.release()
        self.forget(tenant_id)


def _state_of(config: Config) -> State:
    state: State = {
        (Subject.SETTINGS, "", ""): asdict(config.settings),
        (Subject.SHARDS, "", ""): {"count": config.shard_count},
    }
    for code, currency in config.currencies.items():
        state[Subject.CURRENCY, "", code] = asdict(currency)
    return state


def _check_new_step(tx: Tx, before: Currency, step_micros: int) -> None:
    if not _keep_unused(tx, before.code):
        rule = f"is {before.step_micros:,} and cannot change, since {before.code} has been used"
        raise invalid("currency.step_micros", rule)
    # Nobody could buy such an offer. The shards' locks keep the catalogue as it is too.
    if sku := tx.value(_SQL["offer_off_step"], str, code=before.code, step=step_micros):
        raise invalid("currency.step_micros", f"must divide the price of the offer {sku!r}")


def _keep_unused(tx: Tx, code: str) -> bool:
    """Says whether no money has moved in the currency. If so, none will until `tx` ends.

    Every commit holds a shard, and checks the tenant's version once it has one. So a commit either
    ends before the second look, or finds that its configuration is out of date.
    """
    # Looking first, so that a change which will be refused holds up no commit.
    if tx.holds(_SQL["is_currency_used"], code=code):
        return False
    tx.run(_SQL["lock_shards"])
    return not tx.holds(_SQL["is_currency_used"], code=code)


def _add_shards(tx: Tx, tenant_id: int, shards: range) -> None:
    tx.run(_SQL["add_shards"], ids=[ids.shard_id(tenant_id, shard) for shard in shards])
