import random
import re

import pytest

from spadework.documents import Document
from spadework.evidence.citations import check_answer, escape_markers
from spadework.text.verbatim import find_quote
from tests.evidence.pages import MILL, SOURCES

FACT = "The mill was founded in 1869"


def verdicts(answer, sources=SOURCES, **options):
    return [(each.id, each.verified) for each in check_answer(answer, sources, **options).citations]


@pytest.mark.parametrize(
    "marker",
    [
        *(
            "[1]",
            "[web:1]",
            "[Source 1]",
            "[^1]",
            "【1】",
            "［１］",
            "【1†source】",
            "[[1]]",
            "[1][1]",
            "([1])",
            "(source 1)",
        ),
        *("[1](https://mills.example/stone)", "([source](http://www.mills.example/stone/?utm_source=x))"),
        *("https://mills.example/stone", "(https://mills.example/stone)", "<https://mills.example/stone>"),
        "(Source: https://mills.example/stone)",
    ],
)
def test_every_form_of_marker_is_normalised(marker):
    checked = check_answer(f"{FACT} {marker}.", SOURCES)
    assert (checked.text, checked.removed) == (f"{FACT} [1].", [])
    (citation,) = checked.citations
    assert (citation.claim, citation.verified) == (f"{FACT}.", True)
    assert citation.quote == "Stone Mill was founded in 1869 in Port Ellen."


@pytest.mark.parametrize("marker", ["[1, 2]", "[1][2]", "[1-2]", "[1], [2]", "[web:1, web:2]", "[1 and 2]"])
def test_sources_cited_together_share_the_facts(marker):
    answer = f"Stone Mill was founded in 1869 and Cape Light was built in 1902 {marker}."
    assert check_answer(answer, SOURCES).text.endswith("1902 [1][2].")
    assert verdicts(answer) == [(1, True), (2, True)]


def test_each_source_must_bear_on_the_sentence():
    assert verdicts(f"{FACT} [1][2].") == [(1, True), (2, False)]


def test_a_marker_after_the_full_stop_belongs_to_the_sentence_before():
    assert verdicts(f"{FACT}. [1] The tower stands 42 metres tall.[2]") == [(1, True), (2, True)]
    assert verdicts(f"{FACT}.\n[1]") == [(1, True)]


def test_a_name_from_elsewhere_on_the_page_does_not_count():
    text = "Rain fell. " * 6 + "The mill stands in Port Ellen. " + "Snow fell. " * 6 + "Dunmore has a fair."
    sources = {1: Document(url="u", title="", text=text)}
    answer = "The mill stands in Port Ellen today [1]. The mill stands in Dunmore [1]."
    assert verdicts(answer, sources) == [(1, True), (1, False)]


def test_a_copied_part_is_quoted_with_its_whole_sentence():
    page = Document(url="u", title="", text="Some doubt that the old mill ground barley all year.")
    assert check_answer("The old mill ground barley [1]", {1: page}).citations[0].quote == page.text


def test_equal_citations_are_listed_once():
    assert verdicts(f"{FACT} [1].\n{FACT} [1].") == [(1, True)]


@pytest.mark.parametrize(
    ("written", "left", "removed"),
    [
        ("[7]", "", ["[7]"]),
        ("[0]", "", ["[0]"]),
        ("[n]", "", ["[n]"]),
        ("[1, 7]", " [1]", ["[7]"]),
        ("([7])", "", ["[7]"]),
        ("(https://made.example/up)", "", ["https://made.example/up"]),
        ("https://tickets.example/mi", "", ["https://tickets.example/mi"]),
        ("[as told](https://made.example/a_(b))", " as told", ["https://made.example/a_(b)"]),
        ("![](https://made.example/pixel.png)", "", ["https://made.example/pixel.png"]),
    ],
)
def test_what_was_not_retrieved_is_removed(written, left, removed):
    checked = check_answer(f"{FACT} {written}.", SOURCES)
    assert (checked.text, checked.removed) == (f"{FACT}{left}.", removed)


def test_with_no_sources_nothing_is_cited():
    checked = check_answer("It is so [1]. See https://made.example/up", {})
    assert (checked.citations, checked.removed) == ([], ["[1]", "https://made.example/up"])


@pytest.mark.parametrize(
    "answer",
    [
        "Use a[0] or m[1][2], then sys.argv[1] and `rows[7]`.",
        "The case [1932] and the years [1914-1918] stand, in the range [0, 1].",
        "Run:\n```\nprint(rows [7], 'https://made.example')\n```",
        "Buy tickets at https://tickets.example/mill.",
        "Water comes from two places.\n\nSources:\n- rain\n- springs",
    ],
)
def test_what_is_no_citation_is_left_alone(answer):
    checked = check_answer(answer, SOURCES)
    assert (checked.text, checked.citations, checked.removed) == (answer, [], [])


def test_a_retrieved_url_stays_when_it_is_the_answer():
    checked = check_answer(MILL.url, SOURCES, question="What is the mill's website?")
    assert checked.text == f"{MILL.url} [1]"


