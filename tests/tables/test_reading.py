import re
from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import Workbook

from spadework import limits
from spadework.errors import InputError
from spadework.tables import cell_text, open_table

CLEAN = [{"name": "Acme", "city": "Zürich"}, {"name": "Blue Mill", "city": "Oslo"}]


@pytest.fixture
def read(tmp_path):
    def read(content, suffix=".csv", **options):
        path = tmp_path / f"in{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(open_table(path, **options).rows())

    return read


@pytest.mark.parametrize("wanted", [(), ("Name",)])
@pytest.mark.parametrize(
    "text",
    [
        "\ufeffname,city\r\nAcme,Zürich\r\nBlue Mill,Oslo",
        "name;city\rAcme;Zürich\rBlue Mill;Oslo\r",
        "\ufeffsep=;\nname;city\nAcme;Zürich\nBlue Mill;Oslo\n",
        "\n,\nname,city\n\nAcme,Zürich\n,\n \nBlue Mill,Oslo\n\n",
        "Firms\n\nname,city\nAcme,Zürich\nBlue Mill,Oslo\n",
        "Firms to check, 2026;\nname;city\nAcme;Zürich\nBlue Mill;Oslo\n",
        ",name,city,,\n,Acme,Zürich,,\n,Blue Mill,Oslo,,,,\n",
        'name, city\nAcme, "Zürich"\nBlue Mill, Oslo\n',
        "name,city\nAcme,Zürich\nname,city\nBlue Mill,Oslo\n",
    ],
)
def test_a_file_as_saved_reads_like_a_clean_one(read, text, wanted):
    assert read(text, wanted=wanted) == CLEAN


@pytest.mark.parametrize("wanted", [(), ("name",)])
@pytest.mark.parametrize("values", [["a;b", "c", "d"], ["Paris, France", "Rome, Italy"], ["0042", "42", "42"], ["a,b"]])
def test_one_column_keeps_its_values(read, values, wanted):
    assert read("\n".join(["name", *values]), wanted=wanted) == [{"name": value} for value in values]


def test_wanted_names_settle_title_or_header(read):
    text = "name\na;b\nc;d\n"
    with pytest.raises(InputError, match="line 1 or line 2"):
        read(text)
    assert read(text, wanted=["name"]) == [{"name": "a;b"}, {"name": "c;d"}]
    assert read(text, wanted=["A"]) == [{"a": "c", "b": "d"}]


def test_a_wanted_name_among_the_values_is_no_header(read):
    assert len(read("word,kind\ncat,noun\ntext,noun\ndog,noun\n", wanted=["text"])) == 3


def test_blank_and_repeated_names_and_short_rows_lose_nothing(read):
    assert read(',a,a,a_2\n0,"x\r\ny", z ,w\n1,v\n') == [
        {"column_1": "0", "a": "x\r\ny", "a_3": " z ", "a_2": "w"},
        {"column_1": "1", "a": "v", "a_3": "", "a_2": ""},
    ]


@pytest.mark.parametrize("groups", ["Firm,,,Size", "Firm,,Size,"])
def test_a_row_of_group_headings_is_skipped(read, groups):
    assert read(f"{groups}\nname,city,land,staff\nA,B,C,1\nD,E,F,2\n")[0]["staff"] == "1"


def test_a_tsv_has_commas_only_if_they_split_the_header(read):
    assert read("a\n1,2\n3,4\n", ".tsv") == [{"a": "1,2"}, {"a": "3,4"}]
    assert read("a,b\n1,2\n", ".tsv") == [{"a": "1", "b": "2"}]


def test_tsv_without_quoting(read):
    assert read('a\tb\n"Big" Mill\t1\n', ".tsv") == [{"a": '"Big" Mill', "b": "1"}]


