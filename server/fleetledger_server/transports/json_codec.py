"""Protobuf's JSON mapping, read strictly.

protobuf's own parser takes some numbers through a float, and lets the second spelling of a field
overwrite the first. Either could change an amount without a word, so requests are read here.
Its printer looks up each field's type anew for every value, which costs more than reading a page
from the database, so replies are written here too. Both are worked out once from the descriptors.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import accumulate
from operator import methodcaller
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from ledger_core.errors import Reason, Refusal

_Convert = Callable[[Any], Any]

# Beyond this, the sender's own JSON library may have rounded the number already.
_MAX_EXACT_NUMBER = 2**53 - 1
_MAX_DEPTH = 32
# The closing quote is optional, so that a string that never ends is read once.
_STRING = re.compile(rb'"[^"]*"?')
# As signed bytes: one deeper for an opening bracket, and one back for a closing one.
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS_OR_QUOTES = bytes(set(range(256)) - set(b'[{]}"'))
_INTEGER = re.compile(r"-?[0-9]{1,20}")
_INTEGER_RANGES = {
    FieldDescriptor.TYPE_INT64: range(-(2**63), 2**63),
    FieldDescriptor.TYPE_UINT32: range(2**32),
    FieldDescriptor.TYPE_UINT64: range(2**64),
}
_SCALAR_WRITERS: dict[int, _Convert] = {
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_UINT32: int,
    FieldDescriptor.TYPE_INT64: str,
    FieldDescriptor.TYPE_UINT64: str,
    # msgspec writes these as base64.
    FieldDescriptor.TYPE_BYTES: bytes,
}
_TIME_FORMS = {
    "google.protobuf.Duration": (re.compile(r"-?[0-9]{1,12}(\.[0-9]{1,9})?s"), "90s"),
    "google.protobuf.Timestamp": (
        re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)", re.ASCII),
        "2030-01-31T12:00:00Z",
    ),
}
# A null is often a variable that was never set, and an absent field can mean "all of it",
# "everybody", "no seller" or "no limit". So null means unset only in these messages and fields.
_NULLABLE_MESSAGES = re.compile(r"(Get|List)\w+Request|Currency|Settings")
_NULLABLE_FIELDS = {
    *("note", "metadata", "label", "source", "sku", "page_token", "ttl", "code_ttl"),
    *("scope", "session_id", "sale", "transfer", "allow_transfers", "allow_consume"),
}


class _Fault(Exception):
    """What is wrong with a value. Each object and array around it adds its step to the path."""

    path = ""

    def under(self, key: str) -> None:
        # The key is the caller's, and the message must stay one short, printable line.
        is_plain = key.isascii() and key.isidentifier() and len(key) <= 64
        self.path = f".{key if is_plain else json.dumps(key[:64])}{self.path}"


def encode(message: Message) -> bytes:
    return msgspec.json.encode(_message_writer(message.DESCRIPTOR)(message))


def decode(body: bytes, message_class: type[Message]) -> Message:
    """Raises an INVALID_REQUEST refusal that names the field at fault."""
    try:
        return message_class(**_message_reader(message_class.DESCRIPTOR)(_parse(body)))
    except _Fault as fault:
        where = fault.path.removeprefix(".") or "the body"
        raise Refusal(Reason.INVALID_REQUEST, f"{where} {fault}") from None


def _parse(body: bytes) -> Any:
    if _is_too_deep(body):
        raise _Fault("is nested too deeply")
    try:
        # Objects become tuples of pairs, which keeps duplicate keys in sight.
        return json.loads(body.decode("utf-8-sig"), object_pairs_hook=tuple)
    except UnicodeDecodeError:
        raise _Fault("is not valid UTF-8") from None
    except json.JSONDecodeError as error:
        raise _Fault(f"is not valid JSON: {error}") from None
    except ValueError:
        raise _Fault("holds a number with too many digits") from None


def _is_too_deep(body: bytes) -> bool:
    """The parser recurses on the thread's stack, which Python's own limit may let it overrun."""
    if body.count(b"[") + body.count(b"{") <= _MAX_DEPTH:
        return False
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_DEPTH_STEPS, _NOT_BRACKETS_OR_QUOTES)
    # Most strings hold no bracket, and those are dropped much faster without the pattern.
    steps = _STRING.sub(b"", marks.replace(b'""', b""))
    return max(accumulate(memoryview(steps).cast("b")), default=0) > _MAX_DEPTH


def _map_value(field: Any) -> Any:
    """The field of a map's values, or None if this is not a map."""
    entry = field.message_type
    return entry.fields_by_name["value"] if entry and entry.GetOptions().map_entry else None


