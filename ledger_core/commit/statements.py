"""The SQL that reads and writes rows, made from their declarations in ledger_core/model.

Each column travels as one array, in a parameter of the column's name.

A plan that is made while a table is tiny is kept as it grows, and would turn a plain join around
to scan the table. So a read goes through LATERAL with OFFSET 0, and an update or delete says
`= any (array[x])` of its index's first column. Both leave nothing but one index probe for each key.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from msgspec import Struct

from ledger_core.model.lines import encode
from ledger_core.model.tables import EnumType, Row, Stored
from ledger_core.postgres import parameters
from ledger_core.postgres.queries import Query, named_queries

_LOOKUPS = named_queries(__package__, "lookups")
# Parameters that mean the same in every part of a joined statement.
_SHARED = ("tenant", "now")


def _array(values: Sequence[object]) -> bytes:
    # A column of nothing but nulls need not be sent: unnest pads it to the length of the others.
    if values[0] is None and values.count(None) == len(values):
        return b"{}"
    return parameters.array(values)


def _array_of(to_text: Callable[[Any], str | None]) -> Callable[[Sequence[Any]], bytes]:
    return lambda values: parameters.array(list(map(to_text, values)))


def _inner_array(values: Sequence[object]) -> str:
    return parameters.array(values).decode() if values else "{}"


def _json(value: object) -> str | None:
    return None if value is None else encode(value).decode()


def _pages(values: Sequence[list[str]]) -> bytes:
    """For lines of JSON, which an array would have to escape. They hold no form feed."""
    return "\f".join(map("\n".join, values)).encode()


class Column(NamedTuple):
    """In each piece of SQL, {} stands for the column's name."""

    # Its values, one a row. None if a commit never writes it.
    write: str | None
    read: str = "{}"
    # None if it is not sent.
    encode: Callable[[Sequence[Any]], bytes] | None = None
    # Whether a rule could change a value in place.
    is_nested: bool = False


def _sent_as(sql_type: str, converted: str = "{}", **more: Any) -> Column:
    column = Column(converted.format(f"unnest(%({{}})s::{sql_type}[])"), encode=_array)
    return column._replace(**more)


_COLUMNS: dict[object, Column] = {
    str: _sent_as("text"),
    int: _sent_as("bigint"),
    bool: _sent_as("boolean"),
    Stored.TIME: _sent_as("bigint", "moment({})", read="micros({})"),
    Stored.COMMIT_TIME: Column("(select moment(%(now)s))", "micros({})"),
    Stored.HASH: _sent_as("text", "decode({}, 'hex')", read="encode({}, 'hex')"),
    Stored.KEY: _sent_as("uuid", read="replace({}::text, '-', '')", encode=parameters.uuid_array),
    Stored.NUMERIC: _sent_as("numeric"),
    Stored.BY_TRIGGER: Column(None),
    Stored.IN_USE: Column(None, "false"),
    # An array of text cannot carry a line break, so it travels as hex.
    Stored.NOTE: _sent_as(
        "text",
        "convert_from(decode({}, 'hex'), 'UTF8')",
        encode=_array_of(lambda note: note.encode().hex()),
    ),
    # One empty page gives no row, and so is padded with a null, which concat makes empty again.
    Stored.OPTIONAL_LINES: Column(r"concat(string_to_table(%({})s, e'\f'))", encode=_pages),
    Stored.LINES: Column(r"string_to_table(%({})s, e'\f')", encode=_pages),
    # PostgreSQL has no arrays of arrays, so each inner one travels as text.
    Stored.INTEGERS: _sent_as(
        "text", "{}::bigint[]", encode=_array_of(_inner_array), is_nested=True
    ),
    Stored.TEXTS: _sent_as("text", "{}::text[]", encode=_array_of(_inner_array), is_nested=True),
    Stored.JSON: _sent_as("jsonb", encode=_array_of(_json), is_nested=True),
}


@cache
def columns_of(kind: type[Row]) -> dict[str, Column]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: _column(hints[name]) for name in kind.__struct_fields__}


def _sent_column(kind: type[Row], name: str) -> Column:
    """A lookup may name a value that is no column. That is text or, as `x_ids`, several texts."""
    return columns_of(kind).get(name) or _COLUMNS[Stored.TEXTS if name.endswith("_ids") else str]


def _column(hint: Any) -> Column:
    if get_origin(hint) is not Annotated and type(None) in get_args(hint):
        hint = get_args(hint)[0]
    if get_origin(hint) is Annotated:
        hint = get_args(hint)[1]
    if isinstance(hint, EnumType):
        return _sent_as(hint.name)
    return _COLUMNS.get(hint) or Column(None)


