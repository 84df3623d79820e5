"""The numbers that a text states, however they are written."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from spadework.text.verbatim import fold

Figure = frozenset[Decimal]
"""Each value that one written number may mean: 1.500 is one and a half, or fifteen hundred."""

_SCALE_WORDS = {
    2: "hundred 百",
    3: "thousand k 千 ألف آلاف χιλιάδες тыс тысяч",
    5: "lakh",
    6: "million millions m mn mln mio millionen millones milioni milhões 百万 مليون ملايين εκατομμύρια млн",
    4: "万 萬",
    7: "crore 千万",
    8: "亿 億",
    9: "billion billions b bn milliard milliards milliarden mrd 十亿 مليار δισεκατομμύρια млрд",
    12: "trillion tn 万亿",
}
_SCALES = {fold(word): 10**power for power, words in _SCALE_WORDS.items() for word in words.split()}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_SMALL += " seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth"
_ORDINALS += " fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
_NUMBER_WORDS = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    "dozen": 12,
}
_OFTEN_NO_NUMBER = {"one", "first", "second"}
_MONTHS = "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)?"
_MONTHS += " nov(?:ember)? dec(?:ember)?"
_MONTH = re.compile(r"\b(?:" + "|".join(f"({month})" for month in _MONTHS.split()) + r")\b", re.IGNORECASE)
_WRITTEN_DATE = re.compile(
    r"\b(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<month>[a-z]{3,9})\.?"
    r"(?(day)| (?P<later_day>\d\d?)(?:st|nd|rd|th)?),? (?P<year>\d{4})\b",
    re.IGNORECASE,
)


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_HAN_SCALES = [word for word in _SCALES if word >= "一"]
_SCALE = rf"{_any_of(_HAN_SCALES)}|(?:{_any_of(_SCALES)})\b"
_DIGITS = re.compile(
    r"(?P<minus>(?<![^\s(:=])-[$€£¥]?|\bminus )?"
    r"(?P<digits>(?<![\d.,])\d{1,3}(?:[ ']\d{3}){1,9}(?:[.,]\d{1,40})?(?!\d)"
    r"|\d{1,40}(?:[.,]\d{1,40}){0,20}|(?<![^\s($])\.\d{1,40})"
    rf"(?:[ -]?(?P<scale>{_SCALE}))?"
)
_SPELT = re.compile(
    rf"\b(?:(?P<tens>{_any_of(_TENS.split())})[- ])?(?P<word>{_any_of(_NUMBER_WORDS)}|a(?= \w+llion| thous| hundr))\b"
    r"(?P<scales>(?: (?:hundred|thousand|million|billion|trillion)\b){0,2})"
)
_GROUPED = re.compile(r"(?!0)(\d{1,3}(?:([,. '])(?:\d{2}\2)*\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_SHORT_RANGE = re.compile(r"\b(\d\d)\d\d[-/](\d\d)\b(?![-/])")
_FOOTNOTE = re.compile(r"\[\d{1,3}\]")
_ARABIC_MARKS = str.maketrans("٫٬", ".,")


def figures_claimed(text: str) -> list[Figure]:
    """The numbers that a claim needs its source to state."""
    text = _prepared(text)
    spelt = (match for match in _SPELT.finditer(text) if match[0] not in _OFTEN_NO_NUMBER)
    return [*(frozenset(_values(match)) for match in _DIGITS.finditer(text)), *(frozenset([_spelt(m)]) for m in spelt)]


def figures_stated(text: str) -> set[Decimal]:
    """Every value that a number in a source may mean."""
    text = _prepared(text)
    values = {value for match in _DIGITS.finditer(text) for value in _values(match, parts=True)}
    values.update(map(_spelt, _SPELT.finditer(text)))
    values.update(Decimal(century + year) for century, year in _SHORT_RANGE.findall(text))
    return values


def months_named(text: str) -> set[Decimal]:
    return {Decimal(match.lastindex or 0) for match in _MONTH.finditer(text)}


def with_iso_dates(text: str) -> str:
    """With 15 August 1914 and Aug. 15th, 1914 both written 1914-08-15."""

    def iso(date: re.Match[str]) -> str:
        month = _MONTH.fullmatch(date["month"])
        return f"{date['year']}-{month.lastindex:02}-{int(date['day'] or date['later_day']):02}" if month else date[0]

    return _WRITTEN_DATE.sub(iso, text)


def units_named(text: str) -> list[int]:
    """The multipliers in a label such as "revenue in millions"."""
    words = (word.removesuffix("s") for word in re.findall(r"[^\W_]+", fold(text)))
    return [_SCALES[word] for word in words if word in _SCALES]


def _prepared(text: str) -> str:
    return _FOOTNOTE.sub(
        " ", fold(text) if text.isascii() else fold(text.replace("，", "， ").translate(_ARABIC_MARKS))
    )


def _values(match: re.Match[str], *, parts: bool = False) -> Iterator[Decimal]:
    digits, scale = match["digits"], match["scale"]
    scales = [_SCALES[scale] if scale else 1]
    if scale and len(scale) == 1 and scale.isascii():
        scales.append(1)  # 5 m may be five metres.
    for value in _readings(digits):
        for multiplier in scales:
            yield value * (-multiplier if match["minus"] else multiplier)
    if parts and (" " in digits or not (digits.isdecimal() or _GROUPED.fullmatch(digits) or _is_decimal(digits))):
        yield from (Decimal(part) for part in re.findall(r"\d+", digits))  # Table cells, lists and dotted dates.


def _is_decimal(digits: str) -> bool:
    return digits.count(".") + digits.count(",") == 1 and " " not in digits and "'" not in digits


def _readings(digits: str) -> list[Decimal]:
    if digits.isdecimal():
        return [Decimal(digits)]
    readings = []
    if grouped := _GROUPED.fullmatch(digits):
        readings.append(Decimal(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"))
    if _is_decimal(digits) and not (grouped and "," in digits):
        readings.append(Decimal(digits.replace(",", ".")))
    # What is left, such as version 3.11.2, gets a value that only the same run of numbers has.
    return readings or [Decimal("0." + "".join(f"{len(part):03}{part}" for part in re.findall(r"\d+", digits)))]


def _spelt(match: re.Match[str]) -> Decimal:
    value = _NUMBER_WORDS.get(match["tens"], 0) + _NUMBER_WORDS.get(match["word"], 1)
    for scale in match["scales"].split():
        value *= _SCALES[scale]
    return Decimal(value)
