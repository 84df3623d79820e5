"""Whether a field's value agrees with the quote given for it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from spadework.documents import Document
from spadework.evidence.figures import Figure, figures_claimed, figures_stated, months_named, units_named
from spadework.evidence.markers import BARE_URL
from spadework.evidence.names import Vocabulary, names_found
from spadework.evidence.reply import walk
from spadework.evidence.schema import Schema
from spadework.text.verbatim import find_quote

SUMMARY_WORDS = 8
"""A longer text is a summary in the model's own words, and needs only its quote."""

_ISO_DATE = re.compile(r"(\d{4})-(\d\d)(?:-(\d\d)(?:[T ][\d:.+Z-]+)?)?")


@dataclass(frozen=True, slots=True)
class ValueCheck:
    choices: frozenset[Any]
    """The schema's own words and numbers, which a source need not use."""
    units: tuple[int, ...]
    """What a number may be multiplied by, as for a field "revenue in millions"."""

    @classmethod
    def of(cls, name: str, wire: Schema) -> "ValueCheck":
        nodes = [node for node, _ in walk(wire) if isinstance(node, dict)]
        choices = (choice for node in nodes for choice in node.get("enum", ()) if isinstance(choice, str | int | float))
        labels = [name, *(f"{node.get('description', '')} {' '.join(node.get('properties', ()))}" for node in nodes)]
        return cls(frozenset(choices), (1, *units_named(" ".join(labels))))

    def holds(self, value: Any, quote: str, source: Document) -> bool:
        if value is None or isinstance(value, bool):
            return True
        if isinstance(value, list | dict):
            # One quote rarely spans every item, so each is looked for in the whole source.
            items = value.values() if isinstance(value, dict) else value
            return all(self.holds(item, quote, source) or self.holds(item, source.text, source) for item in items)
        if value in self.choices:
            return True
        if isinstance(value, str):
            return _text_holds(value, quote, source)
        number = Decimal(str(value))
        readings = {number * unit for unit in self.units}
        if abs(number) <= 1 and re.search(r"%|per ?cent", quote):
            readings.add(number * 100)
        return _figures_hold([frozenset(readings)], quote, source)


def _figures_hold(figures: Iterable[Figure], quote: str, source: Document) -> bool:
    """A quote with figures must have these. Only if it has none may they come from elsewhere in its source."""
    stated = figures_stated(quote)
    missing = [figure for figure in figures if figure.isdisjoint(stated)]
    if not missing or figures_claimed(quote):
        return not missing
    stated = figures_stated(source.text)
    return not any(figure.isdisjoint(stated) for figure in missing)


def _text_holds(value: str, quote: str, source: Document) -> bool:
    if len(value.split()) > SUMMARY_WORDS or find_quote(value, quote):
        return True
    if date := _ISO_DATE.fullmatch(value):
        return _date_holds(date, quote) or (not figures_claimed(quote) and _is_stated(value, source))
    if BARE_URL.match(value) or "@" in value:
        return value == source.url or _is_stated(re.sub(r"^https?://(www\.)?|/$", "", value), source)
    if any(map(str.isdigit, value)) and not _figures_hold(figures_claimed(value), quote, source):
        return False
    return _is_stated(value, source) or names_found(value, [Vocabulary(f"{source.title}\n{source.text}")])


def _is_stated(value: str, source: Document) -> bool:
    return bool(find_quote(value, source.text) or find_quote(value, source.title))


def _date_holds(date: re.Match[str], quote: str) -> bool:
    """A day or month that the quote does not give, such as 1 January for a bare year, is a guess."""
    numbers = {Decimal(digits) for digits in re.findall(r"\d+", quote)}
    year, month, day = (Decimal(part) if part else None for part in date.groups())
    return year in numbers and month in (months_named(quote) or numbers) and (day is None or day in numbers)
