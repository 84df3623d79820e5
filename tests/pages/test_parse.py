import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spadework.errors import CallError
from spadework.pages.parse import parse, parse_file

URL = "https://example.org/download"
PROSE = "Iceland is an island in the North Atlantic, and it has many volcanoes and glaciers. " * 5


def page(body, head=""):
    return f"<html><head><title>An  island</title>{head}</head><body>{body}</body></html>"


def text_of(body):
    return parse(page(body).encode(), URL).text


def pdf(*lines):
    stream = "BT /F 10 Tf 12 TL 20 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R{font}>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{value}\nendobj\n" for number, value in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def test_html_gives_its_main_text_in_paragraphs():
    body = f"<nav><a href=/>Home</a></nav><article><p>{PROSE}</p><ul><li>Ice<li>Fire</ul><p>The end.</p></article>"
    head = '<meta property="article:published_time" content="2020-03-04T10:00">'
    document = parse(page(body, head).encode(), URL)
    assert (document.title, document.date) == ("An island", "2020-03-04")
    assert document.text == f"{PROSE.strip()}\n\n- Ice\n- Fire\n\nThe end."


@pytest.mark.parametrize(
    "layout",
    ["{}", "<p>Short.</p>{}", f"<article><p>{PROSE}</p>{{}}</article>", f"<article><p>{PROSE}</p></article>{{}}"],
)
def test_tables_keep_one_row_a_line(layout):
    rows = "".join(f"<tr><td><a href=/y>{n}</a><td><a href=/t>A team with a long name</a>" for n in range(20))
    table = f"<table><tr><th>Year<th>Winner<tr><td rowspan=2>1990<td>North<br>End<tr><td>A|B{rows}</table>"
    text = text_of(layout.format(table))
    assert text.count("| Year | Winner |\n| 1990 | North End |\n| 1990 | A\\|B |\n| 0 | A team with a long name |") == 1


def test_a_table_in_a_figure_is_kept():
    table = "<figure><table><tr><td>Oslo<td>1<tr><td>Rome<td>2</table></figure>"
    assert text_of(f"<article><p>{PROSE}</p>{table}</article>").endswith("\n\n| Oslo | 1 |\n| Rome | 2 |")


def test_figures_that_only_markup_parts_stay_apart():
    figures = "10<sup>6</sup>, 10<sup>−3</sup>, 1,200<sup><a href=#n>3</a></sup>, 7<sup>[2]</sup>, 4 km<sup>2</sup>"
    table = f"<table><tr><th>A<th>B<tr><td>{figures}<td><del>50</del>30<tr><td><h3>1</h3>2<td><img alt=Yes></table>"
    written = "10^6, 10^−3, 1,200^3, 7[2], 4 km2"
    text = text_of(f"<article><p>{PROSE}{figures}</p>{table}</article>")
    assert text == f"{PROSE}{written}\n\n| A | B |\n| {written} | 50 30 |\n| 1 2 | Yes |"


def test_rows_of_a_pdf_table_stay_apart():
    rows = ["Country Norway Italy", "Capital Oslo Rome", "Area 385,207 302,073"]
    assert parse(pdf(*rows), URL).text.splitlines() == rows


def test_a_table_in_the_furniture_is_left_out():
    calendar = "<div class=sidebar><table><tr><th>Mon<th>Tue<tr><td>1<td>2</table></div>"
    assert text_of(f"<article><p>{PROSE}</p></article>{calendar}") == PROSE.strip()


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("Grüße – “so”", "cp1252", "iso-8859-1"),
        ("Привет", "cp1251", "windows-1251"),
        ("潮の話", "shift_jis", "Shift_JIS"),
    ],
)
def test_the_charset_comes_from_the_header_or_a_meta_tag(text, encoding, label):
    assert parse(page(f"<p>{text}</p>", f"<meta charset={label}>").encode(encoding), URL).text == text
    assert parse(text.encode(encoding), URL, f"text/plain; charset={label}").text == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_file_as_editors_save_it(encoding, tmp_path):
    path = tmp_path / "notes.md"
    path.write_bytes("# Café\r\n\r\n\r\nUse \x1b[32m<b>\x1b[0m or `<meta charset=latin1>`.\0 \r\n".encode(encoding))
    document = parse_file(path)
    assert (document.title, document.url) == ("Café", path.as_uri())
    assert document.text == "# Café\n\nUse <b> or `<meta charset=latin1>`."


def test_an_unlabelled_legacy_file_is_read():
    text = "Die Größe der Insel – „Island“ – überrascht viele Gäste."
    assert parse(text.encode("cp1252"), "file:///notes.txt").text == text


def test_json_keeps_records_together_and_numbers_as_written():
    record = rb'{"name": "Caf\u00e9 <b>", "price": 1.10, "at": {"city": null}, "tags": [true]}'
    assert parse(record, URL, "text/html").text == "name: Café <b>\nprice: 1.10\nat.city: null\ntags[0]: true"
    many = json.dumps({"total": 40, "rows": [{"id": n, "size": n * 2} for n in range(40)]})
    assert parse(many.encode(), URL).text.split("\n\n")[:2] == ["total: 40", "rows[0]\nid: 0\nsize: 0"]


def test_a_pdf_is_known_by_its_bytes_and_read_from_many_threads():
    content = pdf("The tide rises twice a day along the whole nor-", "thern coast, and falls as often as it", "rises.")
    with ThreadPoolExecutor(4) as pool:
        texts = set(pool.map(lambda _: parse(content, URL, "text/html").text, range(12)))
    assert texts == {"The tide rises twice a day along the whole northern coast, and falls as often as it rises."}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf(), "scan"),
        (b"%PDF-1.4 cut short", "damaged"),
        (random.Random(0).randbytes(5000), "not HTML"),
        (b" \n", "no text"),
        (page("<article>" + "<ul><li>An item" * 900).encode(), "nested"),
        (page("<noscript>Turn JavaScript on.</noscript><script>run()</script>").encode(), "no text"),
        (page("<p>Grüße</p>", "<meta charset=utf-8>").encode("cp1252"), "UTF-8"),
    ],
    ids=["scan", "damaged", "binary", "blank", "nested", "script", "mislabelled"],
)
def test_unreadable_content_names_the_cause(content, cause):
    with pytest.raises(CallError, match=f"unreadable.*{cause}"):
        parse(content, URL)


PIECES = [
    "<table>",
    "<tr>",
    "<th>",
    "<td rowspan=3>",
    "<td colspan=x>",
    "</table>",
    "<p>",
    "&#0;",
    "&#1;",
    "&#xd800;",
    "a",
]


@given(
    st.binary()
    | st.lists(st.sampled_from(PIECES), min_size=15).map(lambda pieces: page("".join(pieces)).encode())
    | st.text(st.characters(codec=None)).map(lambda text: json.dumps([text, "\ud800\0"]).encode())
)
def test_any_bytes_give_clean_text_or_a_call_error(content):
    with suppress(CallError):
        text = parse(content, URL).text
        assert text.encode() and "\0" not in text
