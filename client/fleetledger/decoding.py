"""Builds results from protobuf messages, guided by the results' annotations."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from operator import attrgetter
from types import NoneType
from typing import Any, TypeAlias, TypeVar, cast, get_args, get_origin, get_type_hints

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from fleetledger.amounts import Amount, from_micros
from fleetledger.records import OpenEnum

T = TypeVar("T")
_Convert: TypeAlias = Callable[[Any], Any]


def decode(result_class: type[T], message: Message) -> T:
    return decoder(result_class, message.DESCRIPTOR)(message)


def decoder(result_class: type[T], descriptor: Any) -> Callable[[Message], T]:
    return cast(Callable[[Message], T], _struct_decoder(cast(Any, result_class), descriptor))


@cache
def _struct_decoder(result_class: Any, descriptor: Descriptor) -> _Convert:
    hints = get_type_hints(result_class)
    readers = [_reader(descriptor, name, hints[name]) for name in result_class.__struct_fields__]
    return lambda message: result_class(*[read(message) for read in readers])


def _reader(descriptor: Descriptor, name: str, hint: Any) -> _Convert:
    path, field = _find(descriptor, name)
    is_optional = NoneType in get_args(hint)
    get = attrgetter(path)
    convert = _converter(get_args(hint)[0] if is_optional else hint, field)
    read: _Convert = get if convert is None else lambda message: convert(get(message))
    if not is_optional:
        return read
    has_field = attrgetter(path.removesuffix(field.name) + "HasField")
    return lambda message: read(message) if has_field(message)(field.name) else None


def _find(descriptor: Descriptor, name: str) -> tuple[str, FieldDescriptor]:
    """A result may flatten the message that leads its own, as an Order does with its sale."""
    fields = descriptor.fields_by_name
    if field := fields.get(name) or fields.get(f"{name}_micros"):
        return field.name, field
    first = descriptor.fields[0]
    if first.message_type is None:
        raise LookupError(f"{descriptor.full_name} has no field for {name}")
    path, field = _find(first.message_type, name)
    return f"{first.name}.{path}", field


def _converter(hint: Any, field: Any) -> _Convert | None:
    """None if protobuf's own value will do."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in (Decimal, Amount):
        # Totals that can outgrow int64 travel as text.
        is_number = field.type == FieldDescriptor.TYPE_INT64
        return from_micros if is_number else lambda text: from_micros(int(text or 0))
    if origin is dict and not field.message_type.GetOptions().map_entry:
        # A list of two-field messages, such as shares, read as the mapping that callers write.
        as_pair = attrgetter(*field.message_type.fields_by_name)
        return lambda messages: dict(map(as_pair, messages))
    if origin is not None:
        inner = _converter(arguments[-1] if origin is dict else arguments[0], field)
        if inner is None:
            return cast(_Convert, origin)
        if origin is dict:
            return lambda pairs: {key: inner(value) for key, value in pairs.items()}
        return lambda values: [inner(value) for value in values]
    if hint is datetime:
        return lambda timestamp: timestamp.ToDatetime(UTC)
    if hint is timedelta:
        return lambda duration: duration.ToTimedelta()
    if issubclass(hint, OpenEnum):
        prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
        members = {field.enum_type.values_by_name[prefix + m.name].number: m for m in hint}
        return lambda number: members.get(number) or hint(f"unknown_{number}")
    return _struct_decoder(hint, field.message_type) if hasattr(hint, "__struct_fields__") else None
