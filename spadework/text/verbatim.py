"""Find the span of a source that a quote copies."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, islice

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""Scripts in which a word may end with no space after it, for use in a character class."""

_QUOTES = "'\"`´‘’‚‛“”„‟«»‹›′″ʼ「」『』＂＇"
_STYLES = (
    dict.fromkeys(_QUOTES, "'")
    | dict.fromkeys("‐‑‒–—―−﹘﹣－", "-")
    | {"⟦": "[", "⟧": "]", "⁄": "/", "ı": "i", "İ": "i"}
)
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
_NUMERAL = "[〇零一二三四五六七八九十百千万萬亿億]"
_MID_WORD = regex.compile(
    rf"""(?V1x) (?<=[\d{_LETTER}]) [\d{_LETTER}] | (?<=\w) \p{{M}} | (?<={_NUMERAL}) {_NUMERAL}
    | (?<=\d) [.,٫٬]\d | (?<=\d[.,٫٬]) \d | (?<=(?:^|[ (])[-−.]) \d | (?<=n) ['’]t\b"""
)
_WORDS = regex.compile(rf"(?V1){_LETTER}+|\d+(?:[.,]\d+)*")
_BLOCK = 64
_MAX_TRIES = 2_000
"""Keeps the search linear on a page that repeats a near miss without end."""


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __init__(self, space: str) -> None:
        self.space = space

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if char in _STYLES:
            folded = _STYLES[char]
        elif char.isspace():
            folded = " "
        elif unicodedata.category(char) == "Cf":
            folded = ""
        else:
            folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold()).replace("⁄", "/")
            if unicodedata.category(char) == "No":
                folded = f" {folded} "  # 10² is not 102.
        self[code] = folded = folded.replace(" ", self.space)
        return folded


_SPACED, _SQUEEZED = _Folding(" "), _Folding("")


def fold(text: str) -> str:
    """The text without its differences of case, Unicode form, and style of quotation mark, dash and space."""
    return unicodedata.normalize("NFD", text.translate(_SPACED))


def find_quote(quote: str, text: str) -> tuple[int, int] | None:
    """The span of `text` that `quote` copies, or None.

    Only whitespace, wrapping quotation marks and what `fold` removes are forgiven. A span never cuts a word or number.
    """
    quote = quote.strip()
    inner = quote.strip(_QUOTES).strip()
    if not inner:
        return None
    start = text.find(quote)
    if start >= 0 and _is_whole(text, start, start + len(quote)):
        return start, start + len(quote)
    for wanted in dict.fromkeys((quote, _unwrapped(quote), inner)):
        if span := _find_exact(wanted, text) or _find_folded(wanted, text):
            return span
    return None


def _unwrapped(quote: str) -> str:
    return quote[1:-1].strip() if quote[0] in _QUOTES and quote[-1] in _QUOTES else quote


def _is_whole(text: str, start: int, end: int) -> bool:
    return not (_MID_WORD.match(text, start) or _MID_WORD.match(text, end))


def occurrences(needle: str, text: str) -> Iterator[int]:
    """Where each one starts, those that overlap included."""
    start = text.find(needle) if needle else -1
    while start >= 0:
        yield start
        start = text.find(needle, start + 1)


def _find_exact(quote: str, text: str) -> tuple[int, int] | None:
    for start in islice(occurrences(quote, text), _MAX_TRIES):
        if _is_whole(text, start, start + len(quote)):
            return start, start + len(quote)
    return None


def _find_folded(quote: str, text: str) -> tuple[int, int] | None:
    needle = unicodedata.normalize("NFD", quote.translate(_SQUEEZED))
    squeezed, block_starts = _squeeze(text)
    for at in islice(occurrences(needle, squeezed), _MAX_TRIES):
        start = _chars_to_fill(text, block_starts, at + 1) - 1
        end = _chars_to_fill(text, block_starts, at + len(needle))
        if _is_whole(text, start, end) and _same_words(quote, text[start:end]):
            return start, end
    return None


def _same_words(quote: str, found: str) -> bool:
    """Spaces were ignored in the search, but "not able" is not "notable", nor "1, 200" "1,200"."""
    quote, found = fold(quote), fold(found)
    return quote == found or bool(_WORDS.findall(quote) == _WORDS.findall(found))


@lru_cache(maxsize=4)
def _squeeze(text: str) -> tuple[str, list[int]]:
    """The folded text with no spaces, and where each block of the original starts in it."""
    blocks = [text[at : at + _BLOCK].translate(_SQUEEZED) for at in range(0, len(text), _BLOCK)]
    # Each character is decomposed already, so NFD only puts accents in order, and offsets hold.
    return unicodedata.normalize("NFD", "".join(blocks)), list(accumulate(map(len, blocks), initial=0))


def _chars_to_fill(text: str, block_starts: list[int], length: int) -> int:
    """How many characters of `text` make the first `length` of its squeezed form."""
    block = bisect_left(block_starts, length) - 1
    chars = text[block * _BLOCK : (block + 1) * _BLOCK]
    filled = accumulate(map(len, map(_SQUEEZED.__getitem__, map(ord, chars))), initial=block_starts[block])
    return block * _BLOCK + bisect_left(list(filled), length)
