"""The ways in which models write a citation, and what only looks like one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from spadework.documents import Document
from spadework.pages.urls import canonical_url

_LABEL = r"(?:(?:web|sources?|src|refs?|docs?|document|cite|citation|page|result|id)[ :_#-]{0,2}|[\^#S])"
_ITEM = rf"{_LABEL}?\d{{1,6}}"
_MARKER = (
    rf"[\[【［〔] ?(?:(?P<ids>{_ITEM}(?:(?: ?[,;，、،&–-] ?|,? and ){_ITEM}){{0,30}})"
    rf"(?:(?::\d+)?†[^\[\]】\n]{{0,80}}|, pp?\. ?[\d–-]+|: [^\W\d][^\[\]\n]{{0,120}})?"
    rf"|{_LABEL}?n|source|citation) ?[\]】］〕]"
)
MARKER = re.compile(_MARKER, re.IGNORECASE)
_URL_CHAR = r"[^\s<>\"`()\[\]【】（）“”«»。，、；]"
BARE_URL = re.compile(rf"(?:\b|(?<=[^\x00-\x7f]))(?:(?:https?|file)://|www\.)(?:{_URL_CHAR}|\({_URL_CHAR}*\))+")
_TOKEN = re.compile(
    r"(?P<code>`[^`\n]+`)"
    r"|!?\[(?P<label>(?:[^\[\]\n]|\[[^\[\]\n]{0,20}\]){0,300})\]"
    r"\(<?(?P<target>(?=[^\s()]{0,300}[:/.#])(?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})>?(?: \"[^\"\n]{0,300}\")?\)"
    rf"|(?P<double>\[(?=\[\d+\]\]))?(?P<marker>{_MARKER})(?(double)\])"
    r"|\((?P<worded>sources?:? \d{1,3}(?:(?:, ?| and )\d{1,3})*)\)"
    rf"|<?(?P<url>{BARE_URL.pattern})>?",
    re.IGNORECASE,
)
_EMPTY_LABEL = re.compile(rf"\W*(?:{_ITEM}|sources?|link|ref|citation|(?:https?://|www\.)\S+)?\W*", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?<![^\s(=*+,:-])[A-Za-z_][A-Za-z0-9_.]*(?<!\.)(?:\[\d+\])*\Z")
_ASKS_FOR_URL = re.compile(r"\b(urls?|links?|web ?(site|page|address)s?|home ?pages?|endpoints?)\b|网址|网站", re.I)
_MAX_RANGE = 20


@dataclass(frozen=True, slots=True)
class Reference:
    """A stretch of a line, the text to keep in its place, and the retrieved and unretrieved sources that it cites."""

    start: int
    end: int
    keep: str = ""
    ids: tuple[int, ...] = ()
    removed: tuple[str, ...] = ()


def escape_markers(text: str) -> str:
    """Page text with its own footnotes written ⟦3⟧, which is no marker. `find_quote` reads that as [3]."""
    return MARKER.sub(lambda match: f"⟦{match[0][1:-1]}⟧", text)


def trim_url(url: str) -> str:
    return url.rstrip(".,;:!?'*_")


class Resolver:
    """Finds the references in the lines of one answer."""

    def __init__(self, sources: Mapping[int, Document], question: str) -> None:
        self.sources = sources
        self.wants_url = bool(_ASKS_FOR_URL.search(question))
        self.renumbered: dict[int, int] = {}
        """The model's own numbers, where its list of sources gives them to other pages than we did."""

    @cached_property
    def _by_url(self) -> dict[str, int]:
        return {canonical_url(source.url): number for number, source in reversed(list(self.sources.items()))}

    def id_of(self, url: str) -> int | None:
        return self._by_url.get(canonical_url(f"https://{url}" if url.startswith("www.") else url))

    def references(self, line: str) -> Iterator[Reference]:
        code_end = -1
        for match in _TOKEN.finditer(line):
            if match["target"]:
                found = self._link(match)
            elif match["url"]:
                found = self._url(match)
            elif match["code"] or match.start() == code_end or (match["marker"] and _is_index(match)):
                found, code_end = None, -1 if match["code"] else match.end()
            else:
                found = self._marker(match)
            if found:
                yield found

    def _is_stated(self, text: str) -> bool:
        whole = re.compile(rf"{re.escape(text.rstrip('/'))}(?![/.]?[\w-])")
        return any(whole.search(source.text) for source in self.sources.values())

    def _marker(self, match: re.Match[str]) -> Reference | None:
        written = match["ids"] or match["worded"] or ""
        numbers = [self.renumbered.get(number, number) for number in _numbers(written)]
        ids = tuple(number for number in numbers if number in self.sources)
        if not ids and numbers and written[0].isdigit():
            if numbers[0] >= 1000:  # A year.
                return None
            if len(numbers) > 1 and self._is_stated(match[0]):  # A list of values.
                return None
        removed = [f"[{number}]" for number in numbers if number not in self.sources] if numbers else [match[0]]
        return Reference(*match.span(), ids=ids, removed=tuple(removed))

    def _link(self, match: re.Match[str]) -> Reference | None:
        url, label = match["target"], match["label"]
        number = self.id_of(url)
        keep = "" if _EMPTY_LABEL.fullmatch(label) else escape_markers(BARE_URL.sub("", label))
        if number is not None:
            return Reference(*match.span(), url if self.wants_url and BARE_URL.match(label) else keep, (number,))
        if (self.wants_url or label == url) and self._is_stated(url):
            return Reference(*match.span(), url if label == url or not keep else f"{keep} ({url})")
        if not BARE_URL.match(url) and label.isdecimal() and int(label) in self.sources:
            return Reference(*match.span(), ids=(int(label),))
        return Reference(*match.span(), keep, removed=(url,))

    def _url(self, match: re.Match[str]) -> Reference | None:
        url = trim_url(match["url"])
        start, end = match.span() if match[0].endswith(">") else (match.start(), match.start("url") + len(url))
        before, after = match.string[max(0, start - 12) : start], match.string[end : end + 1]
        aside = re.search(r"[(\[（](?:(?:sources?|see):? ?)?\Z", before, re.I) if after in tuple(")]）") else None
        number = self.id_of(url)
        is_fact = not aside and (self.wants_url or before.endswith(" is "))
        if number is not None and is_fact:
            cited_next = MARKER.match(match.string[end : end + 40].lstrip(" ."))
            return None if cited_next else Reference(start, end, url, (number,))
        if number is None and (self.wants_url or not aside) and self._is_stated(url):
            return None
        if aside:
            start, end = start - len(aside[0]), end + 1
        return Reference(start, end, removed=(url,)) if number is None else Reference(start, end, ids=(number,))


