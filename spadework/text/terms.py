"""Text to comparable words and search terms, in any script."""

import threading
import unicodedata
from itertools import chain

import regex
import Stemmer

from spadework.text.stopwords import STOP_WORDS

_MAX_WORD_CHARS = 64
_CACHED_CHUNKS = 300_000
_ALSO_ACRONYMS = ("us", "who", "it")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_LETTER = rf"[[{_UNSPACED}]&&\p{{L}}]"
_WORD = regex.compile(
    rf"(?V1){_UNSPACED_LETTER}\p{{M}}{{0,4}}|\d{{1,20}}(?:\.\d{{1,20}}){{1,5}}"
    rf"|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED_LETTER}]{{1,{_MAX_WORD_CHARS}}}"
)
_RUN = regex.compile(rf"(?V1)({_UNSPACED_LETTER}[{_UNSPACED_LETTER}\p{{M}}]*+)")
_HAN = regex.compile(r"\p{Han}")
# Accents and vowel points that writers often leave out, and invisible characters. Indic and Thai vowels stay.
_OPTIONAL = regex.compile(r"[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u0640\ufe00-\ufe0f\p{Cf}]")
_JOINERS = regex.compile(r"(?<=\d)[,٬](?=\d{3}(?!\d))|(?<=\w)['’]s\b|(?<=\b[a-z])\.(?=[a-z]\b)")
_DIGIT = regex.compile(r"[^\D0-9]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ى": "ي", "٫": "."})
_LANGUAGES = {
    "LATIN": "english",
    "GREEK": "greek",
    "CYRILLIC": "russian",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_stemmers = threading.local()  # A stemmer keeps state between calls, so threads cannot share one.


def terms(text: str) -> list[str]:
    """Stems without stop words, in order. Scripts that have no spaces give pairs of characters."""
    return list(chain.from_iterable(map(_known.__getitem__, text.split())))


def words(text: str) -> list[str]:
    """Every word, without case or accents. In scripts that have no spaces, every character."""
    return list(_WORD.findall(_fold(text)))


def _fold(text: str) -> str:
    if not text.isascii():
        text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", text).translate(_LETTERS)
        text = _DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)
    return str(_JOINERS.sub("", text.lower()))


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    if chunk.isascii() and chunk.isalnum() and len(chunk) <= _MAX_WORD_CHARS:
        word = chunk.lower()
        return (_stem(word),) if _has_meaning(word, chunk) else ()
    found: list[str] = []
    for position, part in enumerate(_RUN.split(_fold(chunk))):
        if position % 2:
            found += _pairs(_WORD.findall(part))
        else:
            found += [_stem(word) for word in _WORD.findall(part) if _has_meaning(word, chunk)]
    return tuple(found)


def _has_meaning(word: str, chunk: str) -> bool:
    return word not in STOP_WORDS or (word in _ALSO_ACRONYMS and word.upper() in chunk.replace(".", ""))


class _KnownChunks(dict[str, tuple[str, ...]]):
    """Most of a text is words seen before. Long runs, such as a line of Chinese, do not recur and are not kept."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found = _chunk_terms(chunk)
        if len(found) <= 4 and len(chunk) <= _MAX_WORD_CHARS:
            if len(self) >= _CACHED_CHUNKS:
                self.clear()
            self[chunk] = found
        return found


_known = _KnownChunks()


def _pairs(characters: list[str]) -> list[str]:
    """A Chinese character means something alone, so it is a term as well."""
    found = []
    for character, following in zip(characters, [*characters[1:], ""], strict=True):
        if character not in STOP_WORDS and (len(characters) == 1 or _HAN.match(character)):
            found.append(character)
        if following and character + following not in STOP_WORDS:
            found.append(character + following)
    return found


def _stem(word: str) -> str:
    language = _LANGUAGES.get(unicodedata.name(word[0], "").partition(" ")[0])
    if language is None:
        return word
    stemmers = vars(_stemmers)
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return str(stemmers[language].stemWord(word)) or word
