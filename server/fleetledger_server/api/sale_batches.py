"""Reads the sales of a batch all at once, which takes half the time of reading field by field.

Protobuf does the work, by parsing the batch's bytes as two other shapes of message. One gives the
ids and the amounts as columns. The other gives the rest of each item as bytes, in which few items
differ, so that what they mean can be looked up.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from fleetledger_server.api import requests
from ledger_core.rules.sales import Sale, SaleTerms

_COLUMNS = ("order_id", "buyer_id", "amount_micros")
# The rest of an item is cached only up to this size, which bounds the cache's memory. A batch whose
# items are larger on average has little to share.
_USUAL_ITEM_BYTES = 256
_MOST_KEPT = 4_096

# Each item's group, and the sales of those that have one.
_Read = tuple[list[Hashable], Iterator[Sale]]


class _Meanings(dict[bytes, tuple[Hashable, SaleTerms | None]]):
    """An item's group and its sale's terms, by the item's bytes without the columns.

    The terms are None if the sale has a field that cannot be parsed.
    """

    def __init__(self, item_class: Any, group_of: Callable[[Any], Hashable]) -> None:
        self._item_class = item_class
        self._group_of = group_of

    def __missing__(self, rest: bytes) -> tuple[Hashable, SaleTerms | None]:
        item = self._item_class.FromString(rest)
        terms = None if UnknownFieldSet(item.sale) else requests.sale_terms(item.sale)
        meaning = self._group_of(item), terms
        if len(self) >= _MOST_KEPT:
            self.clear()
        if len(rest) <= _USUAL_ITEM_BYTES:
            self[rest] = meaning
        return meaning


class SaleBatches:
    def __init__(self, batch_class: Any, group_of: Callable[[Any], Hashable]) -> None:
        """`group_of` gives an item's scope and any session, or None if the item is no sale."""
        items = batch_class.DESCRIPTOR.fields_by_name["requests"]
        item = items.message_type
        sale = item.fields_by_name["sale"]
        # A repeated message that is parsed as a single one is merged, which joins its lists.
        self._columns = _shape(
            [_field(items, is_repeated=False, is_parsed=True)],
            [_field(sale, is_parsed=True)],
            [_field(sale.message_type.fields_by_name[name], True) for name in _COLUMNS],
        )
        terms = [_field(each) for each in sale.message_type.fields if each.name not in _COLUMNS]
        # A repeated integer also accepts packed bytes, so a sale with bytes in its amount's field
        # would add amounts to the column. Keeping such bytes among the terms lets that be noticed.
        number = sale.message_type.fields_by_name["amount_micros"].number
        self._without_columns = _shape(
            [_field(items, is_parsed=True)],
            [_field(each, is_parsed=each is sale) for each in item.fields],
            [*terms, Field(name="stray", number=number, type=Field.TYPE_BYTES)],
        )
        self._as_bytes = _shape([_field(items)])
        self._group_of = group_of
        self._meanings = _Meanings(GetMessageClass(item), group_of)

    def groups(self, batch: Any) -> Iterator[tuple[Any, list[Sale]]]:
        """Neighbouring sales of one group with the first of their items, and other items alone."""
        items, start = batch.requests, 0
        groups, sales = self._all_at_once(batch) or self._one_by_one(items)
        for group, neighbours in groupby(groups):
            count = len(list(neighbours))
            if group is None:
                yield from ((item, []) for item in items[start : start + count])
            else:
                yield items[start], list(islice(sales, count))
            start += count

    def _one_by_one(self, items: Iterable[Any]) -> _Read:
        groups = list(map(self._group_of, items))
        sold = [item for item, group in zip(items, groups, strict=True) if group is not None]
        return groups, (requests.sale(item.sale) for item in sold)

    def _all_at_once(self, batch: Any) -> _Read | None:
        # Encoding it afresh leaves each field at most once in its sale.
        encoded = batch.SerializeToString()
        if len(encoded) > _USUAL_ITEM_BYTES * len(batch.requests):
            return None
        rest = self._without_columns.FromString(encoded)
        rest.DiscardUnknownFields()
        items = self._as_bytes.FromString(rest.SerializeToString()).requests[:]
        meanings = list(map(self._meanings.__getitem__, items))
        terms: list[Any] = [each for group, each in meanings if group is not None]
        columns = self._columns.FromString(encoded).requests.sale
        order_ids, buyer_ids, amounts = [getattr(columns, name)[:] for name in _COLUMNS]
        # The columns do not line up if a sale lacks a field, and may not if one has no terms.
        if not (len(order_ids) == len(buyer_ids) == len(amounts) == len(terms) and all(terms)):
            return None
        # One string for each buyer, which is then hashed once and stays in the CPU's cache.
        buyers: dict[str, str] = {}
        shared_ids = map(buyers.setdefault, buyer_ids, buyer_ids)
        return [group for group, _ in meanings], map(Sale, order_ids, shared_ids, amounts, terms)


def _field(like: Any, is_repeated: bool | None = None, is_parsed: bool = False) -> Field:
    """Takes a field's descriptor. A message that is not parsed stays bytes."""
    is_repeated = like.is_repeated if is_repeated is None else is_repeated
    return Field(
        name=like.name,
        number=like.number,
        label=Field.LABEL_REPEATED if is_repeated else Field.LABEL_OPTIONAL,
        type=Field.TYPE_BYTES if like.message_type and not is_parsed else like.type,
    )


def _shape(*levels: list[Field]) -> Any:
    """A message class with the first fields, whose parsed message has the next, and so on."""
    file = FileDescriptorProto(name="shape.proto")
    for depth, fields in enumerate(levels):
        for field in file.message_type.add(name=f"Level{depth}", field=fields).field:
            if field.type == Field.TYPE_MESSAGE:
                field.type_name = f"Level{depth + 1}"
    described = DescriptorPool().AddSerializedFile(file.SerializeToString())
    return GetMessageClass(described.message_types_by_name["Level0"])
