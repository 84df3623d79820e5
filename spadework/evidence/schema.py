"""Read the JSON Schema that names the fields a user wants."""

import json
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
from pydantic import BaseModel, PydanticUserError

from spadework import limits
from spadework.errors import InputError

Schema = dict[str, Any]

_NAMED_CHILDREN = {"properties", "patternProperties", "dependentSchemas"}
_CHILDREN = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
}
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_OF_A_FIELD = {"type", "description", "enum", "properties"}
_OFTEN_TYPED = {
    *(*_OF_A_FIELD, "items", "required", "format", "pattern", "minimum", "maximum"),
    *(bound + what for bound in ("min", "max") for what in ("Length", "Items")),
}
_KEYWORDS = {
    *(*_OFTEN_TYPED, *_NAMED_CHILDREN, *_CHILDREN, "dependentRequired", "dependencies", "const", "default"),
    *("minProperties", "maxProperties", "example", "examples", "contentSchema"),
    *("externalDocs", "errorMessage", "enumDescriptions", "tsType", "metadata"),  # Other tools' own.
}
"""Not all of them: only those that could be taken for a slip."""
_SLIP_LIKENESS = 0.75
_TOO_LARGE = f"it is larger than {limits.SCHEMA_BYTES:,} bytes"
_EXAMPLE = '{"type": "object", "properties": {"founded": {"type": "integer"}}}'


def load_schema(source: Path | str | Mapping[str, Any] | type[BaseModel]) -> Schema:
    """A valid schema of an object, with no references left in it, from a JSON or YAML file, a mapping or a model."""
    try:
        return _checked(_as_json(_read(source)))
    except RecursionError:
        problem = "it is nested too deeply"
    except OSError as error:
        problem = error.strerror or str(error)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it as UTF-8"
    except jsonschema_rs.ValidationError as error:
        problem = f"not valid JSON Schema at /{'/'.join(map(str, error.instance_path))}: {error.message}"
    except (ValueError, TypeError, PydanticUserError, jsonschema_rs.ReferencingError) as error:
        problem = str(error)
    subject = f"Schema {source}" if isinstance(source, Path | str) else "Schema"
    raise InputError(" ".join(f"{subject[:200]}: {problem[:300]}".split()))


def compile_schema(schema: Any) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)


def map_children(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy with `change` applied to each schema directly inside. Data, such as an enum's values, is left alone."""
    copy = dict(schema)
    for key, child in schema.items():
        if key in _NAMED_CHILDREN and isinstance(child, dict):
            copy[key] = {name: change(each) for name, each in child.items()}
        elif key in _CHILDREN:
            copy[key] = [change(each) for each in child] if isinstance(child, list) else change(child)
    return copy


def _read(source: Path | str | Mapping[str, Any] | type[BaseModel]) -> Any:
    if isinstance(source, type) and issubclass(source, BaseModel):
        return source.model_json_schema()
    if not isinstance(source, Path | str):
        return source
    path = Path(source).expanduser()
    with path.open("rb") as file:
        data = file.read(limits.SCHEMA_BYTES + 1)
    if len(data) > limits.SCHEMA_BYTES:
        raise ValueError(_TOO_LARGE)
    if path.suffix.lower() != ".json":
        return _parse_yaml(data)
    try:
        return json.loads(data, object_pairs_hook=_without_duplicates)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error}") from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Schema:
    mapping: Schema = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"found duplicate key {key!r}")
        mapping[key] = value
    return mapping


def _parse_yaml(data: bytes) -> Any:
    """YAML 1.2, in which yes, no and 12:30 are text and a duplicate key is an error. Dates stay text too."""
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError

    class Constructor(SafeConstructor):
        pass

    Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = Constructor
    try:
        return yaml.load(data)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"not valid YAML{where}: {getattr(error, 'problem', None) or error}") from None


