"""Puts an action's facts into words. No summary is stored, so the wording may change."""

from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from ledger_core.model.actions import Fact, Subject
from ledger_core.model.callers import Role
from ledger_core.model.lines import ItemKind
from ledger_core.model.rows import Period
from ledger_core.model.times import to_datetime

_MOST_TOLD = 3
_LONGEST_FACT = 400
_IN_MICROSECONDS = frozenset(
    {"earnings_wait", "drain_interval", "session_max_age", "refund_window", "backlog_advisory_age"}
)


def summary(facts: Sequence[Fact], note: str) -> str:
    """Of a bounded length, however many facts there are."""
    told = [_WORDS[fact.subject](fact)[:_LONGEST_FACT] for fact in facts[:_MOST_TOLD]]
    if len(facts) > _MOST_TOLD:
        told.append(f"and {len(facts) - _MOST_TOLD:,} more, {len(facts):,} in all{_totals(facts)}")
    text = "; ".join(told)
    return f"{text}: {note}" if note else text


def _totals(facts: Sequence[Fact]) -> str:
    sums: Counter[str] = Counter()
    for fact in facts:
        if fact.subject is Subject.LINE and fact.after:
            sums[fact.after["currency"]] += fact.after["micros"]
    amounts = [f"{_units(micros)} {code}" for code, micros in sorted(sums.items())[:_MOST_TOLD]]
    return f" ({', '.join(amounts)})" if amounts else ""


def _units(micros: int) -> str:
    return f"{Decimal(micros).scaleb(-6).normalize():,f}"


def _movement(fact: Fact) -> str:
    did = fact.after or {}
    what = [_items(*each) for each in did.get("items", ())]
    if "currency" in did:
        what.append(f"{_units(did['micros'])} {did['currency']}")
    named = f"{did['refund_id']} of order {fact.name}" if "refund_id" in did else fact.name
    kind = did["kind"].replace("top_up", "top-up").replace("_", " ")
    return f"{kind} {named} for {fact.owner_id}, {', '.join(what)}"


def _items(item_id: str, kind: int, amount: int) -> str:
    count = f"{_units(abs(amount))} s" if kind == ItemKind.TIMED else f"{abs(amount):,}"
    return f"{count} of {item_id}"


def _subscription(fact: Fact) -> str:
    return f"subscription {fact.name} of {fact.owner_id} is now {(fact.after or {})['state']}"


def _allowance(fact: Fact) -> str:
    currency, _, scope = fact.name.partition(" ")
    verb = "revoked" if fact.after is None else "granted"
    return f"{verb} the {currency} allowance of {fact.owner_id} in {scope}"


def _freeze(fact: Fact) -> str:
    match (fact.after or {}).get("frozen"):
        case None:
            return f"gave a new reason why {fact.owner_id} is frozen"
        case True if fact.before is None:
            return f"{fact.owner_id} was frozen before the log began"
        case True:
            return f"froze {fact.owner_id}"
    return f"unfroze {fact.owner_id}"


def _limit(fact: Fact) -> str:
    if fact.after is None:
        return f"removed the {fact.name} spending limit of {fact.owner_id}"
    cap_micros, period, zone = fact.after["terms"]
    terms = f"{_units(cap_micros)} {fact.name} a {Period(period).name.lower()} ({zone or 'UTC'})"
    return f"limited {fact.owner_id} to {terms}"


def _token(fact: Fact) -> str:
    token = fact.after or fact.before or {}
    role = Role(token["role"]).name.lower().replace("_", " ")
    words = [f"{'created' if fact.after else 'revoked'} {role} token {fact.name}"]
    if token["label"]:
        words.append(f"({token['label']})")
    if token.get("scope"):
        words.append(f"for {token['scope']}")
    if limits := token.get("limits"):
        amounts = ", ".join(f"{_units(micros)} {code}" for code, micros in limits.items())
        words.append(f"with {amounts} a day")
    return " ".join(words)


def _item(fact: Fact) -> str:
    return f"created {ItemKind((fact.after or {})['kind']).name.lower()} item {fact.name}"


def _offer(fact: Fact) -> str:
    new = (fact.after or {})["terms"]
    if fact.before is None:
        return f"created offer {fact.name} at {_units(new['price_micros'])} {new['currency']}"
    return f"offer {fact.name} ({_differences(fact.before['terms'], new)})"


def _fields(fact: Fact) -> str:
    name = f"{fact.subject} {fact.name}".strip()
    new = {field: value for field, value in (fact.after or {}).items() if field != "code"}
    if fact.before is None:
        return f"{name} ({', '.join(_field(field, value) for field, value in new.items())})"
    return f"{name} ({_differences(fact.before, new)})"


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    return ", ".join(
        _field(field, old.get(field), new.get(field))
        for field in old | new
        if old.get(field) != new.get(field)
    )


def _field(field: str, *values: Any) -> str:
    def shown(value: Any) -> str:
        if value is None:
            return "unset"
        if isinstance(value, bool):
            return "on" if value else "off"
        if field.endswith("_time"):
            return to_datetime(value).isoformat(timespec="seconds")
        if field in _IN_MICROSECONDS:
            return f"{_units(value)} s"
        return _units(value) if field.endswith("_micros") else str(value)

    return f"{field.removesuffix('_micros')} {' to '.join(map(shown, values))}"


_WORDS: dict[Subject, Callable[[Fact], str]] = {
    Subject.ARCHIVE: lambda fact: f"archived history before {(fact.after or {})['before']}",
    Subject.LINE: _movement,
    Subject.POSTING: _movement,
    Subject.SUBSCRIPTION: _subscription,
    Subject.ALLOWANCE: _allowance,
    Subject.FREEZE: _freeze,
    Subject.ERASURE: lambda fact: f"erased the notes and metadata of {fact.owner_id}",
    Subject.LIMIT: _limit,
    Subject.TOKEN: _token,
    Subject.ITEM: _item,
    Subject.OFFER: _offer,
    Subject.CURRENCY: _fields,
    Subject.SETTINGS: _fields,
    Subject.SHARDS: _fields,
    Subject.COMPLETE: lambda _: "the log starts here",
}
