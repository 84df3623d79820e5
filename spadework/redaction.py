"""Providers echo keys in their errors. Every error text passes through here before it is stored or shown."""

import re
from urllib.parse import urlsplit

from spadework.settings import variables

SECRET_NAME = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD|_AUTH_STRING)$")
SHORTEST_SECRET = 6


def redact(text: str) -> str:
    for name, value in variables().items():
        secret = value.strip() if SECRET_NAME.search(name) else _password_in(value) if name.endswith("_URL") else ""
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return text


def _password_in(url: str) -> str:
    try:
        return urlsplit(url).password or ""
    except ValueError:
        return url
