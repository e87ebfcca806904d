"""The export's tables, as docs/export.md describes them, and how stored rows become theirs."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from operator import attrgetter, itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ledger_core.model.history import Memo
from ledger_core.model.lines import ItemChange, Kind, Line
from ledger_core.rules.offers import recipient_of

TIME = pa.timestamp("us", tz="UTC")
_INT, _TEXT, _BOOL = pa.int64(), pa.string(), pa.bool_()

_OF_LINE = {
    "kind": _TEXT,
    "owner_id": _TEXT,
    "currency": _TEXT,
    "amount_micros": _INT,
    "reference_id": _TEXT,
    "sku": _TEXT,
    "scope": _TEXT,
    "token_id": _INT,
    "by_game_server": _BOOL,
}
# Notes and metadata are left out, since no erasure can reach a file.
_OF_DETAIL = {
    "origin_id": _INT,
    "refund_id": _TEXT,
    "chargeback_id": _TEXT,
    "renewal": _INT,
    "quantity": _INT,
    "recipient_id": _TEXT,
    "source": _TEXT,
    "platform": _TEXT,
    "price_currency": _TEXT,
    "price_micros": _INT,
    "bonus_micros": _INT,
}
_OF_PART = {"seller_id": _TEXT, "basis_points": _INT, "amount_micros": _INT}
_OF_MOVE = {
    "lot_id": _INT,
    "is_paid": _BOOL,
    "amount_micros": _INT,
    "held_micros": _INT,
    "value_micros": _INT,
    "is_repayment": _BOOL,
}
_OF_ITEM = {
    "owner_id": _TEXT,
    "item_id": _TEXT,
    "item_kind": _TEXT,
    "amount": _INT,
    "before": _INT,
    "after": _INT,
}
# What a row repeats of the line that it belongs to, so that most sums need no join.
_FROM_LINE = {"line_id": _INT, "time": TIME, "kind": _TEXT, "currency": _TEXT, "sku": _TEXT}
_ITEM_CAUSE = {
    "line_id": _INT,
    "transaction_id": _INT,
    "time": TIME,
    "kind": _TEXT,
    "reference_id": _TEXT,
}
_PLACE = {"transaction_id": _INT, "session_id": _INT, "sequence": _INT}

SCHEMAS = {
    "lines": pa.schema(
        {"line_id": _INT, "time": TIME} | _PLACE | _OF_LINE | {"gross_micros": _INT} | _OF_DETAIL
    ),
    "entries": pa.schema(
        {
            "transaction_id": _INT,
            "leg": _INT,
            "time": TIME,
            "kind": _TEXT,
            "session_id": _INT,
            "payout_id": _TEXT,
            "account": _TEXT,
            "owner_id": _TEXT,
            "currency": _TEXT,
            "amount_micros": _INT,
            "mature_time": TIME,
        }
    ),
    "shares": pa.schema(_FROM_LINE | {"session_id": _INT, "place": _INT} | _OF_PART),
    "item_changes": pa.schema(_ITEM_CAUSE | _OF_ITEM),
    "lot_moves": pa.schema(_FROM_LINE | _OF_MOVE | {"source": _TEXT, "price_currency": _TEXT}),
}

# A hold's line has shares and items too, but they are only its terms.
_PAYING = frozenset({Kind.SALE, Kind.CAPTURE, Kind.REFUND})


def lines(segments: pa.Table, bodies: Sequence[Line]) -> pa.Table:
    """`bodies` are those of the segments, in order."""
    parents, places = _spread(segments["line_count"].to_pylist())
    of = segments.take(parents)
    columns = {name: _column(bodies, attrgetter(name), kind) for name, kind in _OF_LINE.items()}
    details = list(map(attrgetter("detail"), bodies))
    for name, kind in _OF_DETAIL.items():
        values = list(map(attrgetter(name), details))
        # Most sales have no detail at all, and looking is far cheaper than converting.
        columns[name] = _unless_empty(pa.array(values, kind)) if any(values) else None
    number = pc.add(
        of["first_number"], pc.min_element_wise(places, pc.subtract(of["item_count"], 1))
    )
    is_recorded = pc.is_valid(of["session_id"])
    is_kind = {kind: pc.equal(columns["kind"], kind.value) for kind in _PAYING}
    gross = pc.if_else(
        is_kind[Kind.CAPTURE],
        _column(details, attrgetter("paid_micros"), _INT),
        pc.if_else(
            pc.or_(is_kind[Kind.SALE], is_kind[Kind.REFUND]),
            pc.negate(columns["amount_micros"]),
            None,
        ),
    )
    return _table(
        "lines",
        columns,
        line_id=pc.add(of["first_line_id"], places),
        time=of["time"],
        transaction_id=pc.if_else(is_recorded, None, number),
        session_id=of["session_id"],
        sequence=pc.if_else(is_recorded, number, None),
        gross_micros=gross,
    )


def shares(of_lines: pa.Table, bodies: Sequence[Line]) -> pa.Table:
    parts = [line.parts if line.kind in _PAYING else () for line in bodies]
    columns, places = _children(of_lines, [*_FROM_LINE, "session_id"], parts, _OF_PART)
    micros, is_refund = columns["amount_micros"], pc.equal(columns["kind"], Kind.REFUND.value)
    signed = pc.if_else(is_refund, pc.negate(micros), micros)
    return _table("shares", columns, place=places, amount_micros=signed)


def paid_lot_ids(bodies: Sequence[Line]) -> list[int]:
    details = map(attrgetter("detail"), bodies)
    moves = chain.from_iterable(d.lots + (d.repaid or []) for d in details if d.lots)
    return list({move.line_id for move in moves if move.is_paid})


def lot_moves(of_lines: pa.Table, bodies: Sequence[Line], paid_lots: pa.Table) -> pa.Table:
    moves = [
        [
            (m.line_id or None, m.is_paid, m.micros, m.held_micros, m.value_micros, is_repayment)
            for is_repayment, listed in ((False, detail.lots), (True, detail.repaid or ()))
            for m in listed
        ]
        if detail.lots
        else ()
        for detail in map(attrgetter("detail"), bodies)
    ]
    columns, _ = _children(of_lines, list(_FROM_LINE), moves, _OF_MOVE)
    paid_id = pc.if_else(columns["is_paid"], columns["lot_id"], None)
    lot = _look_up(paid_lots, "line_id", paid_id)
    source = pc.if_else(columns["is_paid"], pc.fill_null(lot["source"], ""), None)
    return _table("lot_moves", columns, source=source, price_currency=lot["price_currency"])


def sold_items(of_lines: pa.Table, bodies: Sequence[Line]) -> pa.Table:
    changes = [
        _item_rows(recipient_of(line), line.detail.items)
        if line.detail.items and line.kind is not Kind.HOLD
        else ()
        for line in bodies
    ]
    return _table("item_changes", _children(of_lines, list(_ITEM_CAUSE), changes, _OF_ITEM)[0])


def other_items(transactions: pa.Table, memos: Mapping[int, Memo]) -> pa.Table:
    """The changes that no sale made."""
    causes = _look_up(transactions, "transaction_id", pa.array(memos, _INT))
    references = _column(list(memos.values()), attrgetter("reference_id"), _TEXT)
    causes = causes.append_column("reference_id", references)
    changes = [_item_rows(memo.owner_id, memo.items or ()) for memo in memos.values()]
    names = [name for name in _ITEM_CAUSE if name != "line_id"]
    return _table("item_changes", _children(causes, names, changes, _OF_ITEM)[0], line_id=None)


def entries(transactions: pa.Table, legs: pa.Table, memos: Mapping[int, Memo]) -> pa.Table:
    of = _look_up(transactions, "transaction_id", legs["transaction_id"])
    payouts = {posted_id: memo.payout_id for posted_id, memo in memos.items() if memo.payout_id}
    places = pc.index_in(legs["transaction_id"], pa.array(payouts, _INT))
    return _table(
        "entries",
        {name: table[name] for table in (of, legs) for name in table.column_names},
        payout_id=pa.array(payouts.values(), _TEXT).take(places),
    )


def _item_rows(owner_id: str, changes: Sequence[ItemChange]) -> list[tuple[Any, ...]]:
    return [
        (owner_id, c.item_id, c.kind.name.lower(), c.amount, c.before, c.after) for c in changes
    ]


def _children(
    parents: pa.Table,
    repeated: list[str],
    rows_of_each: Sequence[Sequence[tuple[Any, ...]]],
    fields: Mapping[str, pa.DataType],
) -> tuple[dict[str, Any], pa.Array]:
    """The rows' columns with some of their parents', and each row's place under its parent."""
    indexes, places = _spread(list(map(len, rows_of_each)))
    of, rows = parents.select(repeated).take(indexes), list(chain.from_iterable(rows_of_each))
    columns = {name: of[name] for name in repeated}
    for place, (name, kind) in enumerate(fields.items()):
        columns[name] = _column(rows, itemgetter(place), kind)
    return columns, places


def _spread(counts: list[int]) -> tuple[pa.Array, pa.Array]:
    """For [2, 0, 1], the parents [0, 0, 2] and the places [0, 1, 0]."""
    starts = pa.array(list(accumulate(counts, initial=0)), _INT)
    total = starts[-1].as_py()
    parents = pc.list_parent_indices(pa.LargeListArray.from_arrays(starts, pa.nulls(total)))
    return parents, pc.subtract(pa.arange(0, total), starts.take(parents))


def _look_up(table: pa.Table, key: str, wanted: pa.Array) -> pa.Table:
    return table.take(pc.index_in(wanted, table[key].combine_chunks()))


def _column(rows: Sequence[Any], getter: Any, kind: pa.DataType) -> pa.Array:
    return pa.array(list(map(getter, rows)), kind)


def _unless_empty(values: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(values, "" if values.type == _TEXT else 0), None, values)


def _table(name: str, columns: Mapping[str, Any], **more: Any) -> pa.Table:
    """A column that is None is all null."""
    schema, given = SCHEMAS[name], {**columns, **more}
    size = len(given["time"])
    arrays = [pa.nulls(size, f.type) if given[f.name] is None else given[f.name] for f in schema]
    return pa.table(arrays, schema=schema)
