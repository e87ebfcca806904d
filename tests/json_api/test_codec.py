import json
from typing import Any

import pytest
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from fleetledger.v1.backend_pb2 import CreateTokenRequest, RevokeAllowancesRequest, SetFrozenRequest
from fleetledger.v1.ledger_pb2 import GetBalancesRequest, RecordRequest, RefundRequest
from fleetledger.v1.report_pb2 import GetTrialBalanceRequest, ListEventsRequest
from fleetledger_server.transports.json_codec import decode, encode
from ledger_core.errors import Reason, Refusal
from tests.sdk.scripted import METHODS


def sample(field: Any) -> Any:
    texts = {FieldDescriptor.TYPE_STRING: "é\U0001f48e", FieldDescriptor.TYPE_BYTES: b"\xfb\xff"}
    return texts.get(field.type, 1)


def fill(message: Any) -> Any:
    """Gives every field a value that is not its default."""
    for field in message.DESCRIPTOR.fields:
        target = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            target["key"] = sample(field.message_type.fields_by_name["value"])
        elif field.message_type:
            fill(target.add() if field.is_repeated else target)
        elif field.is_repeated:
            target.append(sample(field))
        else:
            setattr(message, field.name, sample(field))
    return message


@pytest.mark.parametrize("proto_names", [False, True])
def test_every_request_reads_back_from_protobufs_own_json(proto_names: bool) -> None:
    for method in METHODS.values():
        request = fill(GetMessageClass(method.input_type)())
        text = json_format.MessageToJson(request, preserving_proto_field_name=proto_names)
        assert decode(text.encode(), type(request)) == request


def test_every_reply_is_written_as_protobuf_would_with_its_zeros() -> None:
    for method in METHODS.values():
        reply_class = GetMessageClass(method.output_type)
        for reply in (fill(reply_class()), reply_class()):
            expected = json_format.MessageToDict(reply, always_print_fields_with_no_presence=True)
            written = json.loads(encode(reply))
            assert json.dumps(written, sort_keys=True) == json.dumps(expected, sort_keys=True)


def test_an_empty_object_or_a_zero_is_still_given() -> None:
    assert decode(b'{"sale": {}}', RecordRequest).HasField("sale")
    assert decode(b'{"ttl": "0s"}', CreateTokenRequest).HasField("ttl")
    assert decode(b'{"amountMicros": 0}', RefundRequest).HasField("amount_micros")


@pytest.mark.parametrize(
    ("body", "meant"),
    [
        (b'{"cursor": null, "pageSize": null, "startTime": null}', ListEventsRequest()),
        (b'{"scope": null, "ttl": null, "label": null}', CreateTokenRequest()),
        (b'{"transfer": null, "sale": {"sku": null, "metadata": null}}', RecordRequest(sale={})),
        (b'{"transfer": {}, "sale": null, "sessionId": null}', RecordRequest(transfer={})),
    ],
)
def test_null_means_unset_where_that_is_harmless(body: bytes, meant: Any) -> None:
    assert decode(body, type(meant)) == meant


def test_brackets_in_text_are_not_nesting() -> None:
    note = '\\"' + "[{" * 100
    assert decode(json.dumps({"note": note}).encode(), RefundRequest).note == note


def test_the_largest_uint64_arrives_exactly() -> None:
    request = decode(b'{"storedBytesPerHour": "18446744073709551615"}', CreateTokenRequest)
    assert request.stored_bytes_per_hour == 2**64 - 1


@pytest.mark.parametrize("amount", [0, 1_500_000, "0", "9007199254740993", "-9223372036854775808"])
def test_an_amount_arrives_exactly(amount: int | str) -> None:
    request = decode(json.dumps({"amountMicros": amount}).encode(), RefundRequest)
    assert request == RefundRequest(amount_micros=int(amount))


@pytest.mark.parametrize(
    "amount",
    [
        *["1.0", "1.5", "1e6", "9007199254740993", "NaN", "null", "true", "[1]", "{}"],
        *['"1e6"', '"1.0"', '""', '" 1"', '"1_0"', '"1\\n"', '"\\u0661"', '"9223372036854775808"'],
    ],
)
def test_an_amount_that_may_have_changed_on_its_way_is_refused(amount: str) -> None:
    with pytest.raises(Refusal, match=r"^amountMicros "):
        decode(f'{{"amountMicros": {amount}}}'.encode(), RefundRequest)


