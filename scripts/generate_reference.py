"""Generates docs/reference.md from the protos."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from proto_contract import Contract, map_value, write_or_check

from fleetledger_server.transports.connect_app import HTTP_STATUSES


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def _type(field: Any) -> str:
    if value := map_value(field):
        return f"map of string to {_type(value)}"
    if named := field.message_type or field.enum_type:
        name = _link(named.name) if named.file.package == "fleetledger.v1" else str(named.name)
        name = name.replace("(#reason)", "(#reasons)")
    else:
        name = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
        if field.has_presence and len(field.containing_oneof.fields) == 1:
            return f"optional {name}"
    return f"list of {name}" if field.is_repeated else name


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _fields(contract: Contract, message: Any, heading: str) -> str:
    rows = [[f"`{f.name}`", _type(f), contract.field_comment(f)] for f in message.fields]
    if not rows:
        return f"{heading}: none."
    return _table([heading, "Type", "Notes"], rows)


def _blocks(contract: Contract) -> Iterator[str]:
    yield "# API reference"
    yield "<!-- Generated from protos/ by scripts/generate_reference.py. Edit the protos. -->"
    yield (
        "Every call is served over gRPC and by the [JSON API](json-api.md), and is in the "
        "[Python SDK](python-sdk.md). See also the [messages](#messages), [enums](#enums) and "
        "[reasons](#reasons) for a refusal."
    )
    yield _table(
        ["Service", "Calls"],
        [[_link(s.name), ", ".join(_link(m.name) for m in s.methods)] for s in contract.services],
    )
    yield "## Rules for every call"
    yield "\n".join(f"- **{topic}** {text}" for topic, text in contract.rules())
    yield "## Rules for the store"
    yield contract.introduction("store")
    yield "\n".join(f"- **{topic}** {text}" for topic, text in contract.rules("store"))

    shown_with_calls = set()
    for service in contract.services:
        yield f"## {service.name}"
        yield contract.comment(service.name)
        for method in service.methods:
            yield f"### {method.name}"
            yield f"`/{service.full_name}/{method.name}`"
            yield contract.comment(service.name, method.name)
            for message, heading in (
                (method.input_type, "Request"),
                (method.output_type, "Response"),
            ):
                shown_with_calls.add(message.name)
                yield f'<a id="{message.name.lower()}"></a>{contract.comment(message.name)}'
                yield _fields(contract, message, f"{heading} fields")

    yield "## Messages"
    for message in sorted(contract.messages, key=lambda m: m.name):
        if message.name not in shown_with_calls:
            yield f"### {message.name}"
            yield contract.comment(message.name)
            yield _fields(contract, message, "Field")

    yield "## Enums"
    for enum in sorted(contract.enums, key=lambda e: e.name):
        if enum.name != "Reason":
            yield f"### {enum.name}"
            yield contract.comment(enum.name)
            rows = [
                [f"`{value.name}`", str(value.number), contract.comment(enum.name, value.name)]
                for value in enum.values[1:]
            ]
            yield _table(["Value", "Number", "Notes"], rows)

    yield "## Reasons"
    for name, number, code, meaning in contract.reasons():
        yield f"### {name}"
        yield meaning
        yield (
            f"`REASON_{name}` = {number}; gRPC `{code.name}`; HTTP {HTTP_STATUSES[code]}; "
            f"Python `fleetledger.{name.title().replace('_', '')}`."
        )


def render(contract: Contract) -> str:
    return "\n\n".join(filter(None, _blocks(contract))) + "\n"


if __name__ == "__main__":
    write_or_check("docs/reference.md", render)
