"""Typed output: Arrow tables and Parquet files. pyarrow is imported on first use, to keep start-up quick."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from spadework.tables.spool import Spool

if TYPE_CHECKING:
    import pyarrow as pa

_ROW_GROUP_BYTES = 16_000_000


def arrow_type(json_schema: Mapping[str, Any]) -> pa.DataType:
    """The column type for a schema's field. Whatever has no single type is text, with JSON for lists and objects."""
    import pyarrow as pa

    if not isinstance(json_schema, Mapping):  # `true` is a schema too.
        return pa.string()
    if options := json_schema.get("anyOf") or json_schema.get("oneOf"):
        return _either({arrow_type(option) for option in options if option != {"type": "null"}})
    kind = json_schema.get("type")
    if isinstance(kind, list):
        return _either({arrow_type({**json_schema, "type": one}) for one in kind if one != "null"})
    if kind == "array":
        return pa.list_(arrow_type(json_schema.get("items", {})))
    if kind == "object" and json_schema.get("properties") and not json_schema.get("additionalProperties"):
        return pa.struct({name: arrow_type(field) for name, field in json_schema["properties"].items()})
    if kind is None and "enum" in json_schema:
        scalars = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
        return _either({scalars.get(type(value), pa.string()) for value in json_schema["enum"] if value is not None})
    return {"boolean": pa.bool_(), "integer": pa.int64(), "number": pa.float64()}.get(str(kind), pa.string())


def _either(kinds: set[pa.DataType]) -> pa.DataType:
    import pyarrow as pa

    if kinds == {pa.int64(), pa.float64()}:
        return pa.float64()
    return kinds.pop() if len(kinds) == 1 else pa.string()


def to_arrow(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], *, types: Mapping[str, pa.DataType] = {}
) -> pa.Table:
    import pyarrow as pa

    schema, batches = _typed(columns, rows, types)
    return pa.Table.from_batches(batches, schema)


def write_parquet(
    file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]], types: Mapping[str, pa.DataType]
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema, batches = _typed(columns, rows, types)
    with pq.ParquetWriter(file, schema) as writer:
        group = []
        for batch in batches:
            group.append(batch)
            if sum(held.nbytes for held in group) > _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _typed(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], types: Mapping[str, pa.DataType]
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Types are settled over all rows first, so an odd value in the last row makes its column text, not a failure."""
    import pyarrow as pa

    from spadework.tables.inference import settled_types

    spool = Spool()
    for row in rows:
        spool.add(tuple(row))
    kinds = settled_types(spool, [types.get(name) for name in columns])
    schema = pa.schema(zip(columns, kinds, strict=True))
    return schema, (_batch(block, schema) for block in spool.blocks())


def _batch(block: list[Any], schema: pa.Schema) -> pa.RecordBatch:
    import pyarrow as pa

    from spadework.tables.inference import array_of

    columns = zip(*block, strict=True)
    return pa.record_batch([array_of(*pair) for pair in zip(columns, schema.types, strict=True)], schema=schema)
