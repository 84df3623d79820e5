"""Ask a model for a schema's fields, and read its reply with the evidence for each."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import orjson

from spadework.documents import Document
from spadework.evidence import reply
from spadework.evidence.citations import Citation
from spadework.evidence.schema import Schema, compile_schema
from spadework.evidence.values import ValueCheck
from spadework.text.verbatim import find_quote

_NOTHING = {"", "null", "none", "n/a", "unknown", "not stated", "not specified", "not mentioned", "not found"}
_MAX_OBJECTS_TRIED = 50


class InvalidReply(ValueError):
    """The reply cannot be used. The message is written for the model, as a request to repair it."""


@dataclass(frozen=True, slots=True)
class FieldValue:
    value: Any
    quote: str | None
    source_id: int | None
    verified: bool


_UNSETTLED = FieldValue(None, None, None, False)


class FieldSet:
    """The fields of a schema from `load_schema`. Build it once for a job."""

    def __init__(self, schema: Schema) -> None:
        self._fields: dict[str, Schema] = schema["properties"]
        self.names = list(self._fields)
        draft = {"$schema": schema["$schema"]} if "$schema" in schema else {}
        self._validators = {name: compile_schema(draft | field) for name, field in self._fields.items()}
        self._wire = {name: reply.nullable(reply.wire_schema(field)) for name, field in self._fields.items()}
        self._checks = {name: ValueCheck.of(name, wire) for name, wire in self._wire.items()}
        self.strict = reply.is_strict(self._wire)
        """Whether both OpenAI and Anthropic can enforce `reply_schema`."""

    def queries(self) -> list[str]:
        words = (re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", name) for name in self.names)
        notes = (field.get("description", "") for field in self._fields.values())
        return [f"{name} {note}".strip() for name, note in zip(words, notes, strict=True)]

    def reply_schema(self, *, with_source: bool) -> Schema:
        return reply.reply_schema(self._wire, with_source=with_source)

    def describe(self, *, with_source: bool) -> str:
        return reply.describe(self._wire, with_source=with_source)

    def read(self, reply_text: str, sources: Mapping[int, Document]) -> dict[str, FieldValue]:
        """Each field's value and evidence. Raises `InvalidReply`, naming every field that is at fault."""
        entries = self._parse(reply_text)
        fields, problems = {}, []
        for name in self.names:
            try:
                fields[name] = self._field(name, entries, sources)
            except InvalidReply as problem:
                problems.append(f'"{name}" {problem}.')
        if problems:
            raise InvalidReply(f"{' '.join(problems[:10])} Send the whole JSON object again, corrected.")
        return fields

    def _parse(self, text: str) -> dict[str, Any]:
        try:
            if self._is_reply(found := orjson.loads(text)):
                return dict(found)
        except orjson.JSONDecodeError:
            pass
        text = text.rpartition("</think>")[2]
        decoder = json.JSONDecoder(strict=False)
        for brace in islice(re.finditer(r'\{\s*"', text), _MAX_OBJECTS_TRIED):
            try:
                # The round trip refuses broken surrogates, and turns NaN to null.
                found = orjson.loads(orjson.dumps(decoder.raw_decode(text, brace.start())[0]))
            except (ValueError, TypeError, RecursionError):
                continue
            if self._is_reply(found):
                return dict(found)
        raise InvalidReply(f"Reply with one complete, valid JSON object with the keys {', '.join(self.names)}.")

    def _is_reply(self, found: Any) -> bool:
        return isinstance(found, dict) and not found.keys().isdisjoint(self.names)

    def _field(self, name: str, entries: dict[str, Any], sources: Mapping[int, Document]) -> FieldValue:
        if name not in entries:
            raise InvalidReply("is missing; if the text does not settle it, give null for its quote and value")
        entry = entries[name]
        if entry is None:
            return _UNSETTLED
        if not isinstance(entry, dict) or "value" not in entry or not isinstance(entry.get("quote"), str | None):
            raise InvalidReply('must be an object with "quote" (a string or null) and "value"')
        value, quote, check = entry["value"], entry.get("quote") or "", self._checks[name]
        if value is None or _is_nothing(quote):
            return _UNSETTLED
        if (
            isinstance(value, str)
            and _is_nothing(value)
            and value not in check.choices
            and not find_quote(value, quote)
        ):
            return _UNSETTLED
        value = self._validated(name, value)
        source_id, found = _locate(quote, entry.get("source"), sources)
        verified = source_id is not None and found is not None and check.holds(value, found, sources[source_id])
        return FieldValue(value, found, source_id, verified)

    def _validated(self, name: str, value: Any) -> Any:
        validator = self._validators[name]
        if not validator.is_valid(value):
            value = _without_nulls(value)  # Strict replies give null for an optional property that they leave out.
            if error := next(validator.iter_errors(value), None):
                where = "".join(f"[{step!r}]" for step in error.instance_path)
                raise InvalidReply(f"has an invalid value{where}: {error.message[:300]}")
        is_integer = isinstance(value, float) and self._fields[name].get("type") == "integer"
        return int(value) if is_integer else value


def citations_for(fields: Mapping[str, FieldValue], sources: Mapping[int, Document]) -> list[Citation]:
    return [
        Citation(
            id=field.source_id,
            url=sources[field.source_id].url,
            title=sources[field.source_id].title,
            quote=field.quote,
            verified=field.verified,
            field=name,
            claim=f"{name}: {json.dumps(field.value, ensure_ascii=False)}",
        )
        for name, field in fields.items()
        if field.source_id is not None and field.quote is not None
    ]


def _is_nothing(text: str) -> bool:
    return text.strip(" .\n").lower() in _NOTHING


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _locate(quote: str, cited: Any, sources: Mapping[int, Document]) -> tuple[int | None, str | None]:
    """The source of a quote and its own words for it. A source that the model names is the only one searched."""
    if len(sources) == 1 or cited is None:
        candidates = list(sources)
    else:
        digits = re.search(r"\d{1,6}", str(cited))
        candidates = [int(digits[0])] if digits and int(digits[0]) in sources else []
    # Models close a part of a sentence with a full stop or an ellipsis.
    for words in dict.fromkeys((quote, quote.strip(' "“”').removeprefix("...").lstrip("…").rstrip(".…。"))):
        for number in candidates:
            if span := find_quote(words, sources[number].text):
                return number, sources[number].text[span[0] : span[1]]
    return candidates[0] if len(candidates) == 1 else None, None
