import csv
import random
import resource
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from spadework.errors import InputError, StorageError
from spadework.tables import arrow_type, check_output, open_table, output_columns, to_arrow, write_table

every_format = pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])


def values(path, wanted=()):
    return [list(row.values()) for row in open_table(path, wanted=wanted).rows()]


@every_format
def test_any_text_comes_out_as_it_went_in(tmp_path, suffix):
    pieces = [*",;\t|\"'\n\r =-#é😀\x01\x00\\\u2028", "0042", "_x000D_", "#N/A", "word"]
    path = tmp_path / f"out{suffix}"
    for seed in range(8 if suffix == ".xlsx" else 60):
        rng = random.Random(seed)
        columns = ["one", "two", "three"][: 1 + seed % 3]
        texts = ("".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(1000))
        texts = (text for text in texts if text.strip())
        rows = [[next(texts) for _ in columns] for _ in range(rng.randint(1, 20))]
        write_table(path, columns, rows)
        assert values(path, ["one"]) == rows, seed


@every_format
def test_no_value_makes_a_write_fail(tmp_path, suffix):
    odd = [None, True, 10**30, float("inf"), Decimal("0.10"), datetime.now(UTC), date(1066, 1, 1), b"\xff", {}]
    odd += ["\ud83d\x0b\uffff" * 20_000, [1, "a"], {"a": ["\ud83d", 10**30]}]
    columns = [f"c{n}" for n in range(len(odd))]
    for rows in [], [odd], [odd, odd[::-1]]:
        write_table(tmp_path / f"out{suffix}", columns, rows, untrusted=columns)
        if rows or suffix != ".jsonl":
            assert open_table(tmp_path / f"out{suffix}").row_count == len(rows)


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_untrusted_text_is_no_formula(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    formulas, harmless = ["=1+1", " @SUM(A1)", "-2+3", "+A1", "\t=1"], ["-5", "-1.5e3", "a=b; c"]
    rows = [[text, text] for text in [*formulas, *harmless, "a;=1"]]
    write_table(path, ["mine", "theirs"], [*rows, ["n", -3]], untrusted=["theirs"])
    mine, theirs = zip(*values(path), strict=True)
    assert list(mine) == [*formulas, *harmless, "a;=1", "n"]
    assert list(theirs) == [*("'" + text for text in formulas), *harmless, "a;'=1", "-3"]


def test_xlsx_has_no_formulas_and_rounds_no_ids(tmp_path):
    path = tmp_path / "out.xlsx"
    write_table(path, ["=a", "b", "c", "d"], [["=1+1", -3, 12345678901234567, "😀" * 20_000]])
    header, row = load_workbook(path).active.rows
    assert [cell.data_type for cell in (header[0], *row)] == ["s", "s", "n", "s", "s"]
    assert row[2].value == "12345678901234567"
    assert row[3].value.endswith("cell]") and len(row[3].value.encode("utf-16-le")) <= 2 * 32_767


def test_other_programs_read_the_csv(tmp_path):
    path, rows = tmp_path / "out.csv", [['Zürich, "old"\ntown', -3], ["Oslo", 4]]
    write_table(path, ["city", "n"], rows)
    assert pd.read_csv(path)[["city", "n"]].values.tolist() == rows
    assert duckdb.read_csv(str(path)).select("city, n").fetchall() == list(map(tuple, rows))
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.reader(file)) == ["city", "n"]


def test_parquet_keeps_the_inputs_types(tmp_path):
    original = pa.table(
        {
            "small": pa.array([1, None], pa.int8()),
            "money": pa.array([Decimal("1.50"), None], pa.decimal128(9, 2)),
            "at": pa.array([1_700_000_000_000_000_001, None], pa.timestamp("ns", "Europe/Oslo")),
            "kind": pa.array(["a", None]).dictionary_encode(),
            "tags": [[{"a": 1}], None],
            "pairs": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64())),
        }
    )
    pq.write_table(original, tmp_path / "in.parquet")
    table = open_table(tmp_path / "in.parquet")
    write_table(tmp_path / "out.parquet", table.columns, values(table), types=table.types)
    assert pq.read_table(tmp_path / "out.parquet").equals(original)


def test_types_are_settled_over_all_rows():
    rows = [[None, 1, 1, 1, 2**60, Decimal("0.5"), "x" * 1_000_000], [True, 1.5, "x", 1.5, 0.5, None, ""]]
    table = to_arrow(list("abcdefg"), rows, types={"d": pa.int64(), "f": pa.float64()})
    assert table.drop_columns("g").to_pydict() == {
        "a": [None, True],
        "b": [1.0, 1.5],
        "c": ["1", "x"],
        "d": ["1", "1.5"],
        "e": [str(2**60), "0.5"],
        "f": [0.5, None],
    }


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        ({"type": ["integer", "null"]}, pa.int64()),
        ({"anyOf": [{"type": "boolean"}, {"type": "null"}]}, pa.bool_()),
        ({"type": ["integer", "string"]}, pa.string()),
        ({"enum": [1, 2.5, None]}, pa.float64()),
        ({"type": "array", "items": {"type": "object"}}, pa.list_(pa.string())),
        ({"type": "object", "properties": {"a": {"type": "number"}}}, pa.struct({"a": pa.float64()})),
    ],
)
def test_arrow_type(schema, kind):
    assert arrow_type(schema) == kind


@every_format
def test_a_disk_that_takes_no_more_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    rows = [[random.Random(n).randbytes(500).hex()] for n in range(200)]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        with pytest.raises(StorageError, match="Cannot write"):
            write_table(path, ["a"], rows)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_writing_again_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    write_table(link, ["a"], [["1"]])
    assert (link.is_symlink(), real.stat().st_mode & 0o777, values(real)) == (True, 0o600, [["1"]])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("out.txt", "must end in"),
        ("missing/out.csv", "does not exist"),
        ("in.csv", "is the input"),
        ("soft.csv", "is the input"),
        ("hard.csv", "is the input"),
        ("folder.csv", "is a folder"),
        ("out.xlsx", "Row 1 of column 'a'"),
    ],
)
def test_a_bad_output_is_refused_beforehand(tmp_path, name, cause):
    source = tmp_path / "in.csv"
    source.write_text("a\n" + "x" * 40_000)
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    check_output(tmp_path / "fine.csv", open_table(source))
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, open_table(source))


def test_an_input_column_named_like_ours_is_kept():
    assert output_columns(["id", "Status", "error", "input_error"], ["status", "error"]) == [
        *["id", "input_Status", "input_input_error", "input_error"],
        *["status", "error"],
    ]
