"""What all of the SDK's records and enums have in common."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, Self

import msgspec


class OpenEnum(StrEnum):
    """A newer server's value 12 reads as "unknown_12", which equals no member and no other."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not (isinstance(value, str) and re.fullmatch(r"unknown_-?[0-9]+", value)):
            return None
        unknown = str.__new__(cls, value)
        unknown._name_, unknown._value_ = value.upper(), value
        return unknown

    def __reduce_ex__(self, protocol: object) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.value,)  # Some Pythons pickle by name, which only members have.


class Record(msgspec.Struct, frozen=True):
    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON's types. Amounts are text, so that no reader rounds them."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return msgspec.structs.replace(self, **changes)

    # The rest lets a FastAPI route return a record, with to_dict() as the JSON. Only pydantic
    # calls the methods that import it, so the SDK does not depend on it.

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """For a route with no return type, where FastAPI tries `dict(record)`."""
        return iter(self.to_dict().items())

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        """For a return type, or a model's field, that names the record's class."""
        from pydantic_core import core_schema

        as_dict = core_schema.plain_serializer_function_ser_schema(lambda record: record.to_dict())
        return core_schema.is_instance_schema(cls, serialization=as_dict)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: object) -> dict[str, str]:
        return {"type": "object", "title": cls.__name__}

    @property
    def __pydantic_serializer__(self) -> Any:
        """For a record inside a loosely typed value, such as a `dict[str, Any]`."""
        from pydantic_core import SchemaSerializer

        return SchemaSerializer(self.__get_pydantic_core_schema__())