def _numbers(written: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–-] ?\D{0,10}(\d+))?", written):
        is_range = last and 0 <= int(last) - int(first) <= _MAX_RANGE
        numbers += range(int(first), int(last) + 1) if is_range else [int(each) for each in (first, last) if each]
    return numbers


def _is_index(match: re.Match[str]) -> bool:
    """Whether brackets are code or mathematics, as in a[0], argv[1] = x or [0, 1], and not as in "in Paris[1]"."""
    line, ids = match.string, match["ids"] or "n"
    if not (ids[0].isdigit() or ids == "n") or match[0][0] != "[":
        return False
    if re.match(r"0\D", ids):
        return True
    identifier = _IDENTIFIER.search(line, max(0, match.start() - 60), match.start())
    if identifier is None or "[" in identifier[0]:
        return False
    name, after = identifier[0], line[match.end() : match.end() + 3]
    if ids == "0" or re.search(r"_|^[a-z]$|[a-z]\.[a-z]{4}|^[a-z]{2,}[A-Z]|^(arr|argv|args|lst|nums|buf)$", name):
        return True
    # A writer who puts a space before citations does not also glue them to a word in mid-sentence.
    spaces_markers = re.match(r" [a-z]", after) and name.islower() and re.search(r" \[\d", line[match.end() :][:500])
    return bool(spaces_markers or re.match(r" ?=|\.[a-z]", after))