@cache
def _message_reader(descriptor: Any) -> _Convert:
    """It turns an object into the keyword arguments of the message's class."""
    fields = {
        key: (field.name, _rivals(field), _is_nullable(field), _field_reader(field))
        for field in descriptor.fields
        for key in (field.name, field.json_name)
    }

    def read(value: Any) -> dict[str, Any]:
        if type(value) is not tuple:
            raise _Fault("must be an object")
        given: dict[str, Any] = {}
        try:
            for key, item in value:
                if key not in fields:
                    raise _Fault(f"is not a field of {descriptor.name}")
                name, rivals, is_nullable, read_field = fields[key]
                if name in given:
                    raise _Fault("is given twice")
                if item is None:
                    if not is_nullable:
                        raise _Fault("must not be null: give a value or leave the field out")
                    # A message's constructor passes over None.
                    given[name] = None
                    continue
                if rivals and (others := [each for each in rivals if given.get(each) is not None]):
                    raise _Fault(f"cannot be given together with {others.pop()}")
                given[name] = read_field(item)
        except _Fault as fault:
            fault.under(key)
            raise
        return given

    return read


def _is_nullable(field: Any) -> bool:
    if field.name.endswith("_micros"):
        return False
    is_harmless = _NULLABLE_MESSAGES.fullmatch(field.containing_type.name)
    return bool(is_harmless) or field.name in _NULLABLE_FIELDS


def _rivals(field: Any) -> set[str]:
    """The other fields of its oneof."""
    oneof = field.containing_oneof
    return {other.name for other in oneof.fields} - {field.name} if oneof else set()


def _field_reader(field: Any) -> _Convert:
    if values := _map_value(field):
        return partial(_read_map, _value_reader(values))
    read = _value_reader(field)
    return partial(_read_array, read) if field.is_repeated else read


def _value_reader(field: Any) -> _Convert:
    if inner := field.message_type:
        is_time = inner.full_name in _TIME_FORMS
        return partial(_read_time, inner) if is_time else _message_reader(inner)
    if field.enum_type:
        return partial(_read_enum, field.enum_type)
    if field.type in _INTEGER_RANGES:
        return partial(_read_integer, _INTEGER_RANGES[field.type])
    return {field.TYPE_STRING: _read_text, field.TYPE_BOOL: _read_boolean}[field.type]


def _read_map(read: _Convert, value: Any) -> dict[str, Any]:
    if type(value) is not tuple:
        raise _Fault("must be an object")
    items: dict[str, Any] = {}
    try:
        for key, item in value:
            if _read_text(key) in items:
                raise _Fault("is given twice")
            items[key] = read(item)
    except _Fault as fault:
        fault.under(key)
        raise
    return items


def _read_array(read: _Convert, value: Any) -> list[Any]:
    if type(value) is not list:
        raise _Fault("must be an array")
    items: list[Any] = []
    try:
        for item in value:
            items.append(read(item))
    except _Fault as fault:
        fault.path = f"[{len(items)}]{fault.path}"
        raise
    return items


def _read_time(descriptor: Any, value: Any) -> Any:
    form, example = _TIME_FORMS[descriptor.full_name]
    if type(value) is str and form.fullmatch(value):
        message: Any = GetMessageClass(descriptor)()
        with suppress(ValueError, OverflowError):
            message.FromJsonString(value)
            return message
    raise _Fault(f'must be a string such as "{example}"')


def _read_enum(descriptor: Any, value: Any) -> int:
    for member in descriptor.values:
        if value == member.name or (type(value) is int and value == member.number):
            return int(member.number)
    raise _Fault(f"must be one of {', '.join(member.name for member in descriptor.values[1:])}")


def _read_boolean(value: Any) -> bool:
    if type(value) is not bool:
        raise _Fault("must be true or false")
    return value


def _read_text(value: Any) -> str:
    if type(value) is not str:
        raise _Fault("must be a string")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise _Fault("holds half of a surrogate pair") from None
    return value


def _read_integer(allowed: range, value: Any) -> int:
    is_digits = type(value) is str and _INTEGER.fullmatch(value)
    if not is_digits and not (type(value) is int and abs(value) <= _MAX_EXACT_NUMBER):
        raise _Fault('must be a whole number in a string of digits, such as "1500000"')
    if (number := int(value)) not in allowed:
        raise _Fault("is out of range")
    return number


@cache
def _message_writer(descriptor: Any) -> _Convert:
    if descriptor.full_name in _TIME_FORMS:
        return methodcaller("ToJsonString")
    # Engines read replies as plain dictionaries, where a missing zero is an error.
    empty = GetMessageClass(descriptor)()
    zeros = json_format.MessageToDict(empty, always_print_fields_with_no_presence=True)
    writers = {field: (field.json_name, _field_writer(field)) for field in descriptor.fields}

    def write(message: Message) -> dict[str, Any]:
        document = zeros.copy()
        for field, value in message.ListFields():
            key, write_field = writers[field]
            document[key] = write_field(value)
        return document

    return write


def _field_writer(field: Any) -> _Convert:
    write = _value_writer(_map_value(field) or field)
    if _map_value(field):
        return lambda items: {key: write(items[key]) for key in items}
    return (lambda items: list(map(write, items))) if field.is_repeated else write


def _value_writer(field: Any) -> _Convert:
    if field.message_type:
        return _message_writer(field.message_type)
    if field.enum_type:
        names = {member.number: member.name for member in field.enum_type.values}
        return lambda number: names.get(number, number)
    return _SCALAR_WRITERS[field.type]