@pytest.mark.parametrize(
    ("content", "suffix", "cause"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", ".csv", "line 3 has 3 cells"),
        ('a,b\n1,"2\n3,4\n', ".csv", "line 2 opens a quote"),
        ('a,b\n1,"2\n3,"4"\n', ".csv", "line 2 has a quote"),
        ("a,b\n" + "1,2\n" * 5000 + "é,3\n", ".csv", "line 5002 is not UTF-8.*--encoding"),
        ("name,name\n1,2\n", ".csv", "more than one column"),
        ("Who made it?\nWhen was it made?\n", ".csv", "add a header"),
        ("\n\n", ".csv", "empty"),
        ("# Saved: today\nfirm\nAcme\n", ".csv", "line 1 or line 2"),
        ("```csv\na,b\n1,2\n```\n", ".csv", "Markdown"),
        ("Firms to check\n\nfirm\nAcme\nBlue Mill\n", ".csv", "line 1 or line 3"),
        ('{"a": 1}\n{"a": \n', ".jsonl", "line 2 is not JSON"),
        ("[1]\n", ".jsonl", "line 1 is of type list"),
        ("a,b\n", ".xlsx", "not an xlsx"),
        ("a,b\n", ".parquet", "cannot be read as Parquet"),
        ("a,b\n", ".xls", "unknown kind"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, suffix, cause):
    with pytest.raises(InputError, match=cause):
        read(content.encode("cp1252"), suffix, wanted=["name"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    content = "name,city\nAcme,Zürich\nBlue Mill,Oslo\n".encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding) == CLEAN


def test_long_cells_are_read_up_to_the_limit(read):
    assert read("a,b\n1," + "x" * 600_000)[0]["b"] == "x" * 600_000
    with pytest.raises(InputError, match="line 2 has a cell"):
        read("a\n" + "x" * (limits.CELL_CHARS + 1), ".tsv")
    with pytest.raises(InputError, match="item 1 has a cell"):
        open_table(["x" * (limits.CELL_CHARS + 1)])


def test_json_lines_keep_types_and_late_keys(read):
    rows = read('\ufeff{"id": 123456789012345678901}\r\n\n{"t": "\\ud83d", "id": [1]}', ".jsonl")
    assert rows == [{"id": 123456789012345678901, "t": None}, {"id": [1], "t": "\ufffd"}]


def test_plain_lists(read):
    expected = [{"q": "a, b"}, {"q": '"c'}]
    assert read('a, b\r\n\r\n"c\n', ".txt", wanted=["q"]) == read('q\na, b\n"c', ".txt", wanted=["q"]) == expected
    assert list(open_table(["a"]).rows()) == [{"text": "a"}]


def test_rows_can_be_read_again_whatever_happens_to_the_file(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("n,pad\n" + "".join(f"{n},{'x' * 2000}\n" for n in range(3000)))
    table = open_table(path)
    path.write_text("other\n")
    pairs = [(one["n"], two["n"]) for one, two in zip(table.rows(), table.rows(), strict=True)]
    assert pairs == [(str(n), str(n)) for n in range(3000)]


def test_columns_are_found_as_people_type_them():
    table = open_table([{"Company Name": 1, "ID": 2, "id": 3}])
    assert (table.column("company_name"), table.find("url", "id"), table.find("url")) == ("Company Name", "id", None)
    with pytest.raises(InputError, match="'Company Name', 'ID', 'id'"):
        table.column("firm")
    with pytest.raises(InputError, match="spell one exactly"):
        table.column("Id")


def test_data_frames():
    table = open_table(pd.DataFrame({"n": [1, 2, 3, 4]}).iloc[[3, 0, 1]])
    assert (list(table.rows()), table.types) == ([{"n": 4}, {"n": 1}, {"n": 2}], {"n": pa.int64()})
    mixed = pd.DataFrame({"id": [1, "x", float("nan")]})
    assert [row["id"] for row in open_table(mixed).rows()] == [1, "x", None]


def save_book(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_the_sheet_is_the_one_with_the_wanted_columns(tmp_path):
    path = tmp_path / "in.xlsx"
    rows = [["Firms"], [], ["name", "city"], *(list(row.values()) for row in CLEAN)]
    save_book(path, Notes=[["Read me"], ["Soon"]], Data=rows)
    assert list(open_table(path, wanted=["name"]).rows()) == CLEAN
    with pytest.raises(InputError, match="'Notes', 'Data'"):
        open_table(path)


def test_workbook_cells(tmp_path):
    path = tmp_path / "in.xlsx"
    book = save_book(path, Data=[["id", "day"], [42, date(2026, 1, 2)], ["0042", None, "note"]])
    book["Data"]["A2"].number_format = "00000"
    book["Data"]["B3"].number_format = "0.0"
    book.save(path)
    assert list(open_table(path).rows()) == [
        {"id": "00042", "day": date(2026, 1, 2), "column_3": None},
        {"id": "0042", "day": None, "column_3": "note"},
    ]
    book["Data"]["A5"] = "=1+1"
    book.save(path)
    with pytest.raises(InputError, match=re.escape("cell A5 has a formula")):
        open_table(path)


def test_cell_text():
    values = [None, float("nan"), True, 7, Decimal("1E-7"), date(2026, 1, 2), {"é": [Decimal("1.10")]}]
    assert list(map(cell_text, values)) == ["", "", "true", "7", "0.0000001", "2026-01-02", '{"é":[1.10]}']
    assert cell_text([10**20, Decimal(f"{10**20}.01"), "\ud83d"]) == f'[{10**20},{10**20}.01,"\ufffd"]'