@pytest.mark.parametrize(
    ("answer", "removed"),
    [
        (
            f"{FACT}. [1]\n\nSources:\n[1] Stone Mill ({MILL.url})\n[9] https://made.example",
            ["[9]", "https://made.example"],
        ),
        (f"{FACT}.\n\n**Sources:**\n- {MILL.url}", []),
        (f"{FACT}.\nSource: [1]", []),
        (f"{FACT}. Sources: [1: Stone Mill]", []),
        (f"{FACT}. [5]\n\n## References\n[5] {MILL.url}", []),
        (f"{FACT}.[^2]\n\n[^2]: {MILL.url}", []),
    ],
)
def test_a_closing_list_of_sources_is_folded_in(answer, removed):
    checked = check_answer(answer, SOURCES)
    assert (checked.text, checked.removed) == (f"{FACT}. [1]", removed)
    assert verdicts(answer) == [(1, True)]


@pytest.mark.parametrize(
    "claim",
    [
        "The mill employs 1000 workers",
        "The mill employs a thousand workers",
        "Revenue reached $1,200,000",
        "The race is fed by 4 ponds",
        "Founded in 1869, the mill employs 1,000 workers and its wheel was rebuilt in 1901",
        "However, a survey called the mill “the finest mill on the coast.”",
        "- **Founded:** 1869",
        "Originally, Port Ellen's mill was founded in 1869",
    ],
)
def test_a_supported_claim_is_verified(claim):
    assert verdicts(f"{claim} [1]") == [(1, True)]


@pytest.mark.parametrize(
    "claim",
    [
        "The mill was founded in 1870",
        "The mill was founded in 186",
        "The mill was founded in 1901",
        "The mill employs 100 workers",
        "Revenue reached $1.2 billion last year",
        "Five ponds feed the race",
        "The mill was founded in 1869 in Port Askaig",
        "Dunmore employs 1,000 workers and grinds barley",
        "The road passes the North Bridge",
        'A survey called it "the oldest mill on the coast"',
        "Stone Mill is haunted",
        "The mill was not founded in 1869",
        "Its tower is 42 metres tall.",
        "Bananas ripen quickly",
    ],
)
def test_an_unsupported_claim_is_kept_but_not_verified(claim):
    assert verdicts(f"{claim} [1]") == [(1, False)]


@pytest.mark.parametrize(
    ("answer", "question", "verified"),
    [
        ("1869 [1]", "When was Stone Mill founded?", True),
        ("1869 [1]", "", True),
        ("1901 [1]", "When was Stone Mill founded?", False),
        ("1869 [1]", "When did the railway close?", False),
        ("Yes [1].", "Does the mill grind barley?", True),
        ("No [1].", "Was the mill founded in 1870?", False),
        ("Yes [2].", "Does the mill grind barley?", False),
        ("Yes [1].", "", False),
    ],
)
def test_a_short_answer_is_read_with_its_question(answer, question, verified):
    assert [each.verified for each in check_answer(answer, SOURCES, question=question).citations] == [verified]


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        ("这座磨坊建于1869年，位于苏州。它有1.2万名工人。", "磨坊有12000名工人", "这座磨坊位于哈尔滨"),
        ("Ο μύλος ιδρύθηκε το 1869 στην Πάτρα.", "Το 1869 ιδρύθηκε ο μύλος", "Ο μύλος ιδρύθηκε στην Αθήνα"),
        ("تأسست المطحنة عام ١٨٦٩ في القاهرة.", "المطحنة تأسست في 1869", "تأسست المطحنة عام 1870"),
        (
            "Die Mühle hat 1.500 Arbeiter in Bremen.",
            "In Bremen hat die Mühle 1500 Arbeiter",
            "Die Mühle hat 15 Arbeiter",
        ),
    ],
)
def test_other_scripts_and_languages(text, true, false):
    sources = {1: Document(url="u", title="", text=text)}
    assert verdicts(f"{true} [1]\n{false} [1]", sources) == [(1, True), (1, False)]


@pytest.mark.parametrize("shown", [str, escape_markers])
@pytest.mark.parametrize(
    "sentence",
    ["The wheel [2] turned.[7]", "It never stopped.[citation needed]", "See https://a.example [2]", "Closed."],
)
def test_a_copied_sentence_is_verified_whatever_it_holds(sentence, shown):
    sources = {**SOURCES, 3: Document(url="u", title="", text=f"A start.\n\n{sentence}\n\nAn end.")}
    checked = check_answer(f"{shown(sentence)} [3]", sources)
    assert (checked.text, checked.removed) == (f"{escape_markers(sentence)} [3]", [])
    assert [(each.id, each.quote, each.verified) for each in checked.citations] == [(3, sentence, True)]


def test_escaped_footnotes_are_no_markers_and_still_match():
    text = "A mill[1] and a light [1, 2] and a pond [web:2]."
    assert verdicts(escape_markers(text)) == []
    assert find_quote(escape_markers(text), text) == (0, len(text))


def test_any_answer_cites_only_retrieved_sources_verbatim():
    rng = random.Random(2)
    parts = [
        *MILL.text.split(),
        *'[1] [2] [9] [1-3] [n] ( ) [ ] - . Sources: 【2】 " ** [x]('.split(),  # noqa: SIM905
        "\n",
        "\n\n",
        MILL.url,
    ] * 2
    for _ in range(300):
        checked = check_answer(" ".join(rng.choices(parts + parts[-16:] * 6, k=rng.randint(0, 25))), SOURCES)
        assert all(each.quote and each.quote in SOURCES[each.id].text for each in checked.citations)
        assert {int(n) for n in re.findall(r"\[(\d+)\]", checked.text)} == {each.id for each in checked.citations}
