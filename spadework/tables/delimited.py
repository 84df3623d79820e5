"""CSV and TSV.

The csv module does the parsing, since pyarrow's reader can neither pad a short row nor name a faulty line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, Any

from spadework import limits
from spadework.errors import InputError
from spadework.tables.cells import cell_text, defused
from spadework.tables.grid import read_grid, top_lines
from spadework.tables.header import Line, find_header, named_header
from spadework.tables.table import Table, cell_too_long
from spadework.tables.text import TextFile

_ONE_COLUMN = "\uffff"
"""A noncharacter, so it splits nothing."""
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


class _StrayQuote(InputError):
    """Text follows a closing quote."""


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool = True
    spaced: bool = False

    def records(self, file: TextFile, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARS))
        reader = csv.reader(
            file,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        number = 1
        try:
            for cells in reader:
                if number > 1 or not _DECLARATION.fullmatch(self.delimiter.join(cells)):
                    yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise _explained(error, number) from error

    def top(self, file: TextFile) -> list[Line]:
        return top_lines(self.records(file, strict=False))


def _explained(error: csv.Error, number: int) -> InputError:
    if "field limit" in str(error):
        return cell_too_long(f"line {number}")
    advice = 'put quotes round the whole value, and double those inside it ("")'
    if "end of data" in str(error):
        return InputError(f"line {number} opens a quote that is never closed: {advice}")
    return _StrayQuote(f"line {number} has a quote that does not close at the end of its value: {advice}")


def read_delimited(file: TextFile, wanted: Sequence[str], *, tabs: bool) -> Table:
    """With `tabs`, another delimiter counts only where it splits the header."""
    declared = _DECLARATION.fullmatch(next(iter(file), ""))
    samples = {delimiter: _Dialect(delimiter).top(file) for delimiter in (declared[1] if declared else "\t;,|")}
    if tabs and not declared and not _is_misnamed_tsv(samples, wanted):
        samples = {"\t": samples["\t"]}
    dialect = _Dialect(max(samples, key=lambda delimiter: _fit(samples[delimiter], wanted)))
    header = find_header(samples[dialect.delimiter], wanted, "line")
    if len(header.cells) == 1 and not tabs:
        dialect = _Dialect(_ONE_COLUMN)
    elif header.spaced:
        dialect = replace(dialect, spaced=True)
    try:
        return _read(file, dialect, header, wanted)
    except _StrayQuote:
        # TSV from databases and scripts has no quoting: each line is a row, and a quote is only a character.
        plain = replace(dialect, quoted=False)
        if dialect.delimiter == "\t" and len({len(cells) for _, cells in plain.records(file) if cells}) == 1:
            with suppress(InputError):
                return _read(file, plain, header, wanted)
        raise


def _is_misnamed_tsv(samples: dict[str, list[Line]], wanted: Sequence[str]) -> bool:
    if named_header(samples["\t"], wanted) or any(len(line.cells) > 1 for line in samples["\t"]):
        return False
    return any(named_header(lines, wanted) or _splits_header(lines) for lines in samples.values())


def _splits_header(lines: Sequence[Line]) -> bool:
    return any(1 < len(lines[0].cells) == len(line.cells) and not lines[0].spaced for line in lines[1:])


def _read(file: TextFile, dialect: _Dialect, header: Line, wanted: Sequence[str]) -> Table:
    header = next((line for line in dialect.top(file) if line.number == header.number), header)
    return read_grid(dialect.records(file), header, wanted, delimited=True)


def _fit(lines: Sequence[Line], wanted: Sequence[str]) -> tuple[int, ...]:
    """How well a delimiter explains the top of a file."""
    header = named_header(lines, wanted)
    split = [line for line in lines if len(line.cells) > 1]
    widths = Counter(len(line.cells) for line in split)
    return (
        header.hits(wanted) if header else 0,
        header is not None and len(header.cells) > 1,
        _splits_header(lines),
        len(split),
        max(widths.values(), default=0),
        sum(not line.spaced for line in split),
    )


def write_delimited(
    file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]], untrusted: Collection[str], delimiter: str
) -> None:
    guarded = [at for at, name in enumerate(columns) if name in untrusted]
    # Excel needs the byte-order mark to read UTF-8; pandas and DuckDB skip it.
    text = io.TextIOWrapper(file, encoding="utf-8", errors="replace", newline="")
    text.write("\ufeff")
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(columns)
    for row in rows:
        cells = [value if type(value) is str else cell_text(value) for value in row]
        for at in guarded:
            cells[at] = defused(cells[at])
        writer.writerow(cells)
    text.detach()
