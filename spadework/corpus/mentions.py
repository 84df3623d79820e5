"""Names of pages, and the places where a text may mention one."""

import re

from spadework.text.sentences import Span
from spadework.text.stopwords import STOP_WORDS
from spadework.text.terms import words
from spadework.text.verbatim import occurrences

_MAX_NAME_WORDS = 10
_QUALIFIER = re.compile(r"\([^()]{0,80}\)\s*$|, [^,]{0,40}$| [|–—] .{0,80}$")


def page_name(title: str) -> str:
    """What other pages call this one: `Kiel (city)` is `kiel`."""
    found = words(_QUALIFIER.sub("", title[:300]))
    return "" if STOP_WORDS.issuperset(found) else " ".join(found[1:] if found[0] == "the" else found)


def phrases(found: list[str]) -> set[str]:
    """Every run of these words that could be a name."""
    runs, longer = set(found), found
    for length in range(1, _MAX_NAME_WORDS):
        longer = [f"{run} {word}" for run, word in zip(longer, found[length:], strict=False)]
        runs.update(longer)
    return runs


def outermost(names: set[str], found: list[str]) -> set[str]:
    """The names that occur other than inside a longer one: `Kiel Canal` does not mention `Kiel`."""
    text = f" {' '.join(found)} "
    places = {name: [(at, at + len(name)) for at in occurrences(f" {name} ", text)] for name in names}
    every = {place for own in places.values() for place in own}

    def is_inside(place: Span) -> bool:
        return any(other != place and other[0] <= place[0] and place[1] <= other[1] for other in every)

    return {name for name in names if not all(map(is_inside, places[name]))}
