"""The Arrow type that holds every value of a column without changing any."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from spadework.tables.cells import cell_text, well_formed
from spadework.tables.spool import Spool

_MISFIT = (pa.ArrowException, OverflowError, ValueError, TypeError)


def settled_types(spool: Spool, stated: Sequence[pa.DataType | None]) -> list[pa.DataType]:
    """Each column's stated type, or else the one its values share; text where some value does not fit."""
    seen: list[set[pa.DataType]] = [set() if kind is None else {kind} for kind in stated]
    for block in spool.blocks():
        for kinds, kind, values in zip(seen, stated, zip(*block, strict=True), strict=True):
            if pa.string() not in kinds:
                kinds.add(_inferred(values) if kind is None else _checked(values, kind))
    result = [_common(kinds) for kinds in seen]
    widened = [at for at, kinds in enumerate(seen) if len(kinds) > 1 and result[at] != pa.string()]
    for block in spool.blocks() if widened else ():
        for at in widened:
            result[at] = _checked([row[at] for row in block], result[at])
    return result


def array_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    try:
        return pa.array(values, kind)
    except _MISFIT:
        return pa.array([_fitted(value, kind) for value in values], kind)


def _fitted(value: Any, kind: pa.DataType) -> Any:
    if value is None or (isinstance(value, float) and value != value):
        return None
    if pa.types.is_string(kind):
        return well_formed(cell_text(value))
    if pa.types.is_floating(kind) and isinstance(value, Decimal):
        return float(value)
    if pa.types.is_list(kind) and isinstance(value, list):
        return [_fitted(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind) and isinstance(value, dict):
        return {field.name: _fitted(value.get(field.name), field.type) for field in kind}
    return value


def _checked(values: Sequence[Any], kind: pa.DataType) -> pa.DataType:
    # pyarrow would drop a fraction, and split a string into a list of letters.
    if pa.types.is_integer(kind) and any(isinstance(value, float) and value % 1 > 0 for value in values):
        return pa.string()
    if pa.types.is_list(kind) and str in set(map(type, values)):
        return pa.string()
    try:
        array_of(values, kind)
    except _MISFIT:
        return pa.string()
    return kind


def _inferred(values: Sequence[Any]) -> pa.DataType:
    classes = set(map(type, values)) - {type(None)}
    if str in classes or (len(classes) > 1 and classes not in ({int, float}, {int, Decimal})):
        return pa.string()
    try:
        return pa.array(values).type
    except _MISFIT:
        return pa.string()


def _common(kinds: set[pa.DataType]) -> pa.DataType:
    try:
        schemas = [pa.schema({"value": kind}) for kind in sorted(kinds, key=str)]
        kind = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except _MISFIT:
        return pa.string()
    # Parquet cannot hold an object that has no fields.
    return pa.string() if pa.types.is_null(kind) or "struct<>" in str(kind) else kind
