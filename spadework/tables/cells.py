"""One value as text."""

import re
from datetime import date, time
from decimal import Decimal
from typing import Any

import orjson

_FORMULA = re.compile(r"[\t\r]|[\s\x00\ufeff]*[=+\-@＝＋－＠]")
# Where the list separator is a semicolon, a spreadsheet starts a new cell in the middle of ours.
_INNER_FORMULA = re.compile(r';(?="*(?:=|[+\-@][\w.+\-]*[(|]))')
_NUMBER = re.compile(r"[+-]\d[\d,]*(\.\d+)?([eE][+-]?\d+)?%?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATETIME


def cell_text(value: Any) -> str:
    """Any cell as text. A missing value is empty, and lists and dicts are JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return str(value) if value == value else ""  # Data frames mark a missing value with NaN.
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, (list, tuple, dict)):
        return json_bytes(value).decode()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def json_bytes(value: Any) -> bytes:
    return orjson.dumps(_writable(value), default=cell_text, option=_JSON_OPTIONS)


def _writable(value: Any) -> Any:
    """With every digit of a long id or a decimal, and with no half emoji."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {well_formed(cell_text(key)): _writable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_writable(item) for item in value]
    if type(value) is int:
        return orjson.Fragment(str(value))
    if isinstance(value, Decimal):
        return orjson.Fragment(cell_text(value)) if value.is_finite() else None
    return value


def well_formed(text: str) -> str:
    """Replaces half emoji (lone surrogates), which JSON can spell but no file can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def defused(text: str) -> str:
    """Text that a spreadsheet shows instead of running. A signed number is left as it is."""
    if ";" in text:
        text = _INNER_FORMULA.sub(";'", text)
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
