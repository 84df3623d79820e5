import pytest
from hypothesis import given
from hypothesis import strategies as st

from spadework.text.sentences import MAX_SENTENCE_CHARS, split_sentences

PIECES = ["canal", "Dr.", "U.S.", "The", ". ", "? ", "。", "运河", "|", " | ", "\n", "\r\n", "\n\n", "# ", "- ", "\x1c"]
awkward_text = st.lists(st.sampled_from([*PIECES, " ", "x" * 300, " " * 300]) | st.text(max_size=5)).map("".join)


@pytest.mark.parametrize(
    ("joiner", "sentences"),
    [
        (" ", ["St. Lawrence lock No. 7 is 3.5 km off, e.g. by boat.", "It opened in 1932.", "Why?"]),
        (" ", ["The U.S. Army built it in the U.S.", "It still stands.[1][2]", '"Dig on."', "So they did."]),
        ("", ["运河很长。", "它何时开通？", "1869年。"]),
        (" ", ["متى افتتحت القناة؟", "في عام 1869."]),
        (" ", ["Πότε άνοιξε;", "Το 1893."]),
        (" ", ["नहर लंबी है।", "यह पुरानी है।"]),
        ("\n", ["# Locks", "- upper lock", "- lower lock", "1. Open the gate", "| Kiel. Germany | 98 |", "| a | b |"]),
        ("\r\n", ["Capital: a city that lies on the northern bank of the river", "Area: 12 sq km"]),
        (" ", ["The canal crosses the whole of the state, from the\nNorth Sea to the Baltic.", "It is busy."]),
    ],
)
def test_finds_the_sentences(joiner, sentences):
    text = joiner.join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@given(awkward_text)
def test_spans_are_short_trimmed_and_lose_nothing(text):
    pieces = [text[start:end] for start, end in split_sentences(text)]
    assert all(0 < len(piece) <= MAX_SENTENCE_CHARS and piece == piece.strip() for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
