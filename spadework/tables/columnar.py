"""Reading Parquet files, Arrow tables and data frames."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from spadework.errors import InputError
from spadework.tables.names import unique_names
from spadework.tables.records import read_records
from spadework.tables.spool import Spool
from spadework.tables.table import Table, keep, table_of

_BATCH_ROWS = 256


def read_parquet(path: Path) -> Table:
    with path.open("rb") as file:
        try:
            parquet = pq.ParquetFile(file, buffer_size=1_000_000, pre_buffer=False)
            return _read_batches(parquet.schema_arrow, parquet.iter_batches(_BATCH_ROWS, use_threads=False))
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"it cannot be read as Parquet ({_first_line(error)})") from error


def read_frame(frame: Any, wanted: Sequence[str]) -> Table:
    try:
        reader = pa.RecordBatchReader.from_stream(frame)
        return _read_batches(reader.schema, reader)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        if not hasattr(frame, "notna"):
            raise InputError(f"it cannot be read as a table ({_first_line(error)})") from error
    # pandas allows what Arrow does not: numbers and text in one column, or one name twice.
    frame = frame.to_frame() if frame.ndim == 1 else frame
    frame = frame.reset_index() if any(frame.index.names) else frame
    names = unique_names([str(name) for name in frame.columns])
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return read_records(enumerate((dict(zip(names, row, strict=True)) for row in rows), 1), wanted, "row")


def _read_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Table:
    spool = Spool()
    for batch in batches:
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            for cells in zip(*(column.to_pylist() for column in batch.slice(start, _BATCH_ROWS).columns), strict=True):
                keep(spool, cells, "row", spool.count + 1)
    names = unique_names(schema.names)
    # pandas stores the row numbers of a filtered frame as a column.
    table = table_of(spool, names, unused=[name for name in names if re.fullmatch(r"__index_level_\d+__", name)])
    table.types = {name: kind for name, kind in zip(names, schema.types, strict=True) if name in table.columns}
    return table


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
