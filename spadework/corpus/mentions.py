"""Names of pages, and the places where a text may mention one."""

import re

from spadework.text.stopwords import STOP_WORDS
from spadework.text.terms import words

_MAX_NAME_WORDS = 10
_QUALIFIER = re.compile(r"\([^()]{0,80}\)\s*$|, [^,]{0,40}$| [|–—] .{0,80}$")


def page_name(title: str) -> str:
    """What other pages call this one: `Kiel (city)` is `kiel`."""
    found = words(_QUALIFIER.sub("", title[:300]))
    return "" if STOP_WORDS.issuperset(found) else " ".join(found[1:] if found[0] == "the" else found)


def phrases(text: str) -> dict[str, list[range]]:
    """Every run of words that could be a name, with its places in the text."""
    found = words(text)
    runs: dict[str, list[range]] = {}
    for start in range(len(found)):
        for stop in range(start + 1, min(start + _MAX_NAME_WORDS, len(found)) + 1):
            runs.setdefault(" ".join(found[start:stop]), []).append(range(start, stop))
    return runs


def outermost(names: set[str], runs: dict[str, list[range]]) -> set[str]:
    """The names that occur other than inside a longer one: `Kiel Canal` does not mention `Kiel`."""
    places = {place for name in names for place in runs[name]}

    def is_inside(place: range) -> bool:
        return any(other != place and other.start <= place.start and place.stop <= other.stop for other in places)

    return {name for name in names if not all(map(is_inside, runs[name]))}
