import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spadework.corpus import Corpus
from spadework.documents import Query
from spadework.errors import InputError
from spadework.text.passages import best_sentences

SAMPLE = Path(__file__).parents[2] / "data" / "corpus"
OPEN = "import sys; from spadework.corpus import Corpus; print(Corpus.open(sys.argv[1]).fingerprint)"
DIE_AFTER_COMMIT = """
import os, signal
from spadework.corpus import index
save = index._save
def die_or_save(path, value):
    if all(record[0] for record in value.values()):
        os.kill(os.getpid(), signal.SIGKILL)
    save(path, value)
index._save = die_or_save
"""


def lines(*rows):
    path = Path("corpus.jsonl")
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def urls(path, query, **options):
    return [hit.url for hit in Corpus.open(path).search(Query(query=query, **options))]


@pytest.fixture
def folder():
    return shutil.copytree(SAMPLE, Path("docs"))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("When did the Suez Canal open?", "17 November 1869"),
        ("How long is the Kiel Canal?", "98 kilometres"),
        ("What is the longest railway tunnel in the world?", "Gotthard"),
    ],
)
def test_the_sample_corpus_answers_questions(question, answer):
    hits = Corpus.open(SAMPLE).search(Query(query=question))
    assert answer in best_sentences(hits, question, 560)[0][1].text


def test_a_page_that_a_top_hit_mentions_is_lifted():
    path = lines(
        {"title": "Kiel Canal", "text": "The Kiel Canal has its western end at Brunsbüttel.", "url": "canal"},
        {"title": "Brunsbüttel (town)", "text": "It lies on the Elbe.", "url": "town"},
        *({"title": f"Ditch {n}", "text": "A canal by a river."} for n in range(20)),
    )
    assert urls(path, "Which river is at the western end of the Kiel Canal?", limit=2) == ["canal", "town"]


@pytest.mark.parametrize("query", ['title:"locks AND (', "-locks*", "locks^9 [a TO b] \\", "LOCKS " * 5000, "船闸"])
def test_a_query_is_only_text(query):
    assert urls(lines({"text": "Locks 运河的船闸"}, {"text": "Tunnels"}), query) == ["corpus://corpus.jsonl/1"]


def test_domains_include_and_exclude():
    found = ["https://a.example/x/1", "https://www.a.example:8/y", "https://nota.example/a.example"]
    path = lines(*({"text": "canal", "url": url} for url in found))
    assert urls(path, "canal", domains=["A.example"]) == found[:2]
    assert urls(path, "canal", domains=["-a.example"]) == found[2:]
    assert urls(path, "canal", domains=["a.example", "-a.example/x"]) == found[1:2]
    assert urls(path, "canal", domains=[".*("]) == []


def test_entries_that_share_a_url_are_one_page():
    corpus = Corpus.open(lines({"text": "Canal one.", "url": "u"}, {"text": "Canal two.", "url": "u"}))
    assert [hit.text for hit in corpus.search(Query(query="canal"))] == ["Canal one.\n\nCanal two."]
    assert corpus.get("u").text == "Canal one.\n\nCanal two."
    assert corpus.get("other") is None


def test_the_index_follows_the_files(folder):
    before = Corpus.open(folder)
    assert Corpus.open(folder) is before
    (folder / "erie-canal.md").unlink()
    (folder / "kiel-canal.md").write_text("Zebras swim here.")
    (folder / "new").mkdir()
    (folder / "new" / "my notes.html").write_text("<html><body><p>Aqueducts carry water.</p></body></html>")
    assert urls(folder, "Buffalo Holtenau") == []
    assert urls(folder, "zebra") == ["corpus://kiel-canal.md"]
    assert urls(folder, "aqueduct") == ["corpus://new/my%20notes.html"]
    assert "water" in Corpus.open(folder).get("corpus://new/my notes.html").text
    assert Corpus.open(folder).fingerprint != before.fingerprint
    assert "Buffalo" in before.get("corpus://erie-canal.md").text


def test_equal_content_has_an_equal_fingerprint(folder):
    assert Corpus.open(folder).fingerprint == Corpus.open(SAMPLE).fingerprint


def test_hidden_outside_and_unreadable_files_are_left_out(folder, tmp_path):
    for path in (tmp_path / "outside.md", folder / ".hidden.md"):
        path.write_text("zebra")
        (folder / f"link{path.name}").symlink_to(path.resolve())
    (folder / "up").symlink_to(tmp_path)
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 zebra")
    (folder / "half.jsonl").write_text('{"text": "zebra"}\n{')
    (folder / "sheet.xlsx").write_text("zebra")
    skipped = Corpus.open(folder).skipped
    assert urls(folder, "zebra") == []
    assert [line.partition(":")[0] for line in skipped] == ["broken.pdf", "half.jsonl", "sheet.xlsx"]
    assert str(tmp_path) not in "".join(skipped)


def test_control_characters_are_dropped():
    page = Corpus.open(lines({"text": "canal\x00", "title": " Kiel\x1b\n", "url": "u"})).get("u")
    assert (page.title, page.text) == ("Kiel", "canal")


def test_json_lines_saved_on_windows():
    Path("c.jsonl").write_bytes('\ufeff{"text": "a\u2028é"}\r\n\r\n{"text": "canal", "title": null}'.encode())
    assert urls(Path("c.jsonl"), "canal") == ["corpus://c.jsonl/3"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "holds no text"),
        (b'{"text": "a"}\n{"text": ', "line 2 is not one JSON object"),
        (b'{"text": "a"}\n{"text": "\xe9"}', "line 2 .* UTF-8"),
        (b'{"body": "a"}', "line 1 needs a `text`"),
        (b'[{"text": "a"}]', "line 1 is not a JSON object"),
    ],
)
def test_a_bad_corpus_is_refused_with_its_cause(content, cause):
    if content is not None:
        Path("bad.jsonl").write_bytes(content)
    for _ in range(2):
        with pytest.raises(InputError, match=rf"bad\.jsonl.*{cause}"):
            Corpus.open(Path("bad.jsonl"))


def test_an_empty_folder_is_refused():
    Path("empty").mkdir()
    with pytest.raises(InputError, match="is empty"):
        Corpus.open(Path("empty"))


@pytest.mark.parametrize("damaged", ["index/meta.json", "summary.json"])
def test_a_damaged_index_is_rebuilt(home, damaged):
    Corpus.open(lines({"text": "canal"}))
    next(home.glob(f"corpora/*/{damaged}")).write_text("{")
    assert urls(lines({"text": "tunnel"}), "tunnel") == ["corpus://corpus.jsonl/1"]


def test_processes_share_an_index_and_recover_from_a_kill():
    path = lines({"text": "canal"})
    Corpus.open(path)
    lines({"text": "tunnel"})
    assert subprocess.run([sys.executable, "-c", DIE_AFTER_COMMIT + OPEN, path]).returncode == -9
    lines({"text": "bridge"})
    others = [subprocess.Popen([sys.executable, "-c", OPEN, path], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert {other.communicate()[0].strip() for other in others} == {Corpus.open(path).fingerprint}
    assert [hit.text for hit in Corpus.open(path).search(Query(query="canal tunnel bridge"))] == ["bridge"]
