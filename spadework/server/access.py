"""The bearer key."""

import hashlib
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from spadework.server.errors import ApiError
from spadework.settings import TEXT_ENCODING, home, settings


@dataclass(frozen=True, slots=True)
class Key:
    value: str = field(repr=False)
    path: Path | None = None
    """Where a generated key is kept."""
    is_new: bool = False

    def require(self, authorization: str) -> None:
        scheme, _, given = authorization.partition(" ")
        # Digests have one length, so the time taken says nothing of the key's. Headers arrive decoded as Latin-1.
        digests = [hashlib.sha256(data).digest() for data in (given.strip().encode("latin-1"), self.value.encode())]
        if not secrets.compare_digest(*digests) or scheme.lower() != "bearer":
            raise ApiError("Send this server's key, as `Authorization: Bearer KEY`", status=401)


def server_key() -> Key:
    """`SPADEWORK_API_KEY`, or a generated key that outlasts restarts."""
    if (given := settings().api_key) and (value := given.get_secret_value().strip()):
        return Key(value)
    path = home() / "api-key"
    with FileLock(path.with_suffix(".lock")):
        if path.exists() and (value := path.read_text(TEXT_ENCODING).strip()):
            return Key(value, path)
        value = f"spade-{secrets.token_urlsafe(32)}"
        path.unlink(missing_ok=True)
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{value}\n")
        return Key(value, path, is_new=True)
