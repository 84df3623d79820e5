import pytest
from hypothesis import given
from hypothesis import strategies as st

from spadework.pages.urls import canonical_url


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("HTTP://WWW.Example.org:80/a/?utm_source=x&gclid=1#top", "https://example.org/a"),
        ("https://example.org./a/../b?y=2&x=1", "https://example.org:443/b?x=1&y=2"),
        ("https://bücher.example/café", "https://xn--bcher-kva.example/caf%c3%a9"),
        ("https://de.linkedin.com/in/Person-1/en?trk=x", "https://www.linkedin.com/in/person-1"),
        ("https://en.m.wikipedia.org/wiki/Tide_%28sea%29", "https://en.wikipedia.org/wiki/Tide_(sea)"),
    ],
)
def test_spellings_of_one_page_agree(one, other):
    assert canonical_url(one) == canonical_url(other)


def test_different_pages_stay_apart():
    ends = ["/a", "/A", "/a/b", "/a%2Fb", "/a?id=1", "/a?id=2", "/a?ref=main", ":8080/a", "/#/x", "/#/y"]
    ends += ["/?a=1&a=2", "/?a=2&a=1", "/?a=1%26a=2", "/?q=c%2B%2B", "/?q=c++"]
    urls = [f"https://example.org{end}" for end in ends]
    urls += ["https://de.example.org/a", "https://www.com/", "https://com/", "file:///a#1", "file:///a#2"]
    assert len(set(map(canonical_url, urls))) == len(urls)


@given(st.sampled_from(["", "http://", "https://a.org/"]), st.text() | st.text("[]:/@%.?#&aw1"))
def test_any_text_has_a_stable_form(start, rest):
    once = canonical_url(start + rest)
    assert canonical_url(once) == once
