"""Text to sentences. A table row, a list item and a heading each stand alone."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

MAX_SENTENCE_CHARS = 500
_WRAPPED_LINE_CHARS = range(45, 130)

_LINE = re.compile(r"\S[^\r\n\f\u2028\u2029]*")
_BREAK = re.compile(r"\r\n|[\r\n\f\u2028\u2029]")
_ITEM = re.compile(r"[|#•]|[-*+–] |\d{1,3}[.)] |```|[^\W\d][^:.,]{0,40}: ")
_CLOSERS = r"""["'”’»)\]」』）*_]{0,4}(?:\[[^\[\]\n]{1,20}\]){0,6}"""
_END = re.compile(rf"[.!?…;]{_CLOSERS}\s+|[。！？؟।॥۔։።။។][！？]{{0,3}}{_CLOSERS}\s*")
_LAST_WORD = re.compile(r"\w+\Z")
_NEXT_WORD = re.compile(r"\w+")
_GREEK = re.compile(r"[\u0370-\u03ff]")
_CUTS = (("; ", "；", " | "), (": ", " – ", "—"), (", ", "，", "、", "، "), (" ", "\n", "\t"))
_TITLES = "mr mrs ms dr prof st mt ft gen col lt sgt capt gov sen rep rev hon vs cf ca approx bzw nr vgl sr sra"
_BEFORE_NUMBERS = "no nos vol pp fig art sec ch op est jan feb mar apr jun jul aug sep sept oct nov dec"
_MAY_END = "inc ltd co corp bros jr etc al ph"
_OPENERS = "The This These That It He She They We In On At After However But There His Her Its"


def split_sentences(text: str) -> list[Span]:
    """Spans in order, with no space at either end. Together they hold every other character."""
    return [
        piece for block in _blocks(text) for sentence in _sentences(text, *block) for piece in _pieces(text, *sentence)
    ]


def starts_paragraph(text: str, previous_end: int, start: int) -> bool:
    return len(_BREAK.findall(text, previous_end, start)) > 1


def cut_point(text: str, start: int, limit: int) -> int:
    """The best place to end a piece that must stop by `limit`: a clause's end, or else a word's."""
    for marks in _CUTS:
        found = max(text.rfind(mark, (start + limit) // 2, limit) for mark in marks)
        if found > start:
            return start + len(text[start : found + 1].rstrip())
    return start + len(text[start:limit].rstrip())


def _blocks(text: str) -> Iterator[Span]:
    """Lines, with those that were only wrapped joined again."""
    start = end = 0
    previous = ""
    for match in _LINE.finditer(text):
        line = match[0].rstrip()
        if not previous or starts_paragraph(text, end, match.start()) or not _continues(previous, line):
            if previous:
                yield start, end
            start = match.start()
        previous, end = line, match.start() + len(line)
    if previous:
        yield start, end


def _continues(previous: str, line: str) -> bool:
    if previous[0] in "|#" or " | " in line or _ITEM.match(line):
        return False
    return len(previous) in _WRAPPED_LINE_CHARS or (line[0].islower() and " " in previous)


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    if text[start] not in "|#":
        for mark in _END.finditer(text, start, end):
            if mark.end() < end and _ends_sentence(text, start, mark):
                yield start, mark.start() + len(mark[0].rstrip())
                start = mark.end()
    yield start, end


def _ends_sentence(text: str, start: int, mark: re.Match[str]) -> bool:
    at, following = mark.start(), text[mark.end()]
    if text[at] == ";":  # The Greek question mark.
        return following.isupper() and bool(_GREEK.match(following))
    if following.islower() and text[at] in ".!?…":
        return False
    last = _LAST_WORD.search(text, max(start, at - 8), at) if text[at] == "." else None
    if last is None:
        return True
    word = last[0].lower()
    if word.isdigit():
        return last.start() > start or len(word) > 3  # Otherwise it numbers a list item.
    if (len(word) == 1 and word.isalpha()) or word in _MAY_END.split():
        opener = _NEXT_WORD.match(text, mark.end())
        return opener is not None and opener[0] in _OPENERS.split()
    return word not in _TITLES.split() and not (following.isdigit() and word in _BEFORE_NUMBERS.split())


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > MAX_SENTENCE_CHARS:
        cut = cut_point(text, start, start + min(MAX_SENTENCE_CHARS, (end - start) * 2 // 3))
        yield start, cut
        start = cut
        while text[start].isspace():
            start += 1
    yield start, end
