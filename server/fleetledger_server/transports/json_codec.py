"""Protobuf's JSON mapping, read strictly.

protobuf's own parser takes some numbers through a float, and lets the second spelling of a field
overwrite the first. Either could change an amount without a word, so requests are read here.
"""

import json
import re
from functools import cache
from itertools import accumulate
from typing import Any, NoReturn

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from ledger_core.errors import Reason, Refusal

# Beyond this, the sender's own JSON library may have rounded the number already.
_MAX_EXACT_NUMBER = 2**53 - 1
_MAX_DEPTH = 32
# The closing quote is optional, so that a string that never ends is read once.
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
# As signed bytes: one deeper for an opening bracket, and one back for a closing one.
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_INTEGER = re.compile(r"-?[0-9]{1,20}")
_INTEGER_RANGES = {
    FieldDescriptor.TYPE_INT64: range(-(2**63), 2**63),
    FieldDescriptor.TYPE_UINT32: range(2**32),
    FieldDescriptor.TYPE_UINT64: range(2**64),
}
_TIME_FORMS = {
    "google.protobuf.Duration": (re.compile(r"-?[0-9]{1,12}(\.[0-9]{1,9})?s"), "90s"),
    "google.protobuf.Timestamp": (
        re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)", re.ASCII),
        "2030-01-31T12:00:00Z",
    ),
}


def encode(message: Message) -> bytes:
    # Engines read replies as plain dictionaries, where a missing zero is an error.
    fields = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    return msgspec.json.encode(fields)


def decode(body: bytes, message_class: type[Message]) -> Message:
    """Raises an INVALID_REQUEST refusal that names the field at fault."""
    if _is_too_deep(body):
        _refuse("", "is nested too deeply")
    try:
        # Objects become tuples of pairs, which keeps duplicate keys in sight.
        document = json.loads(body.decode("utf-8-sig"), object_pairs_hook=tuple)
    except UnicodeDecodeError:
        _refuse("", "is not valid UTF-8")
    except json.JSONDecodeError as error:
        _refuse("", f"is not valid JSON: {error}")
    except ValueError:
        _refuse("", "holds a number with too many digits")
    message = message_class()
    _read_message(document, message, "")
    return message


def _is_too_deep(body: bytes) -> bool:
    """The parser recurses on the thread's stack, which Python's own limit may let it overrun."""
    if body.count(b"[") + body.count(b"{") <= _MAX_DEPTH:
        return False
    steps = _STRING.sub(b"", body).translate(_DEPTH_STEPS, _NOT_BRACKETS)
    return max(accumulate(memoryview(steps).cast("b")), default=0) > _MAX_DEPTH


def _refuse(path: str, problem: str) -> NoReturn:
    raise Refusal(Reason.INVALID_REQUEST, f"{path or 'the body'} {problem}") from None


def _child(path: str, key: str) -> str:
    # The key is the caller's, and the message must stay one short, printable line.
    shown = key if key.isascii() and key.isidentifier() and len(key) <= 64 else json.dumps(key[:64])
    return f"{path}.{shown}" if path else shown


@cache
def _fields_by_key(descriptor: Any) -> dict[str, Any]:
    return {key: field for field in descriptor.fields for key in (field.name, field.json_name)}


def _pairs(value: Any, path: str) -> tuple[tuple[str, Any], ...]:
    if not isinstance(value, tuple):
        _refuse(path, "must be an object")
    return value


def _read_message(value: Any, message: Any, path: str) -> None:
    if form := _TIME_FORMS.get(message.DESCRIPTOR.full_name):
        _read_time(value, message, path, *form)
        return
    message.SetInParent()
    fields = _fields_by_key(message.DESCRIPTOR)
    seen: set[str] = set()
    for key, item in _pairs(value, path):
        where = _child(path, key)
        field = fields.get(key)
        if field is None:
            _refuse(where, f"is not a field of {message.DESCRIPTOR.name}")
        if field.name in seen:
            _refuse(where, "is given twice")
        seen.add(field.name)
        if item is None:
            # A null is often a variable that was never set, and an absent field can mean "all of
            # it", "everybody", "no seller" or "for ever".
            _refuse(where, "must not be null: give a value or leave the field out")
        _read_field(item, message, field, where)


def _read_field(value: Any, message: Any, field: Any, path: str) -> None:
    if field.containing_oneof and (other := message.WhichOneof(field.containing_oneof.name)):
        _refuse(path, f"cannot be given together with {other}")
    if not field.is_repeated:
        if field.message_type:
            _read_message(value, getattr(message, field.name), path)
        else:
            setattr(message, field.name, _scalar(value, field, path))
        return
    target = getattr(message, field.name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        for key, item in _pairs(value, path):
            where = _child(path, key)
            if _text(key, where) in target:
                _refuse(where, "is given twice")
            target[key] = _scalar(item, field.message_type.fields_by_name["value"], where)
        return
    if not isinstance(value, list):
        _refuse(path, "must be an array")
    for index, item in enumerate(value):
        if field.message_type:
            _read_message(item, target.add(), f"{path}[{index}]")
        else:
            target.append(_scalar(item, field, f"{path}[{index}]"))


def _read_time(value: Any, message: Any, path: str, form: re.Pattern[str], example: str) -> None:
    problem = f'must be a string such as "{example}"'
    if not isinstance(value, str) or not form.fullmatch(value):
        _refuse(path, problem)
    try:
        message.FromJsonString(value)
    except (ValueError, OverflowError):
        _refuse(path, problem)


def _scalar(value: Any, field: Any, path: str) -> str | int:
    if field.type == FieldDescriptor.TYPE_STRING:
        return _text(value, path)
    if field.type == FieldDescriptor.TYPE_BOOL:
        if not isinstance(value, bool):
            _refuse(path, "must be true or false")
        return value
    if field.type == FieldDescriptor.TYPE_ENUM:
        for member in field.enum_type.values:
            if value == member.name or (type(value) is int and value == member.number):
                return int(member.number)
        _refuse(path, f"must be one of {', '.join(m.name for m in field.enum_type.values[1:])}")
    return _integer(value, _INTEGER_RANGES[field.type], path)


def _text(value: Any, path: str) -> str:
    if not isinstance(value, str):
        _refuse(path, "must be a string")
    try:
        value.encode()
    except UnicodeEncodeError:
        _refuse(path, "holds half of a surrogate pair")
    return value


def _integer(value: Any, allowed: range, path: str) -> int:
    is_digits = isinstance(value, str) and _INTEGER.fullmatch(value)
    if not is_digits and not (type(value) is int and abs(value) <= _MAX_EXACT_NUMBER):
        _refuse(path, 'must be a whole number in a string of digits, such as "1500000"')
    if (number := int(value)) not in allowed:
        _refuse(path, "is out of range")
    return number
