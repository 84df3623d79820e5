"""Tables in and out: CSV, TSV, JSON Lines, Parquet, xlsx, lists and data frames."""

from spadework.tables.arrow import arrow_type, to_arrow
from spadework.tables.cells import cell_text
from spadework.tables.names import output_columns
from spadework.tables.reading import open_table
from spadework.tables.table import Table
from spadework.tables.writing import check_output, write_table

__all__ = [
    "Table",
    "arrow_type",
    "cell_text",
    "check_output",
    "open_table",
    "output_columns",
    "to_arrow",
    "write_table",
]