@pytest.mark.parametrize(
    ("request_class", "body", "message"),
    [
        (RefundRequest, b'{"amountMicro": "1"}', "amountMicro is not a field of RefundRequest"),
        (RefundRequest, b'{"amountMicro": null}', "amountMicro is not a field"),
        (RefundRequest, b'{"\\ud800\\n": 1}', '"\\ud800\\n" is not a field'),
        (RecordRequest, b'{"sale": {"shares": [{"x": 1}]}}', "sale.shares[0].x is not a field"),
        (RefundRequest, b'{"note": "a", "note": "b"}', "note is given twice"),
        (RefundRequest, b'{"amountMicros": 1, "amount_micros": 2}', "amount_micros is given twice"),
        (RecordRequest, b'{"sale": {"metadata": {"a": "", "a": ""}}}', "metadata.a is given twice"),
        (RecordRequest, b'{"sale": {"metadata": {"\\udc00": ""}}}', "surrogate"),
        (RecordRequest, b'{"sale": {}, "transfer": {}}', "transfer cannot be given together"),
        (RecordRequest, b'{"sale": []}', "sale must be an object"),
        (RefundRequest, b'{"note": "\\ud800"}', "note holds half of a surrogate pair"),
        (RefundRequest, b'{"note": "\xff"}', "not valid UTF-8"),
        (RefundRequest, b'{"note": 1}', "note must be a string"),
        (RefundRequest, b"", "not valid JSON"),
        (RefundRequest, b"null", "the body must be an object"),
        pytest.param(RefundRequest, b"[" * 1_000_000, "nested too deeply", id="nesting"),
        pytest.param(RefundRequest, b"9" * 5_000, "too many digits", id="digits"),
        (CreateTokenRequest, b'{"role": "ADMIN"}', "role must be one of ROLE_GAME_SERVER"),
        (CreateTokenRequest, b'{"role": 9}', "role must be one of"),
        (CreateTokenRequest, b'{"role": true}', "role must be one of"),
        (CreateTokenRequest, b'{"ttl": "1h"}', "ttl must be a string such as"),
        (CreateTokenRequest, b'{"ttl": "999999999999s"}', "ttl must be a string such as"),
        (GetTrialBalanceRequest, b'{"endTime": "2030-13-01T00:00:00Z"}', "endTime must be"),
        (SetFrozenRequest, b'{"frozen": "false"}', "frozen must be true or false"),
        (ListEventsRequest, b'{"pageSize": -1}', "pageSize is out of range"),
        (SetFrozenRequest, b'{"frozen": null}', "frozen must not be null"),
        (RevokeAllowancesRequest, b'{"ownerId": null}', "ownerId must not be null"),
        (RevokeAllowancesRequest, b'{"grantId": null}', "grantId must not be null"),
        (RecordRequest, b'{"transfer": {"legs": [{"ownerId": null}]}}', "legs[0].ownerId must not"),
        (RecordRequest, b'{"sale": {"shares": null}}', "sale.shares must not be null"),
        (RefundRequest, b'{"order": {"renewal": null}}', "order.renewal must not be null"),
        (RefundRequest, b'{"note": null, "note": "a"}', "note is given twice"),
        (CreateTokenRequest, b'{"storedBytesPerHour": "-1"}', "storedBytesPerHour is out of range"),
        (RefundRequest, b'{"note": "]]]]", "a": ' + b'{"a":' * 32, "nested too deeply"),
        (RefundRequest, rb'["\\", "\"]", "", ' + b"[" * 32, "nested too deeply"),
        (GetBalancesRequest, b'{"ownerIds": ["a", "b", 1]}', "ownerIds[2] must be a string"),
        (GetBalancesRequest, b'{"ownerIds": "ada"}', "ownerIds must be an array"),
        (GetBalancesRequest, b'{"ownerIds": [null]}', "ownerIds[0] must be a string"),
    ],
)
def test_a_malformed_request_is_refused_by_name(
    request_class: Any, body: bytes, message: str
) -> None:
    with pytest.raises(Refusal) as caught:
        decode(body, request_class)
    assert caught.value.reason is Reason.INVALID_REQUEST
    assert message in str(caught.value)
