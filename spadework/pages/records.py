"""JSON as text: a paragraph for each record, a `field: value` line for each value."""

import json
from collections.abc import Iterator
from itertools import islice

_RECORD_LINES = 30


def read_json(source: str) -> str | None:
    """None when the source is not JSON. Numbers keep their spelling."""
    try:
        value = json.loads(source, parse_int=str, parse_float=str, parse_constant=str)
        return "\n\n".join(_paragraphs(value, ""))
    except (ValueError, RecursionError):
        return None


def _paragraphs(value: object, path: str) -> Iterator[str]:
    lines = list(islice(_lines(value, ""), _RECORD_LINES + 1))
    large = {}
    if len(lines) > _RECORD_LINES:
        large = {name: child for name, child in _children(value, "") if _is_nested(child)}
        lines = [line for name, child in _children(value, "") if name not in large for line in _lines(child, name)]
    if lines:
        yield "\n".join([path, *lines] if path else lines)
    for name, child in large.items():
        yield from _paragraphs(child, f"{path}.{name}" if path and isinstance(value, dict) else path + name)


def _lines(value: object, path: str) -> Iterator[str]:
    if _is_nested(value):
        for name, child in _children(value, path):
            yield from _lines(child, name)
    else:
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"{path}: {text}" if path else text


def _children(value: object, path: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        yield from ((f"{path}.{key}" if path else key, child) for key, child in value.items())
    elif isinstance(value, list):
        yield from ((f"{path}[{index}]", child) for index, child in enumerate(value))


def _is_nested(value: object) -> bool:
    return isinstance(value, dict | list) and bool(value)
