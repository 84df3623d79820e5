"""The one function that every checkpoint key comes from."""

import hashlib

import orjson


def digest(*parts: object) -> str:
    """SHA-256 of plain JSON values. Anything else raises, so that no key depends on a live object."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()
