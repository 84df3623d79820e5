"""The names in a claim, and whether its sources hold them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise

import regex

from spadework.text.terms import terms
from spadework.text.verbatim import UNSPACED, fold

_WORD = regex.compile(rf"(?V1)(?:\p{{Lu}}\.){{2,}}|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+")
_UNSPACED_RUN = regex.compile(rf"[{UNSPACED}]{{3,}}")
_FOREIGN_NAME = regex.compile(r"\p{Han}[·・]\p{Han}")
_ACCENTS = regex.compile(r"[\p{Mn}.]")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:;\n|(\"“—])[\W\d_]*$")
_OPENERS = frozenset(
    """according about above across additionally after afterwards against almost along alongside already also although
    altogether always among amongst another answer any approximately around as based because before behind below besides
    between beyond both briefly but by consequently contrary current despite during each earlier early either elsewhere
    even every evidence except few finally first following for from further furthermore given hence here however i if
    in indeed inside instead just key last late later less like likewise many meanwhile more moreover most much near
    nearly neither nevertheless next no none nonetheless not note now often on once one only other others otherwise
    outside over overall per perhaps prior rather recent regarding reports research researchers result roughly second
    several short since so some sometimes soon source sources still studies such summary then therefore though through
    throughout thus to today together total under unless unlike until upon various via whereas whether while with
    within without yes yet""".split()  # noqa: SIM905
)
_COMMON_ENDING = regex.compile(
    r"\w+(?:al|ent|ant|ive|ous|ate|ab|ib|ic|ing|ed|ar|ari|ct|st|ur|ure|ge|in)ly\b"
    r"|\w{3,}(?:ed|ing|own|ilt|orn|eld|ten) (?:a|an|the|as|at|by|for|from|in|on|to|with)\b"
    r"|\w{4,}(?:tion|sion|ment|ness|ism|ship)s? \p{Ll}"
)


class Vocabulary:
    """The words of one source."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def words(self) -> set[str]:
        return set(map(_key, set(_WORD.findall(self.text))))

    @cached_property
    def stems(self) -> set[str]:
        return set(terms(self.text))

    @cached_property
    def full_names(self) -> list[list[str]]:
        return [run for run in _capitalised_runs(self.text) if len(run) > 1]

    def has(self, word: str) -> bool:
        if word in self.text and regex.search(rf"(?<!\p{{LC}}){regex.escape(word)}(?!\p{{LC}})", self.text):
            return True
        if _key(word) in self.words or ((stems := terms(word)) and self.stems.issuperset(stems)):
            return True
        initials = word.replace(".", "")
        return initials.isupper() and any(initials == "".join(part[0] for part in name) for name in self.full_names)


def names_in(text: str) -> list[list[str]]:
    """Each run of capitalised words, less a word that has its capital only because it opens a sentence."""
    return list(_capitalised_runs(text))


def names_found(claim: str, sources: Sequence[Vocabulary], near: Sequence[Vocabulary] = ()) -> bool:
    """Whether the sources hold every word of every name, and the passages `near` the quotes some word of each."""
    for name in names_in(claim):
        if not all(any(source.has(word) for source in sources) for word in name):
            return False
        if near and not any(passage.has(word) for passage in near for word in name):
            return False
        if any(_is_spliced(first, last, sources) for first, last in pairwise(name)):
            return False
    return not _has_unseen_caseless_run(claim, sources)


def _key(word: str) -> str:
    return str(_ACCENTS.sub("", fold(word)))


def _capitalised_runs(text: str) -> Iterator[list[str]]:
    run: list[str] = []
    end = 0
    for match in _WORD.finditer(text):
        word = match[0]
        if word.islower() or word == word.lower():
            continue
        gap = text[end : match.start()]
        if run and gap != " ":
            yield run
            run = []
        end = match.end()
        if run or not _is_opener(word, text, match.start()):
            run.append(word)
    if run:
        yield run


def _is_opener(word: str, text: str, start: int) -> bool:
    if word == "I":
        return True
    if not word.istitle() or "." in word or not _SENTENCE_START.search(text[max(0, start - 12) : start]):
        return False
    lower = word.lower()
    if lower in _OPENERS or not terms(word) or _COMMON_ENDING.match(text, start):
        return True
    # In any language, an article or preposition is short, and a word also written in lower case is no name.
    return len(word) <= 2 or f" {lower} " in text[max(0, start - 500) : start + 500]


def _is_spliced(first: str, last: str, sources: Sequence[Vocabulary]) -> bool:
    """Whether two words each belong to a different name, as "North Bridge" from "North Road" and "Iron Bridge"."""
    if any(f"{first} {last}" in source.text for source in sources):
        return False
    names = [[word.casefold() for word in name] for source in sources for name in source.full_names]
    first, last = first.casefold(), last.casefold()
    if any(first in name and last in name for name in names):
        return False
    return any(first in name[:-1] for name in names) and any(last in name[1:] for name in names)


def _has_unseen_caseless_run(claim: str, sources: Sequence[Vocabulary]) -> bool:
    """In a script with no capitals, any stretch that no source has may be a name: two words, or three characters."""
    if claim.isascii():
        return False
    if any(not any(joint in source.text for source in sources) for joint in _FOREIGN_NAME.findall(claim)):
        return True
    unseen = (
        word.lower() == word.upper() and not any(source.has(word) for source in sources) and bool(terms(word))
        for word in _WORD.findall(claim)
    )
    if _longest_run(list(unseen)) >= 2:
        return True
    return any(_has_unseen_characters(run, sources) for run in _UNSPACED_RUN.findall(claim))


def _has_unseen_characters(run: str, sources: Sequence[Vocabulary]) -> bool:
    def seen(part: str) -> bool:
        return any(part in source.text for source in sources)

    pairs = [False, *(seen(run[at : at + 2]) for at in range(len(run) - 1)), False]
    fresh = "".join(" " if pairs[at] or pairs[at + 1] else char for at, char in enumerate(run))
    # A paraphrase makes new pairs too, but mostly of characters that the page has.
    return any(
        len(stretch) >= 3 and sum(not seen(char) and bool(terms(char)) for char in stretch) >= 2
        for stretch in fresh.split()
    )


def _longest_run(flags: list[bool]) -> int:
    return max((len(list(run)) for flag, run in groupby(flags) if flag), default=0)
