"""The shape of the reply that a model gives for a set of fields, as a schema and in words."""

import json
from collections.abc import Iterator
from typing import Any

from spadework.evidence.schema import Schema, map_children

MAX_UNIONS = 16
"""Anthropic's limit on nullable or union-typed values in one schema."""
_MAX_DEPTH = 8
_MAX_CHOICES = 1_000
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_SHAPE = {"type", "enum", "properties", "required", "additionalProperties", "items", "anyOf"}
_NOTED = (
    *("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


def wire_schema(node: Any) -> Any:
    """A field's schema in the keywords that both vendors enforce. Other rules become notes, and are checked later."""
    if not isinstance(node, dict):
        return node
    node = _simplified(node)
    notes = [f"{key} {node[key]}" for key in _NOTED if key in node and (key, node[key]) != ("format", "date")]
    if isinstance(node.get("type"), list):
        wire: Schema = {"anyOf": [wire_schema(_as_type(node, name)) for name in node["type"]]}
    else:
        wire = map_children({key: value for key, value in node.items() if key in _SHAPE}, wire_schema)
    if node.get("type") == "string" and node.get("format") in _FORMATS:
        wire["format"] = node["format"]
    if fields := wire.get("properties"):
        required = node.get("required", ())
        wire["properties"] = {name: each if name in required else nullable(each) for name, each in fields.items()}
        wire |= {"required": list(fields), "additionalProperties": False}
    if description := " ".join(filter(None, [node.get("description"), f"({', '.join(notes)})" if notes else ""])):
        wire["description"] = description
    return wire


def _simplified(node: Schema) -> Schema:
    """The same schema with its type spelt out, and with no keyword that has a plainer equivalent."""
    node = dict(node)
    if len(node.get("allOf", ())) == 1 and isinstance(node["allOf"][0], dict):
        node = node.pop("allOf")[0] | node
    if "oneOf" in node:
        node.setdefault("anyOf", node.pop("oneOf"))
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if choices := [choice for choice in node.get("enum", ()) if choice is not None]:
        types = list(dict.fromkeys(_JSON_TYPES.get(type(choice), "object") for choice in choices))
        node |= {"enum": choices, "type": types + ["null"] * (None in node["enum"])}
    if "properties" in node:
        node.setdefault("type", "object")
    if isinstance(node.get("type"), list) and len(node["type"]) == 1:
        node["type"] = node["type"][0]
    return node


def _as_type(node: Schema, name: str) -> Schema:
    keys = {"object": ("properties", "required", "additionalProperties"), "array": ("items",)}.get(name, ())
    if name == "string" and "format" in node:
        keys = ("format",)
    branch = {"type": name} | {key: node[key] for key in keys if key in node}
    if choices := [choice for choice in node.get("enum", ()) if _JSON_TYPES.get(type(choice)) == name]:
        branch["enum"] = choices
    return branch


def nullable(wire: Any) -> Any:
    if not isinstance(wire, dict):
        return wire
    rest = {key: value for key, value in wire.items() if key != "description"}
    branches = [each for each in rest.get("anyOf", [rest]) if each != {"type": "null"}]
    described = {"description": wire["description"]} if "description" in wire else {}
    return {"anyOf": [*branches, {"type": "null"}], **described}


def walk(schema: Any, depth: int = 0) -> Iterator[tuple[Any, int]]:
    """Every schema inside, with the number of objects and arrays round it."""
    yield schema, depth
    if isinstance(schema, dict):
        children: list[Any] = []
        map_children(schema, children.append)
        for child in children:
            if child is not False:
                yield from walk(child, depth + ("anyOf" not in schema))


def count_unions(values: dict[str, Any]) -> int:
    return sum(isinstance(node, dict) and "anyOf" in node for value in values.values() for node, _ in walk(value))


def is_strict(values: dict[str, Any]) -> bool:
    nodes = [found for value in values.values() for found in walk(value)]
    if not all(_is_closed(node) and depth < _MAX_DEPTH for node, depth in nodes):
        return False
    return count_unions(values) <= MAX_UNIONS and sum(len(node.get("enum", ())) for node, _ in nodes) <= _MAX_CHOICES


def _is_closed(node: Any) -> bool:
    if not isinstance(node, dict):
        return False
    if node.get("type") == "object":
        return bool(node.get("properties"))
    if node.get("type") == "array":
        return isinstance(node.get("items"), dict)
    return "type" in node or "anyOf" in node


def reply_schema(values: dict[str, Any], *, with_source: bool) -> Schema:
    """The quote comes first, so that a model reads before it decides."""
    evidence: Schema = {"quote": {"type": "string"}} | ({"source": {"type": "integer"}} if with_source else {})
    # With many fields, an empty quote stands for null, which leaves the unions to the values.
    if not is_strict(values) or count_unions(values) + len(evidence) * len(values) <= MAX_UNIONS:
        evidence = {key: nullable(schema) for key, schema in evidence.items()}
    return _closed({name: _closed({**evidence, "value": value}) for name, value in values.items()})


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def describe(values: dict[str, Any], *, with_source: bool) -> str:
    source = '"source": <number of the source quoted>, ' if with_source else ""
    entry = f'{{"quote": "<words copied from the text>", {source}"value": <value>}}'
    unsettled = dict.fromkeys(["quote", "source", "value"] if with_source else ["quote", "value"])
    first, *others = map(_json, values)
    return "\n".join(
        [
            "Fields:",
            *(f"- {name}: {_in_words(value)}" for name, value in values.items()),
            "",
            "Reply with one JSON object that has every field, and nothing else:",
            f"{{{first}: {entry}{''.join(f', {name}: {{...}}' for name in others)}}}",
            "For each field, first copy the sentence or phrase that settles it, word for word. Then give the value.",
            f"A field that the text does not settle, or that does not apply, is {_json(unsettled)}.",
            "That is often the right answer. Never guess, and never fill a field with a fact about something else.",
            "Give false only when the quote shows that it is false.",
        ]
    )


def _in_words(node: Any) -> str:
    if not isinstance(node, dict):
        return "any value"
    if "anyOf" in node:
        words = " or ".join(_in_words(each) for each in node["anyOf"] if each != {"type": "null"})
    elif "enum" in node:
        words = "one of " + ", ".join(map(_json, node["enum"]))
    elif "properties" in node:
        words = "{" + "; ".join(f"{_json(name)}: {_in_words(each)}" for name, each in node["properties"].items()) + "}"
    elif node.get("type") == "array":
        words = f"list of {_in_words(node.get('items'))}"
    elif node.get("format") == "date":
        words = "date as YYYY-MM-DD"
    else:
        kind = str(node.get("type", "any value"))
        words = {"boolean": "true or false", "string": "text"}.get(kind, kind)
    return f"{words}. {' '.join(node['description'].split())}" if "description" in node else words


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