def _as_json(value: Any) -> Any:
    """A copy in JSON's types, sized as it is written, since aliases can make a small file expand without end."""

    def as_dict(unknown: Any) -> Schema:
        if not isinstance(unknown, Mapping):
            raise TypeError(f"JSON cannot hold a value of type {type(unknown).__name__}")
        return dict(unknown)

    parts, size = [], 0
    encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=as_dict)
    for part in encoder.iterencode(value):
        parts.append(part)
        size += len(part.encode())
        if size > limits.SCHEMA_BYTES:
            raise ValueError(_TOO_LARGE)
    return json.loads("".join(parts), object_pairs_hook=_without_duplicates)


def _checked(root: Any) -> Schema:
    schema = _as_json(_inlined(root))
    fields = schema.get("properties") if isinstance(schema, dict) else None
    if not fields or not isinstance(fields, dict):
        raise ValueError(f"it must describe an object with properties, such as {_EXAMPLE}")
    if schema.get("type", "object") != "object":
        raise ValueError(f"its type must be 'object', not {schema['type']!r}")
    for name, field in fields.items():
        if not name.strip():
            raise ValueError("a field has no name")
        if not isinstance(field, dict):
            raise ValueError(f'field {name!r} must be a schema, such as {{"type": "string"}}')
    _check_slips(schema)
    compile_schema(schema)
    if unknown := [name for name in schema.get("required") or () if name not in fields]:
        raise ValueError(f"{unknown[0]!r} is required, but is not among the properties")
    return {"type": "object", **schema}


def _inlined(root: Any) -> Any:
    visits = count()

    def inline(node: Any, trail: tuple[str, ...]) -> Any:
        if next(visits) > limits.SCHEMA_BYTES // 10:
            raise ValueError(f"{_TOO_LARGE} once its references are filled in")
        if not isinstance(node, dict):
            return node
        own = {key: value for key, value in node.items() if key not in ("$ref", "$defs", "definitions", "$id")}
        own = map_children(own, lambda child: inline(child, trail))
        if isinstance(own.get("type"), list):  # YAML reads the null in [string, null] as a value.
            own["type"] = ["null" if name is None else name for name in own["type"]]
        elif own.get("type", "") is None:
            own["type"] = "null"
        if (ref := node.get("$ref")) is None:
            return own
        if ref in trail:
            raise ValueError(f"$ref {ref} refers to itself, which is not supported")
        target = inline(_target(root, ref), (*trail, ref))
        return {**target, **own} if isinstance(target, dict) else target

    return inline(root, ())


def _target(root: Any, ref: Any) -> Any:
    if ref != "#" and not str(ref).startswith("#/"):
        raise ValueError(f"$ref {ref} is not followed; put the definition in $defs and refer to #/$defs/NAME")
    try:
        for step in unquote(ref).split("/")[1:]:
            root = root[int(step) if isinstance(root, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"$ref {ref} points at nothing") from None
    return root


def _check_slips(node: Any) -> None:
    """What JSON Schema allows, but no one means."""
    if isinstance(node, dict):
        _check_keywords(node)
        if isinstance(kind := node.get("type"), str) and kind not in _TYPES:
            raise ValueError(f"{kind!r} is not a type. They are {', '.join(_TYPES)}; a date is a string with a format")
        _check_choices(node)
        map_children(node, _check_slips)


def _check_keywords(node: Schema) -> None:
    """Validators ignore a keyword that they do not know, so a slip of the hand would lose a field or a rule."""
    for key in [key for key in node if key not in _KEYWORDS and not key.startswith("x-")]:
        if isinstance(node[key], dict) and node[key].keys() & _OF_A_FIELD:
            raise ValueError(f"{key!r} looks like a field, but is not under `properties`; check its indentation")
        if meant := get_close_matches(key.lower(), _OFTEN_TYPED, 1, _SLIP_LIKENESS):
            raise ValueError(f"{key!r} is not a JSON Schema keyword; did you mean {meant[0]!r}?")


def _check_choices(node: Schema) -> None:
    """Refuse a choice that no reply could give, as when YAML read an unquoted 01 as a number."""
    if node.get("enum") == []:
        raise ValueError("an enum is empty")
    if "enum" in node and "type" in node:
        of_type = compile_schema({"type": node["type"]})
        for choice in node["enum"]:
            if choice is not None and not of_type.is_valid(choice):
                raise ValueError(f"enum value {json.dumps(choice)} is not of type {node['type']}; check its quotes")
