"""Generates docs/openapi.json, which describes the JSON API, from the protos."""

import json
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from proto_contract import Contract, map_value, write_or_check

from fleetledger_server.api.methods import REASON_HEADER
from fleetledger_server.transports.connect_app import HTTP_STATUSES, code_name

Json = dict[str, Any]

_STRING = {"type": "string"}
_SCALARS: dict[int, Json] = {
    FieldDescriptor.TYPE_STRING: _STRING,
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_BYTES: {"type": "string", "format": "byte"},
    FieldDescriptor.TYPE_UINT32: {"type": "integer", "minimum": 0, "maximum": 2**32 - 1},
    FieldDescriptor.TYPE_INT64: {"type": "string", "format": "int64", "pattern": "^-?[0-9]+$"},
    FieldDescriptor.TYPE_UINT64: {"type": "string", "format": "uint64", "pattern": "^[0-9]+$"},
}
_TIMES: dict[str, Json] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]{1,9})?s$"},
}


def _ref(name: str, section: str = "schemas") -> Json:
    return {"$ref": f"#/components/{section}/{name}"}


def _content(name: str) -> Json:
    return {"application/json": {"schema": _ref(name)}}


def _described(schema: Json, description: str) -> Json:
    return {**schema, "description": description} if description else schema


def _field(field: Any) -> Json:
    if value := map_value(field):
        return {"type": "object", "additionalProperties": _field(value)}
    if named := field.message_type or field.enum_type:
        schema = _TIMES.get(named.full_name) or _ref(named.name)
    else:
        schema = _SCALARS[field.type]
    return {"type": "array", "items": schema} if field.is_repeated else schema


def _schemas(contract: Contract) -> Json:
    schemas: Json = {}
    requests = {m.input_type.name for service in contract.services for m in service.methods}
    for message in contract.messages:
        fields = {
            f.json_name: _described(_field(f), contract.field_comment(f)) for f in message.fields
        }
        schema: Json = {"type": "object", "properties": fields}
        # Only requests are closed: a newer server may add fields to what it sends.
        if message.name in requests:
            schema["additionalProperties"] = False
        schemas[message.name] = _described(schema, contract.comment(message.name))
    for enum in contract.enums:
        notes = [
            f"- `{value.name}`: {note}"
            for value in enum.values
            if (note := contract.comment(enum.name, value.name))
        ]
        schema = {"type": "string", "enum": [value.name for value in enum.values]}
        schemas[enum.name] = _described(schema, "\n".join(notes))
    detail = {"type": _STRING, "value": _STRING, "debug": {"type": "object"}}
    schemas["Error"] = {
        "type": "object",
        "required": ["code", "message"],
        "properties": {
            "code": {"type": "string", "enum": [code_name(code) for code in HTTP_STATUSES]},
            "message": _STRING,
            "details": {"type": "array", "items": {"type": "object", "properties": detail}},
        },
    }
    return schemas


def _operation(contract: Contract, service: Any, method: Any) -> Json:
    operation = {
        "operationId": method.name,
        "tags": [service.name],
        "parameters": [_ref("Timeout", "parameters")],
        "requestBody": {"required": True, "content": _content(method.input_type.name)},
        "responses": {
            "200": {"description": "Done.", "content": _content(method.output_type.name)},
            "default": _ref("Failure", "responses"),
        },
    }
    return _described(operation, contract.comment(service.name, method.name))


def render(contract: Contract) -> str:
    rules = "\n".join(f"- **{topic}** {text}" for topic, text in contract.rules())
    reason_header = {
        "description": "Present only on a refusal.",
        "schema": {"type": "string", "enum": [name for name, *_ in contract.reasons()]},
    }
    document = {
        "openapi": "3.1.0",
        "info": {"title": "fleetledger", "version": "v1", "description": rules},
        "servers": [{"url": "http://127.0.0.1:8080"}],
        "security": [{"token": []}],
        "tags": [_described({"name": s.name}, contract.comment(s.name)) for s in contract.services],
        "paths": {
            f"/{service.full_name}/{method.name}": {"post": _operation(contract, service, method)}
            for service in contract.services
            for method in service.methods
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {
                "Timeout": {
                    "name": "Connect-Timeout-Ms",
                    "in": "header",
                    "schema": {"type": "integer", "minimum": 1, "maximum": 9_999_999_999},
                }
            },
            "responses": {
                "Failure": {
                    "description": "A refusal, or with 429, 503 or 504 an outcome to retry.",
                    "headers": {REASON_HEADER: reason_header},
                    "content": _content("Error"),
                }
            },
            "schemas": _schemas(contract),
        },
    }
    return json.dumps(document, indent=2) + "\n"


if __name__ == "__main__":
    write_or_check("docs/openapi.json", render)