@cache
def has_blank_rows(kind: type[Row]) -> bool:
    return _COLUMNS[Stored.IN_USE] in columns_of(kind).values()


@cache
def changeable(kind: type[Row]) -> list[tuple[str, bool]]:
    """The columns that an update may write, and whether each is nested."""
    sent = [(name, each.is_nested) for name, each in columns_of(kind).items() if each.encode]
    return [column for column in sent if column[0] not in kind.table.key]


class Part(Struct, gc=False):
    """A query that can be joined with others, and the values of its `own_parameters`."""

    query: Query
    values: list[bytes | None]


def part(query: Query, kind: type[Row], columns: Mapping[str, Sequence[Any]]) -> Part:
    return Part(query, [encode(columns[name]) for name, encode in _encoders(query, kind)])


@cache
def own_parameters(query: Query) -> list[str]:
    return [name for name in query.parameters if name not in _SHARED]


@cache
def _encoders(query: Query, kind: type[Row]) -> list[tuple[str, Callable[[Sequence[Any]], bytes]]]:
    columns = [(name, _sent_column(kind, name)) for name in own_parameters(query)]
    return [(name, column.encode) for name, column in columns if column.encode]


def joined(parts: Sequence[Part], writes: bool) -> tuple[Query, list[bytes | None]]:
    """One statement and its values. If it reads, it gives one column for each part."""
    query = _joined(tuple([each.query for each in parts]), writes)
    return query, list(chain.from_iterable([each.values for each in parts]))


@cache
def _joined(queries: tuple[Query, ...], writes: bool) -> Query:
    texts, names = [], []
    for place, query in enumerate(queries):
        text = query.text
        for name in own_parameters(query):
            names.append(f"{place}_{name}")
            text = text.replace(f"%({name})s", f"%({names[-1]})s")
        texts.append(f"q{place} as ({text})" if writes else f"({text})")
    sql = f"with {', '.join(texts)} select" if writes else f"select {', '.join(texts)}"
    return Query(sql, last=names)


@cache
def select(kind: type[Row], by: tuple[str, ...], by_column: bool) -> Query:
    """Gives a JSON array for each row or, which is quicker when they are many, for each field.

    lookups.sql has the ways to find rows that are not plain.
    """
    name = kind.table.name
    special = _LOOKUPS.get(f"{name}_by_{'_and_'.join(by)}")
    found = special.text if special else f"select * from {name} t where {_matching(by)}"
    fields = [column.read.format(f"r.{field}") for field, column in columns_of(kind).items()]
    rows = f"from {_given(kind, by)}, lateral ({found} offset 0) r"
    if not by_column:
        return Query(f"select json_agg(json_build_array({', '.join(fields)})) {rows}")
    columns = ", ".join(f"json_agg({field})" for field in fields)
    return Query(f"select json_build_array({columns}) {rows} having count(*) > 0")


@cache
def insert(kind: type[Row]) -> Query:
    """With no ON CONFLICT: if another commit got there first, this one has to run again."""
    names = [name for name, column in columns_of(kind).items() if column.write]
    names += ["tenant_id"] * kind.table.has_tenant
    values = ", ".join(_values(kind, name) for name in names)
    return Query(f"insert into {kind.table.name} ({', '.join(names)}) select {values}")


@cache
def update(kind: type[Row], changed: tuple[str, ...]) -> Query:
    table, settings = kind.table, ", ".join(f"{name} = w.{name}" for name in changed)
    return Query(
        f"update {table.name} t set {settings} from {_given(kind, table.key + changed)} "
        f"where {_matching(table.key, as_probe=True)}"
    )


@cache
def delete(kind: type[Row]) -> Query:
    table = kind.table
    return Query(
        f"delete from {table.name} t using {_given(kind, table.key)} "
        f"where {_matching(table.key, as_probe=True)}"
    )


def _given(kind: type[Row], names: tuple[str, ...]) -> str:
    """The parameters as rows `w`, in their columns' types."""
    values = [f"{_values(kind, name)} as {name}" for name in ("tenant_id", *names)]
    return f"(select {', '.join(values)} offset 0) w"


def _values(kind: type[Row], name: str) -> str:
    write = "%(tenant)s::integer" if name == "tenant_id" else _sent_column(kind, name).write
    assert write is not None
    return write.format(name)


def _matching(names: tuple[str, ...], as_probe: bool = False) -> str:
    tests = [f"t.{name} = w.{name}" for name in (*names, "tenant_id")]
    if as_probe:
        tests[0] = f"t.{names[0]} = any (array[w.{names[0]}])"
    return " and ".join(tests)
